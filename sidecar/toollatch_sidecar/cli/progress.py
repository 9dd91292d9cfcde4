"""A job's progress, on standard error. A quick job shows none."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from toollatch.text import printable

_TERMINAL_SECONDS = 0.3
_LOG_SECONDS = 2.0


@contextmanager
def progress(describe: Callable[..., str]) -> Iterator[Callable[..., None]]:
    """Gives the job a function to report to. `describe` turns each report into a line."""
    on_terminal = sys.stderr.isatty()
    interval = _TERMINAL_SECONDS if on_terminal else _LOG_SECONDS
    due = time.monotonic() + interval

    def report(*reached: object) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due, text = time.monotonic() + interval, printable(describe(*reached))
            click.echo(f"\r{text}\x1b[K" if on_terminal else text, nl=not on_terminal, err=True)

    try:
        yield report
    finally:
        if on_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)
