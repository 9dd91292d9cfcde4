"""Tells when new rules could be looser because their file's writer died halfway.

Such a file is often valid YAML. It lacks the last tools, or the end of the last tool that it has.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from toollatch.manifest.sites import sites_of
from toollatch.rules import Condition, Rules, Tool
from toollatch.text import quoted
from toollatch.values import compile_expression, vocabularies
from toollatch.values.definitions import written_out
from toollatch_sidecar.service.strictness import as_strict


def sign_of_truncation(
    old: Rules,
    new: Rules,
    closed_keys: Sequence[str] = (),
    entries: tuple[list[str], list[str]] | None = None,
) -> str | None:
    """`closed_keys` are the top-level keys before the last, whose values cannot be cut short.

    `entries` are those that the file had and has, where the rules come from several files.
    """
    if new.lease < old.lease and "lease" not in closed_keys:
        return "its lease is gone or shorter, which ends pending runs sooner"
    redefined = "define" not in closed_keys and not set(new.define) <= set(old.define)
    old, new = written_out(old), written_out(new)
    if redefined and not _all_as_strict(old, new):
        return "it ends in a definition that has changed, and may allow more"
    if "tools" in closed_keys:
        return None
    before, after = ({tool.name: tool for tool in rules.tools} for rules in (old, new))
    had, has = entries or (list(before), list(after))
    places = {name: place for place, name in enumerate(had)}
    kept = {name: places[name] for name in has if name in places}
    gone = [before[name] for name in had[[0, *kept.values()][-1] :] if name not in kept]
    read = _kept_names_read(new)
    for tool in gone:
        if not as_strict(tool, after.get(tool.name) or _left_of(tool, new), old, read):
            return f"it ends without {quoted(tool.name)}, and may allow more for that"
    if not has:
        return None
    if (last := after[has[-1]]).name in before:
        whole = as_strict(before[last.name], last, old, read)
    else:  # it may be the first of those that are gone, under a new name or a part of its own
        whole = not gone or (
            as_strict(gone[0], last, old, read) and not gone[0].name.startswith(last.name)
        )
    if not whole:
        return f"some rules of its last tool, {quoted(last.name)}, are gone or may be looser"
    return None


def _all_as_strict(old: Rules, new: Rules) -> bool:
    before, read = {tool.name: tool for tool in old.tools}, _kept_names_read(new)
    return all(as_strict(before.get(tool.name, tool), tool, old, read) for tool in new.tools)


def _left_of(tool: Tool, rules: Rules) -> Tool:
    """What an entry amounts to once `rules` no longer list it."""
    listed = (other.name for other in rules.tools if not (other.covers or other.event))
    if rules.unlisted_allowed or any(map(tool.covers_name, listed)):
        return Tool(tool.name, covers=tool.covers, when=tool.when)
    return replace(tool, require=(Condition("false"),), keep=(), required_before_finish=False)


def _kept_names_read(rules: Rules) -> set[str]:
    return {
        name
        for tool, names in zip(rules.tools, vocabularies(rules), strict=True)
        for site in sites_of(tool)
        for name in compile_expression(
            site.source, names, result=site.result, item=site.item
        ).kept_names
    }
