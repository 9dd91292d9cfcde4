"""What the SDK's own client and server never send, through a relay in this process."""

import asyncio
import json
import socket
import subprocess
import sys

import anyio
import pytest
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from tests.support.record import denials
from tests.support.sidecar import PATIENCE, TOOLLATCH, environment, toollatch
from toollatch import Call, Client, Latch, Outcome
from toollatch.core.wording import SAFE_TO_REPEAT
from toollatch.integrations.adapter import AdapterContext
from toollatch.outcomes.results import tool_value
from toollatch_sidecar.hosts.mcp.conversations import Conversations
from toollatch_sidecar.hosts.mcp.relay import Relay

RULES = [
    {"name": "pay", "rerun": "disabled", "failsWhen": "type(result) == string && result != 'ok'"},
    {"name": "wire", "needsApproval": True},
]
TOOLS = {"tools": [{"name": tool["name"], "inputSchema": {"type": "object"}} for tool in RULES]}
OK = {"content": [{"type": "text", "text": "ok"}]}
MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
}
YES = {"toollatch-approval": {"action": "accept", "content": {"approve": True}}}


class End:
    """The client or the server, as the test plays it."""

    def __init__(self):
        self._say, hears = anyio.create_memory_object_stream(100)
        says, self._hear = anyio.create_memory_object_stream(100)
        self.streams = hears, says
        self.leave = self._say.close

    def say(self, **message):
        parsed = jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **message})
        self._say.send_nowait(SessionMessage(parsed))

    def call(self, id, name, **params):
        self.say(id=id, method="tools/call", params={"name": name, **params})

    async def hear(self):
        with anyio.fail_after(PATIENCE):
            return (await self._hear.receive()).message.model_dump(exclude_unset=True)

    async def answer(self, result):
        request = await self.hear()
        self.say(id=request["id"], result=result)
        return request

    def heard_nothing(self):
        return self._hear.statistics().current_buffer_used == 0


@pytest.fixture
async def connect():
    relays = []

    async def connected(latch=None, **source):
        latch = latch or Latch(RULES, state="memory")
        client, server = End(), End()
        conversations = Conversations(AdapterContext(latch).chat, **(source or {"id": "c"}))
        relays.append(
            asyncio.create_task(
                Relay(client.streams, server.streams, conversations).run(asyncio.Event())
            )
        )
        client.say(id="list", method="tools/list")
        await server.answer(TOOLS)
        client.listed = (await client.hear())["result"]["tools"]
        client.outcomes = lambda: [run.outcome for run in latch.conversation("c").history()]
        client.relay = relays[-1]
        return client, server

    yield connected
    for relay in relays:
        relay.cancel()
    await asyncio.wait(relays)


async def reply_to(client):
    while "id" not in (message := await client.hear()):
        assert message["method"] == "notifications/tools/list_changed"
    return message


async def refused(client):
    return (await reply_to(client))["result"]["isError"]


async def test_a_call_that_could_be_read_as_another_never_reaches_the_server(connect):
    client, server = await connect()
    client.say(method="tools/call", params={"name": "wire"})  # no id
    for odd in (
        {"Name": "wire"},
        {"_Meta": {}},
        {"argumentſ": {}},  # noqa: RUF001
        {"arguments": "{}"},
        {"name": ["pay"]},
    ):
        client.say(id=1, method="tools/call", params={"name": "pay"} | odd)
        assert (await client.hear())["error"]["code"] == -32602
    assert server.heard_nothing()


async def test_another_requests_reply_cannot_pass_for_a_result(connect):
    client, server = await connect()
    client.call(1, "pay")
    await server.hear()
    client.say(id=1, method="ping")
    assert "still open" in (await client.hear())["error"]["message"]
    assert server.heard_nothing()
    assert client.outcomes() == [None]


@pytest.mark.parametrize(
    ("code", "version", "outcome"),
    [
        (-32000, "2026-07-28", Outcome.UNKNOWN),
        (-32602, "2026-07-28", Outcome.UNKNOWN),
        (-32020, "2026-07-28", Outcome.FAILED),
        (-32022, "2026-07-28", Outcome.FAILED),
        (-32020, "2025-11-25", Outcome.UNKNOWN),
        (-32022, "2024-11-05", Outcome.UNKNOWN),
        (-32042, "2025-11-25", Outcome.FAILED),
        (-32042, "2025-06-18", Outcome.UNKNOWN),
    ],
)
async def test_a_protocol_error_means_what_its_version_says(connect, code, version, outcome):
    client, server = await connect()
    if version != "2026-07-28":  # what was agreed counts, whatever a request then names
        client.say(id=0, method="initialize", params={})
        await server.answer({"protocolVersion": version})
        await client.hear()
    client.call(1, "pay", _meta=MODERN)
    await server.hear()
    error = {"code": code, "message": "no", "data": {"elicitations": [{"mode": "url"}]}}
    server.say(id=1, error=error)
    assert (await reply_to(client))["error"] == error
    assert client.outcomes() == [outcome]


@pytest.mark.parametrize(
    ("text", "outcome"), [("Declined", Outcome.FAILED), ("The bank timed out", Outcome.UNKNOWN)]
)
async def test_fails_when_judges_only_the_tools_own_error(connect, text, outcome):
    client, server = await connect()
    client.call(1, "pay")
    await server.answer({"isError": True, "content": [{"type": "text", "text": text}]})
    assert await refused(client)
    assert client.outcomes() == [outcome]


async def test_a_pause_for_approval_is_no_start(connect):
    client, server = await connect()
    client.call(1, "wire", _meta=MODERN)
    state = (await client.hear())["result"]["requestState"]
    client.call(2, "wire", _meta=MODERN, requestState=state, inputResponses=YES)
    await server.answer({"isError": True, "content": [{"text": "Unknown tool: wire"}]})
    assert await refused(client)
    assert client.outcomes() == [Outcome.FAILED]


@pytest.mark.parametrize("who", ["client", "server"])
async def test_a_call_stays_counted_when_either_end_leaves(connect, who):
    latch = Latch(RULES, state="memory")
    client, server = await connect(latch)
    client.call(1, "pay")
    await server.hear()
    (client if who == "client" else server).leave()
    await client.relay
    assert client.outcomes() == [Outcome.UNKNOWN]
    client, server = await connect(latch)
    client.call(2, "pay")
    assert await refused(client)
    assert server.heard_nothing()


async def test_one_approval_runs_the_one_call_that_was_shown(connect):
    latch = Latch(RULES, state="memory")
    client, server = await connect(latch)

    async def asked(amount, **retry):
        client.call(1, "wire", arguments={"amount": amount}, _meta=MODERN, **retry)
        result = (await client.hear())["result"]
        assert result["resultType"] == "input_required"
        assert server.heard_nothing()
        return {"requestState": result["requestState"], "inputResponses": YES}

    await asked(20, inputResponses=YES)
    approval = await asked(20)
    await asked(900, **approval)
    await asked(20, inputResponses=YES, requestState="toollatch:made-up")
    client.call(2, "wire", arguments={"amount": 20}, _meta=MODERN, **approval)
    sent = await server.answer(OK)
    assert sent["params"]["_meta"].pop("toollatch/key")
    assert sent["params"] == {"name": "wire", "arguments": {"amount": 20}, "_meta": MODERN}
    assert (await client.hear())["result"] == OK
    approval = await asked(20, **approval)
    for answer in ({"action": "accept"}, {"action": "decline", "content": {"approve": True}}):
        no = approval | {"inputResponses": {"toollatch-approval": answer}}
        client.call(3, "wire", arguments={"amount": 20}, _meta=MODERN, **no)
        assert await refused(client)
        approval = await asked(20, **approval)  # a no cannot be turned into a yes
    assert denials(latch) == [("wire", "MCP elicitation")] * 2


async def test_a_call_in_doubt_is_tried_again_under_its_key(connect):
    latch = Latch([{"name": "pay", "idempotentFor": "1h", "rerun": "disabled"}], state="memory")
    client, server = await connect(latch)
    client.call(1, "pay", _meta={"toollatch/key": "the client's"})
    first = await server.answer({"isError": True, "content": [{"text": "It timed out."}]})
    assert (await reply_to(client))["result"]["content"][1]["text"] == SAFE_TO_REPEAT
    client.call(2, "pay")
    second = await server.hear()
    server.say(id=2, error={"code": -32603, "message": "Lost."})
    assert (await reply_to(client))["error"]["message"] == f"Lost. {SAFE_TO_REPEAT}"
    client.call(3, "pay")
    third = await server.answer(OK)
    assert (await reply_to(client))["result"] == OK
    [run] = latch.conversation("c").history()
    assert {sent["params"]["_meta"]["toollatch/key"] for sent in (first, second, third)} == {
        run.key
    }
    assert run.outcome == Outcome.SUCCEEDED


async def test_an_operators_approval_is_not_asked_of_the_client(connect):
    latch = Latch([{"name": "wire", "needsApproval": {"by": "operator"}}], state="memory")
    client, server = await connect(latch)
    client.call(1, "wire", _meta=MODERN, inputResponses=YES)
    assert await refused(client)
    assert server.heard_nothing()
    [request] = latch.approvals()
    latch.approve(request.id)
    client.call(2, "wire", _meta=MODERN)
    await server.answer(OK)
    assert (await reply_to(client))["result"] == OK
    client.call(3, "wire", _meta=MODERN)
    assert await refused(client)


async def test_a_yes_after_a_cancellation_runs_nothing(connect):
    client, server = await connect()
    client.say(id=0, method="initialize", params={"capabilities": {"elicitation": {}}})
    await server.answer({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}})
    assert (await client.hear())["result"]["capabilities"] == {"tools": {"listChanged": True}}
    client.call(1, "wire")
    question = await client.hear()
    client.say(method="notifications/cancelled", params={"requestId": 1})
    assert (await client.hear())["params"] == {"requestId": question["id"]}
    client.say(id=question["id"], result=YES["toollatch-approval"])
    client.say(id=2, method="ping")
    while (method := (await server.hear()).get("method")) != "ping":
        assert method != "tools/call"
    assert client.outcomes() == []


async def test_a_call_that_waits_for_input_goes_on_once(connect):
    client, server = await connect()
    client.call(1, "pay", _meta=MODERN)
    await server.answer({"resultType": "input_required", "requestState": "the server's"})
    state = (await reply_to(client))["result"]["requestState"]
    client.call(2, "pay", _meta=MODERN, requestState=state, arguments={"amount": 900})
    assert await refused(client)
    client.call(3, "pay", _meta=MODERN, requestState=state)
    assert (await server.hear())["params"]["requestState"] == "the server's"
    for id, again in enumerate((state, "the server's"), 4):
        client.call(id, "pay", _meta=MODERN, requestState=again)
        assert await refused(client)
    assert server.heard_nothing()


@pytest.mark.parametrize(
    ("created", "method", "ended"),
    [
        ({"task": {"taskId": "t"}}, "tasks/result", OK),
        ({"resultType": "task", "taskId": "t"}, "tasks/get", {"status": "completed", "result": OK}),
    ],
)
async def test_a_task_has_not_succeeded_until_its_result_comes(connect, created, method, ended):
    client, server = await connect()
    client.call(1, "pay")
    await server.answer(created)
    assert (await reply_to(client))["result"] == created
    assert client.outcomes() == [None]
    client.say(id=2, method=method, params={"taskId": "t"})
    await server.answer(ended)
    await reply_to(client)
    assert client.outcomes() == [Outcome.SUCCEEDED]


async def test_the_conversation_may_come_from_meta(connect):
    client, server = await connect(meta_key="threadId")
    for id, thread in enumerate("ab"):
        client.call(id, "pay", _meta={"threadId": thread})
        await server.answer(OK)
        assert (await client.hear())["result"] == OK
    for meta in ({"threadId": "a"}, {"threadId": ""}, {}):
        client.call(3, "pay", _meta=meta)
        assert await refused(client)


@pytest.mark.parametrize("key", ["sessionId", "threadId"])
async def test_codexs_sub_agents_and_forks_pay_once(connect, key):
    latch = Latch(RULES, state="memory")
    client, server = await connect(latch, meta_key=key)

    def pay(session, thread, **more):
        turn = {"session_id": session, "thread_id": thread, **more}
        meta = {"sessionId": session, "threadId": thread, "x-codex-turn-metadata": turn}
        client.call(1, "pay", _meta=meta)

    pay("a", "a")
    await server.answer(OK)
    await client.hear()
    for session, thread in (("a", "sub-agent"), ("fork", "fork"), ("fork", "fork")):
        pay(session, thread, forked_from_thread_id="a")
        assert await refused(client)
    pay("b", "b")
    await server.answer(OK)
    assert (await client.hear())["result"] == OK


async def test_a_tool_that_an_operator_frees_is_announced(connect):
    latch = Latch(RULES, state="memory")
    latch.conversation("c").record(Call("pay"), result="ok")
    client, _ = await connect(latch)
    assert [tool["name"] for tool in client.listed] == ["wire"]
    latch.conversation("c").reset("pay")
    assert (await client.hear())["method"] == "notifications/tools/list_changed"


async def test_with_no_sidecar_nothing_is_listed_or_run(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client, server = await connect(Client(f"127.0.0.1:{unused.getsockname()[1]}", timeout=0.05))
        assert client.listed == []
        client.call(1, "pay")
        assert "could not check it" in (await client.hear())["result"]["content"][0]["text"]
    assert server.heard_nothing()


@pytest.mark.parametrize(
    ("text", "structured", "value"),
    [
        ("done", None, "done"),
        ("Done!", {"id": 7}, {"id": 7}),
        ("done", {"result": "done"}, "done"),
        ('{"result": "done"}', {"result": "done"}, {"result": "done"}),
    ],
)
def test_what_the_rules_read_of_a_result(text, structured, value):
    result = {"content": [{"type": "text", "text": text}], "structuredContent": structured}
    assert tool_value(result) == value


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ([], "no default"),
        (["--conversation", ""], "empty"),
        (["--conversation", "c", "--conversation-meta", "k"], "Give one of"),
        (["--conversation-header", "h"], "goes with --listen"),
        (["--conversation", "c", "--manifest", __file__], "go together"),
        (["--conversation", "c", "--listen", "0.0.0.0:0"], "only a local address"),
        (["--conversation", "c", "--", "no-such-program"], "no program"),
    ],
)
def test_wrong_usage(options, error):
    ended = toollatch("mcp", *options, "--", sys.executable)
    assert (ended.returncode, error in ended.stderr) == (2, True), ended.stderr


@pytest.mark.parametrize("client_reads", [True, False])
def test_the_proxy_ends_with_its_server(tmp_path, client_reads):
    manifest = tmp_path / "tools.json"
    manifest.write_text(json.dumps(RULES))
    options = ["--manifest", manifest, "--state", tmp_path / "state.db", "--conversation", "c"]
    command = [TOOLLATCH, "mcp", *options, "--", sys.executable, "-c", "input()"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=environment(), text=True, **pipes) as proxy:
        if not client_reads:
            proxy.stdout.close()
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=proxy.stdin, flush=True)
        if client_reads:
            assert json.loads(proxy.stdout.readline())["error"]["code"] == -32000
        assert proxy.wait(PATIENCE) == 3
        assert proxy.stderr.read() == "Error: the server ended\n"
