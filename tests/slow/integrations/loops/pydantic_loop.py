import json

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from tests.slow.integrations.loops.base import Loop
from toollatch.integrations.pydantic_ai import LatchCapability


def scripted(script):
    def next_turn(messages, info):
        parts = [part for message in messages for part in message.parts]
        results = {p.tool_call_id: str(p.content) for p in parts if isinstance(p, ToolReturnPart)}
        return script.next_turn([tool.name for tool in info.function_tools], results)

    async def respond(messages, info):
        calls = [ToolCallPart(name, args, id) for id, name, args in next_turn(messages, info)]
        return ModelResponse(calls or [TextPart("done")])

    async def stream(messages, info):
        calls = next_turn(messages, info)
        for index, (id, name, args) in enumerate(calls):
            yield {index: DeltaToolCall(name, json.dumps(args), tool_call_id=id)}
        if not calls:
            yield "done"

    return FunctionModel(respond, stream_function=stream)


class PydanticLoop(Loop):
    streaming = None

    async def run(self, conversation, script, decide=None):
        prompt, decisions = "go", None
        while True:
            agent = Agent(
                scripted(script),
                tools=self.tools,
                output_type=[str, DeferredToolRequests],
                capabilities=[LatchCapability(self.latch, **self.options)],
            )
            saved = self.saved.get(conversation)
            result = await agent.run(
                prompt,
                conversation_id=None if saved else conversation,  # the history carries it
                message_history=saved and ModelMessagesTypeAdapter.validate_json(saved),
                deferred_tool_results=decisions,
                event_stream_handler=self.streaming,
            )
            self.saved[conversation] = result.all_messages_json()
            if not isinstance(result.output, DeferredToolRequests):
                return
            prompt, decisions = None, DeferredToolResults()
            for call in result.output.approvals:
                decisions.approvals[call.tool_call_id] = decide(call.tool_name, call.args_as_dict())


class StreamedPydanticLoop(PydanticLoop):
    async def streaming(self, context, events):
        async for _ in events:
            pass
