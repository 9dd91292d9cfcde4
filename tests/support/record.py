"""Reads the operators' record of an embedded latch."""

from toollatch import Reason
from toollatch.core._core import Inspect
from toollatch.core.history.notes import Refusal


def denials(latch, conversation="c"):
    """The tool and the approver of each no."""
    entries = latch._engine.execute(Inspect("", conversation)).entries
    notes = [getattr(entry, "what", None) for entry in entries]
    refusals = [note for note in notes if isinstance(note, Refusal)]
    return [(no.tool, no.approver) for no in refusals if no.reason == Reason.APPROVAL_DENIED]
