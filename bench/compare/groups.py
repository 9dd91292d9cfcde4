"""What is compared with what, and each target. A group's rows take turns on the same servers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bench.compare import callers, cross_check
from bench.compare.callers import CLIENT, PSYCOPG, REDIS_PY, Library
from bench.compare.lab import FLEET
from bench.compare.node import node_steps
from bench.compare.results import Target
from bench.compare.rows import Comparison, Contender, Row, Shape, Work, loaded, pgbench
from bench.load.script import Mix

LANE = Contender("fast lane, memory", lambda lab: lab.memory.lane)
GRPCIO = Contender("grpc.aio port, memory", lambda lab: lab.memory.grpcio)
LANE_SQLITE = Contender("fast lane, SQLite", lambda lab: lab.sqlite.lane)
# A client is given the main address, as a user gives it, and finds the lane for itself.
MAIN = Contender("a sidecar, memory", lambda lab: lab.memory.grpcio)
MAIN_SQLITE = Contender("a sidecar, SQLite", lambda lab: lab.sqlite.grpcio)
WITH_METRICS = Contender("fast lane, memory, metrics on", lambda lab: lab.with_metrics.lane)
MAIN_VALKEY = Contender("a sidecar, Valkey", lambda lab: lab.on_valkey.grpcio)
MAIN_POSTGRES = Contender("a sidecar, PostgreSQL", lambda lab: lab.on_postgres.grpcio)
LANE_VALKEY = Contender("fast lane, Valkey", lambda lab: lab.on_valkey.lane)
LANE_POSTGRES = Contender("fast lane, PostgreSQL", lambda lab: lab.on_postgres.lane)
FLEET_VALKEY = Contender(f"{FLEET} sidecars, Valkey", lambda lab: lab.fleet_on_valkey.lane)
FLEET_POSTGRES = Contender(f"{FLEET} sidecars, PostgreSQL", lambda lab: lab.fleet_on_postgres.lane)
DISTANT_VALKEY = Contender("a sidecar, distant Valkey", lambda lab: lab.on_distant_valkey.grpcio)
DISTANT_POSTGRES = Contender(
    "a sidecar, distant PostgreSQL", lambda lab: lab.on_distant_postgres.grpcio
)
DISTANT_LUA = Contender("distant Lua, appendfsync always", lambda lab: lab.distant_lua)
SQL = Contender("the SQL function", lambda lab: lab.sql)
LUA = Contender("Lua", lambda lab: lab.lua)
CACHED_LUA = Contender("Lua, listings cached", lambda lab: lab.cached_lua)
DURABLE_LUA = Contender("Lua, appendfsync always", lambda lab: lab.durable_lua)
SOCKET_LUA = Contender("Lua on a Unix socket", lambda lab: lab.lua.on_socket())
DURABLE_SOCKET_LUA = Contender(
    "Lua on a Unix socket, appendfsync always", lambda lab: lab.durable_lua.on_socket()
)
EMPTY_GO = Contender("empty grpc-go", lambda lab: lab.empty_go)
EMPTY_LANE = Contender("empty fast lane", lambda lab: lab.empty_lane)
EMPTY_AIO = Contender("empty grpc.aio", lambda lab: lab.empty_aio)

QUERY = Work("Query", Mix(queries=1))
PAIR = Work("Admit + Record", Mix(pairs=1))

# Targets "under load" are judged on DEEP: a sidecar serves a few processes, and a gRPC client puts
# all of a process's calls on one connection. WIDE is how Valkey is usually used and measured.
DEEP = Shape(connections=4, depth=32)
WIDE = Shape(connections=50, depth=1)
ALONE = Shape(connections=1, depth=1)
BATCHED = Shape(connections=4, depth=2, batch=64)
SPREAD = Shape(connections=FLEET, depth=32, sticky=True)  # a connection to each of a fleet

ONE_THREAD = partial(callers.in_threads, 1)
MANY_TASKS = partial(callers.in_tasks, 50)


@dataclass(frozen=True)
class Group:
    title: str
    comparisons: list[Comparison]
    tools: int = 64
    conversations: int = 100_000
    argument_bytes: int = 150
    budget_keys: int = 0
    other_rows: list[Row] = field(default_factory=list)
    pinned: bool = True

    @property
    def rows(self) -> list[Row]:
        compared = [row for ours, theirs, _ in self.comparisons for row in (ours, theirs)]
        return list({(row.work, row.server): row for row in compared + self.other_rows}.values())


def versus(
    work: Work, shape: Shape, ours: Contender, theirs: Contender, target: Target | None = None
) -> Comparison:
    return Comparison(loaded(work, shape, ours), loaded(work, shape, theirs), target)


def python_step(
    workers: Callable[[Library, Contender], Row],
    ours: Contender,
    theirs: Contender,
    target: Target | None = None,
) -> Comparison:
    return Comparison(workers(CLIENT, ours), workers(REDIS_PY, theirs), target)


def python_steps(ours: Contender, theirs: Contender, on_socket: Contender) -> list[Comparison]:
    return [
        *(python_step(ONE_THREAD, ours, peer, Target("≥", 2)) for peer in (theirs, on_socket)),
        *(python_step(MANY_TASKS, ours, peer, Target("≥", 3)) for peer in (theirs, on_socket)),
        python_step(partial(callers.in_tasks, 1), ours, on_socket),
        python_step(partial(callers.in_threads, 8), ours, on_socket),
    ]


def varied(detail: str, works: list[Work], tools: int = 64, argument_bytes: int = 150) -> Group:
    comparisons = [versus(work, DEEP, LANE, CACHED_LUA) for work in works]
    comparisons.append(python_step(ONE_THREAD, MAIN, SOCKET_LUA))
    named = [_renamed(each, detail) for each in comparisons]
    return Group(f"With {detail}", named, tools, argument_bytes=argument_bytes)


def budget(keys: int, detail: str) -> Group:
    comparisons = [
        _renamed(versus(PAIR, DEEP, LANE, LUA, Target("≥", 2)), f"{detail}, memory"),
        _renamed(
            versus(PAIR, DEEP, LANE_SQLITE, DURABLE_LUA, Target("≥", 2)), f"{detail}, durable"
        ),
    ]
    return Group(f"With a toolset-wide budget, on {detail}", comparisons, budget_keys=keys)


def _renamed(comparison: Comparison, detail: str) -> Comparison:
    ours, theirs = (Row(f"{row.work}, {detail}", row.server, row.prepare) for row in comparison[:2])
    return Comparison(ours, theirs, comparison.target)


GROUPS = {
    "step": Group(
        "A step from Python, in memory: Query, Admit and Record",
        python_steps(MAIN, CACHED_LUA, SOCKET_LUA),
        other_rows=[callers.embedded("memory", durable=False)],
    ),
    "durable-step": Group(
        "A step from Python, on the default store",
        python_steps(MAIN_SQLITE, DURABLE_LUA, DURABLE_SOCKET_LUA),
        other_rows=[callers.embedded("SQLite", durable=True)],
    ),
    "node": Group("A step from Node, in memory", node_steps(MAIN, CACHED_LUA, SOCKET_LUA)),
    "durable-node": Group(
        "A step from Node, on the default store",
        node_steps(MAIN_SQLITE, DURABLE_LUA, DURABLE_SOCKET_LUA),
    ),
    "query": Group(
        "Query under load",
        [
            versus(QUERY, DEEP, LANE, CACHED_LUA, Target("≥", 2)),
            versus(QUERY, DEEP, LANE, LUA),
            versus(QUERY, DEEP, LANE, EMPTY_GO, Target(">", 1)),
            versus(QUERY, DEEP, EMPTY_LANE, CACHED_LUA),
            versus(QUERY, WIDE, LANE, CACHED_LUA),
        ],
    ),
    "latency": Group(
        "Query, one at a time",
        [versus(QUERY, ALONE, LANE, CACHED_LUA)],
        other_rows=[
            loaded(QUERY, ALONE, contender) for contender in (EMPTY_LANE, EMPTY_GO, GRPCIO)
        ],
    ),
    "batch": Group(
        "Query inside Batch",
        [
            versus(QUERY, BATCHED, LANE, LUA, Target("≥", 10)),
            versus(QUERY, BATCHED, LANE, CACHED_LUA),
        ],
    ),
    "pairs": Group(
        "Admit + Record, in memory",
        [versus(PAIR, DEEP, LANE, LUA, Target("≥", 3)), versus(PAIR, WIDE, LANE, LUA)],
    ),
    "durable": Group(
        "Admit + Record, on the default store",
        [
            versus(PAIR, DEEP, LANE_SQLITE, DURABLE_LUA, Target("≥", 2)),
            versus(PAIR, DEEP, LANE_SQLITE, DURABLE_LUA, Target("≤", 1, "p99")),
            versus(PAIR, WIDE, LANE_SQLITE, DURABLE_LUA, Target("≥", 1.3)),
            versus(PAIR, BATCHED, LANE_SQLITE, DURABLE_LUA, Target("≥", 3)),
        ],
    ),
    "grpcio": Group(
        "Query on the grpc.aio port",
        [
            versus(QUERY, DEEP, GRPCIO, EMPTY_AIO, Target("≥", 0.9)),
            versus(QUERY, WIDE, GRPCIO, EMPTY_AIO),
        ],
    ),
    "budget": budget(100_000, "100,000 keys"),
    "hot-budget": budget(1, "one key"),
    "cached": Group(
        "A cached Query on SQLite", [versus(QUERY, DEEP, LANE_SQLITE, LANE, Target("≥", 0.9))]
    ),
    "metrics": Group(
        "With metrics on",
        [versus(work, DEEP, WITH_METRICS, LANE, Target("≥", 0.9)) for work in (QUERY, PAIR)],
    ),
    "few-tools": varied("8 tools", [QUERY, PAIR], tools=8),
    "many-tools": varied("1,000 tools", [QUERY, PAIR], tools=1000),
    "arguments": varied("10 KB of arguments", [PAIR], argument_bytes=10_000),
    "shared": Group(
        "On a shared store",
        [
            python_step(MANY_TASKS, MAIN_VALKEY, DURABLE_LUA, Target("≥", 3)),
            python_step(MANY_TASKS, MAIN_POSTGRES, DURABLE_LUA, Target("≥", 2)),
            python_step(ONE_THREAD, MAIN_VALKEY, DURABLE_LUA, Target("≥", 1)),
            Comparison(ONE_THREAD(CLIENT, MAIN_POSTGRES), ONE_THREAD(PSYCOPG, SQL), Target("≥", 1)),
            versus(PAIR, DEEP, LANE_VALKEY, DURABLE_LUA),
            *(
                Comparison(loaded(PAIR, DEEP, LANE_POSTGRES), pgbench(count, SQL), Target("≥", 2))
                for count in (8, 24, 50)
            ),
        ],
        other_rows=[loaded(QUERY, DEEP, ours) for ours in (LANE_VALKEY, LANE_POSTGRES)],
        pinned=False,
    ),
    "distant": Group(
        "With a round trip of 1 ms to the store",
        [
            python_step(MANY_TASKS, ours, DISTANT_LUA, Target("≥", 1.5))
            for ours in (DISTANT_VALKEY, DISTANT_POSTGRES)
        ],
        conversations=10_000,
        pinned=False,
    ),
    "fleet": Group(
        f"One hot budget, from {FLEET} sidecars",
        [
            versus(PAIR, SPREAD, FLEET_VALKEY, LANE_VALKEY, Target("≥", 0.5)),
            versus(PAIR, SPREAD, FLEET_POSTGRES, LANE_POSTGRES, Target("≥", 0.5)),
        ],
        conversations=1600,
        budget_keys=1,
        pinned=False,
    ),
    "cross-check": Group(
        "Our generator beside h2load and redis-benchmark",
        [
            Comparison(loaded(QUERY, shape, contender), other_tool(shape, contender))
            for contender, other_tool in (
                (LANE, cross_check.h2load),
                (LUA, cross_check.redis_benchmark),
            )
            for shape in (DEEP, WIDE)
        ],
        conversations=1,
    ),
}
