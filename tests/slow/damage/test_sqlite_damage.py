"""Seeded damage across the whole of a state's files: one that is audited at the start, and one
that is too large for that."""

import os

import pytest

from tests.support.damage import DAMAGE, History, damage_and_salvage
from toollatch.store.sqlite import file

TRIES = int(os.environ.get("DAMAGE_TRIES", "8"))  # in a large file; ten times that in a small one


@pytest.fixture(scope="module", params=["small", "large"])
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "small":
        return History(200).make(folder, commits=40), 10 * TRIES
    states = History(8000).make(folder, commits=1200, size=50)
    assert states["closed"][0].stat().st_size > file.AUDIT_BYTES
    return states, TRIES


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("state", "suffix"), [("closed", ""), ("crashed", ""), ("crashed", "-wal")]
)
def test_seeded_damage_is_never_read_as_history(made, tmp_path, state, suffix, damage):
    states, tries = made
    path = tmp_path / "damaged" / "state.db"
    refused = [
        damage_and_salvage(*states[state], path, suffix, damage, seed) for seed in range(tries)
    ]
    assert any(count is not None for count in refused)
    if damage.__name__ != "cut_short":
        assert all(count is None or count < 100 for count in refused)
