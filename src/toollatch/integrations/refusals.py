"""What a model is told of a call that did not run, and when it has been told often enough."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Final

from toollatch.core._core import Call
from toollatch.core.answers import Verdict
from toollatch.integrations.arguments import parsed
from toollatch.integrations.recent import Recent

_CONVERSATIONS_KEPT: Final = 10_000


class TooManyRefusals(Exception):
    """The model kept making a call that is refused, so the run was ended."""

    def __init__(self, verdict: Verdict, count: int) -> None:
        super().__init__(verdict, count)
        self.verdict = verdict
        self.count = count

    def __str__(self) -> str:
        return (
            f"the model made the same refused call of {self.verdict.tool!r} {self.count} times, "
            f"so the run was ended (max_refusals sets the number). {self.verdict.message}"
        )


def explained(verdict: Verdict) -> str:
    if verdict.result is None:
        return verdict.message
    return (
        f"{verdict.tool} was not run again: this same call is already done. "
        f"The result of that earlier call was:\n{verdict.result}"
    )


@dataclass
class _Streak:
    run: object
    counts: Counter[tuple[object, ...]] = field(default_factory=Counter)
    last: Verdict | None = None  # once a call has been refused too often


class RefusalLimit:
    """Counts each refused call of a run, since the conversation's last admitted one.

    The error comes as the next turn begins. By then the turn's other calls have ended, and no
    framework takes it for a tool's error and hands it to the model. Only a loop that never asks
    for its tools gets it from the call.
    """

    def __init__(self, most: int) -> None:
        if type(most) is not int or most < 1:
            raise ValueError(f"max_refusals must be a whole number above zero, not {most!r}")
        self._most = most
        self._sees_turns = False
        self._streaks = Recent[_Streak](_CONVERSATIONS_KEPT)

    def admitted(self, conversation: str) -> None:
        self._streaks.pop(conversation, None)

    def refused(
        self, conversation: str, run: object, call: Call, verdict: Verdict, times: int = 0
    ) -> None:
        """`run` tells this run of the agent from others, where it can.

        A person's no comes as a run resumes, often in another process. So `times` gives its count,
        this one included, from the framework's saved state.
        """
        streak = self._streak(conversation, run) or self._streaks.add(conversation, _Streak(run))
        arguments = json.dumps(parsed(call.validated or call.arguments), sort_keys=True)
        same = call.tool, hash(arguments), verdict.reason
        streak.counts[same] = times or streak.counts[same] + 1
        if streak.counts[same] >= self._most:
            streak.last = verdict
            # An adapter that was made for a resumed run has yet to see its first turn.
            if not self._sees_turns and times != self._most:
                self._check(conversation, run)

    def begin_turn(self, conversation: str, run: object) -> None:
        self._sees_turns = True
        self._check(conversation, run)

    def _check(self, conversation: str, run: object) -> None:
        """Where runs have no ids (`run` is None), raising clears the count for the next run."""
        streak = self._streak(conversation, run)
        if streak and streak.last is not None:
            if run is None:
                self._streaks.pop(conversation, None)
            raise TooManyRefusals(streak.last, self._most)

    def _streak(self, conversation: str, run: object) -> _Streak | None:
        streak = self._streaks.get(conversation)
        if streak is None or run is None or streak.run == run:
            return streak
        self._streaks.pop(conversation, None)
        return None
