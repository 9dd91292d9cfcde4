"""The hook and the proxy inside the real Claude Code, Codex and Gemini CLI."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.slow.hosts.agents import ClaudeCode, Codex, GeminiCli
from tests.support.sidecar import TOOLLATCH, Sidecar, toollatch

CODING = Path(__file__).parents[3] / "examples/coding/tools.yaml"
BANK = Path(__file__).parents[2] / "system/hosts/bank.py"


@pytest.fixture(params=[ClaudeCode, Codex, GeminiCli], ids=lambda kind: kind.name)
def agent(request, tmp_path):
    """In a repository whose remote is beside it, and whose tests pass once a file is there."""
    agent = request.param(tmp_path)
    setup = """git init -q --bare ../remote && git init -q -b main
        git remote add origin ../remote
        git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m First"""
    subprocess.run(setup, shell=True, check=True, cwd=agent.project)
    (agent.bin / "pytest").write_text("#!/bin/sh\necho tested\ntest -e fix.txt\n")
    (agent.bin / "pytest").chmod(0o755)
    return agent


def settings(agent, address, *options):
    return json.loads(
        toollatch("hook", "--print-config", agent.name, "--address", address, *options).stdout
    )


def push(agent, branch, *options):
    return agent.shell(" ".join(["git push", *options, "origin", f"main:{branch}"]))


def pushed(agent):
    return sorted(path.name for path in (agent.project.parent / "remote/refs/heads").iterdir())


def test_a_push_is_refused_until_the_tests_have_passed_after_the_last_edit(agent):
    tests = agent.shell("pytest")
    calls = [
        *(push(agent, "untested"), tests, push(agent, "failing")),
        *(agent.write("fix.txt"), tests, push(agent, "passing")),
        push(agent, "forced", "--force"),  # nobody is there to approve it
        *(agent.write("more.txt"), push(agent, "edited")),
    ]
    with Sidecar(CODING) as sidecar:
        model = agent.run(settings(agent, sidecar.address, "--timeout", "20"), calls)
    assert pushed(agent) == ["passing"], model.results
    assert "toollatch: " in model.results[0]
    assert "Run pytest as a command of its own" in model.results[0]
    assert "approval" in model.results[6]
    assert "before you finish" in model.last_request


def test_with_no_sidecar_no_tool_runs(agent):
    with Sidecar(CODING) as sidecar:
        hooks = settings(agent, sidecar.address, "--timeout", "1")
    model = agent.run(hooks, [agent.shell("touch ran")])
    assert not (agent.project / "ran").exists()
    assert "could not be checked" in model.results[0]


def test_a_call_that_is_not_approved_is_recorded_as_denied(tmp_path):
    agent, manifest = ClaudeCode(tmp_path), tmp_path / "tools.json"
    manifest.write_text(json.dumps([{"name": "Write", "needsApproval": True}]))
    with Sidecar(manifest) as sidecar:
        hooks = settings(agent, sidecar.address, "--timeout", "20", "--conversation", "c")
        agent.run(hooks, [agent.write("a.txt")])
        record = toollatch("export", "--address", sidecar.address).stdout
    assert not (agent.project / "a.txt").exists()
    assert "failed" in record.lower()
    assert "APPROVAL_DENIED" in record


def test_a_yes_does_not_skip_the_hosts_own_permissions(tmp_path):
    agent = ClaudeCode(tmp_path)
    with Sidecar(CODING) as sidecar:
        hooks = settings(agent, sidecar.address, "--timeout", "20", "--conversation", "c")
        model = agent.run(hooks, [agent.write("a.txt")], "--permission-mode", "default")
        history = toollatch("history", "c", "--address", sidecar.address).stdout
    assert not (agent.project / "a.txt").exists()
    assert "toollatch" not in model.results[0].replace(str(tmp_path), "")
    assert "unknown" in history


@pytest.mark.parametrize("agent", [Codex], indirect=True)
def test_codex_may_wait_for_slow_tests_in_a_later_call(agent):
    (agent.bin / "pytest").write_text("#!/bin/sh\nread line\ntest $line = pass\n")
    start = "exec_command", {"cmd": "pytest", "tty": True, "yield_time_ms": 250}

    def end(line):
        def call(started):
            session = int(re.search(r"session ID (\d+)", started)[1])
            return "write_stdin", {"session_id": session, "chars": line, "yield_time_ms": 30_000}

        return call

    calls = [
        start,
        end("fail\n"),
        push(agent, "failing"),
        start,
        end("pass\n"),
        push(agent, "passing"),
    ]
    with Sidecar(CODING) as sidecar:
        model = agent.run(settings(agent, sidecar.address, "--timeout", "20"), calls)
    assert pushed(agent) == ["passing"], model.results


@pytest.mark.parametrize("kind", [ClaudeCode, GeminiCli], ids=lambda kind: kind.name)
def test_the_proxy_serves_a_real_client(tmp_path, kind):
    agent, manifest, ledger = kind(tmp_path), tmp_path / "tools.json", tmp_path / "ledger"
    pay = {"name": "pay", "rerun": "allowedWithDifferentParameters"}
    manifest.write_text(json.dumps([pay, {"name": "wire", "needsApproval": True}]))
    arguments = ["mcp", "--conversation", "c", "--manifest", manifest, "--state", "memory", "--"]
    arguments += [sys.executable, BANK, ledger]
    servers = {"mcpServers": {"bank": {"command": TOOLLATCH, "args": [*map(str, arguments)]}}}
    calls = [
        ("pay", {"order": 7}),
        ("pay", {"order": 7, "currency": "USD"}),
        ("wire", {"amount": 1}),
    ]
    if kind is ClaudeCode:
        options = ["--permission-mode", "default", "--allowedTools", "mcp__bank"]
        calls = [(f"mcp__bank__{tool}", values) for tool, values in calls]
        model = agent.run({}, calls, *options, "--mcp-config", json.dumps(servers))
    else:
        model = agent.run(servers, [(f"mcp_bank_{tool}", values) for tool, values in calls])
    assert ledger.read_text() == "pay 7 USD\n"
    assert "the same arguments" in model.results[1]
