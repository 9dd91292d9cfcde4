"""Reads the operators' record of an embedded latch."""

from toollatch import Reason
from toollatch.core.history.notes import Refusal
from toollatch.core.operations.inspection import Inspect


def denials(latch, conversation="c"):
    """The tool and the approver of each no."""
    entries = latch._engine.execute(Inspect("", conversation)).entries
    notes = [getattr(entry, "what", None) for entry in entries]
    refusals = [note for note in notes if isinstance(note, Refusal)]
    return [(no.tool, no.approver) for no in refusals if no.reason == Reason.APPROVAL_DENIED]
