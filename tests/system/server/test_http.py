"""The HTTP listener, as curl, a Connect client and a browser meet it."""

import gzip
import json
import socket
from pathlib import Path
from uuid import uuid4

import jsonschema
import pytest
from connectrpc.client import ConnectClientSync
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from grpc_health.v1 import health_pb2  # noqa: F401 (it puts the service in the pool)

from tests.support.sidecar import PATIENCE, Sidecar
from tests.system.server.helpers import exchange, post, refusal_to_start, write_rules
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1 import operator_pb2  # noqa: F401 (as for health_pb2)
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.addresses import TcpAddress, UnixAddress
from toollatch_sidecar.transport.http.json_codec import MAX_MESSAGES, JsonCodec, method_at
from toollatch_sidecar.transport.http.origins import Origins
from toollatch_sidecar.transport.tokens import TokenCheck

LATCH = "/toollatch.v1.LatchService/"
RULES = """\
- {name: find, rerun: allowedWithDifferentParameters, validFor: 90s}
- {name: pay, rerun: disabled}
- {name: receipt, prerequisites: [pay], maxRuns: 3}
"""


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("http")
    options = ["--http-listen", "127.0.0.1:0", "--http-host", "Latch.Example"]
    with Sidecar(write_rules(folder, RULES), *options, state=folder / "state.db") as sidecar:
        yield sidecar
        assert sidecar.stop() == 0
        assert "Traceback" not in sidecar.log


@pytest.fixture
def chat():
    return {"conversation": uuid4().hex}


@pytest.fixture
def pay(chat):
    return chat | {"calls": [{"tool": "pay"}]}


def runs(sidecar, chat):
    return post(sidecar, "History", chat)[1]["runs"]


def test_an_agents_loop(sidecar, chat, pay):
    assert post(sidecar, "Query", chat)[1]["available"] == ["find", "pay"]
    [yes] = post(sidecar, "Admit", pay | {"request_id": "a"})[1]["verdicts"]
    assert yes["allowed"] is True
    assert post(sidecar, "Admit", pay | {"requestId": "a"})[1]["verdicts"][0]["replayed"] is True
    ended = chat | {"run": yes["run"], "outcome": "OUTCOME_SUCCEEDED", "result": {"paid": 1}}
    assert post(sidecar, "Record", ended)[1]["run"] == yes["run"]

    status, reply = post(sidecar, "Admit", pay)
    [no] = reply["verdicts"]
    assert (status, no["allowed"], no["run"], no["reason"]) == (200, False, "", "REASON_RUN_LIMIT")
    assert "result" not in no
    [run] = runs(sidecar, chat)
    assert (run["outcome"], run["reset"], run["age"][-1]) == ("OUTCOME_SUCCEEDED", False, "s")


def test_arguments_are_values_or_text_and_long_integers_stay_exact(sidecar, chat):
    def allowed(arguments):
        calls = [{"tool": "find", "arguments": arguments}]
        return post(sidecar, "Admit", chat | {"calls": calls})[1]["verdicts"][0]["allowed"]

    for number in (2**53, 2**64, 10**40):
        assert allowed({"id": number})
        assert allowed({"id": number + 1})
        assert not allowed(json.dumps({"id": number + 1}))
    assert not allowed([1])


def test_a_named_decision_and_a_schema(sidecar, chat):
    def reason(id, **details):
        calls = [{"tool": "find", "arguments": {"id": id}, **details}]
        return post(sidecar, "Admit", chat | {"calls": calls})[1]["verdicts"][0]["reason"]

    schema = {"properties": {"id": {"type": "string"}}}
    assert reason(7, approval="a", approved=True) == "REASON_UNSPECIFIED"
    assert reason(8, approval="a", approved=True) == "REASON_APPROVAL_NEEDED"
    assert reason(8, approval="b", approver="ana") == "REASON_APPROVAL_DENIED"
    assert reason("07") == "REASON_SAME_PARAMETERS"
    assert reason("07", schema=schema) == "REASON_UNSPECIFIED"


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (b'{"id": 100000000000000000001, "x": 1.10}', '{"id": 100000000000000000001, "x": 1.10}'),
        (b' "d\\u00e9j\\u00e0"', "déjà"),
        (b'""', ""),
        (b"false", "false"),
        (b"null", "null"),
    ],
)
def test_a_result_reaches_the_service_as_it_was_written(written, text):
    message = JsonCodec(method_at(f"{LATCH}Record")).request(b'{"result":%b}' % written)
    assert pb.RecordRequest.FromString(message) == pb.RecordRequest(result=text)


def test_every_field_has_a_type_that_the_json_codec_knows(sidecar):
    known = {"STRING", "BOOL", "INT32", "UINT32", "INT64", "ENUM", "MESSAGE"}
    known = {getattr(FieldDescriptor, f"TYPE_{name}") for name in known}
    described = json.loads(exchange(sidecar, "/openapi.json", method="GET").body)
    methods = map(method_at, described["paths"])
    messages = [each for method in methods for each in (method.input_type, method.output_type)]
    for message in messages:  # which grows
        assert not message.GetOptions().map_entry, message.full_name
        assert {field.type for field in message.fields} <= known, message.full_name
        messages += {field.message_type for field in message.fields} - {None, *messages}


def test_json_is_as_the_protobuf_library_has_it(sidecar, chat):
    """Also in a body large enough to be read in a thread, and to come in pieces."""
    described = post(sidecar, "Describe", {})[1]
    binary = exchange(sidecar, f"{LATCH}Describe", b"", {"content-type": "application/proto"})
    rules = pb.DescribeResponse.FromString(binary.body)
    assert json_format.ParseDict(described, pb.DescribeResponse()) == rules
    assert (described["tools"][0]["validFor"], described["tools"][2]["maxRuns"]) == ("90s", "3")

    rules.tools.extend(pb.Tool(name=f"{number:0500}") for number in range(1000))
    request = pb.RegisterRequest(toolset=chat["conversation"], tools=rules.tools)
    assert post(sidecar, "Register", json_format.MessageToDict(request))[0] == 200
    again = post(sidecar, "Describe", {"toolset": request.toolset})[1]
    assert again["tools"][:3] == described["tools"]
    assert len(again["tools"]) == 1003


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "truncated"),
        (b"[]", "Expected `object`"),
        (b'{"calls": [{"tool": "pay", "args": {}}]}', "unknown field `args`"),
        (b'{"calls": [{"tool": "pay", "approved": "no"}]}', "$.calls[0].approved"),
        (b'{"dryRun": true, "dry_run": false}', "both of its spellings"),
        (b'{"conversation": "\xff"}', "UTF-8"),
        (b'{"context": {"a": "\xff"}}', "UTF-8"),
        (b'{"context": {"a": NaN}}', "malformed"),
        (b'{"context": ' + b"[" * 2_000_000, "nested"),
        (b'{"calls": [' + b"{}," * MAX_MESSAGES + b"{}]}", "messages"),
        (b"{}" + b" " * (16 << 20), "16 MiB"),
        (b"{}", "conversation id is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(sidecar, body, cause):
    status, reply = post(sidecar, "Admit", body)
    assert (status, reply["code"]) == (400, "invalid_argument")
    assert cause in reply["message"]


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        ("Record", {"run": "r", "outcome": "succeeded"}, "OUTCOME_SUCCEEDED"),
        ("Record", {"run": "r", "outcome": 2**40}, "RecordRequest"),
        ("Record", {"run": "r", "call": {"tool": "pay"}, "outcome": 1}, "only one of run, call"),
        ("Reset", {"tools": [""] * 500_001}, "500,000 values"),
        ("History", {"pageSize": 2**40}, "HistoryRequest"),
    ],
)
def test_a_bad_field_is_refused_with_its_cause(sidecar, chat, name, fields, cause):
    status, reply = post(sidecar, name, chat | fields)
    assert status == 400
    assert cause in reply["message"]


def test_a_body_may_come_as_any_client_sends_it(sidecar, chat):
    body = json.dumps(chat).encode()
    plain = exchange(sidecar, f"{LATCH}Query", body).body
    for sent, headers in [
        (b"\xef\xbb\xbf" + body + b"\r\n", {"content-type": "Application/JSON; charset=utf-8"}),
        (gzip.compress(body), {"content-encoding": "gzip", "accept-encoding": "gzip"}),
        (body, {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}),
        (iter([body[:5], body[5:]]), {}),
    ]:
        assert exchange(sidecar, f"{LATCH}Query", sent, headers).body == plain


def test_a_body_is_bounded_as_it_is_read_and_as_it_is_inflated(sidecar):
    body = b"{}" + b" " * (32 << 20)
    status, reply = post(sidecar, "Query", body)
    assert (status, reply["code"]) == (429, "resource_exhausted")
    status, reply = post(sidecar, "Query", gzip.compress(body, 1), {"content-encoding": "gzip"})
    assert status == 400 and "16 MiB" in reply["message"]


@pytest.mark.parametrize("compress", [False, True])
def test_a_connect_client_speaks_binary(sidecar, chat, compress):
    class Binary:
        def name(self):
            return "proto"

        def encode(self, message):
            return message.SerializeToString()

        def decode(self, data, kind):
            return kind.FromString(bytes(data))

    method = MethodInfo(
        name="Query",
        service_name="toollatch.v1.LatchService",
        input=pb.QueryRequest,
        output=pb.QueryResponse,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    options = {"timeout_ms": PATIENCE * 1000} | ({} if compress else {"send_compression": None})
    with ConnectClientSync(f"http://{sidecar.http_address}", codec=Binary(), **options) as client:
        reply = client.execute_unary(request=pb.QueryRequest(**chat), method=method)
        assert reply.available == ["find", "pay"]
        with pytest.raises(ConnectError, match="no toolset") as caught:
            client.execute_unary(request=pb.QueryRequest(toolset="absent", **chat), method=method)
    assert caught.value.code == Code.NOT_FOUND


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "other.example"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "localhost.other.example"}, 403),
        ({"content-type": "text/plain"}, 415),
        ({"content-type": "text/plain; application/json"}, 415),
        ({"content-type": "application/x-www-form-urlencoded"}, 415),
        ({"content-type": "multipart/form-data; boundary=x"}, 415),
        ({"content-type": None}, 415),
        ({"connect-protocol-version": "2"}, 400),
        ({"connect-timeout-ms": "soon"}, 400),
        ({"content-encoding": "gzip"}, 400),
        ({"content-encoding": "br"}, 501),
    ],
    ids=str,
)
def test_refused_headers_change_nothing(sidecar, chat, pay, headers, status):
    assert post(sidecar, "Admit", pay, headers)[0] == status
    assert runs(sidecar, chat) == []


@pytest.mark.parametrize("host", ["localhost:8", "127.0.0.1:8", "[::1]:8", "latch.example"])
def test_a_page_of_its_own_origin_is_served(sidecar, chat, host):
    assert post(sidecar, "Query", chat, {"host": host, "origin": f"http://{host}"})[0] == 200


@pytest.mark.parametrize(
    ("address", "tokens", "host", "served"),
    [
        (TcpAddress("192.0.2.1", 80), None, b"192.0.2.1", True),
        (TcpAddress("192.0.2.1", 80), None, b"other.example", False),
        (TcpAddress("192.0.2.1", 80), TokenCheck([], ["o"]), b"other.example", False),
        (TcpAddress("192.0.2.1", 80), TokenCheck(["a"]), b"other.example", True),
        (TcpAddress("127.0.0.1", 80), TokenCheck(["a"]), b"192.0.2.1", False),
        (UnixAddress(Path("/socket")), None, b"other.example", True),
    ],
)
def test_where_the_host_is_checked(address, tokens, host, served):
    origins = Origins(address, Access(None, tokens, insecure=True), [])
    assert (origins.objection(host, None) is None) == served


def test_only_a_post_reaches_a_method(sidecar):
    for method in ("GET", "OPTIONS", "PUT"):
        response = exchange(sidecar, f"{LATCH}Query?encoding=json&message={{}}", method=method)
        assert (response.status, response.headers["access-control-allow-origin"]) == (405, None)
    assert exchange(sidecar, f"{LATCH}Absent").status == 404


def connect(sidecar):
    host, port = sidecar.http_address.split(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def test_a_request_that_is_cut_short_is_not_run(sidecar, chat):
    body = pb.AdmitRequest(**chat, calls=[pb.Call(tool="pay")]).SerializeToString()
    head = f"POST {LATCH}Admit HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/proto\r\n"
    with connect(sidecar) as sock:
        sock.sendall(f"{head}content-length: {len(body) + 2}\r\n\r\n".encode() + body)
        sock.shutdown(socket.SHUT_WR)
        assert sock.recv(100) == b""
    assert runs(sidecar, chat) == []


def test_endless_headers_end_the_connection(sidecar):
    with connect(sidecar) as sock, pytest.raises(ConnectionError):
        sock.sendall(b"GET / HTTP/1.1\r\n")
        for _ in range(64):
            sock.sendall(b"a: b\r\n" * 200_000)


def test_the_openapi_description_fits_the_contract_and_the_replies(sidecar, chat):
    response = exchange(sidecar, "/openapi.json", method="GET")
    assert "default-src 'self'" in response.headers["content-security-policy"]
    document = json.loads(response.body)
    for name in pb.DESCRIPTOR.services_by_name["LatchService"].methods_by_name:
        assert document["paths"][LATCH + name]["post"]["description"]
    for name, schema in document["components"]["schemas"].items():
        if name.startswith("toollatch."):
            fields = schema.get("properties", {}).values()
            assert schema["description"] and all(field["description"] for field in fields), name

    def check(part, value):
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": document["components"]})

    admit = chat | {"calls": [{"tool": "receipt", "arguments": {"a": 1}}, {"tool": "pay"}]}
    batch = {"operations": [{"admit": admit}, {"query": chat | {"explain": True}}, {}]}
    for name, request in [("Batch", batch), ("History", chat), ("Describe", {})]:
        operation = document["paths"][LATCH + name]["post"]
        check(operation["requestBody"], request)
        check(operation["responses"]["200"], post(sidecar, name, request)[1])
    with pytest.raises(jsonschema.ValidationError):
        check(operation["requestBody"], {"toolset": 1})


def test_it_does_not_face_the_network_unprotected():
    assert "--http-listen 0.0.0.0:0 faces" in refusal_to_start("--http-listen", "0.0.0.0:0")
