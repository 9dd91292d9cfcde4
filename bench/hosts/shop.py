"""An MCP server on stdio, with 64 tools that do nothing."""

from typing import Any

from mcp.server.mcpserver import MCPServer


async def order(order_id: str, payment_method_id: str, gift: bool, items: list[Any]) -> str:
    return order_id


server = MCPServer("shop", log_level="ERROR")
for number in range(64):
    server.add_tool(order, f"tool_{number}")
server.run()
