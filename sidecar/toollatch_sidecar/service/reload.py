"""A toolset that comes from a file, and follows it."""

import fcntl
import logging
import signal
import sys
from asyncio import sleep, to_thread
from collections.abc import Awaitable, Callable
from pathlib import Path

from toollatch.errors import LatchError
from toollatch.manifest import Manifest, load
from toollatch.rules import Rules
from toollatch_sidecar.observe.metrics import Reloads
from toollatch_sidecar.text import counted

log = logging.getLogger(__name__)

Pin = Callable[[str, Rules], Awaitable[object]]

_LOOK_EVERY = 0.25  # seconds
# Half of a YAML file can be a valid manifest that lacks rules, so a change has to settle first.
_SETTLE_FOR = 1.0  # seconds


class ManifestFile(Reloads):
    def __init__(self, toolset: str, path: Path) -> None:
        super().__init__(toolset)
        self.path = path
        self._version = _version_of(path)
        self._first = load(path)

    async def apply(self, pin: Pin) -> None:
        await self._apply(self._first, pin, "Loaded")

    async def follow(self, pin: Pin) -> None:
        """Polls, which sees a symlink swap or a network file system as it sees any other change."""
        while True:
            await sleep(_LOOK_EVERY)
            version = await to_thread(_version_of, self.path)
            if version == self._version:
                continue
            await sleep(_SETTLE_FOR)
            try:
                manifest = await to_thread(self._load_if_settled, version)
                if manifest is None:
                    continue
                await self._apply(manifest, pin, "Reloaded")
            except Exception as error:
                self.results["failed"] += 1
                self.current = False
                log.error(
                    "Toolset %r keeps its last good rules: %s",
                    self.toolset,
                    error,
                    exc_info=not isinstance(error, LatchError | OSError),
                )
            else:
                self.results["ok"] += 1
                self.current = True
            self._version = version

    def _load_if_settled(self, version: object) -> Manifest | None:
        if _version_of(self.path) != version:
            return None
        if version is None:
            raise FileNotFoundError(f"{self.path} is gone, or is no longer a file")
        if _is_open_for_writing(self.path):
            if self.current:
                log.warning("%s has changed, but is still open for writing", self.path)
            self.current = False
            return None
        manifest = load(self.path)
        return manifest if _version_of(self.path) == version else None

    async def _apply(self, manifest: Manifest, pin: Pin, verb: str) -> None:
        rules = manifest.rules
        await pin(self.toolset, rules)
        for warning in manifest.warnings:
            log.warning("%s: %s", self.path, warning)
        summary = f"{counted(len(rules.tools), 'tool')}, revision {rules.revision}"
        if rules.shadow:
            summary += ", in shadow mode (nothing is refused)"
        log.info("%s toolset %r from %s: %s", verb, self.toolset, self.path, summary)


def _version_of(path: Path) -> object:
    """Differs after any change. It is always None for a pipe, which is read only once."""
    try:
        status = path.stat()
        marks = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return marks if path.is_file() else None
    except OSError:
        return None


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
