import click

from toollatch.authoring.schema import manifest_schema
from toollatch_sidecar.cli.output import print_json


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of manifests, for completion in editors."""
    print_json(manifest_schema())
