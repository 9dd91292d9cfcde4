"""What an adapter and its calls add to a framework's own time: `make bench-adapters`.

A turn is one request to a scripted model, and one call of a tool that does nothing. Each framework
runs it with no toollatch at all, and with the adapter and a client that was given the sidecar's
main address. The two take turns, so that both meet the same noise, and the medians are compared.
"""

import argparse
import asyncio
import itertools
import statistics
import time
from functools import partial

import tests.slow.integrations  # noqa: F401 (turns tracing off, so it comes before the frameworks)

# isort: split
import agents
import pydantic_ai
from agents.testing import assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_ai.models.function import FunctionModel

from tests.support.sidecar import Sidecar
from toollatch import AsyncClient, Client
from toollatch.integrations.adapter import resolved
from toollatch.integrations.langchain import LatchMiddleware
from toollatch.integrations.openai_agents import LatchedAgent, LatchedRunner
from toollatch.integrations.pydantic_ai import LatchCapability

TARGET = 0.15
TURNS = 4  # a run; the frameworks slow down as its history grows
ARGUMENTS = {"invoice": 7, "memo": "for January"}
IDS = (f"call_{number}" for number in itertools.count())
STARTS = []  # of the tool, in this run


def pay(invoice: int, memo: str) -> str:
    """Pays an invoice."""
    STARTS.append(time.perf_counter())
    return "paid"


async def apay(invoice: int, memo: str) -> str:
    """Pays an invoice."""
    return pay(invoice, memo)


def script(call, answer):
    while True:
        yield from (call(next(IDS)) for _ in range(TURNS))
        yield answer()


def pydantic_agent(names, client):
    parts = script(
        lambda id: pydantic_ai.ToolCallPart(names[0], ARGUMENTS, id),
        lambda: pydantic_ai.TextPart("done"),
    )

    async def respond(messages, info):
        return pydantic_ai.ModelResponse([next(parts)])

    agent = pydantic_ai.Agent(
        FunctionModel(respond),
        tools=[pydantic_ai.Tool(apay, name=name) for name in names],
        capabilities=[LatchCapability(client)] if client else [],
    )
    return lambda: agent.run("go", conversation_id="c")


def langchain_graph(names, client, binds=False):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self.bind(tools=list(map(convert_to_openai_tool, tools))) if binds else self

        async def _agenerate(self, messages, stop=None, run_manager=None, **options):
            return self._generate(messages)  # with no thread, whose wake-up would be noise

    messages = script(
        lambda id: AIMessage("", tool_calls=[{"name": names[0], "args": ARGUMENTS, "id": id}]),
        lambda: AIMessage("done"),
    )
    tools = [StructuredTool.from_function(pay, apay, name=name) for name in names]
    middleware = [LatchMiddleware(client)] if client else []
    graph = create_agent(Model(messages=messages), tools, middleware=middleware)
    return graph.with_config(configurable={"thread_id": "c"})


def langchain_agent(names, client, binds=False):
    """`binds` has the model convert its tools on each turn, as every provider's class does."""
    graph = langchain_graph(names, client, binds)
    return lambda: graph.ainvoke({"messages": [("user", "go")]})


def blocking_langchain_agent(names, client):
    graph = langchain_graph(names, client)
    return lambda: graph.invoke({"messages": [("user", "go")]})


def openai_agent(names, client):
    items = script(
        lambda id: function_call(names[0], ARGUMENTS, call_id=id), lambda: assistant_message("done")
    )

    class Model(agents.Model):
        stream_response = None

        async def get_response(self, *request, **options):
            return agents.ModelResponse([next(items)], agents.Usage(), None)

    tools = [agents.function_tool(apay, name_override=name) for name in names]
    config = agents.RunConfig(group_id="c")
    if client:
        agent = LatchedAgent("agent", model=Model(), tools=tools, latch=client)
        return lambda: LatchedRunner.run(agent, "go", run_config=config)
    agent = agents.Agent("agent", model=Model(), tools=tools)
    return lambda: agents.Runner.run(agent, "go", run_config=config)


ROWS = [
    ("Pydantic AI", pydantic_agent, AsyncClient),
    ("Pydantic AI", pydantic_agent, Client),
    ("LangChain `ainvoke`", langchain_agent, AsyncClient),
    ("LangChain `ainvoke`", langchain_agent, Client),
    ("LangChain `ainvoke`, binding tools", partial(langchain_agent, binds=True), AsyncClient),
    ("LangChain `invoke`", blocking_langchain_agent, Client),
    ("OpenAI Agents SDK", openai_agent, AsyncClient),
    ("OpenAI Agents SDK", openai_agent, Client),
]


async def measure(make_agent, size, client, rounds):
    """Seconds a turn, without the adapter and with it. No tool is hidden: that would save time."""
    names = [f"tool_{number}" for number in range(size)]
    rules = [{"name": name, "blockedBy": [names[-1]]} for name in names[:-1]]
    await resolved(client.register([*rules, {"name": names[-1]}]))
    turns = {make_agent(names, None): [], make_agent(names, client): []}
    for _ in range(rounds):
        for run, times in turns.items():
            STARTS.clear()
            await resolved(run())
            assert len(STARTS) == TURNS
            times += (later - earlier for earlier, later in itertools.pairwise(STARTS))
    return map(statistics.median, turns.values())


async def main(options):
    print("| Framework | Client | Tools | Its own, µs | Added, µs | Added |")
    print("|---|---|--:|--:|--:|--:|")
    rows = [row for row in ROWS if options.only.lower() in f"{row[0]} {row[2].__name__}".lower()]
    missed = 0
    with Sidecar() as sidecar:
        for (title, make_agent, kind), size in itertools.product(rows, options.tools):
            client = kind(sidecar.address)
            own, adapted = await measure(make_agent, size, client, options.rounds)
            await resolved(client.close())
            added = adapted - own
            missed += added > TARGET * own
            figures = f"{size} | {own * 1e6:,.0f} | {added * 1e6:,.0f} | {added / own:.0%}"
            print(f"| {title} | `{kind.__name__}` | {figures} |", flush=True)
    print(f"\nRows over {TARGET:.0%}: {missed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--tools", type=int, nargs="+", default=[8, 80])
    parser.add_argument("--only", default="", help="the rows whose framework and client have this")
    asyncio.run(main(parser.parse_args()))
