"""Keeps a request's choice of tool in step with its tools: providers reject any other."""

from collections.abc import Collection, Mapping
from typing import Any

from toollatch.errors import InvalidArgument
from toollatch.formats import anthropic, bedrock, gemini, openai
from toollatch.formats.fields import Fields, fold, key_of

_CHOICE_KEYS = (fold("tool_choice"), fold("tool_config"))


def with_choice_among(request: Fields, shown: Collection[str]) -> dict[Any, Any]:
    narrowed = {}
    for key, value in request.items():
        if not (isinstance(key, str) and fold(key) in _CHOICE_KEYS):
            narrowed[key] = value
        elif shown and (choice := _narrowed(value, shown)) is not None:
            narrowed[key] = choice
    return narrowed


def _narrowed(choice: Any, shown: Collection[str]) -> object:
    if hasattr(choice, "model_dump"):
        choice = choice.model_dump(exclude_none=True)
    if not isinstance(choice, Mapping):
        return choice
    if "type" in choice:
        provider = anthropic if choice["type"] in anthropic.CHOICES else openai
    else:
        provider = bedrock if key_of(choice, gemini.CALLING_CONFIG) is None else gemini
    try:
        return provider.narrowed_choice(choice, shown)
    except (AttributeError, TypeError):
        raise InvalidArgument("the choice of tool is in no provider's form") from None
