"""Admits a call before its tool, and records it after."""

import json
from contextlib import suppress

from toollatch.errors import FailedPrecondition, NotFound
from toollatch_sidecar.hosts.hooks import endings, events
from toollatch_sidecar.hosts.hooks.events import Event
from toollatch_sidecar.hosts.hooks.open_runs import OpenRun, OpenRuns
from toollatch_sidecar.hosts.hooks.requests import (
    DOUBT,
    NOT_STARTED,
    Ending,
    Requests,
    Send,
    Verdict,
)

FINE = 0
WARN = 1  # the host shows the error, and carries on
BLOCK = 2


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
        event: Event,
        send: Send,
        address: str,
        toolset: str,
        conversation: str | None = None,
        context: str | None = None,
        host: str | None = None,
    ) -> None:
        session = event.required("session_id")
        conversation = conversation or session
        self._event = event
        self._host = host or event.host
        self._requests = Requests(send, toolset, conversation, context or "")
        self._open_runs = OpenRuns(address, toolset, conversation, session)

    def answer(self) -> Answer:
        event = self._event
        if event.kind == events.BEFORE_TOOL:
            return self._admit()
        if event.kind == events.AFTER_TOOL:
            return self._record()
        if event.kind == events.NEVER_RAN:
            with self._open_runs.taking(event.call_key) as run:
                if run:
                    self._deny(run)
            return Answer()
        # A call that a person declined gets no second event, and nor does one that was cut short.
        agent = None if event.kind == events.SESSION_END else event.text("agent_id")
        for run in self._open_runs.overdue(agent):
            if run.question and endings.was_rejected(event, run.question["call"]):
                self._deny(run)
            else:
                self._end(run, DOUBT)
        return self._stop() if event.kind == events.STOP else Answer()

    def _admit(self) -> Answer:
        event = self._event
        call = event.tool, event.arguments
        verdict = self._requests.admit(*call, event.nonce)
        # Asked to ask, Codex runs the tool, and Gemini CLI does so for some tools.
        asks = verdict.needs_approval and self._host == events.CLAUDE_CODE
        asked = None
        if asks:  # the host runs it on a yes with no further event, so its run starts now
            verdict = self._requests.admit(*call, f"{event.nonce}-approved", event.nonce, True)
            asked = {"approval": event.nonce, "tool": event.tool, "call": event.text("tool_use_id")}
        if not verdict.allowed:
            return Answer(BLOCK, _refusal(event.tool, verdict))
        run = OpenRun(verdict.run, verdict.wants_result, event.text("agent_id"), asked)
        try:
            self._open_runs.add(event.call_key, run)
        except OSError:
            self._end(run, NOT_STARTED)
            raise
        if not asks:
            return Answer()
        question = {
            "hookEventName": event.name,
            "permissionDecision": "ask",
            "permissionDecisionReason": f"toollatch: this {event.tool} call needs your approval.",
        }
        return Answer(output={"hookSpecificOutput": question})

    def _record(self) -> Answer:
        event = self._event
        with self._open_runs.taking(event.call_key) as run:
            ending = endings.ending_of(event, self._host)
            warnings = None
            if run:
                read = (event.arguments, endings.result_of(event)) if run.wants_result else ()
                with suppress(NotFound):  # its conversation was deleted meanwhile
                    warnings = self._requests.record_run(run.id, ending, *read)
            if warnings is None:  # it has run all the same, so it counts
                warnings = self._requests.record_call(
                    event.tool, event.arguments, event.nonce, ending, endings.result_of(event)
                )
        return Answer(error="; ".join(warnings))

    def _deny(self, run: OpenRun) -> None:
        """The call never ran. If a person was asked, that is their no."""
        self._end(run, NOT_STARTED)
        if run.question:
            tool, approval = run.question["tool"], run.question["approval"]
            self._requests.admit(tool, "", f"{approval}-denied", approval)

    def _end(self, run: OpenRun, ending: Ending) -> None:
        with suppress(NotFound, FailedPrecondition):  # it is gone, or has its outcome
            self._requests.record_run(run.id, ending)

    def _stop(self) -> Answer:
        """Sends the agent back to work once. It may be unable to finish, so it may then stop."""
        if self._event.fields.get("stop_hook_active") or not (names := self._requests.unfinished()):
            return Answer()
        reason = f"toollatch: before you finish, this must succeed: {', '.join(names)}."
        return Answer(output={"decision": "block", "reason": reason})


def _refusal(tool: str, verdict: Verdict) -> str:
    if verdict.needs_approval:
        return f"{verdict.message} This host cannot ask for it: a person must make this call."
    if verdict.result is None:
        return verdict.message or f"{tool} was refused."
    import toollatch
    from toollatch.integrations.refusals import explained

    return explained(toollatch.Verdict(tool, False, result=verdict.result))
