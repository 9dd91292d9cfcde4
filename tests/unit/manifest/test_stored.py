"""Rules as a store keeps them, across releases."""

import json
import re

import msgspec
import pytest

from toollatch.codec.typed import describe_response, load_request, rules_of
from toollatch.manifest import ManifestError, as_document, load
from toollatch.rules import Rules, Tool
from toollatch.v1 import latch_pb2 as pb

# As release 0.1.0 stored a tool that has the keys in DATA.
STORED = (
    b'{"tools":[{"name":"pay","prerequisites":[],"rerun":"allowed","blocked_by'
    b'":[{"tool":"pay","same":[["n","n"]]}],"max_runs":null,"compare_parameter'
    b's":[],"ignore_parameters":[],"rerun_after":[],"rerun_window":null,"undon'
    b'e_by":[],"valid_for":null,"needs_approval":true,"event":false,"required_'
    b'before_finish":false,"required_after":[],"long_running":false,"data":"{\\'
    b'"asData\\":1,\\"failWhen\\":\\"x\\",\\"limits\\":{\\"rpm\\":60},\\"require\\":[\\"ar'
    b'gs.n > 0\\"],\\"show\\":[\\"n\\"]}"}],"unlisted_allowed":false,"shadow":false'
    b',"lease":900.0}'
)
REVISION = "5736bad6be2c9908"
DATA = {
    "limits": {"rpm": 60},
    "require": ["args.n > 0"],
    "show": ["n"],
    "failWhen": "x",
    "asData": 1,
}


def test_what_the_first_release_stored_keeps_its_bytes_and_its_data():
    rules = Rules.decode(STORED)
    assert (rules.encode(), rules.revision) == (STORED, REVISION)
    assert json.loads(rules.tools[0].data) == DATA


def test_its_data_stays_data_on_every_way_out_and_back():
    rules = Rules.decode(STORED)
    described = describe_response(rules)
    assert json.loads(described.tools[0].data) == DATA
    assert not (described.tools[0].require or described.tools[0].show)
    assert rules_of(described) == rules
    assert load(json.dumps(as_document(rules))).rules == rules
    assert load_request(pb.RegisterRequest(tools=described.tools), rules).rules == rules


def test_elsewhere_those_keys_are_reserved():
    request = pb.RegisterRequest(tools=describe_response(Rules.decode(STORED)).tools)
    with pytest.raises(ManifestError, match=r"limits\.rpm"):
        load_request(request)


@pytest.mark.parametrize(
    "keys",
    [
        "require: args.n > 0",
        "needsApproval: args.n > 0",
        "keep: {n: args.n}",
        "failsWhen: result == 0",
        "limits: {n: {max: 1}}",
        "covers: b",
        "keepResult: true",
        "show: n",
    ],
)
def test_a_new_key_is_stored_where_the_first_release_finds_no_tools(keys):
    rules = load(f"[{{name: b}}, {{name: a, {keys}}}]").rules
    assert "tools" not in json.loads(rules.encode())
    decoded = Rules.decode(rules.encode())
    assert (decoded, decoded.revision) == (rules, rules.revision)


def test_a_key_of_a_later_release_is_refused_at_every_level():
    stored = load("""
        - {name: b}
        - {name: a, blockedBy: b, require: args.n > 0, keep: {n: args.n}, limits: {n: {max: 1}}}
    """).rules.encode()
    for encoded in (stored, Rules((Tool("a"),)).encode()):
        for end in re.finditer(rb"(?<!{)}", encoded):
            with pytest.raises(msgspec.ValidationError, match="unknown field `later`"):
                Rules.decode(encoded[: end.start()] + b',"later":1' + encoded[end.start() :])
    with pytest.raises(msgspec.ValidationError):
        Rules.decode(stored.replace(b'"format":2', b'"format":4'))


@pytest.mark.parametrize(
    ("keys", "format"),
    [
        ("limits: {n: {max: 1, startAfresh: true}}", 2),
        ("limits: {n: {max: 1, startAfresh: 2027-01-04}}", 3),
        ("readOnly: true", 3),
    ],
)
def test_only_what_release_0_2_cannot_read_is_in_format_3(keys, format):
    rules = load(f"[{{name: a, {keys}}}]").rules
    assert json.loads(rules.encode())["format"] == format
    assert Rules.decode(rules.encode()) == rules
