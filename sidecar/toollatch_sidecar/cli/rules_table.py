"""A toolset's rules as a table."""

from toollatch.authoring.phrases import phrases
from toollatch.manifest.durations import format_duration
from toollatch.rules import Rules
from toollatch_sidecar.cli.output import print_line, print_table
from toollatch_sidecar.text import counted


def print_rules(rules: Rules) -> None:
    groups = rules.groups_of()
    rows = []
    for tool in rules.tools:
        lines = [*phrases(tool)]
        if groups.get(tool.name):
            lines.append(f"covered by {', '.join(groups[tool.name])}")
        rows.append((tool.name, lines or "-"))
    print_table(["Tool", "Rules"], rows)
    print_line()
    group_count = sum(bool(tool.covers) for tool in rules.tools)
    print_line(
        f"{counted(len(rules.tools) - group_count, 'tool')}, "
        f"{counted(group_count, 'group') + ', ' if group_count else ''}"
        f"mode {'shadow' if rules.shadow else 'enforce'}, "
        f"unlisted tools {'allowed' if rules.unlisted_allowed else 'denied'}, "
        f"lease {format_duration(rules.lease)}, revision {rules.revision}"
    )
