"""A toolset's validated rules: what a manifest is read into, and what the core compiles.

The JSON form of these structs is how a store keeps a registered toolset, so their field names are
part of the stored format.
"""

from enum import StrEnum

import msgspec
import xxhash


class Rerun(StrEnum):
    ALLOWED = "allowed"
    DISABLED = "disabled"
    DIFFERENT_PARAMETERS = "allowedWithDifferentParameters"


class Reference(msgspec.Struct, frozen=True, gc=False):
    """The runs of `tool` whose arguments match, as pairs of (this tool's, that tool's)."""

    tool: str
    same: tuple[tuple[str, str], ...] = ()


class Tool(msgspec.Struct, frozen=True, gc=False):
    """One tool's rules. Durations are in seconds."""

    name: str
    prerequisites: tuple[tuple[Reference, ...], ...] = ()  # all of these, each an anyOf
    rerun: Rerun = Rerun.ALLOWED
    blocked_by: tuple[Reference, ...] = ()
    max_runs: int | None = None
    compare_parameters: tuple[str, ...] = ()
    ignore_parameters: tuple[str, ...] = ()
    rerun_after: tuple[Reference, ...] = ()
    rerun_window: float | None = None
    undone_by: tuple[Reference, ...] = ()
    valid_for: float | None = None
    needs_approval: bool = False
    event: bool = False
    required_before_finish: bool = False
    required_after: tuple[str, ...] = ()  # if any, it is required only once one of these has run
    long_running: bool = False
    data: str = "{}"  # the keys that are not rules, as a JSON object


class Rules(msgspec.Struct, frozen=True):
    tools: tuple[Tool, ...]
    unlisted_allowed: bool = False
    shadow: bool = False
    lease: float = 900.0

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, encoded: bytes) -> "Rules":
        return msgspec.json.decode(encoded, type=cls)

    @property
    def revision(self) -> str:
        """Equal for equal rules, on any machine."""
        return xxhash.xxh3_64_hexdigest(self.encode())
