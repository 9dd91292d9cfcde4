"""The reference model: one toolset that answers the engine's requests, as plainly as it can.

Its run ids are its own, and its verdicts have no message.
"""

import json
from dataclasses import replace
from itertools import count

from msgspec import structs

from tests.contract.model.arguments import Arguments
from tests.contract.model.expressions import ERROR, as_key, as_list, boolean, evaluate
from tests.contract.model.history import (
    EVERY_KEY,
    EVERY_NAME,
    FAILED,
    SUCCEEDED,
    UNKNOWN,
    Conversation,
    Invocation,
    Run,
)
from tests.contract.model.judge import ANY_CALL, Judge, counts_of, first, microseconds
from toollatch.core import answers
from toollatch.core.answers import HistoryPage, Recorded, Verdict
from toollatch.core.compiled.listing import Listing
from toollatch.errors import FailedPrecondition, NotFound

REFUSALS_ON_RECORD = 20  # between two runs
WARNED = ("warned",)  # in place of the warnings' text


def verdict(tool, allowed, obstacle, run="", **more):
    return Verdict(tool, allowed, run, obstacle.reason, obstacle.tools, rule=obstacle.rule, **more)


class Model:
    def __init__(self, rules, clock, retain=None):
        self.rules = rules
        self.clock = clock
        self.retain = retain
        self.conversations = {}
        self.everyones_calls = []  # for toolset counts, which outlive conversations
        self.order = count()

    def execute(self, request):
        judge = self.judge(request.conversation, request.context)
        return getattr(self, type(request).__name__.lower())(judge, request)

    def judge(self, name, context=""):
        return Judge(self.rules, self.conversation(name), context, self.everyones_calls)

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
            return not chat.deleted
        return self.retain is not None and now >= chat.last_write + microseconds(self.retain)

    def arguments(self, judge, tool, text, validated=""):
        return Arguments(text, validated, json.loads(judge.tool(tool).data).get("parameters"))

    # Facts.

    def start(self, judge, tool, arguments, request):
        chat, position = judge.chat, next(self.order)
        call = Invocation(f"run {position}", tool, arguments, request, position, chat.now)
        call.groups = tuple(group.name for group in judge.entries(tool, arguments)[1:])
        call.takes = judge.takes(tool, arguments)
        call.group_outcomes = {one.name: UNKNOWN for one in judge.doubtful_groups(tool, arguments)}
        if judge.has_lease(call):
            call.lease_ends = chat.now + microseconds(self.rules.lease)
        chat.refusals = 0
        chat.calls.append(call)
        self.everyones_calls.append(call)
        chat.last_write = chat.now
        return call

    def end(self, chat, call, outcome):
        if call.pending:
            call.ended, call.time = next(self.order), chat.now
        if call.outcome != outcome:
            call.outcome = outcome
            chat.last_write = chat.now

    def expire_leases(self, judge):
        for call in filter(judge.lease_is_over, judge.chat.calls):
            self.end(judge.chat, call, UNKNOWN)

    def require_tool(self, name):
        takes_any = self.rules.unlisted_allowed or self.rules.shadow
        if not (name and takes_any) and all(tool.name != name for tool in self.rules.tools):
            raise NotFound(name)

    # What an outcome brings with it.

    def finish(self, judge, call, request, arguments):
        """Ends the call as failsWhen decides, and keeps its values. Gives outcome and warnings."""
        scope = judge.scope(call.tool, arguments, request.result)
        entries = judge.entries_of(call)
        outcome = request.outcome
        judged = outcome == SUCCEEDED or (outcome == UNKNOWN and request.tool_error)
        failures = {
            entry: evaluate(entry.fails_when, scope, boolean)
            if request.result is not None
            else ERROR
            for entry in entries
            if entry.fails_when and judged
        }
        whole = [failed for entry, failed in failures.items() if not entry.when]
        outcome = UNKNOWN if ERROR in whole else FAILED if True in whole else outcome
        if call.outcome == request.outcome == SUCCEEDED:
            outcome, whole = SUCCEEDED, []
        if call.outcome not in (None, UNKNOWN, outcome):
            raise FailedPrecondition(call.id)
        self.expire_leases(judge)
        is_new = call.outcome != outcome
        self.end(judge.chat, call, outcome)
        if is_new:
            call.lease_ends = None
        warned = ERROR in whole
        if is_new and outcome == SUCCEEDED:
            for entry, failed in failures.items():
                if failed and entry.name not in call.group_outcomes:
                    call.group_outcomes[entry.name] = UNKNOWN if failed is ERROR else FAILED
                    warned |= failed is ERROR
            for entry in entries:
                run = Run(call, entry.name)
                if run.outcome != SUCCEEDED or run.reset:
                    continue
                for keep in entry.keep:
                    warned |= self.keep(judge.chat, run, keep, scope)
                if entry.keep_result:
                    call.result, call.result_kept = request.result, next(self.order)
        return {"outcome": outcome, "warnings": WARNED if warned else ()}

    def keep(self, chat, run, keep, scope):
        """Says whether there was an error."""
        items = evaluate(keep.each, scope, as_list) if keep.each else [None]
        writes = []
        for item in () if items is ERROR else items:
            scope = replace(scope, item=item)
            key = evaluate(keep.key, scope, as_key) if keep.key else None
            writes.append((key, evaluate(keep.value, scope)))
        if items is ERROR or any(key is ERROR for key, _ in writes):
            writes = [(EVERY_KEY, ERROR)]
        for key, value in writes:
            chat.keep(keep.name, key, value, run)
        return any(value is ERROR for _, value in writes)

    # Requests.

    def query(self, judge, request):
        rules = self.rules
        available, hidden = [], []
        for tool in rules.tools:
            if tool.event or tool.covers:
                continue
            obstacle = first(judge.obstacles(tool.name, ANY_CALL))
            if obstacle.reason is None or rules.shadow:
                available.append(tool.name)
            if obstacle.reason is not None and request.explain:
                hidden.append(verdict(tool.name, rules.shadow, obstacle))
        unlisted = rules.unlisted_allowed or rules.shadow
        withheld = [tool.name for tool in rules.tools if unlisted and tool.name not in available]
        unfinished = [tool.name for tool in rules.tools if judge.unfinished(tool)]
        return Listing(available, hidden, unfinished, rules.revision, unlisted, withheld)

    def admit(self, judge, request):
        self.expire_leases(judge)
        chat = judge.chat
        before = len(chat.calls), len(self.everyones_calls), chat.last_write, chat.refusals
        verdicts = [
            self.admit_one(judge, call, (request.request_id, i) if request.request_id else None)
            for i, call in enumerate(request.calls)
        ]
        if not request.dry_run:
            return verdicts
        del chat.calls[before[0] :], self.everyones_calls[before[1] :]
        chat.last_write, chat.refusals = before[2:]
        return [one if one.replayed else structs.replace(one, run="") for one in verdicts]

    def admit_one(self, judge, call, request):
        arguments = self.arguments(judge, call.tool, call.arguments, call.validated)
        chat, approved = judge.chat, call.approved
        for one in [one for one in chat.calls if request and one.request == request][-1:]:
            if (one.tool, one.arguments.written) == (call.tool, arguments.written):
                if one.pending:
                    return Verdict(call.tool, True, one.id, replayed=True)
                approved &= not one.approved or one.outcome == FAILED  # one approval, one run
        obstacles = judge.on_call(call.tool, arguments, approved)
        if not obstacles or (self.rules.shadow and call.tool):
            run = self.start(judge, call.tool, arguments, request)
            run.approved = approved
            return verdict(
                call.tool, True, first(obstacles), run.id, wants_result=judge.reads_outcome(run)
            )
        chat.refusals += 1
        if chat.refusals <= REFUSALS_ON_RECORD:
            chat.last_write = chat.now
        if same := judge.duplicate(call.tool, arguments, obstacles):
            return verdict(
                call.tool, False, first(obstacles), duplicate_of=same.id, result=same.result
            )
        return verdict(call.tool, False, first(obstacles))

    def record(self, judge, request):
        if isinstance(request.subject, str):
            for call in judge.chat.calls:
                if call.id == request.subject:
                    given = self.arguments(judge, call.tool, request.arguments, request.validated)
                    arguments = given if given.are_those_of(call.arguments) else ANY_CALL
                    return Recorded(call.id, **self.finish(judge, call, request, arguments))
            raise NotFound(request.subject)

        subject = request.subject
        arguments = self.arguments(judge, subject.tool, subject.arguments, subject.validated)
        retry = (request.request_id, "recorded") if request.request_id else None
        for call in judge.chat.calls:
            same = (call.tool, call.arguments.written) == (subject.tool, arguments.written)
            if retry and call.request == retry and same:
                return Recorded(call.id, **self.finish(judge, call, request, arguments))
        self.require_tool(subject.tool)
        if judge.tool(subject.tool).covers:
            raise NotFound(subject.tool)
        self.expire_leases(judge)
        obstacles = judge.on_call(subject.tool, arguments, subject.approved, recorded=True)
        violation = (
            verdict(subject.tool, self.rules.shadow, first(obstacles)) if obstacles else None
        )
        call = self.start(judge, subject.tool, arguments, retry)
        unsure = judge.is_unsure(subject.tool, arguments)
        recorded = Recorded(call.id, violation, **self.finish(judge, call, request, arguments))
        return structs.replace(recorded, warnings=WARNED) if unsure else recorded

    def reset(self, judge, request):
        for name in request.tools:
            self.require_tool(name)
        for call in judge.chat.calls:
            if not call.pending:
                call.cleared |= {EVERY_NAME} if request.all else set(request.tools)
        judge.chat.drop_cleared_values()
        if judge.chat.last_write is not None:
            judge.chat.last_write = judge.now

    def delete(self, judge, request):
        old, new = judge.chat, self.new_conversation()
        new.deleted = old.deleted or old.last_write is not None
        self.conversations[request.conversation] = new

    def history(self, judge, request):
        runs = [
            answers.Run(run.id, run.tool, run.outcome, (judge.now - run.time) / 1e6, run.reset)
            for run in (Run(call, call.tool) for call in judge.chat.calls)
        ]
        return HistoryPage(tuple(runs), "")

    def fork(self, name, new_name):
        chat, copy = self.conversation(name), self.conversation(new_name)
        if copy.last_write is not None:
            raise FailedPrecondition(new_name)
        copies = {
            call: replace(
                call,
                id=f"run {next(self.order)}",
                group_outcomes=dict(call.group_outcomes),
                result=None,
                request=call.request if call.approved else None,  # an approval stays spent
            )
            for call in chat.calls
        }
        copy.calls = list(copies.values())
        copy.kept = {
            place: (value, Run(copies[run.call], run.name))
            for place, (value, run) in chat.kept.items()
        }
        copy.now = copy.last_write = chat.now
        for call in copy.calls:
            if call.pending:
                self.end(copy, call, UNKNOWN)

    def register(self, rules):
        """Refuses rules that would lose live toolset counts without saying so."""
        old, new = (
            {(tool.name, limit.name): (tool, limit) for tool in one.tools for limit in tool.limits}
            for one in (self.rules, rules)
        )
        carried = [counts_of(*one) for one in new.values()]
        newcomers = [limit for name, (_, limit) in new.items() if name not in old and not limit.was]
        judge = Judge(self.rules, self.new_conversation(), "", self.everyones_calls)
        for name, one in old.items():
            if counts_of(*one) not in carried and judge.has_live_counts(*one):
                heirs = [new[name][1]] if name in new else newcomers
                if not all(heir.start_afresh for heir in heirs):
                    raise FailedPrecondition(name)
        self.rules = rules
        return rules.revision
