"""What the commands that take a call, or show a verdict, have in common."""

import sys
from typing import Any

import click

from toollatch import Call, Verdict
from toollatch_sidecar.cli.output import print_line
from toollatch_sidecar.cli.values import NotEmptyOption


def read_text(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text != "-":
        return text
    if ctx.meta.setdefault("reads standard input", param) is not param:
        raise click.BadParameter("only one value can come from standard input")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter("standard input is not UTF-8 text") from None


arguments_argument = click.argument("arguments", required=False, callback=read_text)
approved_option = click.option("--approved", is_flag=True, help="A person approved this very call.")
approver_option = click.option(
    "--approver", cls=NotEmptyOption, help="With --approved: who did, for the record."
)
context_option = click.option(
    "--context",
    metavar="JSON",
    cls=NotEmptyOption,
    callback=read_text,
    help="An object for expressions to read, such as the signed-in user; - reads standard input.",
)
request_id_option = click.option(
    "--request-id",
    cls=NotEmptyOption,
    help="Give the same id again to retry a request that got no reply.",
)


def call_of(tool: str, arguments: str | None, approved: bool, approver: str | None) -> Call:
    if approver and not approved:
        raise click.UsageError("--approver goes with --approved.")
    return Call(tool, arguments, approved, approver=approver or "")


def verdict_document(verdict: Verdict) -> dict[str, Any]:
    return {
        "tool": verdict.tool,
        "allowed": verdict.allowed,
        "run": verdict.run,
        "reason": verdict.reason and verdict.reason.name,
        "tools": verdict.tools,
        "message": verdict.message,
        "replayed": verdict.replayed,
        "rule": verdict.rule,
        "cause": verdict.cause,
        "wants_result": verdict.wants_result,
        "duplicate_of": verdict.duplicate_of,
        "result": verdict.result,
    }


def print_reason(heading: str, verdict: Verdict) -> None:
    if verdict.reason:
        print_line(f"{heading} ({verdict.reason.name}): {verdict.message}", color="red")
    if verdict.rule:
        print_line(f"Rule: {verdict.rule}")
    if verdict.cause:
        print_line(f"Cause: {verdict.cause}")
    if verdict.result is not None:
        print_line(f"Result of run {verdict.duplicate_of}: {verdict.result}")
