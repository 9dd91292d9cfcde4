"""HTTP/2 and gRPC bytes, made by hand so that tests can also get them wrong."""

import struct

import hpack

DATA, HEADERS, RST_STREAM, SETTINGS = 0, 1, 3, 4
PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 6, 7, 8, 9
END_STREAM = ACK = 1
END_HEADERS = 4
PADDED = 8
NO_ERROR, PROTOCOL_ERROR, FLOW_CONTROL_ERROR, FRAME_SIZE_ERROR = 0, 1, 3, 6
REFUSED_STREAM, CANCEL, COMPRESSION_ERROR = 7, 8, 9
MAX_CONCURRENT_STREAMS, INITIAL_WINDOW_SIZE = 3, 4

MAGIC = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FRAME_BYTES = 16384
WIDEST = 2**31 - 1


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


def preface(window=WIDEST, acknowledge=True):
    """`window` is what each stream starts with; the connection's is always wide."""
    settings = frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, window))
    answer = frame(SETTINGS, ACK, 0) if acknowledge else b""
    return MAGIC + settings + answer + window_update(0, WIDEST - 65535)


def window_update(stream, size):
    return frame(WINDOW_UPDATE, 0, stream, size.to_bytes(4))


def cancel(stream):
    return frame(RST_STREAM, 0, stream, CANCEL.to_bytes(4))


def header_block(path, changes=None):
    """It names no earlier block, so it can be sent any number of times. None drops a header."""
    usual = {
        ":method": "POST",
        ":scheme": "http",
        ":path": path,
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    fields = [(k, v, True) for k, v in (usual | (changes or {})).items() if v is not None]
    return hpack.Encoder().encode(fields, huffman=False)


def headers(stream, block, flags=0):
    first, *rest = _pieces(block)
    frames = [(HEADERS, flags, first), *((CONTINUATION, 0, piece) for piece in rest)]
    return b"".join(
        frame(kind, bits | (END_HEADERS if i == len(rest) else 0), stream, piece)
        for i, (kind, bits, piece) in enumerate(frames)
    )


def data(stream, body, end=True):
    pieces = _pieces(body)
    return b"".join(
        frame(DATA, END_STREAM if end and i == len(pieces) else 0, stream, piece)
        for i, piece in enumerate(pieces, 1)
    )


def prefix(length, compressed=0):
    return struct.pack(">BI", compressed, length)


def message(payload, compressed=0):
    return prefix(len(payload), compressed) + payload


def _pieces(payload):
    return [payload[i : i + FRAME_BYTES] for i in range(0, len(payload) or 1, FRAME_BYTES)]
