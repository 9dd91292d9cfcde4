"""The expressions that random rules use, each beside its meaning in Python.

So the model owes nothing to the CEL library or to the code around it. Any exception is an error.
"""

import json
from dataclasses import dataclass
from fractions import Fraction

from tests.contract.model.arguments import Arguments, as_type

ERROR = object()


@dataclass
class Scope:
    tool: str
    arguments: Arguments | None  # None where they are not known
    context_text: str
    now: int
    kept: object  # (name, key) -> value
    result_text: str | None = None
    item: object = None

    def arg(self, name, compared_with=None):
        schema = self.arguments.schema
        value = self.arguments.args[name]
        kind = (schema or {}).get("properties", {}).get(name, {}).get("type")
        if kind is None and compared_with:
            kind, value = compared_with, as_type(value, compared_with)
        return value if kind is None else text(value) if kind == "string" else number(value)

    def has(self, name):
        return name in self.arguments.args

    @property
    def context(self):
        return json.loads(self.context_text or "{}")

    @property
    def result(self):
        try:
            return json.loads(self.result_text)
        except ValueError:
            return self.result_text


def number(value):
    assert type(value) in (int, float)
    return value


def text(value):
    assert type(value) is str
    return value


def boolean(value):
    assert type(value) is bool
    return value


def as_key(value):
    """A string, a number or a list of those."""
    for part in value if type(value) is list else [value]:
        assert type(part) in (str, int, float)
    return tuple(value) if type(value) is list else value


def as_amount(value):
    assert type(value) in (str, int, float)
    amount = Fraction(str(value))
    assert amount >= 0
    return amount


def as_list(value):
    assert type(value) is list
    return value


ON_ARGUMENTS = {
    "args.p == 1": lambda s: s.arg("p", "number") == 1,
    "args.p > 1": lambda s: s.arg("p", "number") > 1,
    "has(args.q)": lambda s: s.has("q"),
    "has(args.n) && args.n > 0.15": lambda s: s.has("n") and s.arg("n", "number") > 0.15,
}
ON_CONTEXT = {
    "context.user == 'ada'": lambda s: s.context["user"] == "ada",
    "has(context.user)": lambda s: "user" in s.context,
    "tool != 'b'": lambda s: s.tool != "b",
    # False for two hours soon after a scenario starts, and so never on a sidecar's own clock.
    "int(now) / 7200 != 138890": lambda s: s.now // 7_200_000_000 != 138890,
}
ON_KEPT = {
    "kept.last() != null": lambda s: s.kept("last", None) is not None,
    "kept.last() != 2": lambda s: s.kept("last", None) != 2,
    "kept.seen(1) == null": lambda s: s.kept("seen", 1) is None,
    "kept.seen(args.p) != null": lambda s: s.kept("seen", as_key(s.arg("p"))) is not None,
    "kept.seen(args.p) != 2": lambda s: s.kept("seen", as_key(s.arg("p"))) != 2,
    "kept.seen([1, 'ada']) == null": lambda s: s.kept("seen", (1, "ada")) is None,
}
FAILURES = {
    "result.v == 2": lambda s: s.result["v"] == 2,
    "result == 'Error'": lambda s: s.result == "Error",
    "result.bad": lambda s: s.result["bad"],
}
VALUES = {
    "true": lambda s: True,
    "result.v": lambda s: s.result["v"],
    "args.p": lambda s: s.arg("p"),
    "context.max": lambda s: s.context["max"],
    "kept.last()": lambda s: s.kept("last", None),
    "kept.last() == null ? 1 : 2": lambda s: 1 if s.kept("last", None) is None else 2,
}
KEYS = {
    "args.p": VALUES["args.p"],
    "result.v": VALUES["result.v"],
    "[args.p, context.user]": lambda s: [s.arg("p"), s.context["user"]],
}
PER = {
    "args.p": VALUES["args.p"],
    "args.q": lambda s: s.arg("q"),
    "context.user": lambda s: s.context["user"],
    "tool": lambda s: s.tool,
}
MEANINGS = {
    **ON_ARGUMENTS,
    **ON_CONTEXT,
    **ON_KEPT,
    **FAILURES,
    **VALUES,
    **KEYS,
    **PER,
    "args.n": lambda s: s.arg("n"),
    "result.all": lambda s: s.result["all"],
    "item": lambda s: s.item,
}


def evaluate(source, scope, check=lambda value: value):
    """The value after `check`, or ERROR."""
    meaning = (lambda s: source) if source[0].isdigit() else MEANINGS[source]
    try:
        return check(meaning(scope))
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError):
        return ERROR
