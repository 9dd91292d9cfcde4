"""The hook and the proxy inside the real Claude Code, Codex and Gemini CLI."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.slow.hosts.agents import ClaudeCode, Codex, GeminiCli
from tests.slow.hosts.mock_model import SUBTASK
from tests.support.sidecar import TOOLLATCH, Sidecar, toollatch
from toollatch import Client

CODING = Path(__file__).parents[3] / "examples/coding/tools.yaml"
BANK = Path(__file__).parents[2] / "system/hosts/bank.py"
SLOW_SERVER = """
import time
from mcp.server.mcpserver import MCPServer

server = MCPServer("bank")

@server.tool()
def wait(fail: bool) -> str:
    time.sleep(1.5)
    assert not fail
    return "done"

server.run()
"""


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


def test_a_command_runs_once_after_an_operators_yes(agent):
    tool, _ = pay = agent.shell("echo 7 >> paid")
    rules = [{"name": tool.replace("exec_command", "Bash"), "needsApproval": {"by": "operator"}}]
    token, paid = "t" * 32, agent.project / "paid"
    with (
        Sidecar(env={"TOOLLATCH_OPERATOR_TOKEN": token}) as sidecar,
        Client(sidecar.address, token=token) as operator,
    ):
        operator.register(rules)
        hooks = settings(agent, sidecar.address, "--timeout", "20", "--conversation", "c")
        assert "operator" in agent.run(hooks, [pay]).results[0]
        assert not paid.exists()
        [request] = operator.approvals()
        operator.approve(request.id)
        agent.run(hooks, [pay, pay])
    assert paid.read_text() == "7\n"


def test_a_payment_is_made_once_whatever_the_host_adds_and_in_a_fork_too(agent, tmp_path):
    tool, pay = agent.shell("echo 7 >> paid")
    added = {
        ClaudeCode: {"description": "Again", "timeout": 9000},
        Codex: {"yield_time_ms": 9000},
        GeminiCli: {"description": "Again", "wait_for_previous": True},
    }[type(agent)]
    once = {"name": tool.replace("exec_command", "Bash"), "rerun": "allowedWithDifferentParameters"}
    (tmp_path / "tools.json").write_text(json.dumps([once]))
    calls = [(tool, pay), (tool, pay | added)]
    with Sidecar(tmp_path / "tools.json") as sidecar:
        hooks = settings(agent, sidecar.address, "--timeout", "20")
        agent.run(hooks, calls)
        agent.run(hooks, [*calls, (tool, pay), agent.shell("echo 8 >> paid")], *agent.forking())
    assert (agent.project / "paid").read_text() == "7\n8\n"


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_claude_codes_work_has_succeeded_only_once_it_has_ended_well(agent, tmp_path):
    (tmp_path / "tools.json").write_text(
        json.dumps({"unlisted": "allow", "tools": [{"name": "Bash"}]})
    )
    (agent.bin / "check").write_text("#!/bin/sh\nexit $1\n")
    (agent.bin / "check").chmod(0o755)
    (tmp_path / "server.py").write_text(SLOW_SERVER)
    server = {"command": sys.executable, "args": [str(tmp_path / "server.py")]}
    agent.variables = {
        "CLAUDE_AUTO_BACKGROUND_TASKS": "1",
        "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "1",
    }

    def background(command):
        return "Bash", {"command": command, "run_in_background": True}

    expected = [
        (agent.shell("check 1 && grep a b"), "unknown"),
        (background("check 1 && grep a b"), "unknown"),
        (background("check 0"), "succeeded"),
        (
            ("Monitor", {"command": "check 0", "description": "a", "timeout_ms": 60_000}),
            "succeeded",
        ),
        (("Monitor", {"command": "check 1", "description": "b", "timeout_ms": 60_000}), "unknown"),
        (("Agent", {"prompt": SUBTASK, "description": "c"}), "succeeded"),
        (
            ("Agent", {"prompt": SUBTASK, "description": "d", "run_in_background": False}),
            "succeeded",
        ),
        (("mcp__bank__wait", {"fail": False}), "succeeded"),
        (("mcp__bank__wait", {"fail": True}), "unknown"),
        (agent.shell("python3 -c 'import time; time.sleep(3)'"), "succeeded"),
    ]
    options = ["--permission-mode", "default", "--allowedTools", "Bash,Monitor,Agent,mcp__bank"]
    options += ["--mcp-config", json.dumps({"mcpServers": {"bank": server}})]
    with Sidecar(tmp_path / "tools.json") as sidecar, Client(sidecar.address) as client:
        hooks = settings(agent, sidecar.address, "--timeout", "20", "--conversation", "c")
        model = agent.run(hooks, [call for call, _ in expected], *options)
        outcomes = [run.outcome.name.lower() for run in client.conversation("c").history()]
    assert "moved to the background" in model.results[7]
    assert outcomes == [outcome for _, outcome in expected]


@pytest.mark.parametrize("agent", [ClaudeCode, Codex], indirect=True)
def test_a_hook_that_cannot_start_or_is_killed_blocks(agent):
    ran = agent.project.parent / "ran"
    tool, touch = agent.shell(f"touch {ran}")
    touch |= {"workdir": "/"} if isinstance(agent, Codex) else {}

    def rename(_):
        agent.project.rename(agent.project.with_name("renamed"))
        return tool, touch

    with Sidecar(CODING) as sidecar:
        hooks = json.dumps(settings(agent, sidecar.address))
    killed = json.loads(hooks.replace(TOOLLATCH, "sh -c 'kill -9 $$'"))
    agent.run(killed, [(tool, touch), rename])
    assert not ran.exists()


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


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_a_monitor_cannot_push_untested_work(agent):
    call = "Monitor", push(agent, "untested")[1] | {"description": "Push", "timeout_ms": 60_000}
    with Sidecar(CODING) as sidecar:
        hooks = settings(agent, sidecar.address, "--timeout", "20")
        model = agent.run(
            hooks, [call], "--permission-mode", "default", "--allowedTools", "Monitor"
        )
    assert ("Run pytest" in model.results[0], pushed(agent)) == (True, [])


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
