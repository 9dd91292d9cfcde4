"""The operators' commands, against a real sidecar that has an operator's token."""

import csv
import io
import json
from contextlib import closing
from http.client import HTTPConnection

import grpc
import pytest
from click.testing import CliRunner
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from tests.support.sidecar import PORTS, Sidecar, open_channel
from toollatch import Call, Client, Outcome
from toollatch.v1 import operator_pb2
from toollatch_sidecar.cli.group import group

TOOLS = [
    {
        "name": "pay",
        "show": ["order", "amount"],
        "needsApproval": True,
        "limits": {
            "daily": {"max": 100, "sum": "args.amount", "per": ["args.user"], "scope": "toolset"}
        },
    }
]
SERVICE = operator_pb2.DESCRIPTOR.services_by_name["OperatorService"]
ORDER = 2**64 + 1


@pytest.fixture(scope="module")
def sidecar():
    tokens = {"TOOLLATCH_TOKEN": "agent", "TOOLLATCH_OPERATOR_TOKEN": "operator"}
    with Sidecar("--http-listen", "127.0.0.1:0", env=tokens) as sidecar:
        yield sidecar


@pytest.fixture
def client(sidecar, request):
    with Client(sidecar.address, toolset=request.node.name, token="operator", timeout=60) as client:
        client.register(TOOLS)
        yield client


@pytest.fixture
def run(client):
    def run(*args, code=0, token="operator"):
        where = ["--address", client.address, "--toolset", client.toolset, "--timeout", "60"]
        result = CliRunner().invoke(group, [*args, *where], env={"TOOLLATCH_TOKEN": token})
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in args and not code else result

    return run


def pay(client, id, outcome=Outcome.UNKNOWN, approver="desk 4"):
    chat = client.conversation(id)
    arguments = {"order": ORDER, "amount": 12.5, "user": "u1", "card": "4111"}
    verdict = chat.admit("pay", arguments, approved=True, approver=approver)
    return chat.record(verdict.run, outcome).run


def test_a_doubtful_run_is_found_and_settled(client, run):
    pay(client, "fine", Outcome.SUCCEEDED)
    doubtful = pay(client, "c")
    [found] = run("runs", "--outcome", "unknown", "--since", "1h", "--json")["runs"]
    assert (found["conversation"], found["run"], found["approver"]) == ("c", doubtful, "desk 4")
    assert found["shown"] == {"order": ORDER, "amount": 12.5}
    assert run("usage", "pay.daily", "u1", "--json")["counts"][0]["used"] == "25"

    assert "--note" in run("settle", "c", doubtful, "failed", code=2).stderr
    run("settle", "c", doubtful, "failed", "--note", "no charge\x1b[2J", "--by", "support")
    assert "No runs" in run("runs", "--outcome", "unknown").stdout
    listed = run("runs", "--shown", f"order={ORDER}", "--outcome", "failed").stdout
    assert "approved by desk 4, settled by support: no charge\\x1b[2J" in listed
    assert "12.5  100" in run("usage").stdout
    assert "already" in run("settle", "c", doubtful, "succeeded", "--note", "x", code=2).stderr
    assert "not recorded" in run("settle", "c", doubtful, "failed", "--note", "x").stderr


def test_a_count_is_freed_only_with_a_note(client, run):
    pay(client, "c")
    run("usage", "pay.daily", "u1", "--free", code=2)
    assert "no count for that exact value" in run("usage", "pay.daily", "U1").stderr
    stale = run("usage", "pay.daily", "u1", "--free", "--note", "x", "--seen", "10", code=2)
    assert "has changed" in stale.stderr
    assert "Freed 12.5" in run("usage", "pay.daily", "u1", "--free", "--note", "goodwill").stdout
    assert "Nothing" in run("usage", "pay.daily", "u1", "--free", "--note", "again").stdout
    assert ": goodwill" in run("usage", "pay.daily", "u1").stdout
    *_, freed = map(json.loads, run("export").stdout.splitlines())
    assert (freed["kind"], freed["amount"], freed["note"]) == ("free", "12.5", "goodwill")


def test_refusals_are_listed_and_history_points_to_them(client, run):
    client.conversation("c").admit_all([Call("pay", {"order": 7, "amount": 101, "user": 1})] * 22)
    client.conversation("d").admit("pay", approval="ask-1", approver="desk 4")
    assert "see toollatch refusals" in run("history", "c").stdout
    last = run("refusals", "--reason", "limit_reached").stdout.splitlines()[-1]
    assert "order=7, wanted 101 with 0 of 100 used, 2 more after it" in last
    [no] = run("refusals", "--conversation", "d", "--json")["refusals"]
    assert (no["reason"], no["approver"]) == ("APPROVAL_DENIED", "desk 4")


def test_a_reset_warns_of_a_run_in_doubt(client, run):
    doubtful = pay(client, "c")
    assert f"run {doubtful} of pay may have happened" in run("reset", "c", "--all").stderr


def test_a_reset_of_a_group_warns_of_its_members_runs_in_doubt(client, run):
    client.register([*TOOLS, {"name": "money", "covers": ["pay"], "maxRuns": 1}, {"name": "look"}])
    doubtful = pay(client, "c")
    assert run("reset", "c", "look").stderr == ""
    assert f"run {doubtful} of pay may have happened" in run("reset", "c", "money").stderr


def test_listings_go_on_from_a_token(client, run):
    for id in "abc":
        pay(client, id)
    for command, key in ("conversations", "id"), ("runs", "conversation"):
        first = run(command, "--limit", "2", "--json")
        rest = run(command, "--page-token", first["next_page_token"], "--json")
        assert [item[key] for item in first[command] + rest[command]] == list("cba")
        assert rest["next_page_token"] == ""
    assert "--page-token" in run("conversations", "--limit", "1").stderr
    first = run("export", "--format", "csv", "--limit", "2")
    rest = run("export", "--format", "csv", "--page-token", first.stderr.split()[-1])
    assert first.stdout + rest.stdout == run("export", "--format", "csv").stdout


def test_csv_cells_stay_text(client, run):
    risky = ["=1+1", " @SUM(A1)", "-2", "+3", "\tx", "'quoted", "007", "1234567890123456789", "1e5"]
    plain = ['a,"b"\nc', "é", "42"]
    for id in risky + plain:
        client.conversation(id).admit_all([Call("pay", {"card": "4111"})])
    exported = run("export", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(exported, newline="")))
    assert {row["conversation"] for row in rows} == {*(f"'{id}" for id in risky), *plain}
    assert {row["kind"] for row in rows} == {"refusal"} and "card" not in exported


def test_an_export_has_one_format(run):
    assert "not both" in run("export", "--json", "--format", "csv", code=2).stderr


@pytest.mark.parametrize("option", [("--since", "soon"), ("--tool", ""), ("--limit", "-1")])
def test_a_bad_filter_is_an_error(run, option):
    assert option[0] in run("runs", *option, code=2).stderr


@pytest.mark.parametrize("port", PORTS)
def test_an_agent_may_call_no_method(sidecar, port, run):
    with open_channel(getattr(sidecar, port)) as channel:
        for method in SERVICE.methods:
            call = channel.unary_unary(f"/{SERVICE.full_name}/{method.name}")
            with pytest.raises(grpc.RpcError) as refused:
                call(b"", metadata=[("authorization", "Bearer agent")])
            assert refused.value.code() == grpc.StatusCode.PERMISSION_DENIED
    assert "operator" in run("export", token="agent", code=2).stderr


def test_http_describes_each_method_and_keeps_it_for_operators(sidecar):
    def send(method, path, token=""):
        connection = HTTPConnection(sidecar.http_address)
        headers = {"content-type": "application/json", "authorization": f"Bearer {token}"}
        with closing(connection):
            connection.request(method, path, "{}", headers)
            return (response := connection.getresponse()).status, response.read()

    described = json.loads(send("GET", "/openapi.json")[1])["paths"]
    for method in SERVICE.methods:
        path = f"/{SERVICE.full_name}/{method.name}"
        assert described[path]["post"]["description"]
        assert send("POST", path, "agent")[0] == 403
    assert send("POST", f"/{SERVICE.full_name}/ListToolsets", "operator")[0] == 200
    assert send("GET", "/")[0] == send("GET", "/console/main.js")[0] == 200


def test_reflection_describes_the_service():
    with Sidecar() as sidecar, open_channel(sidecar.address) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert SERVICE.full_name in database.get_services()
        reflected = DescriptorPool(database).FindServiceByName(SERVICE.full_name)
        assert [m.name for m in reflected.methods] == [m.name for m in SERVICE.methods]


def test_an_argument_that_is_not_utf8_is_an_error(run):
    assert "not valid utf-8" in run("runs", "--shown", "\udcff", code=2).stderr


WIRE = {"name": "wire", "show": ["to", "context.user"], "needsApproval": {"by": "operator"}}


def test_an_approver_sees_every_argument_with_nothing_hidden(client, run):
    client.register([WIRE])
    chat = client.conversation("c", context={"user": "ada"})
    arguments = {"to": "Zoë\u202e\u3164\ufe0f\U000e0041", "memo\u200b": "a\n\x1b[2J\\u202e"}
    id = chat.admit("wire", arguments).approval
    listed = run("approvals").stdout
    assert 'to = "Zoë\\u202e\\u3164\\ufe0f\\udb40\\udc41"\n' in listed
    assert 'memo\\u200b = "a\\n\\u001b[2J\\\\u202e"\n' in listed
    assert 'context.user = "ada"' in listed and listed.count("to = ") == 1
    [request] = run("approvals", "--json")["approvals"]
    assert (request["id"], request["arguments"]) == (id, arguments)

    assert "operator" in run("approve", id, token="agent", code=2).stderr
    run("approve", id, "--by", "ana")
    run("deny", id, "--note", "too late", code=2)
    assert chat.admit("wire", arguments)
    assert "approved by ana" in run("runs").stdout
    [decision] = [line for line in run("export").stdout.splitlines() if '"decision"' in line]
    assert json.loads(decision).items() >= {"approval": id, "approved": True, "by": "ana"}.items()
    assert "memo" not in run("export").stdout


def test_a_denial_tells_the_model_its_note(client, run):
    client.register([WIRE])
    id = run("admit", "c", "wire", "{}", code=1).stdout.split("Approval: ")[1].split()[0]
    assert "--note" in run("deny", id, code=2).stderr
    run("deny", id, "--note", "not ours")
    assert "not ours" in run("admit", "c", "wire", "{}", code=1).stdout


def test_describe_and_resume_say_what_is_paused(client, run):
    run("pause", "--note", "x", code=2)
    assert "pya" in run("pause", "pya", "--note", "x", code=2).stderr
    run("pause", "pay", "--note", "double charges", "--by", "ana")
    run("pause", "--all", "--note", "to be safe")
    assert "PAUSED" in run("admit", "c", "pay", code=1).stdout
    assert "by ana: double charges" in run("describe", token="agent").stderr
    assert "pay is paused" in run("resume", "--all").stderr
    assert run("resume", "pay", "--json")["paused"] == []
    assert run("describe").stderr == ""


def test_a_run_is_found_by_its_key_and_its_count_corrected(client, run):
    daily = TOOLS[0]["limits"]["daily"] | {"actual": "result.paid"}
    client.register([{"name": "pay", "idempotentFor": "1h", "limits": {"daily": daily}}])
    arguments = '{"amount": 10, "user": "u1"}'
    pay(client, "other", Outcome.FAILED)
    for _ in range(2):
        verdict = run("admit", "c", "pay", arguments, "--sends-key", "--json")
        run("record", "c", "--run", verdict["run"], "--outcome", "unknown")
    [found] = run("runs", "--key", f" {verdict['key'].upper()}", "--json")["runs"]
    assert (found["run"], found["key"], found["tries"]) == (verdict["run"], verdict["key"], 2)

    report = "--result", '{"paid": 12}', "--arguments", arguments
    run("settle", "c", found["run"], "succeeded", "--note", "ledger", *report)
    count = "usage", "pay.daily", "u1"
    assert (
        "has changed" in run(*count, "--adjust", "-2", "--note", "x", "--seen", "10", code=2).stderr
    )
    run(*count, "--adjust", "-2", "--free", "--note", "x", code=2)
    run(*count, "--adjust", "-2.5", "--note", "part refund", "--seen", "12")
    assert run(*count, "--json")["counts"][0]["used"] == "9.5"
    assert "adjusted by -2.5 on" in run(*count).stdout
