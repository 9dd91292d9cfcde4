"""Chooses the transport of the clients that a test makes."""

from contextlib import nullcontext
from unittest.mock import patch

from tests.support.needs import require
from toollatch.codec._http2 import library_missing

TRANSPORTS = ["grpcio", "native"]


def using(transport):
    if transport == "grpcio":
        return patch("toollatch.client.base.library_missing", lambda: "as on a machine without it")
    require(library_missing() is None, library_missing())
    return nullcontext()
