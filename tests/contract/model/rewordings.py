"""Engines that get other rules than the model does, which must make no difference."""

from random import Random

from msgspec.structs import replace

from tests.contract.model.group_rules import shadow_group
from tests.contract.model.random_rules import sometimes
from tests.contract.model.systems import Memory
from tests.contract.model.value_rules import valid
from toollatch.core._core import Listing
from toollatch.core.answers import Recorded, Verdict
from toollatch.manifest import load
from toollatch.rules import Condition, Keep, Limit, Named, Tool

WATCH = "watch"  # the group in shadow mode
LISTED = ["available", "hidden", "unfinished", "unlisted_allowed", "user_event"]
# The keys that hold expressions, or things that hold them.
EXPRESSIONS = {
    Tool: [
        *("when", "arguments_from", "needs_approval", "fails_when"),
        *("require", "keep", "trust", "limits"),
    ],
    Condition: ["that"],
    Keep: ["value", "key", "each"],
    Named: ["value"],
    Limit: ["max", "sum", "per", "actual"],
}
PARTS = ["args.p", "args.n", "context.user", "result.v", "kept.last()", "keys.seen()"]


class Reworded(Memory):
    """Its answers name the revision of the rules as they were given."""

    def __init__(self, retain):
        super().__init__(retain)
        self.random = None
        self.register, self.execute = self.register_reworded, self.execute_one
        self.execute_all = lambda requests: list(map(self.shown, self.engine.execute_all(requests)))

    def register_reworded(self, toolset, rules):
        self.random = self.random or Random(
            rules.revision
        )  # so that a scenario can be played again
        self.engine.register(toolset, self.reworded(rules))
        self.revision = rules.revision
        return self.revision

    def execute_one(self, request):
        return self.shown(self.engine.execute(request))

    def shown(self, answer):
        if not isinstance(answer, Listing):
            return answer
        fields = {name: getattr(answer, name) for name in LISTED}
        withheld = [name for name in answer.withheld if name != WATCH]  # as no group is a tool
        return Listing(**fields, revision=self.revision, withheld=withheld)


class Defining(Reworded):
    """Expressions and their parts get names, and other ones each time that rules are registered."""

    def reworded(self, rules):
        shared, tools = {}, []
        for tool in rules.tools:
            own = {}
            tool = self.with_names(tool, own, shared)
            tools.append(replace(tool, define=as_definitions(own)))
        return load(replace(rules, tools=tuple(tools), define=as_definitions(shared))).rules

    def with_names(self, value, own, shared):
        def named(value):
            return self.with_names(value, own, shared)

        if isinstance(value, tuple):
            return tuple(map(named, value))
        if keys := EXPRESSIONS.get(type(value)):
            return replace(value, **{key: named(getattr(value, key)) for key in keys})
        if not isinstance(value, str) or not value:
            return value
        names = self.random.choice([own, shared])

        def name_of(source):
            return names.setdefault(source, f"{'own' if names is own else 'shared'}{len(names)}")

        for part in PARTS:
            if part in value and f"has({part})" not in value and sometimes(self.random, 2):
                value = value.replace(part, name_of(part))
        return name_of(value) if sometimes(self.random, 2) else value


def as_definitions(names):
    return tuple(Named(name, source) for source, name in names.items())


class Watched(Reworded):
    """The rules gain a group in shadow mode, and answers lose only what that group reports."""

    lists_more = True

    def __init__(self, retain, reported):
        super().__init__(retain)
        self.reported, self.group = reported, None

    def reworded(self, rules):
        while not self.group:
            others = [tool.name for tool in rules.tools[:3]]
            features = ["require", "approval", "limits"]
            group = shadow_group(self.random, WATCH, others, features)
            self.group = valid(replace(rules, tools=(group, *rules.tools))) and group
        # Only the first group to object is reported, so it must not stand before another.
        place = len(rules.tools) * any(tool.shadow for tool in rules.tools)
        tools = (*rules.tools[:place], self.group, *rules.tools[place:])
        return valid(replace(rules, tools=tools)) or rules

    def take_events(self, toolset):
        events = super().take_events(toolset)
        return [event for event in events if not event.get("rule", "").startswith(WATCH)]

    def shown(self, answer):
        match answer:
            case list():
                return list(map(self.shown, answer))
            case Verdict() if answer.rule.startswith(WATCH):
                self.reported[answer.reason] += 1
                return replace(answer, reason=None, rule="", tools=(), message="", cause="")
            case Recorded(_, Verdict(allowed=True, rule=rule)) if rule.startswith(WATCH):
                return replace(answer, violation=None)
        return super().shown(answer)
