"""Limits that hold across conversations, under races and kills."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import grpc
import pytest

from tests.support.sidecar import PATIENCE
from tests.system.faults.caller import payment, serving
from tests.system.faults.test_kill import KILLS, in_threads
from toollatch import Call, Outcome, Reason
from toollatch.core._core import Admit, Record
from toollatch.v1 import latch_pb2 as pb


def rules(budget):
    limits = {
        "once": {"max": 1, "per": ["args.order"], "scope": "toolset"},
        "budget": {"max": budget, "sum": "args.amount", "per": ["args.payer"], "scope": "toolset"},
    }
    return [{"name": "pay", "limits": limits}]


def fits(client, payments):
    """Whether each would be allowed by itself, in a conversation that has no history."""
    probes = [Admit("", "probe", [Call("pay", each)], dry_run=True) for each in payments]
    return [verdict.allowed for [verdict] in client.batch(probes)]


def assert_spent(client, payer, spent, budget):
    left = [budget - spent, budget - spent + 1]
    probes = [{"order": "probe", "payer": payer, "amount": amount} for amount in left]
    assert fits(client, probes) == [True, False], "the count is not the sum of its runs"


class Race:
    BUDGET = 120

    def __init__(self, pool, clients):
        self.pool, self.clients = pool, clients
        self.conversations = map(str, itertools.count())

    def at_once(self, requests):
        together, ways = threading.Barrier(len(self.clients), timeout=PATIENCE), len(self.clients)

        def send(number):
            together.wait()
            return self.clients[number].batch(requests[number::ways])

        answers = [None] * len(requests)
        for number, share in enumerate(self.pool.map(send, range(ways))):
            answers[number::ways] = share
        return answers

    def pay(self, payments):
        """Each in a new conversation. Gives those that were allowed, and how to fail them."""
        admits = [Admit("", next(self.conversations), [Call("pay", each)]) for each in payments]
        allowed, failures = [], []
        for each, admit, [verdict] in zip(payments, admits, self.at_once(admits), strict=True):
            assert verdict.reason == (None if verdict else Reason.LIMIT_REACHED)
            if verdict:
                allowed.append(each)
                failures.append(Record("", admit.conversation, verdict.run, Outcome.FAILED))
        return allowed, failures

    def for_orders_and_a_budget(self, payer, chance):
        orders = [f"{payer} {number}" for number in range(chance.choice([1, 12, 100]))]
        payments = [
            {"order": chance.choice(orders), "payer": payer, "amount": chance.randint(1, 12)}
            for _ in range(48)
        ]
        allowed, failures = self.pay(payments)
        paid, spent = [each["order"] for each in allowed], sum(each["amount"] for each in allowed)
        assert len(set(paid)) == len(paid), "one too many"
        assert spent <= self.BUDGET, "one too many"
        assert all(p["order"] in paid or spent + p["amount"] > self.BUDGET for p in payments)

        # Failures free it all, and then payments that use the budget up exactly all fit.
        assert [each.run for each in self.at_once(failures)] == [each.subject for each in failures]
        orders = paid + [f"{payer} more {number}" for number in range(48 - len(paid))]
        exact = [{"order": order, "payer": payer, "amount": self.BUDGET / 48} for order in orders]
        assert self.pay(exact)[0] == exact
        assert_spent(self.clients[0], payer, self.BUDGET, self.BUDGET)


def run_races(url, heats, env=None, check=Race.for_orders_and_a_budget):
    serve = partial(serving, url, env=env, tools=rules(Race.BUDGET))
    with serve() as (_, first), serve() as (_, second):
        clients = [caller.client for caller in first + second] * 2
        with ThreadPoolExecutor(len(clients)) as pool:
            race, chance = Race(pool, clients), random.Random(1)
            for heat in range(heats):
                check(race, f"payer {heat}", chance)


def test_never_one_too_many_and_none_refused_that_fits(shared_url):
    run_races(shared_url, 12)


def test_one_too_many_without_the_stores_comparison(shared_url, unprotected):
    def for_one_order(race, payer, _):
        allowed, _ = race.pay([{"order": payer, "payer": payer, "amount": 1}] * 48)
        assert len(allowed) == 1, "one too many"

    with pytest.raises(AssertionError, match="one too many"):
        run_races(shared_url, 1000, unprotected, for_one_order)


def pay_and_fail_some(caller, name, tried, stop):
    """Nothing is sent twice, as a retry might mend what a kill had left half done."""
    for number in itertools.count():
        names = [f"{name} {number} {each}" for each in range(20)]
        admits = [pb.Operation(admit=payment(n, order=n, payer="all", amount=1)) for n in names]
        with suppress(grpc.RpcError):
            tried.append(names)
            batch = pb.BatchRequest(operations=admits)
            results = caller.Batch(batch, PATIENCE, wait_for_ready=True).results
            failures = [
                pb.RecordRequest(conversation=n, run=verdict.run, outcome=pb.OUTCOME_FAILED)
                for n, result in zip(names[::2], results[::2], strict=True)
                for verdict in result.admit.verdicts
            ]
            caller.Batch(pb.BatchRequest(operations=[{"record": f} for f in failures]), PATIENCE)
        if stop.is_set():
            return


@pytest.mark.heavy
def test_a_kill_never_parts_a_run_from_its_counts(state):
    budget, chance, tried = 10**9, random.Random(1), []
    with serving(state, tools=rules(budget)) as (sidecar, callers):
        client = callers[0].client
        loads = [
            partial(pay_and_fail_some, caller, number, tried)
            for number, caller in enumerate(callers * 2)
        ]
        with in_threads(loads) as wait_for_more:
            for _ in range(KILLS):
                wait_for_more(12, tried)
                time.sleep(chance.uniform(0, 0.05))
                sidecar.kill()
                sidecar.start()
        spent = 0
        for names in tried:
            histories = [client.conversation(name).history() for name in names]
            counting = [any(run.outcome != Outcome.FAILED for run in h) for h in histories]
            free = fits(client, [{"order": name, "payer": "other", "amount": 1} for name in names])
            assert free == [not each for each in counting]
            spent += sum(counting)
        assert spent
        assert_spent(client, "all", spent, budget)
