"""The calls that wait for an operator, written so that nothing in them is hidden from view."""

import json
import re
from typing import Any, Final

import msgspec

from toollatch.core._core import toolset_name
from toollatch.core.items import ApprovalRequest
from toollatch.engine.engine import Engine
from toollatch.operators.messages import timestamp
from toollatch.v1 import operator_pb2 as pb

# Python calls these printable, yet they draw nothing: fillers, blanks and variation selectors.
_BLANK: Final = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U0001d159\U000e0100-\U000e01ef]"
)


def list_approvals(engine: Engine, request: pb.ListApprovalsRequest) -> pb.ListApprovalsResponse:
    waiting, token = engine.approvals(toolset_name(request.toolset), request.page_token)
    return pb.ListApprovalsResponse(approvals=map(_message, waiting), next_page_token=token)


def _message(request: ApprovalRequest) -> pb.Approval:
    return pb.Approval(
        id=request.id,
        conversation=request.conversation,
        tool=request.tool,
        rule=request.rule,
        arguments=_arguments(request.arguments or {}),
        shown=_arguments(request.shown),
        made=timestamp(request.made),
        lapses=timestamp(request.lapses),
    )


def _arguments(values: dict[str, Any]) -> list[pb.ShownArgument]:
    return [
        pb.ShownArgument(name=_visible_json(name)[1:-1], value=_visible_json(value))
        for name, value in values.items()
    ]


def _visible_json(value: object) -> str:
    """JSON's own escapes keep the value exact, and cannot be forged by a backslash in it."""
    text = msgspec.json.encode(value).decode()
    return "".join(
        one if one.isprintable() and not _BLANK.match(one) else json.dumps(one)[1:-1]
        for one in text
    )
