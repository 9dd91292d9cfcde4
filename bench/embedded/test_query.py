"""Which tools are available, through the public API, against the obvious Python."""

from random import Random

import pytest

from bench.embedded.ratios import OURS, SIDES, Comparison
from bench.samples import cmnd_tools
from toollatch import Call, Latch

WIDTHS = [8, 64, 1000, 10_000]
RUNS = 12

pytestmark = pytest.mark.parametrize("side", SIDES)


def as_frozensets(tools):
    return [(t["name"], frozenset(t["prerequisites"]), t["rerun"] == "disabled") for t in tools]


def comprehension(rules, done):
    return [name for name, needs, once in rules if needs <= done and not (once and name in done)]


def history(tools, random):
    """Names of tools that need no other. The last runs only once, so its run changes the list."""
    free = [tool for tool in tools if not tool["prerequisites"]]
    last = random.choice([tool["name"] for tool in free if tool["rerun"] == "disabled"])
    return [*random.choices([t["name"] for t in free if t["name"] != last], k=RUNS - 1), last]


def chat_after(latch, names, id="chat"):
    chat = latch.conversation(id)
    for name in names:
        chat.record(Call(name))
    return chat


def repeat_query(chat, times):
    for _ in range(times):
        listing = chat.query()
    return listing.available


@pytest.mark.parametrize("width", WIDTHS)
def test_query(measure, width, side):
    tools = cmnd_tools(width)
    names = history(tools, Random(0))
    chat = chat_after(Latch(tools, state="memory"), names)
    rules, done = as_frozensets(tools), frozenset(names)
    times = 1000 if side == OURS else 20_000 // width

    def repeat_comprehension():
        for _ in range(times):
            available = comprehension(rules, done)
        return available

    target = 10 if width == 64 else None
    comparison = Comparison(f"Query, {width:,} tools", "list comprehension", faster=target)
    work = (lambda: repeat_query(chat, times)) if side == OURS else repeat_comprehension
    assert list(measure(comparison, side, work, operations=times)) == comprehension(rules, done)


@pytest.mark.parametrize("width", WIDTHS)
def test_first_query_after_a_write(measure, width, side):
    """Each conversation has a new random history in each round, so no answer can be reused."""
    tools = cmnd_tools(width)
    latch, rules, random = Latch(tools, state="memory"), as_frozensets(tools), Random(0)
    count = 50 if width <= 1000 else 10
    chats, states = [None] * count, [None] * count

    def write():
        for i in range(count):
            *earlier, last = names = history(tools, random)
            latch.conversation(f"chat {i}").delete()
            chats[i], states[i] = chat_after(latch, earlier, f"chat {i}"), frozenset(names)
            assert last in chats[i].query().available
            chats[i].record(Call(last))

    def ours():
        for chat in chats:
            available = chat.query().available
        return available

    def baseline():
        for done in states:
            available = comprehension(rules, done)
        return available

    comparison = Comparison(
        f"first Query after a write, {width:,} tools",
        "list comprehension",
        faster=3 if width == 64 else None,
    )
    work = ours if side == OURS else baseline
    available = measure(comparison, side, work, operations=count, setup=write, rounds=40)
    assert list(available) == comprehension(rules, states[-1])


@pytest.mark.parametrize("width", WIDTHS)
def test_cached_query_on_sqlite(measure, tmp_path, width, side):
    tools = cmnd_tools(width)
    comparison = Comparison(
        f"cached Query on SQLite, {width:,} tools", "in memory", cost=1.1, worst_of="SQLite"
    )
    with Latch(tools, state=tmp_path / "state.db" if side == OURS else "memory") as latch:
        chat = chat_after(latch, history(tools, Random(0)))
        assert measure(
            comparison, side, lambda: repeat_query(chat, 1000), operations=1000, rounds=1000
        )
