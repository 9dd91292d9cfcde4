"""`==`, `in` and `<` give one answer for two values, wherever each of them came from."""

import json

import pytest

from tests.unit.values.scopes import NOW, compiled, outcome_of, schema_of, value_of
from toollatch.values._values import Bindings

ERROR = None
LONG = 2**53


def answers(form, one, other):
    """The outcomes of a form such as `{} == {}`, over each way in which the two values can come."""
    pair = {"one": one, "other": other}
    bound = {"context": pair, "kept": {("user", None): pair}, "result": json.dumps(pair)}
    literals = [json.dumps(one), json.dumps(other)]
    sources = [
        form.format("args.one", "args.other"),
        form.format("context.one", "kept.user().other"),
        form.format("result.one", "item.other"),
        form.format(f"dyn({literals[0]})", f"dyn({literals[1]})"),
        f"dyn({form.format('args.one', literals[1])})",
        f"dyn({form.format(literals[0], 'context.other')})",
        f"cel.bind(x, args.one, cel.bind(y, {literals[1]}, {form.format('x', 'y')}))",
        f"[context.one].all(x, [args].exists(y, {form.format('x', 'y.other')}))",
    ]
    found = {outcome_of(source, pair, item=pair, **bound) for source in sources}
    return {outcome and json.loads(outcome) for outcome in found}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        *((text, 7, True) for text in ["7", " 7 ", "7.0", "7.00", "+7", "7e0"]),
        ("8", 7, False),
        ("0", 0, True),
        ("0.50", 0.5, True),
        ("19.99", 19.99, True),
        ("19.98", 19.99, False),
        ("007", 7, ERROR),
        ("-07", -7, ERROR),
        ("007", 8, False),
        ("seven", 7, ERROR),
        ("", 0, ERROR),
        ("nan", 7, ERROR),
        ("0.1000000000000000000001", 0.1, ERROR),
        (str(LONG + 1), LONG + 1, True),
        (str(LONG + 1), LONG, False),
        (float(LONG), LONG + 1, False),
        ("yes", True, True),
        ("False", True, False),
        ("maybe", True, ERROR),
        ("7", "7", True),
        ("7", "7.0", False),
        ("a", "A", False),
    ],
)
def test_equality_at_any_depth(one, other, expected):
    assert answers("{} == {}", one, other) == {expected}
    assert answers("{} != {}", other, one) == {None if expected is ERROR else not expected}
    assert answers("{} == {}", [{"a": one}], [{"a": other}]) == {expected}
    assert answers("{} in {}", one, [other]) == answers("{} in {}", [other], [[one]]) == {expected}


@pytest.mark.parametrize(
    ("item", "within", "expected"),
    [
        ("all", [7, "all"], True),
        (7, ["007", "x", "7"], True),
        ("other", [7, "all"], ERROR),
        (7, {"7": 0, "x": 0}, True),
        (8, {"7": 0}, False),
        (7, {"007": 0}, ERROR),
        (7, {"x": 0}, ERROR),
        ("07", {"7": 0}, False),
    ],
)
def test_in(item, within, expected):
    assert answers("{} in {}", item, within) == {expected}


def test_a_sure_difference_outweighs_a_doubt():
    assert answers("{} == {}", ["x", 1], [7, 2]) == answers("{} == {}", ["x"], [7, 2]) == {False}


@pytest.mark.parametrize(
    ("lesser", "greater"),
    [
        ("50.00", "1000.00"),
        ("9", 10),
        ("-10", "-9"),
        ("007", "10"),
        (0.1, "0.1000000000000000000001"),
        ("9" * 30, "1" + "0" * 30),
        (float(LONG), LONG + 1),
        ("2024-01-01T23:00:00+02:00", "2024-01-01T22:00:00Z"),
        ("2024-01-01", "2024-01-01 00:00:00.5"),
        ("2024-01-02T01:00+05:00", "2024-01-01t21:00z"),
        ("9:00", "10:00"),
        ("17:00", "17:00:01"),
        ("23:59:59.5", "24:00"),
    ],
)
def test_order(lesser, greater):
    assert answers("{} < {}", lesser, greater) == answers("{} >= {}", greater, lesser) == {True}
    assert answers("{} > {}", lesser, greater) == answers("{} <= {}", greater, lesser) == {False}


@pytest.mark.parametrize(
    ("one", "other"),
    [("50.0", "50.00"), ("0.1", 0.1), ("2024-01-01", "2024-01-01T01:00+01"), ("09:00", "9:00:00")],
)
def test_neither_is_the_lesser(one, other):
    assert answers("{} <= {}", one, other) == answers("{} >= {}", one, other) == {True}
    assert answers("{} < {}", one, other) == {False}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a", "b"),
        ("$5", "$10"),
        ("1,000", "5"),
        ("1.2.3", "1.10.0"),
        ("inf", 5),
        ("1e99999", 5),
        ("20240101", "2024-01-02"),
        ("09:00", "2024-01-02"),
        ("09:00", 10),
        ("25:00", "09:00"),
        ("24:01", "09:00"),
        ("09:00Z", "10:00"),
        ("2024-02-30", "2024-01-01"),
        ("2024-01-01-05:00", "2024-01-01"),
        ("01/02/2024", "02/01/2023"),
        ("true", False),
    ],
)
def test_what_has_no_order(one, other):
    assert answers("{} < {}", one, other) == answers("{} >= {}", other, one) == {ERROR}


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("args.a < now", "2023-11-14", True),
        ("args.a == now", "2023-11-14T23:13:20.123456+01:00", True),
        ("now in [args.a]", "2023-11-14", False),
        ("args.a != now", "today", ERROR),
        ("args.a != duration('1s')", "1s", ERROR),
        ("bytes(args.a) < b'b'", "a", True),
        ("{'7': 1}[args.a]", 7, 1),
        ("{7: 1}[args.a]", "7", 1),
        ("{7: 1}[?args.a].orValue(0)", "8", 0),
        ("{7: 1}[?args.a].orValue(0)", "007", ERROR),
        ("args.a == {7: 1}", {"7": 1}, True),
        ("args.a[?7].orValue(0)", {"7": 1}, 1),
        ("args.?a[7].orValue(0)", {"7.0": 1}, 1),
        ("cel.bind(o, args.a[?'m'], o.n[7]).orValue(0)", {"m": {"n": {"7": 1}}}, 1),
        ("args.a[?'m'] != optional.of(7)", {"m": "7"}, False),
        ("args.a[?'m'] != null", {}, ERROR),
        ("dyn(args.?a)[0].value()", [5], 5),
        ("args.?b[7].orValue(0)", {}, 0),
        ("args.?a[0].orValue(0)", [5], 5),
        ("dyn({7: 1})[?'7'].orValue(0)", None, 1),
        ("args.?a != optional.of(7)", "7", False),
        ("args.?b == optional.none()", None, True),
        ("args.?b != null", None, ERROR),
        ("args.?a in [dyn(7)]", 7, ERROR),
        ("args.a.sort()", ["10", 9.5, "9.00"], ["9.00", 9.5, "10"]),
        ("args.a.sort()", ["7.0", "7"], ["7", "7.0"]),
        ("args.a.sort()", ["10:00", "9:00"], ["9:00", "10:00"]),
        ("args.a.sort()", ["b", "a"], ["a", "b"]),
        ("args.a.sort()", ["10", "9", "n/a"], ERROR),
        ("args.a.sort()", [], []),
        ("args.a.sortBy(x, x.p)[0].p", [{"p": "10"}, {"p": "9"}], "9"),
        ("args.a.map(x, timestamp(x)).sort()[0] < now", [2 * 10**9, 0], True),
        ("args.a.distinct()", [7, "7", 7.0, "x", [1], ["1"], True, "yes"], [7, "x", [1], True]),
        ("args.a.distinct()", ["7", "7.0", "007"], ["7", "7.0", "007"]),
        ("args.a.distinct()", [7, "007"], ERROR),
        ("math.greatest(args.a)", ["10", "9"], ERROR),
        ("args.a[0] + args.a[1] <= 10", ["1.5", "20"], ERROR),
        ("args.a[0] + args.a[1]", ["W", "20"], "W20"),
        ("string(args.a[0]) + args.a[1]", ["1", "20"], "120"),
    ],
)
def test_the_relatives_of_comparisons(source, value, expected):
    found = outcome_of(source, {"a": value})
    assert found == (None if expected is ERROR else json.dumps(expected))


@pytest.mark.parametrize(
    "source",
    [
        "args.a != context.a && args.a < context.a && !(args.a in [context.a])",
        "math.greatest(args.a, context.a) == context.a",
        "size([args.a, context.a].distinct()) == 2",
        "string(args.b) == '1234567'",
        "'%.1f%% %s'.format([args.b, args.b]) == '1234567.0% 1234567'",
    ],
)
def test_integers_stay_exact_under_the_type_number(source):
    schema = schema_of(a={"type": "number"}, b={"type": "number"})
    assert value_of(source, {"a": LONG, "b": 1234567}, schema=schema, context={"a": LONG + 1})


class TestValuesOfDifferentKinds:
    @pytest.mark.parametrize("value", [None, [7], {"a": 7}, True])
    def test_they_are_unequal(self, value):
        assert value_of("result != 7 && !(result in [7])", result=json.dumps(value)) is True

    def test_a_number_is_no_boolean(self):
        assert value_of("result == false", result="0") is False

    @pytest.mark.parametrize("value", [None, [7], {"a": 7}, True])
    @pytest.mark.parametrize(
        "source",
        ["args.a != context.n", "cel.bind(l, [7], !(args.a in l))", "[args.a].all(x, [x] != [7])"],
    )
    def test_but_an_argument_with_no_type_is_an_error(self, source, value):
        assert outcome_of(source, {"a": value}, context={"n": 7}) is None

    @pytest.mark.parametrize(
        "source",
        [
            "args.a != 7 || args.a == null",
            "args.b != kept.user()",
            "args.?c.orValue(null) != 7",
            "(has(args.c) ? args.c : null) != 7",
        ],
    )
    def test_null_that_is_expected_is_no_error(self, source):
        assert value_of(source, {"a": None, "b": 7}) is True

    @pytest.mark.parametrize("value", [None, ["al"]])
    def test_nor_is_a_kind_that_either_schema_allows(self, value):
        declared = {"type": ["string", "array", "null"]}
        assert value_of("args.a != 'all'", {"a": value}, schema=schema_of(a=declared)) is True
        text = json.dumps({"properties": {"a": declared}})
        scope = Bindings("send", {"a": value}, None, "", NOW, None, None, call_schema=text)
        assert compiled("args.a != 'all'").test(scope)
