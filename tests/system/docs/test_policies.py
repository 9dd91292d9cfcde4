"""The policies and recipes that are shown without a scenario refuse what a reader expects."""

import re

import pytest

from tests.system.docs.pages import README, ROOT, blocks
from toollatch import Call, Latch, Outcome

EXPRESSIONS = ROOT / "docs/reference/expressions.md"
CONTEXT = {"customer": "ada", "roles": []}


def refund(amount=50, order="W7"):
    return Call("refund", {"order_id": order, "amount": amount})


def after_a_look(latch, conversation, order="W7"):
    """The shop finds an order in any letter case."""
    chat = latch.conversation(conversation, context=CONTEXT)
    with chat.call("get_order", {"order_id": order}) as guard:
        guard.result = {"order_id": "W7", "total": 50, "status": "delivered"}
    return chat


@pytest.fixture(
    params=[README, EXPRESSIONS, ROOT / "docs/guide/writing-rules.md"], ids=lambda page: page.name
)
def latch(request):
    return Latch(blocks(request.param, "yaml")[0], state="memory")


@pytest.mark.parametrize("amount", [50.01, "1000.00", 0, -5, "NaN", "all", None, [5]])
def test_a_refund_is_an_amount_within_the_total(latch, amount):
    verdicts = after_a_look(latch, "c").admit_all([refund(amount), refund()])
    assert list(map(bool, verdicts)) == [False, True]


@pytest.mark.parametrize("outcome", [Outcome.SUCCEEDED, Outcome.UNKNOWN])
def test_an_order_is_refunded_once(latch, outcome):
    chat = after_a_look(latch, "c")
    first, second = chat.admit_all([refund(), refund(49)])
    assert (first.allowed, second.allowed) == (True, False)
    chat.record(first.run, outcome)
    for conversation, order in ("c", "W7"), ("c", "w7"), ("another", "W7"):
        assert not after_a_look(latch, conversation, order).admit_all([refund(1, order)])[0]


def prices(*numbers):
    return {"lines": [{"price": number} for number in numbers]}


@pytest.mark.parametrize(
    ("recipe", "good", "bad"),
    [
        ("An optional argument", [{}, {"tip": 5}], [{"tip": 20}, {"tip": -90}, {"tip": "NaN"}]),
        ("Text of one form", [{"id": "#W1234567"}], [{"id": "#W1234567\n"}, {"id": "x#W1234567"}]),
        (
            "One address, at one domain",
            [{"to": "Al.B+c@Example.com"}],
            [
                {"to": to}
                for to in (
                    "eve@y.test, al@example.com",
                    "eve@y.test\nal@example.com",
                    "eve%y.test@example.com",
                    "al@example.com.y.test",
                    "al@example-com",
                    ["al@example.com"],
                )
            ],
        ),
        ("Two lists, pair by pair", [{"old": [1], "new": [2]}], [{"old": [1], "new": [2, 1]}]),
        ("An exact total", [prices(499.9, 0.1)], [prices(500, 0.01), prices(900, -400)]),
        ("An exact difference", [{"price": 5, "discount": 4.9}], [{"price": 0, "discount": -5}]),
        ("A product", [{"price": 2.5, "quantity": 200}], [{"price": 900, "quantity": -1}]),
    ],
)
def test_recipes(recipe, good, bad):
    condition = re.search(rf"^\| {recipe} \| `(.*?)`", EXPRESSIONS.read_text("utf-8"), re.M)[1]
    rules = [{"name": "a", "require": condition.replace(r"\|", "|")}]
    chat = Latch(rules, state="memory").conversation("c")
    assert [arguments for arguments in good + bad if chat.admit("a", arguments)] == good
