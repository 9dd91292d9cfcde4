"""The formats, against the providers' and frameworks' own types."""

import io
import json
import typing

import botocore.session
import pydantic
import pytest
from anthropic.types import MessageParam, beta
from botocore.validate import validate_parameters
from google.genai import types as gemini
from langchain_core import messages as langchain
from langchain_core.load import dumpd
from mcp import types as mcp
from openai.types import chat, responses
from pydantic_ai import Agent, ModelRetry
from pydantic_ai import messages as pydantic_ai
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.ui.vercel_ai import VercelAIAdapter

from toollatch import Latch, Outcome
from toollatch.authoring.traces import read_traces
from toollatch.formats import argument_schema
from toollatch.formats.events import ToolCall, ToolResult
from toollatch.formats.gemini import BUILT_IN_TOOLS
from toollatch.formats.messages import read_message
from toollatch.formats.tools import read_tools
from toollatch.integrations.plain import Toolbox
from toollatch.manifest import load

RULES = [{"name": "look"}, {"name": "pay", "prerequisites": ["look"]}]
RETRIED = [("pay", {"id": 7}, Outcome.UNKNOWN), ("pay", {"id": 8}, Outcome.SUCCEEDED)]


@pytest.fixture
def latch():
    with Latch({"tools": RULES, "unlisted": "allow"}, state="memory") as latch:
        yield latch


def calls_in(recording):
    text = recording if isinstance(recording, bytes) else json.dumps(recording).encode()
    [trace] = read_traces([("r", io.BytesIO(text))])
    calls = [call for turn in trace.turns for call in turn.calls]
    return [(c.call.name, json.loads(c.call.arguments), c.ending.outcome) for c in calls]


def members(union):
    while typing.get_origin(union) is typing.Annotated:
        union = typing.get_args(union)[0]
    return typing.get_args(union)


def kinds(*unions):
    """Each `type` in these unions, with its model."""
    return {
        kind: model
        for union in unions
        for model in members(union)
        for kind in typing.get_args(model.model_fields["type"].annotation)
        if isinstance(kind, str)
    }


def blank(kind, model):
    return dict.fromkeys(model.model_fields) | {"type": kind, "id": "1", "name": "a"}


def valid(type_, value):
    """Takes the SDKs' lazily checked iterables apart too."""
    adapter = pydantic.TypeAdapter(type_)
    return json.loads(adapter.dump_json(adapter.validate_python(value), warnings=False)) == value


ITEMS = kinds(responses.ResponseOutputItem, responses.ResponseInputItem)
BLOCKS = kinds(beta.BetaContentBlock)


@pytest.mark.parametrize("kind", [*ITEMS, *BLOCKS])
def test_every_item_and_block_is_read_as_what_it_is(kind):
    item = blank(kind, (ITEMS | BLOCKS)[kind])
    events = [type(event) for event in read_message(item)]
    if kind.endswith(("_call", "tool_use")):
        assert events == [ToolCall]
    elif kind.endswith(("_call_output", "tool_result", "search_output")):
        assert events == [ToolResult]
    else:
        assert events == []


def test_every_tool_of_the_responses_api_has_a_name():
    tools = [{"type": kind} for kind in kinds(responses.Tool)]
    built_in = [tool for tool in tools if tool["type"] not in ("function", "custom", "namespace")]
    assert [tool.name for tool in load(built_in).rules.tools] == [t["type"] for t in built_in]


def test_every_built_in_tool_of_gemini_is_known():
    assert {*BUILT_IN_TOOLS.values(), "function_declarations"} == set(gemini.Tool.model_fields)


@pytest.mark.parametrize("options", [{}, {"by_alias": True, "exclude_none": True}])
def test_geminis_dumps(options):
    id = gemini.Schema(any_of=[gemini.Schema(type="INTEGER", nullable=True)])
    schema = gemini.Schema(type="OBJECT", properties={"id": id})
    tool = gemini.Tool(
        function_declarations=[gemini.FunctionDeclaration(name="pay", parameters=schema)],
        google_search=gemini.GoogleSearch(),
    )
    dumped = [tool.model_dump(mode="json", **options)]
    assert [tool.name for tool in load(dumped).rules.tools] == ["pay", "google_search"]
    assert argument_schema(read_tools(dumped).tools[0].entry) == {
        "type": "object",
        "properties": {"id": {"anyOf": [{"type": ["integer", "null"]}]}},
    }
    contents = [
        content
        for id, response in ((7, {"error": "no"}), (8, {"output": "paid"}))
        for content in (
            gemini.ModelContent(gemini.Part.from_function_call(name="pay", args={"id": id})),
            gemini.UserContent(gemini.Part.from_function_response(name="pay", response=response)),
        )
    ]
    assert calls_in([c.model_dump(mode="json", **options) for c in contents]) == RETRIED


def test_the_sdks_own_objects_are_filtered(latch):
    declared = [gemini.FunctionDeclaration(name=rule["name"]) for rule in RULES]
    functions = [{"type": "function", "name": rule["name"]} for rule in RULES]
    tools = [
        gemini.Tool(function_declarations=declared),
        responses.NamespaceTool(type="namespace", name="n", description="", tools=functions),
        gemini.Tool(google_search=gemini.GoogleSearch()),
        responses.WebSearchTool(type="web_search"),
        gemini.Tool(function_declarations=declared[1:]),
        mcp.Tool(name="pay", input_schema={}),
    ]
    declarations, namespace, *built_in = latch.conversation("c").filter(tools)
    assert declarations == gemini.Tool(function_declarations=declared[:1])
    assert [tool.name for tool in namespace.tools] == ["look"]
    assert built_in == tools[2:4]
    assert len(tools[0].function_declarations) == len(tools[1].tools) == 2


@pytest.mark.parametrize("by_alias", [False, True])
def test_an_mcp_servers_reply(by_alias):
    schema = {"type": "object", "properties": {"id": {"type": "integer"}}}
    result = mcp.ListToolsResult(tools=[mcp.Tool(name="pay", input_schema=schema)])
    reply = {"jsonrpc": "2.0", "id": 1, "result": result.model_dump(mode="json", by_alias=by_alias)}
    [tool] = load(reply).rules.tools
    assert argument_schema(json.loads(tool.data)) == schema


def box(latch, tools=()):
    functions = dict.fromkeys(("look", "shell", "local_shell", "apply_patch"), lambda *a, **k: "ok")
    return Toolbox(latch, tools, functions)


@pytest.mark.parametrize(
    "item",
    [
        {"type": "function_call", "name": "pay", "arguments": "{}"},
        {"type": "custom_tool_call", "name": "look", "input": "x"},
        {"type": "shell_call", "action": {"commands": ["ls"]}},
        {"type": "local_shell_call", "action": {"type": "exec", "command": ["ls"], "env": {}}},
        {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "a"}},
    ],
    ids=lambda item: item["type"],
)
def test_the_responses_api_takes_the_answers(latch, item):
    call = ITEMS[item["type"]].model_validate(
        {"id": "i", "call_id": "1", "status": "completed", **item}
    )
    [answer] = box(latch).run("c", [call])
    assert answer["type"] == f"{call.type}_output"
    assert answer["call_id"] == "1"
    pydantic.TypeAdapter(responses.ResponseInputItem).validate_python(answer)


def test_chat_completions_and_anthropic_take_the_answers(latch):
    custom = {"name": "look", "input": "x"}
    call = chat.ChatCompletionMessageCustomToolCall(id="1", type="custom", custom=custom)
    [answer] = box(latch).run("c", [call])
    assert answer["content"] == "ok"
    assert valid(chat.ChatCompletionToolMessageParam, answer)
    blocks = [
        beta.BetaServerToolUseBlock(type="server_tool_use", id="1", name="web_search", input={}),
        beta.BetaToolUseBlock(type="tool_use", id="2", name="look", input={}),
    ]
    [answer] = box(latch).run("c", blocks)
    assert [block["tool_use_id"] for block in answer["content"]] == ["2"]
    assert valid(MessageParam, answer)


def test_gemini_takes_the_offer_and_the_answers(latch):
    tools = box(latch, [{"function_declarations": [{"name": "look"}, {"name": "pay"}]}])
    calling = gemini.FunctionCallingConfig(mode="ANY", allowed_function_names=["look", "pay"])
    offer = tools.offer("c", tool_config=gemini.ToolConfig(function_calling_config=calling))
    config = gemini.GenerateContentConfig.model_validate(offer)
    assert config.tool_config.function_calling_config.allowed_function_names == ["look"]
    parts = [gemini.Part.from_function_call(name=name, args={}) for name in ("pay", "look")]
    [answer] = tools.run("c", [gemini.Part(text="So.", thought_signature=b"\xff"), *parts])
    refused, ran = (p.function_response for p in gemini.Content.model_validate(answer).parts)
    assert (refused.name, list(refused.response)) == ("pay", ["error"])
    assert (ran.name, ran.response) == ("look", {"output": "ok"})


def test_bedrock_takes_the_offer_and_the_answers(latch):
    specs = [{"toolSpec": {"name": rule["name"], "inputSchema": {"json": {}}}} for rule in RULES]
    tools = box(latch, [*specs, {"cachePoint": {"type": "default"}}])
    config = tools.offer("c", toolChoice={"tool": {"name": "pay"}})
    uses = [{"toolUse": {"toolUseId": name, "name": name, "input": {}}} for name in ("pay", "look")]
    messages = [{"role": "assistant", "content": uses}, *tools.run("c", uses)]
    model = botocore.session.Session().get_service_model("bedrock-runtime")
    request = {"modelId": "m", "messages": messages, "toolConfig": config}
    validate_parameters(request, model.operation_model("Converse").input_shape)
    assert config == {"tools": [specs[0], {"cachePoint": {"type": "default"}}]}
    assert calls_in(request) == [("pay", {}, Outcome.UNKNOWN), ("look", {}, Outcome.SUCCEEDED)]


@pytest.mark.parametrize(
    "dump",
    [
        lambda messages: [message.model_dump() for message in messages],
        lambda messages: [m.model_dump() | {"content": m.content_blocks} for m in messages],
        langchain.messages_to_dict,
        dumpd,
    ],
)
def test_langchains_dumps(dump):
    messages = [langchain.SystemMessage("Hello."), langchain.HumanMessage("Pay.")]
    for id, status in ((7, "error"), (8, "success")):
        calls = [{"name": "pay", "args": {"id": id}, "id": str(id)}]
        messages.append(langchain.AIMessage("", tool_calls=calls))
        messages.append(langchain.ToolMessage("", tool_call_id=str(id), status=status))
    broken = [{"name": "pay", "args": "{", "id": "9", "error": "no"}]
    assert (
        calls_in(dump([*messages, langchain.AIMessage("", invalid_tool_calls=broken)])) == RETRIED
    )


def test_a_pydantic_ai_run_as_its_own_and_as_vercels_and_opentelemetrys_messages():
    turns = [pydantic_ai.ToolCallPart("pay", {"id": id}) for id in (7, 8)]
    turns.append(pydantic_ai.TextPart("Done."))
    agent = Agent(FunctionModel(lambda *_: pydantic_ai.ModelResponse([turns.pop(0)])))

    @agent.tool_plain
    def pay(id: int) -> str:
        if id == 7:
            raise ModelRetry("no")
        return "paid"

    run = agent.run_sync("Pay.")
    assert calls_in(run.all_messages_json()) == RETRIED
    shown = VercelAIAdapter.dump_messages(run.all_messages())
    assert calls_in([m.model_dump(mode="json", by_alias=True) for m in shown]) == RETRIED
    traced = InstrumentationSettings().messages_to_otel_messages(run.all_messages())
    assert [call[:2] for call in calls_in(traced)] == [call[:2] for call in RETRIED]
    assert calls_in(traced)[1] == RETRIED[1]
