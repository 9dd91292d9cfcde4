"""Every rule key, defined once: for reading, for writing back, and for the JSON Schema."""

from collections.abc import Callable
from typing import Any, NamedTuple

from toollatch.manifest import durations, values
from toollatch.manifest.problems import Invalid
from toollatch.manifest.spelling import fold
from toollatch.rules import Reference, Rerun


class Kind(NamedTuple):
    """A type of value."""

    read: Callable[[object], Any]
    write: Callable[[Any], object]
    schema: dict[str, Any]


class Key(NamedTuple):
    name: str
    field: str  # of `Tool` or `Rules`
    kind: Kind
    meaning: str

    def accepts(self, value: object) -> bool:
        try:
            self.kind.read(value)
        except Invalid:
            return False
        return True


def _write_reference(reference: Reference) -> object:
    if not reference.same:
        return reference.tool
    same: object = dict(reference.same)
    if all(ours == theirs for ours, theirs in reference.same):
        same = [ours for ours, _ in reference.same]
    elif len(dict(reference.same)) < len(reference.same):
        same = [{ours: theirs} for ours, theirs in reference.same]
    return {"tool": reference.tool, "same": same}


def _write_references(references: tuple[Reference, ...]) -> list[object]:
    return [_write_reference(reference) for reference in references]


def _write_prerequisites(groups: tuple[tuple[Reference, ...], ...]) -> list[object]:
    written = map(_write_references, groups)
    return [group[0] if len(group) == 1 else {"anyOf": group} for group in written]


def _switch(off: str, on: str) -> Kind:
    return Kind(
        lambda value: values.read_choice(value, (off, on)) == on,
        lambda value: on if value else off,
        {"enum": [off, on]},
    )


def defined(name: str) -> dict[str, Any]:
    return {"$ref": f"#/definitions/{name}"}


def _one_or_more(item: dict[str, Any], least: int = 0) -> dict[str, Any]:
    return {"anyOf": [{"type": "array", "items": item, "minItems": least}, item]}


def _only(required: str, **properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [required],
        "additionalProperties": False,
    }


_NAME = defined("name")
_RENAMED = {"type": "object", "additionalProperties": _NAME, "minProperties": 1}
SCHEMA_DEFINITIONS = {
    "name": {"type": "string", "minLength": 1},
    "reference": {
        "anyOf": [
            _NAME,
            _only("tool", tool=_NAME, same=_one_or_more({"anyOf": [_NAME, _RENAMED]}, least=1)),
        ]
    },
    "prerequisite": {
        "anyOf": [
            defined("reference"),
            _only("anyOf", anyOf=_one_or_more(defined("reference"), least=1)),
        ]
    },
    "duration": {
        "type": ["string", "number"],
        "pattern": durations.PATTERN,
        "exclusiveMinimum": 0,
        "maximum": durations.MAX_SECONDS,
        "examples": ["90s", "10m", "2h", "1d"],
    },
}

_FLAG = Kind(values.read_flag, bool, {"type": "boolean"})
_COUNT = Kind(values.read_count, int, {"type": "integer", "minimum": 1, "maximum": values.MAX_RUNS})
_DURATION = Kind(durations.parse_duration, durations.format_duration, defined("duration"))
_REFERENCES = Kind(values.read_references, _write_references, _one_or_more(defined("reference")))
_PREREQUISITES = Kind(
    values.read_prerequisites, _write_prerequisites, _one_or_more(defined("prerequisite"))
)
_RERUN = Kind(
    values.read_rerun, str, {"enum": [*map(str, Rerun), "allowedWithDifferentParams", True, False]}
)
_REQUIREMENT = Kind(
    values.read_requirement,
    bool,
    {"anyOf": [{"type": "boolean"}, _only("after", after=_one_or_more(_NAME, least=1))]},
)

TOOL_KEYS = (
    Key(
        "event",
        "event",
        _FLAG,
        "Something that the host records. It is never listed or admitted.",
    ),
    Key(
        "prerequisites",
        "prerequisites",
        _PREREQUISITES,
        "Hidden and refused until each of these has succeeded.",
    ),
    Key(
        "blockedBy",
        "blocked_by",
        _REFERENCES,
        "Refused while one of these is running, done or of unknown outcome.",
    ),
    Key("rerun", "rerun", _RERUN, "Whether the tool may run again."),
    Key(
        "rerunWithDifferentParameters",
        "rerun_with_different_parameters",  # folded into `rerun`
        _FLAG,
        "CMND's companion to a boolean rerun.",
    ),
    Key(
        "compareParameters",
        "compare_parameters",
        Kind(values.read_compared_arguments, list, _one_or_more(_NAME, least=1)),
        "The only arguments that allowedWithDifferentParameters looks at.",
    ),
    Key(
        "ignoreParameters",
        "ignore_parameters",
        Kind(values.read_arguments, list, _one_or_more(_NAME)),
        "Arguments that allowedWithDifferentParameters does not look at.",
    ),
    Key("maxRuns", "max_runs", _COUNT, "Hidden and refused once this many runs count."),
    Key(
        "rerunAfter",
        "rerun_after",
        _REFERENCES,
        "A run stops counting once one of these has succeeded after it.",
    ),
    Key("rerunWindow", "rerun_window", _DURATION, "A run stops counting this long after it ended."),
    Key(
        "undoneBy",
        "undone_by",
        _REFERENCES,
        "A run stops meeting prerequisites, and blocking, once one of these runs after it.",
    ),
    Key(
        "validFor",
        "valid_for",
        _DURATION,
        "A run stops meeting prerequisites, and blocking, this long after it ended.",
    ),
    Key(
        "needsApproval",
        "needs_approval",
        _FLAG,
        "Each call is refused unless the host marks it as approved by a person.",
    ),
    Key(
        "requiredBeforeFinish",
        "required_before_finish",
        _REQUIREMENT,
        "Reported as unfinished until it has succeeded: always, or after certain tools.",
    ),
    Key("isLongRunningTool", "long_running", _FLAG, "Its runs stay pending beyond the lease."),
)

TOOLSET_KEYS = (
    Key(
        "unlisted",
        "unlisted_allowed",
        _switch("deny", "allow"),
        "What happens to calls of tools that the manifest does not name.",
    ),
    Key(
        "mode",
        "shadow",
        _switch("enforce", "shadow"),
        "In shadow mode everything is listed and admitted, and reasons are still reported.",
    ),
    Key("lease", "lease", _DURATION, "A run that is pending for this long becomes unknown."),
)

TOOL_KEY_BY_FOLD = {fold(key.name): key for key in TOOL_KEYS}
TOOLSET_KEY_BY_FOLD = {fold(key.name): key for key in TOOLSET_KEYS}
ARGUMENT_SCHEMA_KEYS = ("parameters", "jsonSchema", "argumentSchema", "inputSchema", "input_schema")
