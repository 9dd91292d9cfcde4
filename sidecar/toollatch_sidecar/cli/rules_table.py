"""A toolset's rules as a table."""

from toollatch.authoring.phrases import phrases
from toollatch.manifest.durations import format_duration
from toollatch.rules import Rules
from toollatch_sidecar.cli.output import print_line, print_table
from toollatch_sidecar.text import counted


def print_rules(rules: Rules) -> None:
    print_table(["Tool", "Rules"], [(tool.name, [*phrases(tool)] or "-") for tool in rules.tools])
    print_line()
    print_line(
        f"{counted(len(rules.tools), 'tool')}, "
        f"mode {'shadow' if rules.shadow else 'enforce'}, "
        f"unlisted tools {'allowed' if rules.unlisted_allowed else 'denied'}, "
        f"lease {format_duration(rules.lease)}, revision {rules.revision}"
    )
