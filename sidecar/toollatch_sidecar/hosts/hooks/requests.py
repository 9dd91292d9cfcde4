"""The requests that a hook makes. They are encoded here, as protobuf takes 20 ms to import."""

from collections.abc import Callable

from toollatch.bounds import MAX_RESULT_BYTES
from toollatch.outcomes.table import Ending

Send = Callable[[str, bytes], bytes]  # a method's path and a request, to the reply
WireCall = tuple[str, str, str]  # its `tool`, `arguments` and `validated`

# As numbered in latch.proto.
_APPROVAL_NEEDED = 8
_SHADOW = 2
_EVENT, _COVERS = 13, 23
_VARINT, _BYTES = 0, 2

_APPROVER = "Claude Code's prompt"  # no other host can ask


class _Message:
    """A reply's fields, by their numbers."""

    def __init__(self, message: bytes) -> None:
        self.integers: dict[int, int] = {}
        self.parts: dict[int, list[bytes]] = {}  # texts and messages, which may be repeated
        at = 0
        while at < len(message):
            tag, at = _read_varint(message, at)
            value, at = _read_varint(message, at)
            if tag & 7 == _VARINT:
                self.integers[tag >> 3] = value
            elif tag & 7 == _BYTES and at + value <= len(message):
                self.parts.setdefault(tag >> 3, []).append(message[at : at + value])
                at += value
            else:
                raise ValueError("the reply is not a valid message")

    def texts(self, number: int) -> list[str]:
        return [part.decode() for part in self.parts.get(number, ())]

    def text(self, number: int) -> str:
        return "".join(self.texts(number))


class WireVerdict:
    def __init__(self, verdict: _Message) -> None:
        self.allowed = verdict.integers.get(2) == 1
        self.run = verdict.text(3)
        waits = not self.allowed and verdict.integers.get(4) == _APPROVAL_NEEDED
        self.needs_approval = waits and not verdict.integers.get(14)  # not an operator's
        self.message = verdict.text(6)
        self.wants_result = verdict.integers.get(9) == 1
        self.result = verdict.text(11) if 11 in verdict.parts else None


class Requests:
    """One conversation. With the same `request_id`, a request is safe to send again."""

    def __init__(self, send: Send, toolset: str, conversation: str, context: str) -> None:
        self._send = send
        self._toolset = _field(1, toolset)
        self._conversation = self._toolset + _field(2, conversation)
        self._context = context

    def admit(
        self, call: WireCall, request_id: str, approval: str = "", approved: bool = False
    ) -> WireVerdict:
        asked = _call_message(*call)
        if approval:
            asked += _field(3, approved) + _field(5, _APPROVER) + _field(6, approval)
        request = _field(3, asked) + _field(4, request_id) + _field(6, self._context)
        [verdict] = self._call("Admit", self._conversation + request).parts[1]
        return WireVerdict(_Message(verdict))

    def record_run(
        self, run: str, ending: Ending, result: str | None = None, call: WireCall = ("", "", "")
    ) -> list[str]:
        """Gives the warnings."""
        subject = _field(3, run) + _field(9, call[1]) + _field(10, call[2])
        return self._record(subject, ending, result)

    def record_call(self, call: WireCall, id: str, ending: Ending, result: str) -> list[str]:
        return self._record(_field(4, _call_message(*call)) + _field(6, id), ending, result)

    def fork(self, parent: str, child: str) -> None:
        self._call("Fork", self._toolset + _field(2, parent) + _field(3, child))

    def has_runs(self) -> bool:
        return bool(self._call("History", self._conversation + _field(3, 1)).parts)

    def tool_names(self) -> set[str]:
        """Those that the manifest lists or covers. Groups and events are no tools."""
        entries = map(_Message, self._call("Describe", self._toolset).parts.get(1, ()))
        tools = (entry for entry in entries if not entry.integers.get(_EVENT))
        return {name for tool in tools for name in tool.texts(_COVERS) or tool.texts(1)}

    def user_event(self) -> str:
        """The event that is a message from the person, or empty."""
        return self._query().text(7)

    def unfinished(self) -> list[str]:
        """What must still succeed before the agent stops. In shadow mode, nothing must."""
        names = self._query().texts(3)
        in_shadow = names and self._call("Describe", self._toolset).integers.get(3) == _SHADOW
        return [] if in_shadow else names

    def _query(self) -> _Message:
        return self._call("Query", self._conversation + _field(4, self._context))

    def _record(self, subject: bytes, ending: Ending, result: str | None) -> list[str]:
        request = self._conversation + subject + _field(7, self._context)
        request += _field(5, ending.outcome) + _field(11, ending.tool_error)
        if result is not None:
            request += _field(8, result[: MAX_RESULT_BYTES + 1])  # enough to show it is too large
        return self._call("Record", request).texts(3)

    def _call(self, method: str, request: bytes) -> _Message:
        return _Message(self._send(f"/toollatch.v1.LatchService/{method}", request))


def _call_message(tool: str, arguments: str, validated: str) -> bytes:
    return _field(1, tool) + _field(2, arguments) + _field(4, validated)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    # A lone surrogate becomes the escape that JSON has for it.
    data = value.encode(errors="backslashreplace") if isinstance(value, str) else value
    return _varint(number << 3 | _BYTES) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] & 0x80:
        value |= (message[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | message[at] << shift, at + 1
