"""The settings that make a host run the hook."""

from toollatch.outcomes.agents import CLAUDE_CODE, CODEX, GEMINI_CLI
from toollatch_sidecar.hosts.hooks.events import BEFORE_TOOL, EVENTS
from toollatch_sidecar.hosts.hooks.process import HOST_TIMEOUT

# Blocks the call if the hook is missing or gets killed. Codex and Gemini CLI block only if
# standard error has text. Codex uses the person's own shell, which may be zsh or fish.
_OR_BLOCK = "|| /bin/sh -c 'echo toollatch: the call was not run. >&2; exit 2'"

# Where a host runs a tool without asking, whatever the hook's settings say.
GAPS = {
    CLAUDE_CODE: (
        "--safe-mode and disableAllHooks turn off these hooks, unless you put them in the managed "
        "settings. Under --bare, only a managed plugin's hooks run.",
    ),
    CODEX: (
        "Codex skips a hook in silence until you have trusted it. Do so with /hooks, now and after "
        "each change.",
        "Codex never asks about write_stdin, which can type commands into a running shell. To "
        "stop that, set features.unified_exec_tty = false in config.toml.",
    ),
    GEMINI_CLI: (
        "Gemini CLI drops these hooks in a folder that is not trusted. It keeps an extension's: "
        "save them as ~/.gemini/extensions/toollatch/hooks/hooks.json instead, with "
        '{"name": "toollatch", "version": "1"} in toollatch/gemini-extension.json there.',
        "If the project's folder is renamed or removed, Gemini CLI cannot start a hook, and runs "
        "the tool. No setting blocks that. To keep an MCP server's rules, start it with "
        "'toollatch mcp' in mcpServers.",
    ),
}


def host_settings(host: str, command: str) -> dict[str, object]:
    """`command` is for a shell. With no matcher, a hook sees every tool."""
    hooks = {}
    for event, kind in EVENTS[host].items():
        hook: dict[str, object] = {"type": "command", "command": command}
        if kind == BEFORE_TOOL:
            hook["command"] = f"{command} {_OR_BLOCK}"
            hook["timeout"] = HOST_TIMEOUT * 1000 if host == GEMINI_CLI else HOST_TIMEOUT
            if host != GEMINI_CLI:  # for a hook that cannot even start
                hook["onFailure"] = "block"
        hooks[event] = [{"hooks": [hook]}]
    return {"hooks": hooks}
