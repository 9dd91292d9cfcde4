import copy

import pytest

from toollatch import Latch
from toollatch.formats import argument_schema
from toollatch.formats.tools import run_by_provider
from toollatch.manifest import ManifestError, load

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}


def listed(wrap, schema_key="parameters", schema=SCHEMA):
    return lambda tools: wrap([{**tool, schema_key: schema} for tool in tools])


def functions(tools):
    return [{"type": "function", **tool} for tool in tools]


LISTS = {
    "chat": listed(lambda tools: [{"type": "function", "function": tool} for tool in tools]),
    "chat, custom": listed(lambda tools: [{"type": "custom", "custom": tool} for tool in tools]),
    "responses": listed(functions),
    "namespace": listed(lambda t: [{"type": "namespace", "name": "n", "tools": functions(t)}]),
    "anthropic": listed(list, "input_schema"),
    "gemini": listed(lambda tools: [{"functionDeclarations": tools}]),
    "gemini, python": listed(
        lambda tools: {"config": {"tools": [{"function_declarations": tools}]}},
        "parameters_json_schema",
    ),
    "bedrock": listed(
        lambda t: {"toolConfig": {"tools": [*({"toolSpec": x} for x in t), {"cachePoint": {}}]}},
        "inputSchema",
        {"json": SCHEMA},
    ),
    "mcp": listed(lambda tools: {"id": 1, "result": {"tools": tools}}, "inputSchema"),
    "by name": listed(
        lambda tools: {tool.pop("name"): tool for tool in tools},
        "inputSchema",
        {"jsonSchema": SCHEMA},
    ),
}
TOOLS = [{"name": "look"}, {"name": "pay", "prerequisites": ["look"]}]


@pytest.fixture
def chat():
    with Latch([*TOOLS, {"name": "url_context"}], state="memory") as latch:
        yield latch.conversation("c")


@pytest.mark.parametrize("write", LISTS.values(), ids=LISTS)
def test_a_list_is_a_manifest_with_its_rules_and_schemas(write):
    look, pay = load(write(TOOLS)).rules.tools
    assert (look.name, pay.name, pay.prerequisites[0][0].tool) == ("look", "pay", "look")
    with pytest.raises(ManifestError, match="idd"):
        load(
            write(
                [
                    {
                        "name": "pay",
                        "rerun": "allowedWithDifferentParameters",
                        "compareParameters": "idd",
                    }
                ]
            )
        )


@pytest.mark.parametrize("write", LISTS.values(), ids=LISTS)
def test_a_list_is_filtered_in_its_own_shape(chat, write):
    given = write(TOOLS)
    before = copy.deepcopy(given)
    assert chat.filter(given) == write(TOOLS[:1])
    assert given == before
    assert "pay" not in str(chat.filter(write(TOOLS[1:])))


def test_what_is_left_with_no_tools_goes(chat):
    pay = [{"name": "pay"}]
    tools = [
        {"type": "namespace", "name": "look", "tools": pay},
        {"toolSpec": pay[0]},
        {"cachePoint": {"type": "default"}},
        {"googleSearch": {}},
        {"functionDeclarations": pay, "googleSearch": {}, "urlContext": {}},
    ]
    assert chat.filter(tools) == [{"urlContext": {}}]


@pytest.mark.parametrize("definition", [{"description": "x"}, {"parameters": SCHEMA}, {}, print])
def test_tools_may_be_named_like_an_envelope(definition):
    with Latch([{"name": "tools"}, {"name": "name"}], state="memory") as latch:
        given = {"tools": definition, "name": print, "pay": print}
        assert list(latch.conversation("c").filter(given)) == ["tools", "name"]


def test_no_nesting_keeps_a_hidden_tool(chat):
    def namespace(tools):
        return {"type": "namespace", "name": "look", "tools": tools}

    assert chat.filter([namespace([namespace(TOOLS)])]) == [namespace([namespace(TOOLS[:1])])]
    assert chat.filter([namespace(iter(TOOLS))]) == [namespace(TOOLS[:1])]


def allowed(*names):
    return {"mode": "required", "tools": [{"type": "function", "name": name} for name in names]}


def calling(*names):
    return {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": list(names)}}


@pytest.mark.parametrize(
    ("key", "write", "without"),
    [
        ("tool_choice", lambda name: {"type": "function", "function": {"name": name}}, None),
        ("tool_choice", lambda name: {"type": "custom", "name": name}, None),
        ("tool_choice", lambda name: {"type": name}, None),
        ("tool_choice", lambda name: {"type": "tool", "name": name}, {"type": "auto"}),
        ("tool_choice", lambda *names: {"type": "allowed_tools", **allowed(*names)}, "none"),
        ("tool_choice", lambda *n: {"type": "allowed_tools", "allowed_tools": allowed(*n)}, "none"),
        ("toolChoice", lambda name: {"tool": {"name": name}}, None),
        ("toolConfig", calling, {"functionCallingConfig": {"mode": "NONE"}}),
    ],
)
def test_a_choice_never_names_a_hidden_tool(chat, key, write, without):
    def narrowed(choice, tools=TOOLS):
        return chat.filter({"tools": tools, key: choice}).get(key)

    assert narrowed(write("look")) == write("look")
    assert narrowed(write("pay")) == without
    assert narrowed(write("look"), TOOLS[1:]) is None
    if write.__code__.co_argcount == 0:
        assert narrowed(write("pay", "look")) == write("look")


def test_geminis_schemas_get_the_standard_spelling():
    item = {"type": "OBJECT", "properties": {"type": {"type": "STRING", "nullable": True}}}
    unset = {"default": None, "enum": None}
    properties = {"a": {"any_of": [{"ref": "#/defs/item"}], **unset}, "b": {"default": None}}
    tool = {"name": "a", "parameters": {"defs": {"item": item}, "properties": properties}}
    before = copy.deepcopy(tool)
    assert argument_schema(tool) == {
        "$defs": {"item": {"type": "object", "properties": {"type": {"type": ["string", "null"]}}}},
        "properties": {"a": {"anyOf": [{"$ref": "#/$defs/item"}]}, "b": {"default": None}},
    }
    assert tool == before


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        ({"type": "web_search_preview"}, ["web_search_preview"]),
        ({"type": "web_fetch_20250910", "name": "web_fetch"}, ["web_fetch"]),
        ({"google_search": {}}, ["google_search"]),
        ({"systemTool": {"name": "nova_grounding"}}, ["nova_grounding"]),
        ({"type": "shell", "environment": {"type": "container_auto"}}, ["shell"]),
        ({"type": "shell"}, []),
        ({"type": "tool_search", "execution": "client"}, []),
        ({"type": "bash_20250124", "name": "bash"}, []),
        ({"type": "function", "name": "web_search"}, []),
        ({"google_search": {}, "function_declarations": [{"name": "pay"}]}, ["google_search"]),
    ],
)
def test_who_runs_a_tool(tool, expected):
    assert run_by_provider(tool) == expected
