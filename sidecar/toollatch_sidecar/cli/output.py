"""A command's result: lines and tables for people or, with --json, a document for scripts.

A command gives both forms, and only the one that was asked for is printed. Users' text is never
markup or a control code.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import zip_longest

import click

from toollatch.text import printable

json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    envvar="TOOLLATCH_JSON",
    expose_value=False,
    callback=lambda ctx, _, value: ctx.meta.update(as_json=value),
    help="Print JSON, for scripts.",
)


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
    """A cell is one line of text, or a list of lines. None is wrapped, so an id can be copied."""
    if wants_json():
        return
    from rich.cells import cell_len, set_cell_size  # not every command prints a table

    cells = ([[one] if isinstance(one, str) else one for one in row] for row in (headers, *rows))
    lines = [[*map(printable, line)] for row in cells for line in zip_longest(*row, fillvalue="")]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    click.echo("\n".join("  ".join(map(set_cell_size, line, widths)).rstrip() for line in lines))
