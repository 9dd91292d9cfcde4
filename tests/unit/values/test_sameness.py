"""Which spellings are one value: in kept keys, in fingerprints and in a limit's counts."""

import json
from types import SimpleNamespace

import pytest

from tests.support.fingerprints import found_by
from tests.unit.values.scopes import KEPT, NOW, schema_of
from toollatch.core._core import CompiledLimit, Fingerprinter, count_id, count_ids, count_ids_of
from toollatch.integrations.arguments import converted, schema_text
from toollatch.rules import Limit
from toollatch.values import ExpressionError, _values
from toollatch.values._values import Bindings, kept_key, loose_key, spelled_number

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
SEVENS = ["07", " 7", "7\n", "\u20037", "+7", "7.0", "7.00", "7e+00"]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *((text, 7) for text in ["7", *SEVENS]),
        ("-0", 0),
        ("-12", -12),
        ("1.234567e+06", 1234567),
        ("9007199254740993", 2**53 + 1),
        ("9" * 80, 10**80 - 1),
        ("19.5", 19.5),
        ("-0.00001", -1e-5),
        ("1e-7", 1e-7),
    ],
)
def test_text_that_spells_a_number(text, number):
    assert repr(spelled_number(text)) == repr(number)


@pytest.mark.parametrize(
    "text",
    [
        *("", " ", "-", ".", "e", "seven", "7 7", "7,0", "0x7", "\u0667", "nan", "1e999", "1e-999"),
        *("12e4", "00000001e1", "2024_1_12", "0-7", "1e+999"),
        *("1.10", "01.5", ".5", "1.2.3", "2024-01-02", "0.1000000000000000000001", "9" * 501),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_text_that_does_not(text):
    assert spelled_number(text) is None


def test_kept_keys():
    assert len({kept_key(key) for key in (7, 7.0, "7")}) == 1
    assert len({kept_key(key) for key in (7, [7], *SEVENS)}) == 2 + len(SEVENS)
    assert {loose_key(key) for key in (7, 7.0, "7", *SEVENS)} == {7}
    assert (
        kept_key(["7", "19.5", "a"]) == kept_key((7.0, 19.5, "a")) == loose_key(["07", 19.5, "a"])
    )
    assert loose_key("1.1") != loose_key("1.10")
    assert kept_key(None) is loose_key(None) is None


def fingerprints(values, schema=None, validated=None, call_schema=""):
    arguments = Fingerprinter()
    text = "" if validated is None else json.dumps(validated)
    assert arguments.read(json.dumps(values), schema, text, call_schema) is None
    return found_by(arguments)


class TestTheLooseForm:
    NUMBERS = fingerprints({"a": 7, "b": [{"c": 19.5}]})

    def test_it_has_numbers_at_any_depth(self):
        assert fingerprints({"a": "07", "b": [{"c": "19.5"}]}) > self.NUMBERS

    def test_it_is_made_from_what_the_tool_gets(self):
        validated = {"a": "07", "b": [{"c": "19.5"}]}
        assert fingerprints({"x": 1}, validated=validated) > self.NUMBERS

    def test_other_text_adds_no_form(self):
        assert len(fingerprints({"a": "7 days", "b": ["1.10"]})) == 2

    def test_a_declared_string_stays_text(self):
        properties = {"a": STRING, "b": {"items": {"properties": {"c": {}}}}}
        values = {"a": "07", "b": [{"c": "19.5"}]}
        loose = fingerprints({"b": [{"c": 19.5}]})
        for found in (
            fingerprints(values, schema_of(**properties)),
            fingerprints(values, call_schema=json.dumps({"properties": properties})),
        ):
            assert found & self.NUMBERS == loose

    @pytest.mark.parametrize(
        ("text", "usual"),
        [
            ("A5D0AB62-41FB-4111-A59F-5CB931BE0EBD", "a5d0ab62-41fb-4111-a59f-5cb931be0ebd"),
            ("2027-01-02T10:00:00+00:00", "2027-01-02T10:00:00Z"),
            ("2027-01-02 11:00+01:00", "2027-01-02T10:00:00Z"),
            ("2027-01-02T10:00:00.000Z", "2027-01-02T10:00:00Z"),
            ("2027-01-02T11:00:00.5+01:00", "2027-01-02T10:00:00.500000Z"),
        ],
    )
    @pytest.mark.parametrize("schema", [None, schema_of(a=STRING)])
    def test_a_uuid_or_a_time_has_one_spelling(self, text, usual, schema):
        assert fingerprints({"a": text}, schema) > fingerprints({"a": usual}, schema)
        assert len(fingerprints({"a": usual}, schema)) == 1
        assert loose_key(text) == loose_key(usual)

    @pytest.mark.parametrize("text", ["2027-01-02T10:00:00", "0001-01-01T00:00:00+01:00"])
    def test_a_time_that_is_no_instant_in_utc_stays(self, text):
        assert len(fingerprints({"a": text})) == 1

    def test_decimal_text_is_a_number_where_both_will_do(self):
        properties = {"a": {"anyOf": [{"type": "number"}, STRING]}}
        number = fingerprints({"a": 19.5})
        assert fingerprints({"a": "19.50"}, schema_of(**properties)) > number
        schema = json.dumps({"properties": properties})
        assert fingerprints({"a": "19.50"}, call_schema=schema) > number
        for more_than_a_double in ("19.50000000000000000001", "1e999"):
            assert len(fingerprints({"a": more_than_a_double}, call_schema=schema)) == 1

    def test_a_calls_schema_says_nothing_else(self):
        schema = json.dumps({"properties": {"a": INTEGER, "b": {"default": 1}}})
        assert fingerprints({"a": "07"}, call_schema=schema) == fingerprints({"a": "07"})

    @pytest.mark.parametrize("rest", [",", ',"allOf":[' + '{"anyOf":[{},{}]},' * 12 + "{}]}"])
    def test_a_bad_or_too_complex_one_declares_nothing(self, rest):
        schema = '{"properties":{"a":{"type":"string"}}' + rest
        assert fingerprints({"a": "07"}, call_schema=schema) == fingerprints({"a": "07"})


def test_a_flood_of_new_schemas_is_not_compiled_and_pushes_out_no_other(monkeypatch):
    clock = [0]
    monkeypatch.setattr(_values, "monotonic", lambda: clock[0])
    schemas = _values.CallSchemas()
    texts = [json.dumps({"title": f"{n:010000}"}) for n in range(100)]
    compiled = [schemas.get(text) for text in texts]
    assert 20 < compiled.index(None) < 30
    assert schemas.get(texts[0]) is compiled[0]
    clock[0] += 1
    assert schemas.get(texts[-1]) is not None


class TestJsonText:
    IDS = schema_of(a={"type": "array", "items": INTEGER}, b={"type": ["array", "string"]})

    def test_it_is_the_list_that_a_schema_asks_for(self):
        assert fingerprints({"a": '[7, "8"]'}, self.IDS) > fingerprints({"a": [7, 8]})

    def test_null_is_read_where_no_string_will_do(self):
        schema = schema_of(a={"type": ["integer", "null"]}, b={"type": ["string", "null"]})
        assert schema.convert({"a": "null", "b": "null"}) == {"a": None, "b": "null"}

    def test_it_stays_text_where_a_string_will_do(self):
        assert fingerprints({"b": "[7]"}, self.IDS) == fingerprints({"b": "[7]"})

    def test_it_tells_alternatives_apart_as_a_list_would(self):
        one = {"properties": {"ids": {"type": "array"}}, "required": ["ids"]}
        schema = schema_of(a={"anyOf": [one, {"required": ["id"]}]})
        assert schema.convert({"a": {"ids": "[7]"}}) == {"a": {"ids": [7]}}

    @pytest.mark.parametrize(
        ("text", "why"),
        [(f"[{'0,' * 120_000}0]", "more than"), ("[" * 200 + "]" * 200, "nested")],
        ids=len,
    )
    def test_it_is_held_to_the_limits_on_arguments(self, text, why):
        assert why in Fingerprinter().read(json.dumps({"a": text}), self.IDS)


def limit_per(*per):
    limit = CompiledLimit("refund", Limit(name="once", max="1", per=per), KEPT)
    limit.id, limit.seed = "id", 1
    return limit


class TestCounts:
    @pytest.mark.parametrize(
        ("per", "a", "declared", "values"),
        [
            ("args.a", 7, None, [7]),
            ("args.a", "7", None, [7]),
            ("args.a", "007", None, ["007", 7]),
            ("args.a", "007", INTEGER, [7, "007"]),
            ("args.a", "007", STRING, ["007"]),
            ("args.a", {"b": ["7.0"]}, None, [{"b": ["7.0"]}, {"b": [7]}]),
            ("args.a", {"b": "07"}, {"properties": {"b": STRING}}, [{"b": "07"}]),
            ("args.a.trim()", " 07", None, ["07", 7]),
            ("args.a.trim()", " 07", STRING, ["07"]),
            ("'#' + string(args.a)", "07", None, ["#07", "#7"]),
            ("args.a.sort()", ["9", "10"], None, [["10", "9"], [9, 10]]),
            ("args.a + 1", "7", INTEGER, [8]),
            ("context.user", "", None, ["042", 42]),
            ("kept.order(args.a)", "01", STRING, ["05", 5]),
            ("[args.a, context.user]", "01", STRING, [["01", "042"], ["01", 42]]),
        ],
    )
    def test_each_form_has_its_count(self, per, a, declared, values):
        limit, written = limit_per(per), {"a": a}
        bound = ('{"user": "042"}', NOW, SimpleNamespace(kept=lambda name, key: "05"), None)
        scope = Bindings(
            "refund", written, declared and schema_of(a=declared), *bound, None, written
        )
        assert count_ids(limit, scope) == [count_id(limit, [value]) for value in values]

    def test_a_calls_schema_keeps_a_string_as_text(self):
        limit, schema = limit_per("args.a", "args.b"), json.dumps({"properties": {"a": STRING}})
        scope = Bindings("", {"a": "01", "b": "02"}, None, "", NOW, None, None, call_schema=schema)
        assert count_ids(limit, scope) == [count_id(limit, ["01", b]) for b in ("02", 2)]

    def test_an_error_in_the_form_that_the_tool_gets_is_raised(self):
        written = {"a": "seven"}
        scope = Bindings("", written, schema_of(a=INTEGER), "", NOW, None, None, None, written)
        with pytest.raises(ExpressionError, match="does not convert"):
            count_ids(limit_per("args.a"), scope)

    def test_an_operators_values(self):
        limit = limit_per("args.a")
        assert count_ids_of(limit, ["7"]) == [count_id(limit, [7])]
        assert count_ids_of(limit, ["07"]) == [count_id(limit, ["07"]), count_id(limit, [7])]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ({"to": '["al"]'}, {"to": ["al"]}),
        ({"to": "[al]"}, {"to": "[al]"}),
        ({"note": '["al"]'}, {"note": '["al"]'}),
        ({"cc": []}, {}),
        ({"cc": "[]"}, {"cc": []}),
        ({"bcc": []}, {"bcc": []}),
    ],
)
def test_arguments_as_an_mcp_server_reads_them(given, read):
    lists = {"cc": {"type": "array"}, "bcc": {"type": "array", "default": ["boss"]}}
    schema = {"properties": {"to": {"type": ["string", "array"]}, "note": STRING, **lists}}
    assert converted(given, schema_text(schema)) == {"bcc": ["boss"], **read}
