"""An expression's syntax tree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

# A term's `op` is one of these, or the name of a CEL function. Beside each is its `value`.
LITERAL: Final = "#literal"  # the value
NAME: Final = "#name"  # the name
SELECT: Final = "#select"  # the field
HAS: Final = "#has"  # the field
LIST: Final = "#list"  # the indexes of its optional items
MAP: Final = "#map"  # the indexes of its optional entries; keys and values alternate in `args`
LOOP: Final = "#loop"  # (item's name, accumulator's name); range, start, condition, step, result
BIND: Final = "#bind"  # the name; its value, and the body
# Rewriting adds these.
INPUT: Final = "#input"  # an Input that is bound before the run
FETCH: Final = "#fetch"  # an Input that is fetched during the run, for the term in `args`
NOT_NAN: Final = "#not_nan"

VARIABLES: Final = frozenset({"args", "context", "tool", "now", "result", "item"})
COMPUTED: Final = "#computed"  # the root of an Input that the expression itself makes

UNUSED: Final = "#unused"  # the item's name in the loop that stands for a BIND
INDEX: Final = "_[_]"
TERNARY: Final = "_?_:_"
ARITHMETIC: Final = frozenset({"_+_", "_-_", "_*_", "_/_", "_%_"})
OPTIONAL_INDEX: Final = "_[?_]"
IN: Final = "@in"
ORDERINGS: Final = frozenset({"_<_", "_<=_", "_>_", "_>=_"})
COMPARISONS: Final = ORDERINGS | {"_==_", "_!=_"}

# Steps into a value, beside keys and indexes. No fixed index is negative.
ANY_ITEM: Final = -1  # of a list; of an object, it reads the keys
ANY_VALUE: Final = -2  # of an object

Path = tuple[str | int | None, ...]  # None is any item or value
Keys = tuple[str | None, ...]  # a path as a schema takes it


@dataclass(frozen=True, slots=True)
class Function:
    """How a function of ours takes part in a call."""

    run: Callable[..., Any]
    price: int = 0  # nanoseconds at worst, for each unit of its operands' weight
    # The CEL that stands for a call, whose operands are `a` and `b`. In it, `own` is what `run`
    # gives for them, and `builtin(...)` is the library's function of the same name.
    cel: str = "own"
    # Of an added one, in the library's names for types: each list of parameters, and its value.
    takes: tuple[str, ...] = ()
    gives: str = "dyn"
    measured: bool = False  # it gives text, a list or an object, of a size not known before
    marks: tuple[str, int] = ("", 0)  # characters of its text that cost more, and how much each


@dataclass(slots=True, eq=False)
class Term:
    op: str
    args: list["Term"] = field(default_factory=list)
    value: Any = None  # of a call: whether its first argument is written before it
    type: str = "dyn"
    offsets: tuple[int, ...] = ()  # in the source, within its first and its last token
    argument: Path | None = None  # the place in `args` that it gives, if it is just one
    optionals: int = 0  # how many optionals deep its value may be, at most
    function: Any = None  # the Function of ours that takes part in it

    def walk(self) -> Iterator["Term"]:
        yield self
        for term in self.args:
            yield from term.walk()

    def constant(self) -> tuple[Any] | None:
        """Its value in a tuple, if it is a literal that JSON can hold or a list of those."""
        if self.op == LITERAL and self.type != "bytes":
            return (self.value,)
        if self.op != LIST or self.value:
            return None
        items = [item.constant() for item in self.args]
        return ([item[0] for item in items if item],) if all(items) else None


def fixed_key(term: Term) -> str | int | None:
    """The field or the index that the term takes, if a literal gives it.

    `[?7]` has none: of an object it may take "7", and must see the other keys to tell.
    """
    if term.op in (SELECT, HAS):
        return str(term.value)
    if term.op not in (INDEX, OPTIONAL_INDEX, "_?._") or term.args[1].op != LITERAL:
        return None
    key = term.args[1].value
    if type(key) is str:
        return key
    return key if term.args[1].type == "int" and key >= 0 and term.type != "optional" else None


def keys_of(path: Path) -> Keys:
    return tuple(key if isinstance(key, str) else None for key in path)
