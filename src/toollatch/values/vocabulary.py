"""The names that a toolset's rules give to the expressions of each of its entries."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from toollatch.rules import Rules, Scope, Tool

# The functions that read a conversation's history are written FAMILY.NAME(...).
FAMILIES: Final = ("kept", "keys", "trusted", "attempted", "used")


class Signature(NamedTuple):
    parameters: int
    target: str  # FAMILY.NAME in full: for `used`, the name is TOOL.LIMIT


class Vocabulary(NamedTuple):
    functions: Mapping[str, Signature]  # by FAMILY.NAME, as it is written
    defined: Mapping[str, str] = {}  # the source that each name stands for


def vocabularies(rules: Rules) -> list[Vocabulary]:
    """One for each entry. An enforced entry can read nothing of a group in shadow mode."""
    defined = {one.name: one.value for one in rules.define}
    enforced = _functions([tool for tool in rules.tools if not tool.shadow])
    every = _functions(rules.tools) if any(tool.shadow for tool in rules.tools) else enforced
    found = []
    for tool in rules.tools:
        functions = ChainMap(dict(_used(tool)), every if tool.shadow else enforced)
        own = {one.name: one.value for one in tool.define}
        found.append(Vocabulary(functions, ChainMap(own, defined)))
    return found


def _functions(tools: Sequence[Tool]) -> dict[str, Signature]:
    parameters = {}
    for tool in tools:
        parameters[f"attempted.{tool.name}"] = 0
        parameters |= {f"trusted.{trust.name}": 1 for trust in tool.trust}
        parameters |= {f"kept.{keep.name}": int(bool(keep.key)) for keep in tool.keep}
        parameters |= {f"keys.{keep.name}": 0 for keep in tool.keep if keep.key}
    # Another entry's limit can be read where no other has its name.
    limits = [used for tool in tools for used in _used(tool)]
    owners = Counter(name for name, _ in limits)
    functions = {name: Signature(count, name) for name, count in parameters.items()}
    return functions | {name: used for name, used in limits if owners[name] == 1}


def _used(tool: Tool) -> list[tuple[str, Signature]]:
    return [
        (f"used.{limit.name}", Signature(len(limit.per), f"used.{tool.name}.{limit.name}"))
        for limit in tool.limits
        if limit.scope is Scope.CONVERSATION
    ]
