"""The time of `toollatch hook`'s whole process, beside that of a Python that does nothing.

    python -m bench.hosts.hook [ROUNDS]

The sidecar has 64 tools and keeps its state in SQLite. Bytecode is cached, as after an install.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.samples import cmnd_tools, order_arguments
from tests.support.sidecar import TOOLLATCH, Sidecar


def main(rounds: int, folder: Path) -> None:
    manifest = folder / "tools.json"
    manifest.write_text(json.dumps(cmnd_tools(64)))
    env = {"HOME": str(folder), "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}

    def seconds(command: list[str], event: object) -> float:
        data = json.dumps(event).encode()
        started = time.perf_counter()
        subprocess.run(command, input=data, env=env, check=True)
        return time.perf_counter() - started

    with Sidecar(manifest, state=folder / "state.db") as sidecar:
        hook = [TOOLLATCH, "hook", "--address", sidecar.address]
        rows = {"bare Python": ([sys.executable, "-c", "pass"], {})}
        for label, size in (("150 B", 150), ("100 kB", 100_000)):
            call = {"session_id": "s", "tool_name": "tool_1", "tool_use_id": "1"}
            call |= {"tool_input": order_arguments(size)}
            rows[f"before, {label}"] = hook, call | {"hook_event_name": "PreToolUse"}
            ending = {"hook_event_name": "PostToolUse", "tool_response": "done"}
            rows[f"after, {label}"] = hook, call | ending
        times = [[seconds(*row) for row in rows.values()] for _ in range(rounds + 1)][1:]
    medians = [1000 * median(column) for column in zip(*times, strict=True)]
    for label, figure in zip(rows, medians, strict=True):
        print(f"{label:16} {figure:5.1f} ms {figure - medians[0]:+6.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if sys.argv[1:] else 50, Path(temporary))
