"""The tools of one model request, kept consistent with its other settings."""

from dataclasses import replace
from typing import Any, Final

from pydantic_ai import (
    CallDeferred,
    RunContext,
    ToolDefinition,
    ToolsetTool,
    UserError,
    WrapperToolset,
)
from pydantic_ai._deferred_capabilities import CAPABILITY_LOAD_KIND
from pydantic_ai._tool_search import TOOL_SEARCH_KIND
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters
from pydantic_ai.settings import ToolOrOutput

from toollatch.core._core import Listing
from toollatch.integrations.coverage import RuleLookup, cannot_judge

_FINDERS: Final = (TOOL_SEARCH_KIND.id, CAPABILITY_LOAD_KIND.id)
OUTPUT_CANNOT_PAUSE: Final = "it is an output function, which cannot pause for approval"


class DeferringToolset(WrapperToolset[Any]):
    """Makes each external tool a function tool that defers its calls.

    The framework hands out an external tool's calls with no hook, and cannot pause for approval.
    """

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self.wrapped.get_tools(ctx)
        return tools | {
            name: replace(tool, toolset=self, tool_def=replace(tool.tool_def, kind="function"))
            for name, tool in tools.items()
            if tool.tool_def.kind == "external"
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if isinstance(tool.toolset, DeferringToolset):
            raise CallDeferred
        return await self.wrapped.call_tool(name, tool_args, ctx, tool)


def is_external(ctx: RunContext[Any], name: str) -> bool:
    tool = tool_named(ctx, name)
    return tool is not None and isinstance(tool.toolset, DeferringToolset)


def tool_named(ctx: RunContext[Any], name: str) -> ToolsetTool[Any] | None:
    return (ctx.tool_manager.tools or {}).get(name) if ctx.tool_manager else None


def finds_tools(tool: ToolDefinition) -> bool:
    """A tool search, or `load_capability`, only finds other tools: the rules need not name it."""
    return tool.tool_kind in _FINDERS


def check_coverage(parameters: ModelRequestParameters, rules: RuleLookup) -> None:
    for native in parameters.native_tools:
        names = [native.kind, *(getattr(native, "allowed_tools", None) or ())]
        rules.reject_rules_on(names, "the provider runs it", UserError)
    external = [tool.name for tool in parameters.function_tools if tool.kind == "external"]
    rules.reject_rules_on(external, "another capability makes it an external tool", UserError)
    for tool in parameters.output_tools:
        if rules.has_rules(tool.name) and rules.may_need_approval(tool.name):
            raise UserError(cannot_judge(tool.name, OUTPUT_CANNOT_PAUSE))
    if parameters.output_object:
        union = parameters.output_object.json_schema.get("properties", {}).get("result", {})
        kinds = [each.get("properties", {}).get("kind", {}) for each in union.get("anyOf", ())]
        names = [kind["const"] for kind in kinds if "const" in kind]
        rules.reject_rules_on(names, "it is one of several outputs that come as text", UserError)


def hide(request: ModelRequestContext, listing: Listing, rules: RuleLookup) -> None:
    parameters = request.model_request_parameters
    outputs = [t for t in parameters.output_tools if t.name in listing or not rules.lists(t.name)]
    if len(outputs) < len(parameters.output_tools) and (outputs or parameters.allow_text_output):
        parameters = request.model_request_parameters = replace(parameters, output_tools=outputs)
    shown = [
        tool
        for tool in parameters.function_tools
        if tool.name in listing or (finds_tools(tool) and not rules.lists(tool.name))
    ]
    if len(shown) == len(parameters.function_tools):
        return
    request.model_request_parameters = replace(parameters, function_tools=shown)
    if request.model_settings and (choice := request.model_settings.get("tool_choice")):
        hidden = {tool.name for tool in parameters.function_tools} - {tool.name for tool in shown}
        choice = _choice_without(hidden, choice) if shown else None
        request.model_settings = {**request.model_settings, "tool_choice": choice}


def _choice_without(hidden: set[str], choice: Any) -> Any:
    """A choice of tools that are all hidden is left to the model."""
    if isinstance(choice, ToolOrOutput):
        return ToolOrOutput([name for name in choice.function_tools if name not in hidden])
    if isinstance(choice, list):
        return [name for name in choice if name not in hidden] or None
    return choice
