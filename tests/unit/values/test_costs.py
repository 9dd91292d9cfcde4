"""Work that could stall other conversations is refused, and real policies are far from that."""

import json
from types import SimpleNamespace

import pytest

from tests.unit.values.scopes import compiled, scope, value_of
from toollatch.values import ExpressionError
from toollatch.values._values import Bindings, TimeBudget
from toollatch.values.errors import OutOfTime


def doubling(start, step, times):
    names = [f"v{n}" for n in range(times + 1)]
    source = f"size({names[-1]})"
    for before, name in zip(names[-2::-1], names[:0:-1], strict=True):
        source = f"cel.bind({name}, {step.replace('X', before)}, {source})"
    return f"cel.bind(v0, {start}, {source})"


@pytest.mark.parametrize(
    "source",
    [
        "lists.range(9000).map(i, i) == []",
        "lists.range(args.n).filter(i, true) == []",
        "lists.range(9000).all(i, size(lists.range(1000000)) > 0)",
        "lists.range(9000).all(i, 'a'.matches(r'\\pL{20}'))",
        "'a'.matches(r'\\pL{400}')",
        doubling("'aaaaaaaa'", "X.replace('', X)", 5),
        doubling("[1]", "X + X + X + X + X + X + X + X", 9),
        doubling("[1]", "[X, X, X, X, X, X, X, X].flatten()", 9),
        doubling("'a'", "[X, X, X, X, X, X, X, X, X].join(X)", 9),
    ],
    ids=lambda source: source[:40],
)
def test_too_costly_for_any_values(source):
    with pytest.raises(ExpressionError, match="could take too long"):
        compiled(source)


@pytest.mark.parametrize(
    ("source", "make", "fits", "too_much"),
    [
        ("size(args.a.map(x, x)) > 0", lambda n: list(range(n)), 1000, 5000),
        ("args.a.all(x, x in args.a)", lambda n: list(range(n)), 1000, 9000),
        ("args.a.all(x, x >= 0)", lambda n: list(range(n)), 9999, 10_000),
        ("args.a != []", lambda n: [{"k": "v"}] * n, 25_000, 200_000),
        ("args.a.contains('a')", lambda n: "a" * n, 2 << 20, 9 << 20),
        ("args.a.contains(args.a)", lambda n: "a" * n, 30_000, 1 << 20),
        ("args.a.matches('^[a-z]+(@[a-z]+)?$')", lambda n: "a" * n, 1 << 20, 4 << 20),
        ("args.a.split(' ').all(w, !w.contains('rm'))", lambda n: "ls " * n, 5000, 1 << 20),
        ("args.a.replace('a', args.a) != ''", lambda n: "a" * n, 1000, 10_000),
        ("args.a.all(x, !(-0.5 in args.a))", lambda n: ["0.5"] * n, 100, 500),
        ("args.a.all(x, !(-1 in args.a + []))", lambda n: [0] * n, 200, 1000),
        ("size(args.a.sort()) > 0", lambda n: ["0.5"] * n, 10_000, 60_000),
        ("sum(args.a) > 0", lambda n: [0.1] * n, 10_000, 100_000),
    ],
)
def test_cost_goes_by_the_sizes_of_the_values(source, make, fits, too_much):
    assert value_of(source, {"a": make(fits)}) is True
    with pytest.raises(ExpressionError, match=r"too long|too large|10,000 times"):
        value_of(source, {"a": make(too_much)})


def test_what_is_not_read_costs_nothing():
    arguments = {"a": [{"id": 1, "text": "x" * (9 << 20)}], "b": [[]] * 1_000_000}
    assert value_of("args.a.all(x, x.id == 1) && has(args.b)", arguments) is True


def test_a_kept_value_is_priced_when_it_is_fetched():
    source = "kept.user().map(x, x) != [] || true"
    assert value_of(source, kept={("user", None): [1] * 1000}) is True
    with pytest.raises(ExpressionError, match="could take too long"):
        value_of(source, kept={("user", None): [1] * 9000})


def test_so_is_fetching_it_again_and_again():
    source = "lists.range(9000).all(i, size(kept.user()) > 0)"
    assert value_of(source, kept={("user", None): [1] * 10}) is True
    with pytest.raises(ExpressionError, match="could take too long"):
        value_of(source, kept={("user", None): [1] * 1000})


def test_a_run_ends_at_the_call_back_that_is_one_too_many():
    """`all` passes over errors, so an error alone would not stop it."""
    asked = []

    def kept(name, key):
        asked.append(key)
        return [1] * 1000

    expression = compiled("lists.range(9000).all(i, size(kept.order(i)) > 0)")
    with pytest.raises(ExpressionError, match="could take too long"):
        expression.evaluate(Bindings("refund", {}, None, "", 0, SimpleNamespace(kept=kept), None))
    assert 100 < len(asked) < 1000


def test_a_shops_clause_fits_at_many_times_its_real_size():
    """The largest real order has 5 items, and the largest product 20 variants."""
    source = """
        lists.range(size(args.item_ids)).all(n,
          kept.order(args.order_id).items.exists(bought,
            bought.item_id == args.item_ids[n]
            && args.new_item_ids[n] in kept.product(bought.product_id).variants
            && kept.product(bought.product_id).variants[args.new_item_ids[n]].available))
    """
    items = [{"item_id": f"{n:010}", "product_id": "p", "name": "x" * 200} for n in range(30)]
    variants = {f"{n:010}": {"available": True, "options": {"size": "L"}} for n in range(100)}
    kept = {("order", "o"): {"items": items}, ("product", "p"): {"variants": variants}}
    ids = [item["item_id"] for item in items[:16]]
    assert value_of(source, {"order_id": "o", "item_ids": ids, "new_item_ids": ids}, kept=kept)


@pytest.mark.parametrize(
    ("source", "bound"),
    [
        ("size(args.a.map(x, x))", {"args": {"a": list(range(1000))}}),
        ("args.a", {"args": {"a": [[]] * 50_000}}),
        ("has(result.a)", {"result": json.dumps({"a": [[]] * 200_000})}),
    ],
)
@pytest.mark.heavy
def test_the_calls_of_one_request_share_a_budget(source, bound):
    expression, budget = compiled(source), TimeBudget()
    with pytest.raises(OutOfTime, match="used up their time"):
        for _ in range(1024):
            expression.evaluate(scope(**bound, budget=budget))
    expression.evaluate(scope(**bound, budget=TimeBudget()))


def test_a_full_request_of_ordinary_calls_fits_however_slow_the_machine():
    sources = ["args.n > 0 && args.n <= kept.user().limit", "args.unit in ['USD', 'EUR']"] * 2
    budget, kept = TimeBudget(), {("user", None): {"limit": 5000}}
    for number in range(1, 1025):
        bindings = scope({"n": number, "unit": "USD"}, kept=kept, budget=budget)
        assert all(compiled(source).test(bindings) for source in sources)
