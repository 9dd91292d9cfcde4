"""What the commands that read a manifest have in common."""

import sys
from pathlib import Path

import click

from toollatch.manifest import Manifest, ManifestError, load
from toollatch_sidecar.cli.exits import Failure
from toollatch_sidecar.cli.output import print_warning

FILE_OR_STDIN = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
STDIN = Path("-")

manifest_argument = click.argument("manifest", type=FILE_OR_STDIN)


def load_file(path: Path) -> Manifest:
    return load(sys.stdin.buffer.read() if path == STDIN else path)


def read_manifest(path: Path) -> Manifest:
    """Prints its warnings, or ends the command with its problems."""
    try:
        manifest = load_file(path)
    except ManifestError as error:
        raise Failure(f"{path}: {error}") from None
    for warning in manifest.warnings:
        print_warning(warning)
    return manifest
