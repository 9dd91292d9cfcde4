"""The real coding agents, each with an empty home and a clean environment, and a mock model."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.slow.hosts.mock_model import MockModel
from tests.support.needs import require

INSTALLED = Path(os.environ.get("HOSTS_DIR", "build/hosts")).absolute()


def installed(folder, pattern):
    found = sorted((INSTALLED / folder / "node_modules").glob(pattern))
    require(found, f"{folder} is not installed: run make test-hosts")
    return str(found[0])


class Agent:
    """`settings` are its hooks, as `toollatch hook --print-config` gives them."""

    def __init__(self, folder):
        self.home, self.project, self.bin = (folder / name for name in ("home", "project", "bin"))
        for each in (self.home, self.project, self.bin):
            each.mkdir()
        self.variables = {}
        self.prompt = "Go."
        (self.bin / "node").symlink_to(shutil.which("node"))

    def run(self, settings, calls, *options):
        """Gives the model, once the agent has made the calls and stopped."""
        path = self.home / self.settings_file
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(settings | self.settings))
        with MockModel(calls) as model:
            command, variables = self.command(model.url)
            clean = {"HOME": str(self.home), "PATH": f"{self.bin}:/usr/bin:/bin", "TERM": "dumb"}
            # Whatever else it would ask of the network comes to the mock, which refuses it.
            proxies = {"HTTPS_PROXY": model.url, "HTTP_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
            ended = subprocess.run(
                [*command, *(options or self.unattended)],
                env=clean | proxies | variables | self.variables,
                cwd=self.project,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=150,
            )
        self.output = ended.stdout + ended.stderr
        assert len(model.results) == len(calls), self.output
        return model


class ClaudeCode(Agent):
    name = "claude-code"
    settings_file = ".claude/settings.json"
    settings = {}  # noqa: RUF012
    unattended = ("--permission-mode", "default", "--allowedTools", "Bash,Write")

    def command(self, url):
        program = installed(self.name, "@anthropic-ai/claude-code-*/claude")
        return [program, "--print", self.prompt], {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "mock",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def forking(self):
        """The options that fork its only session."""
        return *self.unattended, "--continue", "--fork-session"

    def shell(self, command):
        return "Bash", {"command": command}

    def write(self, name):
        return "Write", {"file_path": str(self.project / name), "content": "x\n"}


class Codex(Agent):
    name = "codex"
    settings_file = ".codex/hooks.json"
    settings = {}  # noqa: RUF012

    @property
    def unattended(self):
        return "--sandbox", "danger-full-access", self.prompt

    def command(self, url):
        (self.home / ".codex/config.toml").write_text(f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            allow_login_shell = false
            features = {{apps = false, plugins = false, daemon_auto_start = false}}
            model_providers.mock = {{name = "mock", base_url = "{url}/v1", wire_api = "responses"}}
        """)
        options = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
        return [installed(self.name, ".bin/codex"), "exec", *options], {}

    def forking(self):
        transcript = min(self.home.glob(".codex/sessions/*/*/*/*.jsonl"))  # not a sub-agent's
        return *self.unattended[:-1], "fork", transcript.stem[-36:], self.prompt

    def shell(self, command):
        return "exec_command", {"cmd": command}

    def write(self, name):
        return "apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n"


class GeminiCli(Agent):
    name = "gemini-cli"
    settings_file = ".gemini/settings.json"
    settings = {  # noqa: RUF012
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "tools": {"useRipgrep": False},
    }
    unattended = ("--approval-mode", "yolo")

    def command(self, url):
        program = installed(self.name, ".bin/gemini")
        return [program, "--model", "gemini-2.5-pro", "--prompt", self.prompt], {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "mock",
            "GEMINI_CLI_NO_RELAUNCH": "1",
        }

    def forking(self):
        transcript = min(self.home.glob(".gemini/tmp/*/chats/*.jsonl"))  # a resume may add one
        return *self.unattended, "--session-file", str(transcript)

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def write(self, name):
        return "write_file", {"file_path": str(self.project / name), "content": "x\n"}
