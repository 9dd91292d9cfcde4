"""Keys, operators' approvals and spans, through each framework's own loop."""

from contextlib import suppress

import pytest
from agents import SQLiteSession
from langchain.agents import create_agent
from langchain_core.tools import tool
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, DeferredToolRequests, ModelRetry, ToolFailed
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings

from tests.slow.integrations.loops import agents_loop, langchain_loop, plain_loop, pydantic_loop
from tests.slow.integrations.shop import BankDown, Script, call, history
from tests.slow.integrations.test_scenarios import LOOPS
from toollatch import Call, Refused, current_run
from toollatch.core.wording import SAFE_TO_REPEAT
from toollatch.integrations.langchain import LatchMiddleware
from toollatch.integrations.openai_agents import LatchedRunner
from toollatch.integrations.pydantic_ai import LatchCapability

PAY, REFUND = call("pay", invoice=7), call("refund", invoice=7)
KEYED = [{"name": "pay", "idempotentFor": "1h", "rerun": "disabled"}]
BY_OPERATOR = [{"name": "refund", "needsApproval": {"by": "operator"}}]
PAUSING = [loop for loop in LOOPS if not issubclass(loop, plain_loop.PlainLoop)]


async def play(loop, latch, shop, *turns, decide=None):
    script = Script(*turns)
    await loop(latch, shop.tools).run("c", script, decide)
    return script


def time_out_once(shop, error):
    """Gives the key of each try."""
    keys = []

    def before():
        keys.append(current_run().key)
        if len(keys) == 1:
            raise error

    shop.before["pay"] = before
    return keys


@pytest.mark.parametrize("loop", LOOPS)
async def test_a_payment_in_doubt_is_tried_again_under_its_key(loop, latch, shop):
    latch.register(KEYED)
    keys = time_out_once(shop, BankDown())
    with suppress(BankDown):  # some loops make a result of it
        await play(loop, latch, shop, PAY)
    script = await play(loop, latch, shop, PAY, PAY)
    [run] = latch.conversation("c").history()
    assert (keys, history(latch)) == ([run.key] * 2, ["pay succeeded"])
    assert script.results[0] == "did pay 7"
    assert run.key not in script.results[1]


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize(
    ("loop", "error"),
    [
        (pydantic_loop.PydanticLoop, ModelRetry),
        (pydantic_loop.PydanticLoop, ToolFailed),
        (langchain_loop.BlockingLangGraphLoop, BankDown),
        (agents_loop.AgentsLoop, BankDown),
        (plain_loop.AnthropicLoop, BankDown),
    ],
)
async def test_the_model_is_told_only_when_it_may_repeat(loop, error, keyed, latch, shop):
    latch.register(KEYED if keyed else [{"name": "pay"}])
    time_out_once(shop, error("It timed out."))
    script = await play(loop, latch, shop, PAY, PAY)
    assert (SAFE_TO_REPEAT in script.results[0], script.results[1]) == (keyed, "did pay 7")


@pytest.mark.parametrize("loop", PAUSING)
@pytest.mark.parametrize("answer", ["approve", "deny", None])
async def test_a_run_pauses_for_an_operator_whose_answer_alone_counts(loop, answer, latch, shop):
    def decide(*call):
        [request] = latch.approvals()
        assert (request.tool, request.arguments) == call
        if answer:
            getattr(latch, answer)(request.id, note="As agreed")
        return True

    latch.register(BY_OPERATOR)
    [result] = (await play(loop, latch, shop, REFUND, decide=decide)).results
    assert shop.effects == ["refund 7"] * (answer == "approve")
    assert {"approve": "did refund 7", "deny": "As agreed", None: "operator"}[answer] in result


async def pydantic_without_deferral(latch, shop, script):
    options = {"tools": shop.tools, "capabilities": [LatchCapability(latch)]}
    await Agent(pydantic_loop.scripted(script), **options).run("go", conversation_id="c")


async def langchain_without_checkpointer(latch, shop, script):
    model, tools = langchain_loop.ScriptedModel(script=script), [*map(tool, shop.tools)]
    agent = create_agent(model, tools, middleware=[LatchMiddleware(latch)])
    await agent.ainvoke({"messages": ["go"]}, {"configurable": {"thread_id": "c"}})


async def own_loop(latch, shop, script):
    agents = plain_loop.ResponsesLoop(latch, shop.tools)
    await agents.run("c", script, lambda *call: pytest.fail("it asked the chat"))


@pytest.mark.parametrize(
    "run", [pydantic_without_deferral, langchain_without_checkpointer, own_loop]
)
async def test_a_run_that_cannot_pause_tells_the_model(run, latch, shop):
    latch.register(BY_OPERATOR)
    await run(latch, shop, script := Script(REFUND, REFUND))
    [request] = latch.approvals()
    assert "operator" in script.results[0]
    latch.approve(request.id)
    await run(latch, shop, Script(REFUND, REFUND))
    assert shop.effects == ["refund 7"]


async def pydantic_request(latch, shop, script):
    options = {"tools": shop.tools, "capabilities": [LatchCapability(latch)]}
    agent = Agent(
        pydantic_loop.scripted(script), output_type=[str, DeferredToolRequests], **options
    )
    [note] = (await agent.run("go", conversation_id="c")).output.metadata.values()
    return note["toollatch"]["approval"]


async def langchain_request(latch, shop, script):
    model = langchain_loop.ScriptedModel(script=script)
    graph = langchain_loop.LangChainLoop(latch, shop.tools).graph(model, LatchMiddleware(latch))
    state = await graph.ainvoke({"messages": ["go"]}, {"configurable": {"thread_id": "c"}})
    return state["__interrupt__"][0].value["toollatch"]["approval"]


async def agents_request(latch, shop, script):
    agent = agents_loop.AgentsLoop(latch, shop.tools).agent(script)
    paused = await LatchedRunner.run(agent, "go", session=SQLiteSession("c"))
    return LatchedRunner.approval_of(paused, paused.interruptions[0])


@pytest.mark.parametrize("request_of", [pydantic_request, langchain_request, agents_request])
async def test_a_pause_names_its_request(request_of, latch, shop):
    latch.register(BY_OPERATOR)
    id = await request_of(latch, shop, Script(REFUND))
    assert [request.id for request in latch.approvals()] == [id]


@pytest.fixture
def traces(monkeypatch):
    """A provider whose spans stay in memory."""
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    provider.verdicts = lambda: [
        (span.name, {k: v for k, v in span.attributes.items() if k.startswith("toollatch.")})
        for span in exporter.get_finished_spans()
        if "toollatch.verdict" in span.attributes
    ]
    return provider


def attributes(verdict, reason="", rule="", run=""):
    fields = {"verdict": verdict, "reason": reason, "rule": rule, "run": run}
    return {f"toollatch.{name}": value for name, value in fields.items()}


def recorded_traces(latch):
    return [entry.run.trace for entry in latch.operate("Search").entries if entry.run.id]


def test_a_guard_writes_on_the_current_span(latch, traces):
    chat, tracer = latch.conversation("c"), traces.get_tracer("test")
    with tracer.start_as_current_span("both") as span:
        with tracer.start_as_current_span("first"), chat.call("close") as guard:
            pass
        with tracer.start_as_current_span("second"), suppress(Refused), chat.call("close"):
            pass
        chat.calls([Call("sign_in")])
    assert traces.verdicts() == [
        ("first", attributes("allowed", run=guard.verdict.run)),
        ("second", attributes("refused", "RUN_LIMIT", "close.rerun")),
    ]
    assert recorded_traces(latch) == [f"{span.get_span_context().trace_id:032x}"] * 2


@pytest.mark.parametrize("loop", LOOPS)
async def test_an_adapter_writes_on_the_current_span(loop, latch, shop, traces):
    with traces.get_tracer("test").start_as_current_span("agent") as span:
        await play(loop, latch, shop, call("close"))
    [run] = latch.conversation("c").history()
    assert traces.verdicts() == [("agent", attributes("allowed", run=run.id))]
    assert recorded_traces(latch) == [f"{span.get_span_context().trace_id:032x}"]


async def test_that_is_the_tools_own_span_in_pydantic_ai(latch, shop, traces):
    instrumentation = Instrumentation(InstrumentationSettings(tracer_provider=traces))
    options = {"tools": shop.tools, "capabilities": [instrumentation, LatchCapability(latch)]}
    await Agent(pydantic_loop.scripted(Script(PAY)), **options).run("go", conversation_id="c")
    refused = attributes("refused", "PREREQUISITES_MISSING", "pay.prerequisites")
    assert traces.verdicts() == [("execute_tool pay", refused)]
