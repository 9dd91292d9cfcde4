"""Pauses, on every store."""

import pytest

from toollatch import Call, Latch, NotFound, Outcome, Reason
from toollatch.engine.registering import NewRules
from toollatch.store.base import LIMITS_ID, Change, Kind

TOOLS = [{"name": "look"}, {"name": "pay"}, {"name": "refund"}]
MONEY = {"name": "money", "covers": ["pay", "refund"]}
LIMITED = {"limits": {"all": {"max": 100, "scope": "toolset"}}}


def stopped(latch):
    chat = latch.conversation("c")
    listed = chat.query().available
    verdicts = [chat.admit(tool["name"]) for tool in TOOLS]
    assert [verdict.tool for verdict in verdicts if verdict] == list(listed)
    assert all(verdict or verdict.reason == Reason.PAUSED for verdict in verdicts)
    return [verdict.tool for verdict in verdicts if not verdict]


@pytest.mark.parametrize(
    ("name", "tools"),
    [("pay", ["pay"]), ("money", ["pay", "refund"]), ("*", ["look", "pay", "refund"])],
)
def test_a_pause_holds_until_it_is_ended(start, name, tools):
    latch = start([*TOOLS, MONEY])
    assert stopped(latch) == []
    latch._engine.pause("", name, "ann", "too many refunds")
    assert stopped(latch) == stopped(start()) == tools
    latch = start({"mode": "shadow", "tools": [*TOOLS, MONEY | LIMITED]})
    assert stopped(latch) == stopped(start()) == tools
    [pause] = start()._engine.pauses("")
    assert (pause.name, pause.by, pause.note) == (name, "ann", "too many refunds")
    start()._engine.resume("", name)
    assert stopped(start()) == start()._engine.pauses("") == []


def test_rules_that_drop_the_name_do_not_end_its_pause(start):
    start([*TOOLS, MONEY])._engine.pause("", "money")
    assert stopped(start(TOOLS)) == ["pay", "refund"]
    chat = start({"unlisted": "allow", "tools": TOOLS[:1]}).conversation("c")
    assert chat.admit("pay").reason == Reason.PAUSED and chat.admit("other")
    start()._engine.resume("", "money")
    assert stopped(start(TOOLS)) == []


@pytest.mark.parametrize("change", [{"covers": ["pay"]}, {"when": "has(args.large)"}])
def test_rules_that_narrow_a_paused_group_free_no_tool(start, change):
    start([*TOOLS, MONEY]).pause("money", note="an incident")
    latch = start([*TOOLS, MONEY | change])
    assert stopped(latch) == ["pay", "refund"]
    latch.pause("money", note="by a second operator")
    assert stopped(latch) == ["pay", "refund"]


def test_a_new_pause_of_a_group_has_none_of_the_tools_of_one_that_ended(start):
    (latch := start([*TOOLS, MONEY])).pause("money", note="an incident")
    latch.resume("money")
    (latch := start([*TOOLS, MONEY | {"covers": ["pay"]}])).pause("money", note="another")
    assert stopped(latch) == ["pay"]


def test_a_pause_and_its_end_are_logged(start, caplog):
    latch = start(TOOLS)
    latch.pause("pay", by="ann", note="an incident")
    latch.resume("pay", by="bo")
    assert caplog.messages[-2:] == [
        "'ann' paused 'pay' in 'default': 'an incident'",
        "'bo' resumed 'pay' in 'default'",
    ]


def test_each_pause_ends_by_itself(start):
    engine = (latch := start([*TOOLS, MONEY]))._engine
    for name in ("*", "money", "pay"):
        engine.pause("", name)
    for name, left in (("*", ["pay", "refund"]), ("money", ["pay"]), ("money", ["pay"])):
        engine.resume("", name)
        assert stopped(latch) == left


def test_outcomes_are_still_recorded(start):
    chat = (latch := start(TOOLS)).conversation("c")
    run = chat.admit("pay").run
    latch._engine.pause("", "pay")
    chat.record(run)
    chat.record(Call("pay"))
    assert [run.outcome for run in chat.history()] == [Outcome.SUCCEEDED] * 2


def test_an_unknown_name_is_an_error(start):
    engine = start(TOOLS)._engine
    for method in (engine.pause, engine.resume):
        with pytest.raises(NotFound, match="no tool or group 'pya'"):
            method("", "pya")
        with pytest.raises(NotFound, match="no toolset"):
            method("other", "pay")


def test_it_reaches_those_with_rules_of_their_own(shared_url):
    with Latch(TOOLS, state=shared_url) as own, Latch(TOOLS[1:], state=shared_url) as other:
        assert stopped(own) == []
        other._engine.pause("", "pay")
        assert stopped(own) == ["pay"]
        other._engine.resume("", "pay")
        assert stopped(own) == []


def test_a_pause_that_the_store_has_lost_is_put_back(shared_url):
    with Latch(TOOLS, state=shared_url) as latch:
        latch._engine.pause("", "pay")
        position = latch._engine.toolsets.named("default").cursor.position
        with latch._engine.storage as storage:
            erasure = Change("default", LIMITS_ID, position, None, True, b"", 0, Kind.COUNT)
            storage.commit([erasure], True)
        assert stopped(latch) == ["pay"]
        with Latch(TOOLS, state=shared_url) as later:
            assert stopped(later) == ["pay"]


def test_a_damaged_registry_is_replaced_by_one_that_pauses_everything(tmp_path):
    with Latch(TOOLS, state=tmp_path / "state.db") as latch, latch._engine.storage as storage:
        storage.commit([Change("default", LIMITS_ID, None, None, True, b"{", 0, Kind.COUNT)], True)
    with Latch(TOOLS, state=tmp_path / "state.db") as latch:
        assert stopped(latch) == ["look", "pay", "refund"]
        latch._engine.resume("", "*")
        assert stopped(latch) == []


def test_a_pause_that_comes_while_rules_are_being_set_stays(start, monkeypatch):
    latch, store = start(TOOLS), NewRules._store

    def pause_first(*arguments, **options):
        monkeypatch.undo()
        latch._engine.pause("", "pay")
        return store(*arguments, **options)

    monkeypatch.setattr(NewRules, "_store", pause_first)
    latch.register([*TOOLS, MONEY])
    assert stopped(latch) == ["pay"]
