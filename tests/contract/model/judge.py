"""The rules as the manual states them. Every question scans the history: nothing is cached."""

import json
import math
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

from tests.contract.model import operator_approvals, tries, trust
from tests.contract.model.approvals import Standing
from tests.contract.model.arguments import ABSENT, Arguments, argument, compared
from tests.contract.model.counts import Counting
from tests.contract.model.expressions import (
    ERROR,
    Scope,
    as_amount,
    as_object,
    boolean,
    evaluate,
    kept_names_in,
    meaning_of,
)
from tests.contract.model.history import FAILED, SUCCEEDED, Run, microseconds
from tests.contract.model.kept import Kept
from toollatch.core.kinds import Reason
from toollatch.rules import Rerun, Tool
from toollatch.rules import Scope as LimitScope
from toollatch.values.definitions import written_out

NOT_ASKED = operator_approvals.Request("", "", None, 0, 0)
ANY_CALL = None  # in place of arguments: a Query asks about a tool, not about one call
REASONS = [
    *(Reason.PAUSED, Reason.APPROVAL_DENIED),
    *(Reason.UNKNOWN_TOOL, Reason.BAD_ARGUMENTS, Reason.RUN_LIMIT, Reason.SAME_PARAMETERS),
    *(Reason.LIMIT_REACHED, Reason.BLOCKED, Reason.PREREQUISITES_RUNNING),
    *(Reason.PREREQUISITES_MISSING, Reason.CONDITION_FAILED, Reason.APPROVAL_NEEDED),
]


class Obstacle(NamedTuple):
    reason: Reason | None = None
    rule: str = ""
    tools: tuple[str, ...] = ()
    message: str = ""  # the author's own words
    request: object = None  # for an operator's approval: the call's, or else NOT_ASKED


def names(references):
    return tuple(dict.fromkeys(reference.tool for reference in references))


def messages(references):
    return " ".join(reference.message for reference in references if reference.message)


def first(obstacles):
    return min(obstacles, key=lambda one: REASONS.index(one.reason), default=Obstacle())


class Judge:
    """One conversation, under one set of rules, with one context."""

    def __init__(self, model, chat, context):
        self.model = model
        self.rules = model.rules
        self.tools = {tool.name: tool for tool in self.rules.tools}
        self.chat = chat
        self.now = chat.now
        self.context = context
        self.seen = model.seen
        self.next_order = model.order.__next__
        self.kept = Kept(self)
        self.counting = Counting(model, self)
        self.retrying = None  # the run of which the call is another try
        self.loaded = None  # a call's takes, as they were before the rest of its request

    def tool(self, name):
        return self.tools.get(name) or Tool(name)

    def schema(self, name):
        return json.loads(self.tool(name).data).get("parameters")

    def scope(self, name, arguments, result=None):
        known = None if arguments is ANY_CALL or arguments.bad else arguments
        readers = self.kept.read, self.kept.keys, self
        return Scope(
            name, known, self.context, self.now, *readers, result, self.tool(name).user_message
        )

    def scope_for(self, entry, scope):
        """With the arguments as the entry sees them, which are not known after an error."""
        scope = replace(scope, entry=entry)
        if not entry.arguments_from:
            return scope
        derived = evaluate(entry.arguments_from, scope, as_object)
        arguments = None if derived is ERROR else Arguments(json.dumps(derived))
        return replace(scope, arguments=arguments, is_typed=False)

    def is_trusted(self, name, value):
        return trust.is_trusted(self, name, value)

    # Groups.

    def covers(self, group, name):
        if not group.covers or self.tool(name).event or self.tool(name).covers:
            return False
        return any(fnmatchcase(name, pattern) for pattern in group.covers)

    def groups(self, name):
        return [group for group in self.rules.tools if group.covers and self.covers(group, name)]

    def applies(self, group, scope):
        """True, false or ERROR. A `when` reads the call's own arguments."""
        return not group.when or evaluate(group.when, replace(scope, entry=group), boolean)

    def doubtful_groups(self, name, arguments):
        scope = self.scope(name, arguments)
        groups = [group for group in self.groups(name) if not group.shadow]
        return [group for group in groups if self.applies(group, scope) is ERROR]

    def derived(self, name, arguments):
        """What a run remembers of its groups' arguments."""
        scope = self.scope(name, arguments)
        return {
            (group.name, meaning_of(group.arguments_from)): self.scope_for(group, scope).arguments
            for group in self.entries(name, arguments)
            if group.arguments_from
        }

    def arguments_of(self, run):
        """None for a run from under another `argumentsFrom`, or from under none."""
        if not (source := self.tool(run.name).arguments_from):
            return run.arguments
        arguments = run.derived.get((run.name, meaning_of(source)))
        self.seen["run from under another argumentsFrom"] += not arguments
        return arguments

    def entries(self, name, arguments):
        """The tool, each group that covers this call of it, and each enforced one that may."""

        def covers_call(group):
            applies = not group.when if arguments is ANY_CALL else self.applies(group, scope)
            return applies is True if group.shadow else applies

        scope = self.scope(name, arguments)
        return [self.tool(name), *filter(covers_call, self.groups(name))]

    def entries_of(self, call):
        groups = [
            one for one in self.rules.tools if one.name != call.tool and self.is_run_of(call, one)
        ]
        return [self.tool(call.tool), *groups]

    def is_run_of(self, call, entry):
        if entry.name == call.tool or entry.name in call.groups:
            return True
        return bool(entry.covers) and not entry.when and self.covers(entry, call.tool)

    def runs_of(self, name):
        entry = self.tool(name)
        return [Run(call, name) for call in self.chat.calls if self.is_run_of(call, entry)]

    def is_read_only(self, run):
        return self.tool(run.tool).read_only or self.tool(run.name).read_only

    def names_read_by(self, entries):
        """The kept names that a call is judged by."""
        sources = [
            source
            for entry in entries
            for source in [
                *(entry.when, str(entry.needs_approval), *(one.that for one in entry.require)),
                *(part for one in entry.limits for part in (one.max, one.sum, *one.per)),
            ]
        ]
        return kept_names_in(" ".join(sources))

    # What a run does.

    def matching(self, references, arguments, *, present=False, refusing=False):
        """Arguments that are not known match in a rule that refuses, and in no other."""

        def same(pairs, run):
            if not pairs:
                return True
            if not (arguments and (others := self.arguments_of(run))):
                return refusing
            ours, theirs = [our for our, _ in pairs], [their for _, their in pairs]
            return any(
                all(
                    argument(one, our) == argument(other, their)
                    and not (present and argument(one, our) is ABSENT)
                    for our, their in pairs
                )
                for one, other in product(
                    arguments.forms(ours, refusing=refusing),
                    others.forms(theirs, refusing=refusing),
                )
            )

        return [
            run
            for reference in references
            for run in self.runs_of(reference.tool)
            if same(reference.same, run)
        ]

    def acting_on(self, run, references, *, refusing=False):
        others = self.matching(references, self.arguments_of(run), refusing=refusing)
        return [one for one in others if one.call is not run.call]

    def outlived(self, run, duration):
        return duration is not None and self.now >= run.time + microseconds(duration)

    def grants(self, run):
        tool = self.tool(run.name)
        if run.outcome != SUCCEEDED or run.reset or self.outlived(run, tool.valid_for):
            return False
        if any(one.same for one in tool.undone_by) and not self.arguments_of(run):
            return False
        return not any(
            other.outcome != FAILED and (other.pending or other.ended > run.started)
            for other in self.acting_on(run, tool.undone_by, refusing=True)
        )

    def counts(self, run):
        if run.pending:
            return True
        tool = self.tool(run.name)
        if run.outcome == FAILED or run.reset or self.outlived(run, tool.rerun_window):
            return False
        return not any(
            other.outcome == SUCCEEDED and other.ended > (run.retried or run.started)
            for other in self.acting_on(run, tool.rerun_after)
        )

    def blocks(self, run):
        if run.pending:
            return True
        tool = self.tool(run.name)
        if run.outcome == FAILED or run.reset or self.outlived(run, tool.valid_for):
            return False
        return not any(
            other.outcome == SUCCEEDED and other.started > run.ended
            for other in self.acting_on(run, tool.undone_by)
        )

    def has_lease(self, call):
        return not any(entry.long_running for entry in self.entries_of(call))

    def lease_is_over(self, call):
        return call.pending and self.outlived(call, self.rules.lease) and self.has_lease(call)

    # Limits.

    def takes(self, name, arguments):
        scope = self.scope(name, arguments)
        entries = self.entries(name, arguments)
        takes = [
            self.counting.take(entry, limit, self.scope_for(entry, scope))
            for entry in entries
            for limit in entry.limits
        ]
        return tuple(take for take in takes if take and self.is_loaded(take))

    def is_loaded(self, take):
        """A request cannot move on to a toolset count that it did not need when it began."""
        return self.loaded is None or not take.shared or take in self.loaded

    def is_unsure(self, name, arguments):
        """Whether an error leaves open which groups a call is in, or what its limits allow."""
        scope = self.scope(name, arguments)
        entries = [entry for entry in self.entries(name, arguments) if not entry.shadow]
        return bool(self.doubtful_groups(name, arguments)) or any(
            obstacle.reason == Reason.CONDITION_FAILED
            for entry in entries
            for obstacle in self.history_obstacles(entry, self.scope_for(entry, scope), False)
        )

    # What stands in a call's way.

    def repeats(self, entry, arguments, run):
        if not (others := self.arguments_of(run)):
            return True
        forms = [one.forms(entry.compare_parameters, refusing=True) for one in (arguments, others)]
        return any(compared(entry, a) == compared(entry, b) for a, b in product(*forms))

    def run_obstacles(self, entry, arguments):
        limit = 1 if entry.rerun == Rerun.DISABLED else entry.max_runs
        is_limited = limit is not None or entry.rerun != Rerun.ALLOWED
        counting = list(filter(self.counts, self.runs_of(entry.name))) if is_limited else []
        if limit is not None and len(counting) >= limit:
            key = "rerun" if entry.rerun == Rerun.DISABLED else "maxRuns"
            yield Obstacle(Reason.RUN_LIMIT, f"{entry.name}.{key}")
        compares = entry.rerun == Rerun.DIFFERENT_PARAMETERS and arguments is not ANY_CALL
        if compares and any(self.repeats(entry, arguments, run) for run in counting):
            yield Obstacle(Reason.SAME_PARAMETERS, f"{entry.name}.rerun")
        if arguments is not ANY_CALL and tries.is_refused(self, entry.name, arguments):
            yield Obstacle(Reason.SAME_PARAMETERS, f"{entry.name}.idempotentFor")

        blockers = [
            reference
            for reference in entry.blocked_by
            if not (arguments is ANY_CALL and reference.same)
            and any(map(self.blocks, self.matching([reference], arguments, refusing=True)))
        ]
        if blockers:
            yield Obstacle(
                Reason.BLOCKED, f"{entry.name}.blockedBy", names(blockers), messages(blockers)
            )

        candidates = {
            any_of: self.matching(any_of, arguments, present=True, refusing=arguments is ANY_CALL)
            for any_of in entry.prerequisites
        }
        unmet = [any_of for any_of, runs in candidates.items() if not any(map(self.grants, runs))]
        if unmet:
            running = all(any(run.pending for run in candidates[any_of]) for any_of in unmet)
            references = [reference for any_of in unmet for reference in any_of]
            yield Obstacle(
                Reason.PREREQUISITES_RUNNING if running else Reason.PREREQUISITES_MISSING,
                f"{entry.name}.prerequisites",
                names(references),
                "" if running else messages(references),
            )

    def limit_obstacles(self, entry, scope, querying):
        for limit in entry.limits:
            plain = limit.max[:1].isdigit() and not limit.per and not limit.sum
            if querying and not (plain and limit.scope == LimitScope.CONVERSATION):
                continue
            take = self.counting.take(entry, limit, scope)
            most = evaluate(limit.max, scope, as_amount) if limit.max else math.inf
            if take is None or most is ERROR:
                yield Obstacle(Reason.CONDITION_FAILED, f"{entry.name}.{limit.name}")
            elif not self.is_loaded(take):
                self.seen["moved to a count that was not loaded"] += 1
                if not entry.shadow:
                    yield Obstacle(Reason.CONDITION_FAILED, f"{entry.name}.{limit.name}")
            elif self.counting.used(limit, take) + take.amount > most:
                yield Obstacle(Reason.LIMIT_REACHED, f"{entry.name}.{limit.name}")

    def history_obstacles(self, entry, scope, querying):
        if entry.arguments_from and not (querying or scope.arguments):
            yield Obstacle(Reason.CONDITION_FAILED, f"{entry.name}.argumentsFrom")
            return
        yield from self.run_obstacles(entry, ANY_CALL if querying else scope.arguments)
        yield from self.limit_obstacles(entry, scope, querying)

    def condition_obstacles(self, entry, scope, querying):
        for index, condition in enumerate(entry.require):
            judged = not (querying and "args" in condition.that)
            if judged and evaluate(condition.that, scope, boolean) is not True:
                yield Obstacle(Reason.CONDITION_FAILED, f"{entry.name}.require[{index}]")

    def approval_obstacles(self, entry, scope, approved):
        asks = entry.needs_approval
        if asks and isinstance(entry.needs_approval, str):
            asks = evaluate(entry.needs_approval, scope, boolean)
        if asks is ERROR:
            yield Obstacle(Reason.CONDITION_FAILED, f"{entry.name}.needsApproval")
        elif asks and not (entry.operator_within or approved):
            yield Obstacle(Reason.APPROVAL_NEEDED, f"{entry.name}.needsApproval")

    def operator_obstacles(self, entries, name, arguments, retried=None):
        """For a call that nothing else stops. Of the entries that ask, the briefest counts."""

        def asks(entry):
            when = entry.operator_within and entry.needs_approval
            scope = self.scope_for(entry, self.scope(name, arguments))
            return evaluate(when, scope, boolean) if isinstance(when, str) else when

        entry = min(filter(asks, entries), key=lambda one: one.operator_within, default=None)
        if entry is None:
            return []
        if retried and retried.granted_by:
            self.seen["try under its run's operator's yes"] += 1
            return []
        asked = operator_approvals.found(self, name, arguments)
        if asked and asked.approved and not asked.has_lapsed(self.now, entry.operator_within):
            return []
        waits = asked and asked.approved is None and not entry.shadow
        rule = f"{entry.name}.needsApproval"
        return [Obstacle(Reason.APPROVAL_NEEDED, rule, request=asked if waits else NOT_ASKED)]

    def is_paused(self, name, arguments):
        """A group whose `when` gives an error may be the call's, in shadow mode too."""
        scope = self.scope(name, arguments)
        groups = [
            group.name
            for group in self.groups(name)
            if (not group.when if arguments is ANY_CALL else self.applies(group, scope))
        ]
        now = {(g.name, g.when) for g in written_out(self.rules).tools if g.covers_name(name)}
        was_dropped = any(
            name in tools and any((group, when) not in now for when in whens)
            for group, (whens, tools) in self.model.paused.items()
        )
        is_named = not self.model.paused.keys().isdisjoint([name, "*", *groups])
        return not self.tool(name).event and (is_named or was_dropped)

    def listing_obstacles(self, name):
        """A tool stays listed for the sake of a try."""
        if self.is_paused(name, ANY_CALL):
            return [Obstacle(Reason.PAUSED, "paused")]
        obstacles = list(self.obstacles(name, ANY_CALL))
        runs = [call for call in self.chat.calls if call.tool == name and not self.rules.shadow]
        if obstacles and not all(tries.why_not(self, call) for call in runs):
            self.seen["listed for a try"] += 1
            return []
        return obstacles

    def entry_obstacles(self, entries, scope, querying, standing):
        scopes = {entry: self.scope_for(entry, scope) for entry in entries}
        for entry, own in scopes.items():
            yield from self.history_obstacles(entry, own, querying)
        for entry, own in scopes.items():
            yield from self.condition_obstacles(entry, own, querying)
        for entry, own in () if querying else scopes.items():
            yield from self.approval_obstacles(entry, own, standing == Standing.APPROVED)

    def obstacles(self, name, arguments, standing=Standing.APPROVED):
        """Those of the enforced rules."""
        querying, scope = arguments is ANY_CALL, self.scope(name, arguments)
        if not querying and arguments.bad:
            yield Obstacle(Reason.BAD_ARGUMENTS)
            return
        doubtful = [] if querying else self.doubtful_groups(name, arguments)
        for group in doubtful:
            yield Obstacle(Reason.CONDITION_FAILED, f"{group.name}.when")
        entries = [one for one in self.entries(name, arguments) if not one.shadow]
        entries = [one for one in entries if one not in doubtful]
        yield from self.entry_obstacles(entries, scope, querying, standing)
        if standing == Standing.SPENT:
            yield Obstacle(Reason.APPROVAL_NEEDED)

    def on_call(self, name, arguments, standing, retried=None, *, recorded=False):
        if self.is_paused(name, arguments):
            return [Obstacle(Reason.PAUSED, "paused")]
        if standing == Standing.DENIED:
            return [Obstacle(Reason.APPROVAL_DENIED)]
        asked = operator_approvals.found(self, name, arguments)
        if asked and asked.approved is False:
            return [Obstacle(Reason.APPROVAL_DENIED, asked.rule, request=asked)]
        known = name in self.tools or (name and self.rules.unlisted_allowed)
        if not known or self.tool(name).covers or (self.tool(name).event and not recorded):
            return [Obstacle(Reason.UNKNOWN_TOOL)]
        if obstacles := list(self.obstacles(name, arguments, standing)):
            return obstacles
        enforced = [entry for entry in self.entries(name, arguments) if not entry.shadow]
        return self.operator_obstacles(enforced, name, arguments, retried)

    def reports(self, name, arguments, standing, retried=None):
        """For a call that nothing stops: what the first group in shadow mode has against it.

        An error that leaves open what the call is, or what it takes, comes before the rest.
        """
        scope = self.scope(name, arguments)
        for group in (one for one in self.groups(name) if one.shadow):
            if (applies := self.applies(group, scope)) is ERROR:
                return [Obstacle(Reason.CONDITION_FAILED, f"{group.name}.when")]
            history = self.history_obstacles(group, self.scope_for(group, scope), False)
            errors = [one for one in history if one.reason == Reason.CONDITION_FAILED]
            reports = errors or list(self.entry_obstacles([group], scope, False, standing))
            reports = reports or self.operator_obstacles([group], name, arguments, retried)
            if applies and reports:
                self.seen["reported by a shadow group"] += 1
                return reports
        return []

    def duplicate(self, name, arguments, obstacles):
        """The call whose stored result answers this one, if there is one."""
        standing = [one for one in obstacles if one.reason != Reason.APPROVAL_NEEDED]
        standing = [one for one in standing if one.rule != f"{name}.idempotentFor"]
        entries = self.entries(name, arguments)
        rules = {f"{entry.name}.rerun": entry for entry in entries}
        if not standing or any(one.rule not in rules for one in standing):
            return None
        kept = [call for call in self.chat.calls if call.tool == name and call.result is not None]
        kept.sort(key=lambda call: call.result_kept)
        earlier = [
            call
            for place, form in enumerate(arguments.whole_forms())
            for call in [one for one in kept if one.arguments.whole_forms()[place] == form][-1:]
        ]
        if not earlier or not any(entry.keep_result for entry in entries):
            return None
        latest = max(earlier, key=lambda call: call.started)
        refusing = rules[first(standing).rule]
        counts = self.is_run_of(latest, refusing) and self.counts(Run(latest, refusing.name))
        return latest if counts else None

    def reads_outcome(self, call):
        return any(
            entry.keep
            or entry.trust
            or entry.fails_when
            or entry.keep_result
            or any(limit.actual for limit in entry.limits)
            for entry in self.entries_of(call)
        )

    def unfinished(self, tool):
        due = tool.required_before_finish and (
            not tool.required_after
            or any(
                run.outcome != FAILED for name in tool.required_after for run in self.runs_of(name)
            )
        )
        return due and not any(map(self.grants, self.runs_of(tool.name)))
