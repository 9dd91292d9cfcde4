"""backup, verify, restore and salvage, as an operator runs them."""

import json

import pytest
from click.testing import CliRunner

from tests.support.sidecar import PATIENCE, Sidecar
from tests.support.spoil import spoil_subject
from toollatch import Client, Latch
from toollatch.errors import DataLoss
from toollatch_sidecar.cli import progress
from toollatch_sidecar.cli.group import group

TOOLS = [{"name": "pay", "rerun": "disabled"}]


def run(*words, code=0):
    result = CliRunner().invoke(group, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


def test_a_backup_of_a_running_sidecar_is_restored(path, tmp_path):
    backup = tmp_path / "backup.db"
    with Sidecar(state=path) as sidecar, Client(sidecar.address, timeout=PATIENCE) as client:
        client.register(TOOLS)
        assert client.conversation("before").admit("pay")
        assert "Conversations: 1." in run("backup", backup, "--state", path).stdout
        assert client.conversation("after").admit("pay")
        assert json.loads(run("verify", "--state", path, "--json").stdout)["conversations"] == 2
        assert "in use" in run("restore", backup, "--state", path, code=2).stderr
    assert "is whole" in run("verify", backup).stdout
    said = run("restore", backup, "--state", path).stdout
    assert "Lost: the writes from 20" in said
    for state, forgotten in [(path, True), (said.split("kept as ")[1].strip(), False)]:
        with Latch(state=state) as latch:
            assert not latch.conversation("before").admit("pay")
            assert latch.conversation("after").admit("pay").allowed == forgotten


def test_after_a_salvage_the_rest_serves_and_the_damaged_waits_to_be_deleted(path, monkeypatch):
    with Latch(TOOLS, state=path) as latch:
        for name in ("damaged\x1b", "whole"):
            latch.conversation(name).admit("pay")
    spoil_subject(path, "default", "damaged\x1b")
    monkeypatch.setenv("TOOLLATCH_STATE", str(path))
    assert "toollatch salvage" in run("verify", code=1).stderr
    assert json.loads(run("verify", "--json", code=1).stdout)["whole"] is False
    said = run("salvage").stdout
    assert "Refused until deleted" in said and "\x1b" not in said
    assert json.loads(run("verify", "--json").stdout)["refused"] == [
        {"kind": "conversation", "toolset": "default", "id": "damaged\x1b"}
    ]
    with Latch(state=path) as latch:
        assert not latch.conversation("whole").admit("pay")
        with pytest.raises(DataLoss, match="could not vouch"):
            latch.conversation("damaged\x1b").admit("pay")
        latch.conversation("damaged\x1b").delete()
        assert latch.conversation("damaged\x1b").admit("pay")


def test_a_long_job_shows_its_progress_and_the_default_state_is_serves(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    assert "there is no state file" in run("verify", code=2).stderr
    Latch(TOOLS, state=tmp_path / "toollatch/state.db").close()
    assert "Verifying: " in run("verify").stderr


@pytest.mark.parametrize(
    "words",
    [
        ("salvage", "--state", "memory"),
        ("salvage", "--state", "redis://:secret@host"),
        ("verify", "--state", "host=db password=secret"),
        *((command, "redis://:secret@host") for command in ("verify", "backup", "restore")),
    ],
)
def test_another_kind_of_store_is_refused_without_being_quoted(words):
    said = run(*words, code=2).stderr
    assert "SQLite" in said and "secret" not in said
