"""When two values are the same, and which is the greater. An error is any exception."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, time
from fractions import Fraction

BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}


class Text(str):
    """A key that was given as text, and not as a number."""


@dataclass
class Untyped:
    """An argument with no type, which the tool may take for anything."""

    value: object


def is_number(value):
    return type(value) in (int, float)


def as_text(number):
    """As JSON would write it, and a whole number with no point."""
    return str(int(number)) if number == int(number) else json.dumps(number)


def spelled_number(text):
    """The number that text of no known type also is, or None."""
    if whole := re.fullmatch(r"\s*([+-]?[0-9]+)(\.0+)?\s*", text):
        return int(whole[1])
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and as_text(float(text)) == text:
        return float(text)
    return None


def loose(value):
    """With each text that spells a number as that number."""
    match value:
        case str():
            return value if (number := spelled_number(value)) is None else number
        case list() | tuple():
            return type(value)(map(loose, value))
        case dict():
            return {name: loose(item) for name, item in value.items()}
    return value


def as_key(value):
    """A string, a number or a list of those. 7 and "7" are one key."""

    def part(one):
        return one if type(one) is str else as_text(number(one))

    if type(value) is list:
        return tuple(map(part, value))
    return Text(value) if type(value) is str else part(value)


def number(value):
    assert is_number(value)
    return value


def exact(value):
    """A number, or decimal text."""
    assert is_number(value) or re.fullmatch(r"\s*[+-]?[0-9]+(\.[0-9]+)?\s*", value)
    return Fraction(str(value))


def kind_of(value):
    return float if is_number(value) else type(value)


def equal(one, other):
    """`==`: text that meets a number or a boolean is read as one, at any depth."""
    sides = one, other
    one, other = map(unwrapped, sides)
    if type(one) is type(other) is list:
        return len(one) == len(other) and not settled_by(False, map_equal(*map(items_of, sides)))
    if kind_of(one) == kind_of(other):
        return one == other
    text, rest = (one, other) if type(one) is str else (other, one)
    if type(text) is str and type(rest) is bool:
        return BOOLEANS[text.lower()] == rest
    if type(text) is str and is_number(rest):
        same = exact(text) == exact(rest)
        assert not (same and re.match(r"\s*[+-]?0[0-9]", text)), "it may be another id"
        return same
    untyped = [side.value for side in sides if isinstance(side, Untyped)]
    if untyped and {kind_of(one), kind_of(other)} == {bool, float}:
        assert one in (0, 1) and other in (0, 1)
        return one == other
    assert not untyped or (None in (one, other) and None not in untyped)
    return False


def unwrapped(side):
    return side.value if isinstance(side, Untyped) else side


def items_of(side):
    return list(map(Untyped, side.value)) if isinstance(side, Untyped) else side


def map_equal(ones, others):
    return [lambda a=a, b=b: equal(a, b) for a, b in zip(ones, others, strict=True)]


def among(value, items):
    """`in`."""
    assert type(items) is list
    return settled_by(True, map_equal([value] * len(items), items))


def settled_by(answer, questions):
    """Whether some question has that answer. An error counts only if none has."""
    failure = None
    for question in questions:
        try:
            if question() == answer:
                return True
        except (AssertionError, LookupError) as error:
            failure = error
    if failure:
        raise failure
    return False


def less(one, other):
    """`<`, which never goes letter by letter."""
    (kind, one), (other_kind, other) = magnitude(one), magnitude(other)
    assert kind == other_kind
    return one < other


def magnitude(value):
    if type(value) is str and re.match(r"[0-9]{4}-", value):
        instant = datetime.fromisoformat(value)
        return "instant", instant.replace(tzinfo=instant.tzinfo or UTC)
    if type(value) is str and ":" in value:
        return "time of day", time.fromisoformat(value.zfill(5))
    return "number", exact(value)
