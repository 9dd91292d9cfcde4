"""What a state setting may be."""

import sys
from pathlib import Path

import pytest

from toollatch.engine.engine import open_engine
from toollatch.errors import FailedPrecondition, InvalidArgument

MISTAKES = [
    *("", " ", "Memory", "memory ", ":memory:", "sqlite", "redis", "$STATE", "$(STATE)", None),
    *("mysql://user:PLANTED@db/x", "sqlite:///state.db", "mongodb://db", "file:state.db"),
    *("postgres", "host=db password=PLANTED", "postgresql+psycopg://user:PLANTED@db/x"),
    *("localhost:6379", " redis://:PLANTED@db", "redis:/db", Path("redis://:PLANTED@db")),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.mark.parametrize("state", MISTAKES)
def test_a_mistake_does_not_become_a_file(state, tmp_path):
    with pytest.raises(InvalidArgument, match="the state must be memory") as raised:
        open_engine(state)
    assert "PLANTED" not in str(raised.value)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("state", "made"),
    [
        ("state.db", "state.db"),
        ("./memory", "memory"),
        (Path("memory"), "memory"),
        ("./12:00.db", "12:00.db"),
        ("~/state.db", "home/state.db"),
    ],
)
def test_a_path_becomes_a_file(state, made, tmp_path):
    open_engine(state).close()
    assert (tmp_path / made).read_bytes().startswith(b"SQLite format 3")


def test_without_redis_py_the_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("toollatch.store.redis")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(FailedPrecondition, match=r"toollatch\[redis\]"):
        open_engine("redis://")
