"""The real agents run under the hook, and a replay of their logs must give the same verdicts."""

import json
import sys
from pathlib import Path

import pytest

from tests.slow.hosts.agents import ClaudeCode, Codex
from tests.slow.hosts.mock_model import RUN_THE_TESTS, WithNext
from tests.support.sidecar import Sidecar, toollatch
from toollatch.authoring.replay import replay
from toollatch.authoring.traces import read_traces
from toollatch.manifest import load

BANK = Path(__file__).parents[2] / "system/hosts/bank.py"
RULES = """
unlisted: allow
mode: MODE
tools:
  - {name: Bash}
  - {name: BANK_pay, rerun: allowedWithDifferentParameters}
  - name: BANK_charge
    rerun: disabled
    failsWhen: type(result) == string && result.endsWith('no')
  - {name: edit, covers: [Write, apply_patch]}
  - {name: tests, covers: [Bash], when: args.command.startsWith('pytest'), undoneBy: edit}
  - name: deploy
    covers: [Bash]
    when: args.command.startsWith('echo deploy')
    prerequisites: tests
    rerun: allowedWithDifferentParameters
    require: [{that: "!args.command.contains('Friday')", message: Not on a Friday.}]
"""
LOGS = {ClaudeCode: ".claude/projects", Codex: ".codex/sessions"}


def scenario(agent, server):
    """The calls that only this host has, the prefix of the bank's tools, and how to start it."""
    servers = {"mcpServers": {"bank": server}}
    if isinstance(agent, ClaudeCode):
        delegate = {"description": "Test", "prompt": RUN_THE_TESTS, "run_in_background": False}
        again = {"command": "echo deploy 2", "description": "Once more"}
        options = ["--permission-mode", "default", "--allowedTools", "Bash,Write,Agent,mcp__bank"]
        options += ["--mcp-config", json.dumps(servers)]
        return [("Agent", delegate), ("Bash", again)], "mcp__bank__", options
    toml = ",".join(f"{key}={json.dumps(value)}" for key, value in server.items())
    toml += ',required=true,default_tools_approval_mode="approve"'

    def wait(started):
        spawned = json.loads(json.loads(started))["agent_id"]
        return "multi_agent_v1.wait_agent", {"targets": [spawned]}

    calls = [("multi_agent_v1.spawn_agent", {"message": RUN_THE_TESTS}), wait]
    calls.append(("exec", "await tools.mcp__bank__pay({order: 8})"))
    options = ["--enable", "code_mode", "-c", f"mcp_servers.bank={{{toml}}}"]
    return calls, "mcp__bank.", [*options, *agent.unattended]


def replayed(rules, folder):
    files = sorted(folder.rglob("*.jsonl"))
    traces = read_traces((str(path), path.open("rb")) for path in files)
    verdicts = [call.verdict for _, calls in replay(load(rules).rules, traces) for call in calls]
    return [(verdict.tool, verdict.reason.name if verdict.reason else "") for verdict in verdicts]


def waits_last(verdicts):
    """Codex's sub-agent is at work before its parent starts to wait, so either may be first."""
    return sorted(verdicts, key=lambda verdict: verdict[0].endswith("wait_agent"))


@pytest.mark.parametrize(
    ("kind", "mode"), [*((kind, "enforce") for kind in LOGS), (ClaudeCode, "shadow")]
)
def test_a_replay_gives_the_live_verdicts(tmp_path, kind, mode):
    agent = kind(tmp_path)
    (agent.bin / "pytest").write_text("#!/bin/sh\nsleep 0.5\ntest -e fix.txt\n")
    (agent.bin / "pytest").chmod(0o755)
    server = {"command": sys.executable, "args": [str(BANK), str(tmp_path / "ledger")]}
    own, bank, options = scenario(agent, server)
    shell, pay = agent.shell, (bank + "pay", {"order": 8})
    calls = [
        *(shell("echo deploy 0"), shell("pytest && grep a /dev/null"), shell("echo deploy 1")),
        *(agent.write("fix.txt"), shell("pytest"), shell("echo deploy 2")),
        *(shell("echo deploy Friday"), (shell("")[0], {"wrong": 1})),
        *(WithNext(agent.write("more.txt")), shell("echo deploy 3")),
        *(*own, shell("echo deploy 4"), pay, pay),
        *((bank + "charge", {"error": error}) for error in ("no", "timed out", "no")),
    ]
    rules = RULES.replace("BANK_", bank.replace(".", "__")).replace("MODE", mode)
    manifest, log = tmp_path / "tools.yaml", tmp_path / "decisions"
    manifest.write_text(rules)
    with Sidecar(manifest, "--decision-log", log) as sidecar:
        printed = toollatch(
            "hook", "--print-config", agent.name, *("--address", sidecar.address, "--timeout", "20")
        )
        settings = json.loads(printed.stdout)
        agent.run(settings, calls, *options)
        agent.run(settings, [*calls, shell("echo deploy 4")], *agent.forking())
    decisions = map(json.loads, log.read_text().splitlines())
    live = [(each["tool"], each["reason"] or "") for each in decisions]
    assert len({reason for _, reason in live}) >= 5, live
    assert waits_last(replayed(rules, agent.home / LOGS[kind])) == waits_last(live)
    command = toollatch("replay", "--json", manifest, agent.home / LOGS[kind])
    assert json.loads(command.stdout)["refused"] == sum(bool(reason) for _, reason in live)
