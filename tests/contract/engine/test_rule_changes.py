"""No change of rules, restart or order of deployment loses a count, unless it is asked to."""

import json
import random
from contextlib import ExitStack, closing, suppress
from datetime import date

import pytest

from tests.support.sidecar import eventually
from toollatch import Call, Conversation, FailedPrecondition, Latch, Outcome, Unavailable
from toollatch.core.operations.usage import Freeing
from toollatch.engine import liveness, registering
from toollatch.engine.engine import open_engine
from toollatch.manifest import load
from toollatch.operators import counts
from toollatch.store.shared.store import SharedStore
from toollatch.v1 import latch_pb2 as pb
from toollatch.v1.operator_pb2 import CountKey
from toollatch_sidecar.transport import blocking

HOUR = 3600
BUDGET = {"max": 10, "sum": "args.n", "scope": "toolset"}
PER = {"per": ["args.who"]}
SCOPES = pytest.mark.parametrize("scope", ["toolset", "conversation"])
# For what only the registry's logic decides. Its stored form is the same in every store.
ONE_STORE = pytest.mark.parametrize("state", ["sqlite"], indirect=True)


def rules(name="budget", tool="pay", **changes):
    return [{"name": tool, "limits": {name: BUDGET | changes}}]


def pay(latch, n, chat="c", outcome=Outcome.SUCCEEDED, tool="pay"):
    verdict = latch.conversation(chat).admit(tool, {"n": n, "who": "a"})
    if verdict and outcome:
        latch.conversation(chat).record(verdict.run, outcome)
    return verdict


def refused(match="live counts"):
    return pytest.raises(FailedPrecondition, match=match)


@SCOPES
def test_a_change_that_would_lose_live_counts_is_refused(start, scope):
    other = {"toolset": "conversation", "conversation": "toolset"}[scope]
    assert pay(start(rules(scope=scope)), 10)
    for changed in [
        rules(scope=scope, **PER),
        rules(scope=scope, sum="args.n * 2"),
        rules(scope=other),
        rules("renamed", scope=scope),
        rules("renamed", scope=scope, was="pay.budget", **PER),
        *[rules(counts="attempts")] * (scope == "toolset"),
    ]:
        with refused(r"'pay\.budget' .*live counts.*startAfresh"):
            start(changed)
        assert not pay(start(), 1)


@ONE_STORE
def test_a_refusal_names_every_limit_that_would_lose_counts_with_its_like(start):
    def both(tool, **budget):
        once = {"max": 1, "scope": "toolset", **PER}
        return [{"name": tool, "limits": {"budget": BUDGET | budget, "once": once}}]

    assert pay(start(both("pay")), 1)
    with refused(r"'send\.budget'.*was: pay\.budget .*'send\.once'.*was: pay\.once "):
        start(both("send"))
    with refused(r"'pay\.once' has live counts, and 'send\.once' comes") as error:
        start(both("send", startAfresh=True))
    assert "was: pay.budget" not in str(error.value)


@SCOPES
def test_counts_follow_a_rename_and_stay_once_was_is_gone(start, scope):
    assert pay(start(rules(scope=scope)), 10)
    assert not pay(start(rules("renamed", scope=scope, was="pay.budget")), 1)
    assert not pay(start(rules("renamed", scope=scope)), 1)
    assert not pay(start(rules(scope=scope)), 1)


@SCOPES
def test_a_former_name_does_not_make_live_counts_seem_over(start, clock, scope):
    assert pay(start(rules(scope=scope, window="1h")), 10)
    renamed = {"scope": scope, "was": "pay.budget", "window": "1d"}
    start(rules("renamed", **renamed))
    clock.now += 2 * HOUR
    with refused():
        start(rules("renamed", **renamed, **PER))


@SCOPES
def test_a_freed_run_that_then_succeeds_is_a_live_count(start, clock, scope):
    latch = start(rules(scope=scope))
    run = pay(latch, 10, outcome=Outcome.UNKNOWN).run
    clock.now += 1
    key = CountKey(limit="pay.budget", conversation="c" if scope == "conversation" else "")
    counts.free(latch._engine, "default", key, Freeing("", ""))
    clock.now += 1
    latch.conversation("c").record(run)
    with refused():
        start(rules(scope=scope, **PER))


@SCOPES
def test_counts_that_are_over_do_not_hold_up_a_change(start, clock, scope):
    assert pay(start(rules(scope=scope, window="1h")), 10)
    assert pay(start(), 10, "other", Outcome.FAILED) or scope == "toolset"
    clock.now += HOUR
    assert pay(start(rules("renamed", scope=scope)), 10)


@ONE_STORE
@pytest.mark.parametrize("sum", ["args . n", "(args.n)", "cel.bind(amount, args.n, amount)"])
def test_another_spelling_is_no_change(start, sum):
    assert pay(start(rules()), 10)
    assert not pay(start(rules(sum=sum)), 1)


@ONE_STORE
def test_a_new_max_or_window_keeps_the_count(start, clock):
    assert pay(start(rules(window="1h")), 10)
    clock.now += 2 * HOUR
    latch = start(rules(window="1d", max=11))
    assert not pay(latch, 2) and pay(latch, 1)


@ONE_STORE
@SCOPES
def test_a_limit_that_was_taken_out_comes_back_with_its_counts_or_not_at_all(start, scope):
    assert pay(start(rules(scope=scope)), 10)
    assert pay(start([{"name": "pay"}]), 1)
    for changed in (rules(scope=scope, **PER), rules("renamed", scope=scope)):
        with refused():
            start(changed)
    assert not pay(start(rules(scope=scope)), 1)


@ONE_STORE
def test_a_limit_that_returns_to_its_counts_is_nobodys_heir(start):
    mail = rules(tool="mail")
    assert pay(start(rules()), 10)
    start([{"name": "pay"}])
    assert pay(start(mail), 10, tool="mail")
    assert not pay(start(rules()), 1)
    assert not pay(start(mail), 1, tool="mail")


@ONE_STORE
def test_a_rename_that_needed_no_licence_cannot_be_undone_at_a_loss(start):
    start(rules())
    assert pay(start(rules("renamed")), 10)
    with refused(r"was: pay\.renamed"):
        start(rules())
    assert not pay(start(rules(was="pay.renamed")), 1)


@ONE_STORE
def test_a_licence_works_once_and_a_new_value_licenses_the_next_change(start):
    assert pay(start(rules()), 10)
    first = rules(startAfresh=True, **PER)
    assert pay(start(first), 10)
    assert not pay(start(first), 1)
    start(rules())  # an old sidecar restarts
    for changes in ({"per": ["args.n"]}, {"name": "new"}, {}):
        left_over = rules(startAfresh=True, **changes)
        if not changes:  # back to the first meaning, but by an edit and not by a rollback
            start(first)
        with refused("left from earlier rules"):
            start(left_over)
        start(first)
    for number, licence in enumerate([date(2027, 1, 4), 2, "again", True]):
        assert pay(start(rules(per=[str(number)], startAfresh=licence)), 10)


@ONE_STORE
def test_a_licence_that_came_with_no_change_licenses_none_until_it_comes_again(start):
    assert pay(start(rules(startAfresh=True)), 10)
    with refused():
        start(rules(startAfresh=True, **PER))
    start(rules())
    assert pay(start(rules(startAfresh=True, **PER)), 10)


@ONE_STORE
def test_one_licence_does_not_excuse_another_limits_loss(start):
    assert pay(start(rules()), 10)
    with refused(r"'pay\.renamed'"):
        start(rules("renamed") + rules(tool="mail", startAfresh=True))


@ONE_STORE
def test_a_rollback_over_any_number_of_licences_starts_and_warns(start, caplog):
    versions = [rules(), rules(startAfresh=1, **PER), rules("renamed", startAfresh=2)]
    for version in versions:
        assert pay(start(version), 10)
    for number in (0, 2, 1, 0, 1, 2):
        caplog.clear()
        latch = start()
        warnings = latch.register(versions[number]).warnings
        assert ["superseded" in warning for warning in warnings] == [True] * (number < 2)
        assert all(warning in caplog.text for warning in warnings)
        assert not pay(latch, 1)


@ONE_STORE
def test_an_earlier_meaning_under_a_later_name_is_no_rollback(start):
    for version in rules(), rules(startAfresh=True, **PER):
        start(version)
    assert pay(start(rules("renamed", was="pay.budget", **PER)), 10)
    with refused():
        start(rules("renamed", was="pay.budget"))


@ONE_STORE
def test_the_latest_meaning_can_come_back_under_a_new_name_after_a_rollback(start):
    for version in rules(), rules(startAfresh=True, **PER):
        assert pay(start(version), 10)
    start(rules())
    assert not pay(start(rules("renamed", was="pay.budget", **PER)), 1)


def test_the_reply_to_register_warns_of_a_rollback():
    engine = open_engine("memory")
    for version in (rules(), rules(startAfresh="2027-01-04", **PER), rules()):
        reply = blocking.register(engine, pb.RegisterRequest(manifest=json.dumps(version)))
    assert ["superseded" in warning for warning in reply.warnings] == [True]


@ONE_STORE
@pytest.mark.parametrize("used", ["pay", "send"])
def test_was_on_a_limit_in_force_keeps_whichever_count_is_live(start, used):
    both, joined = rules() + rules(tool="send"), rules(tool="send", was="pay.budget")
    assert pay(start(both), 10, tool=used)
    assert not pay(start(joined), 1, tool="send")
    assert not pay(start(rules()), 1)
    with refused("which it shares"):
        start(both)


@ONE_STORE
def test_was_cannot_join_two_live_counts(start):
    latch = start(rules() + rules(tool="send"))
    assert pay(latch, 1) and pay(latch, 1, tool="send")
    with refused("only one of the two"):
        start(rules(tool="send", was="pay.budget"))


@ONE_STORE
def test_a_name_that_is_used_again_does_not_share_its_heirs_counts(start):
    assert pay(start(rules()), 6)
    start(rules("renamed", was="pay.budget"))
    latch = start([{"name": "pay", "limits": {"budget": BUDGET | {"max": 4}, "renamed": BUDGET}}])
    assert not pay(latch, 5) and pay(latch, 4)


def test_a_conversations_count_is_live_until_the_conversation_is_deleted(start):
    chat = start(rules(scope="conversation")).conversation("c")
    chat.record(Call("pay", {"n": 1}))
    chat.reset("pay")
    with refused():
        start(rules("renamed", scope="conversation"))
    start().conversation("c").delete()
    assert pay(start(rules("renamed", scope="conversation")), 10)


@SCOPES
def test_a_count_that_only_an_adjustment_has_filled_is_live(start, scope):
    latch = start(rules(scope=scope))
    latch.conversation("c").admit("nothing")
    latch.adjust(
        "pay.budget", amount=5, note="paid by hand", conversation="c" * (scope != "toolset")
    )
    with refused():
        start(rules("renamed", scope=scope))


@ONE_STORE
def test_conversations_that_are_too_many_to_search_are_taken_to_be_live(start, monkeypatch):
    monkeypatch.setattr(liveness, "MOST_CONVERSATIONS", 100)
    latch = start(rules(scope="conversation"))
    for number in range(101):
        latch.conversation(str(number)).admit("nothing")
    with refused("may have live counts"):
        start(rules("renamed", scope="conversation"))


RUN_LIMITS = [{"maxRuns": 1}, {"rerun": "disabled"}, {"rerun": "allowedWithDifferentParameters"}]
ONCE = {"limits": {"once": {"max": 1}}}


@ONE_STORE
@pytest.mark.parametrize("run_limit", RUN_LIMITS)
@pytest.mark.parametrize(
    "heirs", [[{"name": "pay", **ONCE}], [{"name": "pay"}, {"name": "all", "covers": "*", **ONCE}]]
)
def test_a_plain_limit_takes_over_the_runs_of_a_run_limit(start, run_limit, heirs):
    assert pay(start([{"name": "pay", **run_limit}]), 1)
    assert not pay(start(heirs), 2) and not pay(start(), 2)
    assert pay(start(), 2, "another")


@ONE_STORE
def test_a_limit_beside_a_run_limit_or_on_another_tool_takes_over_nothing(start):
    assert pay(start([{"name": "pay", "maxRuns": 5}, {"name": "mail", "maxRuns": 1}]), 1)
    latch = start([{"name": "pay", "maxRuns": 5, **ONCE}, {"name": "mail"}])
    assert pay(latch, 1) and not pay(latch, 1)


@pytest.mark.parametrize("run_limit", RUN_LIMITS[1:])
def test_another_limit_takes_a_run_limits_place_only_with_a_licence(start, run_limit):
    before = [{"name": "pay", **run_limit}]
    assert pay(start(before), 1)
    with refused(r"'pay\.(maxRuns|rerun)' may have live counts.*startAfresh"):
        start(rules())
    for version in (rules(startAfresh=True), before, rules(startAfresh=True)):
        start(version)
    assert pay(start(), 10)


# Several sidecars on one store.


class Sidecar:
    """An engine whose rules come from a file."""

    def __init__(self, url, tools):
        self.engine = open_engine(url)
        self.close = self.engine.close
        try:
            self.reload(tools)
        except BaseException:
            self.close()
            raise

    def reload(self, tools):
        self.engine.register("", load(tools).rules, pinned=True)

    def conversation(self, id):
        return Conversation(self.engine.execute, "", id)


@pytest.fixture
def sidecar(shared_url):
    with ExitStack() as running:
        yield lambda tools: running.enter_context(closing(Sidecar(shared_url, tools)))


@pytest.fixture
def empty_the_store(shared_url, request):
    def empty():
        if shared_url.startswith("redis"):
            return request.getfixturevalue("redis_server").client().flushall()
        schema = shared_url.rpartition("=")[2]
        tables = ", ".join(
            f"{schema}.{name}" for name in ("subjects", "entries", "rules", "format")
        )
        return request.getfixturevalue("postgres_server").sql(f"TRUNCATE {tables}")

    return empty


@pytest.mark.parametrize("order", [1, -1], ids=["old first", "new first"])
def test_was_makes_two_names_for_one_count(sidecar, order):
    one, other = map(sidecar, [rules(), rules("renamed", was="pay.budget")][::order])
    assert pay(one, 6) and not pay(other, 5) and pay(other, 4) and not pay(one, 1)


@pytest.mark.parametrize("first", ["running", "starting"])
def test_sidecars_agree_after_the_store_was_emptied(sidecar, empty_the_store, first):
    old = sidecar(rules())
    sidecar(rules("renamed", was="pay.budget"))
    assert pay(old, 10)
    empty_the_store()
    if first == "running":
        assert pay(old, 6)
    new = sidecar(rules("renamed"))  # which no longer says what it was
    if first == "starting":
        assert pay(new, 6)
    assert not pay(old, 5) and not pay(new, 5) and not pay(sidecar(rules()), 5)
    assert pay(old, 4) and not pay(new, 1)


def test_a_limit_that_was_replaced_without_a_licence_fails_its_calls(sidecar):
    tools = [*rules(), {"name": "mail"}]
    old = sidecar(tools)
    run = pay(old, 0, outcome=None).run
    new = sidecar(rules(**PER))
    with refused("'pay.budget' has given way to 'pay.budget' of other rules"):
        pay(old, 1)
    assert pay(old, 1, tool="mail") and "pay" in old.conversation("c").query()
    old.conversation("c").record(run)
    assert pay(new, 10)
    old.reload(rules(**PER))
    assert not pay(old, 1)


def test_so_does_one_that_was_replaced_in_an_emptied_store(sidecar, empty_the_store):
    old = sidecar(rules())
    empty_the_store()
    new = sidecar(rules(**PER))
    with refused("has given way"):
        pay(old, 1)
    assert pay(new, 10)


def test_a_limit_that_a_licence_superseded_goes_on_and_warns(sidecar, caplog):
    old = sidecar(rules())
    assert pay(old, 9)
    sidecar(rules(startAfresh=True, **PER))
    assert pay(old, 1) and not pay(old, 1)
    assert caplog.text.count("superseded") == 1


def test_a_latch_judges_by_the_rules_that_it_was_given(shared_url):
    with Latch(rules(), state=shared_url) as new, Latch(state=shared_url) as follower:
        assert pay(new, 10) and not pay(follower, 1)
        Latch([{"name": "pay"}], state=shared_url).close()
        assert not pay(new, 1) and pay(follower, 1)
        new.register(rules(max=11))
        Latch([{"name": "pay"}], state=shared_url).close()
        assert pay(new, 1) and not pay(new, 1)


def after_each_search(monkeypatch, *actions):
    """Something happens just after a change has found some counts empty."""
    waiting = list(actions)

    def is_live(*arguments):
        live = liveness.is_live(*arguments)
        if waiting:
            waiting.pop(0)()
        return live

    monkeypatch.setattr("toollatch.engine.engine.is_live", is_live)
    return waiting


@SCOPES
def test_a_run_that_comes_during_a_change_stops_it(start, monkeypatch, scope):
    latch = start(rules(scope=scope))
    after_each_search(monkeypatch, lambda: pay(latch, 6))
    with refused():
        latch.register(rules("renamed", scope=scope))
    assert not pay(latch, 5) and pay(latch, 4)


def test_none_can_come_between_its_last_look_and_its_write(sidecar, monkeypatch):
    def must_wait():
        with pytest.raises(Unavailable, match="being replaced"):
            pay(old, 1)

    old = sidecar(rules())
    waiting = after_each_search(monkeypatch, lambda: None, must_wait)
    assert pay(sidecar(rules("renamed")), 10) and not waiting


def test_a_call_that_was_decided_before_a_change_is_not_stored_after_it(sidecar, monkeypatch):
    old = sidecar(rules())
    commit = SharedStore.commit

    def overtaken(*arguments):
        monkeypatch.undo()
        sidecar(rules("renamed"))
        return commit(*arguments)

    monkeypatch.setattr(SharedStore, "commit", overtaken)
    with refused("has given way"):
        pay(old, 1)


def test_a_change_that_dies_half_way_holds_nothing_up_for_long(sidecar, monkeypatch):
    def die():
        monkeypatch.setattr(registering, "rejoined", lambda *_: 1 / 0)  # it cannot even tidy up
        raise KeyboardInterrupt

    old = sidecar(rules())
    monkeypatch.setattr(registering, "_LEAST_FREEZE", 0.05)
    after_each_search(monkeypatch, lambda: None, die)
    with pytest.raises(ZeroDivisionError):
        sidecar(rules("renamed"))

    def pays():
        with suppress(Unavailable):
            return pay(old, 10)

    assert eventually(pays)


def test_a_file_reloads_while_the_store_is_down_unless_its_limits_change(redis_server):
    with closing(Sidecar(redis_server.url, rules())) as sidecar:
        assert pay(sidecar, 10)
        redis_server.kill()
        sidecar.reload([*rules(max=11), {"name": "mail"}])
        with pytest.raises(Unavailable):
            sidecar.reload(rules("renamed", was="pay.budget"))
        redis_server.start()
        assert not pay(sidecar, 2) and pay(sidecar, 1)


def most_paid_in_a_random_deployment(server, seed):
    """Every version is a budget of 10, with no licence. Sidecars start and reload in any order."""
    chance, fleet, paid = random.Random(seed), [], [0]
    scope, first_payment = chance.choice(["toolset", "conversation"]), chance.randrange(20)
    meanings = [{}, PER, {"sum": "args.n + 0"}][: chance.randint(1, 3)]

    def version():
        name, other = chance.sample("abc", 2)
        was = chance.choice([{}, {"was": f"pay.{other}"}])
        return rules(name, scope=scope, **was, **chance.choice(meanings))

    server.client().flushall()
    for step in range(45):
        with suppress(FailedPrecondition):
            if not fleet or chance.random() < 0.4:
                fleet.append(Sidecar(server.url, version()))
            elif chance.random() < 0.3:
                chance.choice(fleet).reload(version())
            elif chance.random() < 0.06:
                server.client().flushall()
                paid.append(0)
            elif step > first_payment:
                paid[-1] += 6 * bool(pay(chance.choice(fleet), 6))
        if len(fleet) > 3:
            fleet.pop(chance.randrange(4)).close()
    for sidecar in fleet:
        sidecar.close()
    return max(paid)


@pytest.mark.heavy
def test_no_deployment_without_a_licence_overdraws_a_budget(redis_server):
    most = {seed: most_paid_in_a_random_deployment(redis_server, seed) for seed in range(15)}
    assert max(most.values()) == 6, most


def test_an_old_memory_of_an_emptied_store_frees_nothing_that_was_taken_since(
    sidecar, empty_the_store
):
    idle = sidecar(rules())
    new = sidecar(rules(**PER))
    empty_the_store()
    assert pay(idle, 10)  # it never learnt that it had been replaced
    with refused("has given way"):
        pay(new, 10)


@ONE_STORE
@pytest.mark.parametrize("rule", [ONCE, {"maxRuns": 1}])
def test_a_group_with_a_when_takes_over_no_earlier_runs(start, rule):
    group = {"name": "large", "covers": "pay", "when": "args.n > 0", **rule}
    assert pay(start([{"name": "pay", "maxRuns": 1}]), 1)
    with refused():
        start([{"name": "pay"}, group])
    assert not pay(start([{"name": "pay", "maxRuns": 1}, group]), 1)


@ONE_STORE
def test_a_limit_that_was_taken_out_does_not_come_back_empty_on_a_group(start):
    assert pay(start(rules()), 10)
    start([{"name": "pay"}])
    with refused():
        start([{"name": "pay"}, {"name": "all", "covers": "pay", "limits": {"budget": BUDGET}}])


def test_a_run_limit_that_a_sidecar_may_still_serve_gives_way_only_to_a_licence(sidecar):
    sidecar([{"name": "pay", "rerun": "allowedWithDifferentParameters"}])
    with refused():
        sidecar(rules())
    assert pay(sidecar(rules(startAfresh=True)), 1)
