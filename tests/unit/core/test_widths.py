"""Every bit of a bitset works, on both sides of a word's edge and at the largest toolset."""

import pytest

from toollatch import Call, Latch, Reason

WIDTHS = [1, 63, 64, 65, 128, 129, 10_000]


def names(width):
    return [f"t{i}" for i in range(width)]


def edges(width):
    """The positions at each end of the toolset and around each of its first words."""
    near = {0, 1, 31, 32, 62, 63, 64, 65, 127, 128, width - 2, width - 1}
    return sorted(i for i in near if 0 <= i < width)


def latch_of(tools):
    return Latch(tools, state="memory")


@pytest.mark.parametrize("width", WIDTHS)
def test_a_run_hides_its_own_tool_and_no_other(width):
    everyone = names(width)
    latch = latch_of([{"name": name, "rerun": "disabled"} for name in everyone])
    for i in edges(width):
        chat = latch.conversation(f"chat {i}")
        assert chat.admit(everyone[i])
        assert chat.query().available == (*everyone[:i], *everyone[i + 1 :])
        assert chat.admit(everyone[i]).reason == Reason.RUN_LIMIT


@pytest.mark.parametrize("width", WIDTHS)
def test_a_chain_opens_one_link_at_a_time(width):
    everyone = names(width)
    tools = [
        {"name": name, "rerun": "disabled", "prerequisites": everyone[max(i - 1, 0) : i]}
        for i, name in enumerate(everyone)
    ]
    chat = latch_of(tools).conversation("chat")
    looked_at = set(edges(width))
    for i, name in enumerate(everyone):
        if i in looked_at:
            assert chat.query().available == (name,)
        verdict = chat.admit(name)
        if i + 1 < width:
            assert chat.admit(everyone[i + 1]).reason == Reason.PREREQUISITES_RUNNING
        chat.record(verdict.run)
    assert chat.query().available == ()


@pytest.mark.parametrize("width", WIDTHS[1:])
def test_one_missing_prerequisite_among_all_the_tools_is_named(width):
    *others, last = names(width)
    tools = [*({"name": name} for name in others), {"name": last, "prerequisites": others}]
    chat = latch_of(tools).conversation("chat")
    for name in others:
        chat.record(Call(name))
    for i in edges(width - 1):
        assert last in chat.query()
        chat.reset(others[i])
        assert last not in chat.query()
        assert chat.admit(last).tools == (others[i],)
        chat.record(Call(others[i]))


@pytest.mark.parametrize("width", WIDTHS[1:])
def test_any_one_of_all_the_tools_blocks_grants_and_is_required(width):
    *others, granted, blocked = names(width)
    tools = [
        *({"name": name, "requiredBeforeFinish": True} for name in others),
        {"name": granted, "prerequisites": [{"anyOf": others}]},
        {"name": blocked, "blockedBy": others},
    ]
    latch = latch_of(tools)
    for i in edges(width - 2):
        chat = latch.conversation(f"chat {i}")
        assert chat.query().available == (*others, blocked)
        chat.record(Call(others[i]))
        assert chat.query().available == (*others, granted)
        assert chat.query().unfinished == (*others[:i], *others[i + 1 :])
        assert chat.admit(blocked).tools == (others[i],)
        assert chat.admit(granted)
