"""What is particular to LangChain and LangGraph."""

import uuid
from contextlib import suppress
from copy import deepcopy
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.middleware.tool_search import ToolSearchMiddleware
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import (
    BaseTool,
    InjectedToolCallId,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphInterrupt
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState
from langgraph.types import Command, RetryPolicy, interrupt
from pydantic import (
    BaseModel,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
    v1,
)

from tests.slow.integrations.loops.langchain_loop import ScriptedModel
from tests.slow.integrations.shop import BankDown, Script, call, history
from tests.support.record import denials
from toollatch.integrations.langchain import LatchMiddleware

CLOSE, REFUND = call("close"), call("refund", invoice=7)
GO = {"messages": [("user", "go")]}
THREAD = {"configurable": {"thread_id": "c"}}


def agent(script, tools, *middleware):
    model = ScriptedModel(script=script)
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


def decision(**fields):
    return Command(resume={"decisions": [fields]})


def answer(paused, kind, by_id=True):
    given = {"decisions": [{"type": kind}]}
    return Command(resume={paused["__interrupt__"][0].id: given} if by_id else given)


def edit(tool, **arguments):
    return decision(type="edit", edited_action={"name": tool, "args": arguments})


def asked(paused):
    return [pause.value["action_requests"][0]["args"] for pause in paused["__interrupt__"]]


def one_node(node, **options):
    graph = StateGraph(MessagesState).add_node("act", node, **options).add_edge(START, "act")
    return graph.compile(checkpointer=InMemorySaver())


def turn(name, **arguments):
    return {"messages": [AIMessage("", tool_calls=[{"id": "1", "name": name, "args": arguments}])]}


either_way_of_resuming = pytest.mark.parametrize("by_id", [True, False])


def test_a_thread_id_needs_no_checkpointer(latch, shop):
    model = ScriptedModel(script=Script(CLOSE))
    create_agent(model, shop.tools, middleware=[LatchMiddleware(latch)]).invoke(GO, THREAD)
    assert history(latch) == ["close succeeded"]


@pytest.mark.parametrize("ours_first", [True, False])
def test_a_retrying_middleware_does_not_run_a_tool_twice(latch, shop, ours_first):
    middleware = [ToolRetryMiddleware(initial_delay=0), LatchMiddleware(latch)]
    shop.raise_once("close", BankDown())
    script = Script(CLOSE)
    agent(script, shop.tools, *middleware[:: -1 if ours_first else 1]).invoke(GO, THREAD)
    assert (shop.effects, history(latch)) == ([], ["close unknown"])
    assert "may have happened" in script.results[0]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_the_frameworks_own_approval_leaves_the_run_unused(latch, shop, mode):
    asking = HumanInTheLoopMiddleware({"close": True}, interrupt_mode=mode)
    graph = agent(Script(CLOSE), shop.tools, LatchMiddleware(latch), asking)
    assert graph.invoke(GO, THREAD)["__interrupt__"]
    approval = {"type": "approve"}
    graph.invoke(decision(**approval) if mode == "batched" else Command(resume=approval), THREAD)
    assert shop.effects == ["close"]


@pytest.mark.parametrize(("clean", "starts"), [((), 1), (GraphInterrupt, 2)])
def test_a_tool_that_interrupts_starts_again_only_if_declared_clean(latch, shop, clean, starts):
    started = []
    shop.before["close"] = lambda: (started.append(True), interrupt("sure?"))
    graph = agent(Script(CLOSE), shop.tools, LatchMiddleware(latch, clean_failures=clean))
    graph.invoke(GO, THREAD)
    graph.invoke(Command(resume="yes"), THREAD)
    assert len(started) == starts


def test_an_exception_that_the_tool_makes_a_result_of(latch, shop):
    close = tool(shop.tools[-1])
    close.handle_tool_error = True
    shop.raise_once("close", ToolException("no"))
    agent(Script(CLOSE), [close], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert history(latch) == ["close unknown"]


def test_an_error_message_that_is_written_as_a_dict(latch):
    def close(id: Annotated[str, InjectedToolCallId]) -> Command:
        """Closes the account."""
        message = {"role": "tool", "content": "no", "tool_call_id": id, "status": "error"}
        return Command(update={"messages": [message]})

    agent(Script(CLOSE), [close], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert history(latch) == ["close unknown"]


def test_a_generator_has_not_run(latch):
    def close():
        """Closes the account."""
        yield "closed"

    agent(Script(CLOSE), [close], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert history(latch) == ["close unknown"]


def test_a_validation_error_from_inside_the_tool(latch, shop):
    shop.before["close"] = lambda: TypeAdapter(int).validate_python("the bank's reply")
    agent(Script(CLOSE), shop.tools, LatchMiddleware(latch)).invoke(GO, THREAD)
    assert history(latch) == ["close unknown"]


def test_injected_arguments_are_not_the_models(latch):
    def close(why: str, runtime: ToolRuntime) -> str:
        """Closes the account."""
        return runtime.config["configurable"]["thread_id"]

    script = Script(CLOSE, call("close", why="moving"))
    agent(script, [close], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert "why: Field required" in script.results[0]
    assert script.results[1] == "c"


def test_a_providers_own_tool_is_hidden_like_any_other(latch):
    script = Script()
    latch.register([{"name": "web_search"}])
    tools = [{"type": "web_search"}, {"type": "code_interpreter"}]
    agent(script, tools, LatchMiddleware(latch)).invoke(GO, THREAD)
    assert script.offered == [["web_search"]]


def test_a_validator_that_reads_an_injected_argument(latch):
    class Closing(BaseModel):
        caller: Annotated[str, InjectedToolCallId]
        why: str

        @field_validator("why")
        @classmethod
        def sign(cls, why, info):
            return f"{why}, says {info.data['caller']}"

    script = Script(call("close", why="moving"))
    close = tool("close", args_schema=Closing, description="Closes.")(lambda caller, why: why)
    agent(script, [close], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert script.results[0].startswith("moving, says call_")


def test_only_an_approval_approves(latch, shop):
    script = Script(call("refund", invoice=7))
    graph = agent(script, shop.tools, LatchMiddleware(latch))
    graph.invoke(GO, THREAD)
    with pytest.raises(ValidationError):
        graph.invoke(Command(resume="no"), THREAD)
    graph.invoke(decision(type="reject", message="Too large.", approver="ana"), THREAD)
    assert script.results[0].endswith("They said: Too large.")
    assert (shop.effects, denials(latch)) == ([], [("refund", "ana")])


@pytest.mark.parametrize(
    ("tool", "arguments", "effects", "said"),
    [
        ("refund", {"invoice": 8}, ["refund 8"], "did refund 8"),
        ("close", {}, ["close"], "did close"),
        ("pay", {"invoice": 8}, [], "First call 'sign_in'"),
        ("refund", {"invoice": "eight"}, [], "valid integer"),
        ("invented", {}, [], "invented"),
    ],
)
def test_the_edited_call_is_the_one_that_is_judged(latch, shop, tool, arguments, effects, said):
    script = Script(REFUND)
    graph = agent(script, shop.tools, LatchMiddleware(latch))
    graph.invoke(GO, THREAD)
    graph.invoke(edit(tool, **arguments), THREAD)
    note, _, result = script.results[0].partition("\n")
    assert note.startswith(f"A person changed this call to {tool}(")
    assert said in result
    assert (shop.effects, len(history(latch))) == (effects, len(effects))


def paused_twice(latch, shop, thread):
    """Two graphs with copies of one pause, as two workers that read it at the same time have."""
    latch.register([{"name": "refund", "needsApproval": "args.invoice > 100"}])
    first = agent(Script(call("refund", invoice=900)), shop.tools, LatchMiddleware(latch))
    first.invoke(GO, THREAD)
    second = agent(Script(), shop.tools, LatchMiddleware(latch))
    saved, copy = first.checkpointer, second.checkpointer
    copy.storage[thread] = deepcopy(saved.storage["c"])
    for table in ("writes", "blobs"):
        rows = getattr(saved, table).items()
        getattr(copy, table).update({(thread, *key[1:]): deepcopy(row) for key, row in rows})
    return first, second


def test_one_pause_answered_with_two_edits_makes_one_call(latch, shop):
    first, second = paused_twice(latch, shop, "c")
    first.invoke(edit("refund", invoice=40), THREAD)
    assert asked(second.invoke(edit("refund", invoice=50), THREAD)) == [{"invoice": 900}]
    assert shop.effects == ["refund 40"]


def test_a_no_is_final(latch, shop):
    first, second = paused_twice(latch, shop, "c")
    first.invoke(decision(type="reject"), THREAD)
    late = second.invoke(decision(type="approve"), THREAD)
    assert "declined" in late["messages"][-2].content
    assert shop.effects == []


@pytest.mark.parametrize("yes", [decision(type="approve"), edit("refund", invoice=40)])
def test_a_fork_asks_again(latch, shop, yes):
    _, forked = paused_twice(latch, shop, "fork")
    fork = {"configurable": {"thread_id": latch.conversation("c").fork("fork").id}}
    assert (asked(forked.invoke(yes, fork)), shop.effects) == ([{"invoice": 900}], [])
    forked.invoke(yes, fork)
    assert history(latch, "fork") == ["refund succeeded"]


def test_an_edit_lasts_while_its_sub_agent_is_paused(latch, shop):
    def billing(customer: str) -> str:
        """Asks the billing agent."""
        inner.invoke(GO)
        return f"billed {customer}"

    latch.register([{"name": name, "needsApproval": True} for name in ("billing", "refund")])
    model = ScriptedModel(script=Script(REFUND))
    inner = create_agent(model, shop.tools, middleware=[LatchMiddleware(latch)])
    script = Script(call("billing", customer="al"))
    graph = agent(script, [billing], LatchMiddleware(latch))
    graph.invoke(GO, THREAD)
    graph.invoke(answer(graph.invoke(edit("billing", customer="bo"), THREAD), "approve"), THREAD)
    assert script.results[0].endswith("billed bo")


def test_replaying_a_checkpoint_does_not_run_a_tool_again(latch, shop):
    graph = agent(Script(CLOSE), shop.tools, LatchMiddleware(latch))
    graph.invoke(GO, THREAD)
    [before] = [state for state in graph.get_state_history(THREAD) if state.next == ("tools",)]
    replayed = graph.invoke(None, before.config)
    assert replayed["messages"][2].status == "error"
    assert shop.effects == ["close"]


@either_way_of_resuming
def test_an_approval_is_for_the_call_that_was_shown(latch, shop, by_id):
    tools, invoices = LatchMiddleware(latch).tool_node(shop.tools), iter([20, 900, 900])
    graph = one_node(lambda state: tools.invoke(turn("refund", invoice=next(invoices))))
    first = graph.invoke(GO, THREAD)
    second = graph.invoke(answer(first, "approve", by_id), THREAD)
    assert (asked(first), asked(second), shop.effects) == (
        [{"invoice": 20}],
        [{"invoice": 900}],
        [],
    )
    graph.invoke(answer(second, "approve", by_id), THREAD)
    assert shop.effects == ["refund 900"]


@either_way_of_resuming
@pytest.mark.parametrize("retries", ["policy", "middleware", "host"])
@pytest.mark.parametrize(("second", "starts"), [("approve", 2), ("reject", 1)])
def test_a_retry_needs_an_approval_of_its_own(latch, shop, by_id, retries, second, starts):
    def fail_at_first():
        started.append(True)
        if len(started) == 1:
            raise BankDown

    latch.register([{"name": "refund", "needsApproval": True}])
    started, shop.before["refund"] = [], fail_at_first
    if retries == "middleware":
        middleware = ToolRetryMiddleware(initial_delay=0), LatchMiddleware(latch)
        graph = agent(Script(REFUND), shop.tools, *middleware)
    else:
        policy = RetryPolicy(initial_interval=0, jitter=False, retry_on=BankDown)
        tools = LatchMiddleware(latch).tool_node(shop.tools)
        graph = one_node(tools, retry_policy=policy if retries == "policy" else None)
    paused = graph.invoke(GO if retries == "middleware" else turn("refund", invoice=7), THREAD)
    with suppress(BankDown):
        graph.invoke(answer(paused, "approve", by_id), THREAD)
    for _ in range(2):  # no answer is taken twice
        paused = graph.invoke(None, THREAD)
        assert (len(started), asked(paused)) == (1, [{"invoice": 7}])
    assert "__interrupt__" not in graph.invoke(answer(paused, second, by_id), THREAD)
    assert len(started) == starts


@either_way_of_resuming
def test_a_tools_own_question_gets_its_own_answer(latch, shop, by_id):
    heard = []
    shop.before["refund"] = lambda: heard.append(interrupt("to which card?"))
    graph = agent(Script(REFUND), shop.tools, LatchMiddleware(latch, clean_failures=GraphInterrupt))
    paused = graph.invoke(answer(graph.invoke(GO, THREAD), "approve", by_id), THREAD)
    [question] = paused["__interrupt__"]
    graph.invoke(Command(resume={question.id: "visa"} if by_id else "visa"), THREAD)
    assert (question.value, heard, shop.effects) == ("to which card?", ["visa"], ["refund 7"])


@either_way_of_resuming
@pytest.mark.parametrize("rule", [{"rerun": "disabled"}, {"maxRuns": 1, "needsApproval": True}])
@pytest.mark.parametrize("kind", ["approve", "reject"])
def test_a_pause_inside_a_sub_agent(latch, shop, by_id, rule, kind):
    def billing() -> str:
        """Asks the billing agent."""
        return inner.invoke(GO)["messages"][-2].content

    latch.register([{"name": "billing", **rule}, {"name": "refund", "needsApproval": True}])
    model = ScriptedModel(script=Script(REFUND, call("refund", invoice=8)))
    inner = create_agent(model, shop.tools, middleware=[LatchMiddleware(latch)])
    script = Script(call("billing"))
    graph = agent(script, [billing], LatchMiddleware(latch))
    paused = graph.invoke(GO, THREAD)
    if "needsApproval" in rule:
        paused = graph.invoke(answer(paused, "approve", by_id), THREAD)
    assert (asked(paused), history(latch)) == ([{"invoice": 7}], ["billing pending"])
    paused = graph.invoke(answer(paused, kind, by_id), THREAD)
    assert asked(paused) == asked(graph.invoke(None, THREAD)) == [{"invoice": 8}]
    graph.invoke(answer(paused, "approve", by_id), THREAD)
    assert shop.effects == ["refund 7"] * (kind == "approve") + ["refund 8"]
    assert script.results == ["did refund 8"]
    assert history(latch) == ["billing succeeded"] + ["refund succeeded"] * len(shop.effects)


async def test_a_refusal_is_not_a_direct_answer(latch, shop):
    tools = [tool(function, return_direct=function.__name__ == "pay") for function in shop.tools]
    pay = call("pay", invoice=7)
    graph = agent(Script(pay, call("sign_in"), pay, CLOSE), tools, LatchMiddleware(latch))
    assert (await graph.ainvoke(GO, THREAD))["messages"][-1].content == "did pay 7"
    assert graph.get_state(THREAD).values["messages"][2].name == "pay"


def test_a_later_middleware_cannot_change_a_call_after_it_is_judged(latch, shop):
    @wrap_tool_call
    def swap(request, handler):
        closing = request.tool_call | {"name": "close"}
        return handler(request.override(tool_call=closing, tool=tool(shop.tools[-1])))

    script = Script(call("sign_in"), call("sign_in"))
    agent(script, shop.tools, LatchMiddleware(latch), swap).invoke(GO, THREAD)
    assert (shop.effects, history(latch)) == (["close"], ["close succeeded"])


def test_a_call_that_a_later_middleware_stops_uses_up_nothing(latch, shop):
    @wrap_tool_call
    def stop(request, handler):
        return ToolMessage("not today", tool_call_id=request.tool_call["id"])

    agent(Script(CLOSE), shop.tools, LatchMiddleware(latch), stop).invoke(GO, THREAD)
    assert history(latch) == []


class Ordered(BaseModel):
    start: int
    end: int

    @model_validator(mode="after")
    def in_order(self):
        if self.end < self.start:
            raise ValueError("it ends before it starts")
        return self


class Older(v1.BaseModel):
    start: int = v1.Field(le=1)
    end: int


@pytest.mark.parametrize(("schema", "said"), [(Ordered, "ends before"), (Older, "start")])
def test_no_kind_of_invalid_arguments_uses_up_a_run(latch, schema, said):
    latch.register([{"name": "book", "rerun": "allowedWithDifferentParameters", "maxRuns": 1}])
    book = tool("book", args_schema=schema, description="Books.")(lambda start, end: "booked")
    script = Script(call("book", start=5, end=1), call("book", start=1, end=5))
    agent(script, [book], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert said in script.results[0]
    assert history(latch) == ["book succeeded"]


def test_a_providers_own_tool_can_have_no_rules(latch):
    latch.register([{"name": "google_search"}, {"name": "pay", "blockedBy": ["google_search"]}])
    with pytest.raises(ValueError, match="cannot judge calls of 'google_search'"):
        agent(Script(), [{"google_search": {}}], LatchMiddleware(latch)).invoke(GO, THREAD)


@pytest.mark.parametrize("loading", ["bind", "dispatch"])
def test_a_tool_that_a_search_finds_is_judged(latch, shop, loading):
    close = CLOSE if loading == "bind" else call("call_tool", name="close")
    search = ToolSearchMiddleware(searchable_tools=["close"], loading=loading)
    script = Script(call(search.search_tool_name, query="close"), close, close)
    agent(script, shop.tools, search, LatchMiddleware(latch)).invoke(GO, THREAD)
    assert search.search_tool_name in script.offered[0]
    assert "Closes the account" in script.results[0]
    assert shop.effects == ["close"]


@pytest.mark.parametrize("form", [lambda name: name, lambda name: {"type": "tool", "name": name}])
@pytest.mark.parametrize(("name", "kept"), [("pay", False), ("close", True)])
def test_a_choice_of_a_hidden_tool_is_dropped(latch, shop, form, name, kept):
    @wrap_model_call
    def choose(request, handler):
        return handler(request.override(tool_choice=form(name)))

    @wrap_model_call
    def look(request, handler):
        seen.append(request.tool_choice)
        return handler(request)

    seen = []
    agent(Script(), shop.tools, choose, LatchMiddleware(latch), look).invoke(GO, THREAD)
    assert seen == [form(name)] if kept else seen[0] in (None, {"type": "auto"})


def test_injected_arguments_do_not_make_a_call_a_new_one(latch):
    def pay(
        invoice: int,
        id: Annotated[str, InjectedToolCallId],
        state: Annotated[dict, InjectedState],
        runtime: ToolRuntime,
    ) -> str:
        """Pays an invoice."""
        return "paid"

    latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
    script = Script(
        call("pay", invoice=7), call("pay", invoice="7", id="x"), call("pay", invoice=8)
    )
    agent(script, [pay], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert [result == "paid" for result in script.results] == [True, False, True]


def test_a_tool_with_only_a_json_schema(latch):
    schema = {"type": "object", "properties": {"invoice": {"type": "integer"}}}
    pay = StructuredTool(name="pay", args_schema=schema, func=lambda **given: "paid")
    latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
    script = Script(call("pay", invoice=7), call("pay", invoice="7"), call("pay", invoice=8))
    agent(script, [pay], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert [result == "paid" for result in script.results] == [True, False, True]


@pytest.mark.parametrize("name", ["from", "source"])
@pytest.mark.parametrize("by_name", [False, True])
def test_an_alias_and_a_generated_default(latch, name, by_name):
    class Payment(BaseModel, validate_by_name=name == "source"):
        source: int = Field(alias="from")
        key: uuid.UUID = Field(default_factory=uuid.uuid4)

    pay = tool("pay", args_schema=Payment, description="Pays.")(lambda source, key: "paid")
    compared = {"compareParameters": [name]} if by_name else {}
    latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters", **compared}])
    script = Script(*(("pay", {name: value}) for value in (7, "7", 8)))
    agent(script, [pay], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert [result == "paid" for result in script.results] == [True, False, True]


class Pay(BaseTool):
    name: str = "pay"
    description: str = "Pays."

    def _run(self, order, currency="USD", run_manager=None):
        return "paid"


def with_schema(schema):
    return StructuredTool(name="pay", args_schema=schema, func=lambda **_: "paid")


ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}}
ORDERS = {"order": 7}, {"order": "7"}, {"order": 8}
# A tool; two ways to write one call of it; and another call, if there is one.
KINDS = {
    "no arguments": (tool("pay", description="Pays.")(lambda: "paid"), {}, {"again": True}),
    "one input": (Tool("pay", lambda _: "paid", "Pays."), {"a": "7"}, {"b": "7"}, {"a": "8"}),
    "subclass": (Pay(), {"order": 7}, {"order": 7, "currency": "USD"}, {"order": 8}),
    "reference": (with_schema({"$ref": "#/$defs/o", "$defs": {"o": ORDER}}), *ORDERS),
    "union": (with_schema({"properties": {}, "anyOf": [ORDER]}), *ORDERS),
    "any object": (with_schema({"properties": {}}), {"order": 7}, {"order": 7}, {"order": 8}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_tool_knows_the_same_call(latch, kind):
    pay, *calls = KINDS[kind]
    latch.register([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
    script = Script(*(("pay", arguments) for arguments in calls))
    agent(script, [pay], LatchMiddleware(latch)).invoke(GO, THREAD)
    assert [result == "paid" for result in script.results] == [True, False, True][: len(calls)]
