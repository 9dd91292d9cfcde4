"""Serves the shop's rules on temporary state, plays some conversations, and waits for Ctrl-C."""

import re
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from os import environ
from pathlib import Path

import yaml

from examples.demo.script import play, play_the_night
from toollatch import Client

HERE = Path(__file__).parent
TOOLSET = "shop"
TOKEN = secrets.token_hex(8)  # without an operator's token, nobody can approve


def manifest(*more):
    files = HERE.with_name("shop") / "tools.yaml", HERE / "budget.yaml", *more
    shop, *others = (yaml.safe_load(file.read_bytes()) for file in files)
    return shop | {"tools": [tool for part in (shop, *others) for tool in part["tools"]]}


def serve(state):
    """On free ports, and with none of the settings of a sidecar that is in real use."""
    command = [Path(sys.executable).with_name("toollatch"), "serve", "--state", state]
    command += ["--listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"]
    settings = {name: value for name, value in environ.items() if not name.startswith("TOOLLATCH_")}
    settings["TOOLLATCH_OPERATOR_TOKEN"] = TOKEN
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
            with Client(address, toolset=TOOLSET, token=TOKEN, timeout=60) as client:
                client.register(manifest(HERE / "night.yaml"))
                play(client)
                play_the_night(client)
            print(f"The console is at http://{http}/ and the operator's token is {TOKEN}")
            print("A charge of 900 waits there for your approval.")
            print("In chat-4831, a charge timed out and was tried again under the same key.")
            options = f"--toolset {TOOLSET} --address {address}"
            print(f"Or try: TOOLLATCH_TOKEN={TOKEN} toollatch approvals {options}")
            print("Ctrl-C stops it, and removes its state.", flush=True)
            sys.stderr.writelines(sidecar.stderr)
        finally:
            sidecar.terminate()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
