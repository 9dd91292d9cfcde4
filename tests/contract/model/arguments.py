"""What "the same arguments" means, in terms of the standard library."""

import json
from contextlib import suppress
from dataclasses import dataclass

from tests.contract.model.values import as_text, is_number, loose

ABSENT = object()


@dataclass(frozen=True)
class Unreadable:
    """Bad arguments. Whichever argument is asked for, they equal only the same text."""

    text: str


def parse(text):
    """A dict whose `==` is that of JSON values, or `Unreadable`."""
    try:
        value = json.loads(text) if text.strip() else None
    except ValueError:
        return Unreadable(text)
    if value is None:
        return {}
    return _comparable(value) if isinstance(value, dict) else Unreadable(text)


def _comparable(value):
    """Python already compares integers and doubles exactly, but takes true for 1."""
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return ("boolean", value) if isinstance(value, bool) else value


def argument(arguments, name):
    return arguments if isinstance(arguments, Unreadable) else arguments.get(name, ABSENT)


def compared(tool, arguments):
    """The part of a call that `allowedWithDifferentParameters` looks at."""
    if isinstance(arguments, Unreadable):
        return arguments
    if tool.compare_parameters:
        return {name: arguments[name] for name in tool.compare_parameters if name in arguments}
    return {name: value for name, value in arguments.items() if name not in tool.ignore_parameters}


def converted(schema, arguments, *, keep_unlisted=False):
    """For the flat schemas of the random rules. `arguments` and the result are plain JSON."""
    if schema is None:
        return arguments
    listed = schema["properties"]
    given = {name: one["default"] for name, one in listed.items() if "default" in one} | arguments
    return {
        name: as_type(value, listed[name].get("type")) if name in listed else value
        for name, value in given.items()
        if name in listed or keep_unlisted or schema.get("additionalProperties")
    }


def as_type(value, kind):
    if kind in ("integer", "number") and isinstance(value, bool):
        return int(value)
    if kind in ("integer", "number", "array") and isinstance(value, str):
        with suppress(ValueError):
            read = json.loads(value) if kind == "array" else float(value)
            if type(read) is list or kind == "number":
                return read
            if kind == "integer" and read == int(read):
                return int(read)
    if kind == "string" and is_number(value):
        return as_text(value)
    return value


def declared_type(schema, name):
    return (schema or {}).get("properties", {}).get(name, {}).get("type")


class Arguments:
    """One call's arguments in each of its forms: as written, converted, validated, and loose."""

    def __init__(self, text, validated="", schema=None, frameworks_schema=""):
        self.text, self.validated = text, validated
        self.schema = schema
        self.types = schema or json.loads(frameworks_schema or "null")
        self.written = parse(text)
        self.bad = isinstance(self.written, Unreadable)
        self.derived, self.loose = [], []
        if not self.bad:
            plain, checked = json.loads(text.strip() or "null") or {}, json.loads(validated or "{}")
            given = [converted(schema, one) for one in ([plain, checked] if validated else [plain])]
            self.derived = list(map(_comparable, given))
            self.loose = [_comparable(self.loosened(given[-1]))]
            self.plain = plain
            self.args = converted(schema, plain | checked, keep_unlisted=True)

    def loosened(self, arguments):
        return {name: self.loosened_value(name, value) for name, value in arguments.items()}

    def loosened_value(self, name, value):
        number = loose(value)
        is_own_spelling = is_number(number) and as_text(number) == value
        return value if self.is_declared(name, value) and not is_own_spelling else number

    def is_declared(self, name, value):
        """Whether its type is known. A framework's schema only says which text is a string."""
        kind = declared_type(self.types, name)
        return type(value) is str and (kind == "string" or (self.schema and kind))

    def whole_forms(self):
        """As written, and as the tool gets it, with the keys that the schema does not list."""
        return [self.written, self.written if self.bad else _comparable(self.args)]

    def are_all_of(self, other):
        """Whether the tool surely gets the same of both calls."""
        return self.whole_forms()[-1] == other.whole_forms()[-1]

    def are_those_of(self, run):
        """Whether, sent again with an outcome, they are surely what the tool ran with."""
        forms = run.forms()
        if self.written not in forms or (not self.written and run.written):
            return False
        ran_as_written = not self.validated and all(form == run.written for form in forms)
        return ran_as_written or self.forms()[-1] == forms[-1]

    def forms(self, names=(), *, refusing=False):
        """A form that lost all the arguments that a rule names says nothing about them."""

        def has_some(form):
            return any(argument(form, name) is not ABSENT for name in names)

        derived = self.derived + self.loose if refusing else self.derived
        says_nothing = not has_some(self.written)
        return [self.written, *(form for form in derived if says_nothing or has_some(form))]
