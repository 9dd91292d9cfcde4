"""Checks the arguments that rules name, and that expressions read, against the tools' schemas."""

import json
import re
from collections.abc import Mapping

from toollatch.formats import argument_schema
from toollatch.manifest.groups import Covered
from toollatch.manifest.problems import Report, listed, place
from toollatch.manifest.sites import Site
from toollatch.manifest.spelling import Suggester
from toollatch.rules import Tool
from toollatch.text import quoted
from toollatch.values import ExpressionError, compile_expression, lint
from toollatch.values._values import Schema
from toollatch.values.vocabulary import Vocabulary

Schemas = dict[Schema | None, list[str]]  # each with the tools that have it; None allows anything
# Signs that an expression's author knows that the calls of a group differ.
_TELLS_CALLS_APART = re.compile(r"\btool\b|\bhas\(|\bin +args\b|\bargs[.\[]\?")


class Arguments:
    """Compiles a schema only when a rule asks about it."""

    def __init__(self, coverage: Mapping[str, Covered], report: Report) -> None:
        self._coverage = coverage
        self._report = report
        self._by_data: dict[str, Schema | None] = {}
        self._by_name: dict[str, Schemas] = {}

    def _schemas(self, tool: Tool) -> Schemas:
        """A tool's own schema, or those of the tools that a group covers."""
        if tool.name not in self._by_name:
            tools, others = self._coverage.get(tool.name, ([tool], False))
            schemas: Schemas = {None: []} if others or not tools else {}
            for one in tools:
                schemas.setdefault(self._schema(one), []).append(one.name)
            self._by_name[tool.name] = schemas
        return self._by_name[tool.name]

    def check(self, where: str, tool: Tool, argument: str, *, needed: bool = True) -> None:
        """If `needed`, each call should have it, and not only some of a group's."""
        schemas = {self._schema(tool): []} if tool.arguments_from else self._schemas(tool)
        lacking = [schema for schema in schemas if schema and not schema.lists(argument)]
        dotted = "." in argument and not any(s and argument in s.names() for s in schemas)
        if len(lacking) == len(schemas):
            owner = f"the schema of {quoted(tool.name)} has no"
            if tool.covers:
                owner = f"no tool that {quoted(tool.name)} covers has an"
            hint = f"; {_no_path(argument)}" if dotted else self._hint(tool, argument)
            self._report.problem(where, f"{owner} argument {quoted(argument)}{hint}")
        elif dotted:
            self._report.warn(where, _no_path(argument))
        elif lacking and needed and not tool.when:
            tools = listed(name for schema in lacking for name in schemas[schema])
            self._report.warn(where, f"calls of {tools} have no argument {quoted(argument)}")

    def check_expression(self, tool: Tool, site: Site, vocabulary: Vocabulary) -> None:
        def at(column: int | None) -> str:
            return place(tool.name, site.path) + (f", column {column}" if column else "")

        report = self._report
        try:
            expression = compile_expression(
                site.source, vocabulary, result=site.result, item=site.item, gives=site.gives
            )
        except ExpressionError as error:
            report.problem(at(error.column), error)
            return
        is_derived = tool.arguments_from and site.path not in ("when", "argumentsFrom")
        schemas = {self._schema(tool): []} if is_derived else self._schemas(tool)
        problems = {schema: lint.problems(expression, schema) for schema in schemas}
        is_picked = tool.when and site.path != "when"
        narrowed = is_picked or _TELLS_CALLS_APART.search(expression.source.text)
        for unlisted in dict.fromkeys(one for found in problems.values() for one in found):
            column, path, within = unlisted
            text = f"the tool's schema lists no `{path}`{within and ', which is read'}{within}"
            failing = [schema for schema, found in problems.items() if unlisted in found]
            if len(failing) == len(schemas):
                report.problem(at(column), text + self._hint(tool, path.partition(".")[0]))
            elif not narrowed:
                tools = listed(name for schema in failing for name in schemas[schema])
                report.warn(at(column), f"it gives an error for each call of {tools}: {text}")
        for schema in schemas:
            for column, text in () if problems[schema] else lint.warnings(expression, schema):
                report.warn(at(column), text)

    def _hint(self, tool: Tool, argument: str) -> str:
        """A clause to append to a message, if the tool lists an argument like this one."""
        if self._report.problem_count >= 50:  # it costs a pass over the schemas, and is not shown
            return ""
        names = {name for schema in self._schemas(tool) if schema for name in schema.names()}
        return "" if argument in names else Suggester(names).hint(argument)

    def _schema(self, tool: Tool) -> Schema | None:
        if tool.data not in self._by_data:
            written = argument_schema(json.loads(tool.data))
            self._by_data[tool.data] = Schema(written) if written else None
        return self._by_data[tool.data]


def _no_path(argument: str) -> str:
    return (
        f"{quoted(argument)} is no path, but one top-level argument with a dot in its name; "
        f"name {quoted(argument.partition('.')[0])}, or read the nested value in an expression"
    )
