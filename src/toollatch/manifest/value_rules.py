"""The rules that hold expressions: conditions, kept values and limits."""

import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from toollatch.manifest.durations import format_duration
from toollatch.manifest.kinds import (
    DURATION,
    NAME,
    Key,
    Kind,
    by_name,
    choice,
    list_of,
    record,
)
from toollatch.manifest.parsed import Bare, require_unicode
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.values import as_flag, read_choice, read_name
from toollatch.rules import ByOperator, Condition, Counts, Keep, Limit, Named, Scope
from toollatch.text import quoted
from toollatch.values import RESERVED_WORDS

MAX_MESSAGE_BYTES = 1 << 10
_MAX_DIGITS = 30  # of a fixed `max`, on either side of the point

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,4})?")
_IDENTIFIER = "^[A-Za-z_][A-Za-z0-9_]*$"
# Prose and other products' settings do not match.
_READS_A_VARIABLE = re.compile(
    r"\b(args|context|result|kept|keys|trusted|attempted|used)(\.[\w?]|\[)"
    r"|\b(tool|now|result) *([=!]=|[<>])|^result$"
)


def one_line(source: str) -> str:
    return re.sub(r"\s*\n\s*", " ", source)


def _read_expression(value: object) -> str:
    if isinstance(value, Bare):
        value = value.typed()
    if isinstance(value, bool | int | float | Decimal) and shown(value) != "a huge number":
        return str(value).lower()
    if not isinstance(value, str):
        raise Invalid(f"expected an expression, not {shown(value)}; in YAML, put it in quotes")
    if not value.strip():
        raise Invalid("the expression is empty")
    return require_unicode(value).decode().strip()


def _read_message(value: object) -> str:
    if not isinstance(value, str):
        raise Invalid(f"expected text, not {shown(value)}")
    if len(encoded := require_unicode(value.strip())) > MAX_MESSAGE_BYTES:
        raise Invalid(f"it is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
    return encoded.decode()


EXPRESSION = Kind(
    _read_expression,
    str,
    {"type": "string"},
    lambda source: [one_line(source)],
    distinctive=lambda value: bool(_READS_A_VARIABLE.search(str(value))),
)
_VALUE = EXPRESSION._replace(schema={"type": ["string", "number", "boolean"]})
MESSAGE = Key(
    "message",
    Kind(_read_message, str, {"type": "string", "maxLength": MAX_MESSAGE_BYTES}),
    "Fixed text that tells the model why it was refused, and what to do.",
)

CONDITIONS = list_of(
    record(
        Condition,
        (Key("that", EXPRESSION, "An expression that must be true."), MESSAGE),
        lambda condition: one_line(condition.that),
    )
)


def _read_asking(value: object) -> bool | str:
    if (flag := as_flag(value)) is not None:
        return flag
    if not isinstance(value, str) or _NUMBER.fullmatch(value):
        raise Invalid(f"expected true or false, or an expression, not {shown(value)}")
    return _read_expression(value)


def _asking_words(when: bool | str) -> str:
    return f" if {one_line(when)}" if isinstance(when, str) else ""


_ASKING = Kind(
    _read_asking,
    lambda when: when,
    {"type": ["boolean", "string"]},
    distinctive=lambda value: as_flag(value) is not None or EXPRESSION.distinctive(value),
)
_OPERATOR = Kind(lambda value: read_choice(value, ["operator"]), str, {"enum": ["operator"]})
APPROVAL_KEYS = (
    Key("by", _OPERATOR, "Who decides. The call's arguments are stored for them to read."),
    Key("when", _ASKING, "An expression for the calls that need it. Else all do."),
    Key("within", DURATION, "A request, a yes and a no each lapse after this long. Else 24h."),
)
_BY_OPERATOR = record(
    ByOperator,
    APPROVAL_KEYS,
    lambda one: f" by an operator within {format_duration(one.within)}{_asking_words(one.when)}",
    short=False,
)
APPROVAL = Kind(
    lambda value: (_BY_OPERATOR if isinstance(value, Mapping) else _ASKING).read(value),
    lambda one: _BY_OPERATOR.write(one) if isinstance(one, ByOperator) else one,
    {"anyOf": [_ASKING.schema, _BY_OPERATOR.schema]},
    lambda one: _BY_OPERATOR.words(one) if isinstance(one, ByOperator) else [_asking_words(one)],
    distinctive=lambda value: isinstance(value, Mapping) or _ASKING.distinctive(value),
)


def _read_identifier(value: object) -> str:
    if not re.fullmatch(_IDENTIFIER, name := read_name(value)):
        raise Invalid(f"an expression cannot read {quoted(name)}: use only A-Z, a-z, 0-9 and _")
    if name in RESERVED_WORDS:
        raise Invalid(f"{quoted(name)} is a word of CEL's own; give the value another name")
    return name


def _read_key(value: object) -> str:
    """To YAML, an unquoted [args.a, args.b] is a list of two expressions."""
    if isinstance(value, list | tuple) and value:
        return f"[{', '.join(map(_read_expression, value))}]"
    return _read_expression(value)


_KEY = EXPRESSION._replace(read=_read_key, schema={"type": ["string", "number", "array"]})
_KEEP = record(
    Keep,
    (
        Key("value", _VALUE, "The value. With a key, it is true unless given."),
        Key("key", _KEY, "What kept.NAME(key) finds it by."),
        Key("each", EXPRESSION, "A value is kept for each item."),
    ),
    lambda keep: f"{keep.name} by {one_line(keep.key)}" if keep.key else keep.name,
    required=False,
)


def _read_keep(value: object) -> Keep:
    keep: Keep = _KEEP.read(value)
    if keep.each and not keep.key:
        raise Invalid("'each' needs a 'key', such as item.id")
    return keep


_NAME_IN_CEL = Kind(_read_identifier, str, {"pattern": _IDENTIFIER})
KEPT_VALUES = by_name(_NAME_IN_CEL, _KEEP._replace(read=_read_keep))


def _named(value: Kind, joiner: str) -> Kind:
    def words(named: Named) -> str:
        return f"{named.name} {joiner} {one_line(named.value)}"

    return by_name(_NAME_IN_CEL, record(Named, [Key("value", value, "An expression.")], words))


TRUSTED = _named(_KEY, "from")
DEFINITIONS = _named(_VALUE, "as")


def _read_max(value: object) -> str:
    if not _NUMBER.fullmatch(source := _read_expression(value)):
        if source in ("true", "false", "nan", "inf", "-inf"):
            raise Invalid(f"expected a number above zero or an expression, not {source}")
        return source
    if isinstance(value, str):
        source = value  # as a float, an unquoted YAML number has lost its later digits
    whole, _, fraction = f"{Decimal(source):f}".partition(".")
    fraction = fraction.rstrip("0")
    if Decimal(source) <= 0 or max(len(whole), len(fraction)) > _MAX_DIGITS:
        raise Invalid(
            f"expected a number above zero, with at most {_MAX_DIGITS} digits on either side of "
            f"the point, not {quoted(source)}"
        )
    return f"{whole}.{fraction}" if fraction else whole


def _write_max(source: str) -> object:
    """A number, if JSON holds it exactly."""
    if not _NUMBER.fullmatch(source) or Decimal(repr(float(source))) != Decimal(source):
        return source
    return float(source) if "." in source else int(source)


def _read_limit_name(value: object) -> str:
    name = read_name(value)
    if re.search(r"[.\[\]]", name) or not name.isprintable():
        raise Invalid(f"a limit's name has no dot, bracket or control code, unlike {quoted(name)}")
    return name


def _read_former_name(value: object) -> str:
    tool, _, limit = value.rpartition(".") if isinstance(value, str) else ("", "", "")
    if not (tool and limit):
        raise Invalid(f"expected the former name as TOOL.LIMIT, not {shown(value)}")
    return f"{read_name(tool)}.{_read_limit_name(limit)}"


def _read_start_afresh(value: object) -> bool | str:
    if (flag := as_flag(value)) is not None:
        return flag
    if isinstance(value, str | int | float | date) and (label := str(value).strip()):
        return label != "0" and read_name(label)  # 0 may be meant as false
    raise Invalid(f"expected true, or a label such as today's date, not {shown(value)}")


def limit_words(limit: Limit) -> str:
    unit = "attempt" if limit.counts is Counts.ATTEMPTS else "run"
    amount = f"of {limit.sum}" if limit.sum else unit if limit.max == "1" else f"{unit}s"
    words = [
        f"{limit.name}: {f'at most {limit.max}' if limit.max else 'unlimited'} {amount}",
        limit.actual and f" (then {limit.actual})",
        limit.counts is Counts.RUNNING and " at a time",
        limit.per and f" per {' and '.join(limit.per)}",
        limit.window and f" in {format_duration(limit.window)}",
        limit.sum and limit.counts is Counts.ATTEMPTS and ", failed attempts too",
        limit.scope is Scope.TOOLSET and ", across conversations",
    ]
    return one_line("".join(part for part in words if isinstance(part, str)))


_MAX = Kind(_read_max, _write_max, {"type": ["number", "string"], "exclusiveMinimum": 0})
LIMIT_KEYS = (
    Key("max", _MAX, "A number above zero, or an expression. Without it, the limit only counts."),
    Key("sum", _VALUE, "An expression for the call's amount. Else a call is 1."),
    Key("actual", EXPRESSION, "An expression on a success's result, which replaces its sum."),
    Key("per", list_of(_VALUE), "Each combination of these has its own count."),
    Key("window", DURATION, "A run stops counting this long after it ended."),
    Key("counts", choice(Counts), "Runs that have not failed, pending ones, or all."),
    Key("scope", choice(Scope), "With toolset, all conversations share the count."),
    MESSAGE,
    Key(
        "was",
        NAME._replace(read=_read_former_name),
        "The limit's former name, as TOOL.LIMIT, whose counts it takes over.",
    ),
    Key(
        "startAfresh",
        Kind(_read_start_afresh, lambda value: value, {"type": ["boolean", "string", "number"]}),
        "Lets go of the counts that one change would lose: true, or a new value such as a date.",
    ),
)
_LIMIT = record(Limit, LIMIT_KEYS, limit_words, required=False, short=False)


def _read_limit(value: object) -> Limit:
    if isinstance(value, Mapping) and value.get("max", "") is None:
        raise Invalid("its 'max' is blank; leave the key out if it should only count")
    limit: Limit = _LIMIT.read(value)
    return limit


LIMITS = by_name(
    Kind(_read_limit_name, str, {"pattern": r"^[^.\[\]]+$"}),
    _LIMIT._replace(read=_read_limit, distinctive=bool),
)
