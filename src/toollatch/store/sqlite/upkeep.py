"""What an operator does with a state file: verify, back up, restore and salvage."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from toollatch.errors import FailedPrecondition, NotFound
from toollatch.store.sqlite import draft, format1, inspection
from toollatch.store.sqlite.contents import Contents
from toollatch.store.sqlite.inspection import Inventory, Progress, ignore_progress
from toollatch.store.sqlite.locks import Ownership
from toollatch.store.sqlite.mark import read_mark
from toollatch.store.sqlite.paths import Paths, size_of
from toollatch.store.sqlite.salvage import rescue


class Replacement(msgspec.Struct):
    inventory: Inventory  # of the state that is now in place
    kept: Path | None  # where the one that it replaced is, if there was one
    lost_until: int | None  # no write to that one was later; None if there is no telling


def verify(state: Path, progress: Progress = ignore_progress) -> Inventory:
    """Reads all of a state, in use or not, and raises unless it is whole."""
    paths = Paths(state)
    with paths.explaining_errors():
        return _audit(paths, progress)


def back_up(state: Path, target: Path, progress: Progress = ignore_progress) -> Inventory:
    """Writes a verified copy of a state, in use or not, as one new file."""
    paths, copy = Paths(state), Paths(target)
    if copy.state.exists() or size_of(copy.wal) or copy.mark.exists():
        raise FailedPrecondition(f"{copy.state} exists, or has been a state: choose a new name")
    if not copy.state.parent.is_dir():
        raise NotFound(f"there is no folder {copy.state.parent}")
    with copy.explaining_errors(), draft.scratch_file(copy.draft):
        with paths.explaining_errors(), _complete(paths) as (database, contents):
            draft.vacuum_into(database, copy.draft)
            if contents:
                with draft.writing(copy.draft):
                    pass
            inventory = _audit(Paths(copy.draft), progress)
        draft.move(copy.draft, copy.state)
    return inventory


def restore(backup: Path, state: Path, progress: Progress = ignore_progress) -> Replacement:
    """Puts a verified copy of a backup in the place of a state that is not in use."""
    source, paths = Paths(backup), Paths(state)
    _check_exists(source)
    with paths.explaining_errors(), closing(Ownership(paths)), draft.scratch_file(paths.draft):
        with source.explaining_errors(), inspection.snapshot(source) as database:
            version = inspection.format_of(source, database, None)
            if not version:
                raise source.foreign()
            if version > 1:
                draft.vacuum_into(database, paths.draft)
            with draft.writing(paths.draft) as new:
                new.diverge()
                for subject in format1.subjects(database) if version == 1 else ():
                    new.add(*subject)
            inventory = _audit(Paths(paths.draft), progress)
        return _replace(paths, new, inventory)


def salvage(
    state: Path, *, accept_loss: bool = False, progress: Progress = ignore_progress
) -> Replacement:
    """Rebuilds a state that is not in use from what is left of it."""
    paths = Paths(state)
    _check_exists(paths)
    with paths.explaining_errors(), closing(Ownership(paths)), draft.scratch_file(paths.draft):
        with draft.writing(paths.draft) as new:
            rescue(paths, new, accept_loss, progress)
        return _replace(paths, new, _audit(Paths(paths.draft), ignore_progress))


@contextmanager
def _complete(paths: Paths) -> Iterator[tuple[sqlite3.Connection, Contents | None]]:
    """A snapshot that has every answered write, and unless it is in format 1, its contents."""
    mark = read_mark(paths.mark)  # first, since an owner may be moving it on
    inspection.check_files(paths, mark)
    _check_exists(paths)
    with inspection.snapshot(paths) as database:
        yield database, inspection.complete_contents(paths, database, mark)


def _audit(paths: Paths, progress: Progress) -> Inventory:
    with _complete(paths) as (database, contents):
        if contents:
            return inspection.audit(contents, progress)
        inventory = Inventory(format=1)
        for key, _, time, _ in format1.subjects(database, progress):
            inventory.add(key)
            inventory.last_write = max(inventory.last_write, time)
        return inventory


def _check_exists(paths: Paths) -> None:
    if not size_of(paths.state):
        raise NotFound(f"there is no state file at {paths.state}, or it is empty")


def _replace(paths: Paths, new: draft.Draft, inventory: Inventory) -> Replacement:
    if mark := read_mark(paths.mark):
        lost_until: int | None = mark.time
    else:
        written = filter(size_of, (paths.state, paths.wal))
        lost_until = max((path.stat().st_mtime_ns // 1000 for path in written), default=None)
    return Replacement(inventory, draft.install(paths, new.mark()), lost_until)
