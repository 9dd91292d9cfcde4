from datetime import timedelta
from pathlib import Path

import click

from toollatch_sidecar.cli.output import json_option, print_json, print_line
from toollatch_sidecar.cli.state_file import (
    FileName,
    inventory_json,
    moment,
    print_inventory,
    progress_bar,
    state_option,
)


@click.command("restore")
@click.argument("backup", type=FileName())
@state_option
@json_option
def command(backup: Path, state: Path, as_json: bool) -> None:
    """Put a BACKUP in a SQLite state's place.

    Stop the sidecar first. The backup is verified, and what it replaces is kept. Calls that ran
    after the backup was made are forgotten, and can run again.
    """
    from toollatch.store.sqlite.upkeep import restore

    with progress_bar("Restoring") as progress:
        done = restore(backup, state, progress)
    since, until = done.inventory.last_write, done.lost_until
    is_lossy = until is None or until > since
    if as_json:
        lost = {"from": moment(since), "to": moment(until or 0)} if is_lossy else None
        print_json(
            {"kept": done.kept and str(done.kept), "lost": lost, **inventory_json(done.inventory)}
        )
        return
    print_line(f"Restored {state} from {backup}")
    print_inventory(done.inventory)
    start = moment(since) or "the start"
    if until is None:
        print_line(f"Lost: whatever was written after {start}.", color="yellow")
    elif until > since:
        length = f" ({timedelta(seconds=round((until - since) / 1e6))})" if since else ""
        print_line(f"Lost: the writes from {start} to {moment(until)}{length}.", color="yellow")
    else:
        print_line("The state that it replaced had no later write.")
    if is_lossy:
        print_line("Calls that ran in that time can run again.", color="yellow")
    if done.kept:
        print_line(f"The replaced state is kept as {done.kept}")
