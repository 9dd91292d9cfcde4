"""Admits a call before its tool, and records it after."""

import json
import os
from contextlib import suppress

from toollatch.errors import FailedPrecondition, NotFound
from toollatch.outcomes import agents
from toollatch.outcomes.table import FAILED, SUCCEEDED, UNKNOWN, Ending, ending_in, table
from toollatch_sidecar.hosts.hooks import events, transcripts
from toollatch_sidecar.hosts.hooks.events import HookEvent
from toollatch_sidecar.hosts.hooks.open_runs import OpenRun, OpenRuns
from toollatch_sidecar.hosts.hooks.requests import Requests, Send, WireVerdict

FINE = 0
WARN = 1  # the host shows the error, and carries on
BLOCK = 2

# Gemini CLI's transcript sets apart what was typed only if something was added to it.
_KEEP_WHAT_WAS_TYPED = {"hookSpecificOutput": {"additionalContext": " "}}


class Answer:
    """How the process ends. A yes is silent, which leaves the host's own permissions in force."""

    def __init__(self, code: int = FINE, error: str = "", output: object = None) -> None:
        self.code = code
        self.error = f"toollatch: {error}\n" if error else ""
        self.output = "" if output is None else json.dumps(output) + "\n"


class Hook:
    """`answer` may be tried again, with the same event, after `send` has failed."""

    def __init__(
        self,
        event: HookEvent,
        send: Send,
        address: str,
        toolset: str,
        conversation: str | None = None,
        context: str | None = None,
        host: str | None = None,
    ) -> None:
        session = event.required("session_id")
        self._follows_forks = not conversation
        conversation = conversation or session
        self._event = event
        self._host = host or event.host
        self._requests = Requests(send, toolset, conversation, context or "")
        self._open_runs = OpenRuns(address, toolset, conversation, session)

    def answer(self) -> Answer:
        event, flag = self._event, self._open_runs.fork_flag
        may_be_fork = event.kind == events.SESSION_START or os.access(flag, os.F_OK)
        if may_be_fork and self._follows_forks:
            from toollatch_sidecar.hosts.hooks import forks  # few events need it

            forks.follow(event, self._host, self._requests, flag)
        if event.kind == events.SESSION_START:
            return _warning(unhooked_rules(self._host, self._requests))
        bookmark = self._open_runs.bookmark(event.text("transcript_path"))
        transcripts.follow_messages(event, self._host, self._requests, bookmark)
        if event.kind == events.BEFORE_TOOL:
            return self._admit()
        if event.kind == events.AFTER_TOOL:
            return self._record()
        if event.kind == events.NEVER_RAN:
            with self._open_runs.taking(event.call_key) as run:
                if run:
                    self._deny(run)
            return Answer()
        warnings = self._end_tasks()
        for run in self._open_runs.overdue(self._is_late):
            if run.question and transcripts.was_rejected(event, run.question["call"]):
                self._deny(run)
            else:
                self._end(run, UNKNOWN)
        if event.kind == events.STOP:
            return self._stop()
        needs_mark = event.name == "BeforeAgent" and self._requests.user_event()
        return Answer(
            error="; ".join(warnings), output=_KEEP_WHAT_WAS_TYPED if needs_mark else None
        )

    def _is_late(self, run: OpenRun) -> bool:
        """Whether its after-tool event is overdue. A declined or interrupted call gets none."""
        if self._event.kind == events.SESSION_END:
            return True
        if run.task and self._event.may_be_running(run.task):
            return False
        return run.agent == self._event.text("agent_id")

    def _admit(self) -> Answer:
        event = self._event
        tool, _, _ = call = agents.call_of(self._host, event.tool, event.tool_input)
        verdict = self._requests.admit(call, event.nonce)
        # Only Claude Code obeys "ask". Codex runs the tool instead, as Gemini CLI does for some.
        asks = verdict.needs_approval and self._host == agents.CLAUDE_CODE
        asked = None
        if asks:  # the host runs it on a yes with no further event, so its run starts now
            verdict = self._requests.admit(call, f"{event.nonce}-approved", event.nonce, True)
            asked = {"approval": event.nonce, "tool": tool, "call": event.text("tool_use_id")}
        if not verdict.allowed:
            return Answer(BLOCK, _refusal(tool, verdict))
        run = OpenRun(id=verdict.run, wants_result=verdict.wants_result, question=asked)
        run.agent = event.text("agent_id")
        try:
            self._open_runs.add(event.call_key, run)
        except OSError:
            self._end(run, FAILED)
            raise
        if not asks:
            return Answer()
        question = {
            "hookEventName": event.name,
            "permissionDecision": "ask",
            "permissionDecisionReason": f"toollatch: this {tool} call needs your approval.",
        }
        return Answer(output={"hookSpecificOutput": question})

    def _record(self) -> Answer:
        event = self._event
        with self._open_runs.taking(event.call_key) as run:
            if self._host == agents.CODEX and event.tool == "Bash":
                event.fields["exit_code"] = transcripts.exit_code(event)
            ending = ending_in(self._host, event.fields)
            if run and ending.task:  # it stays pending
                run.task, run.question = ending.task, None
                self._open_runs.add(ending.task, run)
                return Answer()
            warnings = None
            if run:
                with suppress(NotFound):  # its conversation was deleted meanwhile
                    warnings = self._report(run, ending)
            if warnings is None:  # it has run all the same, so it counts
                call = agents.call_of(self._host, event.tool, event.tool_input)
                result = agents.result_of(self._host, event.fields)
                warnings = self._requests.record_call(call, event.nonce, ending, result)
        if ending.warning:
            return _warning("; ".join([f"{event.tool}: {ending.warning}", *warnings]))
        return Answer(error="; ".join(warnings))

    def _report(self, run: OpenRun, ending: Ending) -> list[str]:
        if not run.wants_result:
            return self._requests.record_run(run.id, ending)
        call = agents.call_of(self._host, self._event.tool, self._event.tool_input)
        result = agents.result_of(self._host, self._event.fields)
        return self._requests.record_run(run.id, ending, result, call)

    def _end_tasks(self) -> list[str]:
        """Records the calls that the host says have ended in the background. Gives the warnings."""
        event, warnings = self._event, []
        ended = [*agents.ended_tasks(self._host, event.text("prompt"))]
        if self._host == agents.CODEX and event.kind == events.SUBAGENT_STOP:
            ending = ending_in(self._host, event.fields)
            ended.append((event.text("agent_id"), ending, event.text("last_assistant_message")))
        for task, ending, result in ended:
            with self._open_runs.taking(task) as run, suppress(NotFound, FailedPrecondition):
                if not (run and run.task):
                    continue
                warnings += self._requests.record_run(run.id, ending, result)
                if ending is not SUCCEEDED:  # a sub-agent may go on, and finish later
                    self._open_runs.add(task, run)
        return warnings

    def _deny(self, run: OpenRun) -> None:
        """The call never ran. If a person was asked, that is their no."""
        self._end(run, FAILED)
        if run.question:
            tool, approval = run.question["tool"], run.question["approval"]
            self._requests.admit((tool, "", ""), f"{approval}-denied", approval)

    def _end(self, run: OpenRun, ending: Ending) -> None:
        with suppress(NotFound, FailedPrecondition):  # it is gone, or has its outcome
            self._requests.record_run(run.id, ending)

    def _stop(self) -> Answer:
        """Sends the agent back to work once. It may be unable to finish, so it may then stop."""
        if self._event.fields.get("stop_hook_active") or not (names := self._requests.unfinished()):
            return Answer()
        reason = f"toollatch: before you finish, this must succeed: {', '.join(names)}."
        return Answer(output={"decision": "block", "reason": reason})


def unhooked_rules(host: str, requests: Requests) -> str:
    """What is wrong, if the manifest has tools that this host never asks about."""
    unhooked = table(host)["unhookedTools"]
    problems = []
    for name in sorted(requests.tool_names() & unhooked.keys()):
        advice = f"write {unhooked[name]} instead" if unhooked[name] else "take it out"
        problems.append(f"the manifest names {name}, which {host} never asks about: {advice}")
    return "; ".join(problems)


def _warning(text: str) -> Answer:
    """Each host shows a `systemMessage` to the person, while standard error may go unseen."""
    return Answer(error=text, output={"systemMessage": f"toollatch: {text}"} if text else None)


def _refusal(tool: str, verdict: WireVerdict) -> str:
    if verdict.needs_approval:
        return f"{verdict.message} This host cannot ask for it: a person must make this call."
    if verdict.result is None:
        return verdict.message or f"{tool} was refused."
    import toollatch
    from toollatch.integrations.refusals import explained

    return explained(toollatch.Verdict(tool, False, result=verdict.result))
