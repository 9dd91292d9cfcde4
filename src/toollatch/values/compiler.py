"""Turns an expression's source into an `Expression`."""

import re
from functools import lru_cache
from typing import Final, Literal

from toollatch.values._values import Expression
from toollatch.values.definitions import write_out
from toollatch.values.errors import ExpressionError
from toollatch.values.loading import load_library
from toollatch.values.reads import Rewriting
from toollatch.values.source import Source
from toollatch.values.vocabulary import FAMILIES, Signature, Vocabulary

# CEL does not take these as the name of a kept value.
RESERVED_WORDS: Final = frozenset({"true", "false", "null", "in"})

Gives = Literal["bool", "number", "list", "object", "key"]
_WANTED = {
    "bool": ("true or false", {"bool"}),
    "number": ("a number", {"int", "uint", "double", "string"}),
    "list": ("a list", {"list"}),
    "object": ("an object", {"map"}),
    "key": ("a string, a number or a list of those", {"int", "uint", "double", "string", "list"}),
}


def compile_expression(
    source: str,
    vocabulary: Vocabulary,
    *,
    result: bool = False,
    item: bool = False,
    gives: Gives | None = None,
    counted: bool = False,
) -> Expression:
    """`gives` is what the value is used as. `counted` is for a `per`, which names stored counts."""
    whole = write_out(source, vocabulary.defined)
    words, functions = set(re.findall(r"\w+", whole.text)), vocabulary.functions
    names = (f"{family}.{word}" for family in words.intersection(FAMILIES) for word in words)
    named = frozenset((name, functions[name]) for name in names if name in functions)
    variables = {"args", "context", "tool", "now", *["result"] * result, *["item"] * item}
    expression = _compile(whole, named, frozenset(variables), counted)
    if result and "used" in expression.reads:
        raise ExpressionError("`used` can be read only before a call has taken from its limits")
    given = expression.rewriting.gives
    if given in ("optional", "type", "bytes"):
        raise ExpressionError(f"it gives a value of type {given}, which JSON cannot hold", 1)
    if gives and given != "dyn" and given not in _WANTED[gives][1]:
        raise ExpressionError(f"it gives a value of type {given}, not {_WANTED[gives][0]}", 1)
    return expression


@lru_cache(4096)  # a manifest is compiled when it is checked, and again when it is put to use
def _compile(
    source: Source,
    named: frozenset[tuple[str, Signature]],
    variables: frozenset[str],
    counted: bool,
) -> Expression:
    library, functions = load_library(), dict(named)
    try:
        rewriting = Rewriting(library.parse(source.text, functions, variables), functions, counted)
        expression = Expression(source, rewriting)
        library.check_patterns(rewriting.term)  # once it is known that they are cheap to compile
    except ExpressionError as error:
        if not (error.column and source.replacements):
            raise
        # The column moves from the text that was compiled to the text that was written.
        column, _, within = source.place(error.column - 1)
        raise ExpressionError(f"{within[1:]}: {error}" if within else str(error), column) from None
    return expression
