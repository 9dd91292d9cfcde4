"""Rules in a few words each, for tables and diagrams."""

from collections.abc import Iterator

from toollatch.manifest.durations import format_duration
from toollatch.manifest.keys import TOOL_KEYS
from toollatch.manifest.kinds import given
from toollatch.rules import Rerun, Rules, Tool
from toollatch.text import counted


def phrases(tool: Tool, *, drawn: bool = False) -> Iterator[str]:
    """With `drawn`, leaves out what a diagram shows by its arrows and shapes."""
    rules = {key.name: value for key, value in given(tool, TOOL_KEYS)}
    for key in TOOL_KEYS:
        if key.name == "rerun":
            yield from _run_limits(tool)
        if key.name == "readOnly" and tool.covers and tool.read_only:
            yield "its keep is a look-up"
            continue
        if not key.says or (value := rules.get(key.name)) is None:
            continue
        if not (drawn and (key.name == "event" or any(key.kind.references(value)))):
            yield from map(key.says.format, key.kind.words(value))


def shared_phrases(rules: Rules) -> list[str]:
    """Of what stands beside `tools` and holds for every rule."""
    return [*phrases(Tool("", define=rules.define))]


def toolset_summary(rules: Rules) -> str:
    groups = sum(bool(tool.covers) for tool in rules.tools)
    return (
        f"{counted(len(rules.tools) - groups, 'tool')}, "
        f"{counted(groups, 'group') + ', ' if groups else ''}"
        f"mode {'shadow' if rules.shadow else 'enforce'}, "
        f"unlisted tools {'allowed' if rules.unlisted_allowed else 'denied'}, "
        f"lease {format_duration(rules.lease)}, revision {rules.revision}"
    )


def _run_limits(tool: Tool) -> Iterator[str]:
    """Five keys that make one sentence."""
    window = f" in {format_duration(tool.rerun_window)}" if tool.rerun_window else ""
    if tool.rerun is Rerun.DISABLED or tool.max_runs == 1:
        yield f"once{window}"
    elif tool.max_runs:
        yield f"at most {tool.max_runs} runs{window}"
    if tool.compare_parameters:
        yield f"once per {' and '.join(tool.compare_parameters)}{window}"
    elif tool.rerun is Rerun.DIFFERENT_PARAMETERS:
        ignored = f" (but {', '.join(tool.ignore_parameters)})" if tool.ignore_parameters else ""
        yield f"once per set of arguments{ignored}{window}"
