"""The reference model: one toolset that answers the engine's requests, as plainly as it can.

Its run ids are its own, and its verdicts have no message but what the rules' author wrote.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import count

from msgspec import structs

from tests.contract.model import approvals, events, operator_approvals, outcomes, tries
from tests.contract.model.approvals import Standing
from tests.contract.model.arguments import Arguments
from tests.contract.model.changes import Change, Registry
from tests.contract.model.history import (
    EVERY_NAME,
    FAILED,
    RECORDED,
    UNKNOWN,
    Conversation,
    Invocation,
    Run,
    microseconds,
)
from tests.contract.model.judge import ANY_CALL, NOT_ASKED, Judge, first
from toollatch.core import answers
from toollatch.core._core import Listing
from toollatch.core.answers import HistoryPage, Recorded, Verdict
from toollatch.core.kinds import Reason
from toollatch.errors import FailedPrecondition, NotFound
from toollatch.rules import Rules
from toollatch.values.definitions import written_out

WARNED = ("warned",)  # in place of the warnings' text


def verdict(tool, allowed, obstacle, run="", **more):
    reason, rule, tools, message, request = obstacle
    more |= {"by_operator": True, "approval": request.id} if request else {}
    return Verdict(tool, allowed, run, reason, tools, message, rule=rule, **more)


def shallow_copy(one):
    """Of its fields. What is in `seen` has been seen, even in a dry run."""
    fields = vars(one).items()
    return {name: value.copy() if type(value) in (list, dict) else value for name, value in fields}


class Model:
    """`seen` counts the cases that were met, so that a test can tell that the steps reach each."""

    lists_more = False  # as in `System`

    def __init__(self, rules, clock, retain=None, seen=None):
        self.rules = rules
        self.clock = clock
        self.retain = retain
        self.seen = Counter() if seen is None else seen
        self.conversations = {}
        self.calls = []  # for toolset counts, which outlive conversations
        self.tallies = ()
        self.events = []  # until the comparison takes them
        self.paused = {}  # a name -> each `when` and tool that its entry had when it was paused
        self.registry = Registry()
        self.order = count()
        Change(self, Rules(()), rules).apply()

    def pause(self, name):
        entries = written_out(self.rules).tools
        when = next((one.when for one in entries if one.name == name), "")
        covered = {tool for tool, groups in self.rules.groups_of().items() if name in groups}
        whens, tools = self.paused.get(name, (set(), set()))
        self.paused[name] = whens | {when}, tools | covered

    def execute(self, request):
        judge = self.judge(request.conversation, request.context)
        return getattr(self, type(request).__name__.lower())(judge, request)

    def judge(self, name, context=""):
        judge = Judge(self, self.conversation(name), context)
        outcomes.end_leases(judge)
        return judge

    def judges(self):
        """One for each conversation, and for a new one, which sees only the toolset's counts."""
        return [
            *map(self.judge, list(self.conversations)),
            Judge(self, self.new_conversation(), ""),
        ]

    def take_events(self):
        for chat in self.conversations.values():
            events.announce_doubts(Judge(self, chat, ""))
        taken, self.events = self.events, []
        return taken

    def conversation(self, name):
        now = microseconds(self.clock())
        chat = self.conversations.get(name)
        if chat is None or self.is_gone(chat, now):
            chat = self.conversations[name] = Conversation()
        chat.see_clock(now)
        return chat

    def new_conversation(self):
        chat = Conversation()
        chat.see_clock(microseconds(self.clock()))
        return chat

    def is_gone(self, chat, now):
        if chat.last_write is None:
            return True
        return self.retain is not None and now >= chat.last_write + microseconds(self.retain)

    def arguments_of(self, judge, call):
        return Arguments(call.arguments, call.validated, judge.schema(call.tool), call.schema)

    def find(self, judge, run_id):
        for call in judge.chat.calls:
            if run_id in (call.id, *call.earlier_ids):
                return call
        raise NotFound(run_id)

    def start(self, judge, sent, arguments, request, approval, retried=None):
        chat, position, tool = judge.chat, next(self.order), sent.tool
        call = Invocation(f"run {position}", tool, arguments, request, position, chat.now, chat.now)
        entries = judge.entries(tool, arguments)
        call.groups = tuple(group.name for group in entries[1:])
        call.derived = judge.derived(tool, arguments)
        call.takes = judge.takes(tool, arguments)
        call.key, call.admitted = f"key {position}", chat.now
        call.honoured_for = entries[0].idempotent_for if sent.sends_key else None
        call.plans = tuple(judge.kept.plans(call, entries, judge.scope(tool, arguments)))
        call.group_outcomes = {one.name: UNKNOWN for one in judge.doubtful_groups(tool, arguments)}
        if sent.approved:
            call.approved, call.approval = True, approval
            approvals.cover(chat, approval, [(tool, arguments)])
        if judge.has_lease(call):
            call.lease_ends = chat.now + microseconds(self.rules.lease)
        asked = operator_approvals.found(judge, tool, arguments)
        call.granted_by = (asked,) if asked and asked.approved else ()
        chat.last_write = chat.now
        with events.watching(judge, call.takes, retried or call, judge.scope(tool, arguments)):
            if retried:
                return tries.resume(judge, retried, call)
            chat.calls.append(call)
            self.calls.append(call)
            return call

    def finish(self, judge, call, request, arguments, violation=None, warned=False):
        judge.chat.store_overdue()
        with events.watching(judge, call.takes, call):
            warned |= outcomes.record(judge, call, request, arguments)
        run = request.subject if isinstance(request.subject, str) else call.id
        retryable = not tries.why_not(judge, call)
        return Recorded(
            run, violation, WARNED if warned else (), call.outcome or UNKNOWN, retryable
        )

    def require_tool(self, name):
        takes_any = self.rules.unlisted_allowed or self.rules.shadow
        if not (name and takes_any) and all(tool.name != name for tool in self.rules.tools):
            raise NotFound(name)

    # Requests.

    def query(self, judge, request):
        rules = self.rules
        available, hidden = [], []
        for tool in rules.tools:
            if tool.event or tool.covers:
                continue
            obstacle = first(judge.listing_obstacles(tool.name))
            only_reported = rules.shadow and obstacle.reason != Reason.PAUSED
            if obstacle.reason is None or only_reported:
                available.append(tool.name)
            if obstacle.reason is not None and request.explain:
                hidden.append(verdict(tool.name, only_reported, obstacle))
        unlisted = (rules.unlisted_allowed or rules.shadow) and "*" not in self.paused
        withheld = [tool.name for tool in rules.tools if unlisted and tool.name not in available]
        unfinished = [tool.name for tool in rules.tools if judge.unfinished(tool)]
        user_event = "".join(tool.name for tool in rules.tools if tool.user_message)
        return Listing(
            available, hidden, unfinished, rules.revision, unlisted, withheld, user_event
        )

    def admit(self, judge, request):
        chat = judge.chat
        if not request.dry_run:
            chat.store_overdue()
        calls_before = len(chat.calls)
        before = {one: shallow_copy(one) for one in (self, chat, *chat.calls) if request.dry_run}
        calls = [(call, self.arguments_of(judge, call)) for call in request.calls]
        names = approvals.names_in(chat, calls, request.request_id)
        loaded = [judge.takes(call.tool, arguments) for call, arguments in calls]
        verdicts = []
        for i, call in enumerate(calls):
            judge.loaded, retry = loaded[i], request.request_id and (request.request_id, i)
            verdicts.append(self.admit_one(judge, *call, names[i], retry, request.dry_run))
        if not request.dry_run:
            return verdicts
        self.seen["dry run of several calls"] += len(chat.calls) > calls_before + 1
        for one, fields in before.items():
            vars(one).update(fields)
        return [one if one.replayed else structs.replace(one, run="", key="") for one in verdicts]

    def admit_one(self, judge, call, arguments, name, request, dry_run):
        chat, approved = judge.chat, call.approved
        for one in [one for one in chat.calls if request and one.request == request][-1:]:
            if (one.tool, one.arguments.written) == (call.tool, arguments.written):
                if one.pending and not judge.is_paused(call.tool, arguments):
                    return Verdict(call.tool, True, one.id, replayed=True, key=one.key)
                approved &= not one.approved or one.outcome == FAILED  # a retry is no second yes
        approved &= not any(request and request in one.earlier_requests for one in chat.calls)
        standing = approvals.standing(judge, call, arguments, name)
        if standing == Standing.APPROVED and not approved:
            standing = Standing.UNASKED
        retried = tries.retried(judge, call, arguments)
        if retried and retried.approved and standing != Standing.DENIED:
            self.seen["try under its run's approval"] += standing != Standing.APPROVED
            standing = Standing.APPROVED
        with tries.setting_aside(judge, retried):
            obstacles = judge.on_call(call.tool, arguments, standing, retried)
            reports = [] if obstacles else judge.reports(call.tool, arguments, standing, retried)
        self.seen["try refused by another rule"] += bool(retried and obstacles)
        obstacle = first(obstacles or reports)
        is_final = obstacle.reason in (Reason.PAUSED, Reason.APPROVAL_DENIED)
        if not obstacles or (self.rules.shadow and call.tool and not is_final):
            run = self.start(judge, call, arguments, request, name, retried)
            more = {"wants_result": judge.reads_outcome(run), "key": run.key}
            return verdict(call.tool, True, obstacle, run.id, **more)
        chat.last_write = chat.now
        if obstacle.request is NOT_ASKED and not dry_run:
            made = operator_approvals.make(judge, call.tool, arguments, obstacle.rule)
            obstacle = obstacle._replace(request=made or NOT_ASKED)
        if obstacle.request:
            return verdict(call.tool, False, obstacle)
        if first(obstacles).reason == Reason.APPROVAL_DENIED:
            approvals.deny(chat, name)
        if same := judge.duplicate(call.tool, arguments, obstacles):
            return verdict(
                call.tool, False, first(obstacles), duplicate_of=same.id, result=same.result
            )
        return verdict(call.tool, False, first(obstacles))

    def record(self, judge, request):
        if isinstance(request.subject, str):
            call = self.find(judge, request.subject)
            given = Arguments(request.arguments, request.validated, judge.schema(call.tool))
            arguments = given if given.are_those_of(call.arguments) else ANY_CALL
            return self.finish(judge, call, request, arguments)

        subject = request.subject
        arguments = self.arguments_of(judge, subject)
        retry = (request.request_id, RECORDED) if request.request_id else None
        for call in judge.chat.calls:
            same = (call.tool, call.arguments.written) == (subject.tool, arguments.written)
            if retry and call.request == retry and same:
                return self.finish(judge, call, request, arguments)
        if judge.tool(subject.tool).covers:
            raise NotFound(subject.tool)
        judge.chat.store_overdue()
        self.require_tool(subject.tool)
        standing = approvals.standing(judge, subject, arguments, subject.approval)
        obstacles = judge.on_call(subject.tool, arguments, standing, recorded=True)
        said_no = first(obstacles).reason == Reason.APPROVAL_DENIED and first(obstacles).request
        is_final = said_no or first(obstacles).reason == Reason.PAUSED
        allowed = not obstacles or (self.rules.shadow and not is_final)
        obstacles = obstacles or judge.reports(subject.tool, arguments, standing)
        violation = verdict(subject.tool, allowed, first(obstacles)) if obstacles else None
        unsure = judge.is_unsure(subject.tool, arguments)
        call = self.start(judge, subject, arguments, retry, subject.approval)
        call.honoured_for = None  # its tool never had the key
        return self.finish(judge, call, request, arguments, violation, unsure)

    def settle(self, name, request):
        judge = self.judge(name)
        call, arguments = self.find(judge, request.run), ANY_CALL
        judge.chat.store_overdue()
        if request.arguments is not None:
            arguments = Arguments(request.arguments, "", judge.schema(call.tool))
            if not arguments.are_those_of(call.arguments):
                self.seen["settled with other arguments"] += 1
                raise FailedPrecondition(call.id)
        with events.watching(judge, call.takes, call):
            warned = outcomes.settle(judge, call, request, arguments)
        return Recorded(call.id, None, WARNED if warned else (), request.outcome)

    def usage(self, name, entry, limit, per, free, adjust=None):
        judge = self.judge(name)
        wanted = judge.counting.named(entry, limit, per)
        if not free:
            return judge.counting.used(limit, wanted)
        counting = judge.counting
        with events.watching(judge, [wanted]):
            used = (
                counting.adjust(limit, wanted, adjust) if adjust else counting.free(limit, wanted)
            )
        if not wanted.shared:
            judge.chat.store_overdue()
            judge.chat.last_write = judge.now if used or adjust else judge.chat.last_write
        return used

    def reset(self, judge, request):
        for name in request.tools:
            self.require_tool(name)
        judge.chat.store_overdue()
        for call in *judge.chat.calls, *judge.chat.tallies:
            if not call.pending:
                call.cleared |= {EVERY_NAME} if request.all else set(request.tools)
        if judge.chat.last_write is not None:
            judge.chat.last_write = judge.now

    def expireleases(self, judge, request):
        self.seen["lease swept"] += bool(judge.chat.overdue)
        judge.chat.store_overdue()

    def delete(self, judge, request):
        del self.conversations[request.conversation]

    def history(self, judge, request):
        def age(run):
            return (judge.now - run.time) / 1e6

        runs = [
            answers.Run(run.id, run.tool, run.outcome, age(run), run.reset, run.key)
            for run in (Run(call, call.tool) for call in judge.chat.calls)
        ]
        return HistoryPage(tuple(runs), "")

    def fork(self, name, new_name):
        chat, copy = self.judge(name).chat, self.conversation(new_name)
        if copy.last_write is not None:
            raise FailedPrecondition(new_name)

        def is_remembered(call):
            if RECORDED in (call.request or ()):
                return call.tool == self.rules.user_event
            return call.approved

        copies = {
            call: replace(
                call,
                id=f"run {next(self.order)}",
                group_outcomes=dict(call.group_outcomes),
                key="",
                result=None,
                request=call.request if is_remembered(call) else None,
                copied=True,
            )
            for call in chat.calls
        }

        def copy_of(run):
            return Run(copies[run.call], run.name)

        def copy_write(write):
            inherited = frozenset(map(copy_of, write.inherited))
            return replace(write, run=copy_of(write.run), inherited=inherited)

        copy.calls = list(copies.values())
        copy.kept = {place: copy_write(write) for place, write in chat.kept.items()}
        copy.tallies = tuple(map(replace, chat.tallies))
        copy.decisions = approvals.in_a_fork(chat)
        copy.now = copy.last_write = chat.now
        judge = Judge(self, copy, "")
        for call in copy.calls:
            if call.pending:
                outcomes.end(judge, call, UNKNOWN, copy.now)
                outcomes.count_again(call)

    def register(self, change, cautious):
        """`cautious` is the engine's word, for a change that may be refused and need not be."""
        rules = change.after
        if any((self.retain or math.inf) < (tool.idempotent_for or 0) for tool in rules.tools):
            raise FailedPrecondition("its conversations would be forgotten before their keys")
        self.seen.update(f"refused: {loss}" for loss in change.losses)
        self.seen["refused with caution"] += cautious and not change.losses
        self.seen["change taken"] += not cautious and rules != self.rules
        if change.losses or (cautious and not change.is_safe):
            raise FailedPrecondition(", ".join(change.losses))
        change.apply()
        self.rules = rules
        for chat in self.conversations.values():
            outcomes.reopen_leases(chat)
        return rules.revision
