"""Time keeps running, and is not pushed ahead, whatever happens to the clocks."""

import time

import pytest

from toollatch import Call, Latch, Reason

MINUTE, YEAR = 60, 365 * 86400
TOOLS = [
    {"name": "sign_in", "validFor": "30m"},
    {"name": "read", "prerequisites": ["sign_in"]},
    {"name": "text", "rerun": "disabled", "rerunWindow": "1h"},
]


@pytest.mark.parametrize("restart", [False, True])
def test_a_sign_in_expires_after_the_clock_was_put_right(start, clock, restart):
    chat = start(TOOLS).conversation("c")
    clock.now += YEAR
    chat.record(Call("text"))
    clock.now -= YEAR
    chat.record(Call("sign_in"))
    for minutes, signed_in in [(29, True), (2, False)]:
        clock.now += minutes * MINUTE
        chat = start().conversation("c") if restart else chat
        assert ("read" in chat.query()) == signed_in


def test_a_clock_that_is_set_back_and_put_right_frees_nothing(start, clock):
    chat = start(TOOLS).conversation("c")
    chat.record(Call("text"))
    clock.now -= YEAR
    chat.record(Call("sign_in"))
    clock.now += YEAR + MINUTE
    assert not start().conversation("c").admit("text")


@pytest.mark.parametrize("after_a_jump", [False, True])
def test_clocks_that_differ_do_not_push_time_ahead(shared_url, clock, after_a_jump):
    with (
        Latch(TOOLS, state=shared_url, clock=clock) as slow,
        Latch(state=shared_url, clock=lambda: clock.now + 5 * MINUTE) as fast,
    ):
        clock.now += YEAR * after_a_jump
        slow.conversation("c").record(Call("sign_in"))
        clock.now -= YEAR * after_a_jump
        for latch in [slow, fast] * 20:
            clock.now += 1
            assert latch.conversation("c").admit("read")
        clock.now += 30 * MINUTE
        assert not slow.conversation("c").admit("read")


def test_a_clock_that_is_a_little_ahead_does_not_hurry_anothers_window(shared_url, clock):
    tools = [{"name": "spend", "limits": {"all": {"max": 3, "window": "100s", "scope": "toolset"}}}]
    with (
        Latch(tools, state=shared_url, clock=clock) as one,
        Latch(state=shared_url, clock=lambda: clock.now + 0.001) as ahead,
    ):
        for wait, latch in [(0, one), (MINUTE, ahead), (0, one)]:
            clock.now += wait
            with latch.conversation("c").call("spend"):
                pass
        assert one.conversation("c").admit("spend").reason == Reason.LIMIT_REACHED


def test_time_runs_on_for_a_conversation_that_is_only_read(start, clock):
    clock.now += YEAR
    start(TOOLS).conversation("c").record(Call("sign_in"))
    clock.now -= YEAR
    for signed_in in (True, True, False):
        assert ("read" in start().conversation("c").query()) == signed_in
        clock.now += 20 * MINUTE


def test_what_a_clock_that_was_ahead_wrote_is_as_old_as_the_engine(tmp_path):
    brief = [TOOLS[0] | {"validFor": 0.05}, TOOLS[1]]
    with Latch(brief, state=tmp_path / "state.db", clock=lambda: time.time() + YEAR) as latch:
        latch.conversation("c").record(Call("sign_in"))
    with Latch(state=tmp_path / "state.db") as latch:
        time.sleep(0.05)
        assert not latch.conversation("c").admit("read")
