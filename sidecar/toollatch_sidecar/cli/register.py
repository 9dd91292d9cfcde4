from pathlib import Path

import click

from toollatch import Client
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.manifests import manifest_argument, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command("register")
@manifest_argument
@json_option
@with_client
def command(client: Client, manifest: Path, as_json: bool) -> None:
    """Store a manifest as a toolset's rules.

    MANIFEST is a JSON or YAML file, or - for standard input. Live conversations follow the new
    rules at once.
    """
    read = read_manifest(manifest)
    revision = client.register(read.rules).revision
    if as_json:
        print_json({"revision": revision, "warnings": read.warnings})
    else:
        print_line(f"Registered revision {revision}")
