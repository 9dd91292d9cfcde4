"""The ways in which the SDK runs something that no guard sees. A rule on one is an error."""

from collections.abc import Iterator
from typing import Any

from agents import Agent, CustomTool, FunctionTool, Handoff, HostedMCPTool, UserError

from toollatch.integrations.coverage import RuleLookup


def reject_unjudged_paths(latched: Agent[Any], first: Agent[Any], rules: RuleLookup) -> None:
    """`first` started the run. Other `LatchedAgent`s are left to check their own toolsets."""
    _check_latched(latched, rules)
    waiting, seen = [*_reached_from(latched), first], set()
    while waiting:
        agent = waiting.pop()
        if id(agent) not in seen and not hasattr(agent, "latch"):
            seen.add(id(agent))
            names = (tool.name for tool in agent.tools)
            rules.reject_rules_on(
                names, f"agent {agent.name!r} has it, and is no LatchedAgent", UserError
            )
            waiting += _reached_from(agent)


def _check_latched(agent: Agent[Any], rules: RuleLookup) -> None:
    for tool in agent.tools:
        if isinstance(tool, HostedMCPTool):
            allowed: Any = tool.tool_config.get("allowed_tools") or ()
            names = allowed.get("tool_names", ()) if isinstance(allowed, dict) else allowed
            rules.reject_rules_on(names, "the provider calls it, on a hosted MCP server", UserError)
        if not isinstance(tool, FunctionTool | CustomTool):
            rules.reject_rules_on([tool.name], f"it is a {type(tool).__name__}", UserError)
    handoffs = (
        each.tool_name if isinstance(each, Handoff) else Handoff.default_tool_name(each)
        for each in agent.handoffs
    )
    rules.reject_rules_on(handoffs, "it is a handoff", UserError)


def _reached_from(agent: Agent[Any]) -> Iterator[Agent[Any]]:
    tools = (getattr(tool, "_agent_instance", None) for tool in agent.tools)
    handoffs = (
        each._agent_ref and each._agent_ref() if isinstance(each, Handoff) else each
        for each in agent.handoffs
    )
    return (other for other in (*tools, *handoffs) if isinstance(other, Agent))
