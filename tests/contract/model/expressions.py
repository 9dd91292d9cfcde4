"""The expressions that random rules use, each beside its meaning in Python.

So the model owes nothing to the CEL library or to the code around it. Any exception is an error.
"""

import json
import re
from dataclasses import dataclass

from tests.contract.model.arguments import Arguments, declared_type
from tests.contract.model.values import Untyped, among, as_key, equal, exact, is_number, less

ERROR = object()
KINDS = {"integer": (int,), "number": (int, float), "string": (str,), "array": (list,)}


@dataclass
class Scope:
    tool: str
    arguments: Arguments | None  # None where they are not known
    context_text: str | None
    now: int
    kept: object  # (name, key) -> value
    keys: object  # name -> the keys of its kept values
    judge: object  # for the rest of the conversation's history
    result_text: str | None = None
    is_message: bool = False  # the result is what a person wrote, and never JSON
    entry: object = None  # whose expression it is
    item: object = None
    as_written: bool = False
    is_typed: bool = False  # a schema or a framework has settled which arguments are text

    def arg(self, name):
        if self.as_written:
            return self.arguments.plain[name]
        value, kind = self.arguments.args[name], declared_type(self.arguments.schema, name)
        assert kind is None or type(whole(value) if kind == "integer" else value) in KINDS[kind]
        return value

    def operand(self, name):
        """An argument, as `==` meets it. These schemas give no type to a list's items."""
        value = self.arg(name)
        return (
            Untyped(value)
            if declared_type(self.arguments.schema, name) in (None, "array")
            else value
        )

    def has(self, name):
        return name in self.arguments.args

    def seen(self, key):
        return self.kept("seen", as_key(key))

    def trusted(self, value):
        return self.judge.is_trusted("known", value)

    def attempted(self, name):
        return bool(self.judge.runs_of(name))

    def used(self, name, *per):
        return self.judge.counting.used_by_name(self.entry, name, list(per))

    @property
    def last(self):
        return self.kept("last", None)

    @property
    def context(self):
        return json.loads("{}" if self.context_text == "" else self.context_text)

    @property
    def result(self):
        assert self.result_text is not None
        try:
            return self.result_text if self.is_message else json.loads(self.result_text)
        except ValueError:
            return self.result_text


def whole(value):
    assert is_number(value) and value == int(value)
    return int(value)


def boolean(value):
    assert type(value) is bool
    return value


def as_amount(value):
    assert exact(value) >= 0
    return exact(value)


def as_list(value):
    assert type(value) is list
    return value


def as_object(value):
    assert type(value) is dict
    return value


def parsed(text):
    assert type(text) is str
    return json.loads(text)


def one_more(value):
    return 1 if value is None else whole(value) + 1


def reads_result(source):
    return "result" in source


def kept_names_in(source):
    return set(re.findall(r"(?:kept|keys)\.(\w+)", source))


ON_ARGUMENTS = {
    "args.p == 1": lambda s: equal(s.operand("p"), 1),
    "args.p > 1": lambda s: less(1, s.arg("p")),
    "has(args.q)": lambda s: s.has("q"),
    "has(args.n) && args.n > 0.15": lambda s: s.has("n") and less(0.15, s.arg("n")),
    "args.p != args.q": lambda s: not equal(s.operand("p"), s.operand("q")),
    "args.q == true": lambda s: equal(s.operand("q"), True),
    "args.n < '10:00'": lambda s: less(s.arg("n"), "10:00"),
    "args.n <= context.max": lambda s: not less(s.context["max"], s.arg("n")),
    "args.p in context.ids": lambda s: among(s.operand("p"), s.context["ids"]),
    "cel.bind(ids, [1, 3], !(args.p in ids))": lambda s: not among(s.operand("p"), [1, 3]),
    "[args.p, 2] == context.ids": lambda s: equal([s.operand("p"), 2], s.context["ids"]),
}
ON_CONTEXT = {
    "context.user == 'ada'": lambda s: equal(s.context["user"], "ada"),
    "has(context.user)": lambda s: "user" in s.context,
    "tool != 'b'": lambda s: s.tool != "b",
    # False for two hours soon after a scenario starts, and so never on a sidecar's own clock.
    "int(now) / 7200 != 138890": lambda s: s.now // 7_200_000_000 != 138890,
}
ON_KEPT = {
    "kept.last() != null": lambda s: s.last is not None,
    "kept.last() != 2": lambda s: not equal(s.last, 2),
    "kept.seen(1) == null": lambda s: s.seen(1) is None,
    "kept.seen(args.p) != null": lambda s: s.seen(s.arg("p")) is not None,
    "kept.seen(args.p) != 2": lambda s: not equal(s.seen(s.arg("p")), 2),
    "kept.seen([1, 'ada']) == null": lambda s: s.seen([1, "ada"]) is None,
}
ON_KEYS = {
    "size(keys.seen()) < 2": lambda s: len(s.keys("seen")) < 2,
    "keys.seen().all(k, kept.seen(k) != null)": lambda s: all(
        s.kept("seen", key) is not None for key in s.keys("seen")
    ),
}
ON_TRUST = {
    "trusted.known(args.p)": lambda s: s.trusted(s.arg("p")),
    "!trusted.known(args.p)": lambda s: not s.trusted(s.arg("p")),
    "trusted.known([args.p, args.q])": lambda s: s.trusted([s.arg("p"), s.arg("q")]),
    "trusted.known(context.user)": lambda s: s.trusted(s.context["user"]),
    "trusted.known(1)": lambda s: s.trusted(1),
}
ON_ATTEMPTS = {
    "attempted.a()": lambda s: s.attempted("a"),
    "!attempted.b()": lambda s: not s.attempted("b"),
    "!attempted.g()": lambda s: not s.attempted("g"),
}
ON_USE = {
    "used.total() < 2": lambda s: s.used("total") < 2,
    "used.total() > 0": lambda s: s.used("total") > 0,
    "used.each(args.p) < 1": lambda s: s.used("each", s.arg("p")) < 1,
    "used.each(args.p) != 2": lambda s: s.used("each", s.arg("p")) != 2,
    "used.each(1) < 2": lambda s: s.used("each", 1) < 2,
}
SOURCES_OF_TRUST = {
    "result": lambda s: s.result,
    "result.v": lambda s: s.result["v"],
    "result.all": lambda s: s.result["all"],
    "args.p": lambda s: s.arg("p"),
    "context.user": lambda s: s.context["user"],
    "kept.last()": lambda s: s.last,
}
DERIVATIONS = {
    "args.input": lambda s: s.arg("input"),
    "json(args.text)": lambda s: parsed(s.arg("text")),
    "{'p': args.q, 'q': args.p}": lambda s: {"p": s.arg("q"), "q": s.arg("p")},
    "{'p': args.p, 'n': 1}": lambda s: {"p": s.arg("p"), "n": 1},
    "{'p': context.user, 'q': args.q}": lambda s: {"p": s.context["user"], "q": s.arg("q")},
}
# As a `needsApproval`, each tells apart the value that is expected, another, and an error.
AUDITS = {
    "last": "kept.last() != context.v[args.i]",
    "seen": "kept.seen(args.p) != context.v[args.i]",
    "keys": "size(keys.seen()) != context.keys",
}
FAILURES = {
    "result.v == 2": lambda s: equal(s.result["v"], 2),
    "result == 'Error'": lambda s: equal(s.result, "Error"),
    "kept.last() == 2": lambda s: equal(s.last, 2),
    "result.bad": lambda s: s.result["bad"],
}
ACTUALS = {
    "result.v": lambda s: s.result["v"],
    "result.paid": lambda s: s.result["paid"],
    "context.max": lambda s: s.context["max"],
    "args.p": lambda s: s.arg("p"),
}
VALUES = {
    "true": lambda s: True,
    "2": lambda s: 2,
    "result.v": lambda s: s.result["v"],
    "args.p": lambda s: s.arg("p"),
    "context.max": lambda s: s.context["max"],
    "kept.last()": lambda s: s.last,
    "result.bad ? kept.last() : result.v": lambda s: (
        s.last if boolean(s.result["bad"]) else s.result["v"]
    ),
    "kept.last() == null ? 1 : kept.last() + 1": lambda s: one_more(s.last),
    "cel.bind(n, kept.seen(args.p), n == null ? 1 : n + 1)": lambda s: one_more(s.seen(s.arg("p"))),
}
ON_ITEMS = {
    "item": lambda s: s.item,
    "item == 2 ? kept.seen(2) : 3": lambda s: s.seen(2) if equal(s.item, 2) else 3,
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
# Other ways to write one of the above, which are no change to a limit.
RESPELLED = {
    "( args . p )": "args.p",
    "cel.bind(it, args.p, it)": "args.p",
    "(args.n)": "args.n",
    "(result)": "result",
    "( args . input )": "args.input",
}
MEANINGS = {
    **ON_ARGUMENTS,
    **ON_CONTEXT,
    **ON_KEPT,
    AUDITS["last"]: lambda s: not equal(s.last, s.context["v"][s.arg("i")]),
    AUDITS["seen"]: lambda s: not equal(s.seen(s.arg("p")), s.context["v"][s.arg("i")]),
    AUDITS["keys"]: lambda s: len(s.keys("seen")) != s.context["keys"],
    **ON_KEYS,
    **ON_TRUST,
    **ON_ATTEMPTS,
    **ON_USE,
    **SOURCES_OF_TRUST,
    **DERIVATIONS,
    **FAILURES,
    **ACTUALS,
    **VALUES,
    **KEYS,
    **PER,
    "args.n": lambda s: s.arg("n"),
    **ON_ITEMS,
}


def meaning_of(source):
    return RESPELLED.get(source, source)


def evaluate(source, scope, check=lambda value: value):
    """The value after `check`, or ERROR."""
    source = meaning_of(source)
    assert source in MEANINGS or source[0].isdigit(), source
    meaning = MEANINGS.get(source) or (lambda s: json.loads(source))
    try:
        return check(meaning(scope))
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError):
        return ERROR
