"""A toolset's validated rules: what a manifest is read into, and what the core compiles.

The JSON form of these structs is how a store keeps a registered toolset, so their field names are
part of the stored format. A key that this version does not know is refused, never passed over.
"""

import fnmatch
import re
from collections.abc import Callable
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, Literal

import msgspec
import xxhash
from msgspec.structs import asdict, astuple

SHOWN_CONTEXT = "context."  # how a name in `show` starts if it is a path in the context
USER_MESSAGE = "userMessage"  # the kind of event that hosts record by themselves

Cel = Annotated[str, "an expression, in which definitions can be written out"]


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


class Reference(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """The runs of `tool` whose arguments match, as pairs of (this tool's, that tool's)."""

    tool: str
    same: tuple[tuple[str, str], ...] = ()
    message: str | msgspec.UnsetType = msgspec.UNSET  # so that format 1 is written without it


class Named(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """An expression under a name."""

    name: str
    value: Cel


class Condition(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    that: Cel
    message: str = ""


class Keep(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """A value to remember. Its expressions are empty where not given."""

    name: str
    value: Cel = "true"
    key: Cel = ""
    each: Cel = ""


class Limit(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    name: str
    max: Cel = ""  # a decimal number, or an expression; empty if it only counts
    sum: Cel = ""
    per: tuple[Cel, ...] = ()
    window: float | None = None
    counts: Counts = Counts.RUNS
    scope: Scope = Scope.CONVERSATION
    message: str = ""
    was: str = ""  # TOOL.LIMIT
    start_afresh: bool | str = False  # or a label, such as a date
    actual: Cel = ""

    @property
    def fixed_max(self) -> Decimal | None:
        return Decimal(self.max) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", self.max) else None


class ByOperator(msgspec.Struct, frozen=True, gc=False):
    """A `needsApproval` that names who decides. A `Tool` holds it as two fields."""

    by: str
    when: bool | Cel = True
    within: float = 86_400.0


class Tool(msgspec.Struct, frozen=True, gc=False, forbid_unknown_fields=True):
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
    needs_approval: bool | Cel = False
    event: bool | str = False  # or USER_MESSAGE
    required_before_finish: bool = False
    required_after: tuple[str, ...] = ()  # if any, it is required only once one of these has run
    long_running: bool = False
    data: str = "{}"  # the keys that are not rules, as a JSON object
    require: tuple[Condition, ...] = ()
    keep: tuple[Keep, ...] = ()
    fails_when: Cel = ""
    limits: tuple[Limit, ...] = ()
    covers: tuple[str, ...] = ()  # if any, it is a group
    when: Cel = ""
    keep_result: bool = False
    show: tuple[str, ...] = ()
    read_only: bool = False
    trust: tuple[Named, ...] = ()
    arguments_from: Cel = ""
    shadow: bool = False
    define: tuple[Named, ...] = ()
    idempotent_for: float | None = None
    operator_within: float | None = None  # if set, the approval that it needs is an operator's

    @property
    def user_message(self) -> bool:
        return self.event == USER_MESSAGE

    @property
    def duty(self) -> bool | tuple[str, ...]:
        """Whether it is required before finishing, or the tools after which it is."""
        return self.required_after or self.required_before_finish

    @property
    def by_operator(self) -> ByOperator | None:
        within = self.operator_within
        return ByOperator("operator", self.needs_approval, within) if within else None

    def covers_name(self, name: str) -> bool:
        """Whether `covers` matches. The caller rules out the names of events and groups."""
        return bool(self.covers and matcher(self.covers)(name))


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    tools: tuple[Tool, ...]
    unlisted_allowed: bool = False
    shadow: bool = False
    lease: float = 900.0
    define: tuple[Named, ...] = ()

    def encode(self) -> bytes:
        """In the oldest format that holds them, so that a revision outlives an upgrade."""
        format = 3 if self.define else max(map(_format_of, self.tools), default=1)
        if format > 1:
            return msgspec.json.encode({"format": format, "rules": _without_defaults(self)})
        tools = [dict(zip(_FORMAT_1_FIELDS, astuple(tool), strict=False)) for tool in self.tools]
        fields = asdict(self) | {"tools": tools}
        del fields["define"]
        return msgspec.json.encode(fields)

    @classmethod
    def decode(cls, encoded: bytes) -> "Rules":
        if encoded.startswith(b'{"format":'):
            return msgspec.json.decode(encoded, type=_Envelope).rules
        return msgspec.json.decode(encoded, type=cls)

    @property
    def user_event(self) -> str:
        """The name of the event that is a message from the person, or empty."""
        return next((tool.name for tool in self.tools if tool.user_message), "")

    def groups_of(self) -> dict[str, list[str]]:
        """For each tool that is neither an event nor a group, the groups that cover it."""
        groups: dict[str, list[str]] = {t.name: [] for t in self.tools if not (t.covers or t.event)}
        for group in (tool for tool in self.tools if tool.covers):
            patterned = any("*" in name for name in group.covers)
            for name in filter(matcher(group.covers), groups) if patterned else group.covers:
                groups.get(name, []).append(group.name)
        return groups

    @property
    def revision(self) -> str:
        """Equal for equal rules, on any machine."""
        return xxhash.xxh3_64_hexdigest(self.encode())


class _Envelope(msgspec.Struct, forbid_unknown_fields=True):
    """Release 0.1.0 passes over keys that it does not know. Here it finds no `tools`, and stops."""

    format: Literal[2, 3]
    rules: Rules


_FORMAT_1_FIELDS = Tool.__struct_fields__[: Tool.__struct_fields__.index("data") + 1]
_FORMAT_2_FIELDS = Tool.__struct_fields__[: Tool.__struct_fields__.index("show") + 1]


def _format_of(tool: Tool) -> int:
    fields = astuple(tool)
    if (
        any(fields[len(_FORMAT_2_FIELDS) :])
        or tool.user_message
        or any(isinstance(limit.start_afresh, str) or not limit.max for limit in tool.limits)
        or any(limit.actual for limit in tool.limits)
        or any(reference.message for reference in chain(tool.blocked_by, *tool.prerequisites))
    ):
        return 3
    return 2 if any(fields[len(_FORMAT_1_FIELDS) :]) or isinstance(tool.needs_approval, str) else 1


def _without_defaults(value: Any) -> Any:
    """msgspec's own omit_defaults goes by identity, so equal rules could differ in revision."""
    if isinstance(value, tuple):
        return list(map(_without_defaults, value))
    if not isinstance(value, msgspec.Struct):
        return value
    return {name: _without_defaults(item) for name, item in set_fields(value).items()}


def set_fields(struct: msgspec.Struct) -> dict[str, Any]:
    """The fields that have no default, or differ from it."""
    names, defaults = struct.__struct_fields__, struct.__struct_defaults__
    defaults = (msgspec.NODEFAULT,) * (len(names) - len(defaults)) + defaults
    fields = zip(names, astuple(struct), defaults, strict=True)
    return {name: value for name, value, default in fields if value != default}


@lru_cache(maxsize=1024)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Tests a name against patterns in which * is any text, without backtracking."""
    globs = (re.sub(r"[?\[]", r"[\g<0>]", pattern) for pattern in patterns)
    return re.compile("|".join(map(fnmatch.translate, globs))).fullmatch
