"""Admitted runs that wait for their after-tool event, which another hook process will get.

Each is a small file. Its name is made of hashes, and it holds no argument or result.
"""

import json
import os
import time
from _blake2 import blake2b  # hashlib's, without loading OpenSSL
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace

_PENDING, _OVERDUE = "pending", "overdue"  # an overdue run was recorded as unknown
_FORK = "fork"  # kept for as long as its session lasts
_KEPT_SECONDS = 7 * 24 * 3600


class OpenRun(SimpleNamespace):
    id: str
    wants_result: bool
    agent: str  # a sub-agent's id, or empty
    question: dict[str, str] | None = None  # if a person is asked: `approval`, `tool` and `call` id
    task: str = ""  # the host's id for it, once it is in the background


class OpenRuns:
    def __init__(self, *scope: str) -> None:
        """`scope` tells this session, under this hook's settings, from all others."""
        home = os.environ.get("XDG_STATE_HOME", "")
        home = home if os.path.isabs(home) else os.path.expanduser("~/.local/state")
        self._folder = os.path.join(home, "toollatch", "hooks")
        self._scope = scope
        self._session = _hash(scope)
        os.makedirs(self._folder, 0o700, exist_ok=True)
        self.fork_flag = self._path(f"{self._session}.{_FORK}")

    def bookmark(self, transcript: str) -> str:
        return self._path(f"{_hash((*self._scope, transcript))}.bookmark")

    def add(self, call: str, run: OpenRun) -> None:
        self._write(f"{self._prefix(call)}{time.time_ns():020}-{os.getpid()}.{_PENDING}", run)

    @contextmanager
    def taking(self, call: str) -> Iterator[OpenRun | None]:
        """The call's run, which no other process gets. It is put back if the block raises.

        Of equal calls it is the latest, since an earlier one may have been declined.
        """
        names = self._names(self._prefix(call))
        for name in sorted(names, key=lambda name: (name.endswith(_PENDING), name), reverse=True):
            try:
                run = self._read(name)
                os.unlink(self._path(name))
            except FileNotFoundError:
                continue
            try:
                yield run
            except BaseException:
                self._write(name, run)
                raise
            return
        yield None

    def overdue(self, is_late: Callable[[OpenRun], bool]) -> Iterator[OpenRun]:
        """The pending runs that are late. Each is kept, as its event may yet come."""
        oldest = time.time() - _KEPT_SECONDS
        for name in self._names(""):
            with suppress(FileNotFoundError):
                if name.startswith(self._session) and name.endswith(_PENDING):
                    run = self._read(name)
                    if is_late(run):
                        yield run
                        os.rename(self._path(name), self._path(name.replace(_PENDING, _OVERDUE)))
                elif not name.endswith(_FORK) and os.path.getmtime(self._path(name)) < oldest:
                    os.unlink(self._path(name))

    def _prefix(self, call: str) -> str:
        return f"{self._session}-{_hash((*self._scope, call))}-"

    def _names(self, prefix: str) -> list[str]:
        return [name for name in os.listdir(self._folder) if name.startswith(prefix)]

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _read(self, name: str) -> OpenRun:
        with open(self._path(name), "rb") as file:
            return OpenRun(**json.load(file))

    def _write(self, name: str, run: OpenRun) -> None:
        unfinished = self._path(f"unfinished-{os.getpid()}")
        with open(unfinished, "wb") as file:
            file.write(json.dumps(vars(run)).encode())
        os.rename(unfinished, self._path(name))


def _hash(parts: tuple[str, ...]) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
