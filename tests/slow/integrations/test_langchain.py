"""What is particular to LangChain and LangGraph."""

from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain.tools import ToolRuntime
from langchain_core.tools import InjectedToolCallId, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, interrupt
from pydantic import BaseModel, TypeAdapter, ValidationError, field_validator

from tests.slow.integrations.loops.langchain_loop import ScriptedModel
from tests.slow.integrations.shop import BankDown, Script, call, history
from toollatch.integrations.langchain import LatchMiddleware

CLOSE = call("close")
GO = {"messages": [("user", "go")]}
THREAD = {"configurable": {"thread_id": "c"}}


def agent(script, tools, *middleware):
    model = ScriptedModel(script=script)
    return create_agent(model, tools, middleware=middleware, checkpointer=InMemorySaver())


def decision(**fields):
    return Command(resume={"decisions": [fields]})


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
    assert ("list LatchMiddleware after" in script.results[0]) == ours_first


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
    graph.invoke(decision(type="reject", message="Too large."), THREAD)
    assert script.results[0].endswith("They said: Too large.")
    assert shop.effects == []


def test_replaying_a_checkpoint_does_not_run_a_tool_again(latch, shop):
    graph = agent(Script(CLOSE), shop.tools, LatchMiddleware(latch))
    graph.invoke(GO, THREAD)
    [before] = [state for state in graph.get_state_history(THREAD) if state.next == ("tools",)]
    replayed = graph.invoke(None, before.config)
    assert replayed["messages"][2].status == "error"
    assert shop.effects == ["close"]
