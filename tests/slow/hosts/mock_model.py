"""A model on loopback that makes a fixed list of tool calls, in each provider's streaming API."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUBTASK = "A subtask that needs no tool."
RUN_THE_TESTS = "A subtask that is to run pytest."


class WithNext(tuple):
    """A call that is made in one turn with the next."""


class MockModel(ThreadingHTTPServer):
    """`calls` are (tool, arguments), or functions of the last result that give one.

    It makes one a turn. A tool may be `NAMESPACE.NAME` for Codex. `results` is what it was told
    of each.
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

    def next_calls(self, request, results, run_the_tests):
        if request.get("tools") and _is_subagent(request):
            return [(f"sub_{n}", *call) for n, call in enumerate(run_the_tests)][len(results) :][:1]
        made = [call] if (call := self.next_call(request, results)) else []
        while made and isinstance(self.calls[(number := len(results) + len(made)) - 1], WithNext):
            made.append((f"call_{number}", *self.calls[number]))
        return made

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


def _is_subagent(request):
    messages = request.get("messages") or request.get("input") or request["contents"]
    said = json.dumps([message for message in messages if message.get("role") == "user"])
    return RUN_THE_TESTS in said and 'Go."' not in said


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
    results = [b["content"] for b in blocks if b["type"] == "tool_result"]
    calls = model.next_calls(request, results, [("Bash", {"command": "pytest"})])
    blocks = [
        (
            {"type": "tool_use", "id": id, "name": name, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for id, name, arguments in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(request['messages'])}", "type": "message", "role": "assistant"}
    message |= {"model": request["model"], "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_start", "message": message}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _openai(model, request):
    outputs = [i["output"] for i in request["input"] if i.get("type", "").endswith("call_output")]
    calls = model.next_calls(request, outputs, [("exec_command", {"cmd": "pytest"})])
    text = {"type": "output_text", "text": "Done."}
    done = {"type": "message", "role": "assistant", "content": [text]}
    response = {"id": f"resp_{len(request['input'])}"}
    yield {"type": "response.created", "response": response}
    for item in [_openai_item(*call) for call in calls] or [done]:
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def _openai_item(id, tool, arguments):
    namespace, _, name = tool.rpartition(".")
    item = {"call_id": id, "name": name, **({"namespace": namespace} if namespace else {})}
    if isinstance(arguments, str):
        return {"type": "custom_tool_call", **item, "input": arguments}
    return {"type": "function_call", **item, "arguments": json.dumps(arguments)}


def _gemini(model, request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    tests = ("run_shell_command", {"command": "pytest"})
    calls = model.next_calls(
        request, results, [tests, ("complete_task", {"result": {"response": "ok"}})]
    )
    parts = [{"functionCall": {"name": name, "args": args}} for _, name, args in calls]
    content = {"role": "model", "parts": parts or [{"text": "Done."}]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


_APIS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _gemini}
