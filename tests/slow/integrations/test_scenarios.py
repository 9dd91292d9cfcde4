"""One set of scenarios, through each framework's own loop, on each kind of latch."""

import asyncio
import threading
from contextlib import suppress

import pytest

from tests.slow.integrations.loops import agents_loop, langchain_loop, plain_loop, pydantic_loop
from tests.slow.integrations.shop import RULES, BankDown, CardDeclined, Script, call
from tests.support.sidecar import PATIENCE, Sidecar, eventually
from toollatch import AsyncClient, Client, InvalidArgument, Unavailable
from toollatch.core._core import Admit, Query
from toollatch.integrations.adapter import resolved

ASYNC_LOOPS = [
    pydantic_loop.PydanticLoop,
    pydantic_loop.StreamedPydanticLoop,
    langchain_loop.LangChainLoop,
    langchain_loop.LangGraphLoop,
    agents_loop.AgentsLoop,
    agents_loop.StreamedAgentsLoop,
    plain_loop.ResponsesLoop,
    plain_loop.AnthropicLoop,
]
LOOPS = [
    *ASYNC_LOOPS,
    langchain_loop.BlockingLangChainLoop,
    langchain_loop.BlockingLangGraphLoop,
    plain_loop.ChatCompletionsLoop,
]
KINDS = ["AsyncClient", "Client", "memory", "sqlite"]
ALL = ["sign_in", "pay", "refund", "close"]
SIGN_IN, CLOSE = call("sign_in"), call("close")
PAY, REFUND = call("pay", invoice=7), call("refund", invoice=7)


def on(loops=LOOPS, kinds=("Client", "memory")):
    pairs = [
        (loop, kind)
        for loop in loops
        for kind in kinds
        if not loop.blocking or kind != "AsyncClient"
    ]
    return pytest.mark.parametrize(("loop", "setting"), pairs, indirect=["setting"])


@pytest.fixture
def play(loop, setting, shop):
    """Runs a script in a new agent. Conversations go on from one run to the next."""
    agents = loop(setting.latch, shop.tools)

    async def play(*turns, conversation="c", decide=None, **options):
        agents.options = options
        script = Script(*turns)
        await agents.run(conversation, script, decide)
        return script

    return play


def watch(latch, look):
    """Shows `look` each request that is sent, on the thread that sends it."""
    execute = latch._execute
    latch._execute = lambda request: (look(request), execute(request))[1]


def refusal(setting, tool, arguments, conversation="c"):
    verdict = setting.admin.conversation(conversation).admit(tool, arguments, dry_run=True)
    assert not verdict
    return verdict.message


@on(kinds=KINDS)
async def test_a_prerequisite_unlocks(play, setting):
    script = await play(SIGN_IN, PAY, CLOSE)
    assert script.offered == [["sign_in", "refund", "close"], ALL, ALL, ALL[:3]]
    assert script.results == ["did sign_in", "did pay 7", "did close"]
    assert setting.history() == ["sign_in succeeded", "pay succeeded", "close succeeded"]


@on()
async def test_a_hidden_tool_is_refused_and_the_run_goes_on(play, setting, shop):
    message = refusal(setting, *PAY)
    script = await play(PAY, PAY, PAY, SIGN_IN, PAY)  # more often than a retry budget allows
    assert script.results == [message] * 3 + ["did sign_in", "did pay 7"]
    assert shop.effects == ["sign_in", "pay 7"]


@on()
async def test_a_tool_that_the_rules_do_not_name(play, setting, shop):
    setting.admin.register(RULES[:3])
    script = await play(CLOSE)
    assert (script.offered[0], shop.effects) == (["sign_in", "refund"], [])
    assert script.results == [refusal(setting, *CLOSE)]

    setting.admin.register({"tools": RULES[:3], "unlisted": "allow"})
    script = await play(CLOSE)
    assert (script.offered[0], shop.effects) == (["sign_in", "refund", "close"], ["close"])


@on(kinds=KINDS)
async def test_identical_payments_in_one_turn_pay_once(play, setting, shop):
    script = await play(SIGN_IN, [PAY, PAY, call("pay", invoice=8)], [CLOSE, CLOSE])
    assert sorted(shop.effects) == ["close", "pay 7", "pay 8", "sign_in"]
    assert script.results.count("did pay 7") == script.results.count("did close") == 1
    assert len(script.results) == 6
    assert all(script.results)
    assert len(setting.history()) == 4


@on()
@pytest.mark.parametrize("hide", [True, False])
async def test_a_dependent_call_in_the_same_turn_waits(play, shop, hide):
    # A loop that runs calls in order lets it through. One that runs them at once refuses it.
    shop.before["sign_in"] = lambda: threading.Event().wait(0.05)
    script = await play([SIGN_IN, PAY], PAY, hide=hide)
    assert shop.effects == ["sign_in", "pay 7"]
    assert script.results.count("did pay 7") == 1
    assert all(script.results)


@on(kinds=KINDS)
async def test_a_payment_that_raises_is_then_refused(play, setting, shop):
    shop.raise_once("pay", BankDown())
    with suppress(BankDown):  # some loops make a result of it
        await play(SIGN_IN, PAY, clean_failures=CardDeclined)
    assert setting.history() == ["sign_in succeeded", "pay unknown"]
    assert (await play(PAY)).results == [refusal(setting, *PAY)]
    assert shop.effects == ["sign_in"]


@on()
async def test_a_clean_failure_may_be_tried_again(play, setting, shop):
    shop.raise_once("pay", CardDeclined())
    with suppress(CardDeclined):
        await play(SIGN_IN, PAY, clean_failures=CardDeclined)
    assert (await play(PAY)).results == ["did pay 7"]
    assert setting.history() == ["sign_in succeeded", "pay failed", "pay succeeded"]


@on()
async def test_a_tool_may_declare_that_it_failed(play, setting, shop):
    shop.fail_once("sign_in")
    script = await play([SIGN_IN, CLOSE])
    assert "pay" not in script.offered[1]
    assert sorted(setting.history()) == ["close succeeded", "sign_in failed"]


@on()
async def test_arguments_that_do_not_fit_use_up_nothing(play, setting, shop):
    setting.admin.register([{"name": "pay", "rerun": "disabled"}])
    script = await play(call("pay", invoce=7), PAY)
    assert script.results[0]
    assert shop.effects == ["pay 7"]


@on()
@pytest.mark.parametrize("approved", [True, False])
async def test_approval(play, setting, shop, approved):
    asked = []

    def decide(*call):
        asked.append((call, setting.history(), list(shop.effects)))
        return approved

    script = await play(REFUND, decide=decide)
    assert asked == [(REFUND, [], [])]  # nothing is reserved while a person thinks
    assert shop.effects == ["refund 7"] * approved
    assert setting.history() == ["refund succeeded"] * approved
    assert script.results[0]
    assert (script.results[0] == "did refund 7") == approved


@on()
async def test_a_no_stands_although_the_rules_stop_asking(play, setting, shop):
    def drop_the_rule_and_decline(*call):
        setting.admin.register([{"name": "refund"}])
        return False

    await play(REFUND, decide=drop_the_rule_and_decline)
    assert (shop.effects, setting.history()) == ([], [])


@on()
async def test_nobody_is_asked_about_a_call_that_could_not_run(play, shop):
    asked = []
    await play(REFUND, REFUND, decide=lambda *call: not asked.append(call))
    assert (asked, shop.effects) == ([REFUND], ["refund 7"])


@on()
@pytest.mark.parametrize("hidden", [False, True])
async def test_an_approved_call_is_judged_again(play, setting, shop, hidden):
    if hidden:
        setting.admin.register([{"name": "refund", "needsApproval": True, "rerun": "disabled"}])

    def refund_elsewhere(tool, arguments):
        with setting.admin.conversation("c").call(tool, arguments, approved=True):
            return True

    script = await play(REFUND, decide=refund_elsewhere)
    assert script.results == [refusal(setting, *REFUND)]
    assert shop.effects == []


@on([loop for loop in LOOPS if not issubclass(loop, langchain_loop.LangGraphLoop)])
async def test_a_resumed_turn_runs_each_call_once(play, setting, shop):
    turn = [SIGN_IN, REFUND, REFUND, call("refund", invoice=8), call("refund", invoice=9)]
    script = await play(turn, decide=lambda tool, arguments: arguments["invoice"] != 8)
    assert sorted(shop.effects) == ["refund 7", "refund 9", "sign_in"]
    assert sorted(setting.history()) == ["refund succeeded"] * 2 + ["sign_in succeeded"]
    assert all(script.results)


@on([langchain_loop.LangGraphLoop, langchain_loop.BlockingLangGraphLoop])
async def test_a_node_that_runs_other_calls_is_not_paused(play, shop):
    script = await play([SIGN_IN, REFUND], REFUND, decide=lambda *call: True)
    assert "on its own" in script.results[1]
    assert shop.effects == ["sign_in", "refund 7"]


@on()
async def test_shadow_mode_pauses_and_refuses_nothing(play, setting, shop):
    setting.admin.register({"tools": RULES, "mode": "shadow"})
    script = await play(PAY, REFUND)
    assert (script.offered, shop.effects) == ([ALL] * 3, ["pay 7", "refund 7"])


@on(kinds=KINDS)
async def test_two_conversations_at_once(play, setting, shop):
    both_paying = threading.Barrier(2, timeout=PATIENCE)
    shop.before["pay"] = both_paying.wait
    first, second = await asyncio.gather(
        play(SIGN_IN, PAY, CLOSE, conversation="first"), play(SIGN_IN, PAY, conversation="second")
    )
    assert first.results[1] == second.results[1] == "did pay 7"
    assert (first.offered[-1], second.offered[-1]) == (ALL[:3], ALL)
    assert (len(setting.history("first")), len(setting.history("second"))) == (3, 2)


@on()
async def test_a_fixed_list_only_refuses(play, setting):
    message = refusal(setting, *PAY)
    script = await play(PAY, CLOSE, hide=False)
    assert script.offered == [ALL] * 3
    assert script.results == [message, "did close"]


@on()
async def test_an_empty_list(play, setting):
    setting.admin.register([{"name": "close", "rerun": "disabled"}])
    script = await play(CLOSE, CLOSE)
    assert script.offered == [["close"], [], []]
    assert script.results == ["did close", refusal(setting, *CLOSE)]


@on()
async def test_another_toolset(play, setting, request):
    setting.admin.register([{"name": "pay"}], toolset=f"other {request.node.name}")
    script = await play(PAY, toolset=f"other {request.node.name}")
    assert (script.offered[0], script.results) == (["pay"], ["did pay 7"])


@on(kinds=["memory"])
@pytest.mark.parametrize("hide", [True, False])
async def test_no_conversation_id(play, shop, hide):
    with pytest.raises(InvalidArgument, match="which conversation"):
        await play(SIGN_IN, conversation=None, hide=hide)
    assert shop.effects == []


@on(kinds=["memory"])
async def test_one_query_a_turn_and_one_admit_a_call(play, setting):
    sent = []
    watch(setting.latch, lambda request: sent.append(type(request)))
    script = await play(SIGN_IN, [PAY, CLOSE], CLOSE)
    assert sent.count(Query) == len(script.offered) == 4
    assert sent.count(Admit) == 4


@on(ASYNC_LOOPS, ["sqlite"])
async def test_a_blocking_latch_stays_off_the_event_loop(play, setting):
    threads = set()
    watch(setting.latch, lambda request: threads.add(threading.current_thread()))
    await play(PAY, SIGN_IN, PAY, REFUND, decide=lambda *call: True)
    assert threads
    assert threading.current_thread() not in threads


@on(ASYNC_LOOPS, ["Client"])
async def test_a_client_makes_no_blocking_call_for_an_awaited_run(play, setting, shop):
    await play(SIGN_IN)
    watch(setting.latch, lambda request: pytest.fail("it blocked the event loop"))
    await play(PAY)
    assert shop.effects == ["sign_in", "pay 7"]


@on([loop for loop in ASYNC_LOOPS if loop is not agents_loop.StreamedAgentsLoop], KINDS)
async def test_a_cancelled_tool_may_have_had_an_effect(loop, setting):
    async def close() -> str:
        """Closes the account."""
        running.cancel()
        await asyncio.Event().wait()

    running = asyncio.create_task(loop(setting.latch, [close]).run("c", Script(CLOSE)))
    with pytest.raises(asyncio.CancelledError):
        await running
    await asyncio.to_thread(eventually, lambda: setting.history() != ["close pending"])
    assert setting.history() == ["close unknown"]


@on([plain_loop.ResponsesLoop], ["sqlite"])
async def test_a_cancelled_admit_gives_its_run_back(play, setting, shop):
    arrived, proceed = threading.Event(), threading.Event()
    watch(setting.latch, lambda r: isinstance(r, Admit) and (arrived.set(), proceed.wait(PATIENCE)))
    running = asyncio.create_task(play(CLOSE))
    await asyncio.to_thread(arrived.wait, PATIENCE)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    proceed.set()
    await asyncio.to_thread(eventually, lambda: setting.history() == ["close failed"])
    assert shop.effects == []


@pytest.mark.parametrize("loop", [loop for loop in LOOPS if loop.blocking])
async def test_a_blocking_run_names_the_wrong_client(loop, shop, sidecar):
    async with AsyncClient(sidecar.address) as client:
        with pytest.raises(TypeError, match="give it a Client"):
            await loop(client, shop.tools).run("c", Script(SIGN_IN))


@pytest.mark.parametrize("loop", LOOPS)
async def test_a_sidecar_that_goes_down_and_comes_back(loop, shop, tmp_path):
    class DiesBeforeTheCall(Script):
        def next_turn(self, offered, results):
            sidecar.kill()
            agents.latch._timeout = 0.1  # now that no answer can come
            return super().next_turn(offered, results)

    async def play(script, timeout):
        client = (Client if loop.blocking else AsyncClient)(sidecar.address, timeout=timeout)
        agents.latch = client
        try:
            await agents.run("c", script)
        finally:
            await resolved(client.close())
        return script

    async def fails_closed(script, timeout):
        with pytest.raises(Exception, match=sidecar.address) as raised:
            await play(script, timeout)
        assert isinstance(raised.value.__cause__ or raised.value, Unavailable)

    agents = loop(None, shop.tools)
    with Sidecar(state=tmp_path / "state.db") as sidecar:
        with Client(sidecar.address, timeout=PATIENCE) as admin:
            admin.register(RULES)
        await play(Script(SIGN_IN, PAY), PATIENCE)
        await fails_closed(DiesBeforeTheCall(CLOSE), PATIENCE)
        await fails_closed(Script(CLOSE), 0.1)
        sidecar.start()
        resumed = await play(Script(PAY), PATIENCE)
    assert "pay" in resumed.offered[0]
    assert "same arguments" in resumed.results[0]
    assert shop.effects == ["sign_in", "pay 7"]
