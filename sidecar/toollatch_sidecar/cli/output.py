"""Lines and tables for people, JSON for scripts. Users' text is never markup or a control code."""

import json
import sys
from collections.abc import Iterable, Sequence

import click

from toollatch_sidecar.text import printable

json_option = click.option(
    "--json", "as_json", is_flag=True, envvar="TOOLLATCH_JSON", help="Print JSON, for scripts."
)

_UNWRAPPED = 100_000  # columns: a pipe has no width, and a wrapped row defeats grep


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def print_line(text: str = "", *, color: str | None = None) -> None:
    click.secho(printable(text), fg=color)


def print_warning(text: str) -> None:
    click.secho(f"Warning: {printable(text)}", fg="yellow", err=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str | Sequence[str]]]) -> None:
    """A cell is one line of text, or a list of lines."""
    from rich.console import Console  # slow to import, and not every command prints a table
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    for row in rows:
        cells = ([cell] if isinstance(cell, str) else cell for cell in row)
        table.add_row(*(Text("\n".join(map(printable, lines))) for lines in cells))
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
