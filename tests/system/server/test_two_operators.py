"""Operators and agents at once, through two sidecars that share a store."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random
from threading import Barrier, Event

import pytest

from tests.support.sidecar import PATIENCE, Sidecar
from toollatch import Call, Client, FailedPrecondition, Outcome
from toollatch_sidecar.cli.operators import gather

DAILY = {"max": 100, "sum": "args.amount", "per": ["args.order"], "scope": "toolset"}
TOOLS = [{"name": "look"}, {"name": "refund", "limits": {"daily": DAILY}}]


@pytest.fixture
def clients(shared_url):
    with ExitStack() as stack:
        sidecars = [stack.enter_context(Sidecar(state=shared_url)) for _ in range(2)]
        clients = [stack.enter_context(Client(one.address, timeout=PATIENCE)) for one in sidecars]
        clients[0].register(TOOLS)
        yield clients


def refund(order, amount=10):
    return Call("refund", {"order": order, "amount": amount})


def race(clients, method, *requests):
    """The name of the operator who won, and what the other was told."""
    barrier = Barrier(2)

    def send(client, by, fields):
        barrier.wait()
        try:
            reply = client.operate(method, by=by, note=f"{by} knows", **fields)
        except FailedPrecondition as error:
            return by, str(error)
        return by, "".join(getattr(reply, "warnings", ()))

    with ThreadPoolExecutor() as pool:
        (winner, nothing), (_, told) = sorted(
            pool.map(send, clients, ["desk-1", "desk-2"], requests), key=lambda one: one[1]
        )
    assert nothing == ""
    return winner, told


def test_pages_from_both_have_each_refund_once_while_agents_write(clients):
    ids, done = [f"c{number}" for number in range(420)], Event()

    def write(client, seed):
        dice = Random(seed)
        while not done.is_set():
            client.conversation(dice.choice(ids)).record(Call("look"))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda id: clients[0].conversation(id).record(refund(id)), ids))
        agents = [pool.submit(write, client, seed) for seed, client in enumerate(clients)]
        found, token = [], ""
        try:
            while True:
                clients.reverse()
                page = clients[0].operate("Search", filter={"tool": "refund"}, page_token=token)
                found += [entry.conversation for entry in page.entries]
                if not (token := page.next_page_token):
                    break
        finally:
            done.set()
        for agent in agents:
            agent.result()
    assert sorted(found) == sorted(ids)


def test_of_two_operators_at_once_one_wins_and_the_other_is_told(clients):
    for order in range(10):
        chat = clients[0].conversation(f"c{order}")
        run = {"conversation": chat.id, "run": chat.record(refund(order), Outcome.UNKNOWN).run}
        outcomes = Outcome.SUCCEEDED, Outcome(1 + order % 2)
        winner, told = race(clients, "Settle", *(run | {"outcome": one} for one in outcomes))
        assert f"by '{winner}', with the note '{winner} knows'" in told

        chat.record(refund(order))
        count = {"limit": "refund.daily", "per": [str(order)]}
        seen = clients[1].operate("Usage", count=count).counts[0].used
        free = {"count": count, "seen": seen, "not_freed_since": {}}
        winner, told = race(clients, "Free", free, free)
        assert f"by '{winner}', with the note '{winner} knows'" in told
        [use] = clients[0].operate("Usage", count=count).counts
        assert (use.used, use.last_free.free.amount, use.last_free.free.by) == ("0", seen, winner)


def test_a_dry_run_stores_nothing(clients):
    def stored():
        kinds = ("Export", "entries"), ("ListConversations", "conversations"), ("Usage", "counts")
        return [gather(clients[1], method, items, 0, "") for method, items in kinds]

    clients[0].conversation("c").record(refund(1))
    before = stored()
    for id in "c", "new":
        chat = clients[0].conversation(id)
        calls = [refund(1), refund(2), refund(1, 91), Call("look", approval="ask-1")]
        assert list(map(bool, chat.admit_all(calls, dry_run=True))) == [True, True, False, False]
        assert [bool(chat.admit_all([call], dry_run=True)[0]) for call in calls[1:3]] == [1, 0]
    assert stored() == before
