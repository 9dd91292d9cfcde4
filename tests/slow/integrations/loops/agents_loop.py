import json

from agents import RunState, SQLiteSession, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from tests.slow.integrations.loops.base import Loop
from toollatch.integrations.openai_agents import LatchedAgent, LatchedRunner


def scripted(script):
    def respond(request):
        results = {
            item["call_id"]: item["output"]
            for item in request.input
            if item.get("type") == "function_call_output"
        }
        turn = script.next_turn([tool.name for tool in request.tools], results)
        calls = []
        for id, qualified, arguments in turn:
            namespace, _, name = qualified.rpartition(".")
            calls.append(function_call(name, arguments, call_id=id, namespace=namespace or None))
        return calls or [assistant_message("done")]

    return ScriptedModel([ModelStep.respond(respond)] * 10)


class AgentsLoop(Loop):
    async def run(self, conversation, script, decide=None):
        if conversation and conversation not in self.saved:
            self.saved[conversation] = SQLiteSession(conversation)
        session = self.saved.get(conversation)
        result = await self.finish(self.agent(script), "go", session)
        while result.interruptions:
            agent = self.agent(script)
            state = await RunState.from_string(agent, result.to_state().to_string())
            for pause in state.get_interruptions():
                approved = decide(pause.name, json.loads(pause.arguments))
                (state.approve if approved else state.reject)(pause)
            result = await self.finish(agent, state, session)

    def agent(self, script):
        tools = [function_tool(function) for function in self.tools]
        model = scripted(script)
        return LatchedAgent("shop", model=model, tools=tools, latch=self.latch, **self.options)

    async def finish(self, agent, given, session):
        return await LatchedRunner.run(agent, given, session=session)


class StreamedAgentsLoop(AgentsLoop):
    async def finish(self, agent, given, session):
        result = LatchedRunner.run_streamed(agent, given, session=session)
        async for _ in result.stream_events():
            pass
        return result
