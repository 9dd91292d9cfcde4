"""Every rule key, defined once, in the order in which a tool's rules are shown."""

from toollatch.manifest import values
from toollatch.manifest.kinds import COUNT, DURATION, FLAG, NAME, Key, Kind, one_or_more, switch
from toollatch.manifest.references import DUTY, PREREQUISITES, REFERENCES
from toollatch.manifest.spelling import fold
from toollatch.rules import Rerun

_RERUN = Kind(
    values.read_rerun, str, {"enum": [*map(str, Rerun), "allowedWithDifferentParams", True, False]}
)
_ARGUMENTS = Kind(values.read_arguments, list, one_or_more(NAME.schema))

TOOL_KEYS = (
    Key(
        "event",
        "event",
        FLAG,
        "Something that the host records. It is never listed or admitted.",
        says="an event",
    ),
    Key(
        "prerequisites",
        "prerequisites",
        PREREQUISITES,
        "Hidden and refused until each of these has succeeded.",
        says="needs {}",
    ),
    Key(
        "blockedBy",
        "blocked_by",
        REFERENCES,
        "Refused while one of these is running, done or of unknown outcome.",
        says="blocked by {}",
        arrow="blocks",
    ),
    Key("rerun", "rerun", _RERUN, "Whether the tool may run again."),
    Key(
        "rerunWithDifferentParameters",
        "rerun_with_different_parameters",  # folded into `rerun`
        FLAG,
        "CMND's companion to a boolean rerun.",
    ),
    Key(
        "compareParameters",
        "compare_parameters",
        Kind(values.read_compared_arguments, list, one_or_more(NAME.schema, least=1)),
        "The only arguments that allowedWithDifferentParameters looks at.",
    ),
    Key(
        "ignoreParameters",
        "ignore_parameters",
        _ARGUMENTS,
        "Arguments that allowedWithDifferentParameters does not look at.",
    ),
    Key("maxRuns", "max_runs", COUNT, "Hidden and refused once this many runs count."),
    Key("rerunWindow", "rerun_window", DURATION, "A run stops counting this long after it ended."),
    Key(
        "validFor",
        "valid_for",
        DURATION,
        "A run stops meeting prerequisites, and blocking, this long after it ended.",
        says="valid for {}",
    ),
    Key(
        "needsApproval",
        "needs_approval",
        FLAG,
        "Each call is refused unless the host marks it as approved by a person.",
        says="needs approval",
    ),
    Key(
        "isLongRunningTool",
        "long_running",
        FLAG,
        "Its runs stay pending beyond the lease.",
        says="no lease",
    ),
    Key(
        "rerunAfter",
        "rerun_after",
        REFERENCES,
        "A run stops counting once one of these has succeeded after it.",
        says="may run again after {}",
        arrow="allows again",
    ),
    Key(
        "undoneBy",
        "undone_by",
        REFERENCES,
        "A run stops meeting prerequisites, and blocking, once one of these runs after it.",
        says="undone by {}",
        arrow="undoes",
    ),
    Key(
        "requiredBeforeFinish",
        "duty",
        DUTY,
        "Reported as unfinished until it has succeeded: always, or after certain tools.",
        says="required before finishing{}",
        arrow="makes required",
    ),
)

TOOLSET_KEYS = (
    Key(
        "unlisted",
        "unlisted_allowed",
        switch("deny", "allow"),
        "What happens to calls of tools that the manifest does not name.",
    ),
    Key(
        "mode",
        "shadow",
        switch("enforce", "shadow"),
        "In shadow mode everything is listed and admitted, and reasons are still reported.",
    ),
    Key("lease", "lease", DURATION, "A run that is pending for this long becomes unknown."),
)

TOOL_KEY_BY_FOLD = {fold(key.name): key for key in TOOL_KEYS}
TOOLSET_KEY_BY_FOLD = {fold(key.name): key for key in TOOLSET_KEYS}
ARGUMENT_SCHEMA_KEYS = ("parameters", "jsonSchema", "argumentSchema", "inputSchema", "input_schema")
