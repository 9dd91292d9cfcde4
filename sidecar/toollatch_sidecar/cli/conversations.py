import click

from toollatch import Client
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.entries import iso_time, local_time
from toollatch_sidecar.cli.operators import gather, paging_options, print_listing
from toollatch_sidecar.cli.output import json_option, print_json


@click.command("conversations")
@click.argument("prefix", default="")
@paging_options
@json_option
@with_client
def command(client: Client, prefix: str, limit: int, page_token: str | None, as_json: bool) -> None:
    """List conversations, the latest first.

    With PREFIX, list those whose ids start so, by id.
    """
    found, token = gather(
        client, "ListConversations", "conversations", limit, page_token, prefix=prefix
    )
    if as_json:
        print_json({"conversations": list(map(_document, found)), "next_page_token": token})
    else:
        headers = ["Conversation", "Last written", "Runs", "In doubt", "Refusals", ""]
        print_listing("conversations", headers, list(map(_row, found)), token)


def _document(listed: pb.ConversationSummary) -> dict[str, object]:
    fields = {field.name: getattr(listed, field.name) for field in listed.DESCRIPTOR.fields}
    return fields | {"changed": iso_time(listed.changed)}


def _row(listed: pb.ConversationSummary) -> tuple[str, ...]:
    numbers = map(str, (listed.runs, listed.doubtful, listed.refusals))
    remark = "deleted" if listed.deleted else listed.damage
    return listed.id, local_time(listed.changed), *numbers, remark
