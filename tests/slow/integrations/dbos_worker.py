"""A DBOS workflow that pays and sends a receipt. Give its folder, guard and where it dies."""

import asyncio
import os
import sys

from dbos import DBOS, SetWorkflowID
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, UserError
from pydantic_ai.durable_exec.dbos import DBOSDurability
from pydantic_ai.models.function import FunctionModel

from toollatch import Latch, Refused
from toollatch.integrations.pydantic_ai import LatchCapability

folder, guard, dies = sys.argv[1:]
DBOS(
    config={
        "name": "shop",
        "system_database_url": f"sqlite:///{folder}/dbos.db",
        "application_version": "1",
        "run_admin_server": False,
    }
)
latch = Latch(state=f"{folder}/latch.db")
REPLIES = [ToolCallPart("pay", {}, "a"), ToolCallPart("receipt", {}, "b"), TextPart("done")]


def pass_by(point):
    if point == dies:
        os._exit(9)


def guarded(tool):
    pass_by(f"before {tool}")
    try:
        with latch.conversation("c").call(tool):
            print(tool, flush=True)
            pass_by(f"within {tool}")
    except Refused as refusal:
        return str(refusal)
    pass_by(f"after {tool}")
    return "ok"


@DBOS.step()
async def pay() -> str:
    return guarded("pay")


@DBOS.step()
async def receipt() -> str:
    return guarded("receipt")


def reply(messages, info):
    return ModelResponse([REPLIES[sum(isinstance(one, ModelResponse) for one in messages)]])


capabilities = [DBOSDurability(), *([LatchCapability(latch)] if guard == "adapter" else [])]
agent = Agent(FunctionModel(reply), name="shop", tools=[pay, receipt], capabilities=capabilities)


@DBOS.workflow()
async def job():
    return (await agent.run("go", conversation_id="c")).output


async def main():
    DBOS.launch()  # which takes up a workflow that was cut short
    try:
        with SetWorkflowID("job"):
            handle = await DBOS.start_workflow_async(job)
        print(await handle.get_result(), flush=True)
    except UserError as error:
        print(error, flush=True)
    os._exit(0)


asyncio.run(main())
