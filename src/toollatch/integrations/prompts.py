"""What a person sent to start a run, and a name for it that a retry or a fork gives too."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from toollatch.outcomes.prompts import own_words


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
