"""Fuzzes the argument canonicaliser, with the standard library's JSON as the judge.

An input is two texts with a zero byte between them.
"""

import json

from tests.contract.model.arguments import Unreadable, parse
from tests.slow.fuzz.harness import fuzz
from tests.support.fingerprints import found_by
from toollatch.core._core import Fingerprinter

SEEDS = [
    b'{"a": 1, "b": [true, null, "x"]}\0{"b":[true,null,"\\u0078"],"a":1.0}',
    b'{"id": 9223372036854775808, "n": -0.0}\0{"id": 9223372036854775809, "n": 0e0}',
    b'{"k": {"z": 1e308, "y": 0.1}, "k": {"y": [[], {}]}}\0{"k": {"y": [[], {}]}}',
    b'{"s": "\\ud83d\\ude00 \xc3\xa9\\n"}\0{"s": "\\ud83d"}',
    b" null \0",
    b'[1]\0{"a": 1e999}',
    b'{"deep": ' + b"[" * 127 + b"]" * 127 + b'}\0{"big": ' + b"7" * 400 + b"}",
]
# The reasons for which toollatch refuses what the standard library reads.
LIMITS = ("nested", "too large", "keys")

reader = Fingerprinter(seed=7)


def read(text):
    return reader.read(text), found_by(reader)


def is_strict_json(text):
    """The standard library also reads NaN, Infinity and lone surrogates."""
    try:
        every_pair = json.loads(text, object_pairs_hook=list)
        json.dumps(every_pair, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return not text.strip()
    return True


def check_one(text):
    """Gives the text's fingerprints and its value, or None if it is over a limit."""
    problem, fingerprints = read(text)
    if problem and any(limit in problem for limit in LIMITS):
        return None
    try:
        value = parse(text) if is_strict_json(text) else Unreadable(text)
    except RecursionError:
        assert problem
        return None
    assert bool(problem) == isinstance(value, Unreadable), problem
    if value and not problem:
        respelled = json.dumps(json.loads(text), sort_keys=True, separators=(" ,", " :\n"))
        assert read(respelled) == (None, fingerprints)
    return fingerprints, value


def check(data):
    left, _, right = data.decode(errors="replace").partition("\0")
    first, second = check_one(left), check_one(right)
    if first and second:
        assert (first[0] == second[0]) == (first[1] == second[1])


if __name__ == "__main__":
    fuzz(check, SEEDS, "toollatch.core._core")
