"""A call as the rules take it, and its result, from what the framework's hooks are given."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai import (
    AgentRunResult,
    ApprovalRequired,
    DeferredToolRequests,
    PrefixedToolset,
    RenamedToolset,
    RunContext,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    ToolsetTool,
    WrapperToolset,
)
from pydantic_ai.exceptions import ToolFailedError, ToolRetryError

from toollatch.core._core import Call
from toollatch.integrations.arguments import (
    Parameter,
    converted,
    fields_of,
    parameters_of,
    parsed,
    schema_text,
    validated,
)
from toollatch.integrations.pydantic_ai.offers import is_external, tool_named
from toollatch.integrations.results import result_value
from toollatch.outcomes import mcp
from toollatch.outcomes.table import FAILED, UNKNOWN, Ending


def validated_arguments(
    values: Any, written: str | Mapping[str, Any] | None, schema: Mapping[str, Any]
) -> dict[str, Any]:
    """`values` are by the function's names, and `schema` has the model's, in the same order."""
    given, properties = parsed(written), schema.get("properties", {})
    if isinstance(values, dict) and len(values) == 1:
        [(name, only)] = values.items()
        if name not in properties and (isinstance(only, dict) or fields_of(only) is not None):
            values = only  # a lone object's fields are the tool's arguments
    if (fields := fields_of(values)) is not None:
        return validated(fields, parameters_of(type(values)), given)  # type: ignore[arg-type]
    if not isinstance(values, dict):  # an output function's lone argument
        values = dict.fromkeys(properties, values)
    aliased = len(values) == len(properties) and values.keys() != properties.keys()
    parameters = {
        name: Parameter(argument, _has_no_default(properties.get(argument)))
        for name, argument in zip(values, properties if aliased else values, strict=True)
    }
    return validated(values, parameters, given)


def judged(ctx: RunContext[Any], part: ToolCallPart, values: Any) -> Call:
    if (tool := tool_named(ctx, part.tool_name)) is None:
        return Call(part.tool_name, part.args)
    schema = tool.tool_def.parameters_json_schema
    arguments = validated_arguments(values, part.args, schema)
    text = schema_text(schema)  # not kept: a tool's `prepare` may give another on each step
    if _has_only_a_schema(tool):
        arguments = converted(arguments, text) or arguments
    # The key would not reach an MCP server. An external call has it in its metadata.
    sends_key = not _has_only_a_schema(tool) or is_external(ctx, part.tool_name)
    return Call(part.tool_name, part.args, validated=arguments, schema=text, sends_key=sends_key)


def ending_of(ctx: RunContext[Any], error: BaseException) -> Ending:
    if isinstance(error, ApprovalRequired):  # a tool's own way to say that it has not started
        return FAILED
    tool = tool_named(ctx, ctx.tool_name or "")
    if tool is None or not _has_only_a_schema(tool):
        return UNKNOWN
    name, toolset = _at_its_source(tool)
    # An MCP toolset's hook may make other calls, whose errors would pass for this one's.
    if getattr(toolset, "process_tool_call", True) is None:
        return mcp.ending_of_exception(name, error)
    return mcp.ending_of_text(name, str(error))


def _at_its_source(tool: ToolsetTool[Any]) -> tuple[str, object]:
    """The tool's name in the toolset that runs it, and that toolset."""
    while source := getattr(tool, "source_tool", None):  # out of combined toolsets
        tool = source
    name, toolset = tool.tool_def.name, tool.toolset
    while isinstance(toolset, WrapperToolset):
        if isinstance(toolset, PrefixedToolset):
            name = name.removeprefix(f"{toolset.prefix}_")
        elif isinstance(toolset, RenamedToolset):
            name = toolset.name_map.get(name, name)
        toolset = toolset.wrapped
    return name, toolset


def was_skipped(call: ToolCallPart, result: AgentRunResult[Any]) -> bool:
    """Whether it is a call of the last turn that was neither answered nor handed out."""
    answered = {
        part.tool_call_id
        for part in result.all_messages()[-1].parts
        if isinstance(part, ToolReturnPart) and part.outcome != "skipped"
    }
    unanswered = {each.tool_call_id for each in result.response.tool_calls} - answered
    return call.tool_call_id in unanswered and not isinstance(result.output, DeferredToolRequests)


def returned_value(result: Any) -> object:
    return result_value(result.return_value if isinstance(result, ToolReturn) else result)


def raised_by_the_tool(error: BaseException) -> BaseException:
    """The `ModelRetry` or `ToolFailed` under a wrapper, or the timeout that one stands for."""
    if isinstance(error, ToolRetryError | ToolFailedError):
        error = error.__cause__ or error
    return error.__context__ if isinstance(error.__context__, TimeoutError) else error


def _has_only_a_schema(tool: ToolsetTool[Any]) -> bool:
    """The framework does not validate for MCP servers' tools, or external ones."""
    return getattr(tool.args_validator, "title", "") in ("any", "dict[str,any]")


def _has_no_default(argument: object) -> bool:
    return isinstance(argument, dict) and "default" not in argument
