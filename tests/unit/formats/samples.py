"""One conversation as each format writes it: a look that fails, one that works, and a payment."""

import json

CALLS = [
    ("look", {"id": 7}, False, "no such order"),
    ("look", {"id": 8}, True, '{"total": 20}'),
    ("pay", {"to": "Zoë", "id": 2**64 + 1, "amount": 0.1}, True, "paid"),
]


def each(write, calls=CALLS):
    """`write` takes an id, a name, arguments, whether it worked and its result."""
    return [item for id, call in enumerate(calls) for item in write(f"c{id}", *call)]


def chat(id, name, arguments, ok, text):
    function = {"name": name, "arguments": json.dumps(arguments)}
    yield {
        "role": "assistant",
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }
    yield {"role": "tool", "tool_call_id": id, "content": text, "is_error": not ok}


def responses(id, name, arguments, ok, text):
    yield {"type": "reasoning", "summary": []}
    yield {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
    output = [{"type": "input_text", "text": text}]
    status = "completed" if ok else "failed"
    yield {"type": "function_call_output", "call_id": id, "output": output, "status": status}


def hosted_mcp(id, name, arguments, ok, text):
    call = {"id": id, "name": name, "arguments": json.dumps(arguments)}
    yield {"type": "mcp_list_tools", "tools": [{"name": name, "input_schema": {}}]}
    yield {"type": "mcp_approval_request", **call}
    yield {"type": "mcp_call", **call, "output": text, "error": None if ok else "no"}


def anthropic(id, name, arguments, ok, text):
    use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    content = [{"type": "text", "text": text}]
    result = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": not ok}
    yield {"role": "assistant", "content": [{"type": "text", "text": "So."}, use]}
    yield {"role": "user", "content": [result]}


def gemini(id, name, arguments, ok, text):
    response = {"name": name, "response": {"output" if ok else "error": text}}
    yield {"role": "model", "parts": [{"functionCall": {"name": name, "args": arguments}}]}
    yield {"role": "user", "parts": [{"functionResponse": response}]}


def adk(id, name, arguments, ok, text):
    call = {"id": id, "name": name, "args": arguments}
    response = {"id": id, "name": name, "response": {"result" if ok else "error": text}}
    yield {"content": {"role": "model", "parts": [{"text": None, "function_call": call}]}}
    yield {"content": {"role": "user", "parts": [{"function_response": response}]}}


def bedrock(id, name, arguments, ok, text):
    use = {"toolUseId": id, "name": name, "input": arguments}
    content = [{"json": json.loads(text)} if text[0] == "{" else {"text": text}]
    result = {"toolUseId": id, "content": content, "status": "success" if ok else "error"}
    yield {"output": {"message": {"role": "assistant", "content": [{"toolUse": use}]}}}
    yield {"role": "user", "content": [{"toolResult": result}]}


def langchain(id, name, arguments, ok, text):
    block = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    calls = [{"id": id, "name": name, "args": arguments, "type": "tool_call"}]
    result = {"tool_call_id": id, "content": text, "status": "success" if ok else "error"}
    yield {"type": "ai", "data": {"content": [block], "tool_calls": calls}}
    yield {"lc": 1, "type": "constructor", "id": ["messages", "ToolMessage"], "kwargs": result}


def pydantic_ai(id, name, arguments, ok, text):
    named = {"tool_name": name, "tool_call_id": id}
    result = {"part_kind": "tool-return" if ok else "retry-prompt", **named, "content": text}
    yield {"kind": "response", "parts": [{"part_kind": "tool-call", **named, "args": arguments}]}
    yield {"kind": "request", "parts": [result]}


def vercel(id, name, arguments, ok, text):
    named = {"toolCallId": id, "toolName": name}
    output = {"type": "text" if ok else "error-text", "value": text}
    yield {"role": "assistant", "content": [{"type": "tool-call", **named, "input": arguments}]}
    yield {"role": "tool", "content": [{"type": "tool-result", **named, "output": output}]}


def vercel_ui(id, name, arguments, ok, text):
    state = {"state": "output-available", "output": text} if ok else {"state": "output-error"}
    part = {"type": f"tool-{name}", "toolCallId": id, "input": arguments, **state}
    yield {"role": "assistant", "parts": [{"type": "step-start"}, part]}


def opentelemetry(id, name, arguments, ok, text):
    call = {"type": "tool_call", "id": id, "name": name, "arguments": arguments}
    result = {"type": "tool_call_response", "id": id, "response": text, "error": not ok}
    yield {"role": "assistant", "parts": [call]}
    yield {"role": "tool", "parts": [result]}


def tau2(id, name, arguments, ok, text):
    for requestor in ("assistant", "user"):
        call = {"id": id, "name": name, "arguments": arguments, "requestor": requestor}
        yield {"role": requestor, "tool_calls": [call], "raw_data": {"tool_calls": [call]}}
        yield {"role": "tool", "id": id, "content": text, "error": not ok, "requestor": requestor}


MESSAGES = [
    chat,
    responses,
    hosted_mcp,
    anthropic,
    gemini,
    adk,
    bedrock,
    langchain,
    pydantic_ai,
    vercel,
    vercel_ui,
    opentelemetry,
    tau2,
]
