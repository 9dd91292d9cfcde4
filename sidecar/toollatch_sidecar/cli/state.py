"""The commands that back up, check and repair a SQLite state file."""

from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path

import click

from toollatch.errors import DataLoss
from toollatch.store import is_meant_as_a_file
from toollatch.store.sqlite import upkeep
from toollatch.store.sqlite.inspection import Inventory, Progress
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_table
from toollatch_sidecar.cli.progress import progress
from toollatch_sidecar.cli.values import default_state, option
from toollatch_sidecar.observe.logs import timestamp

# It does not repeat the text: a URL may hold a password.
_NOT_A_FILE = "this command is for a SQLite state file; a server has tools of its own"
_SUBJECT_COLUMNS = ("kind", "toolset", "id")


def _file_name(text: str) -> Path:
    """A backup's name may hold a time, with colons, but it is no URL."""
    if "://" in text:
        raise Failure(_NOT_A_FILE)
    return Path(text)


def _as_file(_context: click.Context, _option: click.Parameter, state: str | None) -> Path:
    if state is None:
        return default_state()
    if not is_meant_as_a_file(state):
        raise Failure(_NOT_A_FILE)
    return Path(state).expanduser()


_state_option = option(
    "--state",
    metavar="PATH",
    callback=_as_file,
    help="The state file. By default, the one that `serve` uses.",
)


def _percentage(label: str) -> AbstractContextManager[Progress]:
    return progress(lambda done, total: f"{label}: {min(done / (total or 1), 1):.0%}")


def _moment(microseconds: int) -> str | None:
    return timestamp(microseconds / 1e6) if microseconds else None


def _print_inventory(inventory: Inventory, **fields: object) -> None:
    """`fields` are the command's own, for the JSON form."""
    fields |= {
        "format": inventory.format,
        "conversations": inventory.conversations,
        "counts": inventory.counts,
        "toolsets": inventory.toolsets,
        "lastWrite": _moment(inventory.last_write),
        "refused": [dict(zip(_SUBJECT_COLUMNS, one, strict=True)) for one in inventory.refused],
        "refusesOthers": inventory.refuses_others,
    }
    print_json(fields)
    print_line(
        f"Conversations: {inventory.conversations:,}. Counts: {inventory.counts:,}. "
        f"Toolsets: {inventory.toolsets:,}. Last write: {_moment(inventory.last_write) or 'none'}."
    )
    if inventory.refused:
        print_line("Refused until deleted, freed (a count) or registered again:", color="yellow")
        print_table(_SUBJECT_COLUMNS, inventory.refused)
    if inventory.refuses_others:
        print_line(
            "Some whose names were lost get DATA_LOSS when they are asked for, until deleted.",
            color="yellow",
        )


@click.command
@click.argument("file", type=_file_name)
@_state_option
@json_option
def backup(file: Path, state: Path) -> None:
    """Copy a SQLite state to a new FILE.

    It works while the sidecar runs. The copy has every write that was answered before it began,
    and appears only once it has been verified.
    """
    with _percentage("Backing up") as report:
        inventory = upkeep.back_up(state, file, report)
    print_line(f"Backed up {state} to {file}")
    _print_inventory(inventory, backup=str(file))


@click.command
@click.argument("file", required=False, type=_file_name)
@_state_option
@json_option
def verify(file: Path | None, state: Path) -> None:
    """Check all of a SQLite state file or backup.

    It changes nothing, and works while the sidecar runs. The exit code is 1 if there is damage.
    """
    try:
        with _percentage("Verifying") as report:
            inventory = upkeep.verify(file or state, report)
    except DataLoss as error:
        print_json({"whole": False, "error": str(error)})
        raise Failure(str(error), REFUSED) from None
    print_line(f"{file or state} is whole.", color="green")
    _print_inventory(inventory, whole=True)


@click.command
@click.argument("backup", type=_file_name)
@_state_option
@json_option
def restore(backup: Path, state: Path) -> None:
    """Put a BACKUP in a SQLite state's place.

    Stop the sidecar first. The backup is verified, and what it replaces is kept. Calls that ran
    after the backup was made are forgotten, and can run again.
    """
    with _percentage("Restoring") as report:
        done = upkeep.restore(backup, state, report)
    since, until = done.inventory.last_write, done.lost_until
    is_lossy = until is None or until > since
    lost = {"from": _moment(since), "to": _moment(until or 0)} if is_lossy else None
    print_line(f"Restored {state} from {backup}")
    _print_inventory(done.inventory, kept=done.kept and str(done.kept), lost=lost)
    start = _moment(since) or "the start"
    if until is None:
        print_line(f"Lost: whatever was written after {start}.", color="yellow")
    elif until > since:
        length = f" ({timedelta(seconds=round((until - since) / 1e6))})" if since else ""
        print_line(f"Lost: the writes from {start} to {_moment(until)}{length}.", color="yellow")
    else:
        print_line("The state that it replaced had no later write.")
    if is_lossy:
        print_line("Calls that ran in that time can run again.", color="yellow")
    if done.kept:
        print_line(f"The replaced state is kept as {done.kept}")


@click.command
@_state_option
@click.option(
    "--accept-loss",
    is_flag=True,
    help="Where nothing says whose writes were lost, serve what is left rather than refuse it.",
)
@json_option
def salvage(state: Path, accept_loss: bool) -> None:
    """Rebuild a damaged SQLite state.

    Stop the sidecar first. What can be vouched for serves again. The rest gets DATA_LOSS until it
    is deleted. The damaged files are kept.
    """
    with _percentage("Salvaging") as report:
        done = upkeep.salvage(state, accept_loss=accept_loss, progress=report)
    print_line(f"Salvaged {state}")
    _print_inventory(done.inventory, kept=str(done.kept))
    print_line(f"The damaged state is kept as {done.kept}")
