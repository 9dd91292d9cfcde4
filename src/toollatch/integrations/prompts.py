"""What a person sent to start a run, and a name for it that a retry or a fork gives too."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from toollatch.formats.events import ToolCall, ToolResult
from toollatch.formats.fields import first, word
from toollatch.formats.messages import read_message
from toollatch.formats.outputs import as_fields
from toollatch.outcomes.prompts import PERSONS_NAMES, own_words, text_in


class Step(NamedTuple):
    """One of the model's messages, or a summary that stands in for some."""

    mark: str  # tells it from others, and is the same each time that the history is read
    answer: bool  # it calls no tool, so a person may speak next


@dataclass
class Prompt:
    """`texts` are the person's. In the `history` before them, text is what had the user's role."""

    history: list[Step | str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    recorded: set[tuple[object, str]] = field(default_factory=set)  # each with its adapter

    def id_of(self, text: str, own: str) -> str:
        """Names a message by the person's `own` part of it and by the last answer before it.

        Calls are left out, so a run that failed can be tried again, and they can be pruned. Ids are
        stored, so a change to this formula would make old messages count as new ones.
        """
        follows, place = "", 0
        places = defaultdict(set)  # where these words have followed answers that look alike
        for index, (before, item) in enumerate(pairwise(["", *self.history, text])):
            if isinstance(item, Step):
                continue
            if isinstance(before, Step) and before.answer:
                follows, place = before.mark, index
            if item == text or own_words(item) == own:
                places[follows].add(place)
        return hashlib.sha256(ascii((follows, len(places[follows]), own)).encode()).hexdigest()


def prompt_ending(history: list[Step | str], *, after_calls: bool = True) -> Prompt:
    """Only the last message is taken for the person's: one before it may be a summary.

    Without `after_calls`, nor is one that follows a call, as it may carry that tool's files.
    """
    if not history or isinstance(text := history[-1], Step):
        return Prompt(history)
    answered = next((item.answer for item in reversed(history) if isinstance(item, Step)), True)
    return Prompt(history[:-1], [text] if answered or after_calls else [])


def transcript(messages: str | Iterable[Any]) -> list[Step | str]:
    """A history in any provider's format, as a `Prompt` takes it."""
    items = map(_item, [messages] if isinstance(messages, str) else messages)
    return [item for item in items if item is not None]


def _item(message: Any) -> Step | str | None:
    if isinstance(message, str):
        return message
    fields = as_fields(message)
    role, text = word(fields, "role"), text_in(first(fields, ("parts", "content")))
    events = read_message(fields)
    calls = [e for e in events if isinstance(e, ToolCall | ToolResult)]
    answers = role in ("assistant", "model") or fields.get("type") == "compaction"
    if answers:  # which it does even if the provider has run tools of its own for it
        calls = [call for call in calls if isinstance(call, ToolCall) and not call.by_provider]
    if calls or answers:
        return Step(f"{fields.get('id')} {text}", answer=not calls)
    if fields.get("name") not in PERSONS_NAMES:
        text = ""
    return text if role == "user" else None
