"""A tool call, from its admission to its outcome."""

import asyncio
import logging
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from mcp.shared.inbound import validate_mcp_param_headers
from mcp.types import INVALID_PARAMS, JSONRPCError, JSONRPCRequest
from msgspec import UNSET

from toollatch.api.conversation import AsyncConversation
from toollatch.api.guard import AsyncGuard
from toollatch.core._core import Call
from toollatch.core.kinds import Reason
from toollatch.integrations.arguments import converted, schema_text
from toollatch.integrations.attempt import answered
from toollatch.integrations.refusals import explained
from toollatch.outcomes.mcp import ending_of
from toollatch.outcomes.results import tool_value
from toollatch.outcomes.table import ERROR, SUCCEEDED, UNKNOWN, Ending
from toollatch_sidecar.hosts.mcp import messages
from toollatch_sidecar.hosts.mcp.downstream import Downstream
from toollatch_sidecar.hosts.mcp.messages import Json, Reply, Undelivered, object_at
from toollatch_sidecar.hosts.mcp.upstream import Upstream

log = logging.getLogger(__name__)

_APPROVAL_KEY: Final = "toollatch-approval"
_RUN_KEY: Final = "toollatch/key"  # in a call's `_meta`
_APPROVER: Final = "MCP elicitation"
_CANNOT_ASK: Final = "This client cannot ask for it: a person must make this call."
_STATE_PREFIX: Final = "toollatch:"
_RETRY_KEYS: Final = ("requestState", "inputResponses")
_RETRY_SECONDS: Final = 15 * 60
_MOST_PAUSED: Final = 10_000


@dataclass
class _ToolCall:
    chat: AsyncConversation
    call: Call
    guard: AsyncGuard | None = None  # once it is admitted
    server_params: Json = field(default_factory=dict)  # to send the server when the call is resumed
    paused_at: float = 0.0
    started: bool = False  # the server has taken it, and asked for input or made a task of it

    def is_repeated_by(self, other: "_ToolCall") -> bool:
        mine, theirs = ((it.chat.id, it.call.tool, it.call.arguments) for it in (self, other))
        return mine == theirs and time.monotonic() - self.paused_at < _RETRY_SECONDS


class ToolCalls:
    """One connection's calls.

    A call is paused while the client gets input for it, or while it runs as a task. What resumes it
    is good once, and for that very call: anything else is a new call, which is judged afresh.
    """

    def __init__(self, client: Downstream, server: Upstream) -> None:
        self._client = client
        self._server = server
        self._paused: dict[str, _ToolCall] = {}  # by the state that the client has, or by task

    async def run(
        self, request: JSONRPCRequest, chat: AsyncConversation, headers: Mapping[str, str]
    ) -> Reply:
        """Raises `LatchError` only if the call was not sent."""
        params = request.params or {}
        if not _is_plain(params):
            problem = "tools/call takes one name, and one object of arguments"
            return messages.error(request.id, INVALID_PARAMS, problem)
        name, arguments = params["name"], object_at(params, "arguments")
        schema = await self._server.schema_of(name, request)
        # A gateway may have judged by these headers, and the server will get them made anew.
        if schema and headers and messages.is_stateless(request):
            wrong = validate_mcp_param_headers(schema, arguments, headers)
            if wrong is not None:
                return messages.error(request.id, wrong.code, wrong.message)
        text = schema_text(schema)
        validated = converted(arguments, text, from_server=True)
        current = _ToolCall(chat, Call(name, arguments, validated=validated, schema=text))

        state, approved = params.get("requestState"), None
        if not (isinstance(state, str) and state.startswith(_STATE_PREFIX)):
            current.server_params = {key: params[key] for key in _RETRY_KEYS if key in params}
        elif state in self._paused and self._paused[state].is_repeated_by(current):
            current = self._paused.pop(state)
            answers = object_at(params, "inputResponses")
            if current.guard is None:
                approved = messages.is_yes(object_at(answers, _APPROVAL_KEY))
            elif answers:
                current.server_params["inputResponses"] = answers
        if current.guard is None and (reply := await self._admit(request, current, approved)):
            return reply
        return await self._send(request, current)

    async def see_task(self, request: JSONRPCRequest, reply: Reply) -> None:
        """Ends the run of a task whose result has come."""
        key = f"task {(request.params or {}).get('taskId')}"
        if key not in self._paused or isinstance(reply, JSONRPCError):
            return
        status, result = reply.result.get("status"), object_at(reply.result, "result")
        if request.method == "tasks/result" or (status == "completed" and result):
            result = reply.result if request.method == "tasks/result" else result
            current = self._paused.pop(key)
            ending = ending_of(current.call.tool, {"result": result}, resumed=True)
            await _record(current, ending, result)
        elif status in ("failed", "cancelled"):
            await _record(self._paused[key], UNKNOWN)  # its result may say more

    async def close(self) -> None:
        paused, self._paused = self._paused, {}
        await asyncio.gather(*(_record(each, UNKNOWN) for each in paused.values()))

    async def _admit(
        self, request: JSONRPCRequest, current: _ToolCall, approved: bool | None
    ) -> Reply | None:
        """Gives the reply, unless the call may start. `approved` is a person's answer, if any."""
        call = current.call if approved is None else answered(current.call, approved, _APPROVER)
        [guard] = await current.chat.calls([call])
        if verdict := guard.verdict:
            current.guard = guard
            return None
        if verdict.cause:
            log.warning("%r refused a call: %s", verdict.rule, verdict.cause)
        if verdict.reason is not Reason.APPROVAL_NEEDED or approved or verdict.by_operator:
            return messages.refusal(request, explained(verdict))
        if not self._client.shows_forms(request):
            return messages.refusal(request, f"{verdict.message} {_CANNOT_ASK}")
        question = messages.approval_form(call.tool, object_at(request.params, "arguments"))
        if messages.is_stateless(request):
            asked = {_APPROVAL_KEY: {"method": "elicitation/create", "params": question}}
            result = {"resultType": "input_required", "inputRequests": asked}
            return messages.response(request.id, result | {"requestState": self._pause(current)})
        answer = await self._client.ask("elicitation/create", question)
        if isinstance(answer, JSONRPCError):
            return messages.refusal(request, f"{verdict.message} {_CANNOT_ASK}")
        return await self._admit(request, current, messages.is_yes(answer.result))

    async def _send(self, request: JSONRPCRequest, current: _ToolCall) -> Reply:
        assert current.guard
        params = {k: v for k, v in (request.params or {}).items() if k not in _RETRY_KEYS}
        params["_meta"] = object_at(params, "_meta") | {_RUN_KEY: current.guard.verdict.key}
        request.params = params | current.server_params
        try:
            reply = await self._server.forward(request)
        except BaseException:
            await _record(current, UNKNOWN)
            raise
        result = {} if isinstance(reply, JSONRPCError) else reply.result
        ending = ending_of(
            current.call.tool,
            reply.model_dump() if isinstance(reply, JSONRPCError) else {"result": result},
            version=self._server.version_of(request),
            undelivered=isinstance(reply, Undelivered),
            resumed=current.started,
        )
        current.started = True
        if result.get("resultType") == "input_required":
            current.server_params = {k: v for k, v in result.items() if k == "requestState"}
            result["requestState"] = self._pause(current)
        elif ending.task:
            self._pause(current, f"task {ending.task}")
        else:
            await _record(current, ending, result)
            if ending is not SUCCEEDED and current.guard.advice:
                messages.add_text(reply, current.guard.advice)
        return reply

    def _pause(self, current: _ToolCall, key: str = "") -> str:
        key = key or _STATE_PREFIX + secrets.token_urlsafe(16)
        current.paused_at = time.monotonic()
        self._paused[key] = current
        if len(self._paused) > _MOST_PAUSED:
            del self._paused[next(iter(self._paused))]  # its lease will end its run
        return key


def _is_plain(params: Json) -> bool:
    """Some servers read keys in any case, and would run another call than the one judged."""
    read = ("name", "arguments", "_meta")
    return (
        isinstance(params.get("name"), str)
        and isinstance(params.get("arguments"), dict | None)
        and not any(key.casefold() in read and key not in read for key in params)
    )


async def _record(current: _ToolCall, ending: Ending, result: Json | None = None) -> None:
    if guard := current.guard:
        readable = guard.verdict.wants_result and ending in (SUCCEEDED, ERROR)
        await guard._end_as(ending, tool_value(result) if result and readable else UNSET)
