"""A workload on a gRPC server whose handler is empty: the same requests, and empty answers."""

from dataclasses import replace
from pathlib import Path

from bench.load import sidecar
from bench.load.script import Script, WrongAnswer
from bench.load.workload import Workload

GO_SOURCE = Path(__file__).with_name("empty_go")


def script(workload: Workload) -> Script:
    def check_query(history: int, answer: bytes) -> None:
        if answer:
            raise WrongAnswer(f"an empty handler answered {answer!r}")

    return replace(sidecar.script(workload), check_query=check_query)
