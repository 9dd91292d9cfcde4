"""What is particular to Pydantic AI."""

import asyncio

import pytest
from pydantic import BaseModel
from pydantic_ai import (
    Agent,
    CallDeferred,
    DeferredToolRequests,
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ModelResponse,
    ModelRetry,
    NativeOutput,
    TextPart,
    Tool,
    ToolApproved,
    ToolCallPart,
    ToolDefinition,
    ToolOutput,
    UserError,
    WebSearchTool,
)
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls, NativeTool
from pydantic_ai.conversation import Conversation
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from tests.slow.integrations.loops.pydantic_loop import scripted
from tests.slow.integrations.shop import BankDown, Script, call, history
from tests.support.record import denials
from toollatch import InvalidArgument
from toollatch.integrations import TooManyRefusals
from toollatch.integrations.pydantic_ai import LatchCapability

CLOSE, REFUND = call("close"), call("refund", invoice=7)


def agent(latch, script, others=(), clean_failures=(), **options):
    capabilities = [LatchCapability(latch, clean_failures=clean_failures), *others]
    outputs = [str, DeferredToolRequests]
    return Agent(scripted(script), capabilities=capabilities, output_type=outputs, **options)


async def resume(agent, paused, decision=True, **options):
    decisions = {call.tool_call_id: decision for call in paused.output.approvals}
    results = DeferredToolResults(approvals=decisions, answered_by=dict.fromkeys(decisions, "ana"))
    options = {"message_history": paused.all_messages(), **options}
    return await agent.run(deferred_tool_results=results, **options)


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


async def output_of(agent, streamed):
    if not streamed:
        return (await agent.run("go", conversation_id="c")).output
    async with agent.run_stream("go", conversation_id="c") as result:
        async for _ in result.stream_output(debounce_by=None):
            pass
        return await result.get_output()


def defer(*args, **kwargs):
    raise CallDeferred


def deferring(way, shop):
    """An agent's options under which every call of the shop's tools is handed out."""
    if way == "external":
        names = [ToolDefinition(name=function.__name__) for function in shop.tools]
        return {"toolsets": [ExternalToolset(names)]}
    if way == "validator":
        return {"tools": [Tool(function, args_validator=defer) for function in shop.tools]}

    async def hook(self, ctx, **call):
        defer()

    return {
        "tools": shop.tools,
        "others": [type("Deferring", (AbstractCapability,), {way: hook})()],
    }


WAYS_OUT = ["external", "validator", "after_tool_validate", "before_tool_execute"]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("way", [*WAYS_OUT, "wrap_tool_execute"])
async def test_a_call_is_judged_before_it_is_handed_out(latch, shop, way, streamed):
    first, second = [
        await output_of(agent(latch, Script(turn), **deferring(way, shop)), streamed)
        for turn in ([call("pay", invoice=7), CLOSE], CLOSE)
    ]
    assert ([call.tool_name for call in first.calls], second) == (["close"], "done")
    assert history(latch) == ["close unknown"]


@pytest.mark.parametrize("way", WAYS_OUT)
async def test_a_call_is_approved_before_it_is_handed_out(latch, shop, way):
    refunding = agent(latch, Script(REFUND), **deferring(way, shop))
    paused = await refunding.run("go", conversation_id="c")
    assert (paused.output.calls, history(latch)) == ([], [])
    [deferred] = (await resume(refunding, paused)).output.calls
    assert (deferred.tool_name, history(latch)) == ("refund", ["refund unknown"])


async def test_text_before_an_external_call_in_a_stream(latch, shop):
    async def stream(messages, info):
        yield "Sure."
        yield {1: DeltaToolCall("pay", "{}"), 2: DeltaToolCall("close", "{}")}

    closing = agent(latch, Script(), **deferring("external", shop))
    with closing.override(model=FunctionModel(stream_function=stream)):
        first, second = [await output_of(closing, streamed=True) for _ in range(2)]
    assert ([call.tool_name for call in first.calls], second) == (["close"], "Sure.")


@pytest.mark.parametrize("streamed", [False, True])
async def test_an_external_call_that_never_left_uses_up_nothing(latch, shop, streamed):
    model = scripted(Script([call("final_result", response=1), CLOSE]))
    options = {"capabilities": [LatchCapability(latch)], **deferring("external", shop)}
    closing = Agent(model, output_type=[int, DeferredToolRequests], **options)
    assert await output_of(closing, streamed) == 1
    assert history(latch) == ["close failed"]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("name", ["pay", "final_result"])
async def test_an_output_function_is_judged(latch, shop, name, streamed):
    def paying(*turns):
        output = [str, ToolOutput(shop.tools[1], name=name)]
        options = {"tools": shop.tools[:1], "capabilities": [LatchCapability(latch)]}
        return Agent(scripted(Script(*turns)), output_type=output, **options)

    pay = call(name, invoice=7)
    assert await output_of(paying(pay), streamed=False) == "done"
    assert await output_of(paying(call("sign_in"), pay), streamed) == "did pay 7"
    assert await output_of(paying(pay), streamed=False) == "done"
    assert shop.effects == ["sign_in", "pay 7"]
    assert history(latch) == ["sign_in succeeded", "pay succeeded"]


async def test_the_rules_need_not_name_a_plain_answer(latch):
    def doubled(number: int) -> int:
        return 2 * number

    model = scripted(Script(call("final_result", number=2)))
    doubling = Agent(model, output_type=doubled, capabilities=[LatchCapability(latch)])
    assert (await output_of(doubling, streamed=False), history(latch)) == (4, [])


@pytest.mark.parametrize("name", ["refund", "close", "web_search"])
async def test_rules_that_could_not_be_enforced(latch, shop, name):
    options = {
        "refund": {"output_type": ToolOutput(shop.tools[2], name="refund")},
        "close": {"output_type": NativeOutput([shop.tools[3], int])},
        "web_search": {"capabilities": [NativeTool(WebSearchTool())]},
    }[name]
    latch.register([{"name": name, "needsApproval": True}])
    script = Script()
    with pytest.raises(UserError, match=f"cannot judge calls of '{name}'"):
        unjudged = Agent(scripted(script), **options)
        await unjudged.run("go", conversation_id="c", capabilities=[LatchCapability(latch)])
    assert script.offered == []


async def test_an_id_that_the_framework_made_up(latch, shop):
    closing = agent(latch, Script(CLOSE), tools=shop.tools)
    for given in ({"conversation": Conversation()}, {"conversation_id": "new"}):
        with pytest.raises(InvalidArgument, match="conversation_id="):
            await closing.run("go", **given)
    own = "0194f3a0-7c00-7000-8000-000000000000"  # also a version 7 UUID
    await closing.run("go", conversation=Conversation(conversation_id=own))
    assert history(latch, own) == ["close succeeded"]


async def test_a_call_that_another_hook_stops_uses_up_nothing(latch, shop):
    class Stopping(AbstractCapability):
        async def before_tool_execute(self, ctx, **call):
            raise ModelRetry("not today")

    await agent(latch, Script(CLOSE), [Stopping()], tools=shop.tools).run("go", conversation_id="c")
    assert history(latch) == []


async def test_an_approval_is_used_once(latch, shop):
    latch.register([{"name": "refund", "needsApproval": True}])
    paused = await agent(latch, Script(REFUND), tools=shop.tools).run("go", conversation_id="c")
    await resume(agent(latch, Script(), tools=shop.tools), paused)
    again = await resume(agent(latch, Script(), tools=shop.tools), paused)
    assert "approval has been used" in again.new_messages()[0].parts[0].content
    assert shop.effects == ["refund 7"]


async def test_a_tool_that_a_search_finds_is_judged(latch, shop):
    script = Script(call("search_tools", queries=["close"]), CLOSE, CLOSE)
    tools = [Tool(shop.tools[-1], defer_loading=True)]
    await agent(latch, script, tools=tools).run("go", conversation_id="c")
    assert shop.effects == ["close"]


@pytest.mark.parametrize(("choice", "sent"), [(["pay"], None), (["pay", "close"], ["close"])])
async def test_a_choice_of_a_hidden_tool_is_dropped(latch, shop, choice, sent):
    def respond(messages, info):
        assert info.model_settings.get("tool_choice") == sent
        return ModelResponse([TextPart("done")])

    class Choosing(AbstractCapability):
        def get_model_settings(self):
            return lambda ctx: {"tool_choice": choice}

    capabilities = [Choosing(), LatchCapability(latch)]
    choosing = Agent(FunctionModel(respond), tools=shop.tools, capabilities=capabilities)
    assert await output_of(choosing, streamed=False) == "done"


async def test_a_lone_objects_fields_are_the_arguments(latch):
    class Payment(BaseModel):
        invoice: int

    def pay(payment: Payment) -> str:
        return "paid"

    rule = {"rerun": "allowedWithDifferentParameters", "compareParameters": ["invoice"]}
    latch.register([{"name": "pay", **rule}])
    script = Script(call("pay", invoice=7), call("pay", invoice="7"), call("pay", invoice=8))
    await agent(latch, script, tools=[pay]).run("go", conversation_id="c")
    assert [result == "paid" for result in script.results] == [True, False, True]


async def test_an_approval_that_is_resumed_twice_at_once(latch):
    async def refund(invoice: int) -> str:
        started.append(invoice)
        await resume(agent(latch, Script(), tools=[refund]), paused)
        return "refunded"

    started = []
    latch.register([{"name": "refund", "needsApproval": True}])
    paused = await agent(latch, Script(REFUND), tools=[refund]).run("go", conversation_id="c")
    await resume(agent(latch, Script(), tools=[refund]), paused)
    assert (started, history(latch)) == ([7], ["refund succeeded"])


@pytest.mark.parametrize("needed", [True, "args.invoice > 100"])
async def test_one_request_answered_with_two_edits_makes_one_call(latch, shop, needed):
    latch.register([{"name": "refund", "needsApproval": needed}])
    refunding = agent(latch, Script(call("refund", invoice=900)), tools=shop.tools)
    paused = await refunding.run("go", conversation_id="c")
    for invoice in (40, 50):
        await resume(refunding, paused, ToolApproved(override_args={"invoice": invoice}))
    assert shop.effects == ["refund 40"]


async def test_a_no_is_final(latch, shop):
    refunding = agent(latch, Script(REFUND), tools=shop.tools)
    paused = await refunding.run("go", conversation_id="c")
    await resume(refunding, paused, False)
    assert denials(latch) == [("refund", "ana")]
    late = await resume(refunding, paused)
    assert "declined" in late.new_messages()[0].parts[0].content
    assert shop.effects == []


async def test_a_no_is_recorded_although_the_run_then_fails(latch, shop):
    script = Script([REFUND, call("refund", invoice=8)])
    refunding = agent(latch, script, tools=shop.tools)
    paused = await refunding.run("go", conversation_id="c")
    no, yes = (call.tool_call_id for call in paused.output.approvals)
    shop.raise_once("refund", BankDown())
    with pytest.raises(BankDown):
        results = DeferredToolResults(approvals={no: False, yes: True})
        await refunding.run(message_history=paused.all_messages(), deferred_tool_results=results)
    assert denials(latch) == [("refund", "")]


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_handlers_no_is_recorded_and_counts(latch, shop, streamed):
    def decline(ctx, requests):
        ids = [call.tool_call_id for call in requests.approvals]
        return DeferredToolResults(
            approvals=dict.fromkeys(ids, False), answered_by=dict.fromkeys(ids, "bo")
        )

    handler = HandleDeferredToolCalls(decline)
    with pytest.raises(TooManyRefusals):
        await output_of(agent(latch, Script(*[REFUND] * 9), [handler], tools=shop.tools), streamed)
    assert denials(latch) == [("refund", "bo")] * 5


@pytest.mark.parametrize("answered_first", [False, True])
async def test_a_fork_asks_again(latch, shop, answered_first):
    latch.register([{"name": "refund", "needsApproval": True}])
    paused = await agent(latch, Script(REFUND), tools=shop.tools).run("go", conversation_id="c")
    if answered_first:
        await resume(agent(latch, Script(), tools=shop.tools), paused)
    latch.conversation("c").fork("fork")
    forked = agent(latch, Script(REFUND), tools=shop.tools)
    again = await resume(forked, paused, conversation_id="fork")
    assert "another conversation" in again.new_messages()[0].parts[0].content
    assert len(shop.effects) == answered_first
    await resume(forked, again)
    assert len(shop.effects) == answered_first + 1


async def test_a_browsers_messages_that_are_sent_again_make_one_call(latch, shop):
    """They lose their timestamps on the way. This provider also repeats its call ids."""

    def respond(messages, info):
        return ModelResponse([ToolCallPart(*REFUND, "call_0")])

    def sent_back(paused):
        messages = VercelAIAdapter.dump_messages(paused.all_messages(), sdk_version=6)
        return {"message_history": VercelAIAdapter.load_messages(messages), "conversation_id": "c"}

    latch.register([{"name": "refund", "needsApproval": True}])
    refunding = agent(latch, Script(), tools=shop.tools)
    with refunding.override(model=FunctionModel(respond)):
        first = await refunding.run("go", conversation_id="c")
        second, _ = [await resume(refunding, first, **sent_back(first)) for _ in range(2)]
        assert shop.effects == ["refund 7"]
        await resume(refunding, second, **sent_back(second))
    assert shop.effects == ["refund 7"] * 2


@pytest.mark.parametrize("retries", [0, 1])
async def test_an_output_functions_refusals_are_no_retries(latch, shop, retries):
    pay = call("pay", invoice=7)
    script = Script(pay, [pay, pay], pay, call("sign_in"), pay)
    options = {"tools": shop.tools[:1], "capabilities": [LatchCapability(latch)]}
    output = ToolOutput(shop.tools[1], name="pay")
    paying = Agent(scripted(script), output_type=output, retries=retries, **options)
    assert await output_of(paying, streamed=False) == "did pay 7"
    assert shop.effects == ["sign_in", "pay 7"]


async def test_a_model_that_repeats_a_refused_output_is_stopped(latch, shop):
    model = scripted(Script(*[call("pay", invoice=7)] * 9))
    output = ToolOutput(shop.tools[1], name="pay")
    paying = Agent(model, output_type=output, capabilities=[LatchCapability(latch)])
    with pytest.raises(TooManyRefusals, match="sign_in"):
        await paying.run("go", conversation_id="c")


@pytest.mark.parametrize("way", [*WAYS_OUT, "wrap_tool_execute"])
async def test_a_deferred_call_says_how_to_record_it(latch, shop, way):
    latch.register([{"name": "refund", "failsWhen": "result.invoice != args.invoice"}])
    refunding = agent(latch, Script(call("refund", invoice="7")), **deferring(way, shop))
    requests = await output_of(refunding, streamed=False)
    [deferred] = requests.calls
    note = requests.metadata[deferred.tool_call_id]["toollatch"]
    recorded = latch.conversation("c").record(
        note["run"], result=note["validated"], arguments=deferred.args, validated=note["validated"]
    )
    assert (recorded.warnings, history(latch)) == ((), ["refund succeeded"])
