"""What the commands that take a call, or show a verdict, have in common."""

import sys
from collections.abc import Callable
from typing import Any, TypedDict, Unpack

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


class Details(TypedDict):
    """The values of `detail_options`."""

    approved: bool
    denied: bool
    approval: str | None
    approver: str | None
    schema: str | None


_DETAIL_OPTIONS = (
    click.option("--approved", is_flag=True, help="A person approved this very call."),
    click.option("--denied", is_flag=True, help="A person said no to it. Needs --approval."),
    click.option(
        "--approval",
        metavar="NAME",
        cls=NotEmptyOption,
        help="Your name for that one decision. A yes starts one run, and a no is final.",
    ),
    click.option("--approver", cls=NotEmptyOption, help="Who decided, for the record."),
    click.option(
        "--schema",
        metavar="JSON",
        cls=NotEmptyOption,
        callback=read_text,
        help="The tool's JSON Schema, if the manifest has none; - reads standard input.",
    ),
)


def detail_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_DETAIL_OPTIONS):
        command = option(command)
    return command


def call_of(tool: str, arguments: str | None, **details: Unpack[Details]) -> Call:
    approved, denied = details["approved"], details["denied"]
    approval, approver = details["approval"] or "", details["approver"] or ""
    if approved and denied:
        raise click.UsageError("Give either --approved or --denied.")
    if denied and not approval:
        raise click.UsageError("--denied needs --approval, the name to record it under.")
    # A name alone would be a no, which is final: too much for a forgotten flag.
    if (approval or approver) and not (approved or denied):
        raise click.UsageError("--approval and --approver go with --approved or --denied.")
    return Call(tool, arguments, approved, None, approver, approval, details["schema"])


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
