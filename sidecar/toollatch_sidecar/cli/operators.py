"""What the operators' commands share: the service, paging, and their options."""

import getpass
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import click
from google.protobuf.timestamp_pb2 import Timestamp

from toollatch import Client
from toollatch.bounds import MAX_HISTORY_PAGE
from toollatch.errors import InvalidArgument
from toollatch.manifest.durations import parse_duration
from toollatch_sidecar.cli.output import print_line, print_table, print_warning, wants_json
from toollatch_sidecar.cli.values import Parsed, options, text_option


def pages(
    client: Client, method: str, items: str, limit: int | None, token: str, **fields: Any
) -> Iterator[Any]:
    """The replies, until they have held `limit` items or there are no more."""
    while True:
        size = min(limit or MAX_HISTORY_PAGE, MAX_HISTORY_PAGE)
        page = client.operate(method, page_size=size, page_token=token, **fields)
        for damage in getattr(page, "damaged", ()):
            print_warning(f"{damage.id} was passed over: {damage.message}")
        yield page
        if limit is not None:
            limit -= len(getattr(page, items))
        if not (token := page.next_page_token) or limit == 0:
            return


def gather(
    client: Client, method: str, items: str, limit: int, token: str | None, **fields: Any
) -> tuple[list[Any], str]:
    """That many items, where 0 is all, and the token of the rest."""
    replies = list(pages(client, method, items, limit or None, token or "", **fields))
    return [item for page in replies for item in getattr(page, items)], replies[-1].next_page_token


def print_listing(
    what: str, headers: list[str], rows: Iterable[tuple[str, ...]], token: str
) -> None:
    if wants_json():
        return
    if rows := list(rows):
        print_table(headers, rows)
    else:
        print_line(f"No {what} found.")
    if token:
        click.echo(f"There may be more: raise --limit, or add --page-token {token}", err=True)


def _moment(text: str) -> Timestamp:
    """A time with no zone is local."""
    moment = Timestamp()
    with suppress(ValueError, OverflowError):
        moment.FromDatetime(datetime.fromisoformat(text).astimezone(UTC))
        return moment
    with suppress(ValueError, OverflowError, InvalidArgument):
        moment.FromDatetime(datetime.now(UTC) - timedelta(seconds=parse_duration(text)))
        return moment
    raise InvalidArgument("write an age such as 90m or 2d, or a time such as 2027-01-31T09:00Z")


def _login_name() -> str:
    with suppress(KeyError, OSError):  # a container's user may have none
        return getpass.getuser()
    return ""


by_option = click.option(
    "--by", default=_login_name, show_default="your login name", help="Who does it, for the record."
)
paging_options = options(
    click.option(
        "--limit", type=click.IntRange(min=0), default=50, help="The most to list; 0 for all."
    ),
    text_option("--page-token", help="Go on from where an earlier listing ended."),
)
time_options = options(
    click.option(
        "--since",
        type=Parsed("time", _moment),
        help="Only from this time on: an age such as 2h, or a date or time in ISO 8601.",
    ),
    click.option("--until", type=Parsed("time", _moment), help="Only before this time."),
)
