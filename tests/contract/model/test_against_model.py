"""Random rules and histories give the same answers as the reference model, everywhere."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.contract.model.driver import play, play_seeds
from tests.contract.model.random_rules import random_rules
from tests.contract.model.scenarios import random_step
from tests.contract.model.systems import Memory, Remote, Stored
from tests.support.properties import seeded
from tests.support.sidecar import PORTS, Sidecar
from toollatch.core.kinds import Reason

randoms = st.randoms(use_true_random=False)
# No limit, room for about one conversation, and an eviction after every request.
MEMORY_LIMITS = [None, 3000, 0]


@seeded(40)
@given(randoms.map(random_rules), st.lists(randoms.map(random_step), min_size=20, max_size=50))
def test_in_memory_with_hypothesis(rules, steps):
    play(Memory, rules, None, steps)


ANSWERS = [*Reason.__members__, "allowed", "replayed", "NotFound", "FailedPrecondition"]
ANSWERS += ["duplicate", "warned", "overruled", "forked", "dry run of several calls"]
CASES = [
    *("lease ended", "settled as succeeded", "settled as failed", "settled a group", "conflict"),
    *("doubt of a pending run", "doubt of an unknown run", "doubt ended by a later run"),
    *("inherited doubt", "true through doubt", "read another spelling", "spoilt another spelling"),
    *("overlap: adds up", "overlap: may have been seen", "overlap: either may be later"),
    *(
        "overlap: read-only",
        "overlap: read-only flag",
        "overlap: late",
        "overlap: another spelling",
        "overlap: written",
    ),
    *("read-only run that holds something up", "read-only run that holds nothing up"),
    *("forms of a count differ", "freed another form"),
    *("change taken", "counts followed was", "loss licensed", "a limit counted an earlier run"),
    *("refused: another meaning", "refused: came back changed", "refused: licence used up"),
    *("refused: one went as another came", "refused: a run limit went"),
    *("refused: two counts joined", "refused: came back renamed"),
    *("spent", "spent in a fork", "yes given back", "yes to several calls"),
    *(f"word of a trust that is {case}" for case in ("in force", "reset", "gone")),
    *("trust of a value in doubt", "run from under another argumentsFrom", "read what is used"),
    *("reported by a shadow group", "moved to a count that was not loaded"),
    *("tried again", "try refused by another rule", "a try failed", "an earlier try succeeded"),
    *(f"no try: {why}" for why in ("in flight", "ended", "in a fork", "too late", "another call")),
    *("report passed over", "settled too late", "listed for a try", "try under its run's approval"),
    *("actual amount", "late amount", "estimate left", "settled with other arguments"),
    *("adjusted up", "adjusted down", "adjusted by more than has succeeded"),
    *("requested", "approved", "denied", "decided the other way already", "operator's yes spent"),
    *("operator's yes given back", "lapsed: request", "lapsed: yes", "lapsed: no"),
    *("run.in_doubt", "run.conflict", "approval.requested", "limit.near", "lease swept"),
    "limit.near by an actual",
]


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_in_memory_with_every_answer_and_case_common():
    seen = play_seeds(Memory, 50_000)
    fewest = dict.fromkeys(ANSWERS, 30) | dict.fromkeys(CASES, 3)
    assert {what: seen[what] for what, times in fewest.items() if seen[what] < times} == {}


@pytest.mark.parametrize("memory_limit", MEMORY_LIMITS)
@pytest.mark.heavy
def test_on_sqlite_with_restarts(tmp_path, memory_limit):
    files = (tmp_path / f"{i}.db" for i in count())
    play_seeds(lambda retain: Stored(next(files), retain, memory_limit=memory_limit), 1000, 1000)


@pytest.mark.parametrize(("replicas", "memory_limit"), [(1, 0), (2, None), (2, 3000)])
@pytest.mark.heavy
def test_on_a_shared_store_with_restarts(shared_url, replicas, memory_limit):
    def open_system(retain):
        return Stored(shared_url, retain, replicas=replicas, memory_limit=memory_limit)

    play_seeds(open_system, 600, 2000 + (memory_limit or replicas * 100))


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    with Sidecar(state=tmp_path_factory.mktemp("model") / "state.db") as running:
        yield running


@pytest.mark.parametrize("port", PORTS)
def test_through_a_sidecar(sidecar, port):
    address = getattr(sidecar, port)
    play_seeds(lambda retain: Remote(address), 400, 3000)
