"""What is compared with what, and each target. A group's rows take turns on the same servers."""

from dataclasses import dataclass, field

from bench.compare import callers, cross_check
from bench.compare.results import Target
from bench.compare.rows import Comparison, Contender, Row, Shape, Work, loaded
from bench.load.script import Mix

LANE = Contender("fast lane, memory", lambda lab: lab.memory.lane)
GRPCIO = Contender("grpc.aio port, memory", lambda lab: lab.memory.grpcio)
LANE_SQLITE = Contender("fast lane, SQLite", lambda lab: lab.sqlite.lane)
GRPCIO_SQLITE = Contender("grpc.aio port, SQLite", lambda lab: lab.sqlite.grpcio)
WITH_METRICS = Contender("fast lane, memory, metrics on", lambda lab: lab.with_metrics.lane)
ONE_SHARED = Contender("one sidecar on Valkey", lambda lab: lab.one_shared)
TWO_SHARED = Contender("two sidecars on Valkey", lambda lab: lab.two_shared)
LUA = Contender("Lua", lambda lab: lab.lua)
CACHED_LUA = Contender("Lua, listings cached", lambda lab: lab.cached_lua)
DURABLE_LUA = Contender("Lua, appendfsync always", lambda lab: lab.durable_lua)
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

WITHIN_15_PERCENT = Target("≤", 1.15, "mean")


@dataclass(frozen=True)
class Group:
    title: str
    comparisons: list[Comparison]
    tools: int = 64
    conversations: int = 100_000
    argument_bytes: int = 150
    other_rows: list[Row] = field(default_factory=list)

    @property
    def rows(self) -> list[Row]:
        compared = [row for ours, theirs, _ in self.comparisons for row in (ours, theirs)]
        return list({(row.work, row.server): row for row in compared + self.other_rows}.values())


def versus(
    work: Work, shape: Shape, ours: Contender, theirs: Contender, target: Target | None = None
) -> Comparison:
    return Comparison(loaded(work, shape, ours), loaded(work, shape, theirs), target)


def python_query(contender: Contender) -> list[Comparison]:
    work, awaited = "Query from Python", "Query from asyncio"
    return [
        Comparison(
            callers.calling(work, "Client", callers.client_query, contender),
            callers.calling(work, "bare stub", callers.stub_query, contender),
            WITHIN_15_PERCENT,
        ),
        Comparison(
            callers.awaiting(awaited, contender, bare=False),
            callers.awaiting(awaited, contender, bare=True),
            WITHIN_15_PERCENT,
        ),
    ]


def other_size(tools: int) -> Group:
    comparisons = [versus(work, DEEP, LANE, LUA) for work in (QUERY, PAIR)]
    named = [_renamed(comparison, f"{tools:,} tools") for comparison in comparisons]
    return Group(f"With {tools:,} tools", named, tools=tools)


def _renamed(comparison: Comparison, detail: str) -> Comparison:
    ours, theirs = (Row(f"{row.work}, {detail}", row.server, row.prepare) for row in comparison[:2])
    return Comparison(ours, theirs, comparison.target)


GROUPS = {
    "query": Group(
        "Query under load",
        [
            versus(QUERY, DEEP, LANE, LUA, Target("≥", 5)),
            versus(QUERY, DEEP, LANE, EMPTY_GO, Target(">", 1)),
            versus(QUERY, DEEP, LANE, CACHED_LUA),
            versus(QUERY, DEEP, EMPTY_LANE, LUA),
            versus(QUERY, WIDE, LANE, LUA),
            versus(QUERY, WIDE, LANE, EMPTY_GO),
        ],
    ),
    "latency": Group(
        "Query, one at a time",
        [
            versus(QUERY, ALONE, LANE, LUA, Target("≤", 0.6, "mean")),
            versus(QUERY, ALONE, LANE, LUA, Target("<", 1, "p99")),
        ],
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
            versus(PAIR, WIDE, LANE_SQLITE, DURABLE_LUA),
            versus(PAIR, BATCHED, LANE_SQLITE, DURABLE_LUA, Target("≥", 2)),
        ],
    ),
    "grpcio": Group(
        "Query on the grpc.aio port",
        [
            versus(QUERY, DEEP, GRPCIO, EMPTY_AIO, Target("≥", 0.9)),
            versus(QUERY, WIDE, GRPCIO, EMPTY_AIO),
        ],
    ),
    "python": Group("The Python clients", python_query(LANE) + python_query(GRPCIO)),
    "step": Group(
        "A whole agent step from Python: Query, Admit and Record",
        [],
        other_rows=[
            *(
                callers.calling("Agent step", "Client", callers.client_step, contender)
                for contender in (LANE, LANE_SQLITE, GRPCIO, GRPCIO_SQLITE)
            ),
            callers.embedded("Agent step", "memory", durable=False),
            callers.embedded("Agent step", "SQLite", durable=True),
        ],
    ),
    "cached": Group(
        "A cached Query on SQLite", [versus(QUERY, DEEP, LANE_SQLITE, LANE, Target("≥", 0.9))]
    ),
    "metrics": Group(
        "With metrics on",
        [versus(work, DEEP, WITH_METRICS, LANE, Target("≥", 0.9)) for work in (QUERY, PAIR)],
    ),
    "few-tools": other_size(8),
    "many-tools": other_size(1000),
    "arguments": Group(
        "With 10 KB of arguments",
        [_renamed(versus(PAIR, DEEP, LANE, LUA), "10 KB")],
        argument_bytes=10_000,
    ),
    "shared": Group(
        "The shared store, with appendfsync always",
        [versus(work, DEEP, TWO_SHARED, ONE_SHARED) for work in (QUERY, PAIR)],
        conversations=10_000,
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
