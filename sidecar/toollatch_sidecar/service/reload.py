"""A toolset that comes from a file, and follows it."""

import codecs
import fcntl
import logging
import signal
import sys
from asyncio import sleep, to_thread
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from toollatch.errors import FailedPrecondition, LatchError, Unavailable
from toollatch.formats import fold
from toollatch.manifest import Manifest, load
from toollatch.manifest.source import parse
from toollatch.rules import Rules
from toollatch_sidecar.service.truncation import sign_of_truncation
from toollatch_sidecar.text import counted

log = logging.getLogger(__name__)

Pin = Callable[[str, Rules], Awaitable[object]]  # puts a toolset's rules in force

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


class ManifestFile:
    def __init__(self, toolset: str, path: Path) -> None:
        self.toolset, self.path = toolset, path
        self.results = {"ok": 0, "failed": 0, "held": 0}  # what became of its changes
        self.current = True  # the rules in force are the file's
        self._version = _version_of(path)
        self._in_force = load(path)
        self._whole = False  # this version was renamed into place, or confirmed
        self._confirming = False
        self._reported = False  # this version's failure has been logged and counted

    async def apply(self, pin: Pin) -> None:
        await self._apply(self._in_force, pin, "Loaded")

    def confirm(self) -> None:
        """Has the file, as it is now, applied even if it could be cut short."""
        self._confirming = True

    async def follow(self, pin: Pin) -> None:
        """Polls, which sees a symlink swap or a network file system as it sees any other change."""
        due, looks_left = False, 0
        while True:
            await sleep(_LOOK_EVERY)
            confirming, self._confirming = self._confirming, False
            old, new = self._version, await to_thread(_version_of, self.path)
            if new != old:
                self._version, self._reported, due, looks_left = new, False, True, _LOOKS_TO_SETTLE
                renamed = old and new and old.file != new.file
                same_content = old and new and old.content == new.content
                self._whole = bool(renamed or (self._whole and same_content))
            if confirming and new:
                self._whole, self._reported, due = True, False, True
            if looks_left:
                looks_left -= 1
            elif due:
                due = not await self._reload(pin)
                looks_left = _LOOKS_TO_SETTLE if due else 0

    async def _reload(self, pin: Pin) -> bool:
        """False if it should be tried again."""
        try:
            manifest = await to_thread(self._load_if_settled)
            if manifest is None:
                return False
            await self._apply(manifest, pin, "Reloaded")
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
        self.results["ok"] += 1
        self.current = True
        return True

    def _load_if_settled(self) -> Manifest | None:
        if self._version is None:
            raise FileNotFoundError(f"{self.path} is gone, or is no longer a file")
        if _is_open_for_writing(self.path):
            if self.current:
                log.warning("%s has changed, but is still open for writing", self.path)
            self.current = False
            return None
        manifest, whole = load(self.path), self._whole or _is_bracketed(self.path)
        old, new = self._in_force.rules, manifest.rules
        sign = None if whole else sign_of_truncation(old, new, _closed_keys(self.path))
        if _version_of(self.path) != self._version:
            return None
        if sign:
            raise _MayBeCutShort(
                f"{self.path} was rewritten in place and may be cut short: {sign}. "
                "If that is meant, send SIGHUP, or write a new file and rename it over this one"
            )
        return manifest

    async def _apply(self, manifest: Manifest, pin: Pin, verb: str) -> None:
        rules = manifest.rules
        await pin(self.toolset, rules)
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
