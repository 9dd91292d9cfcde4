"""An MCP server that writes down each payment. It takes the ledger's path, and a port for HTTP."""

import os
import socket
import sys
from pathlib import Path
from typing import Annotated, Any

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import UrlElicitationRequiredError
from mcp.types import ElicitRequestURLParams
from pydantic import BaseModel, Field

server = MCPServer("bank", log_level="ERROR")


def note(line):
    with Path(sys.argv[1]).open("a") as ledger:
        print(line, file=ledger)


@server.tool()
def sign_in() -> str:
    return "welcome"


@server.tool()
def balance(account: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Account"})]) -> dict:
    return {"amount": 50, "variables": [name for name in os.environ if name.startswith("TOOLL")]}


@server.tool()
def pay(order: int, currency: str = "USD") -> str:
    note(f"pay {order} {currency}")
    return f"paid {order}"


@server.tool()
def wire(amount: int) -> str:
    note(f"wire {amount}")
    return "sent"


@server.tool()
def settle(orders: list[int], signers: list[str]) -> str:
    note(f"settle {orders} {signers}")
    return "settled"


@server.tool()
def ship(zip: str, parcel: Any = None) -> str:
    note(f"ship {zip} {parcel}")
    return "shipped"


@server.tool()
def charge(error: str) -> str:
    note("charge")
    raise ToolError(error)


@server.tool()
def link() -> str:
    if not Path(sys.argv[1]).read_text():
        page = ElicitRequestURLParams(message="Link", url="https://example.com", elicitation_id="e")
        raise UrlElicitationRequiredError([page])
    return "linked"


@server.tool()
async def slow(ctx: Context) -> str:
    note("slow")
    await ctx.report_progress(1, 2)
    try:
        await anyio.sleep_forever()
    finally:
        note("cancelled")


@server.tool()
def crash() -> str:
    note("crash")
    os._exit(1)


class Pin(BaseModel):
    pin: int


def ask_for_pin() -> Elicit[Pin]:
    return Elicit("Your PIN?", Pin)


@server.tool()
def close_account(answer: Annotated[Pin, Resolve(ask_for_pin)]) -> str:
    note(f"close {answer.pin}")
    return "closed"


@server.tool()
async def change_rates(ctx: Context) -> str:
    await ctx.notify_resource_updated("bank://rates")
    return "changed"


@server.resource("bank://rates")
def rates() -> str:
    return "3%"


@server.prompt()
def greeting(name: str) -> str:
    return f"Hello, {name}"


if len(sys.argv) > 2:
    listening = socket.socket(fileno=int(sys.argv[2]))
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listening])
else:
    server.run()
