"""Collects what is wrong with a manifest, and words it within the size of a gRPC status."""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice

from toollatch.bounds import MAX_STATUS_BYTES
from toollatch.errors import InvalidArgument
from toollatch.text import clipped, quoted

TOP = "top level"

_KEPT_PROBLEMS = 1000
_KEPT_WARNINGS = 100
_LISTED_NAMES = 12

_Finding = tuple[str, str, str]  # a file, a place in it, and what is wrong there


class Invalid(InvalidArgument):
    """One value is wrong. Whoever catches it knows where the value stood."""

    path = ""  # from there down, as in `.daily.per[0]`


class ManifestError(InvalidArgument):
    """A manifest was refused. `problems` has the first thousand, and `omitted` counts the rest."""

    def __init__(self, problems: Sequence[str], omitted: int = 0) -> None:
        super().__init__(tuple(problems), omitted)
        self.problems = tuple(problems)
        self.omitted = omitted

    def __str__(self) -> str:
        total = len(self.problems) + self.omitted
        lines = [clipped(f"- {problem}", MAX_STATUS_BYTES // 2) for problem in self.problems]
        room = MAX_STATUS_BYTES - 128  # less the first and last lines
        fitting = bisect([*accumulate(len(line.encode()) + 1 for line in lines)], room)
        heading = f"the manifest has {total} problem{'' if total == 1 else 's'}:"
        rest = [f"and {total - fitting} more"] if fitting < total else []
        return "\n".join([heading, *lines[:fitting], *rest])


class Report:
    """The problems and warnings found so far."""

    def __init__(self) -> None:
        self.problem_count = 0
        self.file = ""  # the one that is being read; empty once all are merged
        self.names_files = False  # there are several
        self._origins: dict[str, list[str]] = {}  # the files that give each entry and key
        self._problems: list[_Finding] = []
        self._warnings: dict[_Finding, None] = {}

    def problem(self, where: str, text: object) -> None:
        self.problem_count += 1
        if self.problem_count <= _KEPT_PROBLEMS:
            self._problems.append((self.file, where, str(text)))

    def warn(self, where: str, text: str) -> None:
        self._warnings[self.file, where, text] = None

    def note_origin(self, where: str) -> str:
        """Notes that the current file gives this. Gives an earlier file that does, if any."""
        files = self._origins.setdefault(where, [])
        files.append(self.file)
        return files[0] if len(files) > 1 else ""

    def _worded(self, finding: _Finding) -> str:
        file, where, text = finding
        if not self.names_files:
            return f"{where}: {text}"
        starts = [where[: end.start()] for end in re.finditer(r"[,.\[]|$", where)]
        origins = [self._origins[start] for start in starts if start in self._origins]
        file = file or " and ".join(origins[-1] if origins else ["the manifest"])
        return f"{file}: {where}: {text}"

    def raise_problems(self) -> None:
        if problems := list(map(self._worded, self._problems)):
            raise ManifestError(problems, self.problem_count - len(problems))

    def warnings(self) -> tuple[str, ...]:
        kept = tuple(map(self._worded, islice(self._warnings, _KEPT_WARNINGS)))
        left_out = len(self._warnings) - len(kept)
        return (*kept, f"and {left_out} more warnings") if left_out else kept


def listed(names: Iterable[str], separator: str = ", ") -> str:
    every = list(names)
    text = separator.join(map(quoted, every[:_LISTED_NAMES]))
    left_out = len(every) - _LISTED_NAMES
    return f"{text} and {left_out} more" if left_out > 0 else text


def shown(value: object) -> str:
    """Any value, for "not ..." in a message."""
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return quoted(value)
        case int() if value.bit_length() > 64:
            return "a huge number"
        case int() | float():
            return str(value)
        case Mapping():
            return "a mapping"
        case list() | tuple():
            return "a list"
    return f"a Python {type(value).__name__}"


def place(tool: str, key: str = "") -> str:
    return f"tool {quoted(tool)}, {key}" if key else f"tool {quoted(tool)}"
