"""Release 0.1.0 and this version on one Valkey. The old one may fail, but gives no wrong yes."""

import json
import os
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import grpc
import pytest

from tests.contract.stores.driver import listed
from tests.support import sidecar
from tests.support.needs import require
from tests.support.sidecar import PATIENCE, Sidecar, open_channel
from tests.system.faults.caller import payment
from toollatch import Latch, Reason
from toollatch.store import open_store
from toollatch.store.base import Order
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.latch_pb2_grpc import LatchServiceStub

OLD_PROGRAM = os.environ.get("OLD_TOOLLATCH")
require(OLD_PROGRAM, "needs OLD_TOOLLATCH, the path of release 0.1.0's toollatch: make test-faults")

TOOLS = [{"name": "pay", "rerun": "disabled"}, {"name": "other"}]


@pytest.fixture(params=["registered", "from a file"])
def old(request, redis_url, tmp_path, monkeypatch):
    """A stub of the old sidecar. One whose rules are in a file reads no toolset from the store."""
    monkeypatch.setattr(sidecar, "TOOLLATCH", OLD_PROGRAM)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    manifest = tmp_path / "tools.json"
    manifest.write_text(json.dumps(TOOLS))
    files = [manifest] if request.param == "from a file" else []
    with Sidecar(*files, state=redis_url) as started, open_channel(started.address) as channel:
        stub = LatchServiceStub(channel)
        if not files:
            stub.Register(pb.RegisterRequest(manifest=json.dumps(TOOLS)), PATIENCE)
        stub.has_file = bool(files)
        yield stub


@pytest.fixture
def new(old, redis_url):
    with Latch(TOOLS if old.has_file else None, state=redis_url) as latch:
        yield latch


def pays(old, conversation):
    with suppress(grpc.RpcError):
        return old.Admit(payment(conversation), PATIENCE).verdicts[0].allowed
    return False


def names(url):
    with closing(open_store(url)) as store:
        return [head.id for head in listed(store, Order.ID, toolset="default")]


def test_each_respects_what_the_other_allowed(old, new):
    assert pays(old, "old")
    assert new.conversation("old").admit("pay").reason == Reason.RUN_LIMIT
    assert new.conversation("new").admit("pay")
    old.Query(pb.QueryRequest(conversation="cached"), PATIENCE)
    assert new.conversation("cached").admit("pay")
    assert new.conversation("old").admit("other")
    assert not any(pays(old, name) for name in ("old", "new", "cached"))


def test_what_the_old_one_creates_meanwhile_counts_and_is_listed(old, new, redis_url):
    assert not new.conversation("late").history()
    assert pays(old, "early")
    assert names(redis_url) == ["early"]
    assert not pays(old, "early")
    if old.has_file:  # the other has lost its rules to the migration, and only gives errors
        assert pays(old, "late")
        assert new.conversation("late").admit("pay").reason == Reason.RUN_LIMIT
        assert names(redis_url) == ["early", "late"]


def test_the_old_one_does_not_enforce_half_of_new_rules(old, new):
    new.register([{"name": "pay", "require": ["false"]}])
    assert pays(old, "c") == old.has_file


def test_they_race_each_other_and_the_migration(old, new, redis_url):
    together, conversations = threading.Barrier(2, timeout=PATIENCE), list(map(str, range(300)))

    def race(pay):
        return [name for name in conversations if together.wait() >= 0 and pay(name)]

    def pay_anew(name):
        new.conversation(name).query()
        return new.conversation(name).admit("pay")

    with ThreadPoolExecutor(2) as pool:
        racers = [pool.submit(race, lambda name: pays(old, name)), pool.submit(race, pay_anew)]
        while old.has_file and not racers[0].done():
            names(redis_url)
        assert Counter(racers[0].result() + racers[1].result()) == Counter(conversations)
    assert names(redis_url) == sorted(conversations)
