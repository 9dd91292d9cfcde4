"""Requests a second on --http-listen, beside the grpc.aio port of the same sidecar.

    python -m bench.over_http [SECONDS]

h2load drives both: HTTP/1.1 on 50 connections, and gRPC in whichever of two shapes is quicker.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from bench.load import sidecar as load
from bench.load.workload import SEND, Workload
from tests.support.sidecar import Sidecar
from toollatch.v1 import latch_pb2 as pb

ROUNDS = 3
CORES = sorted(os.sched_getaffinity(0))
WIDE, DEEP = ["--clients=50"], ["--clients=4", "--max-concurrent-streams=32"]


def rate(url: str, content_type: str, body: bytes, options: list[str], seconds: float) -> float:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(body)
        command = ["taskset", "--cpu-list", str(CORES[-1]), "h2load", url, f"--data={file.name}"]
        command += [f"--duration={round(seconds * 1000)}ms", "--warm-up-time=100ms"]
        command += [f"--header=content-type: {content_type}", *options]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    counts = re.search(r"(\d+) succeeded, 0 failed", report)
    data = re.search(r"\((\d+)\) data", report)
    if not (counts and data and int(data[1]) >= int(counts[1]) > 0):  # gRPC's errors have no body
        sys.exit(f"some requests failed:\n{report}")
    return int(counts[1]) / seconds


def compare(sidecar: Sidecar, name: str, request: Message, seconds: float) -> None:
    binary, document = request.SerializeToString(), MessageToDict(request)
    for call in document.get("calls", []):
        call["arguments"] = json.loads(call["arguments"])
    framed = b"\0" + len(binary).to_bytes(4, "big") + binary
    path = f"/toollatch.v1.LatchService/{name}"
    http, grpc = f"http://{sidecar.http_address}{path}", f"http://{sidecar.address}{path}"
    rows = {
        "grpc.aio, 4 x 32": (grpc, "application/grpc", framed, [*DEEP, "--header=te: trailers"]),
        "grpc.aio, 50 x 1": (grpc, "application/grpc", framed, [*WIDE, "--header=te: trailers"]),
        "HTTP, JSON": (http, "application/json", json.dumps(document).encode(), [*WIDE, "--h1"]),
        "HTTP, binary": (http, "application/proto", binary, [*WIDE, "--h1"]),
    }
    rounds = [[rate(*row, seconds) for row in rows.values()] for _ in range(ROUNDS)]
    rates = [median(column) for column in zip(*rounds, strict=True)]
    for label, figure in zip(rows, rates, strict=True):
        print(f"{name:6} {label:17} {figure:7,.0f}/s {figure / max(rates[:2]):5.2f}x")


def main(seconds: float) -> None:
    workload = Workload(tools=64, conversations=1, argument_bytes=150)
    chat = {"toolset": workload.toolset, "conversation": workload.conversation(0)}
    # h2load sends one body again and again, so the call is a dry run: judged, and not reserved.
    call = pb.Call(tool=SEND, arguments=json.dumps({"to": "someone", "text": "x" * 121}))
    os.sched_setaffinity(0, {CORES[0]})  # the sidecar inherits it
    with Sidecar("--http-listen", "127.0.0.1:0") as sidecar:
        load.register(workload, sidecar.fast_address)
        load.create_conversations(workload, sidecar.fast_address)
        compare(sidecar, "Query", pb.QueryRequest(**chat), seconds)
        compare(sidecar, "Admit", pb.AdmitRequest(**chat, calls=[call], dry_run=True), seconds)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 2)
