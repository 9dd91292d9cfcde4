"""Builds data from PyYAML's parser events.

`yaml.safe_load` would drop a repeated key, read the name `no` as false and `010` as 8, and leave
aliases free to expand without limit.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import yaml

from toollatch.bounds import MAX_NESTING, MAX_REQUEST_BYTES
from toollatch.manifest.foreign import HOW_TO_REUSE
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
        return builder.document()
    except Invalid as problem:
        raise Invalid(f"line {builder.line}: {problem}") from None
    except yaml.MarkedYAMLError as error:
        raise Invalid(_syntax_problem(error, text)) from None
    except yaml.reader.ReaderError as error:
        raise Invalid(
            f"not JSON or YAML: it holds the control character {error.character:#04x}; "
            "save it as UTF-8 text"
        ) from None


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> str:
    line, column = (mark.line, mark.column) if (mark := error.problem_mark) else (0, 0)
    problem = f"line {line + 1}, column {column + 1}: not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != line:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    # The parser may notice a slip only on the line after it.
    nearby = "\n".join(text.split("\n", line + 1)[max(0, line - 1) : line + 1])
    causes = (cause for sign, cause in _USUAL_CAUSES if re.search(sign, nearby, re.MULTILINE))
    return "; ".join([problem, *causes])


# The way down to a value. Each step is a mapping's set of `aliased` keys, and the key to follow.
_Path = tuple[tuple[set[str], str], ...]


class _Builder:
    def __init__(self, text: str) -> None:
        self.line = 1
        self._lines = text.splitlines()
        self._events = yaml.parse(text, Loader=_LOADER)
        self._size = 0  # of everything so far, with aliases expanded
        self._anchors: dict[str, tuple[object, int, _Path]] = {}  # each value, its size and place

    def document(self) -> object:
        document = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event)) is not None:
                if document is not None:
                    raise Invalid("a second YAML document starts here; put everything in one")
                document = value
        return document

    def _value(self, event: Any, path: _Path = (), depth: int = 0) -> object:
        """The value that starts with this event."""
        line = self.line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            return self._aliased(str(event.anchor))
        # In `! args.paid`, YAML would take the negation for a tag, and drop it.
        if event.tag not in _TAGS or (event.tag == "!" and not getattr(event, "style", True)):
            cure = "put an expression that starts with ! in quotes"
            if event.tag.lower().startswith(("!include", "!import", "!ref")):
                cure = HOW_TO_REUSE
            raise Invalid(f"the YAML tag {quoted(event.tag)} is not supported; {cure}")
        size_before = self._size
        self._grow(len(event.value) + 1 if isinstance(event, yaml.ScalarEvent) else 2)
        value: object
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style or event.tag in _TEXT_TAGS
            value = event.value if is_text else None if event.value in _NULLS else Bare(event.value)
        elif depth > MAX_NESTING:
            raise Invalid(TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, path, depth + 1) for item in self._items()]
        else:
            value = self._mapping(event, path, depth + 1)
        self.line = line
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before, path
        return value

    def _items(self) -> Iterator[Any]:
        """The first event of each item, up to the end of the collection."""
        return takewhile(lambda event: isinstance(event, yaml.NodeEvent), self._events)

    def _aliased(self, anchor: str) -> object:
        if anchor not in self._anchors:
            raise Invalid(f"the alias {quoted(anchor)} has no anchor before it")
        value, size, path = self._anchors[anchor]
        for aliased, key in path:
            aliased.add(key)
        self._grow(size)
        return value

    def _grow(self, size: int) -> None:
        self._size += size
        if self._size > MAX_REQUEST_BYTES:
            raise Invalid(f"with its aliases expanded, {TOO_LARGE}")

    def _lacks_colon(self, event: Any) -> bool:
        """Whether this is the empty value of a key that no colon follows."""
        mark = event.start_mark  # its index counts bytes or characters, depending on the parser
        line = self._lines[mark.line] if mark.line < len(self._lines) else ""
        before = line[max(0, mark.column - 80) : mark.column]
        return getattr(event, "value", None) == "" and not before.rstrip().endswith(":")

    def _mapping(self, start: Any, path: _Path, depth: int) -> Written:
        pairs: list[tuple[str, Any]] = []
        merged: list[object] = []
        aliased: set[str] = set()
        for event in self._items():
            key = self._value(event, path, depth)
            key = getattr(event, "value", None) if key is None else key  # `null` is text here
            if not isinstance(key, str):
                raise Invalid("a key must be text, not a list or a mapping")
            value = self._value(event := next(self._events), (*path, (aliased, key)), depth)
            if value is None and start.flow_style and self._lacks_colon(event):
                # As in {prerequisites: a, b}, where b would be lost, or {rerun:disabled}.
                raise Invalid(
                    f"{quoted(str(key))} has no value: inside {{ }}, put a space after "
                    "each colon, [ ] around a list, and quotes around text with a comma"
                )
            if key == "<<" and isinstance(key, Bare):
                merged += value if isinstance(value, list) else [value]
            else:
                pairs.append((str(key), value))
        mapping = Written.of(pairs)
        mapping.line = self.line = start.start_mark.line + 1
        mapping.aliased = aliased
        for defaults in merged:
            if not isinstance(defaults, Written):
                raise Invalid("<< takes a mapping or a list of mappings")
            mapping.repeated += defaults.repeated
            for key, value in defaults.items():
                mapping.setdefault(key, value)
        return mapping
