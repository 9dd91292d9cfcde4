"""Serves the shop's rules on temporary state, plays some conversations, and waits for Ctrl-C."""

import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from os import environ
from pathlib import Path

import yaml

from examples.demo.script import play
from toollatch import Client

HERE = Path(__file__).parent
TOOLSET = "shop"


def manifest():
    files = HERE.with_name("shop") / "tools.yaml", HERE / "budget.yaml"
    shop, budget = (yaml.safe_load(file.read_bytes()) for file in files)
    return shop | {"tools": shop["tools"] + budget["tools"]}


def serve(state):
    """On free ports, and with none of the settings of a sidecar that is in real use."""
    command = [Path(sys.executable).with_name("toollatch"), "serve", "--state", state]
    command += ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
    settings = {name: value for name, value in environ.items() if not name.startswith("TOOLLATCH_")}
    return subprocess.Popen(command, env=settings, stderr=subprocess.PIPE, text=True)


def addresses(sidecar):
    log = ""
    for line in sidecar.stderr:
        log += line
        if found := re.search(r'HTTP is on ([^\s"]+).*Serving on ([^\s"]+)', log, re.DOTALL):
            return found.groups()
    sys.exit(f"The sidecar did not start:\n{log}")


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, serve(Path(folder, "state.db")) as sidecar:
        try:
            http, address = addresses(sidecar)
            with Client(address, toolset=TOOLSET, timeout=60) as client:
                client.register(manifest())
                play(client)
            print(f"The console is at http://{http}/")
            print(
                f"Or try: toollatch runs --outcome unknown --toolset {TOOLSET} --address {address}"
            )
            print("Ctrl-C stops it, and removes its state.", flush=True)
            sys.stderr.writelines(sidecar.stderr)
        finally:
            sidecar.terminate()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
