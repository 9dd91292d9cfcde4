import csv
import json
import re
import sys
from typing import Any, Final

import click

from toollatch import Client
from toollatch.text import counted
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.entries import FIELDS, document
from toollatch_sidecar.cli.exits import UNAVAILABLE, Failure
from toollatch_sidecar.cli.operators import pages, time_options
from toollatch_sidecar.cli.output import wants_json
from toollatch_sidecar.cli.values import text_option

# A spreadsheet would run it as a formula, or read it as a number and lose digits.
_NOT_TEXT: Final = re.compile(
    r"\s*[-=+@'\uff1d\uff0b\uff0d\uff20]|[\t\r\n]|(0\d+|\d{12,}|[\d.]+[eE][-+]?\d+)$"
)


@client_command
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv"], case_sensitive=False),
    default="jsonl",
    help="JSON Lines, which --json gives too, or CSV.",
)
@text_option("--conversation", help="Only this conversation's record.")
@time_options
@click.option("--limit", type=click.IntRange(min=1), help="Stop after this many entries.")
@text_option("--page-token", help="Go on from where an earlier export stopped.")
def export(
    client: Client, form: str, limit: int | None, page_token: str | None, **wanted: Any
) -> None:
    """Stream the record to standard output.

    It has runs, refusals, resets, forks, deletions and freed counts. If part of it cannot be
    read, the rest is still written, and the exit code is 3.
    """
    if wants_json() and form == "csv":
        raise click.UsageError("Give --json or --format csv, not both.")
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    table = csv.DictWriter(sys.stdout, FIELDS, quoting=csv.QUOTE_ALL)
    if form == "csv" and not page_token:
        table.writeheader()
    damaged, token = 0, page_token or ""
    try:
        for page in pages(client, "Export", "entries", limit, token, filter=wanted):
            for fields in map(document, page.entries):
                if form == "csv":
                    table.writerow({name: _cell(value) for name, value in fields.items()})
                else:
                    sys.stdout.write(json.dumps(fields) + "\n")
            sys.stdout.flush()
            damaged, token = damaged + len(page.damaged), page.next_page_token
    finally:
        if token:
            click.echo(f"The export is not complete: go on with --page-token {token}", err=True)
    if damaged:
        raise Failure(f"the export lacks {counted(damaged, 'damaged subject')}", UNAVAILABLE)


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _NOT_TEXT.match(value) else value
    return "" if value in (None, [], {}) else json.dumps(value, ensure_ascii=False)
