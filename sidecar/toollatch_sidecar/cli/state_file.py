"""What the commands that work on a SQLite state file share."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toollatch.store import is_meant_as_a_file
from toollatch_sidecar.cli.exits import Failure
from toollatch_sidecar.cli.output import print_line, print_table

if TYPE_CHECKING:
    from toollatch.store.sqlite.inspection import Inventory, Progress

_QUIET_SECONDS = 0.3  # a job that is done by then shows no progress
_LOG_SECONDS = 2.0
_BAR_STEPS = 1000
# It does not repeat the text: a URL may hold a password.
_NOT_A_FILE = "this command is for a SQLite state file; a server has tools of its own"


def default_state() -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (home if home.is_absolute() else Path.home() / ".local/state") / "toollatch/state.db"


class FileName(click.Path):
    """A backup's name may hold a time, with colons, but it is no URL."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, path_type=Path)

    def convert(self, value: Any, *arguments: Any, **options: Any) -> Any:
        if "://" in str(value):
            raise Failure(_NOT_A_FILE)
        return super().convert(value, *arguments, **options)


def _as_file(_context: click.Context, _option: click.Parameter, state: str | None) -> Path:
    if state is None:
        return default_state()
    if not is_meant_as_a_file(state):
        raise Failure(_NOT_A_FILE)
    return Path(state).expanduser()


state_option = click.option(
    "--state",
    metavar="PATH",
    envvar="TOOLLATCH_STATE",
    show_envvar=True,
    callback=_as_file,
    help="The state file. By default, the one that `serve` uses.",
)


@contextmanager
def progress_bar(label: str) -> "Iterator[Progress]":
    """On standard error: a bar on a terminal, and otherwise a line now and then."""
    due, bar = time.monotonic() + _QUIET_SECONDS, None
    with ExitStack() as stack:

        def advance(done: int, total: int) -> None:
            nonlocal due, bar
            if time.monotonic() < due:
                return
            share = min(done / (total or 1), 1)
            if sys.stderr.isatty():
                bar = bar or stack.enter_context(
                    click.progressbar(length=_BAR_STEPS, label=label, file=sys.stderr)
                )
                if (steps := int(share * _BAR_STEPS) - bar.pos) > 0:
                    bar.update(steps)
            else:
                due = time.monotonic() + _LOG_SECONDS
                click.echo(f"{label}: {share:.0%}", err=True)

        yield advance
        if bar:
            advance(1, 1)


def moment(microseconds: int) -> str | None:
    if not microseconds:
        return None
    when = datetime.fromtimestamp(microseconds / 1e6, UTC)
    return when.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def inventory_json(inventory: "Inventory") -> dict[str, Any]:
    return {
        "format": inventory.format,
        "conversations": inventory.conversations,
        "counts": inventory.counts,
        "toolsets": inventory.toolsets,
        "lastWrite": moment(inventory.last_write),
        "refused": [
            {"kind": kind, "toolset": toolset, "id": name}
            for kind, toolset, name in inventory.refused
        ],
        "refusesOthers": inventory.refuses_others,
    }


def print_inventory(inventory: "Inventory") -> None:
    print_line(
        f"Conversations: {inventory.conversations:,}. Counts: {inventory.counts:,}. "
        f"Toolsets: {inventory.toolsets:,}. Last write: {moment(inventory.last_write) or 'none'}."
    )
    if inventory.refused:
        print_line("Refused until deleted, freed (a count) or registered again:", color="yellow")
        print_table(["kind", "toolset", "id"], inventory.refused)
    if inventory.refuses_others:
        print_line(
            "Some whose names were lost get DATA_LOSS when they are asked for, until deleted.",
            color="yellow",
        )
