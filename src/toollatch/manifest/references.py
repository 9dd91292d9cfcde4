"""References to runs, and the rules that are made of them."""

from collections.abc import Mapping

from msgspec.structs import replace

from toollatch.manifest.kinds import NAME, Key, Kind, defined, one_or_more, only, record, set_of
from toollatch.manifest.parsed import repeated_keys
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.value_rules import MESSAGE
from toollatch.manifest.values import as_flag, as_list, read_fields, read_name
from toollatch.rules import Reference
from toollatch.text import quoted


def _read_same(value: object) -> tuple[tuple[str, str], ...]:
    pairs = set()
    for item in as_list(value):
        if not isinstance(item, Mapping):
            pairs.add((read_name(item),) * 2)
        elif repeated := repeated_keys(item):
            raise Invalid(f"{quoted(repeated[0])} is given twice in 'same'")
        else:
            pairs.update((read_name(ours), read_name(theirs)) for ours, theirs in item.items())
    if not pairs:
        raise Invalid("'same' is empty: name the arguments that must be equal, or leave it out")
    return tuple(sorted(pairs))


def _write_same(pairs: tuple[tuple[str, str], ...]) -> object:
    if all(ours == theirs for ours, theirs in pairs):
        return [ours for ours, _ in pairs]
    return dict(pairs) if len(dict(pairs)) == len(pairs) else [dict([pair]) for pair in pairs]


def same_words(reference: Reference) -> str:
    pairs = (ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in reference.same)
    return f"same {', '.join(pairs)}" if reference.same else ""


def _words(reference: Reference) -> str:
    return f"{reference.tool} ({same_words(reference)})" if reference.same else reference.tool


_RENAMED = {"type": "object", "additionalProperties": NAME.schema, "minProperties": 1}
_SAME = Kind(_read_same, _write_same, one_or_more({"anyOf": [NAME.schema, _RENAMED]}, least=1))
REFERENCE = record(
    Reference,
    (
        Key("tool", NAME, "The tool whose runs are meant."),
        Key("same", _SAME, "The arguments that must be equal in both calls."),
        MESSAGE,
    ),
    _words,
)
_LISTED = REFERENCE._replace(schema=defined("reference"), references=lambda one: [one])
REFERENCES = set_of(_LISTED)
_ALTERNATIVES = set_of(_LISTED, "nothing could meet this 'anyOf'")
_AFTER = set_of(NAME, "name the tools for 'after', or write true to require this tool always")


def _read_prerequisite(value: object) -> tuple[Reference, ...]:
    keys = ("tool", "same", "message", "anyOf")
    fields = read_fields(value, keys) if isinstance(value, Mapping) else {}
    if "anyOf" not in fields:
        return (REFERENCE.read(fields or value),)
    if "tool" in fields or "same" in fields:
        raise Invalid("'anyOf' stands alone: put 'tool' and 'same' in the references that it lists")
    alternatives = tuple(_ALTERNATIVES.read(fields["anyOf"]))
    if "message" in fields:
        message = MESSAGE.kind.read(fields["message"])
        return tuple(replace(one, message=one.message or message) for one in alternatives)
    return alternatives


_ANY_OF = only("anyOf", {"anyOf": _ALTERNATIVES.schema, "message": MESSAGE.kind.schema})
PREREQUISITES = set_of(
    Kind(
        _read_prerequisite,
        lambda one: REFERENCE.write(one[0]) if len(one) == 1 else {"anyOf": REFERENCES.write(one)},
        {"anyOf": [defined("reference"), _ANY_OF]},
        lambda one: [" or ".join(map(_words, one))],
        list,
    )
)


def _read_duty(value: object) -> bool | tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(_AFTER.read(read_fields(value, ("after",)).get("after", ())))
    if (flag := as_flag(value)) is None:
        raise Invalid(f"expected true, false or {{after: [tools]}}, not {shown(value)}")
    return flag


DUTY = Kind(
    _read_duty,
    lambda duty: duty is True or {"after": list(duty)},
    {"anyOf": [{"type": "boolean"}, only("after", {"after": _AFTER.schema})]},
    lambda duty: ["" if duty is True else f", after {' or '.join(duty)}"],
    lambda duty: () if duty is True else map(Reference, duty),
)
