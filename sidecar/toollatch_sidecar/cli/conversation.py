"""The commands that show or change one conversation."""

from datetime import timedelta
from typing import Any

import click

from toollatch import Client, Outcome
from toollatch.core.answers import Run
from toollatch.v1 import operator_pb2 as pb
from toollatch_sidecar.cli.connection import client_command
from toollatch_sidecar.cli.entries import outcome_name
from toollatch_sidecar.cli.operators import by_option, gather
from toollatch_sidecar.cli.output import print_json, print_line, print_table, print_warning
from toollatch_sidecar.cli.values import context_option, read_text, result_option, text_option


@client_command
@click.argument("conversation")
def history(client: Client, conversation: str) -> None:
    """Show a conversation's runs, oldest first."""
    runs = client.conversation(conversation).history()
    print_json({"runs": map(_document, runs)})
    if runs:
        print_table(["Run", "Tool", "State", "Age"], map(_row, runs))
    else:
        print_line(f"{conversation} has no runs. For refused calls, see toollatch refusals.")


def _document(run: Run) -> dict[str, object]:
    fields = {"id": run.id, "tool": run.tool, "state": outcome_name(run)}
    return {**fields, "age": run.age, "reset": run.reset}


def _row(run: Run) -> tuple[str, ...]:
    state = f"{outcome_name(run)}, reset" if run.reset else outcome_name(run)
    return run.id, run.tool, state, str(timedelta(seconds=int(run.age)))


@client_command
@click.argument("conversation")
@click.argument("new_conversation")
def fork(client: Client, conversation: str, new_conversation: str) -> None:
    """Copy a conversation's history and kept values to an id that is not in use.

    Pending runs become unknown in the copy.
    """
    client.conversation(conversation).fork(new_conversation)
    print_json({"conversation": conversation, "new_conversation": new_conversation})
    print_line(f"Forked {conversation} to {new_conversation}")


@client_command
@click.argument("conversation")
@click.argument("run")
@click.argument("outcome", type=click.Choice(["succeeded", "failed"], case_sensitive=False))
@text_option("--note", required=True, help="How you know, for the record.")
@by_option
@result_option
@text_option("--arguments", metavar="JSON", callback=read_text, help="The call's own, again.")
@context_option
def settle(
    client: Client, conversation: str, run: str, outcome: str, note: str, by: str, **report: Any
) -> None:
    """Say how a doubtful run really ended.

    Its counts follow, and no agent can overrule it. "failed" means that it had no effect, so the
    call may be made again. Give the result, arguments and context where a rule reads them.
    """
    settled = {"conversation": conversation, "run": run, "by": by, "note": note}
    reply = client.operate("Settle", outcome=Outcome[outcome.upper()], **settled, **report)
    for warning in reply.warnings:
        print_warning(warning)
    print_json({**settled, "outcome": outcome, "warnings": list(reply.warnings)})
    print_line(f"Run {run} has {outcome}")


@client_command
@click.argument("conversation")
@click.argument("tools", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Reset every tool.")
@click.option("--by", default="", help="Who resets them, for the record.")
@click.option("--note", default="", help="Why, for the record.")
def reset(
    client: Client, conversation: str, tools: tuple[str, ...], everything: bool, by: str, note: str
) -> None:
    """Clear the ended runs of some tools.

    They no longer meet prerequisites, count toward limits or block. Pending runs stay.
    """
    if bool(tools) == everything:
        raise click.UsageError("Give either the tools to reset or --all.")
    chat = client.conversation(conversation)
    if everything:
        chat.reset_all(by=by, note=note)
    else:
        chat.reset(*tools, by=by, note=note)
    wanted = {"conversation": conversation, "selection": pb.SELECTION_RUNS}
    for entry in gather(client, "Search", "entries", 0, "", filter=wanted)[0]:
        run = entry.run
        unknown = [run.tool, *run.groups] if run.outcome == Outcome.UNKNOWN else run.unknown_groups
        if any(everything or name in tools for name in unknown):
            print_warning(f"run {run.id} of {run.tool} may have happened, and no longer blocks")
    print_json({"conversation": conversation, "tools": tools, "all": everything})
    print_line(f"Reset {', '.join(tools) or 'every tool'} in {conversation}")


@client_command
@click.argument("conversation")
def delete(client: Client, conversation: str) -> None:
    """Forget a conversation.

    Its run-once tools can then run again. Deleting one that does not exist is no error.
    """
    client.conversation(conversation).delete()
    print_json({"conversation": conversation})
    print_line(f"Deleted {conversation}")
