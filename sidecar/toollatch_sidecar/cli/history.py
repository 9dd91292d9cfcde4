from datetime import timedelta

import click

from toollatch import Client, LatchError
from toollatch.core.answers import Run
from toollatch_sidecar.cli.connection import with_client
from toollatch_sidecar.cli.operators import ask
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_table
from toollatch_sidecar.text import counted


@click.command("history")
@click.argument("conversation")
@json_option
@with_client
def command(client: Client, conversation: str, as_json: bool) -> None:
    """Show a conversation's runs, oldest first."""
    runs = client.conversation(conversation).history()
    if as_json:
        print_json({"runs": [_document(run) for run in runs]})
        return
    if runs:
        print_table(["Run", "Tool", "State", "Age"], map(_row, runs))
    else:
        print_line(f"{conversation} has no runs.")
    if remark := _refusals(client, conversation):
        click.echo(f"{remark}: see toollatch refusals --conversation ID", err=True)


def _refusals(client: Client, conversation: str) -> str:
    try:
        listed = ask(client, "ListConversations", prefix=conversation, page_size=1).conversations
    except LatchError:  # an agent's token may read runs, but not the record
        return "It may have refusals, which an operator can list"
    count = sum(one.refusals for one in listed if one.id == conversation)
    return f"It has {counted(count, 'refusal')}" if count else ""


def _state(run: Run) -> str:
    return run.outcome.name.lower() if run.outcome else "pending"


def _document(run: Run) -> dict[str, object]:
    return {
        "id": run.id,
        "tool": run.tool,
        "state": _state(run),
        "age": run.age,
        "reset": run.reset,
    }


def _row(run: Run) -> tuple[str, ...]:
    state = f"{_state(run)}, reset" if run.reset else _state(run)
    return run.id, run.tool, state, str(timedelta(seconds=int(run.age)))
