from pathlib import Path

import click

from toollatch.errors import DataLoss
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.output import json_option, print_json, print_line
from toollatch_sidecar.cli.state_file import (
    FileName,
    inventory_json,
    print_inventory,
    progress_bar,
    state_option,
)


@click.command("verify")
@click.argument("file", required=False, type=FileName())
@state_option
@json_option
def command(file: Path | None, state: Path, as_json: bool) -> None:
    """Check all of a SQLite state file or backup.

    It changes nothing, and works while the sidecar runs. The exit code is 1 if there is damage.
    """
    from toollatch.store.sqlite.upkeep import verify

    try:
        with progress_bar("Verifying") as progress:
            inventory = verify(file or state, progress)
    except DataLoss as error:
        if as_json:
            print_json({"whole": False, "error": str(error)})
        raise Failure(str(error), REFUSED) from None
    if as_json:
        print_json({"whole": True, **inventory_json(inventory)})
    else:
        print_line(f"{file or state} is whole.", color="green")
        print_inventory(inventory)
