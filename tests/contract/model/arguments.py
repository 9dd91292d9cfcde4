"""What "the same arguments" means, in terms of the standard library."""

import json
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
