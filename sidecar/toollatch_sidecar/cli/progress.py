"""Progress through a file, on standard error. A quick job shows none."""

import sys
import time
from collections.abc import Iterable, Iterator

import click

_TERMINAL_SECONDS = 0.5
_LOG_SECONDS = 2.0


def with_progress(lines: Iterable[bytes], size: int) -> Iterator[bytes]:
    """`size` is in bytes, or 0 if it is not known."""
    on_terminal = sys.stderr.isatty()
    interval = _TERMINAL_SECONDS if on_terminal else _LOG_SECONDS
    due = time.monotonic() + interval
    done = 0
    try:
        for number, line in enumerate(lines, 1):
            done += len(line)
            if time.monotonic() >= due:
                due = time.monotonic() + interval
                text = f"line {number:,}" + (f", {done / size:.0%}" if size else "")
                click.echo(f"\r{text}" if on_terminal else text, nl=not on_terminal, err=True)
            yield line
    finally:
        if on_terminal:
            click.echo("\r\x1b[K", nl=False, err=True)
