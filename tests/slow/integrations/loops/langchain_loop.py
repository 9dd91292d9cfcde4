import asyncio
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from tests.slow.integrations.loops.base import Loop
from toollatch.formats.narrowing import tool_name
from toollatch.integrations.langchain import LatchMiddleware


class ScriptedModel(BaseChatModel):
    script: Any
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        assert tools, "providers reject an empty list"
        return self.bind(tools=[tool_name(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=()):
        results = {m.tool_call_id: m.content for m in messages if isinstance(m, ToolMessage)}
        turn = self.script.next_turn(tools, results)
        calls = [{"id": id, "name": name, "args": args} for id, name, args in turn]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


class LangChainLoop(Loop):
    def __init__(self, latch, tools, **options):
        super().__init__(latch, [tool(function) for function in tools], **options)
        self.saved = InMemorySaver()

    def graph(self, model, latch):
        return create_agent(model, self.tools, middleware=[latch], checkpointer=self.saved)

    async def run(self, conversation, script, decide=None):
        given = {"messages": [("user", "go")]}
        config = {"configurable": {"thread_id": conversation}} if conversation else {}
        while True:
            latch = LatchMiddleware(self.latch, **self.options)
            graph = self.graph(ScriptedModel(script=script), latch)
            if not conversation:
                graph.checkpointer = None  # or it would insist on an id before we do
            if self.blocking:
                state = await asyncio.to_thread(graph.invoke, given, config)
            else:
                state = await graph.ainvoke(given, config)
            if "__interrupt__" not in state:
                return
            answers = {}
            for pause in state["__interrupt__"]:
                [action] = pause.value["action_requests"]
                decision = "approve" if decide(action["name"], action["args"]) else "reject"
                answers[pause.id] = {"decisions": [{"type": decision}]}
            given = Command(resume=answers)


class BlockingLangChainLoop(LangChainLoop):
    blocking = True


class LangGraphLoop(LangChainLoop):
    """A graph made by hand, whose one tool node runs all of a turn's calls."""

    def graph(self, model, latch):
        def bound(tools):
            return model.bind_tools(tools) if tools else model

        def think(state):
            return {"messages": [bound(latch.visible(self.tools)).invoke(state["messages"])]}

        async def athink(state):
            tools = await latch.avisible(self.tools)
            return {"messages": [await bound(tools).ainvoke(state["messages"])]}

        graph = StateGraph(MessagesState)
        graph.add_node("think", RunnableLambda(think, athink))
        graph.add_node("tools", latch.tool_node(self.tools, handle_tool_errors=self.handles_errors))
        graph.add_edge(START, "think").add_edge("tools", "think")
        graph.add_conditional_edges("think", tools_condition)
        return graph.compile(checkpointer=self.saved)

    handles_errors = False


class BlockingLangGraphLoop(LangGraphLoop):
    blocking = True
    handles_errors = True
