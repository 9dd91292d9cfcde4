"""Clients that stall on the HTTP and metrics listeners cost little, and lock nobody out."""

import asyncio
import re
import resource
import socket
import ssl
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import trustme
import uvloop

from tests.support.needs import require
from tests.support.sidecar import PATIENCE, Sidecar
from tests.system.server.helpers import post, write_rules
from toollatch import Client
from toollatch_sidecar.transport.access import Access
from toollatch_sidecar.transport.http import connection, metrics, server

UPLOAD = (
    b"POST /toollatch.v1.LatchService/Admit HTTP/1.1\r\nhost: localhost\r\n"
    b"content-type: application/json\r\ncontent-length: 16000000\r\n\r\n"
)
GET = b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n"


@pytest.fixture
def sidecar(tmp_path):
    require(hasattr(resource, "prlimit"), "needs Linux, to measure and limit another process")
    listeners = ["--http-listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    with Sidecar(write_rules(tmp_path, "- name: pay"), *listeners) as sidecar:
        yield sidecar
        assert sidecar.stop() == 0
        assert "Traceback" not in sidecar.log


def peak_memory(sidecar):
    status = Path(f"/proc/{sidecar.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def test_stalled_uploads_hold_bounded_memory(sidecar):
    before, body = peak_memory(sidecar), b" " * 15_000_000
    with ExitStack() as held:
        for _ in range(40):
            sock = held.enter_context(socket.create_connection(sidecar.http_address.split(":")))
            with suppress(ConnectionError):
                sock.sendall(UPLOAD + body)
        assert post(sidecar, "Query", b'{"conversation": "c"}' + body[:1_000_000])[0] == 200
        assert peak_memory(sidecar) - before < 2 * server.MEMORY_LIMIT


def test_large_requests_that_are_refused_leave_nothing_behind(sidecar):
    before, body = peak_memory(sidecar), b"x" * 15_000_000
    for headers in [{}, {"content-encoding": "gzip"}] * 15:
        assert post(sidecar, "Admit", body, headers)[0] >= 400
    assert peak_memory(sidecar) - before < server.MEMORY_LIMIT


def test_silent_connections_lock_nobody_out_under_a_low_limit(sidecar):
    resource.prlimit(sidecar.process.pid, resource.RLIMIT_NOFILE, (256, 256))
    scraped = re.search(r"Metrics are on (\S+)", sidecar.log)[1]
    with ExitStack() as held:
        for address in [sidecar.http_address, scraped] * 300:
            held.enter_context(socket.create_connection(address.split(":"), PATIENCE))
        assert post(sidecar, "Query", {"conversation": "c"})[0] == 200
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"toollatch_" in direct.open(f"http://{scraped}/metrics", timeout=PATIENCE).read()
        assert len(list(Path(f"/proc/{sidecar.process.pid}/fd").iterdir())) < 160
        with Client(sidecar.address) as client:
            assert client.conversation("c").admit("pay")


async def application(scope, receive, send):
    """Reads a request, works for longer than a client may stall, and gives a large reply."""
    while (await receive()).get("more_body"):
        pass
    await asyncio.sleep(1.2 if scope["path"] == "/slow" else 0)
    body = b"x" * (20_000_000 if scope["path"] == "/large" else 1)
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


@pytest.mark.parametrize("secure", [False, True])
def test_a_client_that_stalls_is_cut_off_and_one_that_waits_is_not(monkeypatch, caplog, secure):
    monkeypatch.setattr(connection, "_HEAD_SECONDS", 0.9)
    monkeypatch.setattr(connection, "_BODY_SECONDS", 0.9)
    authority, ours, theirs = trustme.CA(), None, None
    if secure:
        ours, theirs = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
        authority.issue_cert("127.0.0.1").configure_cert(ours)
        authority.configure_trust(theirs)

    async def scenario(sock):
        async def client(request, tls=theirs):
            reader, writer = await asyncio.open_connection(*sock.getsockname(), ssl=tls)
            held.callback(writer.transport.abort)
            writer.write(request)
            return reader, writer

        http = server.HttpServer(sock, application, ours)
        with ExitStack() as held:
            large, slow = (GET.replace(b"/ ", path) for path in (b"/large ", b"/slow "))
            await client(b"", tls=None)
            for request in (GET[:-2], UPLOAD, large, large * 2, slow * 20):
                await client(request)
            reader, writer = await client(slow)
            assert b" 200 " in await reader.readuntil(b"x")
            while len(http._serving) > 1:
                await asyncio.sleep(0.05)
            writer.write(GET)  # an idle connection stays
            assert b" 200 " in await reader.readuntil(b"x")
        await http.stop(5)

    with socket.create_server(("127.0.0.1", 0)) as sock:
        uvloop.run(asyncio.wait_for(scenario(sock), PATIENCE))
    assert not [record for record in caplog.records if record.exc_info]


async def test_a_request_for_metrics_that_trickles_is_cut_off(monkeypatch):
    class Nothing:
        def collect(self):
            return []

    monkeypatch.setattr(connection, "_HEAD_SECONDS", 0.2)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as sock,
    ):
        http = metrics.serve_metrics(listener, Nothing(), Access(None, None, False))
        sock.sendall(GET[:-2] + b"a")
        with pytest.raises(ConnectionError):
            async with asyncio.timeout(PATIENCE):
                while True:
                    sock.sendall(b"a")
                    await asyncio.sleep(0.05)
        await http.stop(5)
