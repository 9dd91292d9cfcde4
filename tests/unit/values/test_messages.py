"""What an author is told: when an expression is compiled, when it fails, and when it is false."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.unit.values.scopes import compiled, schema_of, scope, value_of, vocabulary
from toollatch.values import RESERVED_WORDS, ExpressionError, compile_expression, lint


@pytest.mark.parametrize(
    ("source", "column", "message"),
    [
        ("args.a >", 9, "syntax error"),
        ("true &&\n  'é' == user.id", 18, "there is no `user`"),
        ("1 == result", 6, "`result` can be read only in `keep`, `trust`, `failsWhen` and"),
        ("item.id", 1, "`item` can be read only in"),
        ("1 == kept.basket()", 6, "no tool keeps `basket`"),
        ("kept.user", 1, r"`user` is read as `kept.user\(\)`"),
        ("kept.order()", 1, r"`order` is read as `kept.order\(KEY\)`"),
        ("1.5 * 2", 5, r"`\*` does not apply to \(double, int\)"),
        (r"args.a == 'x\u0000'", 11, "NUL"),
        ("args.a.matches(context.b)", 16, "must be a literal"),
        ("args.a.matches('(')", 16, "not a valid regular expression"),
        ("args.?a", 1, "it gives a value of type optional"),
        ("google.protobuf.Int64Value{value: 1}", None, "protobuf message"),
        ("(" * 300 + "1" + ")" * 300, None, "nested too deeply"),
        ("1" + " + 1" * 100, None, "nested too deeply"),
        ("'" + "x" * 8192 + "'", None, "longer than 8,192"),
        ("'\ud800'", None, "not valid Unicode"),
        ("", 1, "syntax error"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_problems_in_the_source(source, column, message):
    with pytest.raises(ExpressionError, match=message) as caught:
        compiled(source, result=False, item=False)
    assert caught.value.column == column


@pytest.mark.parametrize(
    ("gives", "right", "wrong"),
    [
        ("bool", "1 < 2", "'a'"),
        ("number", "'1.5'", "true"),
        ("list", "[]", "{}"),
        ("key", "1", "now"),
    ],
)
def test_an_expression_that_can_never_give_what_is_wanted(gives, right, wrong):
    compiled(right, gives=gives)
    compiled("args.a", gives=gives)
    with pytest.raises(ExpressionError, match=r"it gives a value of type \w+, not"):
        compiled(wrong, gives=gives)


@pytest.mark.parametrize("name", ["if", "for", "as", "size", "map", "has", *sorted(RESERVED_WORDS)])
def test_only_reserved_words_cannot_name_a_kept_value(name):
    try:
        found = compile_expression(f"kept.{name}(1)", vocabulary(**{name: True})).evaluate(
            scope(kept={(name, 1): 2})
        )
    except ExpressionError:
        found = None
    assert found == (None if name in RESERVED_WORDS else 2)


def test_the_library_is_imported_only_for_an_expression_and_named_if_it_is_missing():
    program = (
        "import sys; sys.modules['cel_expr_python'] = None\n"
        "from toollatch.values import compile_expression\n"
        "from toollatch.values.vocabulary import Vocabulary\n"
        "compile_expression('true', Vocabulary({}))"
    )
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "ExpressionError: expressions need the package cel-expr-python" in error


def test_the_arguments_that_are_read():
    expression = compiled("args.a.x + args['b'] > args.?c.orValue(0) && has(args.d) && args.a.y")
    read = {name: column for column, name, _ in lint.problems(expression, schema_of(other={}))}
    assert read == {"a": 1, "b": 12, "c": 24, "d": 46}


def test_keys_that_the_schema_does_not_list():
    schema = schema_of(
        lines={"type": "array", "items": {"properties": {"qty": {}}}}, free={"type": "object"}
    )
    expression = compiled("args.amont > 0 && args.lines.all(l, l.qty < l.qtty) && args.free.x")
    assert lint.problems(expression, schema) == [(1, "amont", ""), (45, "lines.*.qtty", "")]
    assert lint.problems(expression, None) == []


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("context.rate * 2", "`context.rate * 2` is an error if one number is whole"),
        ("args.any + args.count + 1", "`args.any + args.count` is an error if"),
        ("args.price * 2", "`args.price * 2` mixes an int with a double"),
        ("args.price * args.count", "mixes an int with a double"),
        ("args.price == [7]", "`args.price == [7]` compares double with list"),
        ("args.count == 'all'", "`args.count == 'all'` gives an error: it compares text with"),
        ("args.count in ['7', 'all']", "gives an error: it compares text with"),
        ("!(args.any in ['all', 7])", "is never false"),
        ("args.name < 'm'", "gives an error: only numbers, ISO 8601 dates and times of day"),
        ("'2024-01-01' < args.price", "gives an error: only numbers"),
        ("args.?any != null", "compares an optional with a value"),
        ("args.?any in context.list", "compares an optional with a value"),
        ("args.name <= 500 && args.count == '7' && args.any in ['7', 8]", None),
        ("args.name >= '09:00' && args.name < now && args.any < '2024-01-01'", None),
        ("args.?any == optional.of(1)", None),
        ("args.price * 2.0 - 1.0 > double(args.count + 1)", None),
        ("double(context.rate) * double(args.any)", None),
        ("args.name + context.suffix", None),
        ("now - context.age", None),
        ("args.name == null", None),
    ],
)
def test_warnings(source, warning):
    types = {"price": "number", "count": "integer", "name": "string"}
    schema = schema_of(any={}, **{name: {"type": kind} for name, kind in types.items()})
    found = [text for _, text in lint.warnings(compiled(source), schema)]
    assert [warning in text for text in found] == ([True] if warning else [])


SECRET = "hunter2"
ARGUMENTS = {"s": SECRET, "n": 90210, "f": 90210.5, "lines": [{"qty": 1}, {"qty": 0}], "m": {}}


@pytest.mark.parametrize(
    ("source", "part", "why"),
    [
        ("args.absent", "args.absent", "it is missing"),
        ("args.n > 0 && args.m.x.y > 1", "args.m.x.y", "it is missing"),
        ("args.s.x == 1", "args.s.x", "not an object"),
        ("true && 1 < args.s", "1 < args.s", "only numbers, ISO 8601 dates and times"),
        ("args.lines.all(l, l.qty != args.s)", "l.qty != args.s", "cannot be read as"),
        ("args.?s != args.n", "args.?s != args.n", "an optional where a value is needed"),
        ("args.lines.sort() == []", "args.lines.sort()", "only numbers"),
        ("true && args.m[args.s] == 1", "args.m[args.s]", "there is no such key"),
        ("args.lines[args.n].qty == 1", "args.lines[args.n]", "there is no such item"),
        ("1 + int(args.s) == 1", "int(args.s)", "does not convert"),
        ("timestamp(args.s) < now", "timestamp(args.s)", "does not convert"),
        ("args.f * 2 > 1", "args.f * 2", "double and int; write double() around the int"),
        ("args.lines.all(l, l.qty > 5 || 6 / l.qty > 1)", "6 / l.qty", "divides by zero"),
        ("args.lines.map(l, l.cost) == []", "l.cost", "there is no such key"),
        ("args.lines.exists(l, args.lines.exists(k, k.id))", "k.id", "there is no such key"),
        ("args.lines.filter(l, 6 / l.qty > 1) == []", "6 / l.qty", "divides by zero"),
        ("args.lines.exists_one(l, 6 / l.qty > 1)", "6 / l.qty", "divides by zero"),
        ("args.lines.map(l, l.qty < 1, 6 / l.qty + 1) == []", "6 / l.qty", "divides by zero"),
        ("args.lines.sortBy(l, 6 / l.qty) == []", "6 / l.qty", "divides by zero"),
        ("args.n.all(x, true)", "args.n.all(x, true)", "neither a list nor an object"),
        ("kept.order(args.s).total > 1", "kept.order(args.s).total", "such as null"),
        ("math.abs(args.s) > 1", "math.abs(args.s)", "does not apply to string"),
        ("sum([args.s]) > 1", "sum([args.s])", "takes a list of numbers"),
        ("args.s.substring(args.n) == ''", "args.s.substring(args.n)", "these values"),
        ("result.total", "result.total", "the result was not given"),
    ],
)
def test_an_error_names_its_part_and_no_value(source, part, why):
    with pytest.raises(ExpressionError) as caught:
        value_of(source, ARGUMENTS)
    message = str(caught.value)
    assert message.startswith(f"`{part}`: ")
    assert why in message
    assert caught.value.column == source.index(part) + 1
    assert SECRET not in message
    assert "90210" not in message


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("args.n < 5", "args.n < 5"),
        ("args.n > 5 && (args.f < -1.5 && true)", "args.f < -1.5"),
        ("args.n < 5 || args.s == ')'", "args.n < 5 || args.s == ')'"),
        ("args.n > 5 ? !has(args.s) : args.n == 0", "!has(args.s)"),
        ("args.lines.all(l, l.qty < 5 && l.qty > 0)", "l.qty > 0"),
        ("true && args.lines.exists(l, l.qty > 5)", "args.lines.exists(l, l.qty > 5)"),
        ("cel.bind(x, args.n, x > 5 && // why\n  x in\n  [1, 2])", "x in [1, 2]"),
        ("true && (args.n + 1) * 2 == 0", "(args.n + 1) * 2 == 0"),
    ],
)
def test_explain_names_the_part_that_is_false(source, part):
    assert compiled(source).explain(scope(ARGUMENTS)) == f"`{part}` is false"


def test_explain_for_a_yes_and_for_an_error():
    assert compiled("args.n > 5").explain(scope(ARGUMENTS)) == ""
    assert compiled("args.x > 5").explain(scope(ARGUMENTS)) == "`args.x`: it is missing"


def test_the_manuals_recipes_hold():
    manual = (Path(__file__).parents[3] / "docs/reference/expressions.md").read_text()
    table = manual.partition("|---|---|\n| One of")[2].partition("\n\n")[0]
    recipes = re.findall(r"`([^`]+)`", table.replace("\\|", "|"))
    arguments = {
        "currency": "USD",
        "to": "Ada@Example.com",
        "id": "#W1234567",
        "old": [1],
        "new": [2],
        "price": 2.5,
        "quantity": 3,
        "discount": 1,
        "lines": [{"quantity": 1, "gift": True, "price": 0.1}],
    }
    order = {"status": "pending", "delivered_at": "2023-11-01T00:00:00Z"}
    kept = {("order", "#W1234567"): order}
    false = [recipe for recipe in recipes if value_of(recipe, arguments, kept=kept) is not True]
    assert len(recipes) > 10
    assert false == [recipe for recipe in recipes if "getHours" in recipe]  # it is near midnight
