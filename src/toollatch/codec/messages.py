"""The rarer requests and answers, which go through the protobuf library."""

from typing import Final

from toollatch.core._core import Delete, History, Reset
from toollatch.core.answers import HistoryPage, Run
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import LatchError
from toollatch.v1 import latch_pb2 as pb

# A number that only a newer sidecar knows is left out; it never changes a verdict.
REASONS: Final = {reason.value: reason for reason in Reason}
OUTCOMES: Final = {outcome.value: outcome for outcome in Outcome}
_ERRORS: Final = {error.code: error for error in LatchError.__subclasses__()}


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


def page_of(response: pb.HistoryResponse) -> HistoryPage:
    runs = tuple(
        Run(run.id, run.tool, OUTCOMES.get(run.outcome), run.age.ToNanoseconds() / 1e9, run.reset)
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
