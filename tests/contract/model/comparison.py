"""Gives each step to the model and to the real thing, and compares their answers."""

import json
import re
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import count
from random import Random
from uuid import UUID

from msgspec import UNSET
from msgspec.structs import replace

from tests.contract.model import inspection, operator_approvals
from tests.contract.model.changes import Change
from tests.contract.model.edits import edited
from tests.contract.model.expressions import ERROR, meaning_of
from tests.contract.model.history import EVERY_KEY
from tests.contract.model.outcomes import Settlement
from tests.contract.model.reference import WARNED, Model
from toollatch.core._core import (
    Admit,
    Call,
    Delete,
    ExpireLeases,
    History,
    Inspect,
    Listing,
    Query,
    Record,
    Reset,
    Settle,
)
from toollatch.core.answers import Recorded, Verdict
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.operations.record import RunRecord
from toollatch.core.operations.usage import Freeing
from toollatch.errors import LatchError
from toollatch.operators import counts
from toollatch.rules import Counts, Scope
from toollatch.v1.operator_pb2 import CountKey

HANDED_ON = True, "", "", "", "", True  # the rest of a Call that is approved, and sends its key
_toolsets = count()  # a system may outlive a scenario, so each has a toolset of its own


def attempt(execute, request):
    try:
        return execute(request)
    except LatchError as error:
        return error


def plain(answer):
    """An answer without the words that the engine writes, since the model writes none."""
    match answer:
        case LatchError():
            return type(answer)
        case list():
            return list(map(plain, answer))
        case Verdict():
            wants_result = answer.wants_result and not answer.replayed  # open if its groups changed
            authored = sorted(set(re.findall(r"Mind \w+\.", answer.message)))
            if answer.reason == Reason.PAUSED:  # of several pauses, it may name any
                answer = replace(answer, rule=answer.rule.rpartition(".")[2])
            return replace(answer, message=authored, cause="", wants_result=wants_result)
        case Recorded(_, violation, warnings):
            return replace(answer, violation=plain(violation), warnings=warnings and WARNED)
        case Listing():
            fields = ["available", "unfinished", "revision", "unlisted_allowed", "withheld"]
            fields += ["user_event"]
            return {name: getattr(answer, name) for name in fields}, plain(list(answer.hidden))
    return answer


def plain_event(event):
    """A count's id is opaque, and no random rule has a `show`."""
    assert not event.get("shown"), event
    event = {name: value for name, value in event.items() if name not in ("count", "shown")}
    return event | {"used": Fraction(event["used"])} if "used" in event else event


def verdicts_in(answer):
    match answer:
        case list():
            return answer
        case Recorded(_, violation) if violation is not None:
            return [violation]
        case Listing():
            return answer.hidden
    return []


def reported(outcome, result, arguments=("", "")):
    """The rest of a Record. Of unknown outcomes, all but one result stand for a tool's error."""
    tool_error = outcome == Outcome.UNKNOWN and result is not None and "null" not in result
    return UNSET if result is None else result, *arguments, tool_error


class Comparison:
    """`seen` counts what happened, so that a test can tell that the steps reach every case."""

    def __init__(self, system, rules, seen=None):
        self.system = system
        self.seen = Counter() if seen is None else seen
        self.toolset = f"toolset-{next(_toolsets)}"
        self.model = Model(rules, system.clock, system.retain, self.seen)
        self.model.lists_more = system.lists_more
        self.run_ids = {}  # every one that was ever given, oldest first
        self.real_names = {"": ""}  # of the model's keys and requests
        self.writes = []
        self.earlier_rules = []
        self.owed = []  # the events of this step, each with whether it is certain
        self.register(rules)
        self.check_events()  # which begins the queue

    def play(self, steps):
        for step in steps:
            if request := self.request_for(step):
                self.execute(request)
            self.check_events()
        for chat in list(self.model.conversations):
            self.history(chat, 0)
            self.inspect(chat)
            self.probe(chat, "")
        self.check_events()

    def request_for(self, step):
        """The step's request, or None once a step of another kind is done."""
        self.seen["steps"] += 1
        return getattr(self, step.action)(*step.arguments)

    def execute(self, request):
        return self.compare(request, attempt(self.system.execute, request))

    def compare(self, request, answer):
        expected = attempt(self.model.execute, request)
        expected = self.with_real_run_ids(request, expected, answer)
        assert plain(answer) == plain(expected), (
            f"{type(request).__name__} answered {plain(answer)}\nand not {plain(expected)}"
        )
        for verdict in verdicts_in(answer):
            assert bool(verdict.message) == bool(verdict.reason), verdict
            self.seen[verdict.reason.name if verdict.reason else "allowed"] += 1
            self.seen["replayed"] += verdict.replayed
            self.seen["duplicate"] += bool(verdict.duplicate_of)
        if isinstance(answer, Recorded):
            self.seen["warned"] += bool(answer.warnings)
            self.seen["overruled"] += answer.outcome != request.outcome
        if isinstance(answer, LatchError):
            self.seen[type(answer).__name__] += 1
        if isinstance(request, Admit | Record):
            self.writes.append(request)
        self.note_events()
        return answer

    def note_events(self):
        """After each request, since the next may give a run another id."""
        for data, call, certain in self.model.take_events():
            if call:
                data |= {"tool": call.tool, "run": call.id, "key": call.key}
            if "approval" in data:
                data["approval"] = self.real_names[data["approval"]]
            self.owed.append((data, certain))

    def check_events(self):
        self.note_events()
        owed, self.owed = self.owed, []
        if not self.system.engine:
            return
        keys = {data["run"]: data["key"] for data, _ in owed if "run" in data}
        found = list(map(plain_event, self.system.take_events(self.toolset)))
        for event in found:
            if event.get("run") in keys:  # of a recorded call, no verdict gave the key
                self.real_name(keys[event["run"]], event["key"])
        for data, certain in sorted(owed, key=lambda one: not one[1]):
            if "key" in data:
                data["key"] = self.real_names.get(data["key"])
            if data in found:
                found.remove(data)
                self.seen[data["type"]] += certain
            else:
                assert not certain, f"The queue lacks {data}\nand has {found}"
        assert not found, f"Nothing caused {found}"

    def with_real_run_ids(self, request, expected, answer):
        """Run ids are opaque: the model takes each new one, as long as it was never used."""

        def adopt(ours, theirs):
            if not ours.run or ours.run in self.run_ids or not theirs.run:
                return ours
            assert theirs.run not in self.run_ids, "an old run was given for a new call"
            self.run_ids[theirs.run] = None
            for run in self.runs(request.conversation):
                if run.id == ours.run:
                    run.id = theirs.run
            return replace(ours, run=theirs.run)

        if isinstance(expected, Recorded) and isinstance(answer, Recorded):
            if expected.violation is not None and answer.violation is not None:
                violation = self.with_real_names(expected.violation, answer.violation)
                expected = replace(expected, violation=violation)
            return adopt(expected, answer)
        if isinstance(expected, list) and isinstance(answer, list):
            return list(map(self.with_real_names, map(adopt, expected, answer), answer))
        return expected

    def with_real_names(self, ours, theirs):
        assert not theirs.key or theirs.key == str(UUID(theirs.key))
        key = self.real_name(ours.key, theirs.key)
        return replace(ours, key=key, approval=self.real_name(ours.approval, theirs.approval))

    def real_name(self, own, real):
        """Keys and requests' ids are opaque too. One that the model has not seen must be new."""
        if real and own not in self.real_names:
            assert real not in self.real_names.values(), f"{real} was given before"
            self.real_names[own] = real
        return self.real_names.get(own, own)

    def runs(self, chat):
        return self.model.conversations[chat].calls if chat in self.model.conversations else []

    def pick(self, chat, which, choice):
        """The id of a run of that kind, if there is one."""
        kinds = {
            "pending": lambda call: call.pending,
            "unknown": lambda call: call.outcome == Outcome.UNKNOWN or call.unknown_groups,
            "settled": lambda call: call.settled,
        }
        if which == "any":  # of another conversation too, or of one that was deleted
            ids = list(self.run_ids)[-16:] or ["no-such-run"]
        elif which == "earlier try":
            ids = [id for call in self.runs(chat) for id in call.earlier_ids]
        else:
            ids = [call.id for call in self.runs(chat) if kinds[which](call)]
        return ids[choice % len(ids)] if ids else None

    def arguments_of(self, chat, run):
        for call in self.runs(chat):
            if run in (call.id, *call.earlier_ids):
                return call.arguments.text, call.arguments.validated
        return None

    # Steps that are one request.

    def query(self, chat, explain, context=""):
        return Query(self.toolset, chat, explain, context)

    def admit(self, chat, calls, request_id, dry_run, context=""):
        rules = self.model.rules
        # It is left open what shadow mode makes of a call that has a group's name.
        groups = [tool.name for tool in rules.tools if tool.covers and rules.shadow]
        calls = [Call("unlisted" if tool in groups else tool, *rest) for tool, *rest in calls]
        return Admit(self.toolset, chat, calls, request_id, dry_run, context)

    def finish(self, chat, which, choice, outcome, call, context="", result=None, mix_up=False):
        """Records a run or, with none of that kind, the call. A mix-up sends its arguments."""
        if not (run := self.pick(chat, which, choice)):
            return self.record(chat, call, outcome, "", context, result)
        again = (not mix_up and self.arguments_of(chat, run)) or (call[1], "")
        return Record(
            self.toolset, chat, run, outcome, "", context, *reported(outcome, result, again)
        )

    def record(self, chat, call, outcome, request_id, context="", result=None):
        said = reported(outcome, result)
        return Record(self.toolset, chat, Call(*call), outcome, request_id, context, *said)

    def retry(self, back):
        return self.writes[-1 - back % len(self.writes)] if self.writes else None

    def reset(self, chat, tools):
        return Reset(self.toolset, chat, tools, all=not tools)

    def delete(self, chat):
        return Delete(self.toolset, chat)

    # Other steps.

    def batch(self, steps):
        requests = [self.request_for(step) for step in steps]
        for request, answer in zip(requests, self.system.execute_all(requests), strict=True):
            self.compare(request, answer)

    def probe(self, chat, arguments, context=""):
        """Tries every tool, to find a wrong state at once. What is hidden must be refused."""
        tools = [tool.name for tool in self.model.rules.tools if not tool.name.startswith("idle")]
        verdicts = [
            self.execute(self.admit(chat, [(tool, arguments, *HANDED_ON)], "", True, context))[0]
            for tool in tools
        ]
        del self.writes[-len(tools) :]
        listing = self.execute(self.query(chat, True, context))
        for verdict in verdicts:
            assert verdict.tool in listing or verdict.reason, (
                f"{verdict.tool} is hidden, not refused"
            )

    def audit(self, chat, key):
        """Asks whether each kept value, and that of one more key, is what the model holds."""
        judge = self.model.judge(chat)
        places = dict.fromkeys([("last", None), ("seen", key), *judge.chat.kept])
        places = [place for place in places if place[1] is not EVERY_KEY]
        held = [judge.kept.held(*place) for place in places]
        values = [write.value if write and write.value is not ERROR else None for write in held]
        calls = [(f"idle_{name}", {"p": key, "i": i}) for i, (name, key) in enumerate(places)]
        keys = sum(value is not None for value in values[1:])
        calls.append(("idle_keys", {}))
        self.execute(self.admit(chat, calls, "", True, {"v": values, "keys": keys}))
        self.writes.pop()

    def history(self, chat, page_size):
        runs, token = [], ""
        while True:
            page = self.system.execute(History(self.toolset, chat, page_size, token))
            assert not page_size or len(page.runs) <= page_size
            runs += page.runs
            if not (token := page.next_page_token):
                break
        expected = self.model.execute(History(self.toolset, chat))
        assert len(runs) == len(expected.runs), f"History answered {runs}\nand not {expected}"
        pairs = zip(expected.runs, runs, strict=True)
        keys = [self.real_name(ours.key, theirs.key) for ours, theirs in pairs]
        expected = [replace(run, key=key) for run, key in zip(expected.runs, keys, strict=True)]
        found, expected = self.with_ages(runs), self.with_ages(expected)
        assert found == expected, f"History answered {found}\nand not {expected}"

    def with_ages(self, runs):
        exact = self.system.follows_clock
        return [replace(run, age=round(run.age, 6) if exact else 0) for run in runs]

    # What operators do, where the system has an engine to do it on.

    def settle(self, chat, which, choice, outcome, found=None):
        """`found` is a result, a context, and arguments to send in place of the run's own."""
        if not (self.system.engine and (run := self.pick(chat, which, choice))):
            return
        result, context, arguments = found or (None, None, None)
        if found and not arguments:
            arguments, _ = self.arguments_of(chat, run) or (None, "")
        known = UNSET if result is None else result, arguments, context
        request = Settle(self.toolset, chat, run, outcome, "", "", *known)
        answer = attempt(self.system.execute, request)
        settlement = Settlement(run, outcome, result, arguments, context)
        expected = attempt(partial(self.model.settle, chat), settlement)
        assert plain(answer) == plain(expected), f"Settle answered {answer!r}\nand not {expected!r}"

    def decide(self, chat, choice, approved):
        judge = self.model.judge(chat)
        if requests := self.system.engine and judge.chat.requests[-3:]:
            request = requests[choice % len(requests)]
            decide = partial(self.system.engine.decide, self.toolset, self.real_names[request.id])
            answer = attempt(decide, approved)
            expected = attempt(partial(operator_approvals.decide, judge, request), approved)
            assert plain(answer) == plain(expected), f"Decide answered {answer!r}, not {expected!r}"

    def inbox(self):
        """Operators see each request that waits, with its arguments, and no other."""
        if not self.system.engine or self.system.retain:  # a request may outlive its conversation
            return
        waiting = [
            one for judge in self.model.judges() for one in operator_approvals.waiting(judge)
        ]
        expected = {self.real_names[one.id]: (one.tool, one.arguments.args) for one in waiting}
        listed, _ = self.system.engine.approvals(self.toolset, "")
        found = {one.id: (one.tool, one.arguments) for one in listed}
        assert found == expected, f"The inbox has {found}\nand not {expected}"

    def pause(self, name):
        if self.system.engine:
            self.system.engine.pause(self.toolset, name, "", "")
            self.model.pause(name)

    def resume(self, choice):
        if paused := sorted(self.model.paused):
            self.system.engine.resume(self.toolset, name := paused[choice % len(paused)])
            del self.model.paused[name]

    def inspect(self, chat):
        if not self.system.engine:
            return
        judge = self.model.judge(chat)
        entries = self.system.execute(Inspect(self.toolset, chat, limit=10_000)).entries
        runs = [entry for entry in entries if isinstance(entry, RunRecord)]
        for call, run in zip(judge.chat.calls, runs, strict=True):
            found, expected = inspection.facts_in(run), inspection.facts_of(call, self.real_names)
            assert found == expected, f"Inspect answered {found}\nand not {expected}"
            if not (self.system.lists_more and judge.tool(call.tool).read_only):
                assert run.doubtful in inspection.may_be_listed(judge, call), f"Listed {run}"
        listed = self.system.execute(Inspect(self.toolset, chat, doubtful_only=True)).entries
        assert [run.id for run in listed if run.doubtful] == [
            run.id for run in runs if run.doubtful
        ]

    def usage(self, chat, choice, values, free, adjust=None):
        limits = [(tool, limit) for tool in self.model.rules.tools for limit in tool.limits]
        if not (self.system.engine and limits):
            return
        tool, limit = limits[choice % len(limits)]
        values = values | {"tool": tool.name}
        per = [values[meaning_of(source)] for source in limit.per]
        whose = chat if limit.scope == Scope.CONVERSATION else ""
        key = CountKey(limit=f"{tool.name}.{limit.name}", per=per, conversation=whose)
        # A count tells failed runs apart by their times, which only this clock makes equal.
        if limit.counts == Counts.ATTEMPTS and not adjust:
            free &= not any(call.settled == Outcome.FAILED for call in self.model.calls)
        if adjust and limit.counts == Counts.RUNNING:
            return

        def used(engine):
            if not free:
                return counts.usage(engine, self.toolset, key, 1, "")[0][0].used
            freeing = Freeing("", "", adjust=adjust and Decimal(adjust))
            return counts.free(engine, self.toolset, key, freeing).used

        answer = attempt(used, self.system.engine)
        usage = partial(self.model.usage, chat, tool, limit, per, free)
        expected = attempt(usage, adjust and Fraction(adjust))
        assert plain(answer) == plain(expected), f"Usage answered {answer!r} and not {expected!r}"

    # What happens to the system.

    def sweep(self, chat):
        if self.system.engine:
            self.system.execute(request := ExpireLeases(self.toolset, chat))
            self.model.execute(request)

    def tick(self, seconds):
        self.system.tick(seconds)

    def register(self, rules):
        change = Change(self.model, self.model.rules, rules)
        if change.is_open:
            return
        answer = attempt(partial(self.system.register, self.toolset), rules)
        expected = attempt(partial(self.model.register, change), isinstance(answer, LatchError))
        assert plain(answer) == plain(expected), f"Register answered {answer!r}, not {expected!r}"
        self.earlier_rules.append(self.model.rules)

    def detour(self, seed):
        """A change by way of rules that have no limits."""
        rules = self.model.rules
        self.register(replace(rules, tools=tuple(replace(tool, limits=()) for tool in rules.tools)))
        self.register(edited(Random(seed), rules, "limits"))

    def roll_back(self, back):
        self.register(self.earlier_rules[-1 - back % len(self.earlier_rules)])

    def edit(self, seed, what="anything"):
        self.register(edited(Random(seed), self.model.rules, what))

    def fork(self, chat, new):
        answer = attempt(partial(self.system.fork, self.toolset, chat), new)
        expected = attempt(partial(self.model.fork, chat), new)
        assert plain(answer) == plain(expected), f"Fork answered {answer!r}"
        if answer is None:
            self.seen["forked"] += 1
            copies = self.system.execute(History(self.toolset, new, 1000)).runs
            assert len(copies) == len(self.runs(new))
            for ours, theirs in zip(self.runs(new), copies, strict=True):
                assert theirs.id not in self.run_ids, "a copy has the id of another run"
                ours.id, self.run_ids[theirs.id] = theirs.id, None
                first = theirs.id.partition(".")[0]
                ids = first, *(f"{first}.{n}" for n in range(2, 1 + len(ours.earlier_ids)))
                ours.earlier_ids = ids if ours.earlier_ids else ()
            for name in list(self.model.conversations[chat].decisions)[-2:]:
                self.execute(self.admit(new, [("a", '{"p": 1}', True, "", "", name)], "", True))
                self.writes.pop()
            if self.model.conversations[new].kept:
                self.audit(new, "never kept")
            self.recall_words(new)

    def recall_words(self, chat):
        """Tries a word that a fork has copied, and sends a message again that it has."""
        for call in [call for call in self.runs(chat) if any(call.words.values())][-1:]:
            self.probe(chat, json.dumps({"p": max(set().union(*call.words.values()))}))
        for call in [call for call in self.runs(chat) if call.request and call.tool == "user"][-1:]:
            self.execute(self.record(chat, ("user", ""), Outcome.SUCCEEDED, call.request[0]))

    def disturb(self):
        """Whatever the system does here, it must come back from its facts to the same state."""
        self.system.disturb(self.toolset, self.model.rules)
