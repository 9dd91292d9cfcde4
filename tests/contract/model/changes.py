"""Which counts a limit has through changes of the rules, and which changes are refused.

A change that would lose a live count unasked must be refused, and one that the manual lists as safe
must be taken. Between the two lie those where the engine may be cautious, since it searches
conversations only roughly and remembers more of the past. There the model takes the engine's word.
"""

from collections import defaultdict
from itertools import count
from typing import NamedTuple

from tests.contract.model.expressions import meaning_of
from toollatch.rules import Rerun, Scope


class Identity(NamedTuple):
    """What a limit is known by."""

    name: str  # TOOL.LIMIT
    meaning: tuple

    @property
    def tool(self):
        return self.name.partition(".")[0]


def identity(entry, limit):
    shared = limit.scope == Scope.TOOLSET
    derivation = entry.arguments_from if limit.sum or limit.per else ""
    sources = map(meaning_of, (derivation, limit.sum, *limit.per))
    return Identity(f"{entry.name}.{limit.name}", (*sources, limit.counts if shared else None))


def limits_in(rules):
    return {identity(tool, limit): limit for tool in rules.tools for limit in tool.limits}


def run_limits_in(rules):
    """As (tool, key). `rerun: disabled` is a `maxRuns` of one."""
    found = {(t.name, "maxRuns") for t in rules.tools if t.max_runs or t.rerun == Rerun.DISABLED}
    return found | {(t.name, "rerun") for t in rules.tools if t.rerun == Rerun.DIFFERENT_PARAMETERS}


def is_plain(limit):
    return limit.scope == Scope.CONVERSATION and not (limit.per or limit.sum)


class Registry:
    """Every limit that a toolset has had. Each set of counts is known by a number."""

    def __init__(self):
        self.numbers = count(1)
        self.counts = {}  # of each identity
        self.ages = {}  # when each identity first came into force with each set of counts
        self.last = {}  # for each name, the counts that it last had
        self.owners = {}  # for each set of counts, the tool that last had it
        self.latest = {}  # for each set of counts, the limit that last had it
        self.licences = defaultdict(dict)  # by name and then by identity, the latest last
        self.used_licences = set()
        self.licensed = set()  # the counts that a `startAfresh` may have let go, or brought in
        self.superseded = set()  # (old, new) counts, where a new `startAfresh` surely let them go
        self.gave_way = set()  # the counts whose place another limit has taken
        self.run_limits = set()  # until something has taken their place
        self.inheriting = set()  # the counts that took over a run limit

    def counts_of(self, entry, limit):
        return self.counts[identity(entry, limit)]


class Change:
    """New rules for a model. `losses` names each reason for which they must be refused."""

    def __init__(self, model, before, after):
        self.model, self.registry, self.after = model, model.registry, after
        self.old, self.new = limits_in(before), limits_in(after)
        self.old_run_limits, self.new_run_limits = run_limits_in(before), run_limits_in(after)
        self.losses = []
        self.is_safe = True
        self.is_open = False  # the manual does not say which counts a limit then has
        self.licensed, self.gave_way, self.inheriting, self.taken_over = set(), set(), set(), set()
        self.superseded = set()
        self.counts = {}
        # Of two names for one set of counts, the newer keeps it.
        ages = {
            one: self.registry.ages.get((one, self.registry.counts.get(one)), 0) for one in self.new
        }
        for one in sorted(self.new, key=ages.get, reverse=True):
            self.counts[one] = self.counts_for(one)
        for one in self.new:
            self.check_replaced(one)
        for run_limit in self.registry.run_limits - self.new_run_limits:
            self.hand_over(*run_limit)
        self.hand_back()
        self.check_former_names()

    def apply(self):
        registry, now = self.registry, next(self.registry.numbers)
        for one, limit in self.new.items():
            if limit.was:
                registry.counts[one._replace(name=limit.was)] = self.counts[one]
            registry.licences[one.name].pop(one, None)
            registry.licences[one.name][one] = limit.start_afresh
            registry.used_licences.add(limit.start_afresh)
            registry.ages.setdefault((one, self.counts[one]), now)
            registry.last[one.name] = self.counts[one]
            registry.owners[self.counts[one]] = one.tool
            registry.latest[self.counts[one]] = limit
        registry.counts |= self.counts
        registry.licensed |= self.licensed
        registry.superseded |= self.superseded
        registry.gave_way = (registry.gave_way | self.gave_way) - {*self.counts.values()}
        registry.inheriting |= self.inheriting
        registry.run_limits = registry.run_limits - self.taken_over | self.new_run_limits

    # Limits.

    def is_live(self, counts):
        limit = self.registry.latest[counts]
        return any(judge.counting.is_live(limit, counts) for judge in self.model.judges())

    def is_joint(self, counts):
        return [*self.registry.counts.values()].count(counts) > 1

    def may_seem_live(self, counts):
        if self.registry.latest[counts].scope == Scope.TOOLSET and not self.is_joint(counts):
            return self.is_live(counts)
        takes = [take for call in (*self.model.calls, *self.model.tallies) for take in call.takes]
        return counts in self.registry.inheriting or any(take.counts == counts for take in takes)

    def counts_for(self, one):
        """Its own, those that its `was` names, or new ones."""
        names = one.name, self.new[one].was
        known = [self.registry.counts.get(one._replace(name=name)) for name in names]
        own, named = (None if counts in self.counts.values() else counts for counts in known)
        had = [counts for other, counts in self.registry.ages if other == one]
        self.is_safe &= known == [own, named]
        self.is_open |= known[0] != own and had != known[:1]
        if named and not own:
            self.model.seen["counts followed was"] += self.is_live(named)
        if own and named and own != named:
            self.is_open |= had != [own] or named in self.registry.gave_way
            return self.joined(own, named)
        return own or named or next(self.registry.numbers)

    def joined(self, own, named):
        """Two sets of counts cannot be added up, so one must be empty."""
        self.is_safe &= not (self.may_seem_live(own) and self.may_seem_live(named))
        self.is_open |= self.is_joint(own) or self.may_seem_live(own) != self.is_live(own)
        if self.is_live(own) and self.is_live(named):
            self.losses.append("two counts joined")
        return own if self.is_live(own) else named

    def has_licence(self, heir, *earlier_names):
        """Whether its `startAfresh` differs from the last one, under each of these names."""
        last = [
            [*self.registry.licences[name].values()][-1:] for name in (heir.name, *earlier_names)
        ]
        last.append([self.registry.licences[heir.name].get(heir)])
        return bool(licence := self.new[heir].start_afresh) and [licence] not in last

    def check_replaced(self, heir):
        """Looks at each set of counts whose place it may take."""
        limit, counts = self.new[heir], self.counts[heir]
        earlier = self.old.get(heir)
        is_unchanged = earlier and (earlier.was, earlier.start_afresh) == (
            limit.was,
            limit.start_afresh,
        )
        if is_unchanged and counts == self.registry.counts[heir]:
            return
        for other, theirs in self.registry.counts.items():
            if theirs in self.counts.values():
                continue
            case = theirs not in self.registry.gave_way and self.relation(heir, other)
            is_related = other.name in (heir.name, limit.was)
            if not is_related and heir.name in [one.name for one in self.old]:
                continue
            if self.has_licence(heir, other.name):
                self.licensed |= {theirs, counts}
                self.model.seen["loss licensed"] += bool(case) and self.is_live(theirs)
            elif case and not {theirs, counts} <= self.registry.licensed and self.is_live(theirs):
                self.losses.append("licence used up" if limit.start_afresh else case)
            if (case or other in self.old) and not self.is_live(theirs):
                self.gave_way.add(theirs)
            is_fresh = limit.start_afresh and limit.start_afresh not in self.registry.used_licences
            if is_fresh and case == "another meaning":
                self.superseded.add((theirs, counts))
            rolls_back = (counts, theirs) in self.registry.superseded
            rolls_back = rolls_back and limit == self.registry.latest[counts]
            if self.is_joint(theirs) or not (is_fresh or rolls_back):
                self.is_safe &= not self.may_seem_live(theirs)

    def check_former_names(self):
        """A name that once stood for counts which now go is enough to make the engine cautious."""
        names = {name for one, limit in self.new.items() for name in (one.name, limit.was)}
        for one, counts in self.registry.counts.items():
            if one.name in names and counts not in self.counts.values() and self.is_joint(counts):
                self.is_safe &= not self.may_seem_live(counts)
                self.gave_way |= set() if self.is_live(counts) else {counts}

    def relation(self, heir, other):
        """The row of the manual's table by which the one takes the other's place, if any."""
        is_last = self.registry.last.get(other.name) == self.registry.counts[other]
        if other.name in (heir.name, self.new[heir].was):
            if is_last:
                return "another meaning" if other in self.old else "came back changed"
        elif self.counts[heir] not in self.registry.latest:
            staying = {name for one, limit in self.new.items() for name in (one.name, limit.was)}
            if other.name in staying or heir.name in [one.name for one in self.old]:
                return None
            if other in self.old:
                return "one went as another came"
            given_up = self.registry.counts[other] in self.registry.licensed
            if (
                (self.share_calls(other.tool, heir.tool) and other.meaning == heir.meaning)
                and is_last
                and not given_up
            ):
                return "came back renamed"
        return None

    # From a `maxRuns` or a `rerun` to a limit, and back.

    def share_calls(self, name, other):
        groups = self.after.groups_of()
        return name == other or any({name, other} <= {tool, *groups[tool]} for tool in groups)

    def hand_over(self, tool, key):
        arriving = self.new_run_limits - self.old_run_limits
        if any(key == new_key and self.share_calls(tool, name) for name, new_key in arriving):
            self.taken_over.add((tool, key))
            return
        for heir, limit in self.new.items():
            if not self.share_calls(tool, heir.tool):
                continue
            licensed = self.has_licence(heir)
            if is_plain(limit):
                self.taken_over.add((tool, key))
                self.inheriting |= set() if licensed else {self.counts[heir]}
            elif heir not in self.old:
                self.is_safe = False
                if self.counts[heir] not in self.registry.latest:
                    self.taken_over.add((tool, key))
                    if not licensed and (tool, key) in self.old_run_limits and self.has_runs(tool):
                        self.losses.append("a run limit went")

    def hand_back(self):
        """A plain limit that gives way to a run limit misses no run, should it return."""
        arriving = [tool for tool, _ in self.new_run_limits - self.old_run_limits]
        for one, limit in self.old.items():
            counts = self.registry.counts[one]
            goes = is_plain(limit) and counts not in self.counts.values()
            if goes and any(self.share_calls(one.tool, tool) for tool in arriving):
                self.inheriting.add(counts)

    def has_runs(self, tool):
        judges = self.model.judges()
        return any(judge.counts(run) for judge in judges for run in judge.runs_of(tool))
