"""Pydantic AI's and LangChain's own MCP tools, on a real server."""

import sys
from pathlib import Path

import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from langchain.mcp import as_langchain_tool
from mcp import MCPError
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

from tests.slow.integrations.loops import langchain_loop, pydantic_loop
from tests.slow.integrations.shop import Script, call, history
from toollatch.integrations.pydantic_ai import LatchCapability

BANK = Path(__file__).parents[2] / "system/hosts/bank.py"


async def in_pydantic_ai(latch, client, script):
    model, toolset = pydantic_loop.scripted(script), MCPToolset(client)
    agent = Agent(model, toolsets=[toolset], capabilities=[LatchCapability(latch)], retries=5)
    await agent.run("Go.", conversation_id="c")


async def in_langchain(latch, client, script):
    agents = langchain_loop.LangChainLoop(latch, [])
    agents.tools = [await as_langchain_tool(tool, client) for tool in await client.list_tools()]
    try:
        await agents.run("c", script)
    except MCPError as error:  # it hands a URL elicitation to its caller
        assert error.error.code == -32042


@pytest.mark.parametrize("play", [in_pydantic_ai, in_langchain])
async def test_arguments_and_errors_are_read_as_the_server_means_them(play, latch, tmp_path):
    rules = {"rerun": "allowedWithDifferentParameters", "require": ["size(args.signers) >= 2"]}
    latch.register({"tools": [{"name": "settle", **rules}], "unlisted": "allow"})
    (ledger := tmp_path / "ledger").touch()
    async with Client(StdioTransport(sys.executable, [str(BANK), str(ledger)])) as client:
        await play(latch, client, Script(call("pay", order="seven"), call("link")))
        script = Script(
            call("charge", error="1 validation error for payArguments"),
            call("settle", orders=[7, 8], signers='["bo"]'),
            call("settle", orders=[7, 8], signers=["al", "bo"]),
            call("settle", orders="[7, 8]", signers=["al", "bo"]),
        )
        await play(latch, client, script)
    assert history(latch) == ["pay failed", "link failed", "charge unknown", "settle succeeded"]


@pytest.mark.parametrize("play", [in_pydantic_ai, in_langchain])
async def test_a_call_is_not_tried_again_since_its_key_stays_behind(play, latch, tmp_path):
    latch.register([{"name": "charge", "idempotentFor": "1h"}])
    (ledger := tmp_path / "ledger").touch()
    async with Client(StdioTransport(sys.executable, [str(BANK), str(ledger)])) as client:
        await play(latch, client, Script(*[call("charge", error="It timed out.")] * 2))
    assert ledger.read_text() == "charge\n"
