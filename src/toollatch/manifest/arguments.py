"""Checks the arguments that rules name, and that expressions read, against the tools' schemas."""

import json
from collections.abc import Mapping

from toollatch.formats import argument_schema
from toollatch.manifest.groups import Covered
from toollatch.manifest.problems import Report, place
from toollatch.manifest.sites import Site
from toollatch.manifest.spelling import Suggester
from toollatch.rules import Tool
from toollatch.text import quoted
from toollatch.values import ExpressionError, compile_expression
from toollatch.values._values import Schema
from toollatch.values.terms import Term, keys_of
from toollatch.values.vocabulary import Vocabulary

_ANYTHING = Schema({})


class Arguments:
    """Compiles a schema only when a rule asks about it."""

    def __init__(self, coverage: Mapping[str, Covered], report: Report) -> None:
        self._coverage = coverage
        self._report = report
        self._by_data: dict[str, Schema] = {}
        self._by_group: dict[str, set[Schema]] = {}

    def check(self, where: str, tool: Tool, argument: str, *, needed: bool = True) -> None:
        """If `needed`, each call should have it, and not only some of a group's."""
        schemas = self._schemas(tool, bool(tool.arguments_from))
        listing = [schema.lists(argument) for schema in schemas]
        dotted = "." in argument and not any(argument in schema.names() for schema in schemas)
        if not any(listing):
            owner = f"the schema of {quoted(tool.name)} has no"
            if tool.covers:
                owner = f"no tool that {quoted(tool.name)} covers has an"
            hint = f"; {_no_path(argument)}" if dotted else self._hint(schemas, argument)
            self._report.problem(where, f"{owner} argument {quoted(argument)}{hint}")
        elif dotted:
            self._report.warn(where, _no_path(argument))
        elif needed and not (all(listing) or tool.when):
            self._report.warn(where, f"some of the group's tools have no {quoted(argument)}")

    def check_expression(self, tool: Tool, site: Site, vocabulary: Vocabulary) -> None:
        """Each argument that it reads, and each key within one, must be in some schema."""
        where = place(tool.name, site.path)
        try:
            expression = compile_expression(
                site.source, vocabulary, result=site.result, item=site.item
            )
        except ExpressionError as error:
            self._report.problem(
                f"{where}, column {error.column}" if error.column else where, error
            )
            return
        if site.is_condition and (given := expression.rewriting.gives) not in ("bool", "dyn"):
            self._report.problem(where, f"it gives a value of type {given}, not true or false")
        is_derived = bool(tool.arguments_from) and site.path not in ("when", "argumentsFrom")
        schemas = self._schemas(tool, is_derived)
        unlisted: dict[str, Term] = {}
        for path, term in expression.rewriting.arguments:
            for keys in (keys_of(path[: end + 1]) for end in range(len(path))):
                if keys[-1] is not None and not any(schema.lists(*keys) for schema in schemas):
                    unlisted.setdefault(".".join(key or "*" for key in keys), term)
                    break
        for name, term in unlisted.items():
            column, _, within = expression.source.locate(term)
            text = f"the tool's schema lists no `{name}`{within and ', which is read'}{within}"
            hint = self._hint(schemas, name.partition(".")[0])
            self._report.problem(f"{where}, column {column}", text + hint)

    def _hint(self, schemas: set[Schema], argument: str) -> str:
        """A clause to append to a message, if a schema lists an argument like this one."""
        if self._report.problem_count >= 50:  # it costs a pass over the schemas, and is not shown
            return ""
        names = {name for schema in schemas for name in schema.names()}
        return "" if argument in names else Suggester(names).hint(argument)

    def _schemas(self, tool: Tool, own: bool) -> set[Schema]:
        """An entry's own schema, or else those of the tools that a group covers."""
        if own or not tool.covers:
            return {self._schema(tool)}
        if tool.name not in self._by_group:
            tools, others = self._coverage[tool.name]
            unknown = [_ANYTHING] if others or not tools else []
            self._by_group[tool.name] = {*map(self._schema, tools), *unknown}
        return self._by_group[tool.name]

    def _schema(self, tool: Tool) -> Schema:
        if tool.data not in self._by_data:
            written = argument_schema(json.loads(tool.data))
            self._by_data[tool.data] = Schema(written) if written else _ANYTHING
        return self._by_data[tool.data]


def _no_path(argument: str) -> str:
    return (
        f"{quoted(argument)} is no path, but one top-level argument with a dot in its name; "
        f"name {quoted(argument.partition('.')[0])}, or read the nested value in an expression"
    )
