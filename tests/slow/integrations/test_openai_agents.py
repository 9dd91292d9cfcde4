"""What is particular to the OpenAI Agents SDK."""

import asyncio
import sys

import pytest
from agents import (
    Agent,
    ModelBehaviorError,
    RunConfig,
    Runner,
    ToolExecutionConfig,
    UserError,
    WebSearchTool,
    function_tool,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from pydantic import BaseModel

from tests.slow.integrations.loops.agents_loop import scripted
from tests.slow.integrations.shop import RULES, BankDown, Script, call, history
from tests.support.sidecar import PATIENCE
from toollatch import InvalidArgument
from toollatch.integrations.openai_agents import LatchedAgent, LatchedRunner

CLOSE, REFUND = call("close"), call("refund", invoice=7)
MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("shop")

@server.tool()
def sign_in() -> str:
    raise RuntimeError

@server.tool()
def close() -> str:
    return "closed"

server.run()
"""


def agent(latch, script, functions, **tool_options):
    tools = [function_tool(function, **tool_options) for function in functions]
    return LatchedAgent("shop", model=scripted(script), tools=tools, latch=latch)


def run(agent, given="go", **config):
    return LatchedRunner.run(agent, given, run_config=RunConfig(group_id="c", **config))


async def approve_all(agent, paused, **config):
    state = paused.to_state()
    for pause in paused.interruptions:
        state.approve(pause)
    return await run(agent, state, **config)


def test_run_sync_with_the_servers_conversation_id(latch, shop):
    LatchedRunner.run_sync(agent(latch, Script(CLOSE), shop.tools), "go", conversation_id="c")
    assert history(latch) == ["close succeeded"]


async def test_the_plain_runner_is_told_what_to_use(latch, shop):
    with pytest.raises(InvalidArgument, match="LatchedRunner"):
        await Runner.run(agent(latch, Script(CLOSE), shop.tools), "go")
    assert shop.effects == []


async def test_a_clone_behind_a_handoff_shares_the_conversation(latch, shop):
    script = Script(CLOSE, call("transfer_to_second"), CLOSE)
    first = agent(latch, script, shop.tools)
    first.handoffs = [first.clone(name="second")]
    assert (await run(first)).last_agent.name == "second"
    assert shop.effects == ["close"]


async def test_an_agent_used_as_a_tool_shares_the_conversation(latch, shop):
    inner = agent(latch, Script(CLOSE, CLOSE), shop.tools).as_tool("ask", "Asks the shop.")
    await run(Agent("outer", model=scripted(Script(call("ask", input="go"))), tools=[inner]))
    assert history(latch) == ["close succeeded"]


async def test_the_users_error_handling_is_kept(latch, shop):
    shop.raise_once("sign_in", BankDown())
    script = Script(call("sign_in"), call("invented"))
    await run(agent(latch, script, shop.tools), tool_error_formatter=lambda error: error.kind)
    assert script.results == ["tool_exception", "tool_not_found"]

    shop.raise_once("close", BankDown())
    with pytest.raises(UserError):
        await run(agent(latch, Script(CLOSE), shop.tools, failure_error_function=None))
    assert history(latch) == ["sign_in unknown", "close unknown"]


async def test_a_timeout_may_have_had_an_effect(latch):
    async def close() -> str:
        await asyncio.Event().wait()

    await run(agent(latch, Script(CLOSE), [close], timeout=0.2))
    assert history(latch) == ["close unknown"]


@pytest.mark.parametrize(("invoice", "pauses"), [(7, False), (1000, True), ("1000", True)])
async def test_the_tools_own_approval_test_is_kept(latch, shop, invoice, pauses):
    async def large(context, arguments, call_id):
        return arguments["invoice"] == 1000

    latch.register([{"name": "pay"}])
    paying = agent(latch, Script(call("pay", invoice=invoice)), shop.tools, needs_approval=large)
    assert bool((await run(paying)).interruptions) == pauses


async def test_the_tools_own_switch_is_checked_before_it_runs(latch, shop):
    script = Script(CLOSE)
    with pytest.raises(ModelBehaviorError, match="disabled"):
        await run(agent(latch, script, shop.tools, is_enabled=lambda *_: not script.offered))
    assert history(latch) == []


async def test_guardrails_before_approval_do_not_reserve_a_run(latch, shop):
    config = {"tool_execution": ToolExecutionConfig(pre_approval_tool_input_guardrails=True)}
    refunding = agent(latch, Script(REFUND), shop.tools)
    await approve_all(refunding, await run(refunding, **config), **config)
    assert history(latch) == ["refund succeeded"]


async def test_changed_rules_change_what_pauses(latch, shop):
    closing = agent(latch, Script(call("sign_in")), shop.tools)
    await run(closing)
    latch.register([{"name": "close", "needsApproval": True}])
    closing.model = scripted(Script(CLOSE))
    assert (await run(closing)).interruptions


async def test_a_tool_changed_between_runs(latch, shop):
    closing = agent(latch, Script(), shop.tools)
    await run(closing)
    closing.tools[-1].needs_approval = True
    closing.model = scripted(Script(CLOSE))
    assert (await run(closing)).interruptions


async def test_a_namespaced_tool(latch, shop):
    script = Script(call("shop.pay", invoice=7), call("shop.refund", invoice=7))
    grouped = agent(latch, script, shop.tools)
    grouped.tools = tool_namespace(name="shop", description="The shop.", tools=grouped.tools)
    await approve_all(grouped, await run(grouped))
    assert "sign_in" in script.results[0]
    assert shop.effects == ["refund 7"]


async def test_a_refusal_need_not_fit_the_tools_output_schema(latch):
    class Receipt(BaseModel):
        number: int

    def close():
        return Receipt(number=1)

    script = Script([CLOSE, CLOSE])
    await run(agent(latch, script, [close], output_type=Receipt))
    assert history(latch) == ["close succeeded"]
    assert sum("close" in result for result in script.results) == 1


async def test_a_hosted_tool_can_be_listed_but_have_no_rules(latch):
    script = Script()
    searching = LatchedAgent("shop", model=scripted(script), tools=[WebSearchTool()], latch=latch)
    await run(searching)
    latch.register([{"name": "web_search", "description": "Searches the web."}])
    await run(searching)
    assert script.offered == [[], ["web_search"]]
    latch.register([*RULES, {"name": "web_search", "maxRuns": 1}])
    with pytest.raises(UserError, match="cannot judge"):
        await run(searching)


async def test_an_mcp_servers_tools(latch):
    script = Script([CLOSE, CLOSE], call("sign_in"))
    command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
    async with MCPServerStdio(command, client_session_timeout_seconds=PATIENCE) as server:
        await run(LatchedAgent("shop", model=scripted(script), mcp_servers=[server], latch=latch))
    assert script.offered[:2] == [["sign_in", "close"], ["sign_in"]]
    assert history(latch) == ["close succeeded", "sign_in unknown"]
