"""`toollatch hook`, given events as each host sends them."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import trustme

from tests.support.needs import require
from tests.support.sidecar import PATIENCE, TOOLLATCH, Sidecar, environment, toollatch
from toollatch import Client, Outcome, Reason
from toollatch.codec._http2 import library_missing

CODING = Path(__file__).parents[3] / "examples/coding/tools.yaml"
RULES = [
    {"name": "pay", "rerun": "allowedWithDifferentParameters", "keepResult": True},
    {"name": "charge", "rerun": "disabled", "failsWhen": "result == 'declined'"},
    {"name": "wire", "needsApproval": True, "require": ["args.amount < context.most"]},
]
SUCCEEDED, FAILED, UNKNOWN = Outcome
DONE = {"llmContent": "done"}


class Session:
    """Claude Code's events. The other two hosts differ as their subclasses say."""

    names = "PreToolUse", "PostToolUse", "UserPromptSubmit", "Stop"
    shell, edit = "Bash", "Edit"

    def __init__(self, folder, latch, *options):
        self.folder = folder
        self.chat = latch.conversation("s")
        self.options = ["--address", latch.address, "--toolset", latch.toolset, *options]
        self.env = {"XDG_STATE_HOME": folder / "state", "TOOLLATCH_TIMEOUT": "60"}

    def send(self, name, **fields):
        event = {"session_id": "s", "hook_event_name": name, **self.own(fields)}
        return toollatch("hook", *self.options, input=json.dumps(event), env=self.env)

    def own(self, fields):
        return fields

    def before(self, tool, arguments, id="1", **fields):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": id}
        return self.send(self.names[0], **call, **fields)

    def after(self, tool, arguments, id="1", name=None, **fields):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": id}
        ended = self.send(name or self.names[1], **call, **fields)
        assert (ended.returncode, ended.stdout) == (0, ""), ended.stderr

    def runs(self, command, code=0):
        """Whether the command was let through."""
        started = self.before(self.shell, {"command": command})
        if started.returncode == 0:
            assert started.stdout == started.stderr == ""  # so the host's own prompt still applies
            self.after(self.shell, {"command": command}, **self.ending(code))
        else:
            assert (started.returncode, started.stderr[:11]) == (2, "toollatch: ")
        return started.returncode == 0

    def ending(self, code):
        """A code of None is for a command that is still running."""
        if code:
            return {"name": "PostToolUseFailure", "error": f"Exit code {code}\nout"}
        background = {"backgroundTaskId": "b"} if code is None else {}
        return {"tool_response": {"stdout": "out", "interrupted": False, **background}}

    def outcomes(self):
        return [run.outcome for run in self.chat.history()]


class CodexSession(Session):
    edit = "apply_patch"

    def own(self, fields):
        return fields | {"turn_id": "t", "transcript_path": str(self.folder / "rollout")}

    def ending(self, code):
        entries = [{"type": "function_call", "call_id": "1"}]
        if code is not None:
            item = {"type": "CommandExecution", "id": "1", "exit_code": code}
            entries.append({"type": "item_completed", "item": item | {"output": "x" * 100_000}})
        with (self.folder / "rollout").open("a") as transcript:
            transcript.writelines(json.dumps({"payload": entry}) + "\n" for entry in entries)
        return {"tool_response": "out\n"}


class GeminiSession(Session):
    names = "BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent"
    shell, edit = "run_shell_command", "replace"

    def own(self, fields):
        return {key: value for key, value in fields.items() if key != "tool_use_id"}

    def ending(self, code):
        report = (
            "Output: out\n" + (f"Exit Code: {code}\n" if code else "") + "Process Group PGID: 9"
        )
        report = "Command moved to background (PID: 9)." if code is None else report
        return {
            "tool_response": {"llmContent": f"<untrusted_context>\n{report}\n</untrusted_context>"}
        }


each_host = pytest.mark.parametrize("host", [Session, CodexSession, GeminiSession])


@pytest.fixture
def session(tmp_path, register):
    return Session(tmp_path, register(RULES), "--context", '{"most": 100}')


@each_host
def test_a_push_waits_for_tests_that_passed_after_the_last_edit(tmp_path, register, host):
    session = host(tmp_path, register(CODING))
    assert not session.runs("git push")
    for code in (1, None):
        assert session.runs("pytest", code)
        assert not session.runs("git push")
    assert session.runs("pytest")
    assert session.runs("git push")
    assert session.send(host.names[3]).stdout == ""

    assert session.before(host.edit, {"file": "a"}).returncode == 0
    session.after(host.edit, {"file": "a"}, tool_response=DONE)
    assert not session.runs("git push")
    stop = json.loads(session.send(host.names[3], stop_hook_active=False).stdout)
    assert (stop["decision"], "tests" in stop["reason"]) == ("block", True)
    assert session.send(host.names[3], stop_hook_active=True).stdout == ""


def test_shadow_mode_holds_nothing_back(tmp_path, register):
    session = Session(tmp_path, register("mode: shadow\n" + CODING.read_text()))
    assert session.runs("sed -i s/a/b/ file && git push")
    assert session.send("Stop").stdout == ""


@each_host
def test_only_claude_code_is_trusted_to_ask(tmp_path, register, host):
    session = host(tmp_path, register(RULES), "--context", '{"most": 100}')
    assert session.before("wire", {"amount": 100}).returncode == 2
    asked = session.before("wire", {"amount": 99})
    if host is Session:
        assert json.loads(asked.stdout)["hookSpecificOutput"]["permissionDecision"] == "ask"
        assert (asked.returncode, session.outcomes()) == (0, [None])
    else:
        assert (asked.returncode, asked.stdout, session.outcomes()) == (2, "", [])
        assert "cannot ask" in asked.stderr


@each_host
def test_no_host_asks_for_an_operators_approval(tmp_path, host):
    token = "t" * 32
    with (
        Sidecar(env={"TOOLLATCH_OPERATOR_TOKEN": token}) as sidecar,
        Client(sidecar.address, token=token, timeout=PATIENCE) as operator,
    ):
        operator.register([{"name": "wire", "needsApproval": {"by": "operator"}}])
        session = host(tmp_path, operator)
        waits = session.before("wire", {"amount": 99})
        assert (waits.returncode, waits.stdout, "cannot ask" in waits.stderr) == (2, "", False)
        [request] = operator.approvals()
        operator.approve(request.id)
        assert [session.before("wire", {"amount": 99}).returncode for _ in range(2)] == [0, 2]


def test_a_call_in_doubt_is_not_tried_again_since_no_host_passes_a_key(tmp_path, register):
    session = Session(tmp_path, register([{"name": "Bash", "idempotentFor": "1h"}]))
    assert session.runs("pay", 124)
    assert not session.runs("pay")


@pytest.mark.parametrize(
    ("decision", "outcome", "reason"),
    [("reject", FAILED, Reason.APPROVAL_DENIED), ("accept", UNKNOWN, Reason.APPROVAL_NEEDED)],
)
def test_a_persons_no_is_read_from_the_transcript(tmp_path, register, decision, outcome, reason):
    session = Session(tmp_path, register(RULES), "--context", '{"most": 100}')
    session.before("wire", {"amount": 99})
    [kept] = (tmp_path / "state/toollatch/hooks").iterdir()
    name = json.loads(kept.read_text())["question"]["approval"]
    entries = [
        {
            "message": {"content": [{"type": "tool_result", "tool_use_id": id}]},
            "permissionDecision": {"decision": each},
        }
        for id, each in (("1", decision), ("11", "reject"))
    ]
    (tmp_path / "transcript").write_text("\n".join(map(json.dumps, entries)))
    assert session.send("Stop", transcript_path=str(tmp_path / "transcript")).returncode == 0
    assert session.outcomes() == [outcome]
    yes = {"approved": True, "approval": name, "context": {"most": 100}}
    assert session.chat.admit("wire", {"amount": 99}, **yes).reason is reason


def test_results_reach_the_rules_and_no_value_reaches_the_disk(session):
    arguments = {"order": 12345678901234567890123, "note": "sécret \U0001f600" * 10_000}
    assert session.before("pay", arguments).returncode == 0
    [kept] = (session.folder / "state/toollatch/hooks").iterdir()
    assert "cret" not in kept.name + kept.read_text()
    session.after("pay", arguments, tool_response={"receipt": "é7"})
    assert not kept.exists()
    assert session.before("pay", arguments).stderr.endswith('was:\n{"receipt":"é7"}\n')
    assert session.before("pay", arguments | {"order": 12345678901234567890124}).returncode == 0


def mcp_responses(host, value):
    """How the host reports a tool that returns `value`, as a dict and as text, typed or not."""
    text = json.dumps(value)
    blocks = [{"type": "text", "text": text}]
    if host is GeminiSession:
        told = f"<untrusted_context>\n{text}\n</untrusted_context>"
        return [{"llmContent": [{"text": told}], "returnDisplay": text}]
    if host is CodexSession:
        each = [{"structuredContent": value}, {"structuredContent": {"result": text}}, {}]
        return [{"content": blocks, "isError": False, **structured} for structured in each]
    return [text, json.dumps({"result": text}), blocks]


@each_host
@pytest.mark.parametrize(("value", "outcome"), [({"error": "no"}, FAILED), ({"id": 7}, SUCCEEDED)])
def test_rules_read_an_mcp_result_and_not_its_wrapper(tmp_path, register, host, value, outcome):
    tool = "mcp_bank_charge" if host is GeminiSession else "mcp__bank__charge"
    session = host(tmp_path, register([{"name": tool, "failsWhen": "has(result.error)"}]))
    responses = mcp_responses(host, value)
    for response in responses:
        session.before(tool, {})
        session.after(tool, {}, tool_response=response)
    assert session.outcomes() == [outcome] * len(responses)


def test_a_command_that_gemini_has_put_in_the_background_is_still_running(tmp_path, register):
    limits = {"alone": {"max": 1, "counts": "running"}}
    session = GeminiSession(tmp_path, register([{"name": "run_shell_command", "limits": limits}]))
    assert session.runs("charge 1", None)
    session.send("AfterAgent")
    assert not session.runs("charge 2")
    session.send("SessionEnd")
    assert session.outcomes() == [UNKNOWN]


def test_an_error_is_unknown_unless_fails_when_says_more(session):
    for error in ("declined", "timed out"):
        assert session.before("charge", {}).returncode == 0
        session.after("charge", {}, name="PostToolUseFailure", error=error)
    assert session.outcomes() == [FAILED, UNKNOWN]
    assert session.before("charge", {}).returncode == 2


def notify(session, task, status, summary, result="", **fields):
    result = result and f"<result>\n{result}\n</result>\n"
    prompt = f"""<task-notification>\n<task-id>{task}</task-id>\n<status>{status}</status>
<summary>{summary}</summary>\n{result}</task-notification>"""
    assert session.send("UserPromptSubmit", prompt=prompt, **fields).returncode == 0


def test_a_command_in_the_background_is_pending_until_the_host_says_how_it_ended(
    tmp_path, register
):
    session = Session(tmp_path, register(CODING))
    for id in "abcd":
        session.before("Bash", {"command": "pytest"}, id)
        session.after("Bash", {"command": "pytest"}, id, tool_response={"backgroundTaskId": id})
    notify(session, "a", "completed", 'Background command "x" completed (exit code 1: No matches)')
    notify(session, "other", "completed", 'Background command "x" completed (exit code 0)')
    assert session.outcomes() == [UNKNOWN, None, None, None]
    session.send("Stop", background_tasks=[{"id": "c"}, {"id": "d"}])
    assert session.outcomes() == [UNKNOWN, UNKNOWN, None, None]
    assert not session.runs("git push")
    for id in "bc":
        notify(session, id, "completed", 'Background command "x" completed (exit code 0)')
    session.send("SessionEnd")
    assert session.outcomes() == [UNKNOWN, SUCCEEDED, SUCCEEDED, UNKNOWN]


@pytest.mark.parametrize(
    ("fails_when", "outcome"),
    [("result == 'no'", SUCCEEDED), ("result == 'a & b'", FAILED), ("has(args.no)", UNKNOWN)],
)
def test_rules_read_only_the_result_of_a_background_call(tmp_path, register, fails_when, outcome):
    session = Session(tmp_path, register([{"name": "pay", "failsWhen": fails_when}]))
    moved = (
        'MCP tool "bank/pay" is still running after 1s. It was moved to the background as task k1'
    )
    session.before("pay", {"no": 1})
    session.after("pay", {"no": 1}, tool_response=[{"type": "text", "text": moved}])
    notify(session, "k1", "completed", "MCP task k1 (bank/pay) completed.", "a &amp; b")
    assert session.outcomes() == [outcome]


def test_a_codex_sub_agent_has_succeeded_once_it_stops(tmp_path, register):
    session = CodexSession(tmp_path, register([{"name": "spawn_agent"}]))
    session.before("spawn_agent", {})
    session.after("spawn_agent", {}, tool_response='{"agent_id":"a-1","nickname":"Godel"}')
    session.send("Stop")
    assert session.outcomes() == [None]
    session.send("SubagentStop", agent_id="a-1")
    assert session.outcomes() == [SUCCEEDED]


def test_a_field_that_is_not_listed_is_named(tmp_path, register):
    session = Session(tmp_path, register(CODING))
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "1"}
    session.send("PreToolUse", **call)
    ended = session.send("PostToolUse", **call, tool_response={"interrupted": False, "twist": 1})
    assert "'twist'" in ended.stderr
    assert "'twist'" in json.loads(ended.stdout)["systemMessage"]
    assert session.outcomes() == [UNKNOWN]


@pytest.mark.parametrize(
    ("host", "tool", "first", "added"),
    [
        (Session, "Bash", {"command": "pay"}, {"description": "Again"}),
        (
            Session,
            "Bash",
            {"command": "pay", "timeout": 1},
            {"timeout": 2, "run_in_background": True},
        ),
        (GeminiSession, "run_shell_command", {"command": "pay"}, {"description": "Again"}),
        (GeminiSession, "pay", {"order": 7}, {"wait_for_previous": True, "order": "7"}),
    ],
)
def test_the_hosts_arguments_make_no_new_call(tmp_path, register, host, tool, first, added):
    session = host(tmp_path, register([{"name": tool, "rerun": "allowedWithDifferentParameters"}]))
    assert session.before(tool, first).returncode == 0
    assert "same arguments" in session.before(tool, first | added).stderr
    assert session.before(tool, first | added | {"command": "other"}).returncode == 0


def test_rules_can_read_how_the_host_is_told_to_run_a_command(tmp_path, register):
    sandboxed = "!args.?dangerouslyDisableSandbox.orValue(false)"
    rules = [{"name": "Bash", "require": [sandboxed], "failsWhen": "args.description == 'no'"}]
    session = Session(tmp_path, register(rules))
    call = {"command": "ls", "description": "no"}
    assert session.before("Bash", call | {"dangerouslyDisableSandbox": True}).returncode == 2
    assert session.before("Bash", call).returncode == 0
    session.after("Bash", call, **session.ending(0))
    assert session.outcomes() == [FAILED]


def test_a_tool_has_its_rules_under_an_old_name_too(tmp_path, register):
    rules = {"unlisted": "allow", "tools": [{"name": "grep_search", "maxRuns": 1}]}
    session = GeminiSession(tmp_path, register(rules))
    assert [session.before("search_file_content", {}).returncode for _ in "12"] == [0, 2]


def pays(session, id, order, source=None, transcript=""):
    fields = {"session_id": id, "transcript_path": str(transcript)}
    if source:
        session.send("SessionStart", source=source, **fields)
    return session.before("pay", {"order": order}, **fields).returncode == 0


def replies(*sessions):
    """Claude Code's entries. One that was not copied names no session."""
    entries = ({"type": "assistant"} | ({"requestSessionId": id} if id else {}) for id in sessions)
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def test_a_fork_waits_for_the_whole_transcript_and_then_goes_its_own_way(session):
    transcript = session.folder / "transcript"
    assert pays(session, "s", 1, "startup")
    transcript.write_text(replies("s", None))
    assert pays(session, "child", 2, "fork", transcript)

    transcript.write_text(replies("s"))
    whole = replies("s", "child", "made no call", None)
    threading.Timer(0.5, transcript.write_text, [whole]).start()
    assert not pays(session, "last", 2, "fork", transcript)
    assert [pays(session, "last", order) for order in (1, 3)] == [False, True]
    assert [pays(session, "s", order) for order in (2, 3)] == [True, True]
    assert not pays(session, "last", 3, "resume", transcript)


def test_a_fork_of_a_compacted_session_finds_its_parent_in_the_summary(session):
    parent, transcript = "3f19bf4c-d43f-4b87-a290-3985986ec4e1", session.folder / "transcript"
    summary = {"isCompactSummary": True, "message": {"content": f"Read it at: /a/{parent}.jsonl"}}
    transcript.write_text(json.dumps(summary) + "\n" + replies(None))
    assert pays(session, parent, 1)
    assert [pays(session, "child", order, "fork", transcript) for order in (1, 2)] == [False, True]


def test_a_codex_fork_of_a_fork_that_made_no_call(tmp_path, register):
    session, day = CodexSession(tmp_path, register(RULES)), tmp_path / "sessions/2030/01/31"
    session.own = lambda fields: fields | {"turn_id": "t"}
    day.mkdir(parents=True)
    for id, parent in (("idle", "s"), ("last", "idle")):
        meta = {"payload": {"session_id": id, "forked_from_id": parent}}
        (day / f"rollout-0-{id}.jsonl").write_text(json.dumps(meta) + "\n")
    assert pays(session, "s", 1)
    assert not pays(session, "last", 1, "fork", day / "rollout-0-last.jsonl")
    assert pays(session, "last", 2)


def test_a_fork_with_no_known_parent_runs_nothing(session):
    session.send("SessionStart", source="fork")
    for _ in "12":
        assert "names its parent" in session.before("pay", {}).stderr
    assert session.outcomes() == []
    assert pays(session, "resumed", 1, "resume")
    session.options += ["--conversation", "given"]
    assert pays(session, "other", 1, "fork")


@pytest.mark.parametrize(
    ("tool", "problem"),
    [
        ({"name": "write_stdin", "maxRuns": 1}, "take it out"),
        ({"name": "all", "covers": ["Bash", "exec_command"], "maxRuns": 1}, "write Bash"),
        ({"name": "exec", "covers": ["Bash"], "maxRuns": 1}, ""),
        ({"name": "wait", "event": True}, ""),
    ],
)
def test_a_rule_on_a_tool_that_is_never_asked_about_is_an_error(tmp_path, register, tool, problem):
    rules = {"unlisted": "allow", "tools": [{"name": "Bash"}, tool]}
    session = CodexSession(tmp_path, register(rules))
    printed = toollatch("hook", "--print-config", "codex", *session.options)
    started = session.send("SessionStart", source="startup")
    if problem:
        assert (printed.returncode, printed.stdout, problem in printed.stderr) == (1, "", True)
        assert problem in json.loads(started.stdout)["systemMessage"]
    else:
        assert (printed.returncode, started.returncode, started.stdout) == (0, 0, "")


@pytest.mark.parametrize("shell", [*filter(shutil.which, ["sh", "bash", "zsh", "fish", "tcsh"])])
def test_a_killed_hook_blocks_with_a_reason_in_any_shell(tmp_path, shell):
    nobody = "--address", f"unix:{tmp_path}/nobody", "--timeout", "0.1"
    printed = toollatch("hook", "--print-config", "gemini-cli", *nobody)
    assert "not trusted" in printed.stderr
    assert "folder is renamed" in printed.stderr
    assert "when a session starts" in printed.stderr
    [[hook]] = (each["hooks"] for each in json.loads(printed.stdout)["hooks"]["BeforeTool"])
    killed = hook["command"].replace(shlex.quote(TOOLLATCH), "sh -c 'kill -9 $$'")
    ended = subprocess.run([shell, "-c", killed], capture_output=True, text=True)
    assert (ended.returncode, "was not run" in ended.stderr) == (2, True)


def test_fails_when_does_not_judge_a_call_that_was_cut_short(session):
    session.before("charge", {})
    session.after("charge", {}, name="PostToolUseFailure", error="declined", is_interrupt=True)
    assert session.outcomes() == [UNKNOWN]


@each_host
def test_fails_when_does_not_judge_a_command_that_was_killed(tmp_path, register, host):
    session = host(tmp_path, register([{"name": host.shell, "failsWhen": "result != null"}]))
    for code in (1, 124, 137):
        session.runs("deploy", code)
    assert session.outcomes() == [FAILED, UNKNOWN, UNKNOWN]


def test_a_call_with_no_second_event(session):
    for id in "123":
        session.before("pay", {"order": id}, id, **({"agent_id": "a"} if id == "3" else {}))
    session.after("pay", {"order": "1"}, "1", name="PermissionDenied")
    assert session.outcomes() == [FAILED, None, None]
    assert session.send("UserPromptSubmit").returncode == 0
    assert session.outcomes() == [FAILED, UNKNOWN, None]  # the sub-agent is still at work
    session.after("pay", {"order": "2"}, "2", tool_response="late")
    session.send("SessionEnd")
    assert session.outcomes() == [FAILED, SUCCEEDED, UNKNOWN]


def test_with_no_id_a_call_is_known_by_its_tool_and_arguments(tmp_path, register):
    session = GeminiSession(tmp_path, register([{"name": "read"}]))
    for arguments in ({"a": 1, "b": 2}, {"a": 2}, {"a": 1, "b": 2}):
        session.before("read", arguments)
    session.after("read", {"b": 2, "a": 1}, tool_response=DONE)
    session.after("read", {"a": 2}, tool_response={"error": {"message": "no"}})
    session.after("read", {"a": "changed by the person"}, tool_response=DONE)
    assert session.outcomes() == [None, UNKNOWN, SUCCEEDED, SUCCEEDED]
    session.send("AfterAgent")
    assert session.outcomes()[0] == UNKNOWN


def test_equal_calls_at_once_each_end_one_run(tmp_path, register):
    session = GeminiSession(tmp_path, register([{"name": "read", "maxRuns": 4}]))
    with ThreadPoolExecutor(6) as pool:
        codes = pool.map(lambda _: session.before("read", {}).returncode, range(6))
        assert sorted(codes) == [0, 0, 0, 0, 2, 2]
        list(pool.map(lambda _: session.after("read", {}, tool_response=DONE), range(4)))
    assert session.outcomes() == [SUCCEEDED] * 4


CALL = {"session_id": "s", "hook_event_name": "PreToolUse", "tool_name": "pay", "tool_input": {}}


@pytest.mark.parametrize(
    "event",
    [
        "",
        "[]",
        "[" * 100_000,
        json.dumps(CALL)[:-1],
        *(json.dumps({k: v for k, v in CALL.items() if k != gone}) for gone in CALL),
        json.dumps(CALL | {"hook_event_name": "preToolUse"}),
        json.dumps(CALL | {"tool_input": "text"}),
        json.dumps(CALL | {"tool_name": "unlisted"}),
    ],
    ids=lambda event: str(len(event)),
)
def test_bad_input_blocks(session, event):
    ended = toollatch("hook", *session.options, input=event, env=session.env)
    assert (ended.returncode, ended.stdout, ended.stderr[:11]) == (2, "", "toollatch: ")
    assert "a fault" not in ended.stderr
    assert session.outcomes() == []


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--adress", "x"], {}, "--adress"),
        (["--toolset", "other"], {}, "other"),
        (["--context", "[]"], {}, "context"),
        ([], {"TOOLLATCH_TOKEN": ""}, "is empty"),
        ([], {"TOOLLATCH_CONVERSATION": " "}, "is empty"),
        ([], {"XDG_STATE_HOME": __file__}, "Not a directory"),
    ],
)
def test_a_bad_setting_blocks_a_tool_but_no_prompt(session, options, env, cause):
    session.options += options
    session.env |= env
    ended = session.before("pay", {})
    assert (ended.returncode, cause in ended.stderr) == (2, True), ended.stderr
    assert session.send("Stop").returncode == 1
    assert session.outcomes() == []


@pytest.mark.parametrize("listens", [False, True])
def test_no_answer_blocks(session, listens):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        session.options += ["--address", f"127.0.0.1:{silent.getsockname()[1]}", "--timeout", "1"]
        ended = session.before("pay", {})
    assert ended.returncode == 2
    assert "no answer" in ended.stderr or "out of time" in ended.stderr


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGTERM])
def test_a_hook_that_is_out_of_time_or_stopped_blocks(session, number):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        command = [TOOLLATCH, "hook", "--address", f"127.0.0.1:{silent.getsockname()[1]}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment(session.env)) as hook:
            threading.Thread(target=hook.communicate, args=[json.dumps(CALL).encode()]).start()
            with silent.accept()[0]:
                hook.send_signal(number)
                assert hook.wait(PATIENCE) == 2


def test_the_usual_case_imports_nothing_slow(session):
    require(library_missing() is None, "the native client needs libnghttp2")
    session.env |= {"PYTHONPROFILEIMPORTTIME": "1", "TOOLLATCH_TOKEN": "token"}
    bare = [sys.executable, "-c", "pass"]
    started = subprocess.run(bare, env=environment(session.env), capture_output=True, text=True)
    ended = session.before("pay", {})
    before, after = (
        {line.rpartition("|")[2].strip() for line in each.stderr.splitlines()}
        for each in (started, ended)
    )
    assert (ended.returncode, "toollatch.client._client" in after) == (0, True)
    slow = {"asyncio", "click", "google", "grpc", "msgspec", "pathlib", "socket", "typing"}
    assert not slow & (after - before)


@pytest.mark.parametrize("tls", [False, True])
def test_the_printed_settings_work_from_anywhere(tmp_path, tls):
    folder = tmp_path / "it's $HOME"
    folder.mkdir()
    (folder / "token").write_text("secret\n")
    serve = options = ["--token-file", folder / "token"]
    if tls:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "pem"
        )
        serve = [*serve, "--tls-cert", folder / "pem", "--tls-key", folder / "pem"]
        options = ["--token-file", "token", "--tls-ca", "ca"]
    with Sidecar(CODING, *serve) as sidecar:
        env = {"TOOLLATCH_ADDRESS": sidecar.address, "TOOLLATCH_TIMEOUT": "60"}
        printed = toollatch("hook", "--print-config", "codex", *options, env=env, cwd=folder).stdout
        [[hook]] = (each["hooks"] for each in json.loads(printed)["hooks"]["PreToolUse"])

        def code(command, line=hook["command"]):
            event = json.dumps(CALL | {"tool_name": "Bash", "tool_input": {"command": command}})
            env = {"HOME": str(tmp_path), "PATH": os.defpath}
            return subprocess.run(
                line, shell=True, input=event.encode(), env=env, cwd="/"
            ).returncode

        assert "secret" not in printed
        assert (code("ls"), code("git push")) == (0, 2)
        assert code("ls", hook["command"].replace(shlex.quote(TOOLLATCH), "uninstalled")) == 2
        (folder / "token").write_text("wrong\n")
        assert code("ls") == 2
