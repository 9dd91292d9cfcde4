"""The core's requests and answers as protobuf messages, and back."""

import os
from collections.abc import Sequence
from typing import Any, Final

from toollatch.core.answers import HistoryPage, Recorded, Run, Verdict
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.core.listing import Listing
from toollatch.core.requests import Admit, Delete, History, Query, Record, Request, Reset
from toollatch.errors import Internal, LatchError
from toollatch.v1 import latch_pb2 as pb

# A number that only a newer sidecar knows is left out; it never changes a verdict.
_REASONS: Final = {reason.value: reason for reason in Reason}
_OUTCOMES: Final = {outcome.value: outcome for outcome in Outcome}
_ERRORS: Final = {error.code: error for error in LatchError.__subclasses__()}


def query_request(query: Query) -> pb.QueryRequest:
    return pb.QueryRequest(
        toolset=query.toolset,
        conversation=query.conversation,
        explain=query.explain,
        context=query.context,
    )


def admit_request(admit: Admit) -> pb.AdmitRequest:
    return pb.AdmitRequest(
        toolset=admit.toolset,
        conversation=admit.conversation,
        calls=[_call(call) for call in admit.calls],
        request_id=admit.request_id or _new_request_id(),
        dry_run=admit.dry_run,
        context=admit.context,
    )


def record_request(record: Record) -> pb.RecordRequest:
    outcome: Any = record.outcome  # numbered as in the contract
    message = pb.RecordRequest(
        toolset=record.toolset,
        conversation=record.conversation,
        outcome=outcome,
        request_id=record.request_id,
        context=record.context,
        result=record.result,
        arguments=record.arguments,
        validated=record.validated,
    )
    if isinstance(record.subject, str):
        message.run = record.subject  # recording a run twice is harmless, so it needs no id
    else:
        message.call.CopyFrom(_call(record.subject))
        message.request_id = record.request_id or _new_request_id()
    return message


def reset_request(reset: Reset) -> pb.ResetRequest:
    return pb.ResetRequest(
        toolset=reset.toolset,
        conversation=reset.conversation,
        tools=reset.tools,
        all=reset.all,
        by=reset.by,
        note=reset.note,
    )


def delete_request(delete: Delete) -> pb.DeleteRequest:
    return pb.DeleteRequest(toolset=delete.toolset, conversation=delete.conversation)


def history_request(history: History) -> pb.HistoryRequest:
    return pb.HistoryRequest(
        toolset=history.toolset,
        conversation=history.conversation,
        page_size=history.page_size,
        page_token=history.page_token,
    )


def batch_request(requests: Sequence[Query | Admit | Record]) -> pb.BatchRequest:
    return pb.BatchRequest(operations=[_operation(request) for request in requests])


def listing_of(response: pb.QueryResponse) -> Listing:
    return Listing(
        response.available,
        [_verdict_of(verdict) for verdict in response.hidden],
        response.unfinished,
        response.revision,
        response.unlisted_allowed,
        response.withheld,
    )


def verdicts_of(response: pb.AdmitResponse, admit: Admit) -> list[Verdict]:
    verdicts = [_verdict_of(verdict) for verdict in response.verdicts]
    if len(verdicts) != len(admit.calls):
        raise Internal(f"{len(verdicts)} verdicts came back for {len(admit.calls)} calls")
    return verdicts


def recorded_of(response: pb.RecordResponse) -> Recorded:
    violation = _verdict_of(response.violation) if response.HasField("violation") else None
    return Recorded(
        response.run, violation, tuple(response.warnings), _OUTCOMES.get(response.outcome)
    )


def results_of(response: pb.BatchResponse, requests: Sequence["Request[Any]"]) -> list[Any]:
    """An answer or a `LatchError` for each request."""
    if len(response.results) != len(requests):
        raise Internal(f"{len(response.results)} results came back for {len(requests)} requests")
    return list(map(_result_of, response.results, requests))


def page_of(response: pb.HistoryResponse) -> HistoryPage:
    runs = tuple(
        Run(run.id, run.tool, _OUTCOMES.get(run.outcome), run.age.ToNanoseconds() / 1e9, run.reset)
        for run in response.runs
    )
    return HistoryPage(runs, response.next_page_token)


def history_response(page: HistoryPage) -> pb.HistoryResponse:
    response = pb.HistoryResponse(next_page_token=page.next_page_token)
    for run in page.runs:
        message = response.runs.add(id=run.id, tool=run.tool, outcome=run.outcome, reset=run.reset)
        message.age.FromMicroseconds(round(run.age * 1e6))
    return response


def error_of(code: int, message: str) -> LatchError:
    return _ERRORS.get(code, LatchError)(message)


def _new_request_id() -> str:
    return os.urandom(16).hex()  # unlike `random`, never repeated by a seed or a fork


def _call(call: Call) -> pb.Call:
    return pb.Call(
        tool=call.tool,
        arguments=call.arguments,
        approved=call.approved,
        validated=call.validated,
        approver=call.approver,
    )


def _operation(request: Query | Admit | Record) -> pb.Operation:
    if isinstance(request, Query):
        return pb.Operation(query=query_request(request))
    if isinstance(request, Admit):
        return pb.Operation(admit=admit_request(request))
    return pb.Operation(record=record_request(request))


def _verdict_of(verdict: pb.Verdict) -> Verdict:
    return Verdict(
        verdict.tool,
        verdict.allowed,
        verdict.run,
        _REASONS.get(verdict.reason),
        tuple(verdict.tools),
        verdict.message,
        verdict.replayed,
        verdict.rule,
        verdict.wants_result,
        verdict.duplicate_of,
        verdict.result if verdict.HasField("result") else None,
        verdict.cause,
    )


def _result_of(result: pb.Result, request: "Request[Any]") -> Any:
    match result.WhichOneof("kind"), request:
        case "query", Query():
            return listing_of(result.query)
        case "admit", Admit() as admit:
            return verdicts_of(result.admit, admit)
        case "record", Record():
            return recorded_of(result.record)
        case "error", _:
            return error_of(result.error.code, result.error.message)
    raise Internal("a batch's result is not of its request's kind")
