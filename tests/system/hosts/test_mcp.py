"""The proxy between the official SDK's client and server, on each transport and in each era."""

import asyncio
import json
import re
import socket
import subprocess
import sys
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY, ElicitResult

from tests.support.server_process import free_port
from tests.support.sidecar import PATIENCE, TOOLLATCH, environment, eventually
from toollatch import Outcome

pytestmark = pytest.mark.heavy  # each test starts the SDK in two more processes

BANK = [sys.executable, str(Path(__file__).with_name("bank.py"))]
DIFFERENT = "allowedWithDifferentParameters"
RULES = [
    {"name": "sign_in"},
    {"name": "balance", "prerequisites": ["sign_in"], "keep": {"funds": "result.amount"}},
    {"name": "pay", "rerun": DIFFERENT, "keepResult": True},
    {
        "name": "wire",
        "require": ["args.amount <= kept.funds()", "context.user == 'ada'"],
        "needsApproval": True,
    },
    {"name": "charge", "rerun": DIFFERENT, "failsWhen": "result.endsWith('declined')"},
    {"name": "settle", "rerun": DIFFERENT, "require": ["size(args.signers) >= 2"]},
    {"name": "ship", "rerun": DIFFERENT},
    {"name": "slow", "rerun": "disabled"},
    {"name": "close_account", "rerun": "disabled", "needsApproval": True},
    {"name": "change_rates"},
    {"name": "link", "rerun": "disabled"},
    {"name": "crash", "rerun": "disabled"},
]
MODERN = "2026-07-28"


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, env=environment(), **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


@contextmanager
def listening(log, *arguments):
    """A proxy on HTTP. Gives its URL."""
    command = [TOOLLATCH, "mcp", "--listen", "127.0.0.1:0", *arguments]
    with log.open("w") as output, running(command, stderr=output) as process:
        found = eventually(lambda: re.search(r"on (\S+) at", log.read_text()), log.read_text)
        yield f"http://{found[1]}/mcp"
    assert process.returncode == 0, log.read_text()
    assert "Traceback" not in log.read_text()


class Person:
    def __init__(self):
        self.approves = True
        self.questions = []

    async def __call__(self, context, question):
        self.questions.append(question.message)
        if "pin" in question.requested_schema["properties"]:
            return ElicitResult(action="accept", content={"pin": 1234})
        return ElicitResult(action="accept", content={"approve": self.approves})


@pytest.fixture
def ledger(tmp_path):
    (tmp_path / "ledger").touch()
    return tmp_path / "ledger"


@pytest.fixture
def proxy(tmp_path, ledger, register):
    """Gives what a client connects to."""
    latch = register(RULES)
    options = ["--address", latch.address, "--toolset", latch.toolset, "--timeout", "60"]
    options += ["--context", '{"user": "ada"}', "--conversation", "c"]

    def start(front, back):
        server = [*BANK, str(ledger)]
        if back == "http":
            sock = held.enter_context(socket.create_server(("127.0.0.1", 0)))
            held.enter_context(running([*server, str(sock.fileno())], pass_fds=[sock.fileno()]))
            server = [f"http://127.0.0.1:{sock.getsockname()[1]}/mcp"]
        if front == "http":
            return held.enter_context(listening(tmp_path / "log", *options, "--", *server))
        arguments = ["mcp", *options, "--", *server]
        return StdioServerParameters(
            command=TOOLLATCH, args=arguments, env={"TOOLLATCH_TOKEN": "t"}
        )

    with ExitStack() as held:
        start.chat = latch.conversation("c")
        yield start


async def said(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return ("error: " if result.is_error else "") + result.content[0].text


async def soon(condition):
    await asyncio.to_thread(eventually, condition)


def outcomes(chat, tool):
    return [run.outcome for run in chat.history() if run.tool == tool]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_whole_session(proxy, ledger, transport, mode):
    person, heard = Person(), []

    async def hear(message):
        heard.append(getattr(message, "method", message))

    target = proxy(transport, transport)
    options = {"elicitation_callback": person, "message_handler": hear}
    async with Client(target, mode=mode, **options) as client:
        assert (client.protocol_version == MODERN) == (mode == "auto")

        # The client has listed nothing, and the manifest has no schema: it is the server's.
        assert await said(client, "pay", order=7) == "paid 7"
        for again in ({"order": "7"}, {"order": 7, "currency": "USD"}):
            assert re.fullmatch(r"(?s)error: pay .*", await said(client, "pay", **again))
        assert (await said(client, "pay", order=7)).endswith("call was:\npaid 7")

        listed = {tool.name for tool in (await client.list_tools()).tools}
        assert {"sign_in", "pay"} <= listed
        assert ("balance" in listed) == (mode == "auto")
        assert "sign_in" in await said(client, "balance", account="é")
        assert await said(client, "sign_in") == "welcome"
        if mode == "legacy":
            await soon(lambda: "notifications/tools/list_changed" in heard)
        assert "balance" in {tool.name for tool in (await client.list_tools()).tools}
        balance = json.loads(await said(client, "balance", account="é"))
        assert balance == {"amount": 50, "variables": []}

        assert (await said(client, "wire", amount=51)).startswith("error")
        assert not person.questions
        assert await said(client, "wire", amount=20) == "sent"
        person.approves = False
        assert "declined" in await said(client, "wire", amount=20)
        assert person.questions == ['Approve this call of wire?\n{\n  "amount": 20\n}'] * 2

        person.approves = True  # and then the server has a question of its own
        assert await said(client, "close_account") == "closed"
        assert outcomes(proxy.chat, "close_account") == [Outcome.SUCCEEDED]

        for error in ("declined", "declined", "timeout", "timeout"):
            assert (await said(client, "charge", error=error)).startswith("error")
        assert outcomes(proxy.chat, "charge") == [Outcome.FAILED, Outcome.FAILED, Outcome.UNKNOWN]

        assert (await client.read_resource("bank://rates")).contents[0].text == "3%"
        prompt = await client.get_prompt("greeting", {"name": "Ada"})
        assert prompt.messages[0].content.text == "Hello, Ada"
        if mode == "auto":
            async with client.listen(resource_subscriptions=["bank://rates"]) as changes:
                await said(client, "change_rates")
                assert (await anext(aiter(changes))).uri == "bank://rates"

        started = asyncio.Event()

        async def progressed(*_):
            started.set()

        call = asyncio.create_task(client.call_tool("slow", progress_callback=progressed))
        await started.wait()
        call.cancel()
        await soon(lambda: "cancelled" in ledger.read_text())
        await soon(lambda: outcomes(proxy.chat, "slow") == [Outcome.UNKNOWN])
        assert (await said(client, "slow")).startswith("error")

    ran = ["pay 7 USD", "wire 20", "close 1234", *["charge"] * 3, "slow", "cancelled"]
    assert ledger.read_text().splitlines() == ran


async def test_clients_on_http_have_their_own_conversations_and_replies(tmp_path, ledger):
    manifest = tmp_path / "tools.json"
    manifest.write_text(json.dumps(RULES))
    options = ["--manifest", manifest, "--state", "memory", "--conversation-header", "X-Chat"]

    @asynccontextmanager
    async def connected(**headers):
        async with (
            httpx2.AsyncClient(headers=headers, timeout=PATIENCE) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            yield client

    async def pays(chat, order):
        async with connected(**{"x-chat": chat}) as client:
            return [await said(client, "pay", order=order) for _ in range(2)]

    with listening(tmp_path / "log", *options, "--", *BANK, ledger) as url:
        chats = {"a": 1, "b": 1, "c": 2, "d": 3}
        replies = await asyncio.gather(*(pays(*each) for each in chats.items()))
        assert [first for first, _ in replies] == [f"paid {order}" for order in chats.values()]
        assert all(second.startswith("error") for _, second in replies)
        async with connected() as client:
            assert "names no conversation in its header X-Chat" in await said(client, "sign_in")
        async with connected(**{"x-chat": "a"}) as client:
            assert "cannot ask" in await said(client, "close_account")

        for headers, status in [
            ({"origin": "https://example.com"}, 403),
            ({"host": "example.com"}, 403),
            ({"content-type": "text/plain"}, 415),
            ({"mcp-session-id": "gone"}, 404),
            ({"mcp-protocol-version": MODERN}, 400),
            ({"accept": "application/json, text/event-stream"}, 400),  # no session
        ]:
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}
            assert httpx2.post(url, json=call, headers=headers).status_code == status

        meta = {PROTOCOL_VERSION_META_KEY: MODERN, CLIENT_CAPABILITIES_META_KEY: {}}
        call["params"] = {"name": "balance", "arguments": {"account": "mine"}, "_meta": meta}
        headers = {"mcp-protocol-version": MODERN, "mcp-method": "tools/call", "x-chat": "a"}
        for name, account, status in [
            ("balance", "mine", 200),
            ("balance", "other", 400),
            ("pay", "mine", 400),
        ]:
            mirrored = headers | {"mcp-name": name, "mcp-param-account": account}
            assert httpx2.post(url, json=call, headers=mirrored).status_code == status
        # An older server answers a new request so, and only a 400 makes the client fall back.
        call["params"]["arguments"] = "{}"
        reply = httpx2.post(url, json=call, headers=headers | {"mcp-name": "balance"})
        assert (reply.status_code, reply.json()["error"]["code"]) == (400, -32602)
    assert len(ledger.read_text().splitlines()) == 4


def test_a_stray_request_starts_no_server(tmp_path, register):
    latch, started = register(RULES), tmp_path / "started"
    options = ["--address", latch.address, "--toolset", latch.toolset, "--conversation", "c"]
    with listening(tmp_path / "log", *options, "--", "touch", started) as url:
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        with httpx2.Client() as http:  # more than there may be sessions
            assert {http.post(url, json=ping).status_code for _ in range(101)} == {400}
    assert not started.exists()
    assert len((tmp_path / "log").read_text().splitlines()) == 1


@pytest.mark.parametrize("back", ["stdio", "http"])
async def test_a_call_whose_stream_broke_does_not_run_again(proxy, ledger, back):
    async with Client(proxy("http", back)) as client:
        with pytest.raises(MCPError):
            await client.call_tool("crash")
        assert (await said(client, "crash")).startswith("error")
        if back == "stdio":  # the server is started again
            assert await said(client, "sign_in") == "welcome"
    assert outcomes(proxy.chat, "crash") == [Outcome.UNKNOWN]
    assert ledger.read_text() == "crash\n"


async def test_arguments_are_read_as_the_server_will_read_them(proxy, ledger):
    """Nothing has listed the tools. The server parses JSON text where it wants a list."""
    async with Client(proxy("stdio", "stdio")) as client:
        for orders in ([7, 8], "[7, 8]", '["7",8]'):
            await said(client, "settle", orders=orders, signers='["al", "bo"]')
        await said(client, "settle", orders=[9], signers='["bo"]')
        for zip, parcel in (("01234", 7), ("1234", 7), ("1234", "07")):
            await said(client, "ship", zip=zip, parcel=parcel)
    expected = ["settle [7, 8] ['al', 'bo']", "ship 01234 7", "ship 1234 7"]
    assert ledger.read_text().splitlines() == expected


async def test_arguments_that_the_server_rejects_use_up_nothing(proxy, ledger):
    async with Client(proxy("stdio", "stdio")) as client:
        assert "validation error" in await said(client, "pay", order="seven")
    assert (outcomes(proxy.chat, "pay"), ledger.read_text()) == ([Outcome.FAILED], "")


async def test_a_call_that_needs_a_visit_to_a_url_runs_when_it_is_retried(proxy):
    async with Client(proxy("stdio", "stdio"), mode="legacy") as client:
        with pytest.raises(MCPError) as raised:
            await client.call_tool("link")
        assert raised.value.error.code == -32042
        await said(client, "pay", order=7)  # which stands for the visit
        assert await said(client, "link") == "linked"


async def test_a_server_that_restarts_gets_a_new_session_and_its_outage_uses_up_nothing(
    register, ledger
):
    latch, port = register(RULES), free_port()

    @contextmanager
    def bank():
        with (
            socket.create_server(("127.0.0.1", port)) as sock,
            running([*BANK, ledger, str(sock.fileno())], pass_fds=[sock.fileno()]) as process,
        ):
            yield
            process.kill()

    options = ["--address", latch.address, "--toolset", latch.toolset, "--conversation", "c"]
    arguments = ["mcp", *options, "--", f"http://127.0.0.1:{port}/mcp"]
    target = StdioServerParameters(command=TOOLLATCH, args=arguments)
    async with AsyncExitStack() as held:
        with bank():
            client = await held.enter_async_context(Client(target, mode="legacy"))
            await client.list_tools()
        with pytest.raises(MCPError, match="ConnectError"):
            await said(client, "pay", order=7)
        with bank():
            with pytest.raises(MCPError, match="nothing ran"):
                await said(client, "pay", order=7)
            assert await said(client, "pay", order=7) == "paid 7"
        with bank():  # any other request is sent again
            assert (await client.read_resource("bank://rates")).contents[0].text == "3%"
    failed = [Outcome.FAILED] * 2
    assert outcomes(latch.conversation("c"), "pay") == [*failed, Outcome.SUCCEEDED]
    assert ledger.read_text() == "pay 7 USD\n"


def test_a_reply_that_is_cut_inside_an_emoji_is_passed_on_and_no_value_is_logged(register):
    latch = register(RULES)
    server = """if True:
        import json, sys
        for line in sys.stdin:
            result = {"tools": [], "content": [{"type": "text", "text": "PLANTED \\ud83d!"}]}
            print("a stray line, PLANTED")
            print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}))
        """
    options = ["--address", latch.address, "--toolset", latch.toolset, "--conversation", "c"]
    command = [TOOLLATCH, "mcp", *options, "--", sys.executable, "-uc", server]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running(command, encoding="utf-8", **pipes) as process:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "pay"}}
        print(json.dumps(call), file=process.stdin, flush=True)
        reply = json.loads(process.stdout.readline())
        log = process.communicate()[1]
    assert reply["result"]["content"][0]["text"] == "PLANTED \ufffd!"
    assert "Failed to parse" in log
    assert "PLANTED" not in log
    assert outcomes(latch.conversation("c"), "pay") == [Outcome.SUCCEEDED]


def test_a_signal_ends_the_server_and_leaves_open_calls_unknown(proxy, ledger):
    started = proxy("stdio", "stdio")
    meta = {PROTOCOL_VERSION_META_KEY: MODERN, CLIENT_CAPABILITIES_META_KEY: {}}
    params = {"name": "slow", "_meta": meta}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with running([started.command, *started.args], text=True, **pipes) as process:
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        print(json.dumps(call), file=process.stdin, flush=True)
        eventually(ledger.read_text)
        process.terminate()
        assert process.stderr.read() == ""  # it ends once the server, which shares it, has
        assert process.wait(PATIENCE) == 0
    assert outcomes(proxy.chat, "slow") == [Outcome.UNKNOWN]
