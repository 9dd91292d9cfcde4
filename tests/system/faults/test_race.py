"""Many clients on two sidecars that share a store."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sidecar import PATIENCE
from tests.system.faults.caller import serving
from tests.system.faults.relay import COMMIT
from toollatch import Call, Latch, LatchError, Reason
from toollatch.core._core import Admit

# Each of these allows one payment.
RULES = [
    [{"name": "pay", "rerun": "disabled"}],
    [{"name": "other"}, {"name": "pay", "maxRuns": 1}],
    [{"name": "pay", "rerun": "allowedWithDifferentParameters"}],
]


def race(pool, clients, heat):
    """Everyone tries the same payments at once, during a rule change and a delete."""
    kept, deleted = [f"{heat}-{number}" for number in range(20)], f"{heat}-deleted"
    together = threading.Barrier(len(clients) + 2, timeout=PATIENCE)

    def at_once(action, *arguments):
        together.wait()
        return action(*arguments)

    requests = [Admit("", name, [Call("pay")]) for name in (*kept, deleted)]
    one, other = clients[heat % len(clients)], clients[(heat + 2) % len(clients)]
    changes = [
        pool.submit(at_once, one.register, RULES[heat % len(RULES)]),
        pool.submit(at_once, other.conversation(deleted).delete),
    ]
    batches = [pool.submit(at_once, client.batch, requests) for client in clients]
    admitted, errors = Counter(), []
    for batch in batches:
        for request, answer in zip(requests, batch.result(), strict=True):
            if isinstance(answer, LatchError):
                errors.append(answer)
            else:
                admitted[request.conversation] += answer[0].allowed
    assert admitted - Counter([*kept, deleted, deleted]) == {}, "paid twice"
    assert not errors
    assert all(admitted.values())
    for change in changes:
        change.result()
    assert len(one.conversation(deleted).history()) <= 1


def race_for_one_payment(pool, clients, heat):
    """For a store with no comparison. It also spoils histories, so only the yeses are counted."""
    clients[0].register(RULES[0])
    requests = [Admit("", f"{heat}-{number}", [Call("pay")]) for number in range(20)]
    for answers in zip(*pool.map(lambda client: client.batch(requests), clients), strict=True):
        verdicts = [answer[0] for answer in answers if not isinstance(answer, LatchError)]
        assert sum(map(bool, verdicts)) <= 1, "paid twice"


def run_races(url, heats, env=None, check=race):
    with serving(url, env=env) as (_, first), serving(url, env=env) as (_, second):
        clients = [caller.client for caller in first + second] * 2
        with ThreadPoolExecutor(len(clients) + 2) as pool:
            for heat in range(heats):
                check(pool, clients, heat)


def test_no_more_is_admitted_than_the_rules_allow(shared_url):
    run_races(shared_url, 40)


def test_the_race_is_lost_without_the_stores_comparison(shared_url, unprotected):
    with pytest.raises(AssertionError, match="paid twice"):
        run_races(shared_url, 1000, unprotected, race_for_one_payment)


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [
        ("payment", Reason.RUN_LIMIT),
        ("delete and regrowth", Reason.PREREQUISITES_MISSING),
        ("rule change", Reason.UNKNOWN_TOOL),
    ],
)
def test_a_yes_that_is_overtaken_is_decided_again(shared_url, relay, meanwhile, reason):
    tools = [{"name": "a"}, {"name": "b"}, {"name": "pay", "prerequisites": "a", "maxRuns": 1}]
    with (
        Latch(state=relay.url) as slow,
        Latch(tools, state=shared_url) as quick,
        ThreadPoolExecutor() as pool,
    ):
        slow.conversation("raced").record(Call("a"))
        chat = quick.conversation("raced")
        with relay.trap(COMMIT, "raced") as trap:
            overtaken = pool.submit(slow.conversation("raced").admit, "pay")
            trap.wait()
            if meanwhile == "payment":
                assert chat.admit("pay")
            elif meanwhile == "rule change":
                quick.register(tools[:2])
            else:
                chat.delete()
                chat.record(Call("b"))
        assert overtaken.result().reason == reason
