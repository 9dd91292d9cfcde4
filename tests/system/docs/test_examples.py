"""The README's and the manual's examples work as they are written."""

import shlex
import subprocess
import sys

import pytest

from tests.support.sidecar import PATIENCE, Sidecar, environment, toollatch
from tests.system.docs.pages import README, ROOT, blocks, each_page
from toollatch.manifest import load


def manifests(page):
    """Scenario files, which hold rules too, are run by the authoring tests."""
    return [b for b in blocks(page, "yaml") if "tools:" in b and "scenarios:" not in b]


@pytest.fixture(scope="module")
def sidecar():
    """What `make run` serves, on a free port."""
    with Sidecar(ROOT / "examples/cmnd/tools.json") as running:
        yield running


@each_page(lambda page: blocks(page, "python"))
def test_python_runs_and_the_readme_shows_what_it_prints(page, sidecar, tmp_path):
    program = "\n".join(blocks(page, "python")).replace("127.0.0.1:50051", sidecar.address)
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    if page == README:
        assert done.stdout == "".join(blocks(README, "text"))


def test_the_readme_commands_do_the_same_on_a_second_try(sidecar):
    [session] = blocks(README, "console")
    for line in session.splitlines() * 2:
        prompt, program, *arguments = shlex.split(line, comments=True)
        assert (prompt, program) == ("$", "toollatch")
        done = toollatch(*arguments, env={"TOOLLATCH_ADDRESS": sidecar.address})
        assert done.returncode == (1 if "exits with 1" in line else 0), done.stderr


@each_page(manifests)
def test_manifests_are_valid(page):
    for text in manifests(page):
        assert load(text).rules.tools
