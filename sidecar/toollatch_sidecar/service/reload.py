"""A toolset that comes from a file, and follows it and the files that it includes."""

import codecs
import fcntl
import logging
import signal
import sys
from asyncio import sleep, to_thread
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from toollatch.errors import FailedPrecondition, LatchError, Unavailable
from toollatch.formats import fold
from toollatch.manifest import Manifest, load
from toollatch.manifest.includes import Files
from toollatch.manifest.source import parse
from toollatch.rules import Rules
from toollatch.text import counted
from toollatch_sidecar.service.truncation import sign_of_truncation

log = logging.getLogger(__name__)

Pin = Callable[[str, Rules], object]  # puts a toolset's rules in force, and may block

_LOOK_EVERY = 0.25  # seconds
# Half of a YAML file can be a valid manifest that lacks rules, so a change has to settle first.
_LOOKS_TO_SETTLE = 4


class _Version(NamedTuple):
    """What `stat` says of a file, which differs after any change to it."""

    file: tuple[int, int]
    content: tuple[int, int]
    changed: int


class _MayBeCutShort(FailedPrecondition):
    pass


class _Watched:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.version = self.applied = _version_of(path)
        self.whole = False  # this version was renamed into place, or confirmed

    def look(self) -> bool:
        """Whether it has changed since the last look."""
        old, new = self.version, _version_of(self.path)
        if new != old:
            renamed = old and new and old.file != new.file
            same_content = old and new and old.content == new.content
            self.version, self.whole = new, bool(renamed or (self.whole and same_content))
        return new != old


class ManifestFile:
    def __init__(self, toolset: str, path: Path) -> None:
        self.toolset, self.path = toolset, path
        self.results = {"ok": 0, "failed": 0, "held": 0}  # what became of its changes
        self.current = True  # the rules in force are the file's
        self._watched = {path: _Watched(path)}
        self._in_force, self._entries = self._load()
        if len(self._watched) > 1 and path.is_file():  # they were read before they were watched
            self._in_force, self._entries = self._load()
        self._confirming = False
        self._reported = False  # this version's failure has been logged and counted

    def confirm(self) -> None:
        """Has the file, as it is now, applied even if it could be cut short."""
        self._confirming = True

    async def follow(self, pin: Pin) -> None:
        """Polls, which sees a symlink swap or a network file system as it sees any other change."""
        due, looks_left = False, 0
        while True:
            await sleep(_LOOK_EVERY)
            confirming, self._confirming = self._confirming, False
            if await to_thread(self._look):
                self._reported, due, looks_left = False, True, _LOOKS_TO_SETTLE
            if confirming and self._watched[self.path].version:
                self._reported, due = False, True
                for file in self._watched.values():
                    file.whole = True
            if looks_left:
                looks_left -= 1
            elif due:
                due = not await self._reload(pin)
                looks_left = _LOOKS_TO_SETTLE if due else 0

    async def _reload(self, pin: Pin) -> bool:
        """False if it should be tried again."""
        try:
            loaded = await to_thread(self._load_if_settled)
            if loaded is None:
                return False
            manifest, entries = loaded
            await self.apply(pin, manifest)
        except Exception as error:
            self.current = False
            if not self._reported:
                self._reported = True
                self.results["held" if isinstance(error, _MayBeCutShort) else "failed"] += 1
                log.error(
                    "Toolset %r keeps its last good rules: %s",
                    self.toolset,
                    error,
                    exc_info=not isinstance(error, LatchError | OSError),
                )
            return not isinstance(error, Unavailable)
        self._entries = entries
        self._watched = {path: self._watched[path] for path in entries}
        for file in self._watched.values():
            file.applied = file.version
        self.results["ok"] += 1
        self.current = True
        return True

    def _look(self) -> bool:
        return sum(file.look() for file in self._watched.values()) > 0

    def _load(self) -> tuple[Manifest, Files]:
        entries: Files = {}
        try:
            return load(self.path, files=entries), entries
        finally:  # a file that is bad or missing is watched too, since it may be mended
            self._watched |= {path: _Watched(path) for path in entries.keys() - self._watched}

    def _load_if_settled(self) -> tuple[Manifest, Files] | None:
        if self._watched[self.path].version is None:
            raise FileNotFoundError(f"{self.path} is gone, or is no longer a file")
        files = list(self._watched.values())
        for file in files:
            if file.version and _is_open_for_writing(file.path):
                if self.current:
                    log.warning("%s has changed, but is still open for writing", file.path)
                self.current = False
                return None
        manifest, entries = self._load()
        signs = {file.path: self._sign_of_truncation(file, manifest, entries) for file in files}
        if len(self._watched) > len(files) or any(_version_of(f.path) != f.version for f in files):
            return None
        for path, sign in signs.items():
            if sign:
                raise _MayBeCutShort(
                    f"{path} was rewritten in place and may be cut short: {sign}. "
                    "If that is meant, send SIGHUP, or write a new file and rename it over this one"
                )
        return manifest, entries

    def _sign_of_truncation(self, file: _Watched, new: Manifest, entries: Files) -> str | None:
        path = file.path
        if path not in entries or file.version == file.applied or file.whole or _is_bracketed(path):
            return None
        closed_keys = _closed_keys(path)
        for dropped in () if "include" in closed_keys else self._entries.keys() - entries:
            return f"{dropped} is no longer included"
        had, has = self._entries.get(path, []), entries[path]
        return sign_of_truncation(self._in_force.rules, new.rules, closed_keys, had, has)

    async def apply(self, pin: Pin, changed: Manifest | None = None) -> None:
        manifest, verb = changed or self._in_force, "Reloaded" if changed else "Loaded"
        rules = manifest.rules
        await to_thread(pin, self.toolset, rules)
        self._in_force = manifest
        for warning in manifest.warnings:
            log.warning("%s: %s", self.path, warning)
        summary = f"{counted(len(rules.tools), 'tool')}, revision {rules.revision}"
        if rules.shadow:
            summary += ", in shadow mode (nothing is refused)"
        log.info("%s toolset %r from %s: %s", verb, self.toolset, self.path, summary)


def _version_of(path: Path) -> _Version | None:
    """It is always None for a pipe, which is read only once."""
    try:
        status = path.stat()
        file, content = (status.st_dev, status.st_ino), (status.st_size, status.st_mtime_ns)
        return _Version(file, content, status.st_ctime_ns) if path.is_file() else None
    except OSError:
        return None


def _is_bracketed(path: Path) -> bool:
    """Whether it starts with a bracket, as JSON does. Such a file cannot load if cut short."""
    return path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))


def _closed_keys(path: Path) -> list[str]:
    document = parse(path)
    return [fold(key) for key in document][:-1] if isinstance(document, dict) else []


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file. Only the file's owner may ask."""
    if sys.platform != "linux":
        return False
    with path.open("rb") as file:
        try:
            # A writer that comes during the lease sends a signal; the usual one would kill us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
