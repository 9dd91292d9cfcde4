"""The real things that are compared with the model, each behind the same few methods."""

from random import Random

from msgspec.structs import replace

from toollatch import Client
from toollatch.engine.engine import open_engine
from toollatch.rules import Tool


def _drained(engine, toolset):
    found, done = [], []
    while events := engine.take_events(toolset, "model", done):
        found += [event.data for event in events]
        done = [event.id for event in events]
    return found


class System:
    follows_clock = True
    lists_more = False  # a readOnly run in doubt may hold up a rule that the model does not have
    retain = None
    engine = None  # for operators' requests
    microseconds = 1_000_000_000_000_000

    def clock(self):
        return self.microseconds / 1e6

    def tick(self, seconds):
        self.microseconds += round(seconds * 1e6)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def take_events(self, toolset):
        return _drained(self.engine, toolset)

    def disturb(self, toolset, rules):
        """Other rules and back again, which folds the facts twice."""
        self.register(toolset, replace(rules, tools=(Tool("passing"), *rules.tools)))
        self.register(toolset, rules)


class Memory(System):
    def __init__(self, retain=None):
        self.retain = retain
        self.engine = engine = open_engine("memory", retain=retain, clock=self.clock)
        self.execute, self.execute_all = engine.execute, engine.execute_all
        self.register, self.fork, self.close = engine.register, engine.fork, engine.close

    def tick(self, seconds):
        # Going back would show whether an expired conversation had been swept yet, which is open.
        super().tick(abs(seconds) if self.retain else seconds)


class Stored(System):
    """Engines on one store. Each request goes to any of them, and a disturbance restarts one."""

    def __init__(self, state, retain=None, *, replicas=1, memory_limit=None):
        self.retain = retain
        self.state = state
        self.memory_limit = memory_limit
        self.random = Random(0)
        self.engines = [self.open() for _ in range(replicas)]

    def open(self):
        return open_engine(
            self.state, retain=self.retain, memory_limit=self.memory_limit, clock=self.clock
        )

    def tick(self, seconds):
        super().tick(abs(seconds))  # the times that were only read at are not stored

    @property
    def engine(self):
        return self.random.choice(self.engines)

    def execute(self, request):
        return self.engine.execute(request)

    def execute_all(self, requests):
        return self.engine.execute_all(requests)

    def register(self, toolset, rules):
        return self.engine.register(toolset, rules)

    def fork(self, toolset, chat, new):
        self.engine.fork(toolset, chat, new)

    def take_events(self, toolset):
        """Always from the first, since it makes an engine read the rules again."""
        return _drained(self.engines[0], toolset)

    def disturb(self, toolset, rules):
        self.engines.pop(0).close()
        self.engines.append(self.open())

    def close(self):
        for engine in self.engines:
            engine.close()


class Remote(System):
    """A sidecar keeps its own time, in which none of the scenarios' durations passes."""

    follows_clock = False

    def __init__(self, address):
        self.client = Client(address, timeout=60)
        self.execute, self.execute_all = self.client._execute, self.client.batch
        self.close = self.client.close

    def tick(self, seconds):
        pass

    def register(self, toolset, rules):
        return self.client.register(rules, toolset).revision

    def fork(self, toolset, chat, new):
        self.client.conversation(chat, toolset).fork(new)
