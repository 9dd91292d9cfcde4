"""Admit + Record pairs a second on PostgreSQL: a sidecar, and a SQL function called once a request.

Both use one server with default settings, and a native caller: pgbench with prepared statements for
the function. Every process may use every core. The function's best row counts.
"""

import re
import subprocess
from contextlib import closing
from pathlib import Path

import click
import psycopg

from bench.load import sidecar
from bench.load.generator import Generator
from bench.load.script import SERIAL_BLANK, Mix
from bench.load.workload import SEND, Workload
from tests.support.postgres_server import INITDB, PostgresServer
from tests.support.sidecar import Sidecar

SHAPES = {"50 x 1": (50, 1, 1), "4 x 32": (4, 32, 1), "batches of 64": (4, 2, 64)}
CONNECTIONS = (8, 24, 50)


def fill_peer(url, workload):
    with psycopg.connect(url, autocommit=True) as database, database.cursor() as cursor:
        cursor.execute(Path(__file__).with_name("peer.sql").read_text())
        tools = [(tool.name, list(tool.prerequisites), tool.rerun) for tool in workload.tools]
        cursor.executemany("INSERT INTO tools VALUES (%s, %s, %s)", tools)
        with cursor.copy("COPY runs (conversation, tool, arguments, outcome) FROM STDIN") as copy:
            for number in range(workload.conversations):
                history = workload.histories[number % len(workload.histories)]
                for run, (tool, _) in enumerate(history):
                    copy.write_row((f"chat-{number}", tool, f"{run:032x}", "S"))


def peer_rate(url, workload, connections, seconds):
    before, after = workload.arguments_template.split(SERIAL_BLANK)
    script = f"""
        \\set chat random(0, {workload.conversations - 1})
        \\set serial random(1, 999999999999999)
        SELECT admit('chat-' || :chat, '{SEND}',
            ('{before}' || :serial || '{after}')::jsonb, :serial) run \\gset
        SELECT record_outcome(:run, 'S');
    """
    command = [Path(INITDB).resolve().with_name("pgbench"), "-n", "-M", "prepared", "-f", "-"]
    command += ["-c", str(connections), "-T", str(seconds), url]
    report = subprocess.check_output(command, input=script, text=True)
    return float(re.search(r"tps = ([\d.]+)", report)[1])


def sidecar_rate(address, workload, shape, seconds):
    connections, depth, batch = shape
    links = [sidecar.link(address) for _ in range(connections)]
    with closing(Generator(sidecar.script(workload), links, depth, batch)) as generator:
        result = generator.run(seconds, Mix(pairs=1))
    return result.steps / result.seconds


@click.command(help=__doc__)
@click.option("--conversations", default=100_000)
@click.option("--seconds", default=10, help="For each row.")
def main(conversations, seconds):
    workload = Workload(conversations=conversations)
    with PostgresServer() as server, Sidecar(state=server.url) as serving:
        fill_peer(server.url, workload)
        sidecar.register(workload, serving.fast_address)
        sidecar.create_conversations(workload, serving.fast_address)
        server.sql("VACUUM ANALYZE")
        rates = {count: peer_rate(server.url, workload, count, seconds) for count in CONNECTIONS}
        for count, rate in rates.items():
            print(f"SQL function, {count:2} connections {rate:8,.0f} pairs a second")
        for name, shape in SHAPES.items():
            rate = sidecar_rate(serving.fast_address, workload, shape, seconds)
            print(f"toollatch, {name:17} {rate:8,.0f}  {rate / max(rates.values()):.1f}x")


if __name__ == "__main__":
    main()
