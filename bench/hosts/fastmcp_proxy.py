"""FastMCP's proxy in front of a command, at its quickest: one connection, which stays open."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server.providers.proxy import FastMCPProxy


async def main(mode: str, program: str, *arguments: str) -> None:
    async with Client(StdioTransport(program, list(arguments)), mode=mode) as client:
        proxy = FastMCPProxy(client_factory=lambda: client)
        await proxy.run_async(show_banner=False, log_level="ERROR")


asyncio.run(main(*sys.argv[1:]))
