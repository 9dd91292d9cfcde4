"""What the person sent, from what a run was given."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse, ToolReturnPart, UserPromptPart

from toollatch.integrations.prompts import Prompt, Step, prompt_ending


def prompt_of(given: str | Sequence[Any] | None, messages: list[ModelMessage]) -> Prompt:
    history = list(_transcript(messages))
    if given is not None:
        return Prompt(history, [_text(given)])
    # A UI adapter puts the message at the end of the history.
    return prompt_ending(history, after_calls=False)


def _transcript(messages: list[ModelMessage]) -> Iterator[Step | str]:
    """All that follows a run's first request is its own or its tools'."""
    runs = set()
    for message in messages:
        if isinstance(message, ModelResponse):
            calls = message.tool_calls
            # One that is rebuilt from a browser's messages has a new timestamp on each request.
            made = message.timestamp.timestamp() if message.run_id else message.text
            answer = all(call.tool_name.startswith("final_result") for call in calls)
            yield Step(f"{made} {[call.tool_call_id for call in calls]}", answer)
        elif not message.run_id or message.run_id not in runs:
            yield from (_text(p.content) for p in message.parts if type(p) is UserPromptPart)
        elif not all(isinstance(part, ToolReturnPart) for part in message.parts):
            yield Step("", answer=False)  # the run went on, so what came before was no answer
        runs.add(message.run_id)


def _text(content: str | Sequence[Any]) -> str:
    """A `TextContent` is left out with the files: it is how an application adds its own text."""
    return content if isinstance(content, str) else "\n".join(c for c in content if type(c) is str)
