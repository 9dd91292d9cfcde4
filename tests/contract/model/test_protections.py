"""With any one protection taken out of the model, it no longer agrees with the engine.

So the random steps reach each of them, and the comparison would notice an engine that lacked it.
"""

import inspect
import textwrap
from contextlib import contextmanager
from random import Random

import pytest

from tests.contract.model import events, outcomes, tries
from tests.contract.model import operator_approvals as requests
from tests.contract.model.counts import Counting
from tests.contract.model.driver import play
from tests.contract.model.judge import Judge
from tests.contract.model.mixes import correcting_mix, operator_mix, retrying_mix, settling_mix
from tests.contract.model.reference import Model
from tests.contract.model.scenarios import random_scenario
from tests.contract.model.systems import Memory

# What goes wrong without it: the model's function, some of its text, and what to put there.
TRIES = {
    "a repeat gets a new key": (tries.is_refused, "return bool(calls)", "return False"),
    "a try gets a new key": (tries.resume, '"id", ', '"id", "key", '),
    "a try is past the deadline": (tries.why_not, "> deadline", "> 2 * deadline"),
    "a lease outlasts the deadline": (tries.why_not, "judge.rules.lease", "0"),
    "new rules put the deadline back": (tries.why_not, ", call.honoured_for))", ", 1e9))"),
    "a fork tries its parent's run": (tries.why_not, "if call.copied or", "if"),
    "a try does not send its key": (tries.retried, " and asked.sends_key", ""),
    "a try has other arguments": (tries.retried, "arguments.are_all_of(call.arguments) and", ""),
    "a settled run is repeated": (tries.repeated, "!= FAILED", "== UNKNOWN"),
    "a try takes its counts twice": (tries.attempt_of, "== Counts.ATTEMPTS", ""),
    "a try takes no attempt": (tries.attempt_of, "== Counts.ATTEMPTS", "is None"),
    "a try skips the other rules": (
        Model.admit_one,
        "if not obstacles",
        "if retried or not obstacles",
    ),
    "a failed try fails its run": (outcomes.record, "    outcome = UNKNOWN\n", "    pass\n"),
    "an earlier try ends a later": (
        outcomes.record,
        "if request.subject in call.earlier_ids or",
        "if",
    ),
    "an earlier try is settled": (outcomes.settle, "request.run in call.earlier_ids", "False"),
}
AMOUNTS = {
    "the estimate always stands": (Counting.correct, "amounts[take.counts] if is_known else", ""),
    "an error frees the estimate": (Counting.correct, "else take.amount", "else 0"),
    "a late amount is dropped": (Counting.raise_amounts, "amount <= known", "True"),
    "an open run is adjusted": (Counting.adjust, "== SUCCEEDED", "!= FAILED"),
    "the newest run is adjusted": (Counting.adjust, "(one[0].time, ", "(-one[0].time, "),
    "a settlement has other arguments": (
        Model.settle,
        "not arguments.are_those_of(call.arguments)",
        "False",
    ),
    "an actual is not announced": (Model.finish, "judge, call.takes,", "judge, (),"),
    "a settlement's result is not read": (outcomes.settle, "request.result", "None"),
}
OPERATORS = {
    "the host's yes counts": (
        Judge.on_call,
        "if not entry.shadow",
        "if standing != Standing.APPROVED",
    ),
    "a yes is never spent": (requests.found, "call.outcome != FAILED", "False"),
    "a failed run spends its yes": (requests.found, "call.outcome != FAILED", "True"),
    "a yes covers other arguments": (
        requests.found,
        "not arguments.are_all_of(one.arguments)",
        "False",
    ),
    "nothing lapses": (requests.Request.has_lapsed, "return ", "return False and "),
    "a no is forgotten": (Judge.on_call, "asked.approved is False", "False"),
    "a decision is changed": (requests.decide, "request.approved is None", "True"),
    "a fork has its parent's yes": (
        Model.fork,
        "copy.kept =",
        "copy.requests, copy.kept = chat.requests,",
    ),
    "a paused tool runs": (Judge.on_call, "self.is_paused(name, arguments)", "False"),
    "a paused tool is listed": (Judge.listing_obstacles, "self.is_paused(name, ANY_CALL)", "False"),
    "a paused group's tool runs": (Judge.is_paused, ", *groups", ""),
    "shadow mode passes a pause": (Model.admit_one, "(Reason.PAUSED, ", "(None, "),
    "a request is not announced": (requests.make, "events.announce", "False and print"),
}
EVENTS = {
    "a doubt is not announced": (events.announce_doubts, "if True in listed or", "if"),
    "a doubt is announced twice": (events.announce_doubts, "told, call.announced =", "told, _ ="),
    "a sweep announces nothing": (Model.expireleases, "judge.chat.store_overdue()", "pass"),
    "a conflict is not announced": (outcomes.contradict, "events.announce", "False and print"),
    "a count is not announced": (Model.start, "judge, call.takes,", "judge, (),"),
}
THEMES = {
    retrying_mix: TRIES,
    correcting_mix: AMOUNTS,
    operator_mix: OPERATORS,
    settling_mix: EVENTS,
}
CASES = {name: (mix, edit) for mix, edits in THEMES.items() for name, edit in edits.items()}


@contextmanager
def rewritten(function, old, new):
    source, code = textwrap.dedent(inspect.getsource(function)), function.__code__
    assert source.count(old) == 1
    made = {}
    exec(source.replace(old, new), function.__globals__, made)
    function.__code__ = made[function.__name__].__code__
    try:
        yield
    finally:
        function.__code__ = code


def agrees(mix, seed):
    try:
        play(Memory, *random_scenario(Random(seed), mix))
    except AssertionError:
        return False
    return True


@pytest.mark.heavy
@pytest.mark.parametrize("name", CASES)
def test_the_comparison_fails_where(name):
    mix, edit = CASES[name]
    with rewritten(*edit):
        failing = next((seed for seed in range(400) if not agrees(mix, seed)), None)
    assert failing is not None
    assert agrees(mix, failing)
