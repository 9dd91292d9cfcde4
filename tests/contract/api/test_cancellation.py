"""Cancelling a caller of AsyncClient neither strands a run nor doubles one."""

import asyncio

import pytest

from tests.contract.api.relay import Hold
from tests.contract.api.transports import TRANSPORTS, using
from tests.support.sidecar import PATIENCE
from toollatch import Admit, AsyncClient, AsyncConversation, Call, Client, Outcome, Unavailable

EITHER_SIDE = pytest.mark.parametrize("when", ["before", "after"])


@pytest.fixture(params=TRANSPORTS)
def client(request, relay, toolset):
    with using(request.param):
        return AsyncClient(relay.address, toolset=toolset, timeout=PATIENCE)


async def cancel_during(relay, method, when, work):
    relay.next(method, hold := Hold(when))
    task = asyncio.create_task(work)
    assert await asyncio.to_thread(hold.reached.wait, PATIENCE)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task  # at once, while the sidecar's answer is still held
    hold.resume.set()


def outcomes(chat):
    return [run.outcome for run in chat.history()]


async def pay(client, paid):
    async with client.conversation("chat").call("pay"):
        paid.append(True)


@EITHER_SIDE
async def test_a_cancelled_admit_gives_its_run_back(client, relay, direct, when):
    paid = []
    async with client:
        await cancel_during(relay, "Admit", when, pay(client, paid))
    assert paid == []
    assert outcomes(direct) == [Outcome.FAILED]


async def test_a_cancelled_batch_gives_its_runs_back(client, relay, direct, toolset):
    admit = Admit(toolset, "chat", [Call("pay"), Call("pay"), Call("find")])
    async with client:
        await cancel_during(relay, "Batch", "after", client.batch([admit, Admit("no", "c", [])]))
    assert outcomes(direct) == [Outcome.FAILED] * 2


@EITHER_SIDE
async def test_a_callers_own_request_id_keeps_the_run_for_its_retry(client, relay, direct, when):
    async with client:
        admit = client.conversation("chat").admit("pay", request_id="mine")
        await cancel_during(relay, "Admit", when, admit)
    assert direct.admit("pay", request_id="mine").replayed
    assert outcomes(direct) == [None]


@EITHER_SIDE
async def test_a_cancelled_record_is_still_delivered(client, relay, direct, when):
    paid = []
    async with client:
        await cancel_during(relay, "Record", when, pay(client, paid))
    assert paid == [True]
    assert outcomes(direct) == [Outcome.SUCCEEDED]


async def test_a_cancelled_tool_is_unknown(client, direct):
    async with client:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout, client.conversation("chat").call("pay"):
                timeout.reschedule(0)
                await asyncio.sleep(PATIENCE)
    assert outcomes(direct) == [Outcome.UNKNOWN]


async def test_a_cancellation_at_each_step_leaves_nothing_pending(client, direct):
    async def sign_in():
        async with client.conversation("chat").call("sign_in"):
            ran.append(True)

    ran = []
    async with client:
        await sign_in()
        for step in range(60):
            task = asyncio.create_task(sign_in())
            await asyncio.sleep(step * 0.0001)
            task.cancel()
            await asyncio.wait([task])
    assert outcomes(direct).count(Outcome.SUCCEEDED) == len(ran)
    assert set(outcomes(direct)) <= {Outcome.SUCCEEDED, Outcome.FAILED}


async def test_closing_lets_a_request_in_flight_end(client, relay, direct):
    relay.next("Record", hold := Hold("before"))
    paying = asyncio.create_task(pay(client, []))
    assert await asyncio.to_thread(hold.reached.wait, PATIENCE)
    asyncio.get_running_loop().call_later(0.05, hold.resume.set)
    await client.close()
    await paying
    assert outcomes(direct) == [Outcome.SUCCEEDED]


def test_one_client_serves_one_event_loop_after_another(client):
    chat = client.conversation("chat")
    assert [asyncio.run(chat.admit("pay")).allowed for _ in range(2)] == [True, False]
    asyncio.run(client.close())


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_blocking_client_can_be_awaited_by_adapters(relay, direct, transport):
    with using(transport), Client(relay.address, timeout=PATIENCE) as client:
        chat = AsyncConversation(client._execute_awaited, direct.toolset, "chat")
        assert await chat.admit("pay")
        assert not client.conversation("chat", direct.toolset).admit("pay")
    with pytest.raises(Unavailable, match="closed"):
        await chat.query()
