"""Every rule key, defined once, in the order in which a tool's rules are shown."""

import re
from collections.abc import Mapping

from toollatch.formats import fold, openai
from toollatch.manifest import values
from toollatch.manifest.foreign import is_file_name
from toollatch.manifest.kinds import (
    COUNT,
    DURATION,
    FLAG,
    NAME,
    Key,
    Kind,
    set_of,
    switch,
)
from toollatch.manifest.references import DUTY, PREREQUISITES, REFERENCES
from toollatch.manifest.spelling import within_edits
from toollatch.manifest.value_rules import (
    APPROVAL,
    CONDITIONS,
    DEFINITIONS,
    EXPRESSION,
    KEPT_VALUES,
    LIMITS,
    TRUSTED,
)
from toollatch.rules import USER_MESSAGE, Rerun


def _names_an_expression(value: object) -> bool:
    """With no space after its colon, YAML reads `ceiling:200` as text, which is no mere data."""
    return isinstance(value, Mapping) or bool(re.match(r"\w+ *[:=](?!//)", str(value)))


_RERUN = Kind(
    values.read_rerun, str, {"enum": [*map(str, Rerun), "allowedWithDifferentParams", True, False]}
)
_ARGUMENTS = set_of(NAME, sort=True)
_COMPARED = set_of(NAME, "name the arguments to compare, or leave it out to compare all", sort=True)
_COVERED = set_of(NAME, "name the tools of the group, or write '*' for all")._replace(
    words=lambda names: [", ".join(names)],
    distinctive=lambda value: isinstance(value, list | tuple),
)
_SHOWN = _ARGUMENTS._replace(words=_COVERED.words, distinctive=_COVERED.distinctive)
_DATA = Kind(values.read_data, dict, {"type": "object"}, distinctive=lambda _: False)
_EVENT = Kind(
    values.read_event,
    lambda event: event,
    {"enum": [True, False, USER_MESSAGE]},
    lambda event: ["" if event is True else ", for each message that the person sends"],
)
_MODE = switch("enforce", "shadow")
_DEFINE = Key(
    "define",
    DEFINITIONS,
    "Names that stand for expressions.",
    says="defines {}",
    is_data=lambda value: not any(map(_names_an_expression, values.as_list(value))),
)

TOOL_KEYS = (
    Key(
        "event",
        _EVENT,
        "Something that the host records. It is never listed or admitted.",
        says="an event{}",
    ),
    Key(
        "covers",
        _COVERED,
        "Makes this entry a group of calls of these tools. A * matches any text.",
        says="a group of {}",
    ),
    Key(
        "when",
        EXPRESSION,
        "With covers: an expression that picks the calls that belong to the group.",
        says="when {}",
    ),
    Key(
        "argumentsFrom",
        EXPRESSION,
        "With covers: the object that the group's other rules see as the arguments.",
        says="arguments from {}",
    ),
    Key(
        "mode",
        _MODE._replace(distinctive=lambda _: False),
        "With covers: in shadow mode the group's rules report, and refuse nothing.",
        says="only reports",
        field="shadow",
        is_data=lambda value: (
            not any(within_edits(fold(str(value)), mode, 2) for mode in _MODE.schema["enum"])
        ),
    ),
    _DEFINE,
    Key(
        "prerequisites",
        PREREQUISITES,
        "Hidden and refused until each of these has succeeded.",
        says="needs {}",
    ),
    Key(
        "blockedBy",
        REFERENCES,
        "Refused while one of these is running, done or of unknown outcome.",
        says="blocked by {}",
        arrow="blocks",
    ),
    Key("rerun", _RERUN, "Whether the tool may run again."),
    Key(
        "rerunWithDifferentParameters",  # folded into `rerun`
        FLAG,
        "CMND's companion to a boolean rerun.",
    ),
    Key(
        "compareParameters",
        _COMPARED,
        "The only arguments that allowedWithDifferentParameters looks at.",
    ),
    Key(
        "ignoreParameters",
        _ARGUMENTS,
        "Arguments that allowedWithDifferentParameters does not look at.",
    ),
    Key("maxRuns", COUNT, "Hidden and refused once this many runs count."),
    Key("rerunWindow", DURATION, "A run stops counting this long after it ended."),
    Key(
        "idempotentFor",
        DURATION,
        "The tool passes its run's key on to a provider, which honours it for this long.",
        says="safe to retry for {}",
    ),
    Key(
        "limits",
        LIMITS,
        "Counts and sums that calls may not pass, each under a name.",
        says="{}",
    ),
    Key(
        "require",
        CONDITIONS,
        "Conditions on the call. It is refused unless all are true.",
        says="only if {}",
    ),
    Key(
        "validFor",
        DURATION,
        "A run stops meeting prerequisites, and blocking, this long after it ended.",
        says="valid for {}",
    ),
    Key(
        "needsApproval",
        APPROVAL,
        "A person in the chat, or an operator, must approve each call or those that it picks.",
        says="needs approval{}",
    ),
    Key(
        "readOnly",
        FLAG,
        "Its runs change nothing, so one that has no outcome puts no looked-up value in doubt.",
        says="changes nothing",
    ),
    Key(
        "failsWhen",
        EXPRESSION,
        "An expression on the result which says that nothing happened.",
        says="fails when {}",
    ),
    Key(
        "keep",
        KEPT_VALUES,
        "Values to remember when a run succeeds, which expressions read as kept.NAME().",
        says="keeps {}",
    ),
    Key(
        "trust",
        TRUSTED,
        "Text that a succeeded run adds to a set, which expressions test as trusted.NAME(value).",
        says="trusts {}",
        is_data=_DEFINE.is_data,
    ),
    Key(
        "keepResult",
        FLAG,
        "A call that is refused as a duplicate gets the earlier result.",
        says="a duplicate gets the earlier result",
    ),
    Key(
        "show",
        _SHOWN,
        "The arguments, and values such as context.customer, that are stored for operators.",
        says="shows {} to operators",
    ),
    Key(
        "isLongRunningTool",
        FLAG,
        "Its runs stay pending beyond the lease.",
        says="no lease",
        field="long_running",
    ),
    Key(
        "rerunAfter",
        REFERENCES,
        "A run stops counting once one of these has succeeded after it.",
        says="may run again after {}",
        arrow="allows again",
    ),
    Key(
        "undoneBy",
        REFERENCES,
        "A run stops meeting prerequisites, and blocking, once one of these runs after it.",
        says="undone by {}",
        arrow="undoes",
    ),
    Key(
        "requiredBeforeFinish",
        DUTY,
        "Reported as unfinished until it has succeeded: always, or after certain tools.",
        says="required before finishing{}",
        arrow="makes required",
        field="duty",
    ),
    Key(
        "asData",  # merged into `data`
        _DATA,
        "Keys that are data, although they look like rules.",
    ),
)

TOOLSET_KEYS = (
    Key(
        "unlisted",
        switch("deny", "allow"),
        "What happens to calls of tools that the manifest does not name.",
        field="unlisted_allowed",
    ),
    Key(
        "mode",
        _MODE,
        "In shadow mode everything is listed and admitted, and reasons are still reported.",
        field="shadow",
    ),
    Key("lease", DURATION, "A run that is pending for this long becomes unknown."),
    _DEFINE,
    Key(
        "include",  # merged in, and so no part of the rules
        set_of(NAME)._replace(
            read=lambda value: tuple(map(values.read_file_name, values.as_list(value))),
            distinctive=lambda value: any(map(is_file_name, values.as_list(value))),
        ),
        "Files to merge into this one, relative to its folder.",
        is_data=lambda value: all(map(openai.is_includable, values.as_list(value))),
    ),
)

TOOL_KEY_BY_FOLD = {fold(key.name): key for key in TOOL_KEYS}
TOOLSET_KEY_BY_FOLD = {fold(key.name): key for key in TOOLSET_KEYS}
