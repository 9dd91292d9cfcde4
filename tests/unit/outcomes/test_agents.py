"""Each coding agent's table, on responses in the forms that the real hosts give."""

import json

import pytest

from toollatch.outcomes.agents import CLAUDE_CODE, CODEX, GEMINI_CLI, ended_tasks
from toollatch.outcomes.table import ERROR, SUCCEEDED, UNKNOWN, ending_in

RAN = {"stdout": "", "stderr": "", "interrupted": False, "isImage": False}
FINISHED = {"status": "completed", "agentId": "a1", "content": [], "adviceNotes": []}
FORKED = {"success": True, "commandName": "review", "status": "forked", "agentId": "a1"}
MOVED = (
    'MCP tool "bank/pay" is still running after 9s. It was moved to the background as task k1 and'
)


def reading(host, event):
    """The task's id, the warning, or else the ending."""
    ending = ending_in(host, event)
    assert ending is SUCCEEDED or ending.outcome == UNKNOWN.outcome
    return ending.task or ending.warning.partition("know ")[2] or ending


@pytest.mark.parametrize(
    ("tool", "response", "expected"),
    [
        ("Bash", RAN, SUCCEEDED),
        ("PowerShell", RAN | {"gitOperation": {}}, SUCCEEDED),
        ("Bash", RAN | {"returnCodeInterpretation": "Files differ"}, ERROR),
        ("Bash", RAN | {"exitMeaning": "no_match"}, ERROR),
        ("Bash", RAN | {"interrupted": True}, UNKNOWN),
        ("Bash", RAN | {"hiddenRunFailure": "tests"}, UNKNOWN),
        ("Bash", RAN | {"backgroundTaskId": "b1", "timedOutAfterMs": 9}, "b1"),
        ("Bash", RAN | {"twist": 1}, "'twist' in tool_response"),
        ("Bash", "passed", UNKNOWN),
        ("Agent", FINISHED, SUCCEEDED),
        ("Agent", FINISHED | {"turnLimit": {"turns": 1}}, UNKNOWN),
        ("Agent", FINISHED | {"twist": 1}, "'twist' in tool_response"),
        ("Agent", {"status": "async_launched", "agentId": "a1"}, "a1"),
        ("Agent", {"status": "remote_launched", "taskId": "r1"}, "r1"),
        ("Agent", {"status": "teammate_spawned"}, UNKNOWN),
        ("Monitor", {"taskId": "b1", "timeoutMs": 9}, "b1"),
        ("Workflow", {"status": "async_launched", "taskId": "w1"}, "w1"),
        ("Workflow", {"status": "async_launched", "taskId": "w1", "error": "syntax"}, ERROR),
        ("Skill", FORKED, SUCCEEDED),
        ("Skill", FORKED | {"background": True}, "a1"),
        ("SendMessage", {"success": False}, ERROR),
        ("mcp__bank__pay", [{"type": "text", "text": MOVED}], "k1"),
        ("mcp__bank__pay", MOVED, "k1"),
        ("mcp__bank__pay", 'MCP tool "bank/pay" started server-side task 7', UNKNOWN),
        ("mcp__bank__pay", [{"type": "text", "text": "paid"}], SUCCEEDED),
        ("mcp__bank__pay", None, UNKNOWN),
    ],
)
def test_what_claude_code_returns(tool, response, expected):
    event = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_response": response}
    assert reading(CLAUDE_CODE, event) == expected


@pytest.mark.parametrize(
    ("tool", "error", "expected"),
    [
        ("mcp__bank__pay", "The card was declined.", ERROR),
        ("mcp__bank__pay", 'MCP server "bank" tool "pay" timed out after 60s', UNKNOWN),
        ("mcp__bank__pay", "Connection closed", UNKNOWN),
        ("Bash", "Exit code 7\nno socket", ERROR),
        ("Bash", "Exit code 1\nCommand timed out after 2m 0s", UNKNOWN),
    ],
)
def test_claude_codes_errors(tool, error, expected):
    event = {"hook_event_name": "PostToolUseFailure", "tool_name": tool, "error": error}
    assert reading(CLAUDE_CODE, event) == expected


@pytest.mark.parametrize(
    ("status", "summary", "note", "expected"),
    [
        ("completed", 'Background command "a\nb" completed (exit code 0)', "", SUCCEEDED),
        ("completed", 'Background command "a" completed (exit code 1: No matches)', "", UNKNOWN),
        ("failed", 'Background command "" completed (exit code 0)" failed', "", UNKNOWN),
        ("completed", 'Monitor "a" stream ended', "", SUCCEEDED),
        ("completed", 'Dynamic workflow "a" completed', "", SUCCEEDED),
        ("completed", 'Agent "a" finished', "A task-notification fires each time", SUCCEEDED),
        ("completed", 'Agent "a" finished', "This agent stopped with background work", UNKNOWN),
        ("completed", 'Agent "a" stopped at its 1-turn limit (partial result)', "", UNKNOWN),
    ],
)
def test_claude_codes_notifications(status, summary, note, expected):
    fields = {"task-id": "t", "status": status, "summary": summary, "note": note}
    lines = "".join(f"<{name}>{text}</{name}>\n" for name, text in fields.items() if text)
    prompt = f"<task-notification>\n{lines}</task-notification>"
    assert [*ended_tasks(CLAUDE_CODE, prompt)] == [("t", expected, None)]
    assert [*ended_tasks(CLAUDE_CODE, f"What does this mean? {prompt}")] == []


def waited(status, timed_out=False):
    return json.dumps({"status": status, "timed_out": timed_out}, separators=(",", ":"))


@pytest.mark.parametrize(
    ("tool", "response", "expected"),
    [
        ("Bash", "no exit code is known", UNKNOWN),
        ("Bash", {"twist": 1}, "'twist' in tool_response"),
        ("spawn_agent", '{"agent_id":"a-1","nickname":"Godel"}', "a-1"),
        ("collaborationspawn_agent", '{"task_name":"/root/t"}', UNKNOWN),
        ("multi_agent_v1wait_agent", waited({"a": {"completed": 'It is "done".'}}), SUCCEEDED),
        (
            "multi_agent_v1wait_agent",
            waited({"a": {"completed": ""}, "b": {"errored": ""}}),
            UNKNOWN,
        ),
        ("multi_agent_v1wait_agent", waited({}, True), UNKNOWN),
        ("mcp__bank__pay", {"content": [], "isError": False}, SUCCEEDED),
        ("mcp__bank__pay", {"content": [], "isError": True}, UNKNOWN),
    ],
)
def test_what_codex_returns(tool, response, expected):
    event = {"hook_event_name": "PostToolUse", "tool_name": tool, "tool_response": response}
    assert reading(CODEX, event) == expected


def command(*lines):
    text = "\n".join(["Output: out", *lines, "Process Group PGID: 9"])
    return {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}


def mcp_error(response):
    parts = json.dumps([{"functionResponse": {"response": response}}], separators=(",", ":"))
    return {"llmContent": "", "error": {"message": f"with response: {parts}"}}


def sub_agent(reason, **more):
    return {
        "llmContent": [],
        "returnDisplay": {"state": "completed", "terminateReason": reason, **more},
    }


@pytest.mark.parametrize(
    ("tool", "response", "expected"),
    [
        ("run_shell_command", command(), SUCCEEDED),
        ("run_shell_command", command("Exit Code: 0", "Exit Code: 3"), ERROR),
        ("run_shell_command", command("Signal: 9"), UNKNOWN),
        ("run_shell_command", command("Background PIDs: 10"), UNKNOWN),
        ("run_shell_command", command() | {"twist": 1}, "'twist' in tool_response"),
        ("run_shell_command", {"llmContent": "Output: a model's summary"}, UNKNOWN),
        ("run_shell_command", {"llmContent": "Command was cancelled by user"}, UNKNOWN),
        ("invoke_agent", sub_agent("GOAL"), SUCCEEDED),
        ("invoke_agent", sub_agent("MAX_TURNS"), UNKNOWN),
        ("invoke_agent", sub_agent("GOAL", result='{"success": false}'), UNKNOWN),
        ("mcp_bank_pay", mcp_error({"content": [], "isError": True}), ERROR),
        ("mcp_bank_pay", mcp_error({"error": {"message": "Not connected"}}), UNKNOWN),
        ("mcp_bank_pay", {"llmContent": [{"text": "paid"}]}, SUCCEEDED),
        ("mcp_bank_pay", {}, UNKNOWN),
    ],
)
def test_what_gemini_cli_returns(tool, response, expected):
    assert reading(GEMINI_CLI, {"tool_name": tool, "tool_response": response}) == expected


def test_every_host_reads_an_exit_code_alike():
    for code in (*range(1, 300), -1, 1240):
        events = {
            CLAUDE_CODE: {
                "hook_event_name": "PostToolUseFailure",
                "error": f"Exit code {code}\nout",
            },
            CODEX: {"exit_code": code},
            GEMINI_CLI: {
                "tool_name": "run_shell_command",
                "tool_response": command(f"Exit Code: {code}"),
            },
        }
        expected = ERROR if 0 < code <= 128 and code != 124 else UNKNOWN
        for host, event in events.items():
            assert ending_in(host, {"tool_name": "Bash"} | event) is expected, (host, code)
