"""A coverage-guided search: a conversation that gets a new answer is kept, and varied."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any

from msgspec.structs import replace

from toollatch.authoring.compare.conversations import RandomSteps
from toollatch.authoring.compare.sides import Answer, Finding, Sides
from toollatch.authoring.steps import Values
from toollatch.rules import Rules

_ADDED_STEPS = 10  # to each conversation that is tried
_MOST_CUTS = 30  # steps that are tried for whether a kept conversation needs them
_SHRINKS = 3  # of the findings about one rule
_SHRINK_SECONDS = 2.0  # at most, for one


class Search:
    def __init__(
        self, old: Rules, new: Rules, seeds: list[list[Values]], intent: bool, seed: int
    ) -> None:
        self._random, self._seeds = Random(seed), seeds
        self.random_steps = RandomSteps(old, new, seeds, self._random)
        self.rules = replace(old, unlisted_allowed=True) if intent else old, new
        self._sides = Sides(*self.rules, intent)
        self._kept: dict[Answer, list[Values]] = {("", False): []}  # the shortest way to each
        self._effort: dict[Answer, float] = defaultdict(float)  # spent on varying it
        self._shrunk: Counter[object] = Counter()
        self.findings: dict[tuple[bool, str], Finding] = {}  # the best, by direction and rule
        self.conversations = self.steps = 0

    def try_another(self) -> None:
        number, odd = divmod(self.conversations, 2)  # many seeds must leave time to vary some
        is_seed, sides = not odd and number < len(self._seeds), self._sides
        start = self._seeds[number] if is_seed else self._next_start()
        taken: list[Values] = []  # without the refusals, which change little
        tried: list[Values] = []
        sides.restart()
        for step in start if is_seed else self._varied(start, taken):
            tried.append(step)
            if finding := sides.take(step):
                self._found(finding, tried)
                break
            if len(taken) + 1 < len(self._kept.setdefault(sides.answer, [*taken, step])):
                self._kept[sides.answer] = [*taken, step]
            if sides.new.verdict.allowed or sides.new.verdict.approval:
                taken.append(step)
        self.conversations += 1
        self.steps += len(tried)

    def unreached(self) -> list[str]:
        gaps = self._sides.old.coverage.gaps() | self._sides.new.coverage.gaps()
        return [rule for rule in gaps if not self.findings.keys() & {(True, rule), (False, rule)}]

    def _varied(self, start: list[Values], taken: list[Values]) -> Iterator[Values]:
        """A known conversation with a few changes, and then steps that follow from `taken`."""
        choice, chance, steps = self._random.choice, self._random.random, self.random_steps
        for step in start:
            if (draw := chance() * len(start)) > 0.5:  # or it is left out
                yield steps.changed(step) if draw < 1 else step
        if chance() < 0.1:
            yield from [{"conversation": "second"}, *start]
        kept = list(self._kept.values())
        for _ in range(_ADDED_STEPS):
            if (draw := chance()) < 0.2:
                step = steps.after([*start, *taken])
            else:
                known = [*start[-1:], *taken[-4:]] if draw < 0.6 else choice(kept)[-1:]
                step = choice(known) if known and draw < 0.8 else steps.call()
            while chance() < 0.5:
                step = steps.changed(step)
            yield from [step] * (choice(steps.counts) + 1 if chance() < 0.03 else 1)
            if (asked := self._sides.new.verdict).approval and chance() < 0.5:
                yield {"approve": asked.tool}
            if draw < 0.6 and chance() < 0.6:  # to see what that has changed
                yield from start[-1:]

    def _next_start(self) -> list[Values]:
        """A seed, or a kept conversation that has been varied little, without its idle steps."""
        if self._seeds and self._random.random() < 0.25:
            return self._random.choice(self._seeds)
        answer = min(self._random.choices(list(self._kept), k=10), key=self._effort.__getitem__)
        steps = self._kept[answer]
        for at in reversed(range(0 if self._effort[answer] else min(len(steps) - 1, _MOST_CUTS))):
            self._sides.first_finding(fewer := steps[:at] + steps[at + 1 :])
            steps = self._kept[answer] = fewer if self._sides.answer == answer else steps
        weight = 1 + 20 * any(name in str(answer) for name in self.random_steps.edited)
        self._effort[answer] += (5 if answer[1] else 1) / weight  # an error seldom leads far
        return steps

    def _found(self, finding: Finding, steps: list[Values]) -> None:
        """Leaves out steps, and parts of them, for as long as the same difference shows."""
        self._shrunk[kind := finding[:3]] += 1
        deadline = time.monotonic() + _SHRINK_SECONDS * (self._shrunk[kind] <= _SHRINKS)
        candidates: Iterator[tuple[int, Any]] = enumerate(_with_less(steps))
        while time.monotonic() < deadline and (candidate := next(candidates, None)):
            at, fewer = candidate
            found = self._sides.first_finding(fewer)
            if found and found[:3] == kind and found.warnings <= finding.warnings:
                finding, candidates = found, islice(enumerate(_with_less(fewer)), at, None)
        both = self.findings.get(key := (finding.looser, finding.rule), finding), finding
        self.findings[key] = min(both, key=lambda one: (one.by_error, len(one.steps)))


def _with_less(value: Any) -> Iterator[Any]:
    """Each copy that lacks one item or key, the outermost and the latest first."""
    if isinstance(value, list):
        yield from (value[:at] + value[at + 1 :] for at in reversed(range(len(value))))
        for at, item in enumerate(value):
            yield from ([*value[:at], less, *value[at + 1 :]] for less in _with_less(item))
    elif isinstance(value, dict):
        yield from ({k: v for k, v in value.items() if k != key} for key in value)
        for key, item in value.items():
            yield from (value | {key: less} for less in _with_less(item))
