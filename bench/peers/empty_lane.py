"""The fast lane with a Query that does nothing: what the kernel and libnghttp2 alone cost."""

import asyncio
import socket
import sys

import uvloop

from toollatch_sidecar.service.handlers import SERVICE
from toollatch_sidecar.transport.lane.listener import serve_lane


async def serve(address: str) -> None:
    host, port = address.split(":")
    methods = {f"/{SERVICE}/Query": lambda request: b""}
    await serve_lane(socket.create_server((host, int(port))), methods, None)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(serve(sys.argv[1]))
