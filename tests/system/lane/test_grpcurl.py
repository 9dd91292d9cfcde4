"""A client that we did not write, against a real sidecar's fast lane."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import require
from tests.support.sidecar import PATIENCE, Sidecar
from toollatch_sidecar.service.handlers import SERVICE

PROTO = ["-import-path", Path(__file__).parents[3] / "proto", "-proto", "toollatch/v1/latch.proto"]


@pytest.fixture(scope="module")
def grpcurl():
    require(shutil.which("grpcurl"), "needs grpcurl on PATH")

    def run(method, request, proto=PROTO):
        command = ["grpcurl", "-plaintext", *proto, "-d", json.dumps(request)]
        return subprocess.run(
            [*command, sidecar.fast_address, f"{SERVICE}/{method}"],
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    with Sidecar() as sidecar:
        yield run


def test_it_works_given_the_proto(grpcurl):
    grpcurl("Register", {"manifest": "[{name: pay, rerun: disabled}, {name: look}]"})
    admitted = grpcurl("Admit", {"conversation": "c", "calls": [{"tool": "pay"}]})
    assert json.loads(admitted.stdout)["verdicts"][0]["allowed"]
    assert json.loads(grpcurl("Query", {"conversation": "c"}).stdout)["available"] == ["look"]
    failed = grpcurl("Query", {"toolset": "naïve", "conversation": "c"})
    assert "NotFound" in failed.stderr
    assert "naïve" in failed.stderr


def test_reflection_fails_at_once(grpcurl):
    assert "does not support the reflection API" in grpcurl("Query", {}, proto=[]).stderr
