"""Builds data from PyYAML's parser events.

`yaml.safe_load` would drop a repeated key, read the name `no` as false and `010` as 8, and leave
aliases free to expand without limit.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import yaml

from toollatch.bounds import MAX_NESTING, MAX_REQUEST_BYTES
from toollatch.manifest.foreign import ONE_FILE
from toollatch.manifest.parsed import TOO_DEEP, TOO_LARGE, Bare, Written
from toollatch.manifest.problems import Invalid
from toollatch.text import quoted

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_TAGS = {None, *_TEXT_TAGS} | {
    f"tag:yaml.org,2002:{kind}" for kind in ("map", "seq", "bool", "int", "float", "null")
}
_USUAL_CAUSES = (
    (r"^ *\t", "indent with spaces, not tabs"),
    ("\N{NO-BREAK SPACE}", "there is a no-break space here, which YAML does not take for a space"),
    (r"\b(args|context|kept|result)\.", "try putting the whole expression in double quotes"),
    (r"^ *```", "remove the ``` lines around the text"),
)


def parse_yaml(text: str) -> object:
    builder = _Builder(text)
    try:
        for event in yaml.parse(text, Loader=_LOADER):
            builder.take(event)
    except Invalid as problem:
        raise Invalid(f"line {builder.line}: {problem}") from None
    except yaml.MarkedYAMLError as error:
        raise Invalid(_syntax_problem(error, text)) from None
    except yaml.reader.ReaderError as error:
        raise Invalid(
            f"not JSON or YAML: it holds the control character {error.character:#04x}; "
            "save it as UTF-8 text"
        ) from None
    return builder.document


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> str:
    line, column = (mark.line, mark.column) if (mark := error.problem_mark) else (0, 0)
    problem = f"line {line + 1}, column {column + 1}: not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != line:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    # The parser may notice a slip only on the line after it.
    nearby = "\n".join(text.split("\n", line + 1)[max(0, line - 1) : line + 1])
    causes = (cause for sign, cause in _USUAL_CAUSES if re.search(sign, nearby, re.MULTILINE))
    return "; ".join([problem, *causes])


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end is yet to come. A mapping's keys and values alternate."""

    start: Any
    size_before: int
    is_mapping: bool
    items: list[Any] = field(default_factory=list)
    aliased: set[str] = field(default_factory=set)


class _Anchor(NamedTuple):
    value: object
    size: int
    under: list[tuple[_Open, str]]  # each mapping around it, with the key that leads to it


class _Builder:
    def __init__(self, text: str) -> None:
        self.document: object = None
        self.line = 1
        self._text = text
        self._size = 0  # of everything so far, with aliases expanded
        self._open: list[_Open] = []
        self._anchors: dict[str, _Anchor] = {}

    def take(self, event: Any) -> None:
        self.line = event.start_mark.line + 1
        tag = getattr(event, "tag", None)
        # In `! args.paid`, YAML would take the negation for a tag, and drop it.
        if tag not in _TAGS or (tag == "!" and not getattr(event, "style", True)):
            cure = "put an expression that starts with ! in quotes"
            if str(tag).lower().startswith(("!include", "!import", "!ref")):
                cure = ONE_FILE
            raise Invalid(f"the YAML tag {quoted(str(tag))} is not supported; {cure}")
        if isinstance(event, yaml.ScalarEvent):
            size = len(event.value) + 1
            self._grow(size)
            self._add(self._scalar(event), event.anchor, size)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self._open) > MAX_NESTING:
                raise Invalid(TOO_DEEP)
            self._open.append(_Open(event, self._size, isinstance(event, yaml.MappingStartEvent)))
            self._grow(2)
        elif isinstance(event, yaml.CollectionEndEvent):
            ended = self._open.pop()
            self.line = ended.start.start_mark.line + 1
            value = self._mapping(ended) if ended.is_mapping else ended.items
            self._add(value, ended.start.anchor, self._size - ended.size_before)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Invalid(f"the alias {quoted(str(event.anchor))} has no anchor before it")
            aliased, size, under = self._anchors[event.anchor]
            for mapping, key in under:
                mapping.aliased.add(key)
            self._grow(size)
            self._add(aliased, None, size)

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_REQUEST_BYTES:
            raise Invalid(f"with its aliases expanded, {TOO_LARGE}")

    def _scalar(self, event: Any) -> object:
        if event.style or event.tag in _TEXT_TAGS:
            return event.value
        if event.value not in _NULLS:
            return Bare(event.value)
        if not self._open or not (parent := self._open[-1]).is_mapping:
            return None
        if len(parent.items) % 2 == 0:
            return Bare(event.value)  # a key is always text
        if parent.start.flow_style and not event.value and not self._follows_colon(event):
            # As in {prerequisites: a, b}, where b would be lost, or {rerun:disabled}.
            raise Invalid(
                f"{quoted(str(parent.items[-1]))} has no value: inside {{ }}, put a space after "
                "each colon, [ ] around a list, and quotes around text with a comma"
            )
        return None

    def _follows_colon(self, event: Any) -> bool:
        mark = event.start_mark  # its index counts bytes or characters, depending on the parser
        line = self._lines[mark.line] if mark.line < len(self._lines) else ""
        return line[max(0, mark.column - 80) : mark.column].rstrip().endswith(":")

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.splitlines()

    def _add(self, value: object, anchor: str | None, size: int) -> None:
        if anchor:
            keyed = (one for one in self._open if one.is_mapping and len(one.items) % 2)
            under = [(one, one.items[-1]) for one in keyed if isinstance(one.items[-1], str)]
            self._anchors[anchor] = _Anchor(value, size, under)
        if self._open:
            self._open[-1].items.append(value)
        elif value is not None:
            if self.document is not None:
                raise Invalid("a second YAML document starts here; put everything in one")
            self.document = value

    def _mapping(self, ended: _Open) -> Written:
        pairs: list[tuple[str, Any]] = []
        merged: list[object] = []
        for key, value in zip(ended.items[::2], ended.items[1::2], strict=True):
            if not isinstance(key, str):
                raise Invalid("a key must be text, not a list or a mapping")
            if key == "<<" and isinstance(key, Bare):
                merged += value if isinstance(value, list) else [value]
            else:
                pairs.append((str(key), value))
        mapping = Written.of(pairs)
        mapping.line = self.line
        mapping.aliased = ended.aliased
        for defaults in merged:
            if not isinstance(defaults, Written):
                raise Invalid("<< takes a mapping or a list of mappings")
            mapping.repeated += defaults.repeated
            for key, value in defaults.items():
                mapping.setdefault(key, value)
        return mapping
