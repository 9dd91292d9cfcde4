"""The commands that list and decide the calls that wait for an operator."""

import click
from msgspec import to_builtins

from toollatch import Client
from toollatch.api.operator import waiting_calls
from toollatch.rules import SHOWN_CONTEXT
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.entries import local_time
from toollatch_sidecar.cli.operators import by_option
from toollatch_sidecar.cli.output import print_json, print_line
from toollatch_sidecar.cli.values import text_option


@client_command
def approvals(client: Client) -> None:
    """List the calls that wait for an operator, with all of their arguments."""
    pages = list(client._pages("ListApprovals", None))
    waiting = [request for page in pages for request in page.approvals]
    print_json({"approvals": (to_builtins(one) for page in pages for one in waiting_calls(page))})
    for request in waiting:
        _print_request(request)
    print_line(f"{len(waiting):,} waiting")


def _print_request(request: pb.Approval) -> None:
    print_line(request.id, color="yellow")
    print_line(f"  {request.tool} in {request.conversation}, under {request.rule}")
    print_line(f"  asked {local_time(request.made)}, lapses {local_time(request.lapses)}")
    for value in request.shown:
        if value.name.startswith(SHOWN_CONTEXT):
            print_line(f"  with {value.name} = {value.value}")
    for argument in request.arguments:
        print_line(f"    {argument.name} = {argument.value}")
    print_line()


@client_command
@click.argument("id")
@text_option("--note", help="Why, for the record.")
@by_option
def approve(client: Client, id: str, note: str | None, by: str) -> None:
    """Let a waiting call run once.

    It is judged afresh when its agent makes it again. The first decision is final.
    """
    client.operate("Decide", approval=id, approved=True, by=by, note=note)
    print_json({"approval": id, "approved": True})
    print_line(f"Approved {id}")


@client_command
@click.argument("id")
@text_option("--note", required=True, help="Why. The model is told it.")
@by_option
def deny(client: Client, id: str, note: str, by: str) -> None:
    """Refuse a waiting call. The first decision is final."""
    client.operate("Decide", approval=id, approved=False, by=by, note=note)
    print_json({"approval": id, "approved": False})
    print_line(f"Denied {id}")
