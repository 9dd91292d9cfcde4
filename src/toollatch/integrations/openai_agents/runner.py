"""The runner, and what it knows of a run that the SDK does not pass to an agent or its tools."""

import asyncio
import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Final, TypeVar

import agents
from agents import RunConfig, RunState
from agents.lifecycle import RunHooksBase
from agents.result import RunResultBase
from agents.run_config import ToolErrorFormatterArgs
from agents.run_context import _ApprovalRecord
from agents.run_internal.agent_tool_configuration import _current_run as _sdk_run
from agents.run_internal.guardrails import _input_guardrail_tool_gate

from toollatch.api.conversation import AsyncConversation
from toollatch.core._core import Call
from toollatch.integrations.adapter import AdapterContext, no_conversation, resolved
from toollatch.integrations.arguments import parsed
from toollatch.integrations.attempt import approval_name, current_attempt
from toollatch.integrations.prompts import Prompt, Step, prompt_ending, transcript
from toollatch.integrations.refusals import explained

_Result = TypeVar("_Result", bound=RunResultBase)
_REMEDY: Final = "use LatchedRunner, with session=, conversation_id= or RunConfig(group_id=)"
# The one place in a saved state for text of ours is among the decisions on a tool. No tool has
# this name.
_NOTES: Final = "toollatch notes"
_DENIED: Final = "denied:"  # begins the key of a note that counts the denials of one call
REQUEST: Final = "request:"  # with a call's id, the key of the note that has its request's id
_ITEMS_READ: Final = 1000  # under a session's own limit, a failed try may hide the last answer
_OTHER_HOOKS: Final = [name for name in dir(RunHooksBase) if re.match("on_(?!llm_)", name)]


class AgentRun:
    """One call of the runner. Its `notes` last as long as the run does, through saved states."""

    def __init__(self, agent: agents.Agent[Any], given: object, options: dict[str, Any]) -> None:
        config = options.get("run_config") or RunConfig()
        self.config = RunConfig(**config) if isinstance(config, Mapping) else config
        self.starting_agent = agent
        self.hidden: dict[str, tuple[AdapterContext, AsyncConversation]] = {}  # by tool
        self.arguments: dict[str, str] = {}  # of the model's calls, by call id
        self.refused: set[str] = set()  # call ids
        self.pauses: list[agents.ToolApprovalItem] = []  # those of the state that is resumed
        self._names: dict[str, str] = {}  # of admitted calls, by run id
        self.used_tools: set[int] = set()  # agents
        self.checked: set[tuple[int, str]] = set()  # agents, each with a revision of the rules
        self.notes = {"id": uuid.uuid4().hex}
        self._session: Any = options.get("session")
        self._given: Any = given
        self._state = given if isinstance(given, RunState) else None
        self._before: list[Step | str] = []  # stands for a history that is kept out of sight
        if previous := options.get("previous_response_id"):
            self._before = [Step(previous, answer=True)]
        self._nested = _sdk_run.get() is not None  # a tool, a hook or a guardrail started it
        self._prompt: Prompt | None = None
        conversation = options.get("conversation_id")
        if isinstance(given, RunState):
            conversation = conversation or given._conversation_id
            self._resume(given)
        if not (conversation or hasattr(type(self._session), "_get_session_id")):
            conversation = getattr(self._session, "session_id", None) or self.config.group_id
            if not (conversation or self.notes.get("conversation")):
                raise no_conversation(_REMEDY)
        if conversation:
            self.notes.setdefault("conversation", conversation)

    @property
    def conversation(self) -> str:
        return self.notes.get("conversation") or str(self._session.session_id)

    async def open_session(self) -> None:
        """A session on OpenAI's servers has no id until it is first used."""
        if "conversation" not in self.notes:
            self.notes["conversation"] = await self._session._get_session_id()

    async def prompt(self) -> Prompt:
        """What the person sent: the runner's input, and what the host has queued since."""
        if self._prompt is None:
            if self._nested or not await self._passed_guardrails():
                return Prompt()
            reads = self._session and not self._before
            stored = await self._session.get_items(limit=_ITEMS_READ) if reads else []
            self._prompt = prompt_ending(transcript(self._given))
            self._prompt.history[:0] = self._before + transcript(stored)
        return self._prompt

    async def _passed_guardrails(self) -> bool:
        """Waits for those that run beside the first turn. A state's input is pending until then."""
        if (gate := _input_guardrail_tool_gate.get()) and gate.task:
            await asyncio.shield(gate.task)
        return not (gate and gate.rejection) and not (self._state and self._state._pending_input)

    def add_live_input(self) -> bool:
        """Adds the queued messages that the model is about to see, if the run records any."""
        if self._prompt is None or (queue := self.config.input_queue) is None:
            return False
        self._prompt.texts += (text for text, _ in queue._in_flight)
        return bool(queue._in_flight)

    def name_of(self, tool: str, call_id: str) -> str:
        """Names a call. Its id alone may repeat in a sub-agent, so the outer call's name is added.

        The name is the same each time that one saved state is resumed, unlike the outer run's id.
        """
        outer = current_attempt.get()
        return f"{tool} {call_id} {self._names.get(outer.verdict.run, '') if outer else ''}"

    def approval_for(self, chat: AsyncConversation, tool: str, call_id: str) -> str:
        pause = f"{self.notes['id']} {self.name_of(tool, call_id)}"
        return approval_name(chat.toolset, chat.id, tool, pause)

    def admitted(self, run: str, name: str) -> None:
        self._names[run] = name
        for key in [key for key in self.notes if key.startswith(_DENIED)]:
            del self.notes[key]

    def count_denial(self, call: Call) -> int:
        """How often a person has denied this call since the last admitted one."""
        same = json.dumps([call.tool, parsed(call.arguments)], sort_keys=True)
        key = _DENIED + hashlib.sha256(same.encode()).hexdigest()
        times = int(self.notes.get(key, 0)) + 1
        self.notes[key] = str(times)
        return times

    def noted_in(self, result: _Result) -> _Result:
        result.context_wrapper._approvals[_NOTES] = _ApprovalRecord(rejection_messages=self.notes)
        return result

    def saw(self, items: Iterable[Any]) -> bool:
        """Keeps the arguments of the calls among these, and says whether there are any."""
        calls = [item for item in items if getattr(item, "type", None) == "function_call"]
        self.arguments.update((call.call_id, call.arguments) for call in calls)
        return bool(calls)

    async def explain(self, error: ToolErrorFormatterArgs[Any]) -> str | None:
        """Answers a call of a hidden tool, which to the SDK is a tool that does not exist."""
        name = error.tool_name.rpartition(".")[2]  # without its namespace
        if error.kind != "tool_not_found" or name not in self.hidden:
            otherwise = self.config.tool_error_formatter
            message: str | None = otherwise and await resolved(otherwise(error))
            return message
        adapter, chat = self.hidden[name]
        call = Call(name, self.arguments.get(error.call_id), approved=True)
        [verdict] = await chat.admit_all([call], dry_run=True)
        if verdict:
            return f"{name} was not run: it was not available yet. It is now, so call it again."
        adapter.limit.refused(chat.id, self.notes["id"], call, verdict)
        return explained(verdict)

    def _resume(self, state: RunState[Any]) -> None:
        self.pauses = state.get_interruptions()
        self.saw(pause.raw_item for pause in self.pauses)
        if state._context and (saved := state._context._approvals.get(_NOTES)):
            self.notes.update(saved.rejection_messages)
        self._given = state.pending_input
        self._before = [Step(f"{self.notes['id']} {len(state._model_responses)}", answer=True)]


current_run: ContextVar[AgentRun | None] = ContextVar("toollatch_run", default=None)


def this_run() -> AgentRun:
    if (run := current_run.get()) is None:
        raise no_conversation(_REMEDY)
    return run


class LatchedRunner(agents.Runner):
    """`Runner`, which also tells each `LatchedAgent` in the run which conversation it is."""

    @classmethod
    async def run(cls, starting_agent: Any, input: Any, **options: Any) -> agents.RunResult:
        with _latched(starting_agent, input, options) as run:
            return run.noted_in(await super().run(starting_agent, input, **options))

    @classmethod
    def run_sync(cls, starting_agent: Any, input: Any, **options: Any) -> agents.RunResult:
        with _latched(starting_agent, input, options) as run:
            return run.noted_in(super().run_sync(starting_agent, input, **options))

    @classmethod
    def run_streamed(
        cls, starting_agent: Any, input: Any, *more: Any, **options: Any
    ) -> agents.RunResultStreaming:
        with _latched(starting_agent, input, options) as run:  # the run's task copies the context
            return run.noted_in(super().run_streamed(starting_agent, input, *more, **options))

    @staticmethod
    def approval_of(result: RunResultBase, pause: agents.ToolApprovalItem) -> str:
        """The request that an interruption waits for. Empty unless an operator decides it."""
        notes = result.context_wrapper._approvals[_NOTES].rejection_messages
        return notes.get(f"{REQUEST}{pause.call_id}", "")


class _Hooks(RunHooksBase[Any, Any]):
    """The user's hooks, and ours, which see queued messages and a hidden tool's arguments."""

    def __init__(self, run: AgentRun, theirs: Any) -> None:
        self._run = run
        self._theirs = theirs or RunHooksBase()
        vars(self).update({name: getattr(self._theirs, name) for name in _OTHER_HOOKS})

    async def on_llm_start(self, context: Any, agent: Any, *request: Any) -> None:
        # The SDK takes queued messages only after it has asked the agent for its tools.
        if self._run.add_live_input() and hasattr(agent, "latch"):
            await agent.adapter.query(agent.chat(context), context, self._run.prompt)
        await self._theirs.on_llm_start(context, agent, *request)

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        if self._run.saw(response.output):
            self._run.used_tools.add(id(agent))
        await self._theirs.on_llm_end(context, agent, response)


@contextmanager
def _latched(
    agent: agents.Agent[Any], given: object, options: dict[str, Any]
) -> Iterator[AgentRun]:
    run = AgentRun(agent, given, options)
    hooks = options.get("hooks")
    if hooks is None or isinstance(hooks, RunHooksBase):  # or the SDK objects
        options["hooks"] = _Hooks(run, hooks)
    options["run_config"] = replace(
        run.config,
        tool_not_found_behavior="return_error_to_model",
        tool_error_formatter=run.explain,
    )
    token = current_run.set(run)
    try:
        yield run
    finally:
        current_run.reset(token)
