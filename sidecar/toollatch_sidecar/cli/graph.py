from pathlib import Path

import click

from toollatch.authoring.graph import MERMAID_ARROWS, MERMAID_CHARACTERS, draw
from toollatch_sidecar.cli.manifests import manifest_argument, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json, print_warning


@click.command("graph")
@manifest_argument
@click.argument("tools", nargs=-1)
@json_option
def command(manifest: Path, tools: tuple[str, ...], as_json: bool) -> None:
    """Draw a manifest's rules as a Mermaid flowchart.

    With TOOLS, draw only those, their groups, and the tools that their rules name.
    """
    diagram = draw(read_manifest(manifest).rules, tools)
    if diagram.arrows > MERMAID_ARROWS or len(diagram.text) > MERMAID_CHARACTERS:
        print_warning("this is more than Mermaid draws by default; name the tools to draw")
    if as_json:
        print_json({"mermaid": diagram.text})
    else:
        click.echo(diagram.text)
