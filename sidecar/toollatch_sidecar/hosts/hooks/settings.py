"""The settings that make a host run the hook."""

from toollatch_sidecar.hosts.hooks.events import BEFORE_TOOL, CLAUDE_CODE, EVENTS, GEMINI_CLI
from toollatch_sidecar.hosts.hooks.process import HOST_TIMEOUT


def host_settings(host: str, command: str) -> dict[str, object]:
    """`command` is for a shell. With no matcher, a hook sees every tool."""
    hooks = {}
    for event, kind in EVENTS[host].items():
        hook: dict[str, object] = {"type": "command", "command": command}
        if kind == BEFORE_TOOL:
            # For what the process cannot answer for: it is missing, or it is killed.
            hook["command"] = f"{command} || exit 2"
            hook["timeout"] = HOST_TIMEOUT * 1000 if host == GEMINI_CLI else HOST_TIMEOUT
            if host == CLAUDE_CODE:
                hook["onFailure"] = "block"
        hooks[event] = [{"hooks": [hook]}]
    return {"hooks": hooks}
