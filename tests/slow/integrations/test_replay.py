"""Each framework runs under its adapter, and a replay of what it saved gives the same verdicts."""

import io
import json

import pytest
from langchain_core.messages import messages_to_dict

from tests.slow.integrations import test_langchain, test_openai_agents, test_pydantic_ai
from tests.slow.integrations.shop import RULES, Script, call
from toollatch import Latch
from toollatch.authoring.replay import replay
from toollatch.authoring.traces import read_traces
from toollatch.integrations.langchain import LatchMiddleware
from toollatch.manifest import load

SMALL = {"that": "args.invoice < 50", "message": 'Ask "Zoë" first.'}
MANIFEST = [
    rule | {"require": [SMALL], "maxRuns": 1} if rule["name"] == "pay" else rule for rule in RULES
]
TURNS = [
    (call("pay", invoice=7), "PREREQUISITES_MISSING"),
    (call("sign_in"), None),
    (call("pay", invoice=99), "CONDITION_FAILED"),
    (call("pay", invoice=7), None),
    (call("pay", invoice=8), "RUN_LIMIT"),
]


async def langchain(latch, script, tools):
    agent = test_langchain.agent(script, tools, LatchMiddleware(latch))
    state = await agent.ainvoke(test_langchain.GO, test_langchain.THREAD)
    return json.dumps(messages_to_dict(state["messages"])).encode()


async def openai_agents(latch, script, tools):
    run = await test_openai_agents.run(test_openai_agents.agent(latch, script, tools))
    return json.dumps(run.to_input_list()).encode()


async def pydantic_ai(latch, script, tools):
    run = await test_pydantic_ai.agent(latch, script, tools=tools).run("go", conversation_id="c")
    return run.all_messages_json()


@pytest.mark.parametrize("record", [langchain, openai_agents, pydantic_ai])
async def test_only_what_was_refused_live_is_refused_again(record, shop):
    with Latch(MANIFEST, state="memory") as latch:
        saved = await record(latch, Script(*(turn for turn, _ in TURNS)), shop.tools)
    assert shop.effects == ["sign_in", "pay 7"]
    [(_, calls)] = replay(load(MANIFEST).rules, read_traces([("r", io.BytesIO(saved))]))
    assert [each.verdict.reason and each.verdict.reason.name for each in calls] == [
        reason for _, reason in TURNS
    ]
