"""A probe runs this often, so it loads neither the client nor protobuf."""

import click
import grpc

from toollatch.client.endpoint import Endpoint
from toollatch.client.tls import TLS
from toollatch.codec.paths import HEALTH_CHECK, SERVING
from toollatch.errors import Unavailable
from toollatch_sidecar.cli.connection import with_endpoint
from toollatch_sidecar.cli.exits import UNAVAILABLE
from toollatch_sidecar.cli.output import json_option, print_json, print_line


@click.command
@click.option("--live", is_flag=True, help="Exit with 0 on any answer, for a liveness probe.")
@json_option
@with_endpoint
def health(address: str, timeout: float, tls: TLS | None, live: bool) -> None:
    """Exit with 0 if the sidecar is serving, and 3 if not."""
    with Endpoint(address, None, tls, insecure=False).open(grpc) as channel:
        try:
            serving = channel.unary_unary(HEALTH_CHECK)(b"", timeout) == SERVING
        except grpc.RpcError as error:
            raise Unavailable(f"no answer from toollatch at {address}: {error.details()}") from None
    print_json({"serving": serving})
    print_line("SERVING" if serving else "NOT_SERVING")
    if not (serving or live):
        raise SystemExit(UNAVAILABLE)
