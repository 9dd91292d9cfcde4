"""Serves one client on standard input and output."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from mcp.server.stdio import stdio_server

from toollatch.errors import Unavailable
from toollatch_sidecar.hosts.mcp.conversations import Conversations
from toollatch_sidecar.hosts.mcp.relay import Relay
from toollatch_sidecar.hosts.mcp.upstream import Connect


async def serve_stdio(connect: Connect, conversations: Conversations) -> None:
    """Until the client ends. It is an error if the server does so first."""
    server_left = asyncio.Event()
    pipes: Any = await _Pipes().open() if _is_pipe(0) and _is_pipe(1) else None
    async with connect() as server, stdio_server(pipes, pipes) as client:
        async with client[0], client[1]:
            await Relay(client, server, conversations).run(server_left)
        if pipes:
            pipes.stop_reading()
    if server_left.is_set():
        raise Unavailable("the server ended")


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


class _Pipes:
    """The SDK's own files read and write in a thread, which is slow and cannot be ended."""

    async def open(self) -> "_Pipes":
        loop = asyncio.get_running_loop()
        reader = self._reader = asyncio.StreamReader(limit=sys.maxsize)
        reading, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(0), "rb")
        )
        writing, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), os.fdopen(os.dup(1), "wb")
        )
        writing.set_write_buffer_limits(0)  # so that a flush leaves nothing behind
        self._writer = asyncio.StreamWriter(writing, protocol, None, loop)
        self.stop_reading = reading.close
        return self

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):  # the client has left, which the end of input will show
            await self._writer.drain()
