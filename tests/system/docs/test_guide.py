"""Follows the guide as a reader would: saves its files, makes its changes, types its commands."""

import os
import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.sidecar import PATIENCE, TOOLLATCH, Sidecar, environment, eventually
from tests.system.docs.pages import GUIDE, ROOT, blocks, each_page

DEFAULT_ADDRESS = "127.0.0.1:50051"
WAITED_FOR = re.compile(r"^grep|^toollatch describe|within two seconds")  # a log or a reload


class Reader:
    def __init__(self, stack, home):
        self.stack = stack
        self.address = DEFAULT_ADDRESS
        self.variables = {
            "PATH": f"{Path(TOOLLATCH).parent}{os.pathsep}{os.environ['PATH']}",
            "XDG_STATE_HOME": home,
        }
        self.printed = ""

    def follow(self, page):
        path = None
        found = re.findall(r"(.*?)^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        for prose, language, block in found:
            if named := re.search(r"`(\w+\.\w+)`[^`]*:\s*$", prose):
                path = Path(named[1])
            if language == "console":
                for command in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
                    self.type(*command.split("\n", 1))
            elif language == "diff":
                self.change(path, block)
            elif language != "sh":
                path.write_text(block.replace(DEFAULT_ADDRESS, self.address))

    def change(self, path, diff):
        lines = diff.replace(DEFAULT_ADDRESS, self.address).splitlines(keepends=True)
        before, after = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
        assert path.read_text().count(before) == 1
        path.write_text(path.read_text().replace(before, after))

    def serve(self, line):
        """On free ports, to which the programs that are already saved are pointed."""
        arguments = shlex.split(re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:0", line))[2:]
        sidecar = Sidecar(*arguments, state=None, env=self.variables)
        self.address = self.stack.enter_context(sidecar).address
        for program in Path().glob("*.py"):
            program.write_text(program.read_text().replace(DEFAULT_ADDRESS, self.address))

    def type(self, line, shown):
        if line.startswith("toollatch serve"):
            return self.serve(line)
        if " RUN " in line:  # the reader copies it from the last command's list
            line = line.replace("RUN", re.search(r"\b[0-9a-f]{16}-\w+", self.printed)[0])
        if line.startswith("toollatch approve ID"):
            line = line.replace("ID", self.printed.split()[0])
        expected = ".*".join(map(re.escape, shown.split("...")))
        code = int(exits[1]) if (exits := re.search(r"# exits with (\d)", line)) else 0
        runs = []

        def as_shown():
            done = subprocess.run(
                ["sh", "-c", line],
                env=environment(self.variables | {"TOOLLATCH_ADDRESS": self.address}),
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
            runs.append(done)
            complaints = re.sub(r".* tried, \d+ found\n", "", done.stderr)  # less progress
            as_meant = done.returncode == code and bool(complaints) == (code == 2)
            return as_meant and re.fullmatch(expected, done.stdout, re.S)

        if WAITED_FOR.search(line):
            eventually(as_shown, lambda: runs[-1])
        else:
            assert as_shown(), runs
        self.printed = runs[-1].stdout
        return None


@each_page(lambda page: page in GUIDE and blocks(page, "console"))
def test_a_page_works_as_it_is_written_and_keeps_to_its_folder(page, tmp_path, monkeypatch):
    folder, home = tmp_path / "folder", tmp_path / "home"
    folder.mkdir()
    monkeypatch.chdir(folder)
    with ExitStack() as stack:
        Reader(stack, home).follow(page)
    assert not home.exists()


def test_the_tutorial_runs_its_scenario_after_the_shadow_step():
    typed = "".join(blocks(ROOT / "docs/guide/tutorial.md", "console"))
    assert "$ toollatch test scenarios.yaml" in typed.split("mode: shadow")[1]


@pytest.mark.parametrize("page", GUIDE, ids=lambda page: page.name)
def test_each_page_has_an_example_that_is_run(page):
    assert blocks(page, "console") or any("\nscenarios:" in b for b in blocks(page, "yaml"))
