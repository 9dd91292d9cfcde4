"""Each method as a generated stub sees it, on both ports."""

import re

import grpc
from google.protobuf.duration_pb2 import Duration

from tests.contract.service.stub import INVALID, NOT_FOUND, status_of
from toollatch.v1 import latch_pb2 as pb

PAY = pb.Call(tool="pay")
SUCCEEDED = pb.OUTCOME_SUCCEEDED
EVERY_RULE = """
unlisted: allow
mode: shadow
lease: 90s
tools:
  - {name: turn, event: true}
  - {name: read, validFor: 30m, undoneBy: [turn], ignoreParameters: [trace],
     rerun: allowedWithDifferentParameters, rerunAfter: [turn]}
  - name: write
    description: Writes.
    prerequisites: [{anyOf: [turn, {tool: read, same: {path: file}}]}]
    blockedBy: [close]
    rerun: allowedWithDifferentParameters
    compareParameters: [path]
    maxRuns: 3
    rerunWindow: 1.5
    needsApproval: true
    isLongRunningTool: true
  - {name: close, rerun: disabled, requiredBeforeFinish: {after: [write]}}
"""
TURN = pb.Reference(tool="turn")
SAME_FILE = pb.Reference(tool="read", same=[{"argument": "path", "other_argument": "file"}])
EVERY_FIELD = {
    "unlisted": pb.UNLISTED_ALLOW,
    "mode": pb.MODE_SHADOW,
    "lease": Duration(seconds=90),
    "tools": [
        pb.Tool(name="turn", event=True),
        pb.Tool(
            name="read",
            valid_for=Duration(seconds=1800),
            undone_by=[TURN],
            ignore_parameters=["trace"],
            rerun=pb.RERUN_ALLOWED_WITH_DIFFERENT_PARAMETERS,
            rerun_after=[TURN],
        ),
        pb.Tool(
            name="write",
            data='{"description": "Writes."}',
            prerequisites=[pb.Prerequisite(any_of=[TURN, SAME_FILE])],
            blocked_by=[pb.Reference(tool="close")],
            rerun=pb.RERUN_ALLOWED_WITH_DIFFERENT_PARAMETERS,
            compare_parameters=["path"],
            max_runs=3,
            rerun_window=Duration(seconds=1, nanos=500_000_000),
            needs_approval=True,
            long_running=True,
        ),
        pb.Tool(
            name="close",
            rerun=pb.RERUN_DISABLED,
            required_before_finish=True,
            required_after=["write"],
        ),
    ],
}
BAD_REQUESTS = [
    *((INVALID, method, {"conversation": ""}) for method in ("Query", "Delete", "History")),
    (INVALID, "Admit", {"conversation": "", "calls": [PAY]}),
    (INVALID, "Record", {"conversation": "", "call": PAY, "outcome": SUCCEEDED}),
    (INVALID, "Record", {"call": PAY}),
    (INVALID, "Record", {"call": PAY, "outcome": 9}),
    (INVALID, "Record", {"outcome": SUCCEEDED}),
    (INVALID, "Reset", {}),
    (INVALID, "Reset", {"conversation": "", "all": True}),
    (INVALID, "History", {"page_token": "nonsense"}),
    (INVALID, "History", {"page_size": -1}),
    (INVALID, "Register", {}),
    (INVALID, "Register", {"manifest": "[{name: pay, prerequisites: [gone]}]"}),
    (INVALID, "Register", {"manifest": "[{name: a}]", "tools": [pb.Tool(name="a")]}),
    (INVALID, "Register", {"manifest": "[{name: a}]", "mode": pb.MODE_SHADOW}),
    (INVALID, "Register", {"tools": [pb.Tool(name="a", max_runs=0)]}),
    (INVALID, "Register", {"tools": [pb.Tool(name="a", rerun=9)]}),
    (INVALID, "Register", {"tools": [pb.Tool(name="a", data="[")]}),
    (INVALID, "Register", {"tools": [pb.Tool(name="a", prerequisites=[pb.Prerequisite()])]}),
    *((NOT_FOUND, method, {"toolset": "gône"}) for method in ("Query", "Describe", "History")),
    (NOT_FOUND, "Admit", {"toolset": "gône", "calls": [PAY]}),
    (NOT_FOUND, "Record", {"run": "gone", "outcome": SUCCEEDED}),
    (NOT_FOUND, "Record", {"call": pb.Call(tool="gone"), "outcome": SUCCEEDED}),
    (NOT_FOUND, "Reset", {"tools": ["pay", "gone"]}),
]


def test_typed_tools_are_the_same_rules_as_text(stub):
    revision = stub.Register(manifest=EVERY_RULE).revision
    described = stub.Describe()
    assert described.revision == revision
    assert [tool.name for tool in described.tools] == ["turn", "read", "write", "close"]

    assert stub.Register(**EVERY_FIELD).revision == revision
    again = {field: getattr(described, field) for field in EVERY_FIELD}
    assert stub.Register(**again).revision == revision


def test_history_comes_in_pages(stub):
    runs = [
        v.run
        for v in stub.Admit(
            calls=[pb.Call(tool="find", arguments=f'{{"n": {n}}}') for n in range(5)]
        ).verdicts
    ]
    stub.Record(run=runs[0], outcome=pb.OUTCOME_UNKNOWN)
    stub.Reset(all=True)

    pages = [stub.History(page_size=2)]
    while token := pages[-1].next_page_token:
        pages.append(stub.History(page_size=2, page_token=token))
    assert [[run.id for run in page.runs] for page in pages] == [runs[:2], runs[2:4], runs[4:]]
    assert [(run.outcome, run.reset) for run in pages[0].runs] == [
        (pb.OUTCOME_UNKNOWN, True),
        (pb.OUTCOME_UNSPECIFIED, False),
    ]
    assert len(stub.History(page_size=2**31 - 1).runs) == 5
    assert stub.History(conversation="none") == pb.HistoryResponse()


def test_a_batch_gives_one_result_an_operation(stub):
    results = stub.Batch(
        operations=[
            stub.operation("Record", call=PAY, outcome=SUCCEEDED),
            stub.operation("Query", conversation=""),
            pb.Operation(),
            stub.operation("Query", toolset="gone"),
            stub.operation("Admit", calls=[PAY, pb.Call(tool="receipt")]),
            stub.operation("Admit"),
            stub.operation("Query"),
            stub.operation("Query", conversation="other"),
        ]
    ).results
    kinds = [result.WhichOneof("kind") for result in results]
    assert kinds == ["record", "error", "error", "error", "admit", "admit", "query", "query"]
    assert [result.error.code for result in results[1:4]] == [3, 3, 5]
    assert results[3].error.message == status_of(stub.Query, toolset="gone")[1]
    assert [verdict.allowed for verdict in results[4].admit.verdicts] == [False, True]
    assert [result.query for result in results[6:]] == [stub.Query(), stub.Query(conversation="o")]
    assert stub.Batch() == pb.BatchResponse()


def test_bad_requests_get_their_codes_and_change_nothing(stub, subtests):
    run = stub.Record(call=PAY, outcome=SUCCEEDED).run
    changed = (grpc.StatusCode.FAILED_PRECONDITION, "Record", {"run": run, "outcome": 2})
    before = stub.Query(explain=True)
    for expected, method, fields in [*BAD_REQUESTS, changed]:
        with subtests.test(method, fields=repr(fields)):
            code, text = status_of(getattr(stub, method), **fields)
            assert code == expected
            assert text
            assert stub.Query(explain=True) == before
            assert len(stub.History().runs) == 1


def test_bytes_that_are_not_the_message_are_invalid(stub):
    for method in pb.DESCRIPTOR.services_by_name["LatchService"].methods_by_name:
        for cut_short in (b"\xff", b"\x0a\x05ab"):
            assert status_of(stub.send_bytes, method, cut_short)[0] == INVALID, method
        if method != "Batch":  # which has no text of its own
            not_utf8 = b"\x0a\x01\xff\x12\x01c"
            assert status_of(stub.send_bytes, method, not_utf8)[0] == INVALID, method
    assert status_of(stub.send_bytes, "Nothing", b"")[0] == grpc.StatusCode.UNIMPLEMENTED


def test_fields_from_a_newer_client_are_ignored(stub):
    request = stub.request("Query").SerializeToString() + b"\x98\x06\x01\xa2\x06\x02hi"
    assert pb.QueryResponse.FromString(stub.send_bytes("Query", request)) == stub.Query()


def test_both_ports_give_equal_replies_and_statuses(open_stub):
    def transcript(stub):
        calls = [PAY, PAY, pb.Call(tool="receipt"), pb.Call(tool="find", arguments="[")]
        replies = [stub.Delete(), stub.Describe(), stub.Query(explain=True)]
        replies.append(admitted := stub.Admit(calls=calls))
        replies += [
            stub.Record(run=admitted.verdicts[0].run, outcome=SUCCEEDED),
            stub.Record(call=PAY, outcome=pb.OUTCOME_UNKNOWN),
            stub.Batch(operations=[stub.operation("Admit", calls=calls), pb.Operation()]),
            stub.Reset(tools=["pay"]),
            stub.Query(),
            *(status_of(getattr(stub, method), **fields) for _, method, fields in BAD_REQUESTS),
        ]
        return [re.sub(r'(run|key): ".+"', r"\1", str(reply)) for reply in replies]

    assert transcript(open_stub("address")) == transcript(open_stub("fast_address"))
