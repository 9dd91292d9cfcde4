"""The hardware and the versions that the figures belong to."""

import platform
import re
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from bench.compare.lab import CORES, Missing, valkey_program
from bench.peers.empty import GO_SOURCE


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    grpc_go = re.findall(r"/grpc v(\S+)", (GO_SOURCE / "go.mod").read_text())[0]
    software = [f"Python {platform.python_version()}", f"grpcio {version('grpcio')}"]
    software += [f"grpc-go {grpc_go}"]
    with suppress(Missing):
        banner = subprocess.check_output([valkey_program(), "--version"], text=True)
        software.append(re.sub(r"(?s) server v=(\S+).*", r" \1", banner))
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(CORES)} cores, Linux, loopback TCP. {', '.join(software)}."
