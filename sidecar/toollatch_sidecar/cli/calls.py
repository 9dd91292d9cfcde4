"""What the commands that take a call, or show a verdict, have in common."""

import sys
from typing import Any

import click

from toollatch import Verdict
from toollatch_sidecar.cli.output import print_line


def _read_arguments(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text != "-":
        return text
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.BadParameter("standard input is not UTF-8 text") from None


arguments_argument = click.argument("arguments", required=False, callback=_read_arguments)
approved_option = click.option("--approved", is_flag=True, help="A person approved this very call.")
request_id_option = click.option(
    "--request-id", help="Give the same id again to retry a request that got no reply."
)


def verdict_document(verdict: Verdict) -> dict[str, Any]:
    return {
        "tool": verdict.tool,
        "allowed": verdict.allowed,
        "run": verdict.run,
        "reason": verdict.reason and verdict.reason.name,
        "tools": verdict.tools,
        "message": verdict.message,
        "replayed": verdict.replayed,
    }


def print_reason(heading: str, verdict: Verdict) -> None:
    if verdict.reason:
        print_line(f"{heading} ({verdict.reason.name}): {verdict.message}", color="red")
