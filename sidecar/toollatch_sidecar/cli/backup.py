from pathlib import Path

import click

from toollatch_sidecar.cli.output import json_option, print_json, print_line
from toollatch_sidecar.cli.state_file import (
    FileName,
    inventory_json,
    print_inventory,
    progress_bar,
    state_option,
)


@click.command("backup")
@click.argument("file", type=FileName())
@state_option
@json_option
def command(file: Path, state: Path, as_json: bool) -> None:
    """Copy a SQLite state to a new FILE.

    It works while the sidecar runs. The copy has every write that was answered before it began,
    and appears only once it has been verified.
    """
    from toollatch.store.sqlite.upkeep import back_up

    with progress_bar("Backing up") as progress:
        inventory = back_up(state, file, progress)
    if as_json:
        print_json({"backup": str(file), **inventory_json(inventory)})
    else:
        print_line(f"Backed up {state} to {file}")
        print_inventory(inventory)
