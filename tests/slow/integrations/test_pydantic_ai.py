"""What is particular to Pydantic AI."""

import asyncio

import pytest
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ModelRetry,
    Tool,
    ToolApproved,
    ToolDefinition,
)
from pydantic_ai.capabilities import AbstractCapability

from tests.slow.integrations.loops.pydantic_loop import scripted
from tests.slow.integrations.shop import BankDown, Script, call, history
from toollatch import InvalidArgument
from toollatch.integrations.pydantic_ai import LatchCapability

CLOSE = call("close")


def agent(latch, script, others=(), clean_failures=(), **options):
    capabilities = [LatchCapability(latch, clean_failures=clean_failures), *others]
    outputs = [str, DeferredToolRequests]
    return Agent(scripted(script), capabilities=capabilities, output_type=outputs, **options)


async def resume(agent, paused, decision=True):
    decisions = {call.tool_call_id: decision for call in paused.output.approvals}
    results = DeferredToolResults(approvals=decisions)
    return await agent.run(message_history=paused.all_messages(), deferred_tool_results=results)


def test_run_sync(latch, shop):
    agent(latch, Script(CLOSE, CLOSE), tools=shop.tools).run_sync("go", conversation_id="c")
    assert shop.effects == ["close"]


async def test_given_to_one_run(latch, shop):
    plain = Agent(scripted(Script(CLOSE, CLOSE)), tools=shop.tools)
    with pytest.raises(InvalidArgument, match="conversation_id="):
        await plain.run("go", capabilities=[LatchCapability(latch)])
    await plain.run("go", capabilities=[LatchCapability(latch)], conversation_id="c")
    assert shop.effects == ["close"]


async def test_an_exception_that_another_capability_makes_a_result_of(latch, shop):
    class Forgiving(AbstractCapability):
        async def on_tool_execute_error(self, ctx, **call):
            return "never mind"

    shop.raise_once("close", BankDown())
    script = Script(CLOSE)
    await agent(latch, script, [Forgiving()], tools=shop.tools).run("go", conversation_id="c")
    assert (script.results, history(latch)) == (["never mind"], ["close unknown"])


async def test_another_capabilitys_retry_is_judged(latch, shop):
    class Retrying(AbstractCapability):
        async def wrap_tool_execute(self, ctx, *, args, handler, **call):
            try:
                return await handler(args)
            except BankDown:
                return await handler(args)

    shop.raise_once("close", BankDown())
    await agent(latch, Script(CLOSE), [Retrying()], tools=shop.tools).run("go", conversation_id="c")
    assert (shop.effects, history(latch)) == ([], ["close unknown"])


@pytest.mark.parametrize(("clean", "outcome"), [((), "unknown"), (ModelRetry, "failed")])
async def test_model_retry_is_clean_only_if_declared(latch, shop, clean, outcome):
    shop.raise_once("close", ModelRetry("try again"))
    closing = agent(latch, Script(CLOSE), clean_failures=clean, tools=shop.tools)
    await closing.run("go", conversation_id="c")
    assert history(latch) == [f"close {outcome}"]


async def test_a_timeout_is_not_a_clean_model_retry(latch):
    async def close() -> str:
        await asyncio.Event().wait()

    tools = [Tool(close, timeout=0.01)]
    closing = agent(latch, Script(CLOSE), clean_failures=ModelRetry, tools=tools)
    await closing.run("go", conversation_id="c")
    assert history(latch) == ["close unknown"]


async def test_the_frameworks_own_approval_leaves_the_run_unused(latch, shop):
    toolsets = [FunctionToolset(shop.tools).approval_required()]
    closing = agent(latch, Script(CLOSE), toolsets=toolsets)
    await resume(closing, await closing.run("go", conversation_id="c"))
    assert shop.effects == ["close"]


async def test_arguments_changed_on_approval_are_the_ones_judged(latch, shop):
    with latch.conversation("c").call("refund", {"invoice": 8}, approved=True):
        pass
    refunding = agent(latch, Script(call("refund", invoice=7)), tools=shop.tools)
    paused = await refunding.run("go", conversation_id="c")
    await resume(refunding, paused, ToolApproved(override_args={"invoice": 8}))
    assert shop.effects == []


async def test_an_external_tool_leaves_the_run_once(latch):
    toolsets = [ExternalToolset([ToolDefinition(name="close")])]
    closing = agent(latch, Script([CLOSE, CLOSE]), toolsets=toolsets)
    paused = await closing.run("go", conversation_id="c")
    [deferred] = paused.output.calls
    results = DeferredToolResults(calls={deferred.tool_call_id: "closed"})
    await closing.run(message_history=paused.all_messages(), deferred_tool_results=results)
    assert history(latch) == ["close unknown"]
