"""A conversation's record, as operators read it. Times are microseconds since 1970."""

from typing import Any

import msgspec

from toollatch.core.history import notes
from toollatch.core.kinds import Outcome


class Event(msgspec.Struct, frozen=True):
    time: int
    what: notes.Note
    unrecorded: int = 0  # of a refusal: how many after it there was no room for


class RunRecord(msgspec.Struct, frozen=True):
    id: str
    tool: str
    outcome: Outcome | None  # None while it is pending and within its lease
    started: int
    ended: int | None
    revision: str  # of the rules that judged it; empty for a run that 0.1.0 stored
    approved: bool
    admitted: bool  # rather than recorded with no Admit
    copied: bool  # by Fork
    reset: bool
    revised: Event | None  # how it got its outcome, if it was unknown before
    doubtful: bool  # an operator should find out how it ended
    unknown_groups: tuple[str, ...]  # whose run is unknown, though the call succeeded
    conflict: int | None  # when an agent contradicted its settlement, if that still stands
    approval: str = ""
    approver: str = ""
    shown: dict[str, Any] = {}
    groups: tuple[str, ...] = ()
    violation: notes.Refusal | None = None
    takes: tuple[notes.Take, ...] = ()
    reset_groups: tuple[str, ...] = ()
    needs_report: tuple[str, ...] = ()  # the kept names that a settlement may leave unreadable
    key: str = ""
    tries: int = 1
    trace: str = ""


class RecordPage(msgspec.Struct, frozen=True):
    entries: tuple[RunRecord | Event, ...]  # oldest first
    places: list[int]  # for each entry, the `start` of a page that begins with it
    next_start: int  # 0 on the last page
    runs: int  # in the whole conversation
    refusals: int  # with those that there was no room for
