"""One suite for every store, embedded and behind a sidecar."""

import json
import time
from contextlib import ExitStack

import pytest

from tests.support.sidecar import Sidecar, eventually
from tests.support.spoil import spoil_subject
from toollatch import Call, Client, DataLoss, Latch, NotFound, Outcome, Reason, ResourceExhausted
from toollatch.core._core import Admit

TOOLS = [
    {"name": "sign_in", "rerun": "disabled"},
    {"name": "pay", "prerequisites": ["sign_in"], "rerun": "allowedWithDifferentParameters"},
    {"name": "mail"},
]
DURABLE = ["sqlite", "redis", "postgres"]
STORES = ["memory", *DURABLE]


@pytest.fixture
def state(request, state_of):
    return state_of(request.param)


@pytest.fixture(params=["embedded", "sidecar"])
def start(request, state):
    """Each call stops what the last one started, and gives a `Latch` or a `Client`."""

    def start(**options):
        running.close()
        if request.param == "embedded":
            return running.enter_context(Latch(state=state, **options))
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        sidecar = running.enter_context(Sidecar(*flags, state=state))
        return running.enter_context(Client(sidecar.address, timeout=60))

    with ExitStack() as running:
        yield start


def live_a_little(latch):
    """Leaves a run in each state, and gives the one that is pending."""
    latch.register(TOOLS)
    chat = latch.conversation("c")
    chat.record(Call("sign_in"))
    for order, outcome in enumerate(Outcome):
        chat.record(chat.admit("pay", {"order": order}).run, outcome)
    chat.record(Call("mail", {"to": "ann", "text": "hello"}))
    gone = latch.conversation("gone")
    gone.record(Call("sign_in"))
    gone.delete()
    return chat.admit("pay", {"order": 3}, request_id="retried").run


def assert_remembered(latch, pending):
    chat = latch.conversation("c")
    assert chat.query().available == ("pay", "mail")
    assert [run.outcome for run in chat.history() if run.tool == "pay"] == [*Outcome, None]
    again = [chat.admit("pay", {"order": order}, dry_run=True).allowed for order in range(5)]
    assert again == [False, True, False, False, True]
    assert chat.admit("pay", {"order": 3}, request_id="retried").run == pending
    assert chat.record(pending).run == pending
    assert latch.conversation("gone").history() == []

    mail_once = {"name": "mail", "rerun": "allowedWithDifferentParameters"}
    latch.register([*TOOLS[:2], mail_once | {"compareParameters": ["to"]}])
    assert chat.admit("mail", {"to": "ann", "text": "other"}).reason == Reason.SAME_PARAMETERS
    assert chat.admit("mail", {"to": "bob", "text": "hello"})


@pytest.mark.parametrize("state", STORES, indirect=True)
def test_history_is_kept_and_judged_under_new_rules(start):
    latch = start()
    assert_remembered(latch, live_a_little(latch))


@pytest.mark.parametrize("state", DURABLE, indirect=True)
def test_history_and_toolsets_survive_eviction_and_a_restart(start):
    pending = live_a_little(start(memory_limit=0))
    assert_remembered(start(memory_limit=0), pending)


@pytest.mark.parametrize("state", STORES, indirect=True)
def test_a_conversation_expires_once_it_is_left_alone(start):
    latch = start(retain=0.3)
    latch.register(TOOLS)
    chat, began = latch.conversation("c"), time.monotonic()
    chat.record(Call("sign_in"))
    eventually(lambda: chat.admit("sign_in", dry_run=True))
    assert time.monotonic() - began >= 0.29
    assert chat.history() == []


@pytest.mark.parametrize("state", ["memory"], indirect=True)
def test_full_memory_refuses_new_conversations_and_forgets_none(start):
    latch = start(memory_limit=50_000)
    latch.register(TOOLS)
    requests = [Admit("default", str(number), [Call("sign_in")]) for number in range(1000)]
    first, again = latch.batch(requests), latch.batch(requests)
    kept = [number for number, answer in enumerate(first) if isinstance(answer, list)]
    assert 0 < len(kept) < len(requests)
    assert all(first[number][0].allowed and not again[number][0].allowed for number in kept)
    assert isinstance(first[-1], ResourceExhausted)
    for number in kept:
        latch.conversation(str(number)).delete()
    assert latch.conversation("new").admit("sign_in")


@pytest.mark.parametrize("state", STORES, indirect=True)
def test_without_retain_nothing_expires(state):
    now = [1e9]
    with Latch(TOOLS, state=state, clock=lambda: now[0]) as latch:
        chat = latch.conversation("c")
        chat.record(Call("sign_in"))
        now[0] += 1e9
        latch._engine.maintain()
        assert chat.admit("sign_in").reason == Reason.RUN_LIMIT


def test_expired_conversations_leave_the_file_unasked(path):
    now = [1e9]
    with Latch(TOOLS, state=path, retain=60, clock=lambda: now[0]) as latch:
        for name in ("idle", "busy"):
            latch.conversation(name).record(Call("sign_in"))
        now[0] += 50
        latch.conversation("busy").record(Call("mail"))
        now[0] += 50
        latch._engine.maintain()
    with Latch(state=path) as latch:
        assert [len(latch.conversation(name).history()) for name in ("idle", "busy")] == [0, 2]


@pytest.mark.parametrize("state", DURABLE, indirect=True)
def test_a_files_toolset_is_not_stored_but_its_history_is(state, tmp_path):
    manifest = tmp_path / "tools.json"
    manifest.write_text(json.dumps(TOOLS))
    with Sidecar(manifest, state=state) as sidecar, Client(sidecar.address, timeout=60) as client:
        assert client.conversation("c").admit("sign_in")
    with Latch(state=state) as latch:
        with pytest.raises(NotFound):
            latch.describe()
        latch.register(TOOLS)
        assert latch.conversation("c").admit("sign_in").reason == Reason.RUN_LIMIT


def test_latches_that_share_a_store_see_each_others_writes_at_once(shared_url):
    with Latch(state=shared_url) as one, Latch(TOOLS, state=shared_url) as other:
        here, there = one.conversation("c"), other.conversation("c")
        assert "pay" not in there.query()
        there.record(here.admit("sign_in").run)
        assert "pay" in here.query()
        there.delete()
        there.record(Call("mail"))
        assert here.query().available == ("sign_in", "mail")
        other.register([{"name": "mail", "rerun": "disabled"}])
        assert here.query().available == ()


def test_a_damaged_conversation_is_an_error_until_it_is_deleted(path, monkeypatch):
    with Latch(TOOLS, state=path) as latch:
        for name in ("damaged", "whole"):
            latch.conversation(name).record(Call("sign_in"))
    spoil_subject(path, "default", "damaged")
    monkeypatch.setattr("toollatch.store.sqlite.file.AUDIT_BYTES", 0)
    with Latch(state=path) as latch:
        damaged, [whole] = latch.batch(
            Admit("", name, [Call("pay")]) for name in ("damaged", "whole")
        )
        assert isinstance(damaged, DataLoss)
        assert whole.allowed
        latch.conversation("damaged").delete()
        assert latch.conversation("damaged").admit("sign_in")


@pytest.mark.parametrize("state", STORES, indirect=True)
def test_a_deleted_conversation_leaves_the_cache(state):
    with Latch(TOOLS, state=state) as latch:
        latch.conversation("c").record(Call("sign_in"))
        assert len(latch._engine.cache) == 1
        latch.conversation("c").delete()
        assert len(latch._engine.cache) == 0
