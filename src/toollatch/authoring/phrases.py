"""Rules in a few words each, for tables and diagrams."""

from toollatch.manifest.durations import format_duration
from toollatch.rules import Reference, Rerun, Tool


def same_phrase(reference: Reference) -> str:
    pairs = (ours if ours == theirs else f"{ours}={theirs}" for ours, theirs in reference.same)
    return f"same {', '.join(pairs)}" if reference.same else ""


def own_phrases(tool: Tool) -> list[str]:
    """The rules that name no other tool."""
    window = format_duration(tool.rerun_window) if tool.rerun_window else ""
    phrases = [f"{limit} in {window}" if window else limit for limit in _limits(tool)]
    if tool.valid_for:
        phrases.append(f"valid for {format_duration(tool.valid_for)}")
    flags = {
        "needs approval": tool.needs_approval,
        "required before finishing": tool.required_before_finish and not tool.required_after,
        "no lease": tool.long_running,
    }
    return phrases + [phrase for phrase, applies in flags.items() if applies]


def all_phrases(tool: Tool) -> list[str]:
    phrases = ["an event"] if tool.event else []
    phrases += [f"needs {_either(group)}" for group in tool.prerequisites]
    phrases += [f"blocked by {_named(blocker)}" for blocker in tool.blocked_by]
    phrases += own_phrases(tool)
    phrases += [f"may run again after {_named(other)}" for other in tool.rerun_after]
    phrases += [f"undone by {_named(other)}" for other in tool.undone_by]
    if tool.required_after:
        phrases.append(f"required before finishing, after {' or '.join(tool.required_after)}")
    return phrases


def _limits(tool: Tool) -> list[str]:
    limits = []
    if tool.rerun is Rerun.DISABLED or tool.max_runs == 1:
        limits.append("once")
    elif tool.max_runs:
        limits.append(f"at most {tool.max_runs} runs")
    if tool.compare_parameters:
        limits.append(f"once per {' and '.join(tool.compare_parameters)}")
    elif tool.rerun is Rerun.DIFFERENT_PARAMETERS:
        ignored = f" (but {', '.join(tool.ignore_parameters)})" if tool.ignore_parameters else ""
        limits.append(f"once per set of arguments{ignored}")
    return limits


def _either(group: tuple[Reference, ...]) -> str:
    return " or ".join(map(_named, group))


def _named(reference: Reference) -> str:
    return f"{reference.tool} ({same_phrase(reference)})" if reference.same else reference.tool
