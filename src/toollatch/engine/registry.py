"""A toolset's registry: every limit that it has had, and what became of each one's counts.

A limit's id starts the ids of its counts. The registry is stored beside them, and forgets no limit,
so sidecars with older and newer rules find their own. Every commit depends on it, so it also holds
the pauses and the receivers of events. Its JSON is part of the stored format.
"""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import astuple, replace

from toollatch.errors import DataLoss
from toollatch.rules import Counts, Tool, matcher
from toollatch.text import quoted
from toollatch.values import meaning_of


class Version(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A limit under one name and one id. A `maxRuns` or a `rerun` is one with no id."""

    rule: str  # TOOL.LIMIT
    covers: tuple[str, ...] = ()  # of the group that has it
    window: int = 0  # microseconds
    shared: bool = False
    counts: Counts = Counts.RUNS
    per: tuple[str, ...] = ()  # as written, so that the form of a meaning is not a stored format
    sum: str = ""
    was: str = ""
    licence: str = ""  # its `startAfresh`, which allows one loss of counts
    id: str = ""
    first_set: int = 0  # when rules that have it were set; 0 if only a `was` has named it
    last_set: int = 0
    picks_calls: bool = False  # its group has a `when`, so it cannot count earlier runs
    arguments_from: str = ""  # its group's
    any_meaning: bool = False  # format 2 knew a conversation's limit by its name alone

    @property
    def owner(self) -> str:
        return self.rule.rpartition(".")[0]

    @property
    def meaning(self) -> tuple[object, ...]:
        """A conversation stores every run, so its counts follow a change of `counts`."""
        counts = self.counts if self.shared else None
        sources = filter(None, [self.arguments_from])
        per = tuple(map(meaning_of, self.per))
        return self.shared, counts, per, meaning_of(self.sum), *map(meaning_of, sources)

    @property
    def is_plain(self) -> bool:
        """Whether it can count a run from its tool's name alone."""
        return not (self.shared or self.per or self.sum or self.picks_calls)

    def means(self, other: "Version") -> bool:
        return not other.shared if self.any_meaning else self.meaning == other.meaning

    def applies_to(self, tool: str) -> bool:
        return tool == self.owner or bool(self.covers and matcher(self.covers)(tool))


class ByTool:
    """Finds, among some limits, those that may apply to the same call as another."""

    def __init__(self, limits: Iterable[Version]) -> None:
        self._by_owner: dict[str, list[Version]] = {}
        self._of_groups: list[Version] = []
        for limit in limits:
            same = self._of_groups if limit.covers else self._by_owner.setdefault(limit.owner, [])
            same.append(limit)

    def overlapping(self, other: Version) -> list[Version]:
        tools = filter(other.applies_to, self._by_owner) if other.covers else [other.owner]
        return [limit for tool in tools for limit in self._by_owner.get(tool, ())] + [
            limit
            for limit in self._of_groups
            if any(map(limit.applies_to, (other.owner, *other.covers)))
            or any(map(other.applies_to, limit.covers))
        ]


class Binding(NamedTuple):
    """What the registry says of a limit of the rules in force."""

    id: str
    inherits_runs: bool
    warning: str
    stopped: str  # why every call that it applies to fails, if they do


class Pause(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str  # of a tool or a group, or * for all
    by: str
    note: str
    time: int
    tools: tuple[str, ...] = ()  # that the group had then
    when: str | None = ""  # likewise; None if it was paused under more than one
    ended: bool = False  # it is kept, to tell a resume from a store that has lost the pause

    def stops(self, entries: Sequence[Tool]) -> list[str]:
        """Rules that drop a paused group, or change what it applies to, free none of its tools."""
        group = next((t for t in entries if (t.name, t.when) == (self.name, self.when)), None)
        return [self.name, *(t for t in self.tools if not (group and group.covers_name(t)))]


class Registry(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    format: Literal[3]
    time: int = 0  # of the last change of rules; 0 if there has been none in this format
    versions: dict[str, tuple[Version, ...]] = {}  # by rule
    run_limits: dict[str, Version] = {}  # by rule, until a limit has taken their place
    in_force: set[str] = set()  # the names of both, under the rules that were last set
    superseded: set[tuple[str, str]] = set()  # an id, and one that a licence put in its place
    replaced: dict[str, str] = {}  # an id that went while it was empty, and its heir's name
    inheriting: set[str] = set()  # the ids that count their tools' earlier runs
    frozen: set[str] = set()  # ids that nobody may take from, while a change makes sure of that
    frozen_until: int = 0
    pauses: dict[str, Pause] = {}  # the last of each name
    receivers: set[str] = set()  # events are queued for each

    @classmethod
    def decode(cls, toolset: str, stored: bytes) -> "Registry":
        try:
            if stored.startswith(b'{"ids":'):
                return msgspec.json.decode(stored, type=_Format2).converted()
            return msgspec.json.decode(stored, type=cls) if stored else cls(format=3)
        except (msgspec.DecodeError, UnicodeError):
            raise damaged_registry(toolset) from None

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def thawed(self) -> "Registry":
        """A copy that can be changed."""
        return replace(Registry(*map(copy, astuple(self))), frozen=set(), frozen_until=0)

    @property
    def paused(self) -> list[Pause]:
        return [pause for _, pause in sorted(self.pauses.items()) if not pause.ended]

    def with_pause(self, pause: Pause) -> "Registry":
        earlier = self.pauses.get(pause.name, pause)
        if not earlier.ended:  # to pause again frees nothing
            when = pause.when if pause.when == earlier.when else None
            pause = replace(pause, tools=tuple(sorted({*earlier.tools, *pause.tools})), when=when)
        pause = replace(pause, time=max(pause.time, earlier.time + 1))
        return replace(self, pauses=self.pauses | {pause.name: pause})

    def note_run_limits(self, run_limits: Sequence[Version]) -> None:
        self.run_limits |= {run_limit.rule: run_limit for run_limit in run_limits}
        self.in_force |= {run_limit.rule for run_limit in run_limits}

    def all_versions(self) -> list[Version]:
        return [version for named in self.versions.values() for version in named]

    def named(self, rule: str) -> tuple[Version, ...]:
        return self.versions.get(rule, ())

    def version(self, rule: str, id: str) -> Version | None:
        return next((version for version in self.named(rule) if version.id == id), None)

    def put(self, version: Version) -> None:
        by_id = {one.id: one for one in (*self.named(version.rule), version)}
        self.versions[version.rule] = tuple(by_id.values())

    def find(self, rule: str, like: Version, but: Collection[str] = ()) -> Version | None:
        """The version of that name and meaning whose counts are the most current."""
        found = [one for one in self.named(rule) if one.id not in but and one.means(like)]
        return max(found, key=lambda one: (one.id not in self.replaced, one.last_set), default=None)

    def current(self, rule: str) -> list[Version]:
        """What the name last meant, and its newest meaning if a rollback has set that aside."""
        used = [version for version in self.named(rule) if version.last_set]
        if not used:
            return []
        last = max(used, key=lambda version: version.last_set)
        newest = max(used, key=lambda version: version.first_set)
        return [last] if newest is last else [last, newest]

    def is_superseded(self, id: str) -> bool:
        return any(old == id for old, _ in self.superseded)

    def family(self, id: str) -> set[str]:
        """The ids that licences have put in each other's place, directly or not."""
        family: set[str] = set()
        joining = {id}
        while joining:
            family |= joining
            joining = {one for pair in self.superseded if family & {*pair} for one in pair} - family
        return family

    def bind(self, limits: Sequence[Version]) -> list[Binding] | None:
        """None if it lacks one of them. A limit that has an id keeps it for as long as it can."""
        ids = {
            limit.rule: limit.id
            for limit in limits
            if self.version(limit.rule, limit.id) and limit.id not in self.replaced
        }
        taken = set(ids.values())
        for limit in self.by_claim(limit for limit in limits if limit.rule not in ids):
            if (found := self.find(limit.rule, limit, but=taken)) is None:
                return None
            ids[limit.rule] = found.id
            taken.add(found.id)
        return [self._binding(limit.rule, ids[limit.rule]) for limit in limits]

    def by_claim(self, limits: Iterable[Version]) -> list[Version]:
        """Of two names for one id, the newer has taken it over from the other, and comes first."""

        def since(limit: Version) -> int:
            found = self.find(limit.rule, limit)
            return found.first_set if found else 0

        return sorted(limits, key=since, reverse=True)

    def _binding(self, rule: str, id: str) -> Binding:
        warning = stopped = ""
        if id in self.replaced:
            warning = stopped = (
                f"the limit {quoted(rule)} has given way to {quoted(self.replaced[id])} of other "
                "rules on this store, whose counts it cannot see: give this process those rules"
            )
        elif id in self.frozen:
            stopped = f"the limit {quoted(rule)} is being replaced: retry"
        elif self.is_superseded(id):
            warning = (
                f"the counts of the limit {quoted(rule)} were superseded by rules with "
                "startAfresh, and lack what has run under those"
            )
        return Binding(id, id in self.inheriting, warning, stopped)


def damaged_registry(toolset: str) -> DataLoss:
    return DataLoss(
        f"the store has lost the record of the limits and pauses of toolset {quoted(toolset)}: "
        "restore a backup, or set the rules again with startAfresh: true on every limit"
    )


class _InForce(msgspec.Struct):
    id: str
    window: int
    counts: Counts


class _Format2(msgspec.Struct):
    ids: dict[str, str]  # by a JSON list: the name and, in toolset scope, per, sum and counts
    in_force: dict[str, _InForce]

    def converted(self) -> Registry:
        """It has no times, so the order of its entries stands in, with those in force last."""
        registry = Registry(3, in_force=set(self.in_force))
        for place, (key, id) in enumerate(self.ids.items(), 1):
            rule, *meaning = msgspec.json.decode(key)
            version = Version(rule, id=id, first_set=place, last_set=place, any_meaning=not meaning)
            if meaning:
                per, sum, counts = msgspec.convert(meaning, tuple[tuple[str, ...], str, Counts])
                version = replace(version, shared=True, per=per, sum=sum, counts=counts)
            if (now := self.in_force.get(rule)) and now.id == id:
                last = len(self.ids) + place
                version = replace(
                    version, window=now.window, counts=now.counts, first_set=last, last_set=last
                )
            registry.put(version)
        return registry
