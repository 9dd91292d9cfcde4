"""The steps to try, written as a scenario's: those of real conversations, and random ones."""

from collections import Counter
from collections.abc import Iterable
from random import Random

from toollatch.authoring.compare.hints import Hints, Shape
from toollatch.authoring.compare.values import RandomValues
from toollatch.authoring.own_refusals import tools_over
from toollatch.authoring.scenarios import START, Scenario
from toollatch.authoring.steps import Values
from toollatch.authoring.turns import Trace
from toollatch.core.kinds import Outcome
from toollatch.outcomes.results import parsed
from toollatch.outcomes.table import UNKNOWN
from toollatch.rules import Rules, Tool
from toollatch.values.definitions import written_out

KINDS = ("call", "record", "end", "approve", "wait", "conversation", "unfinished")
_AS_JSON = ("arguments", "result", "context")
_UNLISTED = "unlisted_tool"
_ENDINGS = ("succeeded", "failed", "unknown")
_CHANGED = ("outcome", "approved", "context", *["result"] * 2, *["arguments"] * 4)
_LONG_WAITS = (100 * 86_400, 400 * 86_400)


def of_scenario(scenario: Scenario) -> list[Values]:
    steps: list[Values] = [{"wait": scenario.start - START}] if scenario.start > START else []
    context = scenario.context
    for _, kind, values in scenario.steps:
        context = values.get("context", context) if kind in ("context", "conversation") else context
        shared = {} if kind in ("wait", "approve", "conversation") else {"context": context}
        steps += [_step(shared | values | one) for one in values.get("together", [{}])]
    return [step for step in steps if step.keys() & KINDS]


def of_trace(trace: Trace, user_event: str) -> list[Values]:
    steps = []
    for turn in trace.turns:
        if user_event and turn.message and turn.message[0].words:
            steps.append({"record": user_event, "result": turn.message[0].words})
        for recorded in turn.calls:
            call, outcome = recorded.call, Outcome((recorded.ending or UNKNOWN).outcome)
            plan = {"call": call.name, "arguments": call.arguments, "result": recorded.result}
            plan |= {"outcome": outcome.name.lower()}
            context = recorded.context or trace.context
            steps.append(_step(plan | {"approved": call.approved, "context": context}))
    return steps


def _step(plan: Values) -> Values:
    step = {key: plan[key] for key in (*KINDS, "outcome", "approved", *_AS_JSON) if plan.get(key)}
    return step | {key: parsed(step[key]) or step[key] for key in _AS_JSON if key in step}


class RandomSteps:
    def __init__(self, old: Rules, new: Rules, seeds: list[list[Values]], random: Random) -> None:
        hints, self._random = Hints([old, new]), random
        self._values, self.counts = RandomValues(hints, random), sorted(hints.counts)
        for step in (step for seed in seeds for step in seed):
            hints.learn("", [step.get(key) for key in ("arguments", "result", "context")])
        edges = {max(1, length + step) for length in hints.durations for step in (-1, 1)}
        self._waits = [*sorted(edges), *_LONG_WAITS]
        self._context = _merged(shape.get("context", {}) for shape in hints.shapes.values())

        entries = [*written_out(old).tools, *written_out(new).tools]
        self.edited = sorted({one.name for one, count in Counter(entries).items() if count == 1})
        self._events = {entry.name for entry in entries if entry.event}
        self._events -= {entry.name for entry in entries if not entry.event}
        names = [name for entry in entries for name in entry.covers or [entry.name]]
        if not (old.unlisted_allowed or new.unlisted_allowed):
            names = [name for name in names if "*" not in name]
        self._shapes: dict[str, Shape] = {}
        self._tools: list[str] = []  # one whose rules have changed is there most often
        for name in dict.fromkeys(name.replace("*", "x") for name in [*names, _UNLISTED]):
            over = [*tools_over(old, name), *tools_over(new, name)]
            self._shapes[name] = _merged(hints.shapes[entry.name] for entry in over)
            is_changed = not {entry.name for entry in over}.isdisjoint(self.edited)
            has_rules = any(e != Tool(e.name, data=e.data, read_only=e.read_only) for e in over)
            self._tools += [name] * (1 + 2 * has_rules + 9 * is_changed)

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
            {"wait": self._random.randint(1, 24) * 3600},
            {"conversation": choice(["main", "second"])},
            {"end": tool, "outcome": choice(_ENDINGS)},
            {"approve": tool},
            {"unfinished": []},
        ]
        return self._random.choices(steps, (4, 1, 3, 1, 1, 1))[0]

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
