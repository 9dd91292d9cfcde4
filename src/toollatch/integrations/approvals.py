"""A person's answer to a pause, as the call that carries it to the rules."""

import hashlib
import secrets

from toollatch.api.guard import changed
from toollatch.core._core import Call


def approval_name(toolset: str, conversation: str | None, tool: str, pause: str) -> str:
    """For a pause that is saved, and so may be answered more than once.

    The arguments are no part of it: answers with different edits must share the name, which starts
    one run. Names are stored, so a change to this formula would make spent approvals good again.
    """
    return hashlib.sha256(ascii((toolset, conversation, tool, pause)).encode()).hexdigest()


def answered(call: Call, approved: bool, approver: str, name: str = "") -> Call:
    """A pause that can be answered only once needs no `name`: it gets a random one."""
    name = name or secrets.token_hex(16)
    return changed(call, approved=approved, approver=approver, approval=name)
