"""What a change of rules does to the registry, and whether it may: no count is lost unasked."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec
import xxhash
from msgspec.structs import replace

from toollatch.core._core import CompiledLimit
from toollatch.engine.registry import ByTool, Registry, Version
from toollatch.errors import FailedPrecondition
from toollatch.rules import Rerun, Rules, Tool
from toollatch.text import quoted
from toollatch.values.definitions import written_out

# Whether a limit's counts hold anything. With the flag, so does any run of its tools.
IsLive = Callable[[Version, bool], bool]
_MOST_NAMED = 10  # limits in one error


class Declared(NamedTuple):
    """All that the registry needs of a toolset's rules."""

    limits: tuple[Version, ...] = ()
    run_limits: tuple[Version, ...] = ()


def declared_in(rules: Rules, limits: Sequence[CompiledLimit]) -> Declared:
    tools = {tool.name: tool for tool in written_out(rules).tools}
    run_limits = []
    for tool in rules.tools:
        keys = ["maxRuns"] * bool(tool.max_runs or tool.rerun is Rerun.DISABLED)
        for key in keys + ["rerun"] * (tool.rerun is Rerun.DIFFERENT_PARAMETERS):
            window = round((tool.rerun_window or 0) * 1e6)
            rule = f"{tool.name}.{key}"
            run_limits.append(Version(rule, tool.covers, window, picks_calls=bool(tool.when)))
    return Declared(tuple(_version(one, tools[one.owner]) for one in limits), tuple(run_limits))


def _version(limit: CompiledLimit, tool: Tool) -> Version:
    written = limit.written
    licence = "true" if written.start_afresh is True else written.start_afresh or ""
    meaning = limit.shared, limit.counts, written.per, written.sum, written.was, licence
    return Version(
        limit.rule,
        tool.covers,
        limit.window,
        *meaning,
        picks_calls=bool(tool.when),
        arguments_from=tool.arguments_from if written.per or written.sum else "",
    )


class RuleChange:
    """Works out the registry `after` some rules are set. It raises if they would lose counts."""

    def __init__(
        self, toolset: str, before: Registry, declared: Declared, is_live: IsLive = lambda *_: False
    ) -> None:
        self.after = before.thawed()
        self.found_empty: set[str] = set()  # the ids that it rests on staying so
        self._toolset, self._before, self._is_live = toolset, before, is_live
        self._run_limits = declared.run_limits
        self._known: dict[str, list[Version]] = {}  # by id
        for version in before.all_versions():
            self._known.setdefault(version.id, []).append(version)
        self._limits: dict[str, Version] = {}  # by id
        for limit in before.by_claim(declared.limits):
            id = limit.id or self._id_for(limit)
            self._limits[id] = replace(limit, id=id)

    def guard(self) -> "RuleChange":
        before = self._before
        gone = [old for rule in before.versions for old in before.current(rule)]
        gone = [old for old in gone if old.id not in self._limits and old.id not in before.replaced]
        by_name: dict[str, list[Version]] = {}
        for limit in self._limits.values():
            self._check_split(limit)
            for name in (limit.rule, limit.was):
                by_name.setdefault(name, []).append(limit)
        new = [limit for limit in self._limits.values() if limit.rule not in before.in_force]
        new = list(filter(self._has_no_past, new))
        # Every loss is named at once, since the `startAfresh` that allows one may allow others.
        losses = [self._let_go(old, by_name.get(old.rule, []), new) for old in gone]
        if losses := list(filter(None, losses)):
            more = [f"{len(losses) - _MOST_NAMED} more would lose theirs"]
            named = losses[:_MOST_NAMED] + more * (len(losses) > _MOST_NAMED)
            raise FailedPrecondition(". Also, ".join(named))
        self._guard_run_limits(gone)
        return self

    def file(self, now: int) -> Registry:
        """Gives the registry with these rules in force."""
        before, after = self._before, self.after
        now = max(now, before.time + 1)
        for limit in self._limits.values():
            first = last = now
            if known := before.version(limit.rule, limit.id):
                first = known.first_set or now
                last = known.last_set if [known] == before.current(limit.rule)[:1] else now
            after.put(replace(limit, first_set=first, last_set=last))
            if limit.was and not before.version(limit.was, limit.id):
                after.put(replace(limit, rule=limit.was, was="", licence=""))
            after.replaced.pop(limit.id, None)
        for other in after.all_versions():
            if other.any_meaning and (same := self._limits.get(other.id)):
                after.put(replace(other, per=same.per, sum=same.sum, any_meaning=False))
        after.in_force = {limit.rule for limit in self._limits.values()}
        after.note_run_limits(self._run_limits)
        if after != before.thawed() or (after.in_force and not before.time):
            after.time = now
        return after

    def _id_for(self, limit: Version) -> str:
        before, taken = self._before, self._limits
        own, former = (before.find(rule, limit, but=taken) for rule in (limit.rule, limit.was))
        if own and former and not before.version(limit.was, own.id):
            return self._join(own, former)
        if found := own or former:
            return found.id
        # Every sidecar arrives at the same id, with or without a registry to tell it.
        id = ""
        while not id or id in taken or id in self._known:
            identity = self._toolset, limit.was or limit.rule, limit.meaning, id
            id = xxhash.xxh3_64_hexdigest(msgspec.json.encode(identity))
        return id

    def _join(self, own: Version, former: Version) -> str:
        """Two counts cannot be added up, so `was` makes them one only if either is empty."""
        for dropped, kept in ((own, former), (former, own)):
            if self._is_empty(dropped):
                self.after.replaced[dropped.id] = kept.rule
                return kept.id
        raise FailedPrecondition(
            f"the limit {quoted(own.rule)} {_live(own)} besides those of {quoted(former.rule)}, "
            f"and was: {former.rule} can keep only one of the two. Take it out to let the other go"
        )

    def _let_go(self, old: Version, changed: list[Version], new: list[Version]) -> str:
        """Why the limits that replace `old` may not, or "". With none, its counts stay stored."""
        before = self._before
        heirs = changed or [
            limit for limit in new if old.rule in before.in_force or self._is_renamed(old, limit)
        ]
        for heir in sorted(heirs, key=old.means, reverse=True):
            if self._has_licence(heir, old):
                self._supersede(old.id, heir.id)
            elif heir.id in before.family(old.id) and self._is_as_it_was(heir, old):
                pass  # an earlier licence covers the loss, in both directions
            elif self._is_empty(old):
                self.after.replaced[old.id] = heir.rule
            elif changed:
                return (
                    f"the limit {quoted(old.rule)} {_live(old)}, which a change to its per, sum, "
                    f"scope or counts would lose. {_ask_for_licence(heir)}, or undo the change "
                    "(was: TOOL.LIMIT only renames)"
                )
            else:
                way_out = f"was: {old.rule} to carry them over" if old.means(heir) else "keep both"
                return (
                    f"the limit {quoted(old.rule)} {_live(old)}, and {quoted(heir.rule)} comes in "
                    f"its place. {_ask_for_licence(heir)}, or {way_out}"
                )
        return ""

    def _check_split(self, limit: Version) -> None:
        """Two names that `was` joined may both come back, and only one can keep their count."""
        joint = self._before.find(limit.rule, limit)
        keeper = self._limits.get(joint.id, limit) if joint else limit
        if joint is None or keeper is limit:
            return
        # A name that the same tool uses again, beside its heir, is for a new limit.
        is_new = keeper.owner == limit.owner and len(self._before.named(keeper.rule)) == 1
        if not (is_new or self._has_licence(limit, joint) or self._is_empty(joint)):
            raise FailedPrecondition(
                f"the limit {quoted(limit.rule)} {_live(joint)}, which it shares with "
                f"{quoted(keeper.rule)} and would lose. {_ask_for_licence(limit)}"
            )

    def _guard_run_limits(self, gone: list[Version]) -> None:
        before, limits = self._before, ByTool(self._limits.values())
        new = ByTool(one for one in self._run_limits if one.rule not in before.in_force)
        staying = {run_limit.rule for run_limit in self._run_limits}
        for old in before.run_limits.values():
            if old.rule in staying:
                continue
            # One of the same kind counts the earlier runs by itself, unless its group has a `when`.
            key = old.rule.removeprefix(old.owner)
            moved = [one for one in new.overlapping(old) if one.rule.endswith(key)]
            if moved and all(one.picks_calls for one in moved) and self._is_live(old, True):
                raise FailedPrecondition(
                    f"the rule {quoted(old.rule)} {_live(old)}, and {quoted(moved[0].rule)} comes "
                    "in its place, which cannot take them over on a group with a when. First set "
                    "rules that have both, until those conversations are over"
                )
            if moved or self._hand_over_runs(old, limits.overlapping(old)):
                del self.after.run_limits[old.rule]
        # A sidecar that still has such a limit must see the runs of those that have `maxRuns`.
        for old in gone:
            if old.is_plain and old.rule in before.in_force and new.overlapping(old):
                self.after.inheriting.add(old.id)

    def _hand_over_runs(self, old: Version, related: list[Version]) -> bool:
        """For a `maxRuns` or a `rerun` that is gone. Says whether any limit takes its place."""
        heirs = [limit for limit in related if limit.is_plain or self._has_no_past(limit)]
        for heir in heirs:
            if self._has_licence(heir, old):
                continue
            if heir.is_plain:
                self.after.inheriting.add(heir.id)
            elif self._is_live(old, True):
                raise FailedPrecondition(
                    f"the rule {quoted(old.rule)} {_live(old)}, and {quoted(heir.rule)} comes in "
                    "its place, which cannot take them over with a per, a sum, a when or toolset "
                    f"scope. {_ask_for_licence(heir)}, or keep both"
                )
        return bool(heirs)

    def _is_as_it_was(self, limit: Version, old: Version) -> bool:
        """A rollback brings earlier rules back whole. An edit may leave a later `startAfresh`.

        It may leave a later name too, which will do only where `old` was itself rolled back to.
        """
        known = [one for one in self._known[limit.id] if one.last_set]
        returns = any(one.rule == limit.rule or one.last_set > old.first_set for one in known)
        return returns and limit.licence in ("", *(one.licence for one in known))

    def _has_no_past(self, limit: Version) -> bool:
        """Whether it is new. A limit that returns to its own counts replaces no other."""
        return limit.id not in self._known or limit.id in self._before.replaced

    def _is_renamed(self, old: Version, limit: Version) -> bool:
        """Whether a limit that was taken out comes back under another name."""
        is_same = bool(ByTool([limit]).overlapping(old)) and old.means(limit)
        return is_same and not self._before.is_superseded(old.id)

    def _has_licence(self, heir: Version, old: Version) -> bool:
        """Whether its `startAfresh` is new. One that earlier rules had allows no more changes."""
        before = self._before
        earlier = [*before.current(heir.rule), *before.current(old.rule)]
        earlier += filter(None, [before.version(heir.rule, heir.id)])
        return bool(heir.licence) and all(one.licence != heir.licence for one in earlier)

    def _supersede(self, old: str, new: str) -> None:
        """If the new one was itself superseded once, it no longer is."""
        pairs = self.after.superseded
        self.after.superseded = {(b, a) if a == new else (a, b) for a, b in pairs} | {(old, new)}

    def _is_empty(self, version: Version) -> bool:
        """Under each of its names, since those may have had other windows."""
        if version.id not in self.found_empty:
            names = self._known[version.id]
            if any(self._is_live(one, one.id in self._before.inheriting) for one in names):
                return False
            self.found_empty.add(version.id)
        return True


def _live(version: Version) -> str:
    """The search of conversations is bounded, and so may be unsure."""
    return "has live counts" if version.shared else "may have live counts in conversations"


def _ask_for_licence(heir: Version) -> str:
    if heir.licence:
        return (
            f"The startAfresh of {quoted(heir.rule)} is left from earlier rules: give it a new "
            "value, such as today's date, to let them go"
        )
    return f"Add startAfresh: true to {quoted(heir.rule)} to let them go"


def rejoined(toolset: str, remembered: Registry, stored: Registry) -> Registry:
    """The stored registry, with all that it has lost if the store was emptied or restored."""
    pauses = sorted([*remembered.pauses.values(), *stored.pauses.values()], key=attrgetter("time"))
    joined = _with_lost_limits(toolset, remembered, stored)
    return replace(joined, pauses={one.name: one for one in pauses}, receivers=stored.receivers)


def _with_lost_limits(toolset: str, remembered: Registry, stored: Registry) -> Registry:
    missing = any(not stored.version(one.rule, one.id) for one in remembered.all_versions())
    if stored.time >= remembered.time and not missing:
        return stored
    joined = _with_ids_of(stored, remembered)
    if stored.in_force:
        # The store's counts are under these limits, whatever was empty before the loss.
        limits = [one for rule in sorted(stored.in_force) for one in stored.current(rule)[:1]]
        run_limits = [one for one in stored.run_limits.values() if one.rule in stored.in_force]
        declared = Declared(tuple(limits), tuple(run_limits))
        joined = RuleChange(toolset, joined, declared).guard().file(stored.time)
        joined.time = max(joined.time, stored.time) + 1
    for version in stored.all_versions():
        if version.rule in stored.in_force and [version] == stored.current(version.rule)[:1]:
            joined.put(replace(version, last_set=joined.time))
        elif not joined.version(version.rule, version.id):
            joined.put(version)
    joined.replaced |= stored.replaced
    joined.superseded |= stored.superseded
    joined.inheriting |= stored.inheriting
    return joined


def _with_ids_of(stored: Registry, remembered: Registry) -> Registry:
    """Where both have given a limit an id of their own, the stored one has the counts."""
    ours, theirs = ({one.id for one in side.all_versions()} for side in (remembered, stored))
    encoded = remembered.thawed().encode()
    for version in remembered.all_versions():
        if version.id not in theirs and (same := stored.find(version.rule, version, but=ours)):
            encoded = encoded.replace(version.id.encode(), same.id.encode())
    return Registry.decode("", encoded)


def kept_up(
    toolset: str, remembered: Registry, stored: Registry, declared: Declared, now: int
) -> Registry:
    """The registry that a running sidecar writes back: the stored one, with what that lacks."""
    registry = rejoined(toolset, remembered, stored)
    if not registry.time or registry.bind(declared.limits) is None:
        unbound = declared._replace(limits=tuple(replace(one, id="") for one in declared.limits))
        return RuleChange(toolset, registry, unbound).file(now)
    # Whoever froze some counts has died by now, or must start again.
    return registry.thawed() if now > registry.frozen_until else registry
