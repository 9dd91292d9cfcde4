"""A model on loopback that makes a fixed list of tool calls, in each provider's streaming API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUBTASK = "A subtask that needs no tool."


class MockModel(ThreadingHTTPServer):
    """`calls` are (tool, arguments), or functions of the last result that give one.

    It makes one a turn. `results` is what it was told of each.
    """

    def __init__(self, calls):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls = calls
        self.results = []
        self.last_request = ""
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def next_call(self, request, results):
        """(id, tool, arguments), or None to end the turn, as for a subtask or with no tools."""
        if not request.get("tools") or SUBTASK in json.dumps(request.get("messages", [""])[0]):
            return None
        self.results = [json.dumps(result) for result in results]
        self.last_request = json.dumps(request)
        done = len(results)
        if done >= len(self.calls):
            return None
        call = self.calls[done]
        return f"call_{done}", *(call(self.results[-1]) if callable(call) else call)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if api is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in api(self.server, request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *args):
        pass


def _anthropic(model, request):
    blocks = [
        b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]
    ]
    call = model.next_call(request, [b["content"] for b in blocks if b["type"] == "tool_result"])
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(request['messages'])}", "type": "message", "role": "assistant"}
    message |= {"model": request["model"], "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _openai(model, request):
    outputs = [i["output"] for i in request["input"] if i.get("type", "").endswith("call_output")]
    call = model.next_call(request, outputs)
    if not call:
        text = {"type": "output_text", "text": "Done."}
        item = {"type": "message", "role": "assistant", "content": [text]}
    elif isinstance(call[2], str):
        item = {"type": "custom_tool_call", "call_id": call[0], "name": call[1], "input": call[2]}
    else:
        item = {"type": "function_call", "call_id": call[0], "name": call[1]}
        item["arguments"] = json.dumps(call[2])
    response = {"id": f"resp_{len(request['input'])}"}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _gemini(model, request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    call = model.next_call(request, results)
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": "Done."}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_APIS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _gemini}
