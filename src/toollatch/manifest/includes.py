"""Reads a manifest together with the files that it includes, and merges what they give."""

import json
import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from toollatch.bounds import MAX_MANIFEST_FILES, MAX_TOOLS
from toollatch.formats import argument_schema
from toollatch.manifest.combinations import check_combinations
from toollatch.manifest.keys import TOOL_KEYS, TOOLSET_KEYS
from toollatch.manifest.kinds import Key
from toollatch.manifest.parsed import JsonWriter
from toollatch.manifest.problems import TOP, Invalid, Report, place
from toollatch.manifest.source import parse
from toollatch.manifest.spelling import Suggester
from toollatch.manifest.tool import Entry
from toollatch.manifest.toolset import TOO_MANY_TOOLS, read_document
from toollatch.rules import Rules, Tool, set_fields
from toollatch.text import quoted

Files = dict[Path, list[str]]  # each file that was opened, with the names of its entries

_NEEDS_A_FILE = (
    "'include' is followed only in a manifest that is read from its file. Give a Path in Python, "
    "run `toollatch register FILE`, or send the `manifest` from `toollatch check --json FILE`"
)


def read_toolset(
    document: object, report: Report, path: Path | None = None, files: Files | None = None
) -> Rules:
    """Each tool is valid by itself, unless the report says otherwise.

    Without the document's `path`, as when it came in a request, no file is opened.
    """
    merger = _Merger(report, {} if files is None else files)
    merger.add(document, path)
    report.file = ""
    if not merger.entries:
        report.raise_problems()
        raise Invalid("there are no tools in it, or in any file that it includes")
    if len(merger.entries) > MAX_TOOLS:
        raise Invalid(TOO_MANY_TOOLS)
    merger.check_listed()
    rules = Rules(tuple(entry.tool for entry in merger.entries.values()), **merger.settings)
    for entry in merger.entries.values():
        if entry.is_sound:
            check_combinations(entry.tool, rules.lease, report)
    return rules


class _Merger:
    def __init__(self, report: Report, files: Files) -> None:
        self.entries: dict[str, Entry] = {}
        self.settings: dict[str, Any] = {}
        self._report, self._files = report, files
        self._writer = JsonWriter()
        self._seen: set[str] = set()
        self._listed: set[str] = set()  # by the included files that only list tools

    def add(self, document: object, path: Path | None, includers: tuple[str, ...] = ()) -> None:
        """A file's includes come before its own entries."""
        report = self._report
        report.file = str(path)
        settings, entries = read_document(document, self._writer, report, bool(includers))
        if path:
            self._files[path] = list(entries)
        if includers and (settings.get("shadow") or settings.get("unlisted_allowed")):
            raise Invalid("only the top file may loosen all rules with 'mode' or 'unlisted'")
        if includers and all(one.given.keys() <= {"read_only", "data"} for one in entries.values()):
            self._listed.update(entries)
        for name in settings.pop("include", ()):
            if path is None:
                raise Invalid(_NEEDS_A_FILE)
            report.names_files = True
            self._include(path.parent / name, (*includers, os.path.realpath(path)))
        report.file = str(path)
        self._claim(TOP, TOOLSET_KEYS, settings)
        self.settings |= settings | _definitions(self.settings, settings)
        for name, entry in entries.items():
            if report.names_files:
                report.note_origin(place(name))
                self._claim(place(name), TOOL_KEYS, entry.given)
            earlier = self.entries.get(name)
            self.entries[name] = self._merged(earlier, entry) if earlier else entry
        for name, entry in self.entries.items() if settings.get("shadow") else ():
            if entry.tool.covers and entry.given.get("shadow") is False:
                report.problem(place(name, "mode"), "a toolset in shadow mode enforces nothing")

    def check_listed(self) -> None:
        """A tool that its list has renamed would otherwise lose its rules, and still run."""
        names = Suggester(self._listed)
        for tool in (entry.tool for entry in self.entries.values() if self._listed):
            is_own = tool.event or tool.data != "{}" or tool == Tool(tool.name)
            for name in tool.covers or (() if is_own else [tool.name]):
                if "*" not in name and name not in (self.entries if tool.covers else self._listed):
                    tell = self._report.problem if (hint := names.hint(name)) else self._report.warn
                    cure = hint or "; if none should, give it a description"
                    tell(place(tool.name), f"no list has {quoted(name)}{cure}")

    def _include(self, path: Path, includers: tuple[str, ...]) -> None:
        if (real := os.path.realpath(path)) in includers:
            raise Invalid(f"it includes {path}, which makes a cycle")
        if real in self._seen:  # two files may include the same one
            return
        self._seen.add(real)
        if len(self._seen) >= MAX_MANIFEST_FILES:
            raise Invalid(f"it is made of more than the limit of {MAX_MANIFEST_FILES} files")
        self._files[path] = []
        try:
            self.add(parse(path), path, includers)
        except Invalid as problem:
            raise Invalid(f"{path}: {problem}") from None

    def _claim(self, where: str, keys: tuple[Key, ...], given: dict[str, Any]) -> None:
        """Notes that this file gives these keys, which no other may."""
        names = [key.name for key in keys if key.field in given.keys() - {"define", "as_data"}]
        for name in names + [f"define.{one.name}" for one in given.get("define", ())]:
            if other := self._report.note_origin(f"{where}, {name}"):
                self._report.problem(f"{where}, {name}", f"it is given in {other} too")

    def _merged(self, earlier: Entry, later: Entry) -> Entry:
        ours, theirs = set_fields(earlier.tool), set_fields(later.tool)
        data = [json.loads(entry.tool.data) for entry in (earlier, later)]
        schemas = [schema for one in data if (schema := argument_schema(one))]
        if schemas and schemas[0] != schemas[-1]:
            self._report.problem(place(later.tool.name), "an earlier file gives it another schema")
        if earlier.tool.shadow != later.tool.shadow:
            self._report.problem(place(later.tool.name), "a group in shadow mode goes in one file")
        given = earlier.given | later.given
        tool = Tool(**ours | theirs | _definitions(ours, theirs))
        read_only = given.get("read_only", tool.read_only)  # it overrules the other's hint
        tool = replace(tool, data=JsonWriter().write(data[0] | data[1]), read_only=read_only)
        return Entry(tool, given, earlier.is_sound and later.is_sound)


def _definitions(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    return {"define": (*earlier.get("define", ()), *later.get("define", ()))}
