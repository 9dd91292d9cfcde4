"""The commands that find runs, refusals and conversations."""

from typing import Any

import click

from toollatch import Client, Outcome, Reason
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.entries import document, flattened, local_time, outcome_name
from toollatch_sidecar.cli.operators import gather, paging_options, print_listing, time_options
from toollatch_sidecar.cli.output import print_json
from toollatch_sidecar.cli.values import options, text_option

_OUTCOMES = {outcome.name.lower(): outcome for outcome in Outcome}

_search_options = options(
    text_option("--tool", help="Only calls of this tool or group."),
    text_option(
        "--shown", multiple=True, metavar="[NAME=]VALUE", help="Only calls that show this value."
    ),
    text_option("--conversation", help="Only this conversation's."),
    time_options,
    paging_options,
)


@client_command
@click.option(
    "--outcome",
    type=click.Choice([*_OUTCOMES, "pending"], case_sensitive=False),
    help="A pending run whose lease has passed is unknown.",
)
@text_option("--key", help="Only the run with this idempotency key.")
@_search_options
def runs(
    client: Client, outcome: str | None, limit: int, page_token: str | None, **wanted: Any
) -> None:
    """Find runs across conversations.

    The latest conversation comes first; for unknown or pending runs, the one that has waited
    longest.
    """
    wanted |= {"outcome": _OUTCOMES.get(outcome or ""), "pending": outcome == "pending"}
    wanted["selection"] = pb.SELECTION_RUNS
    found, token = gather(client, "Search", "entries", limit, page_token, filter=wanted)
    # A search of very many conversations may give one again, if it was written meanwhile.
    found = list({(entry.conversation, entry.run.id): entry for entry in found}.values())
    print_json({"runs": map(document, found), "next_page_token": token})
    headers = ["Conversation", "Run", "Tool", "Outcome", "Started", "Details"]
    print_listing("runs", headers, map(_run_row, found), token)


def _run_row(entry: pb.Entry) -> tuple[str, ...]:
    run, started = entry.run, local_time(entry.time)
    return entry.conversation, run.id, run.tool, outcome_name(run), started, _details(entry)


@client_command
@click.option("--reason", type=click.Choice(Reason, case_sensitive=False))
@text_option("--rule", help="Only calls that broke this rule, such as pay.prerequisites.")
@_search_options
def refusals(client: Client, limit: int, page_token: str | None, **wanted: Any) -> None:
    """Find the calls that broke a rule, the latest conversation first."""
    wanted["selection"] = pb.SELECTION_BROKEN_RULES
    found, token = gather(client, "Search", "entries", limit, page_token, filter=wanted)
    print_json({"refusals": map(document, found), "next_page_token": token})
    headers = ["Conversation", "Tool", "Reason", "Rule", "Time", "Details"]
    print_listing("refusals", headers, map(_refusal_row, found), token)


def _refusal_row(entry: pb.Entry) -> tuple[str, ...]:
    broken = entry.run.violation if entry.HasField("run") else entry.refusal
    reason, time = Reason(broken.reason).name, local_time(entry.time)
    return entry.conversation, broken.tool, reason, broken.rule, time, _details(entry)


def _details(entry: pb.Entry) -> str:
    """Of a run or a refusal. The other of the two is empty, and so adds nothing."""
    run, refusal, how = entry.run, entry.refusal, entry.run.resolution
    excess = run.violation.excess if entry.HasField("run") else refusal.excess
    most = excess.max and f" of {excess.max}"
    details = [
        *(f"{argument.name}={argument.value}" for argument in run.shown or refusal.shown),
        run.approved and (f"approved by {run.approver}" if run.approver else "approved"),
        how.settled and f"settled by {how.by or 'an operator'}: {how.note}",
        run.HasField("conflict") and "conflict: the agent has since reported success",
        run.unknown_groups and f"unknown as {', '.join(run.unknown_groups)}",
        run.HasField("violation") and f"broke {run.violation.rule or 'a rule'} and ran",
        excess.count and f"wanted {excess.amount} with {excess.used}{most} used",
        refusal.approver and f"declined by {refusal.approver}",
        refusal.unrecorded and f"{refusal.unrecorded:,} more after it were not kept",
        run.tries > 1 and f"{run.tries} tries",
        run.doubtful and run.key and f"key {run.key}",
        run.reset and "reset",
        run.copied and "copied",
    ]
    return ", ".join(detail for detail in details if detail and isinstance(detail, str))


@client_command
@click.argument("prefix", default="")
@paging_options
def conversations(client: Client, prefix: str, limit: int, page_token: str | None) -> None:
    """List conversations, the latest first.

    With PREFIX, list those whose ids start so, by id.
    """
    found, token = gather(
        client, "ListConversations", "conversations", limit, page_token, prefix=prefix
    )
    print_json({"conversations": map(flattened, found), "next_page_token": token})
    headers = ["Conversation", "Last written", "Runs", "In doubt", "Refusals", ""]
    print_listing("conversations", headers, map(_conversation_row, found), token)


def _conversation_row(listed: pb.ConversationSummary) -> tuple[str, ...]:
    numbers = map(str, (listed.runs, listed.doubtful, listed.refusals))
    remark = "deleted" if listed.deleted else listed.damage
    return listed.id, local_time(listed.changed), *numbers, remark
