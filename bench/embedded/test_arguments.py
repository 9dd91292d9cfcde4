"""What a call's arguments cost, against the standard library's way to fingerprint them."""

import hashlib
import json

import pytest

from bench.embedded.ratios import OURS, SIDES, Comparison
from bench.samples import cmnd_tools, order_arguments
from toollatch import Call, Latch
from toollatch.core._core import Fingerprinter

SIZES = {"150 B": 150, "10 KB": 10_000, "1 MB": 1_000_000}
SHOP = [
    {"name": "get_order"},
    {
        "name": "exchange",
        "prerequisites": [{"tool": "get_order", "same": ["order_id"]}],
        "rerun": "allowedWithDifferentParameters",
        "compareParameters": ["order_id"],
    },
]

pytestmark = pytest.mark.parametrize("side", SIDES)


def standard_fingerprints(calls):
    """Arguments that come as a dict need no parsing."""
    for arguments in calls:
        value = json.loads(arguments) if type(arguments) is str else arguments
        digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
    return digest


def calls_of(size, form):
    """Arguments for different orders, and how many rounds to give them."""
    count = max(1, min(200, 200_000 // SIZES[size]))
    calls = [order_arguments(SIZES[size], order) for order in range(count)]
    return [
        json.dumps(call) if form == "text" else call for call in calls
    ], 10 if count == 1 else 100


@pytest.mark.parametrize("size", SIZES)
def test_fingerprint(measure, size, side):
    calls, rounds = calls_of(size, "text")
    arguments = Fingerprinter(1)

    def ours():
        for text in calls:
            problem = arguments.read(text)
        return problem is None

    target = 5 if size == "150 B" else None
    comparison = Comparison(f"fingerprint, {size}", "loads, dumps, SHA-256", faster=target)
    work = ours if side == OURS else lambda: standard_fingerprints(calls)
    assert measure(comparison, side, work, operations=len(calls), rounds=rounds)


@pytest.mark.parametrize(
    ("size", "form", "width"),
    [
        *(("150 B", "text", width) for width in [8, 1000, 10_000]),
        *((size, form, 64) for size in SIZES for form in ["text", "dict"]),
    ],
)
def test_admit_and_record(measure, size, form, width, side):
    """With `same` and `compareParameters`. Every call is admitted, and succeeds."""
    calls, rounds = calls_of(size, form)
    chat = Latch([*cmnd_tools(width - len(SHOP)), *SHOP], state="memory").conversation("chat")

    def read_the_orders():
        chat.delete()
        for arguments in calls:
            chat.record(Call("get_order", arguments))

    def ours():
        for arguments in calls:
            recorded = chat.record(chat.admit("exchange", arguments).run)
        return recorded.run

    comparison = Comparison(
        f"Admit + Record, {size} of {form}, {width:,} tools",
        "loads, dumps, SHA-256" if form == "text" else "dumps, SHA-256",
        faster=1 if (size, form) == ("150 B", "text") else None,
    )
    work = ours if side == OURS else lambda: standard_fingerprints(calls)
    assert measure(
        comparison, side, work, operations=len(calls), setup=read_the_orders, rounds=rounds
    )


@pytest.mark.parametrize("width", [8, 64, 1000, 10_000])
def test_cmnd_rules_do_not_pay_for_the_others(measure, width, side):
    """The same calls, with and without two other tools that have keyed and timed rules."""
    calls, _ = calls_of("150 B", "text")
    timed = [tool | {"validFor": "1h"} for tool in SHOP]
    others = timed if side == OURS else [{"name": tool["name"]} for tool in SHOP]
    chat = Latch([*cmnd_tools(width - len(SHOP)), *others], state="memory").conversation("chat")

    def work():
        for arguments in calls:
            chat.query()
            recorded = chat.record(chat.admit("tool_2", arguments).run)
        return recorded.run

    comparison = Comparison(
        f"a CMND turn beside other rules, {width:,} tools", "CMND only", cost=1.1, worst_of="CMND"
    )
    assert measure(comparison, side, work, operations=len(calls), setup=chat.delete, rounds=300)
