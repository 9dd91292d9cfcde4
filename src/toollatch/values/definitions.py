"""Writes out the names that `define` gives, so that nothing else has to know of them."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Final, get_args

from msgspec import Struct
from msgspec.structs import replace

from toollatch.rules import Cel, Rules, set_fields
from toollatch.values import terms
from toollatch.values.errors import ExpressionError
from toollatch.values.loading import load_library
from toollatch.values.source import Replacement, Source
from toollatch.values.terms import Term
from toollatch.values.vocabulary import FAMILIES, vocabularies

MAX_LENGTH: Final = 8192  # characters
MAX_LENGTH_WRITTEN_OUT: Final = 4 * MAX_LENGTH
_MAX_DEPTH = 32
_NAMESPACES = ("cel", "lists", "math", "optional", "strings")

_Names = frozenset[str]
_NO_NAMES: _Names = frozenset()


def is_taken(name: str) -> bool:
    """Whether expressions have this name already."""
    try:
        load_library().parse(name, {}, frozenset())  # only a type needs no declaring
    except ExpressionError:
        return name in (*terms.VARIABLES, *FAMILIES, *_NAMESPACES)
    return True


def write_out(
    written: str, defined: Mapping[str, str], path: tuple[str, ...] = (), outer: _Names = _NO_NAMES
) -> Source:
    """`path` has the definitions that led here, and `outer` the loop variables around their use."""
    if len(written) > MAX_LENGTH:
        raise ExpressionError(f"it is longer than {MAX_LENGTH:,} characters")
    if re.search("[\0\ud800-\udfff]", written):
        raise ExpressionError("it holds a NUL character, or text that is not valid Unicode")
    if not path and not (defined and any(word in defined for word in re.findall(r"\w+", written))):
        return Source(written, written)
    text, done, replacements = "", 0, []
    for offset, name, bound in _free_names(written):
        if name in defined:
            definition = _definition(name, offset, defined, path, outer | bound)
            new = definition.text
            if written != name:
                new = f"({new}\n)" if "//" in new else f"({new})"  # it may end in a comment
        elif name in outer:
            definition, new = None, f".{name}"  # in CEL, the dot passes over a loop's variable
        else:
            continue
        text += written[done:offset]
        start = len(text) + (definition is not None and written != name)
        text, done = text + new, offset + len(name)
        replacements.append(Replacement(name, offset, start, len(text), definition))
        if len(text) > MAX_LENGTH_WRITTEN_OUT:
            raise ExpressionError(f"written out, it is over {MAX_LENGTH_WRITTEN_OUT:,} characters")
    return Source(written, text + written[done:], tuple(replacements))


def _definition(
    name: str, offset: int, defined: Mapping[str, str], path: tuple[str, ...], outer: _Names
) -> Source:
    try:
        if name in path:
            raise ExpressionError("it is defined by way of itself")
        if len(path) == _MAX_DEPTH:
            raise ExpressionError("it is nested too deeply")
        return write_out(defined[name], defined, (*path, name), outer)
    except ExpressionError as error:
        raise ExpressionError(f"in `{name}`: {error}", offset + 1) from None


@lru_cache(4096)
def _free_names(written: str) -> list[tuple[int, str, _Names]]:
    """Each name that no loop or `cel.bind` gives, with its offset and the names given there."""

    def within(term: Term, bound: _Names) -> Iterator[tuple[int, str, _Names]]:
        if term.op == terms.NAME and term.value not in bound:
            yield term.offsets[0], term.value, bound
        given = {terms.BIND: [term.value], terms.LOOP: term.value}.get(term.op, ())
        for position, part in enumerate(term.args):
            yield from within(part, bound.union(given) if position else bound)

    root = load_library().parse_only(written)
    return sorted({found[0]: found for found in within(root, _NO_NAMES)}.values())


def written_out(rules: Rules) -> Rules:
    """The same rules with no definitions."""
    if not rules.define and not any(tool.define for tool in rules.tools):
        return rules
    entries = zip(rules.tools, vocabularies(rules), strict=True)
    tools = (part_written_out(replace(tool, define=()), names.defined) for tool, names in entries)
    return replace(rules, tools=tuple(tools), define=())


def part_written_out(part: Any, defined: Mapping[str, str], kind: object = Cel) -> Any:
    """An entry, one of its rules, or an expression. `kind` is the type of its field."""
    if defined and isinstance(part, Struct):
        kinds = type(part).__annotations__
        fields = set_fields(part).items()
        return replace(part, **{n: part_written_out(one, defined, kinds[n]) for n, one in fields})
    if isinstance(part, tuple):
        return tuple(part_written_out(item, defined, kind) for item in part)
    is_expression = isinstance(part, str) and Cel in (kind, *get_args(kind))
    return write_out(part, defined).text if is_expression else part
