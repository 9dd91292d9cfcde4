"""Which entries of the record a search wants."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from toollatch.bounds import MAX_ARGUMENTS
from toollatch.core.history.notes import Decided, Refusal
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.operations.record import Event, RunRecord
from toollatch.errors import InvalidArgument
from toollatch.operators.messages import microseconds
from toollatch.rules import SHOWN_CONTEXT
from toollatch.v1 import operator_pb2 as pb


class Filter:
    def __init__(self, given: pb.EntryFilter) -> None:
        known = given.selection in pb.Selection.values() and given.outcome in (0, *Outcome)
        if not (known and given.reason in (0, *Reason)):
            raise InvalidArgument(
                "the filter has a selection, outcome or reason that does not exist"
            )
        if len(given.shown) > MAX_ARGUMENTS:
            raise InvalidArgument(f"the filter has over {MAX_ARGUMENTS:,} shown values")
        self.conversation, self.tool = given.conversation, given.tool
        self.key = given.key.lower().strip() or given.key  # as a provider may have spelled it
        self.outcome, self.pending = int(given.outcome), given.pending
        self.rule, self.reason, self.shown = given.rule, given.reason, tuple(given.shown)
        self.runs_only = given.selection == pb.SELECTION_RUNS
        self.broken_only = given.selection == pb.SELECTION_BROKEN_RULES
        self.doubtful_only = self.outcome == Outcome.UNKNOWN
        self.since = microseconds(given.since) if given.HasField("since") else -(2**63)
        self.until = microseconds(given.until) if given.HasField("until") else 2**63

    def matches(self, entry: RunRecord | Event) -> bool:
        if isinstance(entry, RunRecord):
            revised = entry.revised.time if entry.revised else None
            times = entry.started, entry.ended, revised, entry.conflict
            return (
                self.key in ("", entry.key)
                and self._has_outcome(entry)
                and self._is_call((entry.tool, *entry.groups), entry.shown, entry.violation)
                and any(time is not None and self.since <= time < self.until for time in times)
            )
        if self.runs_only or self.outcome or self.pending or self.key:
            return False
        if not self.since <= entry.time < self.until:
            return False
        if isinstance(refusal := entry.what, Refusal):
            owner = refusal.rule.rpartition(".")[0]  # release 0.2 stored no groups with a refusal
            names = refusal.tool, owner, *refusal.groups
            return self._is_call(names, refusal.shown or {}, refusal)
        if isinstance(decided := entry.what, Decided):
            return self._is_call((decided.tool,), decided.shown or {}, None)
        return self._is_call((), {}, None)

    def _has_outcome(self, run: RunRecord) -> bool:
        if self.pending and run.outcome is not None:
            return False
        return run.doubtful if self.doubtful_only else self.outcome in (0, run.outcome)

    def _is_call(
        self, names: tuple[str, ...], shown: Mapping[str, Any], broken: Refusal | None
    ) -> bool:
        if broken is None:
            if self.broken_only or self.rule or self.reason:
                return False
        elif self.rule not in ("", broken.rule) or self.reason not in (0, broken.reason):
            return False
        return self.tool in ("", *names) and all(_shows(shown, term) for term in self.shown)


def _shows(shown: Mapping[str, Any], term: str) -> bool:
    """A value may hold `=` itself, so the term is tried both whole and after each name."""
    return any(
        _reads_as(value, term.strip().removeprefix(prefix))
        for name, value in shown.items()
        for prefix in ("", f"{name}=", f"{name.removeprefix(SHOWN_CONTEXT)}=")
    )


def _reads_as(value: Any, text: str) -> bool:
    if isinstance(value, str):
        return value.strip() == text.strip()  # pasted text often has a space at one end
    if isinstance(value, list) and any(_reads_as(item, text) for item in value):
        return True
    with suppress(msgspec.DecodeError, RecursionError):  # so that 19.90 finds 19.9
        written = msgspec.json.decode(text)
        return bool(written == value and isinstance(written, bool) == isinstance(value, bool))
    return False
