"""What each adapter sends of a call and of its result, and what it does with the answer."""

import uuid
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any

import pytest
from langchain_core.tools import StructuredTool, ToolException
from mcp.types import CallToolResult, TextContent
from pydantic import AfterValidator, BaseModel, Field, SecretStr
from pydantic_ai import Agent, CombinedToolset, FunctionToolset, ModelRetry, Tool

from tests.slow.integrations.loops import agents_loop, langchain_loop, plain_loop, pydantic_loop
from tests.slow.integrations.shop import RULES, Script, call, history
from tests.support.record import denials
from toollatch.core._core import Admit, Record
from toollatch.integrations import TooManyRefusals
from toollatch.integrations.attempt import approval_name
from toollatch.integrations.pydantic_ai import LatchCapability
from toollatch.outcomes.table import FAILED, UNKNOWN, ending_in

FRAMEWORKS = [pydantic_loop.PydanticLoop, langchain_loop.LangChainLoop, agents_loop.AgentsLoop]
LOOPS = [*FRAMEWORKS, langchain_loop.BlockingLangGraphLoop, plain_loop.ResponsesLoop]
ONCE = {"rerun": "allowedWithDifferentParameters"}
REJECTED = "Error executing tool close: 1 validation error for closeArguments"
SIGN_IN, PAY, REFUND = call("sign_in"), call("pay", invoice=7), call("refund", invoice=7)
on_each_framework = pytest.mark.parametrize("loop", FRAMEWORKS)
on_each_loop = pytest.mark.parametrize("loop", LOOPS)


async def play(loop, latch, tools, *turns, decide=None, **options):
    script = Script(*turns)
    await loop(latch, tools, **options).run("c", script, decide)
    return script


def sent_to(latch, kind):
    sent, execute = [], latch._execute

    def watched(request):
        if type(request) is kind:
            sent.append(request)
        return execute(request)

    latch._execute = watched
    return sent


class Speed(Enum):
    FAST = "fast"
    SLOW = "slow"


class Card(BaseModel):
    number: SecretStr = Field(alias="no", exclude=True)
    key: uuid.UUID = Field(default_factory=uuid.uuid4)
    tags: list[str] = Field(default_factory=list)


class Row:
    def __init__(self, id):
        self.id = id


# A type; two ways to write one value of it; and another value.
SPELLINGS = {
    "integer": (int, 7, "7", 8),
    "infinity": (float, "inf", "Infinity", "-inf"),
    "secret": (SecretStr, "hunter2", "hunter2", "hunter3"),
    "decimal": (Decimal, "1.50", 1.5, "1.51"),
    "long decimal": (Decimal, f"0.{'1' * 40}", f"0.{'1' * 40}0", f"0.{'1' * 39}2"),
    "time": (datetime, "2030-01-01T12:00:00Z", "2030-01-01T13:00+01:00", "2030-01-01T12:00+01:00"),
    "id": (uuid.UUID, "A" * 32, str(uuid.UUID("a" * 32)), "b" * 32),
    "set": (set[Speed], ["fast", "slow"], ["slow", "fast", "slow"], ["fast"]),
    "object": (Card, {"no": "1"}, {"no": "1", "tags": [], "extra": 1}, {"no": "2"}),
    "looked up": (Annotated[int, AfterValidator(Row)], 7, 7, 8),
}


@on_each_framework
@pytest.mark.parametrize("spelling", SPELLINGS)
async def test_the_same_call_however_it_is_spelled(loop, latch, spelling):
    kind, first, same, other = SPELLINGS[spelling]

    def pay(value: kind, currency: str = "USD") -> str:
        """Pays."""
        return "paid"

    latch.register([{"name": "pay", **ONCE}])
    turns = call("pay", value=first), call("pay", value=same, currency="USD")
    script = await play(loop, latch, [pay], *turns, call("pay", value=other))
    assert [result == "paid" for result in script.results] == [True, False, True]


@on_each_framework
@pytest.mark.parametrize(("kind", "calls"), [(str, 2), (Any, 1)])
async def test_only_a_declared_string_is_not_a_number(loop, latch, kind, calls):
    def ship(zip: kind) -> str:
        """Ships."""
        return "shipped"

    latch.register([{"name": "ship", **ONCE}])
    await play(loop, latch, [ship], call("ship", zip="01234"), call("ship", zip="1234"))
    assert history(latch) == ["ship succeeded"] * calls


@pytest.mark.parametrize("loop", [pydantic_loop.PydanticLoop, agents_loop.AgentsLoop])
@pytest.mark.parametrize("compared", [{}, {"compareParameters": ["from"]}])
async def test_an_alias_and_a_generated_default(loop, latch, compared):
    def pay(
        source: Annotated[int, Field(alias="from")],
        key: Annotated[str, Field(default_factory=lambda: uuid.uuid4().hex)],
    ) -> str:
        """Pays."""
        return "paid"

    latch.register([{"name": "pay", **ONCE, **compared}])
    script = await play(loop, latch, [pay], *(("pay", {"from": value}) for value in (7, "7", 8)))
    assert [result == "paid" for result in script.results] == [True, False, True]


@on_each_loop
@pytest.mark.parametrize("context", [{"staff": True}, lambda host: {"staff": host is not None}])
async def test_the_rules_read_the_context(loop, latch, shop, context):
    latch.register([{"name": "pay", "require": ["context.staff"]}])
    without = await play(loop, latch, shop.tools, PAY, context={"staff": False})
    assert (without.offered[0], shop.effects) == ([], [])
    script = await play(loop, latch, shop.tools, PAY, context=context)
    assert (script.offered[0], shop.effects) == (["pay"], ["pay 7"])


@on_each_loop
async def test_a_result_is_sent_only_where_a_rule_reads_it(loop, latch, shop):
    def look_up(invoice: int) -> dict:
        """Finds an invoice."""
        return {"open": invoice == 7}

    keep = {"open": {"key": "args.invoice", "value": "result.open"}}
    pay = {"name": "pay", "require": ["kept.open(args.invoice)"]}
    latch.register([{"name": "look_up", "keep": keep}, pay])
    records = sent_to(latch, Record)
    turns = [call(tool, invoice=invoice) for invoice in (7, 8) for tool in ("look_up", "pay")]
    await play(loop, latch, [look_up, *shop.tools], *turns)
    assert shop.effects == ["pay 7"]
    assert [record.result is not None for record in records] == [True, False, True]


class Receipt(BaseModel):
    paid: bool


@pytest.mark.parametrize("loop", LOOPS[:-1])
@pytest.mark.parametrize(
    "result, outcome",
    [
        (Receipt(paid=True), "succeeded"),
        ({"paid": True, "at": datetime.max}, "succeeded"),
        ({"paid": True, "fee": float("nan")}, "unknown"),  # `type` reads all of it
    ],
)
async def test_a_result_that_is_no_plain_json_is_not_taken_for_text(loop, latch, result, outcome):
    def pay():
        """Pays."""
        return result

    latch.register([{"name": "pay", "failsWhen": "type(result) == string || !result.paid"}])
    await play(loop, latch, [pay], call("pay"))
    assert history(latch) == [f"pay {outcome}"]


@on_each_loop
@pytest.mark.parametrize("rerun", ["disabled", "allowedWithDifferentParameters"])
async def test_a_duplicate_gets_the_earlier_result(loop, latch, shop, rerun):
    latch.register([{"name": "pay", "rerun": rerun, "keepResult": True}])
    script = await play(loop, latch, shop.tools, PAY, PAY)
    assert script.results[1].endswith("earlier call was:\ndid pay 7")
    assert shop.effects == ["pay 7"]


@on_each_loop
async def test_a_group_asks_for_approval_of_some_calls(loop, latch, shop):
    large = {"name": "large", "covers": ["p*"], "needsApproval": "args.invoice > 500"}
    latch.register([{"name": "pay"}, large])
    asked, admits = [], sent_to(latch, Admit)
    options = {"decide": lambda *call: not asked.append(call), "approver": "ana"}
    await play(loop, latch, shop.tools, PAY, call("pay", invoice=900), **options)
    assert (asked, shop.effects) == ([call("pay", invoice=900)], ["pay 7", "pay 900"])
    assert [admit.calls[0].approver for admit in admits if admit.calls[0].approved] == ["ana"]


@on_each_loop
@pytest.mark.parametrize("hide", [True, False])
@pytest.mark.parametrize(("options", "most"), [({}, 5), ({"max_refusals": 2}, 2)])
async def test_a_model_that_repeats_a_refused_call_is_stopped(
    loop, latch, shop, hide, options, most
):
    script = Script(*[PAY] * 9)
    with pytest.raises(TooManyRefusals, match=f"'pay' {most} times.*First call 'sign_in'"):
        await loop(latch, shop.tools, hide=hide, **options).run("c", script)
    assert len(script.offered) == most


@on_each_loop
async def test_each_no_is_recorded_and_a_model_that_keeps_asking_is_stopped(loop, latch, shop):
    """Each pause is resumed by a new adapter, as it would be in another process."""
    script, asked = Script(*[REFUND] * 9), []
    with pytest.raises(TooManyRefusals, match="'refund' 3 times"):
        agents = loop(latch, shop.tools, max_refusals=3, approver="ana")
        await agents.run("c", script, lambda *call: bool(asked.append(call)))
    assert (len(asked), len(script.offered)) == (3, 3)
    assert (denials(latch), history(latch)) == ([("refund", "ana")] * 3, [])


@on_each_loop
async def test_denials_count_only_if_identical_and_in_a_row(loop, latch, shop):
    turns = REFUND, call("refund", invoice=8), call("close"), REFUND
    await play(loop, latch, shop.tools, *turns, max_refusals=2, decide=lambda *call: False)
    assert (len(denials(latch)), shop.effects) == (3, ["close"])


def test_a_pause_has_the_name_that_stored_approvals_were_spent_under():
    name = "23d3d9b1f39aa3ed119e256117207cd027f107fc672f69da2d745237031df356"
    assert approval_name("default", "c", "refund", "call_0 1.5") == name


@on_each_loop
async def test_a_no_stands_in_shadow_mode(loop, latch, shop):
    def decline_in_shadow_mode(*call):
        latch.register({"tools": RULES, "mode": "shadow"})
        return False

    await play(loop, latch, shop.tools, REFUND, decide=decline_in_shadow_mode)
    assert (shop.effects, history(latch), denials(latch)) == ([], [], [("refund", "")])


@on_each_loop
async def test_refusals_count_only_if_identical_and_in_a_row(loop, latch, shop):
    turns = PAY, call("pay", invoice=8), call("close"), PAY, SIGN_IN
    await play(loop, latch, shop.tools, *turns, max_refusals=2)
    assert history(latch) == ["close succeeded", "sign_in succeeded"]


@pytest.mark.parametrize("loop", FRAMEWORKS[:2])
@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (REJECTED, "failed"),
        ("MCP error -32602: Invalid arguments for tool close: why", "failed"),
        ("MCP error -32602: Invalid arguments for tool notify: why", "unknown"),
        ("MCP error -32602: Invalid arguments for tool lose: why", "unknown"),
        ("Input validation error: Invalid arguments for tool close: why", "failed"),
        ("Declined.", "unknown"),
    ],
)
async def test_arguments_that_a_remote_server_rejects_use_up_nothing(loop, latch, error, outcome):
    def remote(**arguments):
        raise (ModelRetry if loop is pydantic_loop.PydanticLoop else ToolException)(error)

    agents = loop(latch, [])
    agents.tools = [
        Tool.from_schema(remote, "close", "Closes.", {"type": "object"})
        if loop is pydantic_loop.PydanticLoop
        else StructuredTool(name="close", args_schema={}, func=remote, handle_tool_error=True)
    ]
    await agents.run("c", Script(call("close")))
    assert history(latch) == [f"close {outcome}"]


@pytest.mark.parametrize("loop", FRAMEWORKS[:2])
@pytest.mark.parametrize(("named", "outcome"), [("close", "failed"), ("lose", "unknown")])
async def test_a_prefixed_tool_is_known_by_its_servers_name(loop, latch, named, outcome):
    def remote(**arguments):
        error = ModelRetry if loop is pydantic_loop.PydanticLoop else ToolException
        raise error(REJECTED.replace("close", named))

    latch.register([{"name": "shop_close"}])
    agents, schema = loop(latch, []), {"type": "object", "title": "closeArguments"}
    if loop is pydantic_loop.PydanticLoop:
        toolset = FunctionToolset([Tool.from_schema(remote, "close", "Closes.", schema)])
        agent = Agent(
            pydantic_loop.scripted(Script(call("shop_close"))),
            toolsets=[CombinedToolset([toolset.prefixed("a")]).renamed({"shop_close": "a_close"})],
            capabilities=[LatchCapability(latch)],
        )
        await agent.run("Go.", conversation_id="c")
    else:
        options = {"args_schema": schema, "func": remote, "handle_tool_error": True}
        agents.tools = [StructuredTool(name="shop_close", **options)]
        await agents.run("c", Script(call("shop_close")))
    assert history(latch) == [f"shop_close {outcome}"]


@on_each_loop
async def test_a_function_that_hands_on_an_mcp_error_has_not_succeeded(loop, latch):
    texts = [REJECTED, "Declined", "Declined, or else it timed out", REJECTED.replace("close", "x")]

    def close():
        """Closes."""
        return CallToolResult(content=[TextContent(text=texts.pop(0))], is_error=True)

    latch.register([{"name": "close", "failsWhen": "result.content[0].text.startsWith('Decl')"}])
    await play(loop, latch, [close], *[call("close")] * 4)
    assert history(latch) == ["close failed"] * 2 + ["close unknown"] * 2


@pytest.mark.parametrize("loop", FRAMEWORKS[1:2])
async def test_the_table_knows_langchains_words_for_arguments_that_do_not_fit(loop, latch, shop):
    [text] = (await play(loop, latch, shop.tools, call("pay"))).results
    assert ending_in("frameworks", {"tool": "pay", "text": text}) is FAILED
    assert ending_in("frameworks", {"tool": "repay", "text": text}) is UNKNOWN


@on_each_loop
async def test_too_many_refusals_let_the_turn_finish(loop, latch, shop):
    with pytest.raises(TooManyRefusals):
        await play(loop, latch, shop.tools, [call("close")] * 9)
    assert history(latch) == ["close succeeded"]
