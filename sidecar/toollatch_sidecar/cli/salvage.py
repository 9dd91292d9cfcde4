from pathlib import Path

import click

from toollatch_sidecar.cli.output import json_option, print_json, print_line
from toollatch_sidecar.cli.state_file import (
    inventory_json,
    print_inventory,
    progress_bar,
    state_option,
)


@click.command("salvage")
@state_option
@click.option(
    "--accept-loss",
    is_flag=True,
    help="Where nothing says whose writes were lost, serve what is left rather than refuse it.",
)
@json_option
def command(state: Path, accept_loss: bool, as_json: bool) -> None:
    """Rebuild a damaged SQLite state.

    Stop the sidecar first. What can be vouched for serves again. The rest gets DATA_LOSS until it
    is deleted. The damaged files are kept.
    """
    from toollatch.store.sqlite.upkeep import salvage

    with progress_bar("Salvaging") as progress:
        done = salvage(state, accept_loss=accept_loss, progress=progress)
    if as_json:
        print_json({"kept": str(done.kept), **inventory_json(done.inventory)})
    else:
        print_line(f"Salvaged {state}")
        print_inventory(done.inventory)
        print_line(f"The damaged state is kept as {done.kept}")
