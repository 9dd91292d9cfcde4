"""Arguments are converted as a lenient validator would hand them on."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.properties import seeded
from toollatch.values._values import Schema

INTEGER, NUMBER = {"type": "integer"}, {"type": "number"}
STRING, BOOLEAN, NULL = {"type": "string"}, {"type": "boolean"}, {"type": "null"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def array(items):
    return {"type": "array", "items": items}


def converted(schema, value, **definitions):
    return Schema({**record(x=schema), "$defs": definitions}).convert({"x": value})["x"]


def assert_same(found, expected):
    """Unlike `==`, this tells 1 from True and from 1.0."""
    assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)


@pytest.mark.parametrize(
    "spelling",
    ["7", " 7 ", "\xa07\u2003", "+7", "007", "0_7", "0__7", "7.0", "7.00", "7.", "0.7e1", 7],
)
def test_spellings_of_an_integer(spelling):
    assert_same(converted(INTEGER, spelling), 7)


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (INTEGER, "1_000", 1000),
        (INTEGER, "-007", -7),
        (INTEGER, "0-7", -7),
        (INTEGER, "-.0", 0),
        (INTEGER, True, 1),
        (INTEGER, "9007199254740993.0", 2**53 + 1),
        (INTEGER, "9" * 30, 10**30 - 1),
        (NUMBER, "9007199254740993", 2**53 + 1),
        (NUMBER, ".5", 0.5),
        (NUMBER, " 1_0.25 ", 10.25),
        (NUMBER, "1E+3", 1000.0),
        (NUMBER, False, 0),
        (STRING, 7, "7"),
        (STRING, 7.0, "7"),
        (STRING, 0.1, "0.1"),
        (STRING, 10**30, "1" + "0" * 30),
        *[(BOOLEAN, yes, True) for yes in ("true", "TRUE", "yes", "y", "t", "on", "1", 1, 1.0)],
        *[(BOOLEAN, no, False) for no in ("false", "No", "n", "f", "off", "0", 0)],
        ({"type": ["integer", "null"]}, "7", 7),
        ({"anyOf": [INTEGER, NULL]}, "7", 7),
        ({"oneOf": [STRING, BOOLEAN]}, 1, True),
        ({"anyOf": [BOOLEAN, INTEGER]}, "1", True),
        ({"anyOf": [INTEGER, BOOLEAN]}, "1", 1),
        ({"allOf": [NUMBER, INTEGER]}, "7.0", 7),
        ({"enum": [1, 7]}, "7", 7),
        ({"enum": [7, "all"]}, "7", 7),
        ({"const": "7"}, 7, "7"),
        ({"anyOf": [{"type": "string", "enum": ["all"]}, INTEGER]}, "7", 7),
        (array(INTEGER), ["1", 2, "x"], [1, 2, "x"]),
        ({"prefixItems": [INTEGER, STRING], "items": BOOLEAN}, ["1", 2, 1], [1, "2", True]),
        ({"items": [INTEGER], "additionalItems": STRING}, ["1", 2], [1, "2"]),
        ({"additionalProperties": INTEGER}, {"a": "1"}, {"a": 1}),
        ({"anyOf": [array(INTEGER), array(STRING)]}, ["a", 1], ["a", "1"]),
    ],
)
def test_what_converts(schema, value, expected):
    assert_same(converted(schema, value), expected)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        *[(INTEGER, text) for text in ("", "x", "7.5", "_7", "7_", "+-7", "0x10", "\u0667")],
        *[(INTEGER, text) for text in ("9007199254740993.5", "1e-400", "9" * 5000)],
        *[(NUMBER, text) for text in ("nan", "inf", "1e999", "1,5", "7\0")],
        (INTEGER, 7.5),
        (INTEGER, None),
        (INTEGER, ["7"]),
        (BOOLEAN, 2),
        (BOOLEAN, " true"),
        (STRING, True),
        (STRING, "01234"),
        ({"type": ["integer", "string"]}, "7"),
        ({"anyOf": [INTEGER, {}]}, "7"),
        ({"anyOf": [array(INTEGER), array(STRING)]}, ["7"]),
        ({"$ref": "https://example.com/other.json"}, "7"),
        ({"$ref": "#/$defs/missing"}, "7"),
        ({"type": "object", "properties": {}}, {"any": "7"}),
        (False, "7"),
    ],
)
def test_what_stays_as_written(schema, value):
    assert converted(schema, value) is value


def test_defaults_are_filled_in_and_converted():
    options = {**record(speed={"default": "slow"}), "default": {}}
    schema = Schema(record(a=INTEGER, b={**INTEGER, "default": "5"}, options=options))
    assert schema.convert({}) == {"b": 5, "options": {"speed": "slow"}}
    assert schema.convert({"b": None, "options": {}}) == {"b": None, "options": {"speed": "slow"}}


def test_a_default_behind_a_reference_counts_but_not_one_in_an_alternative():
    schema = record(a={"$ref": "#/$defs/a"}, b={"anyOf": [{"default": 2}, NULL]})
    assert Schema({**schema, "$defs": {"a": {"default": 1}}}).convert({}) == {"a": 1}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, {"a": 1}),
        ({"additionalProperties": False}, {"a": 1}),
        ({"additionalProperties": True}, {"a": 1, "x_b": "2"}),
        ({"additionalProperties": {}}, {"a": 1, "x_b": "2"}),
        ({"unevaluatedProperties": INTEGER}, {"a": 1, "x_b": 2}),
        ({"patternProperties": {"^x_[a-z]+$": INTEGER}}, {"a": 1, "x_b": 2}),
        ({"patternProperties": {"^y_": INTEGER}}, {"a": 1}),
        ({"patternProperties": {r"^\p{L}": INTEGER}}, {"a": 1, "x_b": "2"}),
        ({"required": ["x_b"]}, {"a": 1, "x_b": "2"}),
        ({"allOf": [record(x_b=INTEGER)]}, {"a": 1, "x_b": 2}),
        ({"$ref": "elsewhere.json"}, {"a": 1, "x_b": "2"}),
        ({"if": {}, "then": record(x_b=STRING)}, {"a": 1, "x_b": "2"}),
    ],
)
def test_other_keys_are_dropped_unless_the_schema_allows_them(more, expected):
    assert Schema({**record(a=INTEGER), **more}).convert({"a": "1", "x_b": "2"}) == expected


def test_unlisted_keys_can_be_kept_at_every_depth():
    schema = Schema(record(a=record(b=INTEGER)))
    arguments = {"a": {"b": "1", "c": 2}, "d": 3}
    assert schema.convert(arguments) == {"a": {"b": 1}}
    assert schema.convert(arguments, True) == {"a": {"b": 1, "c": 2}, "d": 3}


def test_a_tool_without_parameters_gets_none():
    assert Schema(record()).convert({"a": 1}) == {}


@pytest.mark.parametrize("reference", ["#/$defs/a~1b%20c", "#tree", "tree.json", "#/$defs/l/0"])
def test_recursive_references(reference):
    tree = record(n=INTEGER, children=array({"$ref": reference}))
    tree |= {"$anchor": "tree", "$id": "tree.json"}
    found = converted(
        {"$ref": reference},
        {"n": "1", "children": [{"children": [{"n": "3", "x": 0}]}]},
        **{"a/b c": tree, "l": [tree]},
    )
    assert found == {"n": 1, "children": [{"children": [{"n": 3}]}]}


def test_a_tag_chooses_among_many_objects():
    union = {"oneOf": [record(kind={"const": f"k{n}"}, **{f"f{n}": INTEGER}) for n in range(500)]}
    assert converted(union, {"kind": "k499", "f499": "1", "f0": 2}) == {"kind": "k499", "f499": 1}
    assert converted(union, {"kind": "other", "f0": "2"}) == {"kind": "other", "f0": "2"}


def test_the_object_that_lists_most_keys_is_chosen():
    union = {"anyOf": [record(["a"], a=INTEGER), record(["a"], a=STRING, b=INTEGER), NULL]}
    assert converted(union, {"a": 1, "b": "2"}) == {"a": "1", "b": 2}
    assert converted(union, {"a": 1, "c": 3}) == {"a": 1}
    assert converted(union, {"a": "1"}) == {"a": "1"}
    assert converted(union, {"b": "2"}) == {"b": "2"}


def test_what_does_not_change_keeps_its_identity():
    schema = Schema(record(a=INTEGER, b=array(record(c=STRING))))
    right = {"a": 1, "b": [{"c": "x"}]}
    assert schema.convert(right) is right
    assert schema.convert({**right, "a": "1"})["b"] is right["b"]


def test_what_the_loader_asks():
    schema = Schema(record(a=NUMBER, b=array(record(c={"type": ["integer", "null"]})), d={}))
    assert schema.names() == {"a", "b", "d"}
    assert schema.types("a") == {"number"}
    assert schema.types("b", None, "c") == {"integer", "null"}
    assert schema.types("d") == schema.types("d", "e") == set()
    assert schema.lists("d", "e")
    assert not schema.lists("e")
    assert not schema.lists("b", None, "e")
    assert Schema({"type": "object"}).lists("e")


class TestHostileSchemas:
    """Each of these would run for years if its work were exponential."""

    def test_alternatives_that_multiply(self):
        either = [{"anyOf": [{"minimum": n}, {"maximum": n}]} for n in range(60)]
        schema = Schema(record(a=INTEGER, b={"allOf": either}))
        assert schema.too_complex
        assert schema.convert({"a": "1", "b": "2"}) == {"a": 1, "b": "2"}

    def test_references_that_double(self):
        chain = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(30)}
        assert converted({"$ref": "#/$defs/d0"}, "1", **chain) == "1"

    def test_a_reference_to_itself(self):
        loop = {"$ref": "#/$defs/loop", **INTEGER}
        assert converted(loop, "1", loop=loop) == 1

    def test_alternatives_at_every_level(self):
        inner = {"$ref": "#/$defs/t"}
        tree = {"anyOf": [record(a=inner, n=kind) for kind in (INTEGER, NUMBER, BOOLEAN)]}
        value, expected = {"n": "2"}, {"n": 2}
        for _ in range(100):
            value, expected = {"a": value, "n": "2"}, {"a": expected, "n": 2}
        assert converted(inner, value, t=tree) == expected

    def test_defaults_within_defaults(self):
        inner = {"$ref": "#", "default": {}}
        assert len(json.dumps(Schema(record(a=inner, b=inner)).convert({}))) < 1000

    def test_defaults_do_not_blow_up_small_arguments(self):
        wide = record(**{f"p{n}": {"default": n} for n in range(2000)})
        assert sum(map(len, converted(array(wide), [{}] * 1000))) < 40_000

    @pytest.mark.parametrize(
        "pattern",
        [
            "^(a+)+$",
            "(a|a)*$",
            "a*a*a*a*a*a*a*a*a*b",
            "a?" * 40 + "a" * 40 + "b",
            "(a|a)" * 39 + "b",
        ],
    )
    def test_patterns_that_backtrack(self, pattern):
        value = {"a" * 100 + "!": "1"}
        assert converted({"patternProperties": {pattern: INTEGER}}, value) is value


NAMES = st.sampled_from("abc")
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 7.0, 0.5, "", "1", "7.0", "yes", "a", "#", "integer"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)
KEYWORDS = st.sampled_from(
    [
        *("type", "enum", "const", "default", "$ref", "anyOf", "oneOf", "allOf", "items"),
        *("prefixItems", "properties", "required", "additionalProperties", "patternProperties"),
    ]
)
SCHEMAS = st.recursive(
    VALUES | st.sampled_from([INTEGER, NUMBER, STRING, BOOLEAN]),
    lambda inner: st.dictionaries(
        KEYWORDS | NAMES, inner | st.lists(inner, max_size=3), max_size=3
    ),
    max_leaves=8,
)


@seeded(150)
@given(st.dictionaries(NAMES, SCHEMAS), st.dictionaries(NAMES, VALUES))
def test_any_json_is_taken_as_a_schema_and_no_input_changes(properties, arguments):
    before = copy.deepcopy((properties, arguments))
    Schema({"properties": properties}).convert(arguments)
    assert_same((properties, arguments), before)
