"""The tools of one model request, kept consistent with its other settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain.agents.middleware import ModelRequest

from toollatch.core._core import Listing, visible
from toollatch.formats.narrowing import tool_name, with_choice_among
from toollatch.formats.tools import read_tools
from toollatch.integrations.coverage import RuleLookup, hosted_names


def shown(tools: Sequence[Any], listing: Listing, rules: RuleLookup, hide: bool) -> list[Any]:
    rules.reject_rules_on(hosted_names(tools), "the provider runs it", ValueError)
    offered = visible(tools, listing) if hide else list(tools)
    if len(offered) == len(tools):
        return offered
    offered += (
        tool
        for tool in tools
        if searches_tools(tool) and (name := tool_name(tool)) not in listing
        if not rules.lists(name)
    )
    if any(map(_is_deferred, tools)) and not any(map(_is_deferred, offered)):
        # Providers reject a search that has nothing to find.
        return [tool for tool in offered if not (isinstance(tool, dict) and searches_tools(tool))]
    return offered


def offering(request: ModelRequest[Any], tools: list[Any]) -> ModelRequest[Any]:
    """A choice of a tool that is now hidden is left to the model."""
    if tools == request.tools:
        return request
    choice = request.tool_choice
    if choice is not None:
        before, now = (
            {name for t in each for name in _names(t)} for each in (request.tools, tools)
        )
        choice = with_choice_among({"tool_choice": choice}, now).get("tool_choice")
        if isinstance(choice, str) and choice in before - now:
            choice = None
    return request.override(tools=tools, tool_choice=choice)


def searches_tools(tool: Any) -> bool:
    """A tool search only finds other tools, so the rules need not name it."""
    if isinstance(tool, dict):
        return str(tool.get("type")).startswith("tool_search")
    return "langchain_tool_search" in (getattr(tool, "metadata", None) or ())


def _is_deferred(tool: Any) -> bool:
    settings = tool if isinstance(tool, Mapping) else getattr(tool, "extras", None) or {}
    return bool(settings.get("defer_loading"))


def _names(tool: Any) -> list[str]:
    """A dict may hold several tools."""
    if not isinstance(tool, dict):
        return [tool_name(tool)]
    return [each.name or tool_name(each.entry) for each in read_tools([tool]).tools]
