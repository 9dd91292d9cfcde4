"""The service has a protobuf codec of its own. The protobuf library says what is right.

Each request goes as odd bytes to the service, and as the library read them to an engine of its own.
"""

import re
import tracemalloc
from random import Random

import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from msgspec import UNSET

from tests.contract.model.comparison import attempt
from tests.unit.core.scrambling import BYTES, damaged, scrambled
from toollatch.api.interface import checked_batch
from toollatch.bounds import MAX_VALUES
from toollatch.codec._codec import decode_answer, encode_batch, encode_request
from toollatch.core._core import Admit, Call, Delete, History, Query, Record, Reset
from toollatch.core.answers import HistoryPage, Recorded, Run, Verdict
from toollatch.core.kinds import Outcome, Reason
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument, LatchError, error_of
from toollatch.manifest import load
from toollatch.v1 import latch_pb2 as pb
from toollatch_sidecar.service._service import Service
from toollatch_sidecar.service.handlers import SERVICE
from toollatch_sidecar.transport._transport import method_table

LONG = "long " * 60  # so that lengths take two bytes
TOOLS = [
    {"name": "a", "rerun": "allowedWithDifferentParameters", "requiredBeforeFinish": True},
    {"name": "é😀", "prerequisites": ["a", LONG.strip()], "needsApproval": True},
    {"name": LONG.strip(), "maxRuns": 2},
    {"name": "b", "needsApproval": True, "blockedBy": [LONG.strip()]},
]
TOOLSETS = {
    "default": load(TOOLS).rules,
    "shadow": load({"tools": TOOLS, "mode": "shadow"}).rules,
    "open": load({"tools": TOOLS, "unlisted": "allow"}).rules,
    # A reply over 16 KB has lengths of three bytes.
    "wide": load(
        [*TOOLS, *({"name": f"{i}{LONG}x", "prerequisites": "a"} for i in range(60))]
    ).rules,
}


def random_message(random, kind, runs):
    def call():
        return pb.Call(
            tool=random.choice([tool["name"] for tool in TOOLS] * 2 + ["other", ""]),
            arguments=random.choice(["", '{"n": 1}', f'{{"é": "{LONG}"}}', "["]),
            approved=random.random() < 0.5,
        )

    if kind == "Batch":
        kinds = random.choices(["Query", "Admit", "Record"], k=random.randint(0, 4))
        operations = [{kind.lower(): random_message(random, kind, runs)} for kind in kinds]
        return pb.BatchRequest(operations=operations + [{}] * (random.random() < 0.1))
    names = {
        "toolset": random.choice([*TOOLSETS, "", "", "shadow", "missing"]),
        "conversation": random.choice(["one", "two", "é" * 256] * 4 + ["", "é" * 256 + "x"]),
    }
    request_id = random.choice(["", "", "again"])
    if kind == "Query":
        return pb.QueryRequest(**names, explain=random.random() < 0.5)
    if kind == "Admit":
        calls = [call() for _ in range(random.randint(0, 3))]
        dry_run = random.random() < 0.3
        return pb.AdmitRequest(**names, calls=calls, request_id=request_id, dry_run=dry_run)
    subject = random.choice([{"call": call()}] * 4 + [{"run": "no such run"}, {"run": ""}, {}])
    if runs and random.random() < 0.4:
        names["toolset"], names["conversation"], run = random.choice(runs[-8:])
        subject = {"run": run}
    outcome = random.choice([1, 1, 1, 2, 3] * 3 + [0, 4, -1, 257])
    return pb.RecordRequest(**names, **subject, outcome=outcome, request_id=request_id)


def parsed(message_type, encoded):
    try:
        return message_type.FromString(encoded)
    except DecodeError:
        return None


class Twins:
    """A service, and an engine that is to give the same answers but for its runs' ids and keys."""

    def __init__(self, service, engine):
        self.methods = method_table(service)
        self.engine = engine
        self.twin_of = {"": ""}
        self.runs = []

    async def send(self, kind, request):
        try:
            reply = self.methods[f"/{SERVICE}/{kind}"](request)
            reply = reply if isinstance(reply, bytes) else await reply
        except LatchError as error:
            return error
        response = getattr(pb, f"{kind}Response").FromString(reply)
        size = response.ByteSize()
        response.DiscardUnknownFields()
        assert response.ByteSize() == size, "the reply has a field that the contract lacks"
        return response

    async def check(self, kind, encoded):
        """Whether the library could read the request."""
        response = await self.send(kind, encoded)
        # A batch is read an operation at a time, so that a damaged one fails alone.
        message = parsed(Empty if kind == "Batch" else getattr(pb, f"{kind}Request"), encoded)
        if kind != "Batch" or message is None:
            self.compare(message, response)
            return message is not None
        assert isinstance(response, pb.BatchResponse), encoded
        operations = [
            parsed(pb.Operation, field.data)
            for field in UnknownFieldSet(message)
            if (field.field_number, field.wire_type) == (1, BYTES)
        ]
        for operation, result in zip(operations, response.results, strict=True):
            answer = getattr(result, result.WhichOneof("kind"))
            if isinstance(answer, pb.Error):
                answer = error_of(answer.code, answer.message)
            which = operation and operation.WhichOneof("kind")
            self.compare(which and getattr(operation, which), answer)
        return None not in operations

    def compare(self, message, response):
        expected = attempt(lambda m: self.engine.execute(self.request_of(m)), message)
        if isinstance(expected, LatchError):
            assert type(response) is type(expected), message
            assert str(response)
            return
        assert not isinstance(response, LatchError), message
        if isinstance(message, pb.AdmitRequest):
            for verdict, twin in zip(response.verdicts, expected, strict=True):
                self.swap_run(message, verdict, twin.run)
                verdict.key = verdict.key and twin.key
        elif isinstance(message, pb.RecordRequest):
            self.swap_run(message, response, expected.run)
        request = self.request_of(message)
        assert decode_answer(request, response.SerializeToString()) == expected, message

    def swap_run(self, message, answer, twin):
        if answer.run not in self.twin_of:
            self.twin_of[answer.run] = twin
            self.runs.append((message.toolset, message.conversation, answer.run))
        answer.run = self.twin_of[answer.run]

    def request_of(self, message):
        def call(message):
            return Call(
                message.tool,
                message.arguments,
                message.approved,
                message.validated,
                message.approver,
            )

        if message is None:
            raise InvalidArgument("unreadable, or an empty operation")
        names = message.toolset, message.conversation
        if isinstance(message, pb.QueryRequest):
            return Query(*names, message.explain, message.context)
        if isinstance(message, pb.AdmitRequest):
            return Admit(
                *names,
                map(call, message.calls),
                message.request_id,
                message.dry_run,
                message.context,
            )
        subject = self.twin_of.get(message.run, re.sub(r"\w", "x", message.run))
        if message.HasField("call"):
            subject = call(message.call)
        result = message.result if message.HasField("result") else UNSET
        about = message.context, result, message.arguments, message.validated
        return Record(*names, subject, message.outcome, message.request_id, *about)


@pytest.fixture
async def twins():
    engines = Engine(), Engine()
    for engine in engines:
        for name, rules in TOOLSETS.items():
            engine.register(name, rules)
    service = Service(engines[0])
    service.keep_up()
    yield Twins(service, engines[1])
    await service.close()


def messages_for(twins, count):
    random = Random(0)
    for _ in range(count):
        kind = random.choice(["Query", "Admit", "Record", "Batch"])
        yield random, kind, random_message(random, kind, twins.runs)


async def test_messages_as_the_library_writes_them(twins):
    for _, kind, message in messages_for(twins, 1000):
        assert await twins.check(kind, message.SerializeToString())


async def test_fields_reordered_repeated_padded_and_unknown(twins):
    for random, kind, message in messages_for(twins, 1500):
        assert await twins.check(kind, scrambled(message, random))


async def test_two_messages_in_a_row_are_merged(twins):
    for random, kind, message in messages_for(twins, 1000):
        second = random_message(random, kind, twins.runs)
        assert await twins.check(kind, message.SerializeToString() + second.SerializeToString())


async def test_messages_cut_short_at_every_byte(twins):
    readable = []
    for _, kind, message in messages_for(twins, 20):
        whole = message.SerializeToString()
        readable += [await twins.check(kind, whole[:end]) for end in range(len(whole))]
    assert 0 < sum(readable) < len(readable)


async def test_damaged_messages(twins):
    readable = [
        await twins.check(kind, damaged(scrambled(message, random), random))
        for random, kind, message in messages_for(twins, 3000)
    ]
    assert 100 < sum(readable) < len(readable) - 100


def test_a_client_writes_every_field_of_its_requests():
    call = {"tool": "é", "arguments": LONG, "approved": True, "validated": "{}", "approver": "ada"}
    call |= {"approval": "yes", "schema": "{}", "sends_key": True, "trace": "4bf9"}
    assert set(call) == set(pb.Call.DESCRIPTOR.fields_by_name)
    names = {"toolset": "t", "conversation": "c", "context": '{"user": 1}'}
    admit = {**names, "request_id": "r", "dry_run": True}
    record = {**names, "request_id": "r", "outcome": 2, "arguments": "a", "validated": "v"}
    requests, operations = zip(
        (Query(**names, explain=True), {"query": {**names, "explain": True}}),
        (Admit(**admit, calls=[Call(**call)] * 2), {"admit": {**admit, "calls": [call] * 2}}),
        (Record(**record, subject=Call(**call)), {"record": {**record, "call": call}}),
        (
            Record(**record, subject="1", result=""),
            {"record": {**record, "run": "1", "result": ""}},
        ),
        strict=True,
    )
    assert pb.BatchRequest.FromString(encode_batch(requests)) == pb.BatchRequest(
        operations=operations
    )


def test_a_client_reads_every_field_of_its_answers():
    refusal = Reason.PAUSED, ("a", "b"), "m", True, "r"
    verdict = Verdict("t", True, "1", *refusal, True, "0", "", "c", "k", True, "request")
    assert set(verdict.__struct_fields__) == set(pb.Verdict.DESCRIPTOR.fields_by_name)
    fields = {name: getattr(verdict, name) for name in verdict.__struct_fields__}
    reply = pb.RecordResponse(
        run="1", violation=fields, warnings=["w", "é"], outcome=3, retryable=True
    )
    recorded = decode_answer(Record("", "c", "1", 1), reply.SerializeToString())
    assert recorded == Recorded("1", verdict, ("w", "é"), Outcome.UNKNOWN, True)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (Reset, {"tools": ["a", "é"], "by": "ada", "note": LONG}),
        (Reset, {"all": True}),
        (Delete, {}),
        (History, {"page_size": 300, "page_token": "t"}),
    ],
)
def test_a_client_writes_the_rarer_requests(kind, fields):
    fields = {"toolset": "t", "conversation": "c", **fields}
    message = getattr(pb, f"{kind.__name__}Request")
    assert message.FromString(encode_request(kind(**fields))) == message(**fields)


def test_a_client_reads_a_history():
    ended = pb.Run(id="1", tool="a", outcome=2, age={"seconds": 2**32, "nanos": 5 * 10**8})
    newer = pb.Run(id="2", tool="b", outcome=99, reset=True, age={"nanos": -25 * 10**7})
    reply = pb.HistoryResponse(runs=[ended, newer], next_page_token="3").SerializeToString()
    runs = Run("1", "a", Outcome.FAILED, 2**32 + 0.5, False), Run("2", "b", None, -0.25, True)
    assert decode_answer(History("", "c"), reply) == HistoryPage(runs, "3")


def test_a_message_that_fails_half_way_leaks_nothing():
    request = Record("", "c", "1", 1)
    whole = pb.RecordResponse(run=LONG, violation={"tool": LONG}, warnings=[LONG, "é"])
    replies = [whole.SerializeToString(), whole.SerializeToString()[:-1] + b"x"]
    assert isinstance(attempt(lambda reply: decode_answer(request, reply), replies[1]), LatchError)
    tracemalloc.start()
    for reply in replies * 1000:
        attempt(lambda reply: decode_answer(request, reply), reply)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 100 * len(LONG)


def test_an_outcome_is_sent_although_what_goes_with_it_is_too_large():
    record = Record("t", "c", "1", 1, result="x" * (1 << 20), arguments="x" * (15 << 20))
    expected = pb.RecordRequest(toolset="t", conversation="c", run="1", outcome=1)
    assert pb.RecordRequest.FromString(encode_request(record)) == expected


async def test_a_batch_is_held_to_one_requests_limit_on_values(twins):
    call = Call("a", {"n": [0] * (MAX_VALUES // 2)})
    batch = [Admit("", "c", [call]), Record("", "c", call, 1)] * 2
    assert isinstance(await twins.send("Batch", encode_batch(batch[:1])), pb.BatchResponse)
    assert "fewer calls" in str(await twins.send("Batch", encode_batch(batch)))
    with pytest.raises(InvalidArgument, match="fewer calls"):
        checked_batch(batch)
