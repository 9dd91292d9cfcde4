"""Each limit, just under and just over, on both ports of a sidecar with capped memory."""

import json

import pytest

from tests.contract.service.stub import INVALID, status_of
from toollatch.v1 import latch_pb2 as pb

MIB = 1 << 20
LONGEST = "é" * 256
PAY = pb.Call(tool="pay")


def manifest(names, **rules):
    return json.dumps([{"name": name, **rules} for name in names])


def test_request_size(stub):
    def padded_to(size):
        def request(padding):
            return stub.request("Admit", calls=[pb.Call(tool="pay", arguments=" " * padding)])

        return request(2 * size - request(size).ByteSize()).SerializeToString()

    code, text = status_of(stub.send_bytes, "Admit", padded_to(16 * MIB + 1))
    assert code == INVALID
    assert "16 MiB" in text
    reply = pb.AdmitResponse.FromString(stub.send_bytes("Admit", padded_to(16 * MIB)))
    assert reply.verdicts[0].allowed


def test_tool_count(stub):
    names = [f"t{number}" for number in range(10_001)]
    stub.Register(manifest=manifest(names[:-1]))
    assert status_of(stub.Register, manifest=manifest(names))[0] == INVALID
    assert status_of(stub.Register, tools=[pb.Tool(name=name) for name in names])[0] == INVALID
    assert stub.Query().available == names[:-1]


def test_name_length(stub, subtests):
    uses = {
        "toolset": lambda name: stub.Register(toolset=name, manifest="[{name: a}]"),
        "conversation": lambda name: stub.Query(conversation=name),
        "conversation, deleted": lambda name: stub.Delete(conversation=name),
        "request id": lambda name: stub.verdict("pay", request_id=name),
        "tool, called": stub.verdict,
        "tool": lambda name: stub.Register(manifest=manifest([name])),
        "tool, recorded": lambda name: stub.Record(call=pb.Call(tool=name), outcome=1),
        "tool, reset": lambda name: stub.Reset(tools=[name]),
    }
    for what, use in uses.items():
        with subtests.test(what):
            use(LONGEST)
            code, text = status_of(use, LONGEST + "x")
            assert code == INVALID
            assert "512" in text


def test_calls_and_operations(stub):
    query, half = stub.operation("Query"), stub.operation("Admit", calls=[PAY] * 512)
    assert status_of(stub.Admit, calls=[PAY] * 1025)[0] == INVALID
    assert status_of(stub.Batch, operations=[query] * 1025)[0] == INVALID
    assert status_of(stub.Batch, operations=[half, half, query])[0] == INVALID
    assert not stub.History().runs

    assert len(stub.Admit(calls=[PAY] * 1024).verdicts) == 1024
    assert len(stub.Batch(operations=[query] * 1024).results) == 1024
    assert [len(r.admit.verdicts) for r in stub.Batch(operations=[half] * 2).results] == [512] * 2


@pytest.mark.parametrize(("method", "field"), [("Admit", b"\x1a"), ("Batch", b"\x0a")])
def test_millions_of_empty_items_are_refused_within_the_memory_cap(stub, method, field):
    names = stub.request(method).SerializeToString()
    assert status_of(stub.send_bytes, method, names + (field + b"\x00") * 8_000_000)[0] == INVALID


def test_millions_of_values_are_refused_unparsed(stub):
    def holding(count):
        return json.dumps([{"name": "a", "data": [0] * count}])

    stub.Register(manifest=holding(499_000))
    for method, request in [
        ("Register", stub.request("Register", manifest=holding(501_000)).SerializeToString()),
        ("Register", stub.request("Register", manifest="- 0\n" * 501_000).SerializeToString()),
        ("Register", b"\x1a\x80\x80\x80\x04" + b"\x12\x00" * (4 * MIB)),  # one tool's prerequisites
        ("Reset", b"\x1a\x00" * 8_000_000),
    ]:
        code, text = status_of(stub.send_bytes, method, request)
        assert (code, "over 500,000" in text) == (INVALID, True)


def test_a_batch_keeps_its_order_across_rounds(stub):
    calls = [pb.Call(tool="find", arguments=f'{{"n": {number % 700}}}') for number in range(1024)]
    reply = stub.Batch(operations=[stub.operation("Admit", calls=[call]) for call in calls])
    assert [r.admit.verdicts[0].allowed for r in reply.results] == [True] * 700 + [False] * 324


def test_operations_past_the_reply_cap_are_not_run(stub):
    names = [f"{number:0500}" for number in range(200)]  # about 100 KB a Query
    stub.Register(manifest=manifest(["pay", *names], rerun="disabled"))
    query, admit = stub.operation("Query"), stub.operation("Admit", calls=[PAY])

    over = stub.Batch(operations=[*[query] * 1023, admit])
    kinds = [result.WhichOneof("kind") for result in over.results]
    answered = kinds.count("query")
    assert kinds == ["query"] * answered + ["error"] * (1024 - answered)
    assert 3.5 * MIB < over.ByteSize() <= 4 * MIB  # so a client with default settings gets it
    assert not stub.History().runs

    under = stub.Batch(operations=[*[query] * 40, admit])
    assert under.results[-1].admit.verdicts[0].allowed


@pytest.mark.parametrize("letter", ["x", "é", "😀"])
def test_status_text_is_cut_to_fit_a_trailer(stub, letter):
    names = [f"{letter * 100}{number}" for number in range(300)]
    code, text = status_of(stub.Register, manifest=manifest(names, rerun="sometimes"))
    assert code == INVALID
    assert len(text.encode()) <= 4096
    assert text.rstrip(".").endswith("more")


def test_yaml_aliases_count_once_expanded(stub):
    def repeated(copies):
        return f"- {{name: a, text: &x {'x' * (MIB - 100)}, copies: [{'*x, ' * (copies - 1)}]}}"

    stub.Register(manifest=repeated(16))
    assert status_of(stub.Register, manifest=repeated(17))[0] == INVALID


@pytest.mark.parametrize(
    "level", ["l{n}: &l{n} [{aliases}]", "l{n}: &l{n} {{<<: [{aliases}]}}"], ids=["list", "merge"]
)
def test_a_yaml_bomb_is_refused(stub, level):
    levels = [level.format(n=n, aliases=f"*l{n - 1}, " * 9) for n in range(1, 30)]
    bomb = "\n".join(["name: a", "l0: &l0 {a: b}", *levels])
    assert status_of(stub.Register, manifest=bomb)[0] == INVALID
    assert stub.Query().available == ["find", "pay"]


@pytest.mark.parametrize("text", ["[" * 200_000, "- " * 200_000, "&a [*a]"], ids=lambda t: t[:4])
def test_an_endless_manifest_is_refused(stub, text):
    assert status_of(stub.Register, manifest=text)[0] == INVALID


def test_argument_limits(stub, subtests):
    def nested(depth):
        return '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    def keys(count):
        return json.dumps(dict.fromkeys(range(count)))

    limits = {
        "nesting": (nested(128), nested(129), nested(1_000_000)),
        "keys": (keys(1024), keys(1025)),
        "double": ('{"a": 1.7976931348623157e308}', '{"a": 1.8e308}'),
        "digits": (f'{{"a": {"9" * 4300}}}', *(f'{{"a": {"9" * n}}}' for n in (4301, MIB))),
        "surrogates": (r'{"a": "\ud83d\ude00"}', r'{"a": "\ud83d"}', r'{"\ude00": 1}'),
    }
    for what, (under, *over) in limits.items():
        with subtests.test(what):
            assert stub.verdict("find", under).allowed
            assert {stub.verdict("find", text).reason for text in over} == {pb.REASON_BAD_ARGUMENTS}
