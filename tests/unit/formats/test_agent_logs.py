"""Coding agents' logs. `tests/slow/hosts/test_replay.py` holds them to the real agents."""

import io
import json
from itertools import count

import pytest

from tests.unit.formats.test_recordings import lines
from toollatch.authoring.replay import replay
from toollatch.authoring.traces import read_traces
from toollatch.manifest import load

RULES = load("""
unlisted: allow
tools:
  - {name: Bash}
  - {name: mcp__bank__pay, rerun: allowedWithDifferentParameters}
  - {name: tests, covers: [Bash], when: args.command == 'pytest'}
  - name: push
    covers: [Bash]
    when: args.command == 'git push'
    prerequisites: tests
    rerun: allowedWithDifferentParameters
""").rules
MISSING, RUNNING, AGAIN = "PREREQUISITES_MISSING", "PREREQUISITES_RUNNING", "SAME_PARAMETERS"
PASSED = {"stdout": "", "stderr": "", "interrupted": False}
_ids = count()


def played(**files):
    opened = [(name, io.BytesIO(lines(*log).encode())) for name, log in files.items()]
    return list(replay(RULES, read_traces(opened)))


def reasons(**files):
    verdicts = [call.verdict for _, calls in played(**files) for call in calls]
    return [verdict.reason.name if verdict.reason else "" for verdict in verdicts]


def notices(**files):
    return [text for trace, _ in played(**files) for text, _ in trace.notices]


def at(second):
    return {"timestamp": 1_900_000_000 + second}


def claude(kind, second, content, **more):
    named = {"type": kind, "sessionId": "s", "uuid": str(next(_ids))}
    return {**named, **at(second), "message": {"role": kind, "content": content}, **more}


def use(tool, given, start, end, told="", response=None, error=False, **more):
    id = f"c{next(_ids)}"
    block = {"type": "tool_use", "id": id, "name": tool, "input": given}
    result = {"type": "tool_result", "tool_use_id": id, "content": told, "is_error": error}
    return [
        claude("assistant", start, [block], **more),
        claude("user", end, [result], toolUseResult=response, **more),
    ]


def bash(command, start, end=None, **more):
    return use("Bash", {"command": command}, start, end or start + 1, **more)


@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        ({"response": PASSED}, ""),
        ({"told": "3 passed"}, ""),
        ({"told": "Exit code 1", "error": True}, MISSING),
        ({"response": {**PASSED, "returnCodeInterpretation": "No matches found"}}, MISSING),
        ({"response": {**PASSED, "backgroundTaskId": "b1"}}, RUNNING),
        ({"told": "Command running in background with ID: b1. Output is"}, RUNNING),
    ],
)
def test_a_command_ends_as_it_does_for_the_hook(tests, reason):
    assert reasons(log=bash("pytest", 1, **tests) + bash("git push", 3)) == ["", reason]


def test_a_field_that_is_not_known_is_named():
    [(_, [call])] = played(log=bash("pytest", 1, response={**PASSED, "novelty": 1}))
    assert "'novelty'" in call.notices[0]


def test_a_task_in_the_background_ends_when_the_host_says_so():
    said = (
        "<task-notification><task-id>b1</task-id><status>completed</status>"
        '<summary>Background command "a" completed (exit code 0)</summary></task-notification>'
    )
    tests = bash("pytest", 1, response={**PASSED, "backgroundTaskId": "b1"})
    log = [*tests, claude("user", 5, said), *bash("git push", 6)]
    assert reasons(log=log) == ["", ""]
    assert not any(turn.message for turn in played(log=log)[0][0].turns)
    assert reasons(log=[*tests, *bash("git push", 3), claude("user", 5, said)]) == ["", RUNNING]


def test_what_the_host_adds_makes_no_new_call():
    pushes = [use("Bash", {"command": "git push", "description": str(n)}, n, n) for n in (3, 4)]
    assert reasons(log=bash("pytest", 1) + pushes[0] + pushes[1]) == ["", "", AGAIN]


def test_the_commands_of_a_turn_run_one_after_another():
    (tests, tested), (push, pushed) = bash("pytest", 1, 5), bash("git push", 1, 6)
    assert reasons(log=[tests, push, tested, pushed]) == ["", ""]


@pytest.mark.parametrize(("end", "reason"), [(3, ""), (9, RUNNING)])
def test_a_subagents_calls_take_their_place_in_time(end, reason):
    main, sub = bash("git push", 5), bash("pytest", 2, end, agentId="a", isSidechain=True)
    assert reasons(a=main, b=sub) == reasons(a=sub, b=main) == reasons(a=main + sub) == ["", reason]


def test_a_subagents_call_counts_once():
    log = bash("pytest", 1)
    progress = [{"type": "progress", "sessionId": "s", "data": {"message": e}} for e in log]
    copy = {"type": "api-request-blob", "sessionId": "s", "message": log[0]["message"]}
    assert reasons(log=progress) == reasons(log=[*progress, copy, *log]) == [""]


def test_only_a_person_makes_a_users_message():
    log = [claude("user", 1, "Yes.", **more) for more in ({}, {"isMeta": True}, {"agentId": "a"})]
    assert [turn.message[0].content for turn in played(log=log)[0][0].turns] == ["Yes."]


def test_a_call_that_no_hook_saw_is_told_of():
    log = bash("git push", 1, told="<tool_use_error>InputValidationError", error=True)
    assert reasons(log=log) == []
    assert notices(log=log) == ["the host turned a call of 'Bash' down before its hook"]


def test_a_fork_goes_on_from_its_parent():
    parent = bash("pytest", 1) + bash("git push", 3)
    copied = [{**entry, "sessionId": "f", "requestSessionId": "s"} for entry in parent]
    fork = copied + bash("git push", 5, sessionId="f")
    assert reasons(a=fork, b=parent) == reasons(a=fork) == ["", "", AGAIN]


def codex(kind, second, **payload):
    return {"type": kind, **at(second), "payload": payload}


def session(id="s", **more):
    return codex("session_meta", 0, id=id, **more)


def called(name, arguments, second, output, id="c", **more):
    call = {"name": name, "arguments": json.dumps(arguments), "call_id": id, **more}
    return [
        codex("response_item", second, type="function_call", **call),
        codex("response_item", second + 1, type="function_call_output", call_id=id, output=output),
    ]


def completed(second, **item):
    return codex("event_msg", second, type="item_completed", item=item)


def shell(command, second, head="Process exited with code 0", output="", id="c"):
    told = f"Wall time: 0 seconds\n{head}\nOutput:\n{output}"
    return called("exec_command", {"cmd": command, "workdir": "."}, second, told, id)


PAID = {"type": "McpToolCall", "server": "bank", "tool": "pay", "arguments": {"order": 7}}
PAID |= {"status": "completed", "result": {"content": []}}


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        ("Process exited with code 0", ""),
        ("Process exited with code 1", MISSING),
        ("Process running with session ID 7", RUNNING),
    ],
)
def test_codexs_commands_are_those_of_bash(head, reason):
    tests = shell("pytest", 1, head, "Process exited with code 0", id="t")
    assert reasons(log=[session(), *tests, *shell("git push", 5)]) == ["", reason]


def test_a_command_that_prints_a_refusal_has_run():
    tests = shell("pytest", 1, output="Tool execution blocked: toollatch: no", id="t")
    assert reasons(log=[session(), *tests, *shell("git push", 5)]) == ["", ""]


def test_a_command_of_codexs_may_end_in_a_later_call():
    tests = shell("pytest", 1, "Process running with session ID 7", id="t")
    wait, waited = called("write_stdin", {"session_id": 7}, 3, "Process exited with code 0")
    end = completed(3, type="CommandExecution", id="t", exit_code=0, aggregated_output="")
    log = [session(), *tests, wait, end, waited, *shell("git push", 5)]
    assert reasons(log=log) == ["", ""]
    assert notices(log=log) == ["Codex runs no hook for 'write_stdin', so it was not judged"]


def test_a_patch_in_a_command_is_a_call_of_its_own():
    patch = "*** Begin Patch\n*** Add File: a.py\n+broken\n*** End Patch"
    call, output = shell(f"apply_patch <<'EOF'\n{patch}\nEOF", 1, head="")
    changed = completed(1, type="FileChange", id="c", status="completed", stdout="Success.")
    [(_, [command, edit])] = played(log=[session(), call, changed, output])
    assert (command.call.tool, edit.call.tool) == ("Bash", "apply_patch")
    assert json.loads(edit.call.arguments) == {"command": patch}


def script(text, *items):
    call = codex("response_item", 1, type="custom_tool_call", name="exec", call_id="x", input=text)
    output = codex("response_item", 3, type="custom_tool_call_output", call_id="x", output="")
    return [session(), call, *items, output]


def test_the_calls_of_a_script_are_judged():
    paid = [completed(2, id=id, **PAID) for id in "ab"]
    assert reasons(log=script("tools.mcp__bank__pay({});" * 2, *paid)) == ["", AGAIN]
    assert notices(log=script("tools.mcp__bank__pay({});" * 2, *paid)) == []
    assert "a script names more calls" in notices(log=script("tools.a(); tools.b()", paid[0]))[0]


def test_codexs_subagents_and_forks_share_the_history():
    call, output = called("pay", {"order": 7}, 1, "", namespace="mcp__bank")
    first = [session(), call, completed(1, id="c", **PAID), output]
    again = called("pay", {"order": 7}, 5, "", namespace="mcp__bank")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "s"}}}
    fork = [session("f", forked_from_id="s"), *again]
    assert reasons(a=[session("t", source=source), *again], b=first) == ["", AGAIN]
    assert reasons(a=fork, b=first) == ["", AGAIN]
    assert "give its parent too" in notices(a=fork)[0]
    assert reasons(a=[*first, session("other"), *again]) == ["", ""]


SHORT = {
    "Claude Code": use("Read", {"file_path": "a"}, 1, 2, response=PASSED, requestSessionId="p"),
    "Codex": [*script("", completed(2, id="a", **PAID)), *shell("a", 4)],
}
