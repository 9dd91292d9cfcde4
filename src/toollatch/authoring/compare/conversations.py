"""Random steps of a conversation, written as a scenario's."""

from collections import Counter
from collections.abc import Iterable
from random import Random

from toollatch.authoring.compare.hints import Hints, Shape
from toollatch.authoring.compare.values import RandomValues
from toollatch.authoring.own_refusals import tools_over
from toollatch.authoring.steps import Values
from toollatch.rules import Rules, Tool
from toollatch.values.definitions import written_out

_UNLISTED = "unlisted_tool"
_ENDINGS = ("succeeded", "failed", "unknown")
_CHANGED = ("outcome", "approved", "context", *["result"] * 2, *["arguments"] * 4)
_LONG_WAITS = (100 * 86_400, 400 * 86_400)


class RandomSteps:
    def __init__(self, old: Rules, new: Rules, seeds: Iterable[Values], random: Random) -> None:
        hints, self._random = Hints([old, new]), random
        self._values, self.counts = RandomValues(hints, random), sorted(hints.counts)
        for step in seeds:
            hints.learn("", [step.get(key) for key in ("arguments", "result", "context")])
        edges = {max(1, length + step) for length in hints.durations for step in (-1, 1)}
        self._waits = [*sorted(edges), *_LONG_WAITS]
        self._context = _merged(shape.get("context", {}) for shape in hints.shapes.values())

        entries = [*written_out(old).tools, *written_out(new).tools]
        changed = {entry.name for entry, count in Counter(entries).items() if count == 1}
        self._events = {entry.name for entry in entries if entry.event}
        self._events -= {entry.name for entry in entries if not entry.event}
        names = [name for entry in entries for name in entry.covers or [entry.name]]
        if not (old.unlisted_allowed or new.unlisted_allowed):
            names = [name for name in names if "*" not in name]
        self._shapes: dict[str, Shape] = {}
        self.weights: Counter[str] = Counter()  # a tool whose rules have changed is tried most
        for name in dict.fromkeys(name.replace("*", "x") for name in [*names, _UNLISTED]):
            over = [*tools_over(old, name), *tools_over(new, name)]
            self._shapes[name] = _merged(hints.shapes[entry.name] for entry in over)
            is_changed = any(entry.name in changed for entry in over)
            has_rules = any(e != Tool(e.name, data=e.data, read_only=e.read_only) for e in over)
            self.weights[name] = 1 + 2 * has_rules + 9 * is_changed
        self._tools = list(self.weights.elements())

    def call(self) -> Values:
        tool, chance = self._random.choice(self._tools), self._random.random
        shape, make = self._shapes[tool], self._values.of_shape
        step: Values = {"record" if tool in self._events else "call": tool}
        step["arguments"] = make(shape.get("args") or {"id": {}}, "")
        step["result"] = make(shape.get("result", {}), "result")
        if self._context:
            step["context"] = make(self._context, "")
        return step | {"approved": chance() < 0.6}

    def after(self, earlier: list[Values]) -> Values:
        """A step that is no new call: time passes, a run ends late, or the like."""
        choice = self._random.choice
        tool = choice([step["call"] for step in earlier if "call" in step][-3:] or self._tools)
        steps: list[Values] = [
            {"wait": choice(self._waits)},
            {"conversation": choice(["main", "second"])},
            {"end": tool, "outcome": choice(_ENDINGS)},
            {"approve": tool},
            {"unfinished": []},
        ]
        return self._random.choices(steps, (4, 3, 1, 2, 1))[0]

    def changed(self, step: Values) -> Values:
        if "call" not in step and "record" not in step:
            return self.after([])
        choice = self._random.choice
        key = choice([key for key in _CHANGED if key in step or key != "context"])
        if key == "outcome":
            return step | {key: choice([*_ENDINGS, *["pending"] * ("call" in step)])}
        if key == "approved":
            return step | {key: not step.get(key)}
        return step | {key: self._values.changed(step.get(key, {}), key) or {}}


def _merged(shapes: Iterable[Shape]) -> Shape:
    merged: Shape = {}
    for shape in shapes:
        merged |= {key: _merged([merged.get(key, {}), shape[key]]) for key in shape}
    return merged
