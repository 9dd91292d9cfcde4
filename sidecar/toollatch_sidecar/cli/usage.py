from decimal import Decimal

import click

from toollatch import Client
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.entries import document, local_time
from toollatch_sidecar.cli.operators import by_option, gather, paging_options, print_listing
from toollatch_sidecar.cli.output import print_json, print_line, print_warning
from toollatch_sidecar.cli.values import text_option


@client_command
@click.argument("name", metavar="[TOOL.LIMIT]", default="")
@click.argument("values", metavar="[VALUE]...", nargs=-1)
@text_option("--conversation", help="Whose count, for a limit with conversation scope.")
@text_option("--count", help="In place of the values: a count's id, from a list.")
@click.option("--free", is_flag=True, help="Empty the count. It needs --note.")
@text_option("--adjust", metavar="AMOUNT", help="Add this much, such as -12.5. It needs --note.")
@text_option("--note", help="Why it is changed, for the record.")
@text_option("--seen", metavar="AMOUNT", help="Change it only if it still holds this much.")
@by_option
@paging_options
def usage(
    client: Client,
    name: str,
    values: tuple[str, ...],
    conversation: str | None,
    count: str | None,
    free: bool,
    adjust: str | None,
    note: str | None,
    seen: str | None,
    by: str,
    limit: int,
    page_token: str | None,
) -> None:
    """Show what is used of a limit, or free or correct it.

    Give a VALUE for each of the limit's `per` expressions. Without them, it lists the toolset's
    counts that are in use.
    """
    if free + bool(adjust) != bool(note) or (seen and not note):
        raise click.UsageError("Give --note, and any --seen, with either --free or --adjust.")
    key = pb.CountKey(limit=name, per=values, id=count, conversation=conversation)
    if note:
        freed = client.operate("Free", count=key, by=by, note=note, seen=seen, adjust=adjust).freed
        print_json({"freed": _document(freed)})
        if adjust:
            print_line(f"Adjusted {name} by {adjust}, from {freed.used}")
        elif freed.damage:
            print_line(f"Emptied a count of {name} that could not be read")
        elif freed.used == "0":
            print_line(f"Nothing was freed: that count of {name} is not in use")
        else:
            print_line(f"Freed {freed.used} of {name}")
        return
    found, token = gather(client, "Usage", "counts", limit, page_token, count=key)
    if values and not any(use.used != "0" or use.damage or _last_free(use) for use in found):
        print_warning("there is no count for that exact value: capitals and spaces matter")
    print_json({"counts": map(_document, found), "next_page_token": token})
    headers = ["Limit", "Used", "Max", "Count", "Used in", "Last freed"]
    found.sort(key=lambda use: (use.limit, -Decimal(use.used)))
    print_listing("counts in use", headers, map(_row, found), token)


def _row(use: pb.CountUse) -> tuple[str, ...]:
    amounts = use.damage or use.used, use.known_max or (use.max and f"varies with {use.max}")
    return use.limit, *amounts, use.id, use.example.conversation, _last_free(use)


def _last_free(use: pb.CountUse) -> str:
    time, free = local_time(use.last_free.time), use.last_free.free
    amount = f"adjusted by {free.amount}" if free.adjusted else free.amount
    return free.limit and f"{amount} on {time} by {free.by or 'an operator'}: {free.note}"


def _document(use: pb.CountUse) -> dict[str, object]:
    return {
        "limit": use.limit,
        "count": use.id,
        "used": None if use.damage else use.used,
        "max": use.max,
        "used_in": use.example.conversation,
        "damage": use.damage,
        "last_free": document(use.last_free) if use.HasField("last_free") else None,
    }
