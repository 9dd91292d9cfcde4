"""The short cuts change no meaning: paths read without the library, and values read in part."""

import json
import re
from collections import Counter
from functools import cache
from random import Random

import pytest
from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings
from hypothesis import given
from hypothesis import strategies as st

from tests.support.properties import seeded
from tests.unit.values.scopes import outcome_of, value_of
from toollatch.values import ExpressionError
from toollatch.values._values import Schema

NAMES = st.sampled_from("ab")
SCALARS = st.sampled_from(
    [None, True, 0, 3, 3.0, -0.0, 0.1, 1e30, 2**53 + 1, 2**63, -(2**63), "", "3", "3.5", "é", "x\0"]
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, min_size=1),
    max_leaves=5,
)
SCHEMAS = st.recursive(
    st.fixed_dictionaries(
        {},
        optional={
            "type": st.sampled_from(["integer", "number", "string", "boolean", ["number", "null"]]),
            "default": SCALARS,
        },
    ),
    lambda inner: st.fixed_dictionaries(
        {}, optional={"items": inner, "properties": st.dictionaries(NAMES, inner)}
    ),
    max_leaves=3,
)


@seeded(150)
@given(st.dictionaries(NAMES, VALUES, min_size=1), st.dictionaries(NAMES, SCHEMAS))
def test_a_path_means_the_same_in_the_library(value, properties):
    bound = {
        "schema": Schema({"properties": properties}),
        "context": value,
        "result": json.dumps(value),
        "item": value,
    }
    for root in ("args", "context", "result", "item"):
        for steps in ("", ".a", "['b']", ".a.b", ".a[0]", ".b[1].a"):
            path = root + steps
            assert outcome_of(path, value, **bound) == outcome_of(f"[{path}][0]", value, **bound)


@seeded(100)
@given(st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_means_the_same_in_the_library(number):
    assert outcome_of(repr(number)) == outcome_of(f"[{number!r}][0]") is not None


def test_a_simple_condition_means_the_same_in_the_library():
    random, answers = Random(0), Counter()
    values = [None, True, 0, 1, 1.5, "1", "01", "a", [1], ["1", None], {"a": 1}, {"1": True}]
    operands = ["args.a", "args.b", "args.b.a", "context.a", "kept.user()", "kept.order(args.a).a"]
    operands += ["1", "'1'", "null", "[1, 'a']"]

    def condition(depth):
        if depth == 0:
            operator = random.choice(["==", "!=", "in", "<", ">="])
            return f"{random.choice(operands[:6])} {operator} {random.choice(operands)}"
        form = random.choice(["({} && {})", "({} || {})", "!({})", "({} || args.a)"])
        return form.format(condition(depth - 1), condition(random.randrange(depth)))

    for _ in range(300):
        source = condition(random.randrange(3))
        if re.search(r"in (1|'1'|null)|(<|>=) (null|\[)", source):  # these do not compile
            continue
        for _ in range(10):
            arguments = {"a": random.choice(values), "b": random.choice(values)}
            kept = {("user", None): random.choice(values), ("order", 1): random.choice(values)}
            bound = {"context": {"a": random.choice(values)}, "kept": kept}
            found = outcome_of(source, arguments, **bound)
            assert found == outcome_of(f"dyn({source})", arguments, **bound), (source, arguments)
            answers[found] += 1
    assert min(answers[answer] for answer in ("true", "false", None)) > 200


FORMS = [
    *("{0}.a", "{0}.b", "{0}[0]", "{0}[1]", "{0}[{1}]", "has({0}.a)", "size({0})", "{0} in {1}"),
    *("{0} == {1}", "{0} + {1}", "[{0}, {1}]", "{{'a': {0}}}", "type({0}) == list"),
    *("({0} == {1} ? {0} : {1})", "({0} == 1 || {1} != 1)", "{0}.?a.orValue({1})"),
    *("{0}[?0].orValue({1})", "{0}.?b.hasValue()", "[?{0}.?a, {1}]", "{0}.first().value()"),
    *("{0}.?a.or({1}.?b).value()", "{0}.?a.optMap(x, {x}).orValue(1)", "cel.bind(x, {0}, {x})"),
    *("{0}.exists(x, {x} == {1})", "({0} + []).map(x, {x})", "({0} + []).filter(x, {x} != 1)"),
    *("{0}.reverse()", "{0}.flatten()", "{0}.split('')", "{0}.all(x, x in {1})"),
]


def random_source(random, depth, names):
    if depth == 0:
        return random.choice([*names * 4, "dyn(1)", "dyn('a')"])
    parts = [random_source(random, random.randrange(depth), names) for _ in range(2)]
    inner = random_source(random, random.randrange(depth), ("x",))
    return f"dyn({random.choice(FORMS).format(*parts, x=inner)})"


def random_value(random, depth):
    if depth == 0:
        return random.choice([0, 1, 1.5, "a", "b", None, True])
    parts = [random_value(random, depth - random.choice([1, 1, depth])) for _ in range(3)]
    return random.choice([parts[: random.randrange(4)], dict(zip("abc", parts, strict=True))])


@cache
def unchanged_library():
    extensions = [ext_bindings.ExtBindings(), ext_lists.ExtLists(), ext_math.ExtMath()]
    extensions += [ext_optional.ExtOptional(), ext_strings.ExtStrings()]
    return cel.NewEnv(variables={"context": cel.Type.DYN}, extensions=extensions)


@pytest.mark.heavy
def test_rewriting_changes_no_answer():
    random, answered, withheld = Random(0), 0, 0
    for _ in range(600):
        source = random_source(random, 3, ("context.a", "context.b"))
        unchanged = unchanged_library().compile(source)
        for _ in range(6):
            context = {name: random_value(random, 3) for name in "ab"}
            try:
                found = outcome_of(source, context=context)
            except ExpressionError as error:
                assert "nested too deeply" in str(error), source
                break
            outcome = unchanged.eval(data={"context": context})
            failed = outcome.type().name() == "ERROR"
            expected = None if failed else json.dumps(outcome.plain_value(), sort_keys=True)
            assert found in (expected, None), (source, context)
            answered += found is not None
            withheld += found != expected
    # Only where a word meets a number is there an error in place of the library's answer.
    assert answered > 800 and withheld < 60


EVERY_FUNCTION = """
    [1 + 2 - 3 * 4 / 5 % 6, -(1 + 1), !true, 1 < 2 || 1 <= 2 && 1 > 2, 1 >= 2, 1 != 2, 1 in [1]]
    [int('1'), uint(1), double(1), string(1), bool('true'), string(bytes('a')), dyn(1), size('a')]
    [type(1) == int, 'a'.contains('a'), 'a'.startsWith('a'), 'a'.endsWith('a'), matches('a', 'a')]
    [[1].all(x, x > 0), [1].exists(x, x > 0), [1].exists_one(x, x > 0), [1].map(x, x > 0, x)]
    cel.bind(t, timestamp(0), [t.getFullYear(), t.getMonth(), t.getDate(), t.getDayOfMonth()])
    cel.bind(t, timestamp(0), [t.getDayOfWeek(), t.getDayOfYear(), t.getMilliseconds('UTC')])
    cel.bind(d, duration('1h'), [d.getHours(), d.getMinutes(), d.getSeconds()])
    ['ab'.charAt(1), 'ab'.indexOf('b'), 'ab'.lastIndexOf('b', 1), 'A'.lowerAscii(), ' a'.trim()]
    ['a'.upperAscii(), 'ab'.replace('a', 'c', 1), 'a,b'.split(',', 1), 'ab'.substring(0, 1)]
    [['a'].join(), ['a'].join(','), '%d'.format([1]), strings.quote('a'), 'ab'.reverse()]
    [[1, 1].distinct(), [[1]].flatten(1), lists.range(2), [1].slice(0, 1), [2, 1].sort()]
    [[1, 2].sortBy(x, -x), [1].first().value(), [1].last().hasValue(), [1, 2].reverse()]
    [math.least(1, 2), math.greatest([1, 2]), math.abs(-1), math.sign(2), math.sqrt(2)]
    [math.floor(1.5) > 0.0, math.round(1.5) > 0.0, math.trunc(1.5) > 0.0, math.ceil(0.5)]
    [math.isFinite(1.0), math.isNaN(1.0), math.bitAnd(1, 3), math.bitShiftLeft(1, 2)]
    [optional.of(1).or(optional.none()).orValue(2), optional.ofNonZeroValue(0).hasValue()]
    [optional.of(1).optFlatMap(x, optional.of(x)).value(), [?optional.none()], {?1: [][?0]}.size()]
"""


@pytest.mark.parametrize("source", EVERY_FUNCTION.strip().splitlines())
def test_every_function_is_priced_and_runs(source):
    assert value_of(source) == unchanged_library().compile(source).eval().plain_value()
