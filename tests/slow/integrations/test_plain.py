"""What is particular to a loop of one's own."""

import datetime

import pytest
from google.genai import types
from pydantic import BaseModel

from tests.slow.integrations.shop import RULES, BankDown, history
from toollatch import InvalidArgument
from toollatch.integrations.plain import Toolbox


def toolbox(latch, functions, **options):
    return Toolbox(latch, [], {function.__name__: function for function in functions}, **options)


def use(name, arguments="{}"):
    return {"type": "function_call", "call_id": "1", "name": name, "arguments": arguments}


def test_a_dependent_call_follows_its_prerequisite_in_one_turn(latch, shop):
    toolbox(latch, shop.tools).run("c", [use("sign_in", ""), use("pay", '{"invoice": 7}')])
    assert shop.effects == ["sign_in", "pay 7"]


def test_anthropic_is_told_which_results_are_errors(latch, shop):
    close = {"type": "tool_use", "id": "1", "name": "close", "input": {}}
    [message] = toolbox(latch, shop.tools).run("c", [close, close])
    assert [block["is_error"] for block in message["content"]] == [False, True]


@pytest.mark.parametrize("output", [None, [], "Hello.", [{"type": "text", "text": "Hello."}]])
def test_a_turn_with_no_calls(latch, output):
    assert toolbox(latch, []).run("c", output) == []


def test_a_whole_message_in_place_of_its_calls(latch, shop):
    with pytest.raises(InvalidArgument, match=r"message\.tool_calls"):
        toolbox(latch, shop.tools).run("c", {"role": "assistant", "tool_calls": [use("close")]})


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
@pytest.mark.parametrize("arguments", ['{"invoice": ', "[7]", "0"])
def test_arguments_that_are_not_an_object(latch, shop, mode, arguments):
    latch.register({"tools": RULES, "mode": mode})
    [message] = toolbox(latch, shop.tools).run("c", [use("close", arguments)])
    assert "close" in message["output"]
    assert shop.effects == []


def test_a_listed_tool_with_no_function(latch):
    [message] = toolbox(latch, []).run("c", [use("close")])
    assert "no such tool" in message["output"]
    assert history(latch) == ["close failed"]


def test_a_result_that_is_not_text(latch):
    def close():
        return {"on": datetime.date(2030, 1, 2), "número": 10**20}

    [message] = toolbox(latch, [close]).run("c", [use("close")])
    assert message["output"] == '{"on":"2030-01-02","número":100000000000000000000}'


def test_a_result_that_is_a_pydantic_model(latch):
    class Receipt(BaseModel):
        number: int

    [message] = Toolbox(latch, [], {"close": lambda: Receipt(number=7)}).run("c", [use("close")])
    assert message["output"] == '{"number":7}'


def test_a_name_that_cannot_be_sent_stops_the_turn_before_it_starts(latch, shop):
    with pytest.raises(InvalidArgument, match="tool name"):
        toolbox(latch, shop.tools).run("c", [use("close"), use("close" * 200)])
    assert shop.effects == []


def test_an_exceptions_text_reaches_neither_the_model_nor_the_log(latch, shop, caplog):
    shop.raise_once("close", BankDown("card 4242"))
    [message] = toolbox(latch, shop.tools).run("c", [use("close")])
    assert "BankDown" in message["output"]
    assert "BankDown" in caplog.text
    assert "4242" not in message["output"] + caplog.text


def test_on_error_may_end_the_turn(latch, shop):
    def give_up(call, error):
        raise error

    shop.raise_once("close", BankDown())
    with pytest.raises(BankDown):
        toolbox(latch, shop.tools, on_error=give_up).run("c", [use("close"), use("sign_in")])
    assert history(latch) == ["close unknown"]


def test_a_lookup_that_finds_nothing_keeps_its_exception(latch, shop):
    shop.raise_once("close", StopIteration())
    [message] = toolbox(latch, shop.tools, clean_failures=StopIteration).run("c", [use("close")])
    assert (message["output"], history(latch)) == ("close raised StopIteration.", ["close failed"])


def test_with_nobody_to_ask_a_call_is_not_approved(latch, shop):
    [message] = toolbox(latch, shop.tools).run("c", [use("refund", '{"invoice": 7}')])
    assert "approv" in message["output"]
    assert shop.effects == []


@pytest.mark.parametrize(("declared", "calls"), [({"type": "string"}, 2), ({}, 1)])
def test_only_a_declared_string_is_not_a_number(latch, declared, calls):
    latch.register([{"name": "ship", "rerun": "allowedWithDifferentParameters"}])
    definition = {"name": "ship", "input_schema": {"properties": {"zip": declared}}}
    box = Toolbox(latch, [definition], {"ship": lambda zip: "shipped"})
    box.run("c", [use("ship", '{"zip": "01234"}'), use("ship", '{"zip": "1234"}')])
    assert history(latch) == ["ship succeeded"] * calls


async def test_async_functions_need_arun(latch):
    async def refund():
        return "refunded"

    async def approve(call):
        return True

    box = toolbox(latch, [refund])
    with pytest.raises(TypeError, match="arun"):
        box.run("c", [use("refund")], approve=lambda call: True)
    [message] = await box.arun("c", [use("refund")], approve=approve)
    assert message["output"] == "refunded"
    assert history(latch) == ["refund failed", "refund succeeded"]


def test_a_custom_tool_gets_its_text_and_keeps_its_rules(latch):
    latch.register([{"name": "sql", "rerun": "allowedWithDifferentParameters"}])
    box = Toolbox(latch, [], {"sql": lambda query: f"ran {query}"})
    calls = [{"type": "custom_tool_call", "call_id": "1", "name": "sql", "input": q} for q in "aba"]
    first, second, third = (answer["output"] for answer in box.run("c", calls))
    assert (first, second) == ("ran a", "ran b")
    assert "refused" in third


def test_a_namespace_chooses_between_functions_of_one_name(latch):
    box = Toolbox(latch, [], {"bank.sign_in": lambda: "bank", "sign_in": lambda: "shop"})
    [answer] = box.run("c", [{**use("sign_in"), "namespace": "bank"}])
    assert answer["output"] == "bank"


@pytest.mark.parametrize("kind", ["computer_call", "teleport_call"])
def test_a_call_that_cannot_be_answered_stops_the_turn_before_it_starts(latch, shop, kind):
    with pytest.raises(InvalidArgument, match=kind.removesuffix("_call")):
        toolbox(latch, shop.tools).run("c", [use("sign_in"), {"type": kind, "call_id": "2"}])
    assert shop.effects == []


def test_a_forced_tool_that_is_hidden_leaves_the_choice_to_the_model(latch, shop):
    tools = [{"type": "function", "name": name} for name in ("sign_in", "pay")]
    box = Toolbox(latch, tools, {"sign_in": lambda: ""})
    assert box.offer("c", tool_choice=tools[1]) == {"tools": tools[:1]}
    box.run("c", [use("sign_in")])
    assert box.offer("c", tool_choice=tools[1])["tool_choice"] == tools[1]
    assert Toolbox(latch, [], {}).offer("c", tool_choice="required") == {}


def test_a_call_is_the_same_in_its_schemas_types_and_with_its_defaults(latch):
    paid = []

    def pay(order, currency="USD"):
        paid.append((order, currency))

    latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
    schema = {"type": "object", "properties": {"order": {"type": "integer"}}}
    box = Toolbox(latch, [{"name": "pay", "parameters": schema}], {"pay": pay})
    spellings = ("7", '"7"', '7, "currency": "USD"', '7, "currency": "EUR"')
    box.run("c", [use("pay", f'{{"order": {rest}}}') for rest in spellings])
    assert paid == [(7, "USD"), (7, "EUR")]


def test_a_call_that_comes_with_its_answer_is_not_run_again(latch, shop):
    answer = {"type": "function_call_output", "call_id": "1", "output": "closed"}
    assert toolbox(latch, shop.tools).run("c", [use("close"), answer]) == []
    assert shop.effects == []


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("web_search", {"type": "web_search"}),
        ("web_search", {"type": "web_search_20250305", "name": "web_search"}),
        ("google_search", {"functionDeclarations": [{"name": "close"}], "googleSearch": {}}),
        ("google_search", types.Tool(google_search=types.GoogleSearch())),
        ("pay", {"type": "mcp", "allowed_tools": ["pay"]}),
        ("pay", {"type": "mcp", "allowed_tools": {"tool_names": ["pay"]}}),
        ("pay", {"type": "mcp_toolset", "configs": {"pay": {"enabled": True}}}),
    ],
)
def test_a_rule_on_a_tool_that_the_provider_runs(latch, name, tool):
    latch.register({"tools": [{"name": name}], "unlisted": "allow"})
    assert Toolbox(latch, [tool], {}).offer("c") == {"tools": [tool]}
    latch.register([{"name": name, "rerun": "disabled"}])
    with pytest.raises(ValueError, match=f"cannot judge calls of '{name}'"):
        Toolbox(latch, [tool], {}).offer("c")


def test_tools_in_a_request_or_by_name(latch):
    close, pay = ({"toolSpec": {"name": name}} for name in ("close", "pay"))
    assert Toolbox(latch, {"toolConfig": {"tools": [close, pay]}}, {}).offer("c") == {
        "tools": [close]
    }
    by_name = {"close": {"description": "Closes."}, "pay": {"description": "Pays."}}
    assert Toolbox(latch, by_name, {}).offer("c") == {"tools": {"close": by_name["close"]}}


def test_a_schema_is_read_from_a_providers_own_object(latch):
    schema = types.Schema(type="OBJECT", properties={"order": types.Schema(type="INTEGER")})
    declared = types.Tool(function_declarations=[{"name": "pay", "parameters": schema}])
    latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
    box = Toolbox(latch, [declared], {"pay": lambda order: "paid"})
    box.run("c", [use("pay", '{"order": 7}'), use("pay", '{"order": "7"}')])
    assert history(latch) == ["pay succeeded"]


def test_a_function_gets_the_value_that_the_rules_judged(latch):
    latch.register([{"name": "pay", "needsApproval": "args.force"}])
    tools = [{"name": "pay", "input_schema": {"properties": {"force": {"type": "boolean"}}}}]
    forced = []
    box = Toolbox(latch, tools, {"pay": lambda force: forced.append(force)})
    box.run("c", [use("pay", '{"force": "false"}')])
    assert forced == [False]
