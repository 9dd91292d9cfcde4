"""What "the same arguments" means, in terms of the standard library."""

import json
from contextlib import suppress
from dataclasses import dataclass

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
    if kind in ("integer", "number") and isinstance(value, str):
        with suppress(ValueError):
            return int(value) if kind == "integer" else float(value)
    if kind == "string" and type(value) in (int, float):
        return f"{value:g}"
    return value


class Arguments:
    """One call's arguments in each of its forms: as written, as converted, and as validated."""

    def __init__(self, text, validated="", schema=None):
        self.text, self.validated = text, validated
        self.schema = schema
        self.written = parse(text)
        self.bad = isinstance(self.written, Unreadable)
        self.derived = []
        if not self.bad:
            plain, checked = json.loads(text.strip() or "null") or {}, json.loads(validated or "{}")
            given = [plain, checked] if validated else [plain]
            self.derived = [_comparable(converted(schema, one)) for one in given]
            self.args = converted(schema, plain | checked, keep_unlisted=True)

    def wholly_equal(self, other):
        """With the keys that the schema does not list."""
        return self.written == other.written or (
            not (self.bad or other.bad) and _comparable(self.args) == _comparable(other.args)
        )

    def are_those_of(self, run):
        """Whether, sent again with an outcome, they are surely what the tool ran with."""
        forms = run.forms()
        return all(form in forms for form in self.forms()) and self.forms()[-1] == forms[-1]

    def forms(self, names=()):
        """A form that lost all the arguments that a rule names says nothing about them."""

        def has_some(form):
            return any(argument(form, name) is not ABSENT for name in names)

        derived = [form for form in self.derived if has_some(form) or not has_some(self.written)]
        return [self.written, *derived]
