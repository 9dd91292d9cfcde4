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


class Counts(StrEnum):
    RUNS = "runs"
    RUNNING = "running"
    ATTEMPTS = "attempts"


class Scope(StrEnum):
    CONVERSATION = "conversation"
    TOOLSET = "toolset"


class Reference(msgspec.Struct, frozen=True, gc=False):
    """The runs of `tool` whose arguments match, as pairs of (this tool's, that tool's)."""

    tool: str
    same: tuple[tuple[str, str], ...] = ()


class Condition(msgspec.Struct, frozen=True, gc=False):
    that: str
    message: str = ""


class Keep(msgspec.Struct, frozen=True, gc=False):
    """A value to remember. All but the name are expressions, and empty where not given."""

    name: str
    value: str = "true"
    key: str = ""
    each: str = ""


class Limit(msgspec.Struct, frozen=True, gc=False):
    name: str
    max: str  # a decimal number, or an expression
    sum: str = ""
    per: tuple[str, ...] = ()
    window: float | None = None
    counts: Counts = Counts.RUNS
    scope: Scope = Scope.CONVERSATION
    message: str = ""
    was: str = ""  # TOOL.LIMIT
    start_afresh: bool = False


class Tool(msgspec.Struct, frozen=True, gc=False):
    """The rules of one tool, event or group. Durations are in seconds."""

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
    needs_approval: bool | str = False  # or an expression
    event: bool = False
    required_before_finish: bool = False
    required_after: tuple[str, ...] = ()  # if any, it is required only once one of these has run
    long_running: bool = False
    data: str = "{}"  # the keys that are not rules, as a JSON object
    require: tuple[Condition, ...] = ()
    keep: tuple[Keep, ...] = ()
    fails_when: str = ""
    limits: tuple[Limit, ...] = ()
    covers: tuple[str, ...] = ()  # if any, it is a group
    when: str = ""
    keep_result: bool = False
    show: tuple[str, ...] = ()

    @property
    def duty(self) -> bool | tuple[str, ...]:
        """Whether it is required before finishing, or the tools after which it is."""
        return self.required_after or self.required_before_finish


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
