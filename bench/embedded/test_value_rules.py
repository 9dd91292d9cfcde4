"""What rules on values cost: hiding, and decisions as kept values and counts grow."""

import json
from itertools import count

import pytest

from bench.embedded.ratios import OURS, SIDES, Comparison
from bench.samples import cmnd_tools
from toollatch import Call, Latch

FEW, MANY = 100, 100_000
CALLS = 200


@pytest.mark.parametrize("side", SIDES)
def test_query_where_conditions_hide(measure, side):
    condition = {"require": ["context.role == 'manager'"]} if side == OURS else {}
    tools = [*cmnd_tools(56), *({"name": f"manage_{n}", **condition} for n in range(8))]
    chat = Latch(tools, state="memory").conversation("chat", context={"role": "clerk"})
    chat.record(Call("tool_0"))

    def work():
        for _ in range(1000):
            listing = chat.query()
        return listing

    comparison = Comparison("Query where conditions hide 8 tools", "a plain Query", cost=2)
    assert ("manage_0" in measure(comparison, side, work, operations=1000)) == (side != OURS)


@pytest.mark.parametrize("side", SIDES)
def test_a_decision_among_kept_values(measure, side):
    tools = [
        {"name": "list", "keep": {"total": {"each": "result", "key": "item", "value": "item"}}},
        {"name": "refund", "require": ["args.amount <= kept.total(args.order)"]},
    ]
    chat = Latch(tools, state="memory").conversation("chat")
    kept = MANY if side == OURS else FEW
    for first in range(0, kept, FEW):
        assert not chat.record(Call("list"), result=list(range(first, first + FEW))).warnings
    calls = [json.dumps({"order": n * 7919 % kept, "amount": 0}) for n in range(CALLS)]

    def work():
        return all(chat.admit("refund", text, dry_run=True) for text in calls)

    comparison = Comparison(f"a decision with {MANY:,} kept values", f"with {FEW}", cost=1.5)
    assert measure(comparison, side, work, operations=CALLS)


@pytest.mark.parametrize("scope", ["conversation", "toolset"])
@pytest.mark.parametrize("side", SIDES)
def test_a_decision_in_a_full_window(measure, scope, side):
    """Each call comes a second after the last, so one run leaves the window as one comes."""
    runs, seconds = MANY if side == OURS else FEW, count(1_800_000_000)
    now = next(seconds)
    limit = {"max": 10**9, "sum": "args.amount", "window": runs, "scope": scope}
    latch = Latch([{"name": "pay", "limits": {"all": limit}}], state="memory", clock=lambda: now)
    chat = latch.conversation("chat")

    def work(calls=CALLS):
        nonlocal now
        for _ in range(calls):
            now = next(seconds)
            recorded = chat.record(chat.admit("pay", '{"amount": 12.5}').run)
        return recorded.run

    work(runs)
    name = f"Admit + Record with {MANY:,} runs in a {scope} window"
    assert measure(Comparison(name, f"with {FEW}", cost=1.5), side, work, operations=CALLS)
