"""A few seconds of the simulation on each store, and proof that each of its checks can fail."""

from unittest.mock import patch

import pytest

from tests.simulation import world
from tests.simulation.calls import TOOLS
from tests.simulation.rules import EDITS, MANIFEST
from tests.simulation.sidecars import Embedded, Platform, open_platform
from tests.simulation.steps import operators
from tests.simulation.steps.step import STEPS
from tests.simulation.stories import Simulation
from toollatch import Call, Latch, Unavailable
from toollatch.engine.event_queue import EventQueue
from toollatch_sidecar.service.sweeper import Sweeper


@pytest.mark.parametrize(
    ("store", "processes", "stories"),
    [
        ("memory", False, 60),
        ("sqlite", False, 4),
        ("valkey", False, 4),
        ("postgres", False, 1),
        ("sqlite", True, 1),
    ],
)
@pytest.mark.heavy
def test_the_business_gets_what_it_wants(store, processes, stories):
    with open_platform(store, processes) as platform:
        simulation = Simulation(platform)
        for seed in range(stories):
            if failure := simulation.run(seed):
                pytest.fail(simulation.report(seed, failure), pytrace=False)


def only(tool, manifest=MANIFEST, without=()):
    return Simulation(Platform("memory"), {*TOOLS, *without} - {tool}, manifest)


def first_failure(simulation, invariant):
    for seed in range(200):
        failure = simulation.run(seed)
        if failure and invariant in failure.broken.invariant:
            return seed, failure
    pytest.fail(f"no story broke {invariant!r}")


@pytest.mark.parametrize(
    ("tool", "right", "wrong", "invariant"),
    [
        ("refund", "<= kept.total(args.order)", "> 0", "above the total"),
        ("refund", "[args.order], scope: toolset", "[args.order]", "refunded twice"),
        ("wire", "window: 1d", "window: 1s", "no budget is overdrawn"),
        ("withdraw", "-args.amount", "0", "no balance is overdrawn"),
        ("ship", "allowedWithDifferentParameters", "allowed", "shipped or cancelled once"),
        ("send_voucher", "{max: 2}", "{max: 3}", "few vouchers"),
        ("wire", "[13, 14]", "[13]", "no barred payee"),
        ("wire", "args.amount > 200", "args.amount > 300", "has a yes"),
        ("give_credit", "{sum: args.amount}", "{sum: args.amount, window: 1s}", "little credit"),
        ("add_card", "keys.card()) < 2", "keys.card()) < 3", "few cards"),
        ("send_mail", "result.account]", "result.note]", "to a stranger"),
        ("pay_bill", "result.account]", "result.note]", "to a stranger"),
        ("publish", "attempted.read_mail", "attempted.send_mail", "after reading mail"),
        ("pay_bill", "[args.bill], scope: toolset", "[args.bill]", "paid twice"),
        ("charge", "idempotentFor: 23h", "idempotentFor: 9d", "charged twice"),
        ("charge", "actual: result.amount, ", "", "past its budget"),
        ("charge", "actual: result.amount, ", "", "what the provider took"),
        ("charge", "{when: args.amount > 500, by: operator, within: 1h}", "true", "operators yes"),
        ("charge", "within: 1h", "within: 2d", "operators yes"),
        ("refund", "<= kept.total", "< kept.total", "every good request"),
    ],
)
def test_a_wrong_rule_is_found(tool, right, wrong, invariant):
    assert right in MANIFEST
    first_failure(only(tool, MANIFEST.replace(right, wrong, 1)), invariant)


def test_a_wrong_rule_is_found_while_the_limit_that_hid_it_is_out():
    manifest = MANIFEST.replace("compareParameters: [bill]", "compareParameters: [amount]")
    first_failure(only("pay_bill", manifest, {*EDITS} - {"take_out"}), "repeats a payment")


@pytest.mark.parametrize("invariant", ["one approval makes one payment", "a no is final"])
def test_a_host_that_drops_the_name_of_an_approval_is_found(monkeypatch, invariant):
    monkeypatch.setattr(world, "Call", lambda *call, approval="", **more: Call(*call, **more))
    first_failure(only("wire"), invariant)


def test_a_host_that_only_claims_to_hand_on_keys_is_found(monkeypatch):
    monkeypatch.setattr(world, "Call", lambda *c, **more: Call(*c, **more | {"sends_key": True}))
    first_failure(only("charge"), "charged twice")


def test_a_settlement_that_does_not_name_its_try_is_found(monkeypatch):
    def settle_the_latest(world, chat, run, done, settle=operators.settle):
        tries = [
            id for id, request in chat.runs.items() if request.run_key == chat.runs[run].run_key
        ]
        settle(world, chat, tries[-1], done)

    monkeypatch.setattr(operators, "settle", settle_the_latest)
    others = {*STEPS} - {"turn", "time_out", "arrive", "look_up", "settle_late"}
    first_failure(only("charge", without={*others, "keyless", "new_chat"}), "charged twice")


@pytest.mark.parametrize(
    ("method", "invariant"), [("pause", "while it is paused"), ("adjust", "what the provider took")]
)
def test_an_operators_request_that_does_nothing_is_found(monkeypatch, method, invariant):
    monkeypatch.setattr(Latch, method, lambda *given, **named: None)
    first_failure(only("charge", without={"resume"}), invariant)


def test_a_queue_that_erases_events_as_they_are_taken_is_found(monkeypatch):
    def take_and_erase(queue, most, take=EventQueue.take):
        events = take(queue, most)
        queue.erase(event.id for event in events)
        return events

    monkeypatch.setattr(EventQueue, "take", take_and_erase)
    first_failure(only("wire"), "doubt and request is announced")


def test_a_sweep_that_does_nothing_is_found(monkeypatch):
    monkeypatch.setattr(Sweeper, "sweep", lambda *given: None)
    first_failure(only("wire"), "doubt and request is announced")


def test_events_that_outlive_a_lost_commit_are_found(monkeypatch):
    def losing_all_but_events(sidecar):
        store = sidecar.latch._engine.storage.store

        def commit(changes, *rest, commit=store.commit):
            commit([one for one in changes if one.id.startswith("event:")], *rest)
            raise Unavailable("the rest is lost")

        return patch.object(store, "commit", commit)

    monkeypatch.setattr(Embedded, "losing_commits", losing_all_but_events)
    first_failure(Simulation(Platform("sqlite"), {*TOOLS} - {"wire"}), "what was stored")


def test_a_change_that_cannot_be_deployed_is_found(monkeypatch):
    def rename_without_was(rules, limit):
        limit.name += "_renamed"
        return "renames a limit"

    monkeypatch.setitem(EDITS, "rename", rename_without_was)
    first_failure(only("wire", without={*EDITS} - {"rename"}), "deploys, and rolls back")


def test_a_failure_shrinks_to_a_short_story_that_its_seed_tells_again():
    simulation = only("send_voucher", MANIFEST.replace("{max: 2}", "{max: 3}"))
    seed, failure = first_failure(simulation, "few vouchers")
    assert simulation.run(seed).lines == failure.lines

    story = simulation.shrink(failure).story
    assert [call.tool for step in story.steps for call in step.calls] == ["send_voucher"] * 3
    assert not story.draft
    assert f"--seed {seed} --store memory" in simulation.report(seed, failure)
