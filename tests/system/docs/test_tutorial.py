"""Follows the tutorial as a reader would: saves its files, makes its changes, runs its commands."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.sidecar import PATIENCE, TOOLLATCH, Sidecar, environment, eventually

PAGE = Path(__file__).parents[3] / "docs/guide/tutorial.md"
PROGRAMS = {"python": sys.executable, "toollatch": TOOLLATCH, "grep": "grep"}
WAITED_FOR = ("grep", "toollatch describe")  # the log and a reload come a moment later


class Reader:
    def __init__(self, stack):
        self.stack = stack
        self.address = "127.0.0.1:0"
        self.commands = []

    def change(self, path, diff):
        lines = diff.replace("127.0.0.1:50051", self.address).splitlines(keepends=True)
        before, after = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
        assert path.read_text().count(before) == 1
        path.write_text(path.read_text().replace(before, after))

    def type(self, line, shown):
        self.commands.append(line.split()[1])
        program, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "serve":
            self.address = self.stack.enter_context(Sidecar(*arguments[1:])).address
            return
        expected = ".*".join(map(re.escape, shown.split("...")))
        runs = []

        def as_shown():
            done = subprocess.run(
                [PROGRAMS[program], *arguments],
                env=environment({"TOOLLATCH_ADDRESS": self.address}),
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
            runs.append(done)
            succeeded = done.returncode == ("exits with 1" in line) and not done.stderr
            return succeeded and re.fullmatch(expected, done.stdout, re.S)

        if line.startswith(WAITED_FOR):
            eventually(as_shown, lambda: runs[-1])
        else:
            assert as_shown(), runs


def test_the_tutorial_works_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        reader, path = Reader(stack), None
        blocks = re.findall(r"(.*?)^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M)
        for prose, language, block in blocks:
            if named := re.search(r"`(\w+\.\w+)`[^`]*:\s*$", prose):
                path = tmp_path / named[1]
            if language == "console":
                for command in re.split(r"^\$ ", block, flags=re.M)[1:]:
                    reader.type(*command.split("\n", 1))
            elif language == "diff":
                reader.change(path, block)
            else:
                path.write_text(block)
    assert {"check", "test", "replay", "serve", "agent.py"} <= set(reader.commands)
