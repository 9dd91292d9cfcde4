"""Gives each step to the model and to the real thing, and compares their answers."""

from collections import Counter
from functools import partial
from itertools import count
from random import Random

from msgspec import UNSET
from msgspec.structs import replace

from tests.contract.model.reference import WARNED, Model
from tests.contract.model.value_rules import edited
from toollatch.core.answers import HistoryPage, Recorded, Verdict
from toollatch.core.arguments.call import Call
from toollatch.core.compiled.listing import Listing
from toollatch.core.kinds import Outcome
from toollatch.core.requests import Admit, Delete, History, Query, Record, Reset
from toollatch.errors import LatchError

_toolsets = count()  # a system may outlive a scenario, so each has a toolset of its own


def attempt(execute, request):
    try:
        return execute(request)
    except LatchError as error:
        return error


def plain(answer):
    """An answer without its messages, which the model does not write."""
    match answer:
        case LatchError():
            return type(answer)
        case list():
            return list(map(plain, answer))
        case Verdict():
            wants_result = answer.wants_result and not answer.replayed  # open if its groups changed
            return replace(answer, message="", cause="", wants_result=wants_result)
        case Recorded(run, violation, warnings, outcome):
            return Recorded(run, plain(violation), warnings and WARNED, outcome)
        case Listing():
            fields = ["available", "unfinished", "revision", "unlisted_allowed", "withheld"]
            return {name: getattr(answer, name) for name in fields}, plain(list(answer.hidden))
    return answer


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
        self.model = Model(rules, system.clock, system.retain)
        self.run_ids = {}  # every one that was ever given, oldest first
        self.writes = []
        self.register(rules)

    def play(self, steps):
        for step in steps:
            if request := self.request_for(step):
                self.execute(request)
        for chat in list(self.model.conversations):
            self.history(chat, 0)
            self.probe(chat, "")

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
        return answer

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
            return adopt(expected, answer)
        if isinstance(expected, list) and isinstance(answer, list):
            return list(map(adopt, expected, answer))
        return expected

    def runs(self, chat):
        return self.model.conversations[chat].calls if chat in self.model.conversations else []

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
        wanted = Outcome.UNKNOWN if which == "unknown" else None
        runs = {run.id: run for run in self.runs(chat)}
        ids = [run.id for run in runs.values() if run.outcome == wanted and which != "any"]
        if which != "any" and not ids:
            return self.record(chat, call, outcome, "", context, result)
        # Any run may be of another conversation, or of one that was deleted.
        ids = ids or list(self.run_ids)[-16:] or ["no-such-run"]
        run = ids[choice % len(ids)]
        again = call[1], ""
        if run in runs and not mix_up:
            again = runs[run].arguments.text, runs[run].arguments.validated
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
            self.execute(self.admit(chat, [(tool, arguments, True)], "", True, context))[0]
            for tool in tools
        ]
        del self.writes[-len(tools) :]
        listing = self.execute(self.query(chat, True, context))
        for verdict in verdicts:
            assert verdict.tool in listing or verdict.reason, (
                f"{verdict.tool} is hidden, not refused"
            )

    def history(self, chat, page_size):
        runs, token = [], ""
        while True:
            page = self.system.execute(History(self.toolset, chat, page_size, token))
            assert not page_size or len(page.runs) <= page_size
            runs += page.runs
            if not (token := page.next_page_token):
                break
        expected = self.model.execute(History(self.toolset, chat))
        found, expected = self.with_ages(HistoryPage(runs, "")), self.with_ages(expected)
        assert found == expected, f"History answered {found}\nand not {expected}"

    def with_ages(self, page):
        exact = self.system.follows_clock
        return [replace(run, age=round(run.age, 6) if exact else 0) for run in page.runs]

    def tick(self, seconds):
        self.system.tick(seconds)

    def register(self, rules):
        answer = attempt(partial(self.system.register, self.toolset), rules)
        assert plain(answer) == plain(attempt(self.model.register, rules)), f"Register: {answer!r}"
        self.seen["counts at stake"] += isinstance(answer, LatchError)

    def edit(self, seed):
        self.register(edited(Random(seed), self.model.rules))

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

    def disturb(self):
        """Whatever the system does here, it must come back from its facts to the same state."""
        self.system.disturb(self.toolset, self.model.rules)
