"""toollatch as the world sees it: engines in this process, or real sidecars."""

import itertools
import re
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

from tests.support.sidecar import Sidecar, eventually
from toollatch import Client, FailedPrecondition, Latch, Unavailable
from toollatch_sidecar.service.sweeper import Sweeper
from toollatch_sidecar.transport import blocking

STORES = ("memory", "sqlite", "valkey", "postgres")
TOKEN = "the-simulated-operators-token"


class RulesRefused(Exception):
    pass


class Embedded:
    """A `Latch` on the world's clock."""

    def __init__(self, state, toolset, clock, manifest):
        with _refusals():
            self.latch = Latch(manifest, state=state, toolset=toolset, clock=clock)
        self._sweeper = Sweeper(self.latch._engine, measures=False)

    def reload(self, manifest):
        with _refusals():
            self.latch.register(manifest)

    def unary(self, path, request):
        return blocking.answer(self.latch._engine, path, request)

    def sweep(self):
        self._sweeper.sweep(self.latch.toolset)

    def losing_commits(self):
        store = self.latch._engine.storage.store
        return patch.object(store, "commit", side_effect=Unavailable("the commit is lost"))

    def stop(self):
        self.latch.close()


@contextmanager
def _refusals():
    try:
        yield
    except FailedPrecondition as error:
        raise RulesRefused(error) from None


class Process:
    """`toollatch serve` with a manifest file, on the real clock. It is stopped by `kill -9`."""

    def __init__(self, state, toolset, clock, manifest):
        self._folder = tempfile.TemporaryDirectory()
        self._file = Path(self._folder.name, "tools.yaml")
        self._file.write_text(manifest)
        settings = {"TOOLLATCH_OPERATOR_TOKEN": TOKEN}
        self._sidecar = Sidecar(f"{toolset}={self._file}", state=state, env=settings)
        try:
            self._sidecar.start()
        except AssertionError:
            self._folder.cleanup()
            raise RulesRefused(self._sidecar.log.strip()) from None
        self.latch = Client(self._sidecar.address, toolset=toolset, token=TOKEN, timeout=60)
        self.unary = self.latch.unary

    def reload(self, manifest):
        earlier = len(self._sidecar.log)
        draft = self._file.with_suffix(".new")
        draft.write_text(manifest)
        draft.rename(self._file)
        answer = re.compile("Reloaded|keeps its last good rules: (.*)")
        refusal = eventually(lambda: answer.search(self._sidecar.log, earlier))[1]
        if refusal:
            raise RulesRefused(refusal)

    def sweep(self):
        """It does so by itself."""

    def stop(self):
        self.latch.close()
        self._sidecar.kill()
        self._folder.cleanup()


@dataclass
class Platform:
    """Where stories are played. On a server, each story gets a toolset of its own."""

    store: str
    url: str = ""
    processes: bool = False
    _toolsets = itertools.count()

    def __str__(self):
        return f"{self.store}, through real sidecars" if self.processes else self.store

    @property
    def impossible(self):
        """The kinds of action that cannot happen here."""
        # A real sidecar's clock cannot be put forward, so neither a lease nor a claim would end.
        kinds = {"wait", "crash", "fail", "forget", "lose_commits"} if self.processes else set()
        return kinds | ({"restart", "lose_commits"} if self.store == "memory" else set())

    @contextmanager
    def fleet(self, clock):
        """On state that begins empty. Only a server's can be shared by two sidecars."""
        kind = Process if self.processes else Embedded
        toolset = f"story-{next(self._toolsets)}"
        with tempfile.TemporaryDirectory() as folder:
            state = self.url or {"memory": "memory", "sqlite": f"{folder}/state.db"}[self.store]
            start = partial(kind, state, toolset, clock)
            with closing(Fleet(start, size=2 if self.url else 1)) as fleet:
                yield fleet


@contextmanager
def open_platform(store, processes=False):
    """Starts the store's server, if it has one."""
    with ExitStack() as stack:
        url = ""
        if store == "valkey":
            from tests.support.redis_server import RedisServer

            url = stack.enter_context(RedisServer()).url
        elif store == "postgres":
            from tests.support.postgres_server import PostgresServer

            url = stack.enter_context(PostgresServer()).url
        yield Platform(store, url, processes)


class Fleet:
    """The sidecars that share a store, and the version of the rules that each one has."""

    def __init__(self, start, size):
        self._start = start
        self._size = size
        self.versions = []  # each has served on some sidecar
        self.rules = []
        self.sidecars = []

    def __len__(self):
        return self._size

    @property
    def at_odds(self):
        """The sidecars have different versions, and a careless edit has been made."""
        return len(set(self.rules)) > 1 and self.versions[-1].careless

    def launch(self, rules):
        self.versions.append(rules)
        for _ in range(self._size):
            self.sidecars.append(self._start(rules.text()))
            self.rules.append(rules)

    def reload(self, index, rules):
        self.sidecars[index].reload(rules.text())
        self.rules[index] = rules

    def restart(self, index, rules):
        """If the new rules are refused, the sidecar goes on with its old ones."""
        old = self.sidecars[index]
        if len(self) > 1:  # a rolling deploy stops the old one only once the new one serves
            self.sidecars[index] = self._start(rules.text())
            old.stop()
        else:  # a SQLite file has one owner
            old.stop()
            try:
                self.sidecars[index] = self._start(rules.text())
            except RulesRefused:
                self.sidecars[index] = self._start(self.rules[index].text())
                raise
        self.rules[index] = rules

    def close(self):
        for sidecar in self.sidecars:
            sidecar.stop()
