"""The OpenAI Agents SDK: `LatchedRunner.run(LatchedAgent(..., latch=client), ..., session=...)`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Final, TypeVar

import agents
from agents import FunctionTool, RunConfig, RunContextWrapper
from agents.run_config import ToolErrorFormatterArgs

from toollatch.api.conversation import AsyncConversation
from toollatch.api.guard import ExceptionTypes
from toollatch.integrations.adapter import AdapterContext, AnyLatch, no_conversation, resolved
from toollatch.integrations.openai_agents_tool import GuardedTools, watch_for_errors

_Context = TypeVar("_Context")
_REMEDY: Final = "use LatchedRunner, with session=, conversation_id= or RunConfig(group_id=)"


@dataclass
class _Run:
    """What the SDK does not pass to an agent or its tools."""

    conversation: str
    hidden: dict[str, AsyncConversation] = field(default_factory=dict)  # by each tool's name


_run: ContextVar[_Run] = ContextVar("toollatch_run")


@dataclass
class LatchedAgent(agents.Agent[_Context]):
    """An agent whose function tools, its MCP servers' included, are under toollatch's rules."""

    _: KW_ONLY
    latch: AnyLatch
    toolset: str | None = None
    hide: bool = True
    clean_failures: ExceptionTypes = ()

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        self.adapter = AdapterContext(
            self.latch, toolset=self.toolset, hide=self.hide, clean_failures=self.clean_failures
        )
        self._guarded = GuardedTools(self)

    async def get_system_prompt(self, run_context: RunContextWrapper[_Context]) -> str | None:
        self.chat()  # asked for on every turn and only then, so the place to insist on an id
        return await super().get_system_prompt(run_context)

    async def get_all_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        # Not `is_enabled`: the SDK calls that for each tool, then rechecks it as a call starts,
        # and aborts the run if the tool is hidden by then.
        tools = await super().get_all_tools(run_context)
        if (run := _run.get(None)) is None:  # a saved state is being read
            return [self._guarded.get(t, True) if isinstance(t, FunctionTool) else t for t in tools]
        chat = self.chat()
        listing = await chat.query()
        named = await self.adapter.async_coverage(listing.revision)
        shown: list[agents.Tool] = []
        for tool in tools:
            if not isinstance(tool, FunctionTool):
                if named.has_rules(tool.name):
                    raise agents.UserError(
                        f"toollatch cannot judge calls of {tool.name!r}, which is not a function "
                        "tool: list it with no rules, or make it one"
                    )
                if tool.name in listing:
                    shown.append(tool)
            elif not self.hide or tool.name in listing:
                shown.append(self._guarded.get(tool, named.may_need_approval(tool.name)))
            else:
                run.hidden[tool.name] = chat
        return shown

    async def get_mcp_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        for server in self.mcp_servers:
            watch_for_errors(server)
        return await super().get_mcp_tools(run_context)

    def chat(self) -> AsyncConversation:
        """Inside a run: its conversation, as for recording an event from a hook."""
        if (run := _run.get(None)) is None:
            raise no_conversation(_REMEDY)
        return self.adapter.async_chat(run.conversation)


class LatchedRunner(agents.Runner):
    """`Runner`, which also tells each `LatchedAgent` in the run which conversation it is."""

    @classmethod
    async def run(cls, *args: Any, **options: Any) -> agents.RunResult:
        with _latched(options):
            return await super().run(*args, **options)

    @classmethod
    def run_sync(cls, *args: Any, **options: Any) -> agents.RunResult:
        with _latched(options):
            return super().run_sync(*args, **options)

    @classmethod
    def run_streamed(cls, *args: Any, **options: Any) -> agents.RunResultStreaming:
        with _latched(options):  # the run's task takes a copy of the context
            return super().run_streamed(*args, **options)


@contextmanager
def _latched(options: dict[str, Any]) -> Iterator[None]:
    config = options.get("run_config") or RunConfig()
    if isinstance(config, Mapping):
        config = RunConfig(**config)
    session_id = getattr(options.get("session"), "session_id", None)
    if not (conversation := options.get("conversation_id") or session_id or config.group_id):
        raise no_conversation(_REMEDY)
    run = _Run(conversation)
    options["run_config"] = replace(
        config,
        tool_not_found_behavior="return_error_to_model",
        tool_error_formatter=partial(_explain, run, config.tool_error_formatter),
    )
    token = _run.set(run)
    try:
        yield
    finally:
        _run.reset(token)


async def _explain(run: _Run, otherwise: Any, error: ToolErrorFormatterArgs[Any]) -> str | None:
    """Answers a call of a hidden tool, which to the SDK is a tool that does not exist."""
    name = error.tool_name.rpartition(".")[2]  # without its namespace
    if error.kind != "tool_not_found" or name not in run.hidden:
        message: str | None = otherwise and await resolved(otherwise(error))
        return message
    verdict = await run.hidden[name].admit(name, approved=True, dry_run=True)
    if verdict:
        return f"{name} was not run: it was not available yet. It is now, so call it again."
    return verdict.message
