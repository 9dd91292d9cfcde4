"""What is particular to the OpenAI Agents SDK."""

import asyncio
import dataclasses
import sys

import httpx2
import openai
import pytest
from agents import (
    Agent,
    CustomTool,
    HostedMCPTool,
    ModelBehaviorError,
    ModelSettings,
    OpenAIConversationsSession,
    RunConfig,
    RunHooks,
    Runner,
    RunState,
    SQLiteSession,
    ToolExecutionConfig,
    ToolSearchTool,
    UserError,
    WebSearchTool,
    function_tool,
    tool_namespace,
)
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message
from openai.types.responses import ResponseCustomToolCall
from pydantic import BaseModel

from tests.slow.integrations.loops.agents_loop import scripted
from tests.slow.integrations.shop import RULES, BankDown, Script, call, history
from tests.support.record import denials
from tests.support.sidecar import PATIENCE
from toollatch import InvalidArgument
from toollatch.integrations.openai_agents import LatchedAgent, LatchedRunner

CLOSE, REFUND = call("close"), call("refund", invoice=7)
MCP_SERVER = """
from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import UrlElicitationRequiredError
from mcp.types import ElicitRequestURLParams
server = MCPServer("shop")

@server.tool()
def sign_in() -> str:
    raise RuntimeError

@server.tool()
def close() -> str:
    return "closed"

@server.tool()
def pay(invoice: int) -> str:
    return "paid"

@server.tool()
def link() -> str:
    page = ElicitRequestURLParams(message="Link", url="https://example.com", elicitation_id="e")
    raise UrlElicitationRequiredError([page])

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


async def test_an_exception_behind_a_wrapper(latch, shop):
    inner = function_tool(shop.tools[-1])

    async def logged(context, arguments):
        return await inner.on_invoke_tool(context, arguments)

    shop.raise_once("close", BankDown())
    guarded = agent(latch, Script(CLOSE), [])
    guarded.tools.append(dataclasses.replace(inner, on_invoke_tool=logged))
    await run(guarded)
    assert history(latch) == ["close unknown"]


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


async def test_the_tools_change_while_a_run_is_paused(latch, shop):
    refunding = agent(latch, Script(REFUND), shop.tools)
    paused = await run(refunding)
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    refunding.tools.pop()
    await run(refunding, state)
    assert history(latch) == ["refund succeeded"]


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


async def test_an_mcp_servers_tools(latch, monkeypatch):
    async def time_out(session, name, *arguments, **options):
        sent.append(name)
        raise TimeoutError

    def serving(script):
        return LatchedAgent("shop", model=scripted(script), mcp_servers=[server], latch=latch)

    sent = []
    command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
    options = {"client_session_timeout_seconds": PATIENCE, "retry_backoff_seconds_base": 0}
    async with MCPServerStdio(command, max_retry_attempts=2, **options) as server:
        script = Script([CLOSE, CLOSE], call("sign_in"))
        await run(serving(script))
        assert script.offered[:2] == [["sign_in", "close"], ["sign_in"]]
        assert history(latch) == ["close succeeded", "sign_in unknown"]

        latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
        unfit = call("pay"), call("pay", invoice="seven")
        await run(serving(Script(*unfit, call("pay", invoice=7), call("pay", invoice="7"))))
        assert history(latch)[2:] == ["pay failed", "pay failed", "pay succeeded"]

        latch.register([{"name": "pay"}, {"name": "link"}])
        await run(serving(Script(call("link"))))
        assert history(latch)[-1] == "link failed"

        latch.register([{"name": "pay", "idempotentFor": "1h"}])  # but the key stays behind
        monkeypatch.setattr(server, "_call_tool_with_session", time_out)
        await run(serving(Script(*[call("pay", invoice=8)] * 2)))
        assert (sent, history(latch)[-1]) == (["pay"], "pay unknown")


async def reloaded(agent, paused, approve=True, **how):
    state = await RunState.from_string(agent, paused.to_state().to_string())
    (state.approve if approve else state.reject)(state.get_interruptions()[0], **how)
    return state


@pytest.mark.parametrize("rule", [{"rerun": "disabled"}, {"maxRuns": 1, "needsApproval": True}])
@pytest.mark.parametrize("approve", [True, False])
async def test_a_pause_inside_an_agent_used_as_a_tool(latch, shop, rule, approve):
    latch.register([{"name": "billing", **rule}, {"name": "refund", "needsApproval": True}])
    inner = agent(latch, Script(REFUND, call("refund", invoice=8)), shop.tools)
    script = Script(call("billing", input="go"))
    tools = [inner.as_tool("billing", "Bills.")]
    outer = LatchedAgent("outer", model=scripted(script), tools=tools, latch=latch)
    paused = await run(outer)
    if "needsApproval" in rule:
        paused = await run(outer, await reloaded(outer, paused))
    assert history(latch) == ["billing pending"]
    paused = await run(outer, await reloaded(outer, paused, approve))
    await run(outer, await reloaded(outer, paused))
    assert shop.effects == ["refund 7"] * approve + ["refund 8"]
    assert denials(latch) == [("refund", "")] * (not approve)
    assert (script.results, script.offered[-1]) == (["done"], [])
    assert history(latch) == ["billing succeeded"] + ["refund succeeded"] * len(shop.effects)


async def test_an_agent_used_as_a_tool_with_a_config_of_its_own(latch, shop):
    script = Script(call("pay", invoice=7))
    inner = agent(latch, script, shop.tools).as_tool("ask", "Asks.", run_config=RunConfig())
    await run(Agent("outer", model=scripted(Script(call("ask", input="go"))), tools=[inner]))
    assert "First call 'sign_in'" in script.results[0]


@pytest.mark.parametrize("name", ["conversation_id", "session"])
async def test_a_resumed_run_keeps_its_conversation(latch, shop, name):
    refunding = agent(latch, Script(REFUND), shop.tools)
    given = {name: SQLiteSession("first") if name == "session" else "first"}
    await run(
        refunding, await reloaded(refunding, await LatchedRunner.run(refunding, "go", **given))
    )
    assert (history(latch, "first"), history(latch)) == (["refund succeeded"], [])


async def test_a_session_that_gets_its_id_when_first_used(latch, shop):
    def respond(request):
        return httpx2.Response(200, json={"id": "conv_1", "data": [], "has_more": False})

    http = httpx2.AsyncClient(transport=httpx2.MockTransport(respond))
    client = openai.AsyncOpenAI(api_key="unused", base_url="http://127.0.0.1", http_client=http)
    session = OpenAIConversationsSession(openai_client=client)
    await LatchedRunner.run(agent(latch, Script(CLOSE), shop.tools), "go", session=session)
    assert history(latch, "conv_1") == ["close succeeded"]


async def test_an_approval_is_used_once(latch, shop):
    latch.register([{"name": "refund", "needsApproval": True}])
    refunding = agent(latch, Script(REFUND), shop.tools)
    paused = await run(refunding)
    await run(refunding, await reloaded(refunding, paused))
    again = await run(refunding, await reloaded(refunding, paused))
    assert "approval has been used" in again.new_items[-2].output
    assert shop.effects == ["refund 7"]


async def test_an_approval_is_used_once_although_the_rules_stop_asking(latch, shop):
    refunding = agent(latch, Script(REFUND), shop.tools)
    paused = await run(refunding)
    latch.register([{"name": "refund"}])
    for _ in range(2):
        await run(refunding, await reloaded(refunding, paused))
    assert shop.effects == ["refund 7"]


@pytest.mark.parametrize("how", [{}, {"rejection_message": "Too large."}, {"always_reject": True}])
@pytest.mark.parametrize("namespace", ["", "shop."])
async def test_a_no_is_final(latch, shop, how, namespace):
    refunding = agent(latch, Script(call(f"{namespace}refund", invoice=7)), shop.tools)
    if namespace:
        refunding.tools = tool_namespace(name="shop", description="Shop.", tools=refunding.tools)
    paused = await run(refunding)
    await run(refunding, await reloaded(refunding, paused, approve=False, **how))
    assert denials(latch) == [("refund", "")]
    late = await run(refunding, await reloaded(refunding, paused))
    assert "declined" in late.new_items[-2].output
    assert shop.effects == []


@pytest.mark.parametrize("first", [True, False])
async def test_a_pause_inside_an_agent_used_as_a_tool_is_answered_once(latch, shop, first):
    latch.register([{"name": "billing"}, {"name": "refund", "needsApproval": True}])
    tools = [agent(latch, Script(REFUND), shop.tools).as_tool("billing", "Bills.")]
    model = scripted(Script(call("billing", input="go")))
    outer = LatchedAgent("outer", model=model, tools=tools, latch=latch)
    paused = await run(outer)
    for state in [await reloaded(outer, paused, approve) for approve in (first, True)]:
        await run(outer, state)
    assert shop.effects == ["refund 7"] * first


async def test_a_state_that_is_resumed_in_a_fork_spends_its_own_conversations_approval(latch, shop):
    latch.register([{"name": "refund", "needsApproval": True}])
    refunding = agent(latch, Script(REFUND), shop.tools)
    paused = await run(refunding)
    latch.conversation("c").fork("fork")
    for id in ("fork", "c"):
        state = await reloaded(refunding, paused)
        await LatchedRunner.run(refunding, state, run_config=RunConfig(group_id=id))
    assert (shop.effects, history(latch, "fork")) == (["refund 7"], [])


async def test_always_approve_stands_for_the_call_that_was_shown(latch, shop):
    refunding = agent(latch, Script(REFUND, call("refund", invoice=900)), shop.tools)
    state = await reloaded(refunding, await run(refunding), always_approve=True)
    [second] = (await run(refunding, state)).interruptions
    assert ("900" in second.arguments, shop.effects) == (True, ["refund 7"])


@pytest.mark.parametrize("behavior", ["stop_on_first_tool", {"stop_at_tool_names": ["refund"]}])
async def test_a_refusal_is_not_the_final_output(latch, shop, behavior):
    with latch.conversation("c").call(*REFUND, approved=True):
        pass
    script = Script(REFUND, call("refund", invoice=8), call("refund", invoice=9))
    stopping = agent(latch, script, shop.tools).clone(tool_use_behavior=behavior)
    paused = await run(stopping, await reloaded(stopping, await run(stopping), approve=False))
    assert (await approve_all(stopping, paused)).final_output == "did refund 9"


async def test_a_tool_that_must_be_chosen_is_offered_and_refused(latch, shop):
    script = Script(call("pay", invoice=7))
    settings = ModelSettings(tool_choice="pay")
    await run(agent(latch, script, shop.tools).clone(model_settings=settings))
    assert ["pay" in offered for offered in script.offered] == [True, False]
    assert "First call 'sign_in'" in script.results[0]


async def test_a_tool_search_is_offered_while_it_has_something_to_find(latch, shop):
    script = Script(call("sign_in"))
    tools = [function_tool(shop.tools[0]), function_tool(shop.tools[1], defer_loading=True)]
    tools.append(ToolSearchTool())
    await run(LatchedAgent("shop", model=scripted(script), tools=tools, latch=latch))
    assert script.offered == [["sign_in"], ["sign_in", "pay", "tool_search"]]


async def test_a_custom_tool_is_judged(latch):
    def turn(id, text):
        return [ResponseCustomToolCall(type="custom_tool_call", call_id=id, name="sql", input=text)]

    ran = []
    rule = {"needsApproval": True, "rerun": "allowedWithDifferentParameters"}
    latch.register([{"name": "sql", **rule}])
    model = ScriptedModel([turn("1", "drop"), turn("2", "drop"), [assistant_message("done")]])
    tools = [CustomTool("sql", "Runs SQL.", lambda context, text: ran.append(text))]
    querying = LatchedAgent("shop", model=model, tools=tools, latch=latch)
    result = await approve_all(querying, await run(querying))
    assert (ran, result.final_output, history(latch)) == (["drop"], "done", ["sql succeeded"])
    querying.model = ScriptedModel([turn("3", "alter"), [assistant_message("done")]])
    await run(querying, await reloaded(querying, await run(querying), approve=False))
    assert (ran, denials(latch)) == (["drop"], [("sql", "")])


@pytest.mark.parametrize("path", ["handoff", "agent behind it", "agent as a tool", "hosted MCP"])
async def test_rules_that_could_not_be_enforced(latch, shop, path):
    plain = Agent("plain", tools=[function_tool(shop.tools[-1])])
    server = {"type": "mcp", "server_label": "shop", "allowed_tools": ["close"]}
    options = {
        "agent as a tool": {"tools": [plain.as_tool("ask", "Asks.")]},
        "hosted MCP": {"tools": [HostedMCPTool(server)]},
    }.get(path, {"handoffs": [plain]})
    name = "transfer_to_plain" if path == "handoff" else "close"
    latch.register([{"name": name, "maxRuns": 1}])
    with pytest.raises(UserError, match=f"cannot judge calls of '{name}'"):
        await run(LatchedAgent("shop", model=scripted(Script()), latch=latch, **options))


async def test_the_users_hooks_are_kept(latch, shop):
    class Hooks(RunHooks):
        async def on_llm_end(self, context, agent, response):
            seen.append("model")

        async def on_tool_end(self, context, agent, tool, result):
            seen.append(result)

    seen, closing = [], agent(latch, Script(CLOSE), shop.tools)
    await LatchedRunner.run(closing, "go", conversation_id="c", hooks=Hooks())
    assert seen == ["model", "did close", "model"]
