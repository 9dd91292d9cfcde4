from pathlib import Path

import click

from toollatch import Client
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning


@click.command("register")
@click.argument("manifest", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@json_option
@with_client
def command(client: Client, manifest: Path, as_json: bool) -> None:
    """Store a manifest as a toolset's rules.

    MANIFEST is a JSON or YAML file, or - for standard input. Live conversations follow the new
    rules at once.
    """
    piped = manifest == Path("-")
    registration = client.register(click.get_binary_stream("stdin").read() if piped else manifest)
    if as_json:
        print_json({"revision": registration.revision, "warnings": registration.warnings})
        return
    for warning in registration.warnings:
        print_warning(warning)
    print_line(f"Registered revision {registration.revision}")
