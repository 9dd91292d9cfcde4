"""Draws rules as a Mermaid flowchart. An arrow runs from a tool to the one that it affects."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from toollatch.authoring.phrases import phrases
from toollatch.errors import NotFound
from toollatch.manifest.references import same_words
from toollatch.manifest.relations import references_of
from toollatch.manifest.spelling import Suggester
from toollatch.rules import Reference, Rules, Tool
from toollatch.text import quoted

# Mermaid draws nothing past these, unless its maxEdges and maxTextSize are raised.
MERMAID_ARROWS = 500
MERMAID_CHARACTERS = 50_000

_OPENS, _BLOCKS, _AFFECTS = "-->", "--x", "-.->"
# Mermaid reads HTML and Markdown in labels, where an underscore inside a word is safe.
_SPECIAL = re.compile(r"[^\w ,=]|(?<![^\W_])_|_(?![^\W_])")


class Diagram(NamedTuple):
    text: str
    arrows: int


def draw(rules: Rules, only: Collection[str] = ()) -> Diagram:
    """With `only`, draws those tools, their groups, and the tools that their rules name."""
    nodes = {tool.name: f"t{number}" for number, tool in enumerate(rules.tools)}
    for name in only:
        if name not in nodes:
            raise NotFound(f"there is no tool {quoted(name)}{Suggester(nodes).hint(name)}")
    groups = rules.groups_of()
    drawn = {nodes[one] for name in only or nodes for one in (name, *groups.get(name, ()))}
    junctions: dict[tuple[Reference, ...], str] = {}
    arrows: defaultdict[tuple[str, str, str], list[str]] = defaultdict(list)
    for tool in (tool for tool in rules.tools if nodes[tool.name] in drawn):
        target = nodes[tool.name]
        for any_of in (one for one in tool.prerequisites if len(one) > 1):
            if any_of not in junctions:  # tools with the same choice share one
                junctions[any_of] = f"any{len(junctions)}"
                for one in any_of:
                    arrows[nodes[one.tool], _OPENS, junctions[any_of]].append(same_words(one))
            arrows[junctions[any_of], _OPENS, target].append("")
        for reference, style, verb in _direct_arrows(tool):
            label = ", ".join(filter(None, (verb, same_words(reference))))
            arrows[nodes[reference.tool], style, target].append(label)
    drawn.update(source for source, _, _ in arrows)

    lines = [nodes[tool.name] + _shape(tool) for tool in rules.tools if nodes[tool.name] in drawn]
    lines += [f'{junction}{{{{"any of"}}}}' for junction in junctions.values()]
    for (source, style, target), labels in arrows.items():
        label = "<br>".join(_escaped(label) for label in labels if label)
        lines.append(
            f'{source} {style}|"{label}"| {target}' if label else f"{source} {style} {target}"
        )
    return Diagram("\n    ".join(["flowchart LR", *lines]), len(arrows))


def _direct_arrows(tool: Tool) -> Iterator[tuple[Reference, str, str]]:
    yield from ((one[0], _OPENS, "") for one in tool.prerequisites if len(one) == 1)
    for key, reference in references_of(tool):
        if key.arrow:
            yield reference, _BLOCKS if key.name == "blockedBy" else _AFFECTS, key.arrow


def _shape(tool: Tool) -> str:
    label = "<br>".join(
        [f"<b>{_escaped(tool.name)}</b>", *map(_escaped, phrases(tool, drawn=True))]
    )
    if tool.covers:
        return f'[["{label}"]]'
    return f'(["{label}"])' if tool.event else f'["{label}"]'


def _escaped(text: str) -> str:
    def entity(special: re.Match[str]) -> str:
        shown = special[0] if special[0].isprintable() else ascii(special[0])[1:-1]
        return "".join(f"#{ord(character)};" for character in shown)

    return _SPECIAL.sub(entity, text)
