"""Progress through a file, on standard error. A quick job shows none."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_TERMINAL_SECONDS = 0.5
_LOG_SECONDS = 2.0


@contextmanager
def progress(size: int) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to tell the line and the bytes reached. `size` is 0 if it is not known."""
    on_terminal = sys.stderr.isatty()
    interval = _TERMINAL_SECONDS if on_terminal else _LOG_SECONDS
    due = time.monotonic() + interval

    def reached(line: int, done: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + interval
            text = f"line {line:,}" + (f", {done / size:.0%}" if size else "")
            click.echo(f"\r{text}" if on_terminal else text, nl=not on_terminal, err=True)

    try:
        yield reached
    finally:
        if on_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)
