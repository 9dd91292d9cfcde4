"""Two calls have the same arguments when their JSON values are equal, and only then."""

import json
import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.contract.model.arguments import parse
from tests.support.fingerprints import found_by
from tests.support.properties import seeded
from toollatch import Call
from toollatch.core._core import Fingerprinter


def fingerprints(text, seed=0):
    arguments = Fingerprinter(seed)
    assert arguments.read(text) is None
    return found_by(arguments)


def is_bad(text):
    return Fingerprinter().read(Call("tool", text).arguments) is not None


def at_each_depth(value):
    return [f'{{"k":{value}}}', f'{{"k":[0,{value}]}}', f'{{"k":{{"b":{value},"a":0}}}}']


SAME_VALUES = [
    ("3", "3.0"),
    ("3", "3e0"),
    ("3", "0.3E+1"),
    ("-300", "-3e2"),
    ("0", "-0"),
    ("0", "-0.0"),
    ("0", "0e999"),
    ("0", "1e-999"),
    ("0.1", "0.10000000000000000555"),
    ("9007199254740992", "9007199254740993.0"),
    ("9223372036854775808", "9.223372036854775808e18"),
    ("-9223372036854775808", "-9.223372036854775808e18"),
    ("18446744073709551616", "18446744073709551616.0"),
    ("10000000000000000000000", "1e22"),
    (str(int(1e300)), "1e300"),
    ('"é"', r'"\u00E9"'),
    ('"😀"', r'"\ud83d\ude00"'),
    (r'"/\b\f\n\r\t\"\\"', r'"\/\u0008\u000c\u000a\u000d\u0009\u0022\u005c"'),
    ("[1,2]", " [ 1 ,\t2\r\n] "),
    ('{"a":1,"b":2}', '{"b":2,"a":1}'),
    ('{"a":1}', r'{"\u0061":1}'),
    ('{"a":2}', '{"a":1,"a":2}'),
    ('{"a":2,"b":0}', r'{"a":[1],"b":0,"\u0061":2}'),
]
DIFFERENT_VALUES = [
    *[
        "null",
        "true",
        "false",
        "0",
        "1",
        "-1",
        "0.5",
        "-0.5",
        "5e-324",
        "0.1",
        "0.1000000000000001",
    ],
    *["9007199254740992", "9007199254740993", "1234567890123456789", "1234567890123456788"],
    *[
        "18446744073709551615",
        "18446744073709551616",
        "18446744073709551617",
        "1e23",
        "1" + "0" * 23,
    ],
    *['""', '" "', '"1"', '"null"', '"true"', '"a"', '"A"', '"a "', r'"a\u0000"', '"[]"', '"{}"'],
    *[r'"\u00e9"', r'"e\u0301"', r'"\\u00e9"'],
    *[
        "[]",
        "[[]]",
        "[null]",
        '[""]',
        "[1]",
        "[1,1]",
        "[1,2]",
        "[2,1]",
        "[12]",
        "[[1],2]",
        "[[1,2]]",
    ],
    *['["ab","c"]', '["a","bc"]', '["a",1]', "[{}]"],
    *[
        "{}",
        '{"":null}',
        '{"a":null}',
        '{"a":1}',
        '{"A":1}',
        '{"ab":"c"}',
        '{"a":"bc"}',
        '{"a":{}}',
    ],
    *['{"a":1,"b":2}', '{"a":2,"b":1}', '{"a":1,"b":1}', '{"a":2,"b":2}', '{"a":{"b":2}}'],
]


@pytest.mark.parametrize(("one", "other"), SAME_VALUES, ids=lambda text: text[:24])
def test_equal_values(one, other):
    assert [*map(fingerprints, at_each_depth(one))] == [*map(fingerprints, at_each_depth(other))]
    if one.startswith("{"):
        assert fingerprints(one) == fingerprints(other)


def test_different_values():
    texts = [text for value in DIFFERENT_VALUES for text in at_each_depth(value)]
    texts += [value for value in DIFFERENT_VALUES if value.startswith("{")]
    first_with = {}
    for text in texts:
        assert first_with.setdefault(fingerprints(text), text) == text


@pytest.mark.parametrize("text", ["", " ", "\t\r\n", "null", " null\n", "{ }"])
def test_no_arguments(text):
    assert fingerprints(text) == fingerprints("{}")


NOT_OBJECTS = ["[]", "1", '"{}"', "true", "nul", "null null", "{}{}", "{} x", "{},", "{}\0", "}"]
BROKEN_OBJECTS = ["{", '{"a"', '{"a":', '{"a":1', '{"a":1,}', "{,}", "{a:1}", "{'a':1}", "{1:1}"]
BAD_VALUES = [
    *[
        "NaN",
        "Infinity",
        "-Infinity",
        "True",
        "None",
        "tru",
        "nulll",
        "/**/1",
        "[1,]",
        "[1 2]",
        "[1}",
    ],
    *["01", "-01", "+1", "-", "1.", ".5", "1.e1", "1e", "1e+", "0x1", "1_0", "\u0661"],
    *['"\n"', '"\0"', '"\x1f"', r'"\x41"', r'"\u12"', r'"\u12g4"', '"a', '"\\"'],
    *[r'"\ud800"', r'"\udc00"', r'"\ud800a"', r'"\ud800\u0041"', r'"\udc00\ud800"', '"\ud800"'],
    *[r'{"\ud800":1}', "1e309", "-1e309", "1" + "0" * 309 + ".0", "1e99999999999999999999"],
]


def test_bad_arguments():
    texts = [*NOT_OBJECTS, *BROKEN_OBJECTS, r'{"\ud800":1}']
    texts += [text for value in BAD_VALUES for text in at_each_depth(value)]
    assert [text for text in texts if not is_bad(text)] == []


LIMITS = {
    "nested arrays": (128, lambda n: '{"a":' + "[" * (n - 1) + "]" * (n - 1) + "}"),
    "nested objects": (128, lambda n: '{"a":' * n + "1" + "}" * n),
    "top-level keys": (1024, lambda n: json.dumps({f"k{i}": i for i in range(n)})),
    "digits": (4300, lambda n: '{"a":' + "9" * n + "}"),
    "digits and a sign": (4299, lambda n: '{"a":[-' + "9" * n + "]}"),
    "the largest double": (8, lambda n: f'{{"a":1.797693134862315{n}e308}}'),
}


@pytest.mark.parametrize("name", LIMITS)
def test_just_under_and_just_over_a_limit(name):
    limit, text = LIMITS[name]
    assert not is_bad(text(limit))
    assert is_bad(text(limit + 1))


def test_far_over_the_nesting_limit_does_not_overflow_the_stack():
    assert is_bad('{"a":' + "[" * 1_000_000)
    assert is_bad('{"a":' * 1_000_000)


def test_only_the_top_level_has_a_limit_on_keys():
    pairs = [(f"k{i}", i) for i in range(5000)]
    forward, backward = ({"a": dict(order)} for order in (pairs, reversed(pairs)))
    assert fingerprints(json.dumps(forward)) == fingerprints(json.dumps(backward))


@pytest.mark.parametrize("length", [*range(1, 36), 127, 128, 129, 240, 241, 1025, 70_000])
def test_each_end_of_a_string_counts_at_any_length(length):
    plain = "x" * length
    texts = {plain, "y" + plain[1:], plain[:-1] + "y", plain + "x"}
    assert len({fingerprints(f'{{"a":"{text}"}}') for text in texts}) == len(texts)
    assert fingerprints(f'{{"a":"{plain}x"}}') == fingerprints(f'{{"a":"{plain}\\u0078"}}')
    assert is_bad(f'{{"a":"{plain}\n{plain}"}}')


# Stores hold these. If one changes, every stored call looks new, and may run a second time.
STORED = {
    "null": "d75868e79d7f2cdb30ab9b59253d7403",
    "true": "81e8748bf10574f1db5e3b35048b4711",
    "-7": "a719dd7a5a270823a21fd055873eb27b",
    "18446744073709551616": "8b72c7df42695bc8b05e912e21a36a6e",
    "0.5": "0d8cde14683dfbdc8d069324fcd90662",
    '"é😀"': "48c41042764d69a4c5367ca9ac039fa2",
    "[1,[]]": "0bd19114f99632e39143c76699afa76f",
    '{"é":1,"z":{},"a":"b"}': "ea404b9ec0b56386b6da612ac45d1e0d",
}
STORED_NAME = "1d88da4f70e321a9"


@pytest.mark.parametrize("value", STORED)
def test_the_stored_format(value):
    assert fingerprints(f'{{"k":{value}}}', seed=1) == {bytes.fromhex(STORED_NAME + STORED[value])}


def test_each_seed_gives_other_fingerprints():
    text = '{"a": 1, "b": "text", "c": null}'
    assert not fingerprints(text, seed=1) & fingerprints(text, seed=2)


def test_nothing_is_left_from_an_earlier_read():
    arguments = Fingerprinter()
    for earlier in ['{"a":1,"b":{"c":[2]}}', '{"a":1,"b":{"c":["\\n', ""]:
        arguments.read(earlier)
        assert arguments.read('{"z":[0]}') is None
        assert found_by(arguments) == fingerprints('{"z":[0]}')


def test_why_arguments_are_bad_holds_none_of_them():
    for text in ['{"a": hunter2}', '{"hunter2"}', '"hunter2"', '{"a": "hunter2\n"}']:
        assert "hunter2" not in Fingerprinter().read(text)


def spelled(value, random):
    """One of the many texts of a JSON value."""

    def space():
        return random.choice(["", "", " ", "\n\t"])

    if isinstance(value, dict):
        pairs = random.sample(list(value.items()), len(value))
        overwritten = [(key, [0]) for key, _ in pairs if random.random() < 0.2]
        members = (f"{spelled(k, random)}:{spelled(v, random)}" for k, v in overwritten + pairs)
        text = "{" + ",".join(members) + space() + "}"
    elif isinstance(value, list):
        text = "[" + ",".join(spelled(item, random) for item in value) + space() + "]"
    elif isinstance(value, float):
        exact = [str(int(value))] if value.is_integer() else []
        text = random.choice([repr(value), f"{value:.17e}", f"{value:.40E}", *exact])
    else:
        text = json.dumps(value, ensure_ascii=random.random() < 0.5)
    return space() + text + space()


def objects(leaves, keys, size):
    values = st.recursive(
        leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=size
    )
    return st.dictionaries(keys, values, max_size=size)


finite = st.floats(allow_nan=False, allow_infinity=False)
any_object = objects(st.none() | st.booleans() | st.integers() | finite | st.text(), st.text(), 6)
close_objects = objects(st.sampled_from([None, True, 0, 1, 1.0, "", "1"]), st.sampled_from("ab"), 2)


@seeded(50)
@given(any_object, st.integers(0, 1000))
def test_any_spelling_of_a_value_is_the_same(value, seed):
    assert fingerprints(spelled(value, Random(seed))) == fingerprints(json.dumps(value))
    assert fingerprints(Call("tool", value).arguments) == fingerprints(json.dumps(value))


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, "\ud800"], ids=ascii)
def test_what_json_cannot_hold_is_bad_in_a_dict_too(value):
    assert is_bad({"a": value}) and is_bad({"a": [None, {"b": value}]})


@seeded(20)
@given(st.lists(close_objects.map(json.dumps), min_size=12, max_size=12))
def test_fingerprints_are_equal_exactly_when_values_are(texts):
    for one in texts:
        for other in texts:
            assert (fingerprints(one) == fingerprints(other)) == (parse(one) == parse(other))


def test_a_number_is_the_nearest_double():
    random = Random(0)
    for _ in range(3000):
        digits = str(random.randrange(10 ** random.randint(1, 22)))
        number = f"{digits}.{random.randrange(10 ** random.randint(1, 6))}"
        number += random.choice(
            ["", f"e{random.randint(-30, 30)}", f"e{random.randint(-330, 280)}"]
        )
        nearest = float(number)
        ours = fingerprints(f'{{"a":{number}}}')
        assert ours == fingerprints(f'{{"a":{nearest:.30e}}}'), number
        assert ours != fingerprints(f'{{"a":{math.nextafter(nearest, math.inf)!r}}}'), number


def strictly_parsed(text):
    """What the standard library makes of it, or None for bad arguments."""

    def keep_duplicates(pairs):
        return dict(enumerate(pairs))

    try:
        everything = json.loads(text, object_pairs_hook=keep_duplicates)
        json.dumps(everything, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return None
    return json.loads(text) if isinstance(everything, dict) else None


def test_damaged_text_is_read_as_the_standard_library_reads_it():
    random = Random(0)
    whole = r'{"a":[1,-2.5e+3,true,null,{"b":"é\n\ud83d\ude00 and more"}],"c":{},"a":[false,0.1]}'
    accepted = 0
    for _ in range(10_000):
        text = whole
        for _ in range(random.randint(1, 2)):
            at = random.randrange(len(text))
            new = random.choice(["", *'{}[]":,\\ \n\0-+.019eEudé'])
            text = text[:at] + new + text[at + random.randint(0, 2) :]
        value = strictly_parsed(text)
        assert is_bad(text) == (value is None), text
        if value is not None:
            accepted += 1
            assert fingerprints(text) == fingerprints(json.dumps(value)), text
    assert accepted > 1000
