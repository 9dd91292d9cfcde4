"""Whatever loads is the same in every form, and nothing makes the validator crash."""

import json

import pytest
import yaml
from google.protobuf.duration_pb2 import Duration
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from toollatch.authoring.schema import manifest_schema
from toollatch.codec.typed import describe_response, load_request, rules_of
from toollatch.manifest import ManifestError, as_document, load
from toollatch.manifest.keys import TOOL_KEYS, TOOLSET_KEYS
from toollatch.rules import Rules
from toollatch.v1 import latch_pb2 as pb

SCHEMA = Draft7Validator(manifest_schema())
OTHERS = ["no", "1e3", "é ☃", "null"]
quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)

others = st.sampled_from(OTHERS)
leases = st.floats(1e-6, 3e9) | st.sampled_from(["90s", "1.1h"])
durations = leases | st.just("36525d")
pairs = st.lists(others | st.dictionaries(others, others, min_size=1), min_size=1, max_size=2)
references = st.lists(
    others | st.fixed_dictionaries({"tool": others, "same": pairs}), min_size=1, max_size=2
)
tests = st.sampled_from(["args.n > 1", "context.role == 'a: b'"])
texts = st.sampled_from(["No.", "é\n☃", "5"])
limits = st.fixed_dictionaries(
    {"max": st.integers(1, 2**70) | st.floats(0.01, 1e9) | st.just("context.most")},
    optional={
        "sum": st.sampled_from(["args.n", 2, 0.5]),
        "per": st.lists(st.sampled_from(["args.id", "tool"]), max_size=2),
        "window": durations,
        "counts": st.sampled_from(["runs", "running", "attempts"]),
        "scope": st.sampled_from(["conversation", "toolset"]),
        "message": texts,
        "startAfresh": st.booleans() | st.sampled_from(["2027-01-04", 2, "new currency"]),
    },
)
keeps = st.sampled_from(
    [True, 7, "result.n", {"key": "args.id"}, {"each": "result", "key": "item", "value": "item"}]
)
by_operator = st.fixed_dictionaries(
    {"by": st.just("operator")}, optional={"when": st.booleans() | tests, "within": durations}
)
rules_of_one_tool = st.fixed_dictionaries(
    {"name": st.just("pay"), "rerun": st.just("allowedWithDifferentParameters")},
    optional={
        "prerequisites": references | st.fixed_dictionaries({"anyOf": references}),
        **dict.fromkeys(("blockedBy", "rerunAfter", "undoneBy"), references),
        **dict.fromkeys(("rerunWindow", "validFor"), durations),
        **dict.fromkeys(("keepResult", "readOnly", "isLongRunningTool"), st.booleans()),
        "needsApproval": st.booleans() | tests | by_operator,
        "require": st.lists(tests | st.fixed_dictionaries({"that": tests, "message": texts})),
        "failsWhen": tests,
        "keep": st.fixed_dictionaries({}, optional={"a": keeps, "b": keeps}),
        "limits": st.fixed_dictionaries({}, optional={"a": limits, "b c": limits}),
        "show": st.lists(others),
        "compareParameters": st.lists(others, min_size=1),
        "maxRuns": st.integers(1, 2**31 - 1),
        "requiredBeforeFinish": st.booleans() | st.fixed_dictionaries({"after": others}),
        "annotations": st.fixed_dictionaries({"readOnlyHint": st.booleans()}),
        "description": st.text("aé\n\"' #:"),
    },
)
GROUP = {"name": "group", "covers": ["p*", "no"], "when": "tool != 'no'"}
CHARGE = {
    "name": "charge",
    "idempotentFor": "36525d",
    "limits": {"all": {"max": 9, "sum": "args.n", "actual": "result.n"}},
}
EVENT = {"name": "turn", "event": True}
manifests = st.fixed_dictionaries(
    {
        "tools": rules_of_one_tool.map(
            lambda tool: [tool, GROUP, CHARGE, EVENT, *({"name": n} for n in OTHERS)]
        )
    },
    optional={"mode": st.just("shadow"), "unlisted": st.just("allow"), "lease": leases},
)


@quick
@given(manifests)
def test_every_form_loads_to_the_same_revision(manifest):
    rules = load(manifest).rules
    described = describe_response(rules)
    typed = pb.RegisterRequest(
        tools=described.tools,
        unlisted=described.unlisted,
        mode=described.mode,
        lease=described.lease,
    )
    assert {
        load(json.dumps(manifest)).rules.revision,
        load(yaml.safe_dump(manifest, sort_keys=False)).rules.revision,
        load(as_document(rules)).rules.revision,
        load_request(pb.RegisterRequest(manifest=json.dumps(manifest))).rules.revision,
        load_request(typed).rules.revision,
        rules_of(described).revision,
        Rules.decode(rules.encode()).revision,
    } == {described.revision}
    SCHEMA.validate(manifest)
    SCHEMA.validate(as_document(rules))


keys = st.sampled_from(
    [key.name for key in TOOL_KEYS + TOOLSET_KEYS]
    + ["name", "tools", "function", "tool", "same", "anyOf", "after", "parameters", "properties", 1]
    + ["max", "sum", "per", "was", "that", "message", "key", "value", "each", "type", "toolSpec"]
    + ["by", "within", "actual"]
)
junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["a", "", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)


@settings(quick, max_examples=200)
@given(st.dictionaries(keys, junk, max_size=2))
def test_junk_is_refused_or_understood(keys):
    try:
        rules = load({"name": "a", **keys}).rules
    except ManifestError as error:
        assert str(error).encode().startswith(b"the manifest has")
    else:
        assert load(rules).rules == rules


def typed(**fields):
    return pb.RegisterRequest(tools=[pb.Tool(name="a", **fields)])


def test_typed_defaults_are_the_manifests():
    blocker = pb.Reference(tool="a", same=[pb.ArgumentPair(argument="id")])
    request = typed(blocked_by=[blocker], data='{"rerun": "disabled"}')
    assert load_request(request) == load("{name: a, blockedBy: {tool: a, same: id}, rerun: no}")


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (pb.RegisterRequest(), "no tools"),
        (pb.RegisterRequest(manifest="name: a", mode=pb.MODE_SHADOW), "not both"),
        (pb.RegisterRequest(tools=[pb.Tool(name="a")], mode=9), "mode: expected"),
        (typed(rerun=9), "rerun: expected"),
        (typed(max_runs=0), "maxRuns"),
        (typed(valid_for=Duration()), "above zero"),
        (typed(prerequisites=[pb.Prerequisite()]), "nothing could meet this 'anyOf'"),
        (typed(limits=[pb.Limit(name="b", max="1")] * 2), "'b' is given twice"),
        (typed(limits=[pb.Limit(max="1")]), "a name cannot be empty"),
        (typed(limits=[pb.Limit(name="b", max="1", scope=9)]), "scope: expected"),
        (typed(keep=[pb.Keep(name="b")]), "needs 'value'"),
        (typed(require=[pb.Condition()]), "needs 'that'"),
        (typed(needs_approval=True, needs_approval_when="args.n > 1"), "given twice"),
        (typed(operator_within=Duration()), "needsApproval.within: a duration must be above zero"),
        (typed(data="{"), "data: line 1"),
        (typed(data="[]"), "expected a JSON object"),
        (typed(data='{"maxRun": 1}'), "did you mean 'maxRuns'"),
        (typed(data='{"maxRuns": 5}', max_runs=1), "given twice"),
        (pb.RegisterRequest(tools=[pb.Tool.FromString(b"\n\x01a\xf8\x07\x01")]), "later version"),
    ],
)
def test_bad_typed_requests(message, expected):
    with pytest.raises(ManifestError, match=expected):
        load_request(message)
