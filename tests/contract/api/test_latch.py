"""What only the embedded Latch has."""

import subprocess
import sys

import pytest

import toollatch
from toollatch import Call, Latch, LatchError, ManifestError, Reason


def python(script, *args):
    done = subprocess.run(
        [sys.executable, "-c", script, *map(str, args)], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_state_has_no_default(tools):
    with pytest.raises(TypeError, match="state"):
        Latch(tools)


def test_a_file_keeps_rules_and_history(tools, tmp_path):
    with Latch(tools, state=tmp_path / "state.db", toolset="shop") as latch:
        latch.conversation("chat").record(Call("pay"))
    with Latch(state=str(tmp_path / "state.db"), toolset="shop") as latch:
        assert latch.conversation("chat").admit("pay").reason == Reason.RUN_LIMIT


def test_bad_rules_make_no_file(tmp_path):
    with pytest.raises(ManifestError):
        Latch([], state=tmp_path / "state.db")
    assert list(tmp_path.iterdir()) == []


def test_warnings_about_the_first_tools_are_logged(caplog):
    Latch([{"name": "twice"}, {"name": "twice"}], state="memory").close()
    assert "twice" in caplog.text


@pytest.mark.parametrize("state", ["memory", "state.db"])
def test_retain_forgets_by_the_given_clock(tools, tmp_path, monkeypatch, state):
    monkeypatch.chdir(tmp_path)
    now = 1_000_000
    with Latch(tools, state=state, retain="1h", clock=lambda: now) as latch:
        chat = latch.conversation("chat")
        chat.record(Call("pay"))
        now += 3599
        assert [run.age for run in chat.history()] == [3599]
        now += 2
        assert chat.admit("pay")


@pytest.mark.parametrize("state", ["memory", "state.db"])
def test_a_closed_latch_says_no_more(tools, tmp_path, monkeypatch, state):
    monkeypatch.chdir(tmp_path)
    with Latch(tools, state=state) as latch:
        chat = latch.conversation("chat")
    latch.close()
    with pytest.raises(LatchError, match="closed"):
        chat.admit("pay")


def test_a_forked_child_cannot_say_yes_from_its_parents_file(tmp_path):
    script = """
import os, sys
from toollatch import Call, Latch, LatchError

latch = Latch([{"name": "pay", "rerun": "disabled"}, {"name": "look"}], state=sys.argv[1])
chat = latch.conversation("chat")
chat.record(Call("look"))
if os.fork() == 0:
    try:
        print(chat.admit("pay").allowed, flush=True)
    except LatchError:
        print("error", flush=True)
    latch.close()
    os._exit(0)
os.wait()
print(chat.admit("pay").allowed)
"""
    assert python(script, tmp_path / "state.db") == ["error", "True"]


def test_heavy_modules_load_only_when_they_are_needed():
    script = """
import sys, toollatch

toollatch.Latch([{"name": "a"}], state="memory").conversation("chat").query()
print(*{"asyncio", "google.protobuf", "grpc", "redis", "yaml"} & set(sys.modules))
"""
    assert python(script) == []


def test_every_exported_name_exists():
    assert [name for name in toollatch.__all__ if not hasattr(toollatch, name)] == []
    assert not hasattr(toollatch, "Clinet")
