"""Reads a manifest, in any form that people have one, into validated rules.

`source` parses text, `toolset` and `tool` read what it holds against the definitions in `keys`,
`includes` merges several files, and `relations` checks the tools against each other. A key is made
of the kinds of value in `kinds`, `references` and `value_rules`.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from toollatch.manifest.durations import parse_duration
from toollatch.manifest.includes import Files, read_toolset
from toollatch.manifest.problems import Invalid, ManifestError, Report
from toollatch.manifest.relations import check_relations
from toollatch.manifest.source import parse
from toollatch.manifest.toolset import as_document
from toollatch.rules import Rules

__all__ = ["Manifest", "ManifestError", "Source", "as_document", "load", "parse_duration"]

Source: TypeAlias = str | bytes | os.PathLike[str] | Mapping[str, Any] | Iterable[Any] | Rules


class Manifest(NamedTuple):
    rules: Rules
    warnings: tuple[str, ...] = ()


def load(source: Source, *, path: Path | None = None, files: Files | None = None) -> Manifest:
    """Validates JSON or YAML text, a file given as a `Path`, Python lists and dicts, or `Rules`.

    Raises `ManifestError`, which lists the problems by tool and key. `include` needs a `Path`, or
    the `path` of the file that the source was taken from. Each file read is noted in `files`.
    """
    path = Path(source) if isinstance(source, os.PathLike) else path
    report = Report()
    try:
        rules = read_toolset(_document_of(source), report, path, files)
        check_relations(rules, report)
    except Invalid as problem:
        raise ManifestError([str(problem)]) from None
    report.raise_problems()
    return Manifest(rules, report.warnings())


def _document_of(source: Source) -> object:
    if isinstance(source, Rules):
        return as_document(source)
    if isinstance(source, str | bytes | os.PathLike):
        return parse(source)
    if isinstance(source, Iterable) and not isinstance(source, Mapping):
        return list(source)
    return source
