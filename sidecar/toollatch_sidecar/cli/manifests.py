"""The commands that check, draw and register a manifest, and how others read one."""

import json
import sys
from pathlib import Path

import click

import toollatch
from toollatch.authoring.dead_rules import DeadRules
from toollatch.authoring.graph import MERMAID_ARROWS, MERMAID_CHARACTERS, draw
from toollatch.authoring.phrases import phrases, shared_phrases, toolset_summary
from toollatch.authoring.schema import manifest_schema
from toollatch.codec.paths import LATCH
from toollatch.manifest import Manifest, ManifestError, as_document, load
from toollatch.rules import Rules
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.exits import BAD_INPUT, Failure
from toollatch_sidecar.cli.output import (
    json_option,
    print_json,
    print_line,
    print_table,
    print_warning,
    wants_json,
)

FILE_OR_STDIN = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
STDIN = Path("-")

manifest_argument = click.argument("manifest", type=FILE_OR_STDIN)


def _load_file(path: Path) -> Manifest:
    return load(sys.stdin.buffer.read() if path == STDIN else path)


def read_manifest(path: Path) -> Manifest:
    """Prints its warnings, or ends the command with its problems."""
    try:
        manifest = _load_file(path)
    except ManifestError as error:
        raise Failure(f"{path}: {error}") from None
    for warning in manifest.warnings:
        print_warning(warning)
    return manifest


@click.command
@manifest_argument
@json_option
def check(manifest: Path) -> None:
    """Validate a manifest, and show its rules and warnings.

    MANIFEST is a JSON or YAML file, or - for standard input.
    """
    try:
        rules, warnings = _load_file(manifest) if wants_json() else read_manifest(manifest)
    except ManifestError as error:
        print_json({"valid": False, "problems": error.problems, "omitted": error.omitted})
        raise SystemExit(BAD_INPUT) from None
    dead = tuple(DeadRules(rules).warnings())
    for warning in () if wants_json() else dead:
        print_warning(warning)
    _print_rules(rules)
    report = {"valid": True, "revision": rules.revision, "warnings": warnings + dead}
    print_json(report | {"manifest": as_document(rules)})


@click.command
@manifest_argument
@click.argument("tools", nargs=-1)
@json_option
def graph(manifest: Path, tools: tuple[str, ...]) -> None:
    """Draw a manifest's rules as a Mermaid flowchart.

    With TOOLS, draw only those, their groups, and the tools that their rules name.
    """
    diagram = draw(read_manifest(manifest).rules, tools)
    if diagram.arrows > MERMAID_ARROWS or len(diagram.text) > MERMAID_CHARACTERS:
        print_warning("this is more than Mermaid draws by default; name the tools to draw")
    print_json({"mermaid": diagram.text})
    if not wants_json():
        click.echo(diagram.text)


@click.command
def schema() -> None:
    """Print the JSON Schema of manifests, for completion in editors."""
    click.echo(json.dumps(manifest_schema(), indent=2))


@client_command
@manifest_argument
def register(client: "toollatch.Client", manifest: Path) -> None:
    """Store a manifest as a toolset's rules.

    MANIFEST is a JSON or YAML file, or - for standard input. Live conversations follow the new
    rules at once.
    """
    read = read_manifest(manifest)
    revision = client.register(read.rules).revision
    print_json({"revision": revision, "warnings": read.warnings})
    print_line(f"Registered revision {revision}")


@client_command
def describe(client: "toollatch.Client") -> None:
    """Show a toolset's rules as the sidecar understands them.

    The JSON form is a manifest. What is paused goes to standard error.
    """
    from toollatch.codec.typed import rules_of  # these three need protobuf, and `check` does not
    from toollatch.v1 import latch_pb2 as pb
    from toollatch_sidecar.cli.pauses import warn_of_pauses

    request = pb.DescribeRequest(toolset=client.toolset).SerializeToString()
    reply = pb.DescribeResponse.FromString(client.unary(f"{LATCH}Describe", request, retry=True))
    rules = rules_of(reply)
    print_json(as_document(rules))
    _print_rules(rules)
    warn_of_pauses(reply.paused)


def _print_rules(rules: Rules) -> None:
    groups = rules.groups_of()
    rows = [("(every rule)", shared_phrases(rules))] if rules.define else []
    for tool in rules.tools:
        lines = [*phrases(tool)]
        if groups.get(tool.name):
            lines.append(f"covered by {', '.join(groups[tool.name])}")
        rows.append((tool.name, lines or ["-"]))
    print_table(["Tool", "Rules"], rows)
    print_line()
    print_line(toolset_summary(rules))
