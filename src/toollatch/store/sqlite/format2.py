"""Upgrading a file of release 0.2, in place. Only its tombstones and its version change."""

from collections.abc import Iterator
from typing import Final

from toollatch.store import deletions
from toollatch.store.base import FORMAT_VERSION, Change, Cursor, Kind
from toollatch.store.sqlite import _sqlite, layout
from toollatch.store.sqlite.contents import Contents

_TOMBSTONES: Final = 1000  # in one commit


def conversions(contents: Contents) -> Iterator[list[Change]]:
    """Commit by commit. Damage is left for the requests that touch it, as at any start."""
    found = []
    with layout.passing_over_damage():
        rows = "SELECT data FROM log WHERE instr(data, ?)"
        for (value,) in contents.database.execute(rows, (deletions.TOMBSTONE_NOTE,)):
            with layout.passing_over_damage():
                entries = _sqlite.unpack_entries(layout.unseal(layout.Table.log, value))
                found += [
                    (key, number, facts)
                    for key, number, previous, facts, *_ in entries
                    if key[0] == Kind.CONVERSATION and not previous
                    if deletions.is_tombstone(facts)
                ]
    found.sort()  # so that a commit touches few blocks of the index
    for first in range(0, len(found), _TOMBSTONES):
        histories = []
        for key, number, facts in found[first : first + _TOMBSTONES]:
            with layout.passing_over_damage():
                if contents.find(key) == number:  # or the id has been used again
                    histories.append((Cursor(*layout.split_key(key)[1:], number), facts))
        if histories:
            yield deletions.in_place_of_tombstones(histories)


def set_version(contents: Contents) -> None:
    contents.database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
