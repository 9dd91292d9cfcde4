"""What expressions mean, and each way in which the library alone would give a wrong yes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.unit.values.scopes import compiled, outcome_of, schema_of, scope, value_of
from toollatch.errors import DataLoss
from toollatch.values import ExpressionError, library
from toollatch.values.added import ADDED
from toollatch.values.functions import Function

INTEGER, NUMBER, STRING = {"type": "integer"}, {"type": "number"}, {"type": "string"}


class InDoubt(ExpressionError):
    """As a history raises for a kept value that an open run would write."""


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("args.amount", 20),
        ("args['amount'] + 1", 21),
        ("context.user", "ada"),
        ("tool", "refund"),
        ("result.total", 10.5),
        ("item.id", 3),
        ("now", "2023-11-14T22:13:20.123456Z"),
        ("now - timestamp('2023-11-14T22:13:00Z')", "20.123456s"),
        ("now.getHours('Europe/Paris')", 23),
        ("2.5", 2.5),
        ("3.0", 3),
        ("null", None),
        ("{'b': 1.0, 'a': [result.total, null]}", {"a": [10.5, None], "b": 1}),
        ("cel.bind(x, args.amount, x * x)", 400),
        ("lists.range(3).map(i, i * 2).reverse()", [4, 2, 0]),
        ("math.greatest(args.amount, 7)", 20),
        ("args.?absent.orValue('none')", "none"),
        ("'a,b'.split(',').join('-').upperAscii()", "A-B"),
        ("[1].map(args, args + 1)", [2]),
    ],
)
def test_values(source, expected):
    bound = {"context": {"user": "ada"}, "result": '{"total": 10.5}', "item": {"id": 3}}
    assert outcome_of(source, {"amount": 20}, **bound) == json.dumps(expected)


@pytest.mark.parametrize("source", ["1", "'true'", "args.yes", "null", "[true]", "args.one"])
def test_only_true_is_a_yes(source):
    with pytest.raises(ExpressionError, match="neither true nor false"):
        compiled(source).test(scope({"yes": "true", "one": 1}))


def test_an_error_is_not_taken_for_text():
    assert outcome_of("args.a + ''", {}) is None
    assert value_of("args.a + ''", {"a": "UNKNOWN: text"}) == "UNKNOWN: text"


@pytest.mark.parametrize(
    "source", ["dyn(b'a')", "dyn({1: 2})", "dyn(int)", "[optional.of(1)]", "1.0 / 0.0"]
)
def test_what_json_cannot_hold_is_an_error(source):
    assert outcome_of(source) is None


@pytest.mark.parametrize(
    "source",
    [
        "{'a': args.?a}",
        "[args[?'a'], timestamp(0)]",
        "args.m[?'k'] == timestamp(0)",
        "{'a': args.?a} != {'a': args.?b}",
        "kept.order({'a': args.?a})",
        "sum([1].map(x, {'a': optional.of(args.?a).value()}))",
        "cel.bind(o, [{'a': args.?a}].first(), o == o)",
    ],
)
def test_an_optional_never_reaches_python_where_it_could_crash_the_library(source):
    with pytest.raises(ExpressionError, match="an optional where a value is needed"):
        value_of(source, {"a": 1, "m": {}})


@pytest.mark.parametrize(
    "source",
    [
        "{?'a': args.?a, ?'b': args.?b}.map(k, args[k])",
        "[args.?m.?x.y.or(args.?b).orValue(1)]",
        "[args.?a, args.?b].filter(o, o.hasValue()).map(o, o.value())",
        "[?args.?a, ?args.?b].sort()",
        "[?args.?a.optMap(x, x), ?args.?m.?k]",
    ],
)
def test_one_that_was_unwrapped_does(source):
    assert value_of(source, {"a": 1, "m": {}}) == [1]


class TestVariables:
    def test_no_context_is_an_empty_one(self):
        assert value_of("has(context.user)") is False

    @pytest.mark.parametrize(
        "context", ["[]", "null", "{", '{"a": "%s"}' % ("é" * 40_000)], ids=len
    )
    def test_a_bad_context_is_an_error_only_where_it_is_read(self, context):
        assert outcome_of("has(context.user)", context=context) is None
        assert value_of("tool != ''", context=context) is True

    def test_a_context_that_is_not_known_is_not_an_empty_one(self):
        with pytest.raises(ExpressionError, match="the context is not known"):
            value_of("has(context.user)", context=None)

    def test_changing_a_value_does_not_change_the_next(self):
        value_of("context.roles", context={"roles": ["a"]}).append("admin")
        assert value_of("context.roles", context={"roles": ["a"]}) == ["a"]

    @pytest.mark.parametrize(
        ("result", "expected"),
        [("Error: no", "Error: no"), ("", ""), ('"a"', "a"), ("7", 7), ("null", None)],
    )
    def test_a_result_is_parsed_if_it_is_json(self, result, expected):
        assert value_of("result", result=result) == expected

    @pytest.mark.parametrize(
        "result", [None, "x" * (2**20 + 1), "1e999", "[" * 10**5], ids=range(4)
    )
    def test_a_result_that_cannot_be_read(self, result):
        assert outcome_of("result != 'error'", result=result) is None

    @pytest.mark.parametrize(
        "source", ["args.a", "has(args.a)", "size(args)", "args.?a.hasValue()"]
    )
    def test_unknown_arguments_are_not_empty_ones(self, source):
        assert outcome_of(source, None) is None

    def test_reads(self):
        assert compiled("args.a == kept.user() && now > now").reads == {"args", "kept", "now"}
        assert compiled("[1].all(args, args > 0) && tool.split('_') != []").reads == {"tool"}
        assert compiled("kept.order(kept.user()) != null").kept_names == {"order", "user"}

    def test_is_true(self):
        found = [compiled(source).is_true for source in ("(true)", "false", "1", "args.a")]
        assert found == [True, False, False, False]


BAD_VALUES = ["USD\0x", "\ud800", 2**63, -(2**63) - 1, float("nan"), float("inf")]


@pytest.mark.parametrize("bad", BAD_VALUES, ids=ascii)
class TestValuesThatTheLibraryGetsWrong:
    @pytest.mark.parametrize(
        "source",
        [
            "args.a",
            "args.a != context.?x.orValue(null)",
            "args.?a.orValue(null) != null",
            "args.list.all(x, x.a != null)",
            "args.list != []",
            "args[tool == '' ? '' : 'a'] != null",
            "kept.user() != null",
            "item != null",
        ],
    )
    def test_reading_one_is_an_error(self, source, bad):
        bound = {"kept": {("user", None): [bad]}, "item": bad}
        assert outcome_of(source, {"a": bad, "list": [{"a": bad}]}, **bound) is None

    @pytest.mark.parametrize(
        "source",
        [
            "args.ok == 1",
            "args.ok == 1 || args.a != null",
            "args.ok == 1 ? true : args.a != null",
            "has(args.a) && 'a' in args && size(args) == 3",
            "size(args.list) == 1 && args.list.all(x, x.ok && has(x.a))",
            "args.list.filter(x, x.ok).all(y, y.ok)",
            "kept.user().ok",
        ],
    )
    def test_one_that_is_not_read_does_no_harm(self, source, bad):
        inner = {"a": bad, "ok": True}
        arguments = {"a": bad, "ok": 1, "list": [inner]}
        assert value_of(source, arguments, kept={("user", None): inner}) is True


@pytest.mark.parametrize("source", ["args.a in ['USD']", "'USD' in args.b", "args.b.all(k, true)"])
def test_a_nul_does_not_cut_text_or_keys(source):
    assert outcome_of(source, {"a": "USD\0x", "b": {"USD\0x": 1}}) is None


@pytest.mark.parametrize(
    "source",
    [
        "double(args.text) > 500.0",
        "args.zero / args.zero > 500.0",
        "!(math.sqrt(args.zero - 1.0) > 500.0)",
        "math.least(args.huge * args.huge - args.huge * args.huge + 1.0, 2.0) > 500.0",
    ],
)
def test_nan_is_an_error_and_not_a_small_number(source):
    arguments = {"text": "nan", "zero": 0, "huge": 1e308}
    with pytest.raises(ExpressionError, match="NaN"):
        value_of(source, arguments, schema=schema_of(zero=NUMBER))


class TestTypesOfArguments:
    @pytest.mark.parametrize(
        ("declared", "value", "name"),
        [
            ({}, 3.0, "int"),
            ({}, 3.5, "double"),
            ({}, 1e30, "double"),
            ({}, "3", "string"),
            (INTEGER, 3.0, "int"),
            (INTEGER, "3", "int"),
            (NUMBER, 3, "double"),
            (NUMBER, "3", "double"),
            (NUMBER, 2**70, "double"),
            (NUMBER, 2**53, "int"),
            (NUMBER, 2**53 + 1, "int"),
            (STRING, 3, "string"),
            ({"type": ["number", "null"]}, None, "null_type"),
            ({**STRING, "default": None}, None, "null_type"),
        ],
    )
    def test_type(self, declared, value, name):
        schema = schema_of(a=declared, b={"type": "array", "items": declared})
        source = f"type(args.a) == {name} && args.b.all(x, type(x) == {name})"
        assert value_of(source, {"a": value, "b": [value]}, schema=schema) is True

    def test_whole_numbers_are_ints_in_every_variable(self):
        source = "context.n + result + item + kept.user()"
        bound = {"context": {"n": 1.0}, "result": "2.0", "item": 3.0, "kept": {("user", None): 4.0}}
        assert value_of(f"({source}) % 7", **bound) == 3

    @pytest.mark.parametrize("value", ["seven", 7.5, None, [7], {}])
    def test_one_that_does_not_convert_is_an_error_when_read(self, value):
        arguments, schema = {"a": value, "b": 1}, schema_of(a=INTEGER, b=INTEGER)
        assert outcome_of("args.a != args.b", arguments, schema=schema) is None
        assert value_of("args.b == 1 && has(args.a)", arguments, schema=schema) is True

    def test_defaults_are_given_and_unlisted_keys_stay(self):
        schema = schema_of(a={**INTEGER, "default": "5"})
        assert value_of("[args.a, args.b, size(args)]", {"b": "x"}, schema=schema) == [5, "x", 2]

    @pytest.mark.parametrize(
        ("source", "value"),
        [
            ("args.a == 7", "7"),
            ("7.0 == args.a", " 7 "),
            ("args.a > 500", "500.5"),
            ("args.a > 0 && args.a == item", "7"),
            ("args.a == '7'", 7),
            ("args.a == true", "yes"),
            ("args.a == false", 0),
            ("args.a in [6, 7]", "7"),
            ("args.a in ['all', 7]", "7"),
            ("args.a in ['all', 7]", "all"),
            ("args.a == '8' || args.a == 7", 8),
            ("args.a in {'7': 1}", 7),
            ("args.a == null || args.a > 5", None),
            ("args.a == (tool == '' ? 6 : 7)", "7"),
            ("7 in args.a", ["7"]),
            ("args.a == [7, 8]", ["7", "8"]),
            ("args.a == {'b': 7}", {"b": "7"}),
            ("args.a[0] == 7 && args.a[1].startsWith('x')", ["7", "x"]),
            ("args.a.exists(x, x.b == 7)", [{"b": "7"}]),
            ("args.a.map(x, x.b).exists(y, y == 7)", [{"b": "7"}]),
            ("args.a.all(k, k == 'b' && args.a[k] == 7)", {"b": "7"}),
            ("[args.a].exists(x, x == 7)", "7"),
            ("cel.bind(x, args.a, x == 7)", "7"),
            ("args.?a.orValue(0) == 7", "7"),
            ("args.?a == optional.of(7)", "7"),
        ],
    )
    def test_an_untyped_one_is_read_as_what_it_meets(self, source, value):
        assert value_of(source, {"a": value}, item=7) is True

    @pytest.mark.parametrize("value", ["seven", None, [7], {"n": 7}])
    def test_one_that_cannot_be_read_so_is_an_error(self, value):
        assert outcome_of("args.a != 7", {"a": value}) is None

    def test_a_type_that_allows_both_does_not_let_text_slip_past(self):
        schema = schema_of(a={"type": ["number", "string"]})
        assert value_of("args.a != 7", {"a": "7"}, schema=schema) is False
        assert value_of("args.a > 500", {"a": "600.00"}, schema=schema) is True
        assert value_of("args.a == 'all' || args.a > 7", {"a": "all"}, schema=schema) is True

    @pytest.mark.parametrize(
        "source",
        [
            "args.a == [7, 8] && size(args.a) == 2",
            "args.a[1] + 1 == 9",
            "args.a.all(x, type(x) == int)",
            "has(args.b.c) && args.b.c[0] == args.b.d",
            "args.?b.?c.hasValue()",
        ],
    )
    def test_json_text_is_read_where_a_list_or_an_object_is_declared(self, source):
        ids = {"type": "array", "items": INTEGER}
        inner = {"type": "object", "properties": {"c": ids, "d": {"default": 1}}}
        arguments = {"a": ' [7, "8"]', "b": '{"c": "[1]"}'}
        assert value_of(source, arguments, schema=schema_of(a=ids, b=inner)) is True

    @pytest.mark.parametrize(
        "text", ["[7,", "{}", "7", "[" * 10**4, f"[{'0,' * 300_000}0]"], ids=len
    )
    def test_other_text_there_is_an_error(self, text):
        assert (
            outcome_of("size(args.a)", {"a": text}, schema=schema_of(a={"type": "array"})) is None
        )


class TestKept:
    @pytest.mark.parametrize(
        ("written", "key"),
        [("'a'", "a"), ("1", 1), ("1.0", 1), ("1u", 1), ("1.5", 1.5), ("['a', 2.0]", ("a", 2))],
    )
    def test_keys(self, written, key):
        assert value_of(f"kept.order({written})", kept={("order", key): "found"}) == "found"

    @pytest.mark.parametrize(
        "written", ["true", "null", "{}", "[[1]]", "[true]", "1.0 / 0.0", "{}.?a"]
    )
    def test_what_is_no_key(self, written):
        assert outcome_of(f"kept.order({written}) == null") is None

    def test_nothing_kept_is_null(self):
        assert value_of("kept.user() == null && kept.order(1) == null") is True

    def test_an_unreadable_value_is_not_null(self):
        kept = {("user", None): ExpressionError("it is unreadable")}
        with pytest.raises(ExpressionError, match=r"`kept.user\(\)`: it is unreadable"):
            value_of("kept.user() == null", kept=kept)
        assert value_of("kept.user() == null || true", kept=kept) is True

    @pytest.mark.parametrize(
        "source",
        [
            "kept.order(2)",
            "kept.order(2) > 5 && true",
            "(kept.order(1) == null || true) && kept.order(2).total > 5",
            "[2].all(id, kept.order(id) != null)",
            "kept.order(kept.order(2))",
        ],
    )
    def test_doubt_reaches_the_caller_as_it_was_raised(self, source):
        kept = {("order", 1): InDoubt("passed over"), ("order", 2): InDoubt("wait")}
        with pytest.raises(InDoubt) as caught:
            value_of(source, kept=kept)
        assert caught.value is kept["order", 2]

    def test_doubt_that_was_passed_over_is_not_the_cause_of_another_error(self):
        with pytest.raises(ExpressionError, match="it is missing"):
            value_of("(kept.user() || true) && args.a", {}, kept={("user", None): InDoubt("wait")})

    def test_any_other_exception_comes_through(self):
        with pytest.raises(DataLoss):
            value_of("kept.user() == null || true", kept={("user", None): DataLoss()})


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([], "0"),
        ([0.1, 0.2], "0.3"),
        ([0.5, 1.5], "2"),
        ([2**53, 1], str(2**53 + 1)),
        ([1e300, 0.25, -1e300], "0.25"),
        ([2**62, 2**62], None),
        (["0.1", " 2", 0.2], "2.3"),
        (["1e999", "1e-999", 5, "-1e999", "-1e-999"], "5"),
        (["1e9999", 5, "-1e9999"], None),
        (["one"], None),
        ([True], None),
        (1, None),
    ],
)
def test_sum(numbers, expected):
    assert outcome_of("sum(args.a)", {"a": numbers}) == expected


def test_a_function_is_added_by_one_entry(monkeypatch):
    added = Function(lambda text, count: [text] * count, takes=("string int",), measured=True)
    monkeypatch.setitem(ADDED, "copies", added)
    library._checker.cache_clear()
    source = "copies(args.a, args.n).map(x, x + '!')"
    assert value_of(source, {"a": "go", "n": 2}) == ["go!", "go!"]
    with pytest.raises(ExpressionError, match="could take too long"):
        value_of(source, {"a": "go", "n": 9000})
    library._checker.cache_clear()


def test_a_whole_sum_is_an_int():
    assert value_of("sum([0.5, 1.5]) % 2") == 0


def test_threads_share_expressions_and_each_sees_its_own_values():
    def work(number):
        source = f"lists.range(20).all(i, kept.order(i) == args.n + {number % 3} - {number % 3})"
        kept = {("order", key): number for key in range(20)}
        return all(value_of(source, {"n": number}, kept=kept) for _ in range(20))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(24)))
