"""kill -9 at random moments, under load."""

import itertools
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from tests.support.sidecar import eventually
from tests.system.faults.caller import TOOLS, serving
from toollatch import Call, Outcome, Reason, Unavailable
from toollatch.core._core import Admit, Record

KILLS = int(os.environ.get("KILLS", "2"))


def persist(client, requests):
    """Sends a batch again for as long as the store is away."""

    def attempt():
        answers = client.batch(requests)
        return None if any(isinstance(each, Unavailable) for each in answers) else answers

    return eventually(attempt)


def pay_until(client, name, width, paid, stop):
    """Pays order after order in `width` conversations. The client retries across each kill."""
    for order in itertools.count():
        names = [f"{name}-{order // 10}-{number}" for number in range(width)]
        call = Call("pay", {"order": order})
        admits, records = [Admit("", each, [call], f"order {order}") for each in names], []
        for conversation, [verdict] in zip(names, persist(client, admits), strict=True):
            assert verdict.allowed, "a retry was taken for a second payment"
            records.append(Record("", conversation, verdict.run, Outcome.SUCCEEDED))
        assert [each.run for each in persist(client, records)] == [r.subject for r in records]
        paid.append((names, order))
        if stop.is_set():
            return


@contextmanager
def in_threads(loads):
    """Calls each load with an event that is set when the block ends, and raises what they raised.

    Gives a function that waits until each of some lists has grown by a number of items.
    """
    stop = threading.Event()

    def wait_for_more(count, *lists):
        for done, enough in [(done, len(done) + count) for done in lists]:
            eventually(lambda d=done, n=enough: len(d) >= n or any(f.done() for f in futures))

    with ThreadPoolExecutor(len(loads)) as pool:
        futures = [pool.submit(load, stop) for load in loads]
        try:
            yield wait_for_more
        finally:
            stop.set()
        for future in futures:
            future.result()


def assert_paid(client, names, order):
    calls = [Call("pay", {"order": order}), Call("receipt", {"order": order})]
    for again, receipt in client.batch(Admit("", name, calls, dry_run=True) for name in names):
        assert (again.reason, receipt.allowed) == (Reason.SAME_PARAMETERS, True)


@pytest.mark.heavy
def test_no_answered_write_is_lost(state):
    chance, paid, revisions = random.Random(1), [], {}
    with serving(state) as (sidecar, callers):
        client = callers[0].client
        loads = [
            partial(pay_until, caller.client, f"{port}-{width}", width, paid)
            for port, caller in enumerate(callers)
            for width in (1, 200)
        ]
        with in_threads(loads) as wait_for_more:
            for kill in range(KILLS):
                wait_for_more(4, paid)
                tools = [*TOOLS, {"name": f"added-{kill}"}]
                revisions[str(kill)] = client.register(tools, str(kill)).revision
                deleted = client.conversation("deleted")
                assert deleted.admit("pay")
                deleted.delete()
                time.sleep(chance.uniform(0, 0.15))
                sidecar.kill()
                sidecar.start()
        for names, order in paid:
            assert_paid(client, names, order)
        assert deleted.history() == []
        assert {name: client.describe(name).revision for name in revisions} == revisions
    print(f"{KILLS} kills, {sum(len(names) for names, _ in paid):,} payments, none lost")
