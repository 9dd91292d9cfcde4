"""The agent: which tools the model is offered, and when a tool's result ends the run."""

import re
from dataclasses import KW_ONLY, dataclass
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import agents
from agents import CustomTool, FunctionTool, FunctionToolResult, RunContextWrapper
from agents.run_internal.turn_resolution import check_for_final_output_from_tools
from agents.tool import has_responses_tool_search_surface

from toollatch.api.conversation import AsyncConversation
from toollatch.core._core import Call, Listing
from toollatch.integrations.adapter import AdapterContext, AnyLatch, OptionFields, Options
from toollatch.integrations.attempt import answered
from toollatch.integrations.coverage import RuleLookup
from toollatch.integrations.openai_agents.runner import AgentRun, current_run, this_run
from toollatch.integrations.openai_agents.tools import answer_to, guarded, is_paused, watch
from toollatch.integrations.openai_agents.unjudged import reject_unjudged_paths

_Context = TypeVar("_Context")
_REACH_OTHERS = (agents.ToolSearchTool, agents.ProgrammaticToolCallingTool)


@dataclass
class LatchedAgent(agents.Agent[_Context], OptionFields):
    """An agent whose function tools, its MCP servers' included, are under toollatch's rules."""

    _: KW_ONLY
    latch: AnyLatch

    def __post_init__(self) -> None:
        super().__post_init__()  # type: ignore[no-untyped-call]
        options = {name: getattr(self, name) for name in Options.__annotations__}
        self.adapter = AdapterContext(self.latch, **options)
        self._copies: tuple[object, list[agents.Tool]] = None, []  # with what they were made from
        self._pass_over_refusals()

    async def get_system_prompt(self, run_context: RunContextWrapper[_Context]) -> str | None:
        run = this_run()  # the SDK calls this once a turn, so a turn begins here
        self.adapter.limit.begin_turn(run.conversation, run.notes["id"])
        return await super().get_system_prompt(run_context)

    async def get_all_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        # Not `is_enabled`: the SDK calls that for each tool, then rechecks it as a call starts,
        # and aborts the run if the tool is hidden by then.
        tools = await super().get_all_tools(run_context)
        if (run := current_run.get()) is None:  # a saved state is being read
            return self._guarded(tools, None)
        await run.open_session()
        if run.pauses:
            await self._send_denials(run_context, run)
        chat = self.chat(run_context)
        listing, rules = await self.adapter.query(chat, run_context, run.prompt)
        if (id(self), listing.revision) not in run.checked:
            reject_unjudged_paths(self, run.starting_agent, rules)
            run.checked.add((id(self), listing.revision))
        self._pass_over_refusals()
        _ask_every_time(run_context, rules)

        tools = self._guarded(tools, rules)
        shown = [tool for tool in tools if tool.name in listing]
        if len(shown) < len(tools):
            shown = self._shown(tools, listing, rules, run_context)
            hidden = {tool.name for tool in tools} - {tool.name for tool in shown}
            run.hidden.update(dict.fromkeys(hidden, (self.adapter, chat)))
        return shown

    async def get_mcp_tools(self, run_context: RunContextWrapper[_Context]) -> list[agents.Tool]:
        for server in self.mcp_servers:
            watch(server)
        return await super().get_mcp_tools(run_context)

    def chat(self, run_context: RunContextWrapper[_Context] | None = None) -> AsyncConversation:
        """Inside a run: its conversation, as for recording an event from a hook."""
        return self.adapter.chat(this_run().conversation, run_context)

    def _guarded(self, tools: list[agents.Tool], rules: RuleLookup | None) -> list[agents.Tool]:
        """The copies are kept until the rules or a tool's fields change."""
        source, copies = self._copies
        if source != (rules, list(map(vars, tools))):
            copies = [guarded(tool, self, rules) for tool in tools]
            self._copies = (rules, [dict(vars(tool)) for tool in tools]), copies
        return list(copies)

    async def _send_denials(self, context: RunContextWrapper[Any], run: AgentRun) -> None:
        """Done as the agent resumes, since the SDK calls no hook for a rejected call."""
        for pause in [pause for pause in run.pauses if pause.agent.name == self.name]:
            if (asked := _call_in(pause)) and answer_to(context, pause) is False:
                run.pauses.remove(pause)
                chat = self.chat(context)
                name = run.approval_for(chat, asked.tool, pause.call_id or "")
                call = answered(asked, False, self.adapter.approver_of(context), name)
                async with self.adapter.attempt(chat, call) as attempt:
                    attempt.refusal(run.notes["id"], run.count_denial(call))

    def _shown(
        self, tools: list[agents.Tool], listing: Listing, rules: RuleLookup, context: Any
    ) -> list[agents.Tool]:
        """A tool that the run would break without stays on offer, and its call is refused."""
        run = this_run()
        config = getattr(context, "run_config", None)  # an agent used as a tool can have its own
        hides = self.hide and (config is None or config.tool_not_found_behavior != "raise_error")
        settings = (config or run.config).model_settings
        choice = (settings and settings.tool_choice) or self.model_settings.tool_choice
        if self.reset_tool_choice and config is None and id(self) in run.used_tools:
            choice = None  # as the SDK does

        def is_shown(tool: agents.Tool) -> bool:
            if tool.name in listing or isinstance(tool, _REACH_OTHERS):
                return True
            if not isinstance(tool, FunctionTool):  # the SDK cannot answer for a hidden custom tool
                return isinstance(tool, CustomTool) and rules.lists(tool.name)
            return not hides or choice in (tool.name, tool.qualified_name) or is_paused(run, tool)

        shown = _without_idle_helpers(list(filter(is_shown, tools)))
        return tools if choice == "required" and not (shown or self.handoffs) else shown

    def _pass_over_refusals(self) -> None:
        behavior = self.tool_use_behavior
        if behavior != "run_llm_again" and not isinstance(behavior, _OnCallsThatRan):
            self.tool_use_behavior = _OnCallsThatRan(behavior)


class _OnCallsThatRan:
    """A `tool_use_behavior`, for which a call that was refused or declined has no result."""

    def __init__(self, behavior: object) -> None:
        self._agent = cast(agents.Agent[Any], SimpleNamespace(tool_use_behavior=behavior))

    async def __call__(
        self, context: RunContextWrapper[Any], results: list[FunctionToolResult]
    ) -> agents.ToolsToFinalOutputResult:
        def ran(result: FunctionToolResult) -> bool:
            id = cast(Any, result.run_item).raw_item["call_id"]
            declined = any(id in decision.rejected for decision in context._approvals.values())
            return not (declined or id in this_run().refused)

        kept = [result for result in results if result.run_item is None or ran(result)]
        return await check_for_final_output_from_tools(self._agent, kept, context)


def _call_in(pause: agents.ToolApprovalItem) -> Call | None:
    """None for a kind of tool that is not judged."""
    raw: Any = pause.raw_item
    fields = raw if isinstance(raw, dict) else vars(raw)
    if fields.get("type") == "function_call":
        return Call(fields["name"], fields["arguments"])
    if fields.get("type") == "custom_tool_call":
        return Call(fields["name"], {"input": fields["input"]})
    return None


def _without_idle_helpers(tools: list[agents.Tool]) -> list[agents.Tool]:
    """The SDK rejects a tool search, or programmatic calling, with no tool for it to reach."""
    if not has_responses_tool_search_surface(tools):
        tools = [tool for tool in tools if not isinstance(tool, agents.ToolSearchTool)]
    if not any("programmatic" in (getattr(tool, "allowed_callers", ()) or ()) for tool in tools):
        tools = [tool for tool in tools if not isinstance(tool, agents.ProgrammaticToolCallingTool)]
    return tools


def _ask_every_time(context: RunContextWrapper[Any], rules: RuleLookup) -> None:
    """Limits `always_approve` to the call that was shown: it would approve unseen calls too."""
    for key, decision in context._approvals.items():
        if decision.default_decision and isinstance(key, str):
            key = getattr(key, "tool_key", key)
            if any(map(rules.may_need_approval, (key, re.split("[.:]", key)[-1]))):
                decision.default_decision = decision.sticky_scope = None
