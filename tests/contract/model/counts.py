"""What a call takes from a limit's counts, and what is used of them."""

import json
import re
from dataclasses import replace

from tests.contract.model.expressions import ERROR, as_amount, evaluate, meaning_of
from tests.contract.model.history import FAILED, SUCCEEDED, Invocation, Run, Take, microseconds
from tests.contract.model.values import as_text, is_number, loose
from toollatch.errors import FailedPrecondition
from toollatch.rules import Counts, Scope


def per_value(value):
    """7 and "7" are one value."""
    if type(value) is list:
        return tuple(map(per_value, value))
    return (
        value if type(value) is str else as_text(value) if is_number(value) else json.dumps(value)
    )


def forms_of(per, scope):
    """The `per` values as the tool gets them, as written, and loose. Empty after an error."""
    values = [evaluate(source, scope) for source in per]
    nulls = [source for source, value in zip(per, values, strict=True) if value is None]
    if ERROR in values or any(re.fullmatch(r"context\.\w+", source) for source in nulls):
        return frozenset()

    def is_text(source):
        argument = re.fullmatch(r"args\.(\w+)", meaning_of(source))
        return argument and scope.arguments.is_declared(argument[1], scope.arg(argument[1]))

    written = [evaluate(source, replace(scope, as_written=True)) for source in per]
    loosened = [v if is_text(source) else loose(v) for source, v in zip(per, values, strict=True)]
    return frozenset(per_value(form) for form in (values, written, loosened) if ERROR not in form)


def set_amount(call, take, amount):
    call.takes = tuple(one._replace(amount=amount) if one is take else one for one in call.takes)


def count_own_again(call):
    """Whole, since a free has also ended the adjustments before it."""
    freed = {counts for counts, _ in call.freed}
    for take in [take for take in call.takes if take.counts in freed and not take.shared]:
        set_amount(call, take, call.unadjusted.get(take.counts, take.amount))
        call.freed = {(counts, form) for counts, form in call.freed if counts != take.counts}


class Counting:
    """The counts that one conversation sees: its own, and the toolset's."""

    def __init__(self, model, judge):
        self.model = model
        self.judge = judge
        self.chat = judge.chat

    def take(self, entry, limit, scope):
        """What the call would take, or None if an expression gives an error."""
        amount, forms = evaluate(limit.sum or "1", scope, as_amount), forms_of(limit.per, scope)
        if amount is ERROR or not forms:
            return None
        return Take(
            entry.name,
            self.model.registry.counts_of(entry, limit),
            forms,
            amount,
            limit.scope == Scope.TOOLSET,
        )

    def calls(self, limit):
        holder = self.model if limit.scope == Scope.TOOLSET else self.chat
        return [*holder.calls, *holder.tallies]

    def add_tally(self, tally):
        self.model.tallies += (tally,)
        self.chat.tallies += (tally,)

    def limit_of(self, take):
        return self.model.registry.latest[take.counts]

    def takes_of(self, call, counts):
        takes = [take for take in call.takes if take.counts == counts]
        if takes or counts not in self.model.registry.inheriting:
            return takes
        for entry in self.judge.entries_of(call):
            for limit in entry.limits:
                if self.model.registry.counts_of(entry, limit) == counts:
                    self.model.seen["a limit counted an earlier run"] += 1
                    return [Take(entry.name, counts, frozenset([()]), 1, False)]
        return []

    def taken(self, limit, counts):
        """Each call that holds something of these counts, its take, and the forms not freed."""
        return [
            (call, take, {form for form in take.forms if (counts, form) not in call.freed})
            for call in self.calls(limit)
            for take in self.takes_of(call, counts)
            if self.holds(Run(call, take.entry), limit)
            if take.shared or not Run(call, self.model.registry.owners[counts]).reset
        ]

    def used(self, limit, wanted):
        """Of the fullest of its forms."""
        taken = self.taken(limit, wanted.counts)
        sums = {
            sum(take.amount for _, take, forms in taken if form in forms) for form in wanted.forms
        }
        self.model.seen["forms of a count differ"] += len(sums) > 1
        return max(sums)

    def used_by_name(self, reader, name, per):
        """As an expression reads it: the entry's own limit, or else the one that has that name."""
        entries = [one for one in self.judge.rules.tools if reader.shadow or not one.shadow]
        entry, limit = next(
            (entry, limit)
            for entry in (reader, *entries)
            for limit in entry.limits
            if limit.name == name and limit.scope == Scope.CONVERSATION
        )
        used = self.used(limit, self.named(entry, limit, per))
        self.model.seen["read what is used"] += used > 0
        return used

    def is_live(self, limit, counts):
        return any(take.amount and forms for _, take, forms in self.taken(limit, counts))

    def named(self, entry, limit, per):
        """The count that an operator names by these values."""
        forms = frozenset([per_value(per), per_value(loose(per))])
        counts = self.model.registry.counts_of(entry, limit)
        return Take(entry.name, counts, forms, 0, limit.scope == Scope.TOOLSET)

    def linked(self, limit, wanted):
        """Its forms, and those that its runs took from."""
        takes = [take for call in self.calls(limit) for take in call.takes]
        links = [take.forms for take in takes if take.counts == wanted.counts]
        forms = wanted.forms
        while (more := forms.union(*(one for one in links if one & forms))) != forms:
            forms = more
        return forms

    def free(self, limit, wanted):
        """Gives what was used."""
        forms = self.linked(limit, wanted)
        used = self.used(limit, wanted._replace(forms=forms))
        self.model.seen["freed another form"] += forms != wanted.forms
        forms = [form for form in forms if self.used(limit, wanted._replace(forms=[form]))]
        for call in self.calls(limit):
            call.freed = call.freed | {(wanted.counts, form) for form in forms}
        return used

    def actuals(self, entry, scope):
        return {
            self.model.registry.counts_of(entry, limit): evaluate(limit.actual, scope, as_amount)
            for limit in entry.limits
            if limit.actual
        }

    def correct(self, call, entry, scope):
        """Puts each `actual` in place of its estimate. Says whether one gave an error."""
        amounts = self.actuals(entry, scope)
        for take in call.takes:
            if take.counts in amounts:
                is_known = amounts[take.counts] is not ERROR
                self.model.seen["actual amount" if is_known else "estimate left"] += 1
                set_amount(call, take, amounts[take.counts] if is_known else take.amount)
        return ERROR in amounts.values()

    def raise_amounts(self, call, entry, scope):
        """Likewise, after a settlement. To a toolset count, the rest is a run of its own."""
        amounts = self.actuals(entry, scope)
        for at, take in enumerate(call.takes):
            known = call.unadjusted.get(take.counts, take.amount)
            if (amount := amounts.get(take.counts, ERROR)) is ERROR or amount <= known:
                continue
            self.model.seen["late amount"] += 1
            self.chat.last_write = self.chat.now
            count_own_again(call)
            if call.outcome == SUCCEEDED:
                call.unadjusted = call.unadjusted | {take.counts: amount}
            if take.shared and call.outcome == SUCCEEDED:
                self.add_success(take._replace(amount=amount - known), call.time)
            else:
                call.freed = {one for one in call.freed if one[0] != take.counts}
                set_amount(call, call.takes[at], call.takes[at].amount + amount - known)
        return ERROR in amounts.values()

    def add_success(self, take, time):
        tally = Invocation("", "", None, None, self.judge.next_order(), time, time)
        tally.takes, tally.outcome = (take,), SUCCEEDED
        self.add_tally(tally)

    def adjust(self, limit, wanted, change):
        """Upward it is like a run that succeeded now. Gives what was used."""
        used, now = self.used(limit, wanted), self.chat.now
        if change > 0:
            self.model.seen["adjusted up"] += 1
            self.add_success(wanted._replace(amount=change), now)
            return used
        succeeded = [
            (call, take)
            for call, take, forms in self.taken(limit, wanted.counts)
            if forms & wanted.forms and Run(call, take.entry).outcome == SUCCEEDED
        ]
        if sum(take.amount for _, take in succeeded) < -change:
            self.model.seen["adjusted by more than has succeeded"] += 1
            raise FailedPrecondition(str(change))
        self.model.seen["adjusted down"] += 1
        for call, take in sorted(succeeded, key=lambda one: (one[0].time, one[0].started)):
            off = min(take.amount, -change)
            call.unadjusted = {take.counts: take.amount} | call.unadjusted
            set_amount(call, take, take.amount - off)
            change += off
        return used

    def holds(self, run, limit):
        """To a toolset count, a pending run ends with the lease that it started with."""
        shared, now = limit.scope == Scope.TOOLSET, self.chat.now
        ended = None if run.pending else run.time
        if shared and run.lease_ends is not None:
            ended = run.lease_ends if run.lease_ends <= now else None
        if ended is None:
            return True
        if limit.counts == Counts.RUNNING or (run.reset and not shared):
            return False
        if limit.window is not None and now >= ended + microseconds(limit.window):
            return False
        return run.outcome != FAILED or limit.counts == Counts.ATTEMPTS
