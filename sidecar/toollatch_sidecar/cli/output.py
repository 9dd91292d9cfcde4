"""A command's result: lines and tables for people or, with --json, a document for scripts.

A command gives both forms, and only the one that was asked for is printed. Users' text is never
markup or a control code.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import click

from toollatch_sidecar.text import printable

json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    envvar="TOOLLATCH_JSON",
    expose_value=False,
    callback=lambda ctx, _, value: ctx.meta.update(as_json=value),
    help="Print JSON, for scripts.",
)

_MAX_WRAPPED_ROWS = 500


def wants_json() -> bool:
    ctx = click.get_current_context(silent=True)
    return bool(ctx and ctx.meta.get("as_json"))


def print_json(document: object) -> None:
    """An iterator in it becomes a list, and is not run unless JSON is wanted."""
    if wants_json():
        click.echo(json.dumps(document, indent=2, default=list))


def print_line(text: str = "", *, color: str | None = None) -> None:
    if not wants_json():
        click.secho(printable(text), fg=color)


def print_warning(text: str) -> None:
    click.secho(f"Warning: {printable(text)}", fg="yellow", err=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str | Sequence[str]]]) -> None:
    """A cell is one line of text, or a list of lines."""
    if wants_json():
        return
    cells = [
        [[printable(cell)] if isinstance(cell, str) else list(map(printable, cell)) for cell in row]
        for row in (headers, *rows)
    ]
    # A wrapped row defeats grep, and wrapping thousands of them takes seconds.
    if sys.stdout.isatty() and len(cells) <= _MAX_WRAPPED_ROWS:
        _print_wrapped(cells)
    else:
        _print_aligned([line for row in cells for line in zip_longest(*row, fillvalue="")])


def _print_wrapped(cells: list[list[list[str]]]) -> None:
    from rich.console import Console  # slow to import, and not every command prints a table
    from rich.table import Table
    from rich.text import Text

    headers, *rows = ([Text("\n".join(lines)) for lines in row] for row in cells)
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console().print(table)


def _print_aligned(lines: list[tuple[str, ...]]) -> None:
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines))
