"""The time that `toollatch mcp` adds to a tool call, beside what FastMCP's proxy adds.

    python -m bench.hosts.proxy FASTMCP_PYTHON [CALLS]

The official client makes one call at a time, on stdio, with 150 bytes of arguments. toollatch
admits and records each, under a rule that compares arguments. FastMCP only passes it on.
"""

import asyncio
import json
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from mcp import Client, StdioServerParameters

from bench.samples import cmnd_tools, order_arguments
from tests.support.sidecar import TOOLLATCH, Sidecar

HERE = Path(__file__).parent
SERVER = [sys.executable, str(HERE / "shop.py")]
WARM_UP = 20


async def compare(commands: dict[str, list[str]], mode: str, calls: int) -> None:
    times: dict[str, list[float]] = {label: [] for label in commands}
    async with AsyncExitStack() as held:
        clients = {}
        for label, (program, *arguments) in commands.items():
            env = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
            target = StdioServerParameters(command=program, args=arguments, env=env)
            clients[label] = await held.enter_async_context(Client(target, mode=mode))
            await clients[label].list_tools()
        for order in range(WARM_UP + calls):
            arguments = order_arguments(150, order)
            for label, client in clients.items():
                started = time.perf_counter()
                result = await client.call_tool("tool_2", arguments)
                times[label].append(time.perf_counter() - started)
                assert result.structured_content == {"result": arguments["order_id"]}, result
    medians = {label: 1000 * median(each[WARM_UP:]) for label, each in times.items()}
    for label, figure in medians.items():
        added = figure - medians["no proxy"]
        share = added / (medians["FastMCP"] - medians["no proxy"])
        print(f"{mode:6} {label:28} {figure:5.2f} ms {added:+6.2f} ms {share:5.2f}x", flush=True)


def main(fastmcp_python: str, calls: int, folder: Path) -> None:
    manifest = folder / "tools.json"
    manifest.write_text(json.dumps(cmnd_tools(64)))
    with Sidecar(manifest, state=folder / "sidecar.db") as durable, Sidecar(manifest) as forgetful:
        for mode in ("auto", "legacy"):
            proxy = [TOOLLATCH, "mcp", "--conversation", mode]
            embedded = [*proxy, "--manifest", str(manifest), "--state"]
            fronts = {
                "no proxy": [],
                "FastMCP": [fastmcp_python, str(HERE / "fastmcp_proxy.py"), mode],
                "toollatch, sidecar on SQLite": [*proxy, "--address", durable.address, "--"],
                "toollatch, sidecar in memory": [*proxy, "--address", forgetful.address, "--"],
                "toollatch, own SQLite": [*embedded, str(folder / "own.db"), "--"],
                "toollatch, own memory": [*embedded, "memory", "--"],
            }
            commands = {label: [*front, *SERVER] for label, front in fronts.items()}
            asyncio.run(compare(commands, mode, calls))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1000, Path(temporary))
