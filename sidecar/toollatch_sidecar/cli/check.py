from pathlib import Path

import click

from toollatch.manifest import ManifestError, as_document
from toollatch_sidecar.cli.exits import BAD_INPUT
from toollatch_sidecar.cli.manifests import load_file, manifest_argument, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json
from toollatch_sidecar.cli.rules_table import print_rules


@click.command("check")
@manifest_argument
@json_option
def command(manifest: Path, as_json: bool) -> None:
    """Validate a manifest, and show its rules and warnings.

    MANIFEST is a JSON or YAML file, or - for standard input.
    """
    if not as_json:
        print_rules(read_manifest(manifest).rules)
        return
    try:
        rules, warnings = load_file(manifest)
    except ManifestError as error:
        print_json({"valid": False, "problems": error.problems, "omitted": error.omitted})
        raise SystemExit(BAD_INPUT) from None
    print_json(
        {
            "valid": True,
            "revision": rules.revision,
            "warnings": warnings,
            "manifest": as_document(rules),
        }
    )
