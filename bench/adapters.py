"""What each adapter adds to the gRPC calls that it makes: `make bench-adapters`.

A turn is one Query, one Admit and one Record. Each framework's own loop runs it with the adapter,
and with those three calls written by hand inside the tool. "In all" is the difference, against the
time that the calls take there. Some of it is what the framework spends on any hook, so a third run
has the calls by hand and hooks that do nothing: "its own" is the adapter's time beyond that.
"""

import argparse
import asyncio
import itertools
import statistics
import time
from collections import Counter

import tests.slow.integrations  # noqa: F401 (turns tracing off, so it comes before the frameworks)

# isort: split
import agents
import pydantic_ai
from agents.testing import assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models.function import FunctionModel

from tests.support.sidecar import Sidecar
from toollatch import AsyncClient
from toollatch.integrations.langchain import LatchMiddleware
from toollatch.integrations.openai_agents import LatchedAgent, LatchedRunner
from toollatch.integrations.plain import Toolbox
from toollatch.integrations.pydantic_ai import LatchCapability

TARGET = 0.20
TURNS = 4  # a run; the frameworks slow down as its history grows
ARGUMENTS = '{"invoice": 7, "memo": "for January"}'
IDS = (f"call_{number}" for number in itertools.count())


class IdleCapability(AbstractCapability):
    async def prepare_model_request(self, ctx, request_context):
        return request_context

    async def wrap_tool_execute(self, ctx, *, args, handler, **call):
        return await handler(args)


class IdleMiddleware(AgentMiddleware):
    async def awrap_model_call(self, request, handler):
        return await handler(request)

    async def awrap_tool_call(self, request, handler):
        return await handler(request)


def pydantic_agent(names, tool, client, hooked):
    calls = iter(())

    async def respond(messages, info):
        return pydantic_ai.ModelResponse([next(calls, None) or pydantic_ai.TextPart("done")])

    agent = pydantic_ai.Agent(
        FunctionModel(respond),
        tools=[pydantic_ai.Tool(tool, name=name) for name in names],
        capabilities=[LatchCapability(client) if client else IdleCapability()] * hooked,
    )

    async def run():
        nonlocal calls
        calls = (pydantic_ai.ToolCallPart(names[0], ARGUMENTS, next(IDS)) for _ in range(TURNS))
        await agent.run("go", conversation_id="c")

    return run


def langchain_agent(names, tool, client, hooked):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        async def _agenerate(self, messages, stop=None, run_manager=None):
            return self._generate(messages)  # with no thread, whose wake-up would be noise

    def script():
        call = {"name": names[0], "args": {"invoice": 7, "memo": "for January"}}
        while True:
            yield from (AIMessage("", tool_calls=[{**call, "id": next(IDS)}]) for _ in range(TURNS))
            yield AIMessage("done")

    tools = [StructuredTool.from_function(coroutine=tool, name=name) for name in names]
    middleware = [LatchMiddleware(client) if client else IdleMiddleware()] * hooked
    graph = create_agent(Model(messages=script()), tools, middleware=middleware)
    config = {"configurable": {"thread_id": "c"}}
    return lambda: graph.ainvoke({"messages": [("user", "go")]}, config)


def openai_agent(names, tool, client, hooked):
    turns = itertools.cycle([True] * TURNS + [False])

    class Model(agents.Model):
        stream_response = None

        async def get_response(self, *request, **options):
            call = function_call(names[0], ARGUMENTS, call_id=next(IDS))
            output = call if next(turns) else assistant_message("done")
            return agents.ModelResponse([output], agents.Usage(), None)

    tools = [agents.function_tool(tool, name_override=name) for name in names]
    config = agents.RunConfig(group_id="c")
    if client:
        agent = LatchedAgent("agent", model=Model(), tools=tools, latch=client)
        return lambda: LatchedRunner.run(agent, "go", run_config=config)
    agent = agents.Agent("agent", model=Model(), tools=tools)
    return lambda: agents.Runner.run(agent, "go", run_config=config)


def plain_agent(names, tool, client, hooked):
    call = {"type": "function_call", "call_id": "1", "name": names[0], "arguments": ARGUMENTS}
    definitions = [{"type": "function", "name": name} for name in names]
    box = client and Toolbox(client, definitions, dict.fromkeys(names, tool))

    async def run():
        for _ in range(TURNS):
            if box:
                await box.aoffer("c")
                await box.arun("c", [call])
            else:
                await tool(7, "for January")

    return run


AGENTS = {
    "Pydantic AI": pydantic_agent,
    "LangChain": langchain_agent,
    "OpenAI Agents SDK": openai_agent,
    "plain loop": plain_agent,
}


async def measure(make_agent, names, client, rounds):
    """Seconds a turn: of the calls, that the adapter adds in all, and its own part of that."""
    calls, starts = [], []

    async def tool(invoice: int, memo: str) -> str:
        """Pays an invoice."""
        starts.append(time.perf_counter())
        return "paid"

    async def tool_by_hand(invoice: int, memo: str) -> str:
        """Pays an invoice."""
        starts.append(time.perf_counter())
        chat = client.conversation("c")
        await chat.query()
        await chat.record((await chat.admit(names[0], ARGUMENTS)).run)
        calls.append(time.perf_counter() - starts[-1])
        return "paid"

    variants = [(tool, client, True), (tool_by_hand, None, False), (tool_by_hand, None, True)]
    turns = {make_agent(names, *variant): [] for variant in variants}
    for _ in range(rounds):
        for run, times in turns.items():  # by turns, so that all meet the same noise
            starts.clear()
            await run()
            assert len(starts) == TURNS
            times += (later - earlier for earlier, later in itertools.pairwise(starts))
    adapted, by_hand, idly_hooked = map(statistics.median, turns.values())
    return statistics.median(calls), adapted - by_hand, adapted - idly_hooked


async def main(options):
    print("| Adapter | Tools | Port | Calls, µs | In all | Its own |\n|---|--:|---|--:|--:|--:|")
    missed = Counter()
    with Sidecar() as sidecar:
        ports = {"grpc.aio": sidecar.address, "fast": sidecar.fast_address}
        for (agent, make), size, port in itertools.product(AGENTS.items(), options.tools, ports):
            names = [f"tool_{number}" for number in range(size)]
            async with AsyncClient(ports[port]) as client:
                await client.register([{"name": name} for name in names])
                calls, in_all, own = await measure(make, names, client, options.rounds)
            missed["in all"] += in_all > TARGET * calls
            missed["its own"] += own > TARGET * calls
            figures = f"{calls * 1e6:,.0f} | {in_all / calls:+.0%} | {own / calls:+.0%}"
            print(f"| {agent} | {size} | {port} | {figures} |", flush=True)
    print(f"\nRows over {TARGET:.0%}: {missed['in all']} in all, {missed['its own']} of its own")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--tools", type=int, nargs="+", default=[8, 80])
    asyncio.run(main(parser.parse_args()))
