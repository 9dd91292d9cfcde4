"""Kept values: what a read gives, what is in doubt, and what a run's `keep` writes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.contract.model.expressions import (
    ERROR,
    as_list,
    evaluate,
    kept_names_in,
    reads_result,
)
from tests.contract.model.history import EVERY_KEY, SUCCEEDED, Run, Write
from tests.contract.model.values import Text, as_key, kind_of, loose
from toollatch.rules import Keep


def is_flag(keep):
    """It only ever writes `true`."""
    return keep.value == "true"


def is_look_up(keep):
    return any(map(reads_result, [keep.value, keep.key, keep.each]))


def shows_that_it_acts(entry):
    limited = any(limit.counts == "runs" for limit in entry.limits)
    return limited or entry.needs_approval or entry.idempotent_for or entry.rerun == "disabled"


def has_early_key(keep):
    """Its key is worked out at admission."""
    reads_more = reads_result(keep.key) or kept_names_in(keep.key)
    return bool(keep.key) and not (keep.each or reads_more)


def same_value(one, other):
    return kind_of(one) == kind_of(other) and one == other


def are_spellings(key, other):
    return key != other and loose(key) == loose(other)


def written_since(run, held):
    """What other runs have written there since this one started, the latest first."""
    if not held or held.run.call is run.call:
        return []
    return [write for write in held.history() if write.order > run.started]


class Plan(NamedTuple):
    """What one `keep` of a run would write, as far as that is known before its outcome."""

    entry: str
    keep: Keep
    key: object  # or EVERY_KEY
    doubts_kept: bool  # it puts in doubt a value that is already kept
    doubts_absent: bool


@dataclass
class Reading:
    """What one `keep` has read."""

    places: set
    doubts: set  # the unknown runs that it inherits


class Kept:
    """A conversation's kept values, under a judge's rules."""

    def __init__(self, judge):
        self.judge = judge
        self.chat = judge.chat
        self.seen = judge.seen

    def last_writes(self, name, key):
        places = [(name, key), (name, EVERY_KEY)]
        return [self.chat.kept[place] for place in places if place in self.chat.kept]

    def held(self, name, key):
        """The write that stands, or None."""
        return next((one for one in self.last_writes(name, key) if not one.run.reset), None)

    def spellings(self, name, key):
        return [
            write
            for write in self.chat.kept.values()
            if write.name == name and are_spellings(key, write.key) and not write.run.reset
        ]

    def value(self, name, key, writer=None):
        if not (held := self.held(name, key)):
            if self.spellings(name, key):
                self.seen["read another spelling"] += 1
                raise LookupError(name)
            return None
        if held.value is ERROR or any(
            run.outcome == SUCCEEDED and run.call is not writer for run in held.inherited
        ):
            raise LookupError(name)
        return held.value

    def read(self, name, key):
        """As a call's rules read it."""
        if doubts := self.doubts(name, key):
            self.seen[
                "doubt of a pending run" if doubts[0].pending else "doubt of an unknown run"
            ] += 1
            raise LookupError(name)
        return self.value(name, key)

    def keys(self, name):
        """Those with a value. It is in doubt if any key is, even one that is absent so far."""
        plans = [plan for call in self.chat.calls if call.is_open for plan in call.plans]
        planned = [plan.key for plan in plans if plan.keep.name == name and plan.doubts_kept]
        held = [key for of, key in self.chat.kept if of == name]
        keys = {*held, *planned, "any other"} - {EVERY_KEY}
        return [key for key in keys if self.read(name, key) is not None]

    # Doubt.

    def plans(self, call, entries, scope=None):
        """With no scope, only the keys that admission worked out are known."""
        entries = [entry for entry in entries if not entry.shadow]
        read, acts = self.judge.names_read_by(entries), any(map(shows_that_it_acts, entries))
        for entry in entries:
            for keep in entry.keep:
                key = self.key_of(call, entry.name, keep)
                if scope and has_early_key(keep):
                    key = evaluate(keep.key, self.judge.scope_for(entry, scope), as_key)
                kept = not (is_look_up(keep) and self.judge.is_read_only(Run(call, entry.name)))
                absent = not is_look_up(keep) or (kept and (acts or keep.name in read))
                yield Plan(entry.name, keep, EVERY_KEY if key is ERROR else key, kept, absent)

    def key_of(self, call, entry, keep):
        for plan in call.plans:
            if (plan.entry, plan.keep.name, plan.keep.key) == (entry, keep.name, keep.key):
                return plan.key
        return EVERY_KEY if keep.key else None

    def doubts(self, name, key):
        """The runs that would write this value, by the rules of their start or by those of now."""
        held = self.held(name, key)
        doubts = [
            run
            for call in self.chat.calls
            if call.is_open
            for plan in [*call.plans, *self.plans(call, self.judge.entries_of(call))]
            if plan.keep.name == name and (run := Run(call, plan.entry)).in_doubt
            if self.would_write(plan, key, held) and not self.is_superseded(run, held)
        ]
        inherited = [
            run
            for run in (held.inherited if held and held.value is not ERROR else ())
            if run.in_doubt
        ]
        self.seen["inherited doubt"] += bool(inherited and not doubts)
        return doubts + inherited

    def would_write(self, plan, key, held):
        if plan.key is not EVERY_KEY and loose(plan.key) != loose(key):
            return False
        if is_flag(plan.keep) and held and held.value is True:
            self.seen["true through doubt"] += 1
            return False
        return plan.doubts_kept if held else plan.doubts_absent

    def is_superseded(self, run, held):
        superseded = bool(held) and not run.pending and held.run.started > run.unknown_since
        self.seen["doubt ended by a later run"] += superseded
        return superseded

    # Writing.

    def read_for(self, run, reading, name, key):
        """As a `keep` reads it."""
        reading.places.add((name, key))
        reading.doubts |= {
            one for one in self.doubts(name, key) if not one.pending and one.call is not run.call
        }
        return self.value(name, key, run.call)

    def read_for_outcome(self, call, name, key):
        """As a `failsWhen` reads it."""
        reading = Reading(set(), set())
        value = self.read_for(Run(call, call.tool), reading, name, key)
        if reading.doubts:
            raise LookupError(name)
        return value

    def read_for_trust(self, call, name, key):
        """As a `trust` reads it."""
        if any(one.call is not call for one in self.doubts(name, key)):
            self.seen["trust of a value in doubt"] += 1
            raise LookupError(name)
        return self.value(name, key, call)

    def keep(self, run, keep, scope, late):
        """Says whether it left something unreadable."""
        reading = Reading(set(), set())
        scope = replace(scope, kept=lambda name, key: self.read_for(run, reading, name, key))
        items = evaluate(keep.each, scope, as_list) if keep.each else [None]
        entries = []
        for item in () if items is ERROR else items:
            scope = replace(scope, item=item)
            key = self.key_of(run.call, run.name, keep)
            if key is EVERY_KEY:
                key = evaluate(keep.key, scope, as_key)
            entries.append((key, evaluate(keep.value, scope)))
        if items is ERROR or any(key is ERROR for key, _ in entries):
            self.spoil_every_key(run, keep)
            return True
        # Each item meets the values as they were before this `keep`.
        entries = [(*entry, self.differing_spellings(keep, *entry, scope)) for entry in entries]
        made = [self.reconciled(run, keep, *entry, reading, late) for entry in entries]
        stale = [
            one.key for *_, others in entries for one in others if not self.judge.is_read_only(run)
        ]
        self.seen["spoilt another spelling"] += len(stale)
        for write in [self.new_write(run, keep, key, ERROR) for key in stale] + made:
            if write:
                self.chat.kept[keep.name, write.key] = write
        return any(write and write.value is ERROR for write in made)

    def spoil_every_key(self, run, keep):
        read_only = self.judge.is_read_only(run)
        for (name, key), held in list(self.chat.kept.items()):
            spared = (is_flag(keep) and held.value is True) or (
                read_only and held.order > run.started
            )
            if name != keep.name or key is EVERY_KEY or spared:
                continue
            if read_only and not all(write.read_only for write in held.history()):
                self.chat.kept[name, key] = self.new_write(
                    run, keep, key, ERROR
                )  # to remember that
            else:
                del self.chat.kept[name, key]
        self.chat.kept[keep.name, EVERY_KEY] = self.new_write(run, keep, EVERY_KEY, ERROR)

    def new_write(self, run, keep, key, value, builds_on=False, inherited=()):
        return Write(
            name=keep.name,
            key=key,
            value=value,
            run=run,
            order=self.judge.next_order(),
            looked_up=is_look_up(keep),
            builds_on=builds_on,
            read_only=self.judge.is_read_only(run),
            inherited=frozenset(inherited),
            earlier=next(iter(self.last_writes(keep.name, key)), None),
        )

    def differing_spellings(self, keep, key, value, scope):
        """A change to "07" may be a change to 7, unless the key is known to be text."""
        if type(key) is Text and scope.is_typed:
            return []
        return [one for one in self.spellings(keep.name, key) if not same_value(one.value, value)]

    def reconciled(self, run, keep, key, value, spellings, reading, late):
        """What it writes, if anything."""
        builds_on = (keep.name, key) in reading.places
        write = self.new_write(run, keep, key, value, builds_on, reading.doubts)
        if since := written_since(run, self.held(keep.name, key)):
            case, value = self.overlap(write, keep, since, late)
            self.seen[f"overlap: {case}"] += 1
            if case == "read-only":
                return None
        changes = [
            one for held in spellings for one in written_since(run, held) if not one.read_only
        ]
        if write.looked_up and changes:
            self.seen["overlap: another spelling"] += 1
            value = ERROR
        return replace(write, value=value)

    def overlap(self, write, keep, since, late):
        """The manual's table for a key that another run has written since this one started."""
        differs = not same_value(since[0].value, write.value)
        if write.builds_on:
            if all(other.builds_on for other in since):
                return "adds up", write.value
            return "may have been seen", ERROR
        if write.read_only:
            return ("read-only flag", ERROR) if is_flag(keep) and differs else ("read-only", None)
        if write.looked_up and differs and not all(other.read_only for other in since):
            return "either may be later", ERROR
        if late and differs and not since[0].looked_up:
            return "late", ERROR
        return "written", write.value
