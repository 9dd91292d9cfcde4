"""What rules and schemas say is worth trying: the shapes of values, and the values at an edge."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, Final, TypeAlias

from toollatch.authoring.scenarios import START
from toollatch.errors import InvalidArgument
from toollatch.formats import argument_schema
from toollatch.formats.fields import seconds
from toollatch.manifest import parse_duration
from toollatch.manifest.relations import references_of
from toollatch.manifest.sites import Site, sites_of
from toollatch.rules import Rules, Tool
from toollatch.values import ExpressionError, compile_expression, terms, vocabularies
from toollatch.values._values import Parts
from toollatch.values.definitions import written_out
from toollatch.values.json_schema import Resolver, TooComplex
from toollatch.values.terms import Term
from toollatch.values.vocabulary import Vocabulary

# A shape's keys are fields' names, or these: any item of a list, any value of an object, and the
# value that a text holds as JSON.
ITEM, VALUE, AS_JSON = 0, 1, 2
Shape: TypeAlias = dict[str | int, "Shape"]

_DEEPEST: Final = 4  # level of a schema, which may refer to itself
_MOST_REPEATS: Final = 1_000
_NUMERIC = terms.ORDERINGS | terms.ARITHMETIC | {"-_", "double", "int"}
_LOGICAL = {"_&&_", "_||_", "!_"}
_CONTAINERS = {terms.MAP, terms.LIST, terms.LOOP}
_SCHEMA_VALUES = ("const", "default", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")


class Hints:
    """Values go by the name of their field alone, so they follow it through a `keep`."""

    def __init__(self, manifests: Iterable[Rules]) -> None:
        self.shapes: dict[str, Shape] = defaultdict(dict)  # by entry; each has args and result
        self.values: dict[str, list[Any]] = defaultdict(list)
        self.patterns: dict[str, dict[str, None]] = defaultdict(dict)
        self.captures: dict[str, str] = {}  # the field that a pattern gives its value
        self.numeric: set[str] = set()
        self.counts = {1}  # of runs, at which a limit is reached
        self.durations: set[float] = set()
        for rules in map(written_out, manifests):
            self.durations.add(rules.lease)
            for tool, vocabulary in zip(rules.tools, vocabularies(rules), strict=True):
                self._read_entry(tool, vocabulary)

    def _read_entry(self, tool: Tool, vocabulary: Vocabulary) -> None:
        times = tool.valid_for, tool.rerun_window, tool.idempotent_for, tool.operator_within
        self.durations.update(filter(None, (*times, *(limit.window for limit in tool.limits))))
        counts = [tool.max_runs, *(limit.fixed_max for limit in tool.limits if not limit.sum)]
        self.counts.update(int(count) for count in counts if count and count <= _MOST_REPEATS)
        shape = self.shapes[tool.name]
        arguments = below(shape, "args")
        for site in sites_of(tool):  # `when` and `argumentsFrom` come first
            term = _term_of(tool, site, vocabulary)
            for part in term.walk():
                self._read_term(part)
                if part.op == terms.INPUT:
                    root = arguments if part.value.root == "args" else below(shape, part.value.root)
                    _add_parts(below(root, *part.value.path), part.value.parts)
            if site.path == "argumentsFrom":
                source = next((t.value.path for t in term.walk() if t.op == terms.INPUT), ())
                is_text = any(part.op == terms.FETCH for part in term.walk())
                arguments = below(arguments, *source) if source else arguments
                arguments = arguments.setdefault(AS_JSON, {}) if is_text else arguments
            for limit in tool.limits:
                if site.path in (f"limits.{limit.name}.sum", f"limits.{limit.name}.actual"):
                    self.numeric.add(_name_of(term))
                    self.learn(_name_of(term), float(limit.fixed_max or 1))
        for name in (*tool.compare_parameters, *tool.ignore_parameters):
            below(arguments, name)
        for _, reference in references_of(tool):
            for ours, theirs in reference.same:
                below(arguments, ours)
                below(self.shapes[reference.tool], "args", theirs)
        if schema := argument_schema(json.loads(tool.data)):
            with suppress(TooComplex):
                self._read_schema(Resolver(schema), schema, arguments, "", 0)

    def _read_term(self, term: Term) -> None:
        names = [name for operand in term.args if (name := _name_of(operand))]
        constants = [constant[0] for operand in term.args if (constant := operand.constant())]
        if term.op in _NUMERIC:
            self.numeric.update(names)
        elif term.op in _LOGICAL:
            constants = [True, False]
        elif term.op == "duration":
            with suppress(InvalidArgument):  # CEL has more spellings
                self.durations.update(map(parse_duration, constants))
        elif term.op in ("date", "timestamp"):
            self.durations.update(time - START for time in map(seconds, constants) if time)
            constants = [datetime.fromtimestamp(START, UTC).strftime(str(c)) for c in constants]
        elif term.op == terms.MAP:
            for key, value in zip(term.args[::2], term.args[1::2], strict=True):
                self.captures |= {
                    one.args[1].value: key.value for one in value.walk() if one.op == "capture"
                }
        for name in names if names and term.op not in _CONTAINERS else [""]:
            if term.op in ("matches", "capture"):
                self.patterns[name] |= dict.fromkeys(constants)
            else:
                self.learn(name, constants)

    def _read_schema(
        self, resolver: Resolver, schema: object, shape: Shape, name: str, depth: int
    ) -> None:
        for part in (part for way in resolver.alternatives([schema]) for part in way):
            self.learn(name, [part.get("enum"), *map(part.get, _SCHEMA_VALUES)])
            if part.get("type") in ("number", "integer"):
                self.numeric.add(name)
            if depth < _DEEPEST and isinstance(properties := part.get("properties"), dict):
                for key, inner in properties.items():
                    self._read_schema(resolver, inner, below(shape, key), key, depth + 1)
            if depth < _DEEPEST and "items" in part:
                self._read_schema(resolver, part["items"], below(shape, ITEM), name, depth + 1)

    def learn(self, name: str, value: Any) -> None:
        """A number comes with those on either side of it."""
        if isinstance(value, list | dict):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                self.learn(key if isinstance(key, str) else name, item)
        elif is_plain_number(value):
            near = [round(value + step, 2) for step in (-1, -0.01, 0, 0.01, 1)]
            self.values[name] += [int(one) if one % 1 == 0 else one for one in near]
        elif value is not None:
            self.values[name].append(value)


def is_plain_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e15


def below(shape: Shape, *path: str | int) -> Shape:
    """The part of the shape at that path, which is added if it is new."""
    for key in path:
        shape = shape.setdefault(key if isinstance(key, str) else ITEM, {})
    return shape


def _add_parts(shape: Shape, parts: Parts) -> None:
    for key, field in parts.fields.items():
        _add_parts(below(shape, key), field)
    for key, every in (ITEM, parts.items), (VALUE, parts.values):
        if every is not None:
            _add_parts(shape.setdefault(key, {}), every)


def _term_of(tool: Tool, site: Site, vocabulary: Vocabulary) -> Term:
    """One that reads `item` is put in its loop, so that its paths lead back to the result."""
    compiled = partial(compile_expression, vocabulary=vocabulary, result=site.result)
    if site.item:
        each = next(keep.each for keep in tool.keep if site.source in (keep.key, keep.value))
        with suppress(ExpressionError):
            return compiled(f"({each}\n).map(item, {site.source}\n)").rewriting.term
    return compiled(site.source, item=site.item).rewriting.term


def _name_of(term: Term) -> str:
    """The field that the term reads, or empty."""
    if term.op == terms.INPUT and not term.value.test:
        return [key for key in (term.value.root, *term.value.path) if isinstance(key, str)][-1]
    return term.value if term.op == terms.SELECT else ""
