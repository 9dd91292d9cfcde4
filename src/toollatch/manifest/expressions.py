"""Compiles each expression, and checks it against the schemas of the calls that it will see."""

import re
from collections.abc import Mapping

from toollatch.manifest.arguments import Arguments
from toollatch.manifest.keys import TOOL_KEYS
from toollatch.manifest.kinds import Site, sites_of
from toollatch.manifest.problems import Report, listed, place
from toollatch.rules import Tool
from toollatch.values import ExpressionError, compile_expression

# Signs that an expression's author knows that the calls of a group differ.
_TELLS_CALLS_APART = re.compile(r"\btool\b|\bhas\(|\bin +args\b|\bargs[.\[]\?")


def check_expressions(
    tool: Tool, kept: Mapping[str, bool], arguments: Arguments, report: Report
) -> None:
    for site in sites_of(tool, TOOL_KEYS):
        _check(tool, site, kept, arguments, report)


def _check(
    tool: Tool, site: Site, kept: Mapping[str, bool], arguments: Arguments, report: Report
) -> None:
    def at(column: int | None) -> str:
        return place(tool.name, site.path[1:]) + (f", column {column}" if column else "")

    try:
        expression = compile_expression(
            site.source, kept, result=site.result, item=site.item, gives=site.gives
        )
    except ExpressionError as error:
        report.problem(at(error.column), error)
        return
    schemas = arguments.schemas(tool)
    named = {column: name for name, column in expression.arguments.items()}
    problems = {schema: dict(expression.problems(schema)) for schema in schemas}
    narrowed = (tool.when and site.path != ".when") or _TELLS_CALLS_APART.search(site.source)
    for column, text in {c: t for found in problems.values() for c, t in found.items()}.items():
        failing = [schema for schema, found in problems.items() if column in found]
        if len(failing) == len(schemas):
            hint = arguments.hint(tool, named[column]) if column in named else ""
            report.problem(at(column), text + hint)
        elif not narrowed:
            tools = listed(name for schema in failing for name in schemas[schema])
            report.warn(at(column), f"it gives an error for each call of {tools}: {text}")
    for schema in schemas:
        for column, text in () if problems[schema] else expression.warnings(schema):
            report.warn(at(column), text)
