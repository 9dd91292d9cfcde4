"""Two kinds of caller, on every listener."""

import json

import grpc
import pytest
from google.protobuf.json_format import MessageToJson

from tests.support.sidecar import PATIENCE, PORTS, Sidecar, open_channel, toollatch
from tests.system.server.helpers import exchange, refusal_to_start, write_rules
from toollatch import Client, InvalidArgument, PermissionDenied
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1 import operator_pb2
from toollatch_sidecar.transport.tokens import TokenCheck

METHODS = set(pb.DESCRIPTOR.services_by_name["LatchService"].methods_by_name)
OPERATORS = {"Register", "Reset", "Delete"}
ADAS = "a-token:with-a-colon"
LISTENERS = [*PORTS, pytest.param("http_address", id="http")]


def serving(folder, env):
    (folder / "operator").write_text(f"operator\nada:{ADAS}\n")
    options = ["--operator-token-file", folder / "operator", "--http-listen", "0"]
    return Sidecar(write_rules(folder), *options, env=env)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("guarded"), {"TOOLLATCH_TOKEN": "agent"}) as sidecar:
        yield sidecar


@pytest.fixture(scope="module")
def open_to_agents(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("open"), {}) as sidecar:
        yield sidecar


def code_of(sidecar, listener, name, token):
    path = f"/toollatch.v1.LatchService/{name}"
    headers = {"authorization": f"Bearer {token}"} if token else {}
    if listener == "http_address":
        return json.loads(exchange(sidecar, path, b"{}", headers).body).get("code")
    with open_channel(getattr(sidecar, listener)) as channel:
        try:
            channel.unary_unary(path)(b"", PATIENCE, list(headers.items()))
        except grpc.RpcError as error:
            return error.code().name.lower()


def refused(sidecar, listener, token):
    codes = {name: code_of(sidecar, listener, name, token) for name in METHODS}
    return {
        n: code for n, code in codes.items() if code in ("unauthenticated", "permission_denied")
    }


@pytest.mark.parametrize("listener", LISTENERS)
def test_an_agents_token_does_only_an_agents_work(guarded, listener):
    assert refused(guarded, listener, "operator") == {}
    assert refused(guarded, listener, "agent") == dict.fromkeys(OPERATORS, "permission_denied")
    assert refused(guarded, listener, None) == dict.fromkeys(METHODS, "unauthenticated")


@pytest.mark.parametrize("listener", LISTENERS)
def test_an_operators_token_alone_leaves_agents_free(open_to_agents, listener):
    assert refused(open_to_agents, listener, "operator") == {}
    for token in (None, "wrong"):
        expected = dict.fromkeys(OPERATORS, "unauthenticated")
        assert refused(open_to_agents, listener, token) == expected


def test_every_method_of_the_operators_service_is_theirs():
    with pytest.raises(PermissionDenied):
        TokenCheck(["agent"], ["operator"])(b"Bearer agent", "/toollatch.v1.OperatorService/Any")


def test_a_command_says_that_it_needs_an_operator(guarded):
    def delete(token):
        return toollatch(
            "delete", "c", "--address", guarded.address, env={"TOOLLATCH_TOKEN": token}
        )

    assert delete("operator").returncode == 0
    result = delete("agent")
    assert (result.returncode, "needs an operator's" in result.stderr) == (2, True)


def test_settings_that_would_not_keep_them_apart_stop_the_start():
    operator = {"TOOLLATCH_OPERATOR_TOKEN": "same"}
    assert "its own" in refusal_to_start(env=operator | {"TOOLLATCH_TOKEN": "same"})
    assert "a token (--token-file" in refusal_to_start("--listen", "0.0.0.0:0", env=operator)


@pytest.mark.parametrize("listener", LISTENERS)
@pytest.mark.parametrize(
    ("token", "name"), [(ADAS, "ada"), (f"ada:{ADAS}", "ada"), ("operator", "claimed")]
)
def test_the_record_has_the_name_that_goes_with_a_token(guarded, listener, token, name):
    path, headers = "/toollatch.v1.OperatorService/Pause", {"authorization": f"Bearer {token}"}
    request = operator_pb2.PauseRequest(name="*", by="claimed", note="a drill")
    if listener == "http_address":
        assert exchange(guarded, path, MessageToJson(request).encode(), headers).status == 200
    else:
        with open_channel(getattr(guarded, listener)) as channel:
            channel.unary_unary(path)(request.SerializeToString(), PATIENCE, list(headers.items()))
    with Client(guarded.address, token="operator", timeout=PATIENCE) as client:
        described = client.unary("/toollatch.v1.LatchService/Describe", b"")
        client.operate("Resume", name="*")
    [pause] = pb.DescribeResponse.FromString(described).paused
    assert (pause.by, pause.note) == (name, "a drill")


def test_every_request_that_names_its_maker_is_signed():
    check = TokenCheck([], [f"ada:{ADAS}"])
    requests = {"LatchService/Reset": pb.ResetRequest}
    for name in ("Settle", "Free", "Decide", "Pause", "Resume"):
        requests[f"OperatorService/{name}"] = getattr(operator_pb2, f"{name}Request")
    for method, kind in requests.items():
        sign = check(f"Bearer {ADAS}".encode(), f"/toollatch.v1.{method}")
        claimed = kind(toolset="t", by="bob").SerializeToString()
        assert kind.FromString(sign(claimed)) == kind(toolset="t", by="ada")
        with pytest.raises(InvalidArgument):
            sign(claimed[:-1])


@pytest.mark.parametrize(
    ("agents", "operators", "cause"),
    [
        ([], ["old:secret"], "Put NAME: before"),
        ([], [":" + "secret" * 3], "Put NAME: before"),
        ([], ["ada:" + "secret" * 3, "bob:" + "secret" * 3], "the same token"),
        ([], ["ada:" + "secret" * 3, "secret" * 3], "the same token"),
        (["secret" * 3], ["ada:" + "secret" * 3], "both an agent's"),
    ],
)
def test_a_doubtful_line_is_refused_and_not_quoted(agents, operators, cause):
    with pytest.raises(InvalidArgument, match=cause) as raised:
        TokenCheck(agents, operators)
    assert "secret" not in str(raised.value)
