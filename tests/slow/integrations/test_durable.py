"""Pydantic AI under DBOS, whose worker is killed and started again."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sidecar import PATIENCE
from toollatch import Latch

WORKER = Path(__file__).with_name("dbos_worker.py")
TOOLS = [{"name": "pay", "rerun": "disabled"}, {"name": "receipt", "prerequisites": ["pay"]}]


@pytest.fixture
def work(tmp_path):
    Latch(TOOLS, state=tmp_path / "latch.db").close()

    def work(guard, dies="never"):
        command = [sys.executable, WORKER, tmp_path, guard, dies]
        done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
        assert done.returncode == (0 if dies == "never" else 9), done.stderr
        return done.stdout.splitlines()

    return work


def test_the_adapter_refuses_to_run_in_a_workflow(work):
    [error] = work("adapter")
    assert "guard each tool inside its own step" in error


@pytest.mark.parametrize(
    ("dies", "printed"),
    [
        ("within pay", ["pay", "done"]),  # nobody knows that it was paid
        ("after pay", ["pay", "receipt", "done"]),
        ("before receipt", ["pay", "receipt", "done"]),
    ],
)
def test_a_guard_inside_a_step_pays_once(work, tmp_path, dies, printed):
    assert work("step", dies) + work("step") == printed
    with Latch(state=tmp_path / "latch.db") as latch:
        assert [run.tool for run in latch.conversation("c").history()] == printed[:-1]
