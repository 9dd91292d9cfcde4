"""Each command as a whole process, from start to exit."""

import json
import subprocess
import sys
from itertools import count

from bench.samples import cmnd_tools, order_arguments
from bench.sweep.requests import FREE, KEYED, TOOLS, new_chat, registered
from bench.sweep.timing import median_seconds
from tests.support.sidecar import Sidecar, toollatch


def python_seconds(code):
    return median_seconds(lambda: subprocess.run([sys.executable, "-c", code], check=True))


class Commands:
    """Those that need a sidecar talk to the one that `client` does."""

    def __init__(self, folder, address, client):
        self.folder = folder
        self.address = address
        self.client = client
        self.numbers = count()

    def seconds(self, arguments):
        """`arguments` makes them afresh for each run."""

        def run(arguments):
            done = toollatch(*arguments, env={"TOOLLATCH_ADDRESS": self.address})
            assert done.returncode == 0, done.stdout + done.stderr

        return median_seconds(run, arguments)

    def file(self, text, suffix=".json"):
        path = self.folder / f"{next(self.numbers)}{suffix}"
        path.write_text(text)
        return path

    def manifest(self, tools=TOOLS):
        return self.file(json.dumps(cmnd_tools(tools)))

    def serve(self, tools):
        """Until it serves."""
        sidecars = []

        def next_sidecar():
            if sidecars:
                sidecars.pop().stop()
            sidecars.append(Sidecar(self.manifest(tools), state=self.folder / "serve.db"))
            return sidecars[0]

        try:
            return median_seconds(Sidecar.start, next_sidecar)
        finally:
            sidecars.pop().stop()

    def test(self, scenarios):
        steps = [{"call": KEYED, "arguments": {"n": n}} for n in range(10)]
        document = {
            "manifest": self.manifest().name,
            "scenarios": [{"name": f"scenario {i}", "steps": steps} for i in range(scenarios)],
        }
        path = self.file(json.dumps(document), ".yaml")
        return self.seconds(lambda: ["test", path])

    def replay(self, conversations):
        calls = [
            {"tool": KEYED, "arguments": json.dumps(order_arguments(150, n)), "ok": True, "turn": n}
            for n in range(10)
        ]
        traces = self.file(f"{json.dumps({'id': 'chat', 'calls': calls})}\n" * conversations)
        return self.seconds(lambda: ["replay", self.manifest(), traces])

    def on_manifest(self, *command):
        return lambda tools: self.seconds(lambda: [*command, self.manifest(tools)])

    def on_toolset(self, *command):
        return lambda tools: self.seconds(
            lambda: [*command, "--toolset", registered(self.client, tools)]
        )

    def on_call(self, command):
        return lambda size: self.seconds(
            lambda: [command, "chat", FREE, json.dumps(order_arguments(size))]
        )

    def on_chat(self, command, *options):
        return lambda runs: self.seconds(
            lambda: [command, new_chat(self.client, runs).id, *options]
        )

    def all(self):
        """A name, what times it, and the usual size with its unit. Some have no size."""
        return [
            ("python alone", lambda: python_seconds("pass"), None, ""),
            ("import toollatch", lambda: python_seconds("import toollatch"), None, ""),
            ("toollatch health", lambda: self.seconds(lambda: ["health"]), None, ""),
            ("toollatch schema", lambda: self.seconds(lambda: ["schema"]), None, ""),
            ("toollatch serve", self.serve, TOOLS, "tools"),
            ("toollatch check", self.on_manifest("check"), TOOLS, "tools"),
            ("toollatch graph", self.on_manifest("graph"), TOOLS, "tools"),
            ("toollatch test", self.test, 20, "scenarios"),
            ("toollatch replay", self.replay, 1000, "chats"),
            ("toollatch register", self.on_manifest("register", "--toolset=x"), TOOLS, "tools"),
            ("toollatch describe", self.on_toolset("describe"), TOOLS, "tools"),
            ("toollatch query", self.on_toolset("query", "chat"), TOOLS, "tools"),
            ("toollatch admit", self.on_call("admit"), 150, "bytes"),
            ("toollatch record", self.on_call("record"), 150, "bytes"),
            ("toollatch history", self.on_chat("history"), 20, "runs"),
            ("toollatch reset", self.on_chat("reset", "--all"), 20, "runs"),
            ("toollatch delete", self.on_chat("delete"), 20, "runs"),
        ]
