"""gRPC over HTTP/2, point by point."""

import gzip
import random
import time
import zlib
from urllib.parse import quote

import grpc
import pytest

from tests.system.lane import frames
from tests.system.lane.frames import data, frame, message, prefix
from toollatch.bounds import MAX_REQUEST_BYTES
from toollatch.codec.paths import HEALTH_CHECK

INVALID_ARGUMENT, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED = 3, 4, 8
UNIMPLEMENTED, INTERNAL, UNAUTHENTICATED = 12, 13, 16


@pytest.mark.parametrize("path", ["/t/Echo", "/t/Later"])
@pytest.mark.parametrize("size", [0, 1, 16379, 16380, 65536, 300_000, MAX_REQUEST_BYTES])
def test_a_message_of_any_size_comes_back_whole(server, path, size):
    request = random.Random(size).randbytes(size)
    assert server.call(path, request) == request


def test_many_calls_at_once_each_get_their_own_reply(server):
    methods = [server.channel.unary_unary(path) for path in ("/t/Echo", "/t/Later")]
    requests = [b"%d," % i * (i % 700) for i in range(1500)]
    calls = [methods[i % 2].future(request) for i, request in enumerate(requests)]
    assert [call.result() for call in calls] == requests


def test_a_reply_is_headers_then_a_message_then_trailers(peer):
    reply = peer.call("/t/Echo", b"")
    assert reply.blocks == [
        {":status": "200", "content-type": "application/grpc"},
        {"grpc-status": "0"},
    ]
    assert reply.body == bytes(5)
    peer.sync()
    assert reply.reset is None
    assert peer.settings[frames.MAX_CONCURRENT_STREAMS] == 1024


def test_frames_may_cut_a_message_anywhere(peer):
    body = message(b"abcd")
    for i in range(len(body) + 1):
        for j in range(i, len(body) + 1):
            stream = peer.open("/t/Echo")
            peer.send(*(data(stream, part, end=False) for part in (body[:i], body[i:j], body[j:])))
            peer.send(data(stream, b""))
            assert peer.reply(stream).body == body


def test_reads_may_cut_a_frame_anywhere(peer, server):
    sent = frames.headers(1, frames.header_block("/t/Echo")) + data(1, message(b"abcd"))
    for byte in sent:
        peer.send(bytes([byte]))
        server.call("/t/Echo", b"overwrites the shared receive buffer")
    assert peer.reply(1).body == message(b"abcd")


def test_padding_and_request_trailers_are_not_part_of_the_message(peer):
    stream = peer.open("/t/Echo")
    peer.send(frame(frames.DATA, frames.PADDED, stream, b"\3" + message(b"hi") + bytes(3)))
    peer.send(frames.headers(stream, b"\x00\x01a\x01b", frames.END_STREAM))
    assert peer.reply(stream).body == message(b"hi")


def test_a_reply_keeps_within_the_clients_window(server):
    peer = server.peer(frames.preface(window=0))
    stream = peer.start("/t/Echo", b"abcdef")
    for allowed in range(len(message(b"abcdef"))):
        peer.sync()
        assert peer.replies[stream].body == message(b"abcdef")[:allowed]
        peer.send(frames.window_update(stream, 1))
    assert peer.reply(stream).code == 0


def test_an_error_is_trailers_only(peer):
    reply = peer.call("/t/Fail", " 100% naïve\r\nx: y ".encode())
    [block] = reply.blocks
    assert (block[":status"], block["content-type"]) == ("200", "application/grpc")
    assert (reply.code, reply.text, reply.body) == (5, "100%25 na%C3%AFve%0D%0Ax: y", b"")


def test_a_text_that_triples_when_encoded_still_fits_a_clients_trailers(server):
    code, details = server.error("/t/Fail", "語".encode() * 1360)
    assert (code, details[:500]) == ("NOT_FOUND", "語" * 500)
    assert len(quote(details)) < 8000


def test_a_future_may_fail_or_be_cancelled(server):
    assert server.error("/t/FailLater") == ("NOT_FOUND", "late")
    assert server.error("/t/CancelLater")[0] == "UNAVAILABLE"


def test_a_crash_tells_neither_client_nor_log_what_the_request_held(server):
    code, details = server.error("/t/Crash", b"secret")
    log = server.take_log()
    assert code == "INTERNAL"
    assert "KeyError" in log
    assert "secret" not in details + log


@pytest.mark.parametrize(
    "path", ["/t/echo", "/t/Ech", "/t/Echo?", "/grpc.health.v1.Health/Watch", "/"]
)
def test_an_unknown_method_is_answered_before_its_body(peer, path):
    assert peer.reply(peer.open(path)).code == UNIMPLEMENTED


@pytest.mark.parametrize(
    ("changes", "http_status", "code"),
    [
        ({"content-type": "application/grpc+proto"}, "200", 0),
        ({"content-type": "application/grpc; charset=utf-8"}, "200", 0),
        ({"content-type": "application/grpc+json"}, "415", INTERNAL),
        ({"content-type": "application/grpc-web"}, "415", INTERNAL),
        ({"content-type": "text/plain"}, "415", INTERNAL),
        ({"content-type": None}, "415", INTERNAL),
        ({":method": "PUT"}, "405", INTERNAL),
        ({"te": None, "trace-bin": "AAE"}, "200", 0),
        ({"padding": "x" * 8000}, "200", 0),
        ({"padding": "x" * 20_000}, "200", RESOURCE_EXHAUSTED),
        *(({"grpc-timeout": f"99999999{unit}"}, "200", 0) for unit in "HMSmu"),
        ({"grpc-timeout": "0n"}, "200", DEADLINE_EXCEEDED),
        *(
            ({"grpc-timeout": bad}, "200", INTERNAL)
            for bad in ("", "S", "5", "5s", "-5S", "123456789S")
        ),
    ],
    ids=lambda value: str(value)[:50],
)
def test_request_headers(server, peer, changes, http_status, code):
    before = server.stats()["counted"]
    reply = peer.call("/t/Count", b"", changes)
    assert (reply.blocks[0][":status"], reply.code) == (http_status, code)
    assert server.stats()["counted"] - before == (code == 0)
    assert peer.call("/t/Echo").code == 0  # nothing carries over to the next call


ZIPPED = gzip.compress(b"hello")


@pytest.mark.parametrize(
    ("body", "encoding", "code", "cause"),
    [
        (b"", None, UNIMPLEMENTED, "none came"),
        (message(b"a") * 2, None, UNIMPLEMENTED, "more followed"),
        (message(b"") + b"\0", None, UNIMPLEMENTED, "more followed"),
        (bytes(4), None, INTERNAL, "middle"),
        (message(b"abc")[:-1], None, INTERNAL, "middle"),
        (b'{"json": 1}', None, INTERNAL, "first byte"),
        (prefix(MAX_REQUEST_BYTES + 1), None, INVALID_ARGUMENT, "16 MiB"),
        (prefix(2**32 - 1), None, INVALID_ARGUMENT, "16 MiB"),
        (message(b"\x05\x10hello", 1), "snappy", UNIMPLEMENTED, "neither gzip nor deflate"),
        (message(ZIPPED[:-1], 1), "gzip", UNIMPLEMENTED, "damaged"),
        (message(ZIPPED + b"!", 1), "gzip", UNIMPLEMENTED, "damaged"),
        (
            message(zlib.compress(bytes(MAX_REQUEST_BYTES + 1)), 1),
            "deflate",
            INVALID_ARGUMENT,
            "16",
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_body_fails_its_call_and_no_other(server, peer, body, encoding, code, cause):
    before = server.stats()["counted"]
    reply = peer.call("/t/Count", changes={"grpc-encoding": encoding}, body=body)
    assert (reply.code, cause in reply.text) == (code, True)
    assert "gzip" in reply.blocks[0]["grpc-accept-encoding"]
    assert server.stats()["counted"] == before
    assert peer.call("/t/Echo", b"next").body == message(b"next")


def test_a_request_with_no_body_at_all(peer):
    assert peer.reply(peer.open("/t/Echo", flags=frames.END_STREAM)).code == UNIMPLEMENTED


def test_an_oversized_request_is_refused_at_its_prefix(server, peer):
    stream = peer.open("/t/Echo")
    peer.send(data(stream, prefix(MAX_REQUEST_BYTES + 1), end=False))
    assert peer.reply(stream).code == INVALID_ARGUMENT
    assert server.error("/t/Echo", bytes(MAX_REQUEST_BYTES + 1))[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
@pytest.mark.parametrize("request_bytes", [b"", b"text " * 50_000], ids=["empty", "long"])
def test_a_compressed_request_is_inflated(server, compression, request_bytes):
    assert server.call("/t/Echo", request_bytes, compression=compression) == request_bytes


def test_an_unknown_encoding_matters_only_if_it_is_used(peer):
    assert peer.call("/t/Echo", b"plain", {"grpc-encoding": "snappy"}).body == message(b"plain")


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (data(0, b"x"), frames.PROTOCOL_ERROR),
        (frames.headers(2, frames.header_block("/t/Echo")), frames.PROTOCOL_ERROR),
        (frames.headers(1, b"\xff\xff\xff"), frames.COMPRESSION_ERROR),
        (frame(frames.PING, 0, 0, b"short"), frames.FRAME_SIZE_ERROR),
        (frame(frames.HEADERS, 0, 1, bytes(frames.FRAME_BYTES + 1)), frames.FRAME_SIZE_ERROR),
        (frames.window_update(0, frames.WIDEST), frames.FLOW_CONTROL_ERROR),
    ],
    ids=["stream 0", "even stream", "hpack", "short ping", "long frame", "window overflow"],
)
def test_bad_http2_ends_its_connection_and_no_other(server, peer, bad, error):
    peer.send(bad)
    peer.read_to_end()
    assert peer.goaway[1] == error
    assert server.call("/t/Echo", b"ok") == b"ok"


@pytest.mark.parametrize(("header", "code"), [(":path", 12), (":method", 13), ("content-type", 13)])
def test_a_request_that_lacks_a_header_never_runs(server, peer, header, code):
    before = server.stats()["counted"]
    assert peer.reply(peer.start("/t/Count", b"", {header: None})).code == code
    assert server.stats()["counted"] == before


@pytest.mark.parametrize("authority", ["/run/toollatch.sock.fast", "/tmp/my agent/é.sock", ""])
def test_a_sockets_path_may_be_the_authority(peer, authority):
    assert peer.reply(peer.start("/t/Echo", b"", {":authority": authority})).code == 0


def test_http1_is_hung_up_on(server):
    peer = server.peer(b"POST /t/Echo HTTP/1.1\r\nHost: localhost\r\n\r\n")
    peer.read_to_end()
    assert not peer.replies


def test_keepalive_pings_are_answered_however_often_they_come(peer):
    for _ in range(600):
        peer.sync()
    assert (peer.pongs, peer.goaway) == (1200, None)


def test_a_deadline_ends_a_call_that_is_still_arriving_or_still_working(server, peer):
    began = time.monotonic()
    arriving = peer.open("/t/Echo", {"grpc-timeout": "300m"})
    working = peer.start("/t/Hold", b"", {"grpc-timeout": "300000u"})
    patient = peer.start("/t/Hold", b"", {"grpc-timeout": "1H"})
    assert peer.reply(arriving).code == peer.reply(working).code == DEADLINE_EXCEEDED
    assert time.monotonic() - began >= 0.3
    peer.sync()  # so that the patient call is held before it is released
    server.call("/t/Release")
    assert peer.reply(patient).code == 0


def test_a_token_is_checked_before_the_body_on_all_but_health(start_server):
    peer = start_server("--token", "sesame").peer()
    for path in ("/t/Echo", "/t/Unknown"):
        assert peer.call("/t/Echo", b"", {"authorization": "Bearer sesame"}).code == 0
        for header in (None, "Bearer other"):
            assert peer.reply(peer.open(path, {"authorization": header})).code == UNAUTHENTICATED
    assert peer.call(HEALTH_CHECK).body == message(b"\x08\x01")
