"""The `Store` operations in PostgreSQL, each in one statement."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Final

from toollatch.store import base, deletions
from toollatch.store.base import Change, Cursor, Kind, Order, Scan, StoredToolset
from toollatch.store.postgres.connection import byte_strings, integer, integers
from toollatch.store.postgres.server import PostgresServer
from toollatch.store.shared.history import DIGEST_BYTES, START, Excerpt, Reading
from toollatch.store.shared.store import READ_BYTES, SWEEP, Fetched, ScanPlace, SharedStore

_FAR: Final = (1 << 63) - 1

# The next conversations after a key, each with its first entry if that is short.
_FIRST_ENTRIES: Final = """
SELECT s.key, (
    SELECT entry FROM SCHEMA.entries e WHERE e.key = s.key AND number = 0 AND length(entry) < 200
) FROM SCHEMA.subjects s WHERE s.key > $1 AND s.key < $2 ORDER BY s.key LIMIT 2000
"""


@lru_cache(maxsize=1024)
def _key_prefix(toolset: str, kind: Kind) -> bytes:
    return bytes([kind]) + base.conversation_key(toolset, "").encode()


def _key(subject: Cursor | Change) -> bytes:
    return _key_prefix(subject.toolset, subject.kind) + subject.id.encode()


class PostgresStore(SharedStore):
    server_class = PostgresServer
    _server: PostgresServer

    def toolset_names(self) -> list[str]:
        rows = self._server.query("SELECT name FROM SCHEMA.rules ORDER BY name")
        return [name.decode() for (name,) in rows]

    def save_toolset(self, name: str, toolset: StoredToolset) -> None:
        row = name.encode(), toolset.revision.encode(), toolset.rules
        self._server.call("save_rules", *row)

    def expired(self, before: int) -> list[tuple[str, str]]:
        """Removes some that are past the deadline which their last writer set, and names them."""
        rows = self._server.call("expire_subjects", SWEEP)
        return [base.split_key(key[1:].decode()) for (key,) in rows]

    def _upgrade(self) -> None:
        """The tables are migrated by now. This part takes too long for one transaction."""
        if not self._server.query("SELECT FROM SCHEMA.format WHERE has_tombstones"):
            return
        after, end = bytes([Kind.CONVERSATION]), bytes([Kind.CONVERSATION + 1])
        while rows := self._server.query(_FIRST_ENTRIES, after, end):
            candidates = [
                Cursor(*base.split_key(key[1:].decode()), None)
                for key, first in rows
                if first and deletions.is_tombstone(first[DIGEST_BYTES:])
            ]
            deletions.convert_tombstones(self, candidates)
            after = rows[-1][0]
        self._server.query("UPDATE SCHEMA.format SET has_tombstones = false")

    def _fetch(self, revisions: Mapping[str, str | None], readings: Sequence[Reading]) -> Fetched:
        *rows, (_, _, _, now) = self._server.call(
            "read_subjects",
            byte_strings([name.encode() for name in revisions]),
            byte_strings([(revision or "").encode() for revision in revisions.values()]),
            byte_strings([_key(reading.cursor) for reading in readings]),
            integers([reading.position[0] for reading in readings]),
            byte_strings([reading.position[1] for reading in readings]),
            READ_BYTES,
        )
        changed = []
        excerpts: dict[int, Excerpt] = {}
        for slot, total, first, data in rows:
            number = integer(slot)
            if number < 0:
                changed.append((-number - 1, first, data))
                continue
            if number - 1 not in excerpts:
                excerpts[number - 1] = Excerpt(integer(total), integer(first), [])
            if data is not None:
                excerpts[number - 1].entries.append(data)
        return integer(now), changed, excerpts

    def _append(
        self, changes: Sequence[Change], entries: Sequence[bytes], conditions: Sequence[Cursor]
    ) -> tuple[int, Iterable[int]]:
        held = [change.position or START for change in changes]
        totals = [
            (0 if change.erase else count) + bool(change.facts)
            for change, (count, _) in zip(changes, held, strict=True)
        ]
        counted = {c.toolset for c in changes if c.together and c.kind == Kind.COUNT}
        race, *left_out = self._server.call(
            "commit_changes",
            byte_strings(list(map(_key, changes))),
            byte_strings([change.toolset.encode() for change in changes]),
            byte_strings([digest for _, digest in held]),
            byte_strings(entries),
            integers(totals),
            integers([change.time for change in changes]),
            integers([change.open_since for change in changes]),
            integers([slot for slot, c in enumerate(changes, 1) if c.erase]),
            integers([slot for slot, c in enumerate(changes, 1) if c.together]),
            byte_strings([name.encode() for name in counted]),
            byte_strings([(change.revision or "").encode() for change in changes]),
            self._retain_ms,
            self._turns.waiting_since,
            self._turns.claim_ms,
            byte_strings([condition.toolset.encode() for condition in conditions]),
            byte_strings(list(map(_key, conditions))),
            byte_strings([(condition.position or START)[1] for condition in conditions]),
            any(change.watched for change in changes),
        )
        return integer(race[0]), [integer(slot) - 1 for (slot,) in left_out]

    def _list(self, scan: Scan, after: ScanPlace | None, limit: int) -> list[tuple[int, str, int]]:
        owner = _key_prefix(scan.toolset, scan.kind)
        first = owner + scan.prefix.encode()
        rank, edge = (_FAR if scan.order == Order.LATEST else -_FAR), first
        if after:
            rank, id = after
            edge = owner + id.encode() + b"\0" * (scan.order == Order.ID)
        bound = first + b"\xff"  # which is no byte of UTF-8
        rows = self._server.call(
            "list_subjects", int(scan.order), scan.toolset.encode(), rank, edge, bound, limit
        )
        return [(integer(rank), key[len(owner) :].decode(), integer(at)) for key, rank, at in rows]

    def _locate(self, cursor: Cursor) -> str:
        tables = " and ".join(f"{self._server.schema}.{name}" for name in ("subjects", "entries"))
        return f"what {tables} have where key = '\\x{_key(cursor).hex()}'"
