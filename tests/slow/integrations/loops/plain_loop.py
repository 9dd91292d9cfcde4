"""Loops on the providers' own libraries, whose HTTP requests a scripted model answers."""

import asyncio
import json

import anthropic
import httpx2
import openai

from tests.slow.integrations.loops.base import Loop
from toollatch.formats.narrowing import tool_name
from toollatch.integrations.plain import Toolbox


class PlainLoop(Loop):
    async def run(self, conversation, script, decide=None):
        functions = {function.__name__: function for function in self.tools}
        box = Toolbox(self.latch, map(self.define, functions), functions, **self.options)

        def respond(request):
            body = json.loads(request.content)
            assert body.get("tools") != [], "providers reject an empty list"
            offered = [tool_name(tool) for tool in body.get("tools", ())]
            return httpx2.Response(200, json=self.reply(script.next_turn(offered, self.read(body))))

        def approve(call):
            return decide(call.tool, json.loads(call.arguments))

        def run_blocking():
            while output := self.ask(client, messages, box.offer(conversation, messages)):
                messages.extend(box.run(conversation, output, approve=approve))

        http = httpx2.Client(transport=httpx2.MockTransport(respond))
        client = self.provider(api_key="unused", base_url="http://127.0.0.1", http_client=http)
        messages = self.saved.setdefault(conversation, [])
        messages.append({"role": "user", "content": "go"})
        if self.blocking:
            return await asyncio.to_thread(run_blocking)
        while output := self.ask(client, messages, await box.aoffer(conversation, messages)):
            messages += await box.arun(conversation, output, approve=approve)


class ChatCompletionsLoop(PlainLoop):
    blocking = True
    provider = openai.OpenAI

    def define(self, name):
        return {"type": "function", "function": {"name": name}}

    def ask(self, client, messages, offer):
        reply = client.chat.completions.create(model="m", messages=messages, **offer)
        messages.append(reply.choices[0].message)
        return reply.choices[0].message.tool_calls

    def read(self, body):
        return {m["tool_call_id"]: m["content"] for m in body["messages"] if m["role"] == "tool"}

    def reply(self, turn):
        calls = [
            {
                "type": "function",
                "id": id,
                "function": {"name": name, "arguments": json.dumps(args)},
            }
            for id, name, args in turn
        ]
        return {"choices": [{"message": {"role": "assistant", "tool_calls": calls or None}}]}


class ResponsesLoop(PlainLoop):
    provider = openai.OpenAI

    def define(self, name):
        return {"type": "function", "name": name}

    def ask(self, client, messages, offer):
        output = client.responses.create(model="m", input=messages, **offer).output
        messages += output
        return output if output[-1].type == "function_call" else None

    def read(self, body):
        outputs = [item for item in body["input"] if item.get("type") == "function_call_output"]
        return {item["call_id"]: item["output"] for item in outputs}

    def reply(self, turn):
        calls = [
            {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(args)}
            for id, name, args in turn
        ]
        text = {"type": "message", "role": "assistant", "content": []}
        return {"output": [{"type": "reasoning", "id": "r", "summary": []}, text, *calls]}


class AnthropicLoop(PlainLoop):
    provider = anthropic.Anthropic

    def define(self, name):
        return {"name": name, "input_schema": {"type": "object"}}

    def ask(self, client, messages, offer):
        reply = client.messages.create(model="m", max_tokens=1, messages=messages, **offer)
        messages.append({"role": "assistant", "content": reply.content})
        return reply.content if reply.stop_reason == "tool_use" else None

    def read(self, body):
        blocks = body["messages"][-1]["content"]  # a turn's results are all in one message
        return {} if blocks == "go" else {b["tool_use_id"]: b["content"] for b in blocks}

    def reply(self, turn):
        calls = [{"type": "tool_use", "id": id, "name": n, "input": args} for id, n, args in turn]
        content = [{"type": "text", "text": "Well."}, *calls]
        return {"content": content, "stop_reason": "tool_use" if calls else "end_turn"}
