"""What a tool returned. Its message has only text, which for a date or a model is not even JSON."""

from contextvars import ContextVar

import langchain_core.tools.base
from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.tools.base import _stringify
from langgraph.types import Command

# Set while a tool runs. It maps the text that LangChain makes of a value back to the value.
values_by_text: ContextVar[dict[str, object]] = ContextVar("toollatch_results")


def message_in(result: object) -> ToolMessage | None:
    """A tool may give its message inside a `Command`, or in a list of those."""
    if isinstance(result, Command):
        result = result.update
    if isinstance(result, dict) and "tool_call_id" in result:
        [result] = convert_to_messages([result])
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, list):
        return next(filter(None, map(message_in, reversed(result))), None)
    return result if isinstance(result, ToolMessage) else None


def _noted_stringify(content: object) -> str:
    text = _stringify(content)
    values_by_text.get({})[text] = content
    return text


# No hook or callback is given the value itself.
vars(langchain_core.tools.base)["_stringify"] = _noted_stringify
