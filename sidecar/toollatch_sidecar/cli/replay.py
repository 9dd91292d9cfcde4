from pathlib import Path
from typing import Any

import click

from toollatch.authoring.replay import Summary, replay
from toollatch.authoring.traces import TraceError, read_traces
from toollatch.rules import Rules
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.manifests import FILE_OR_STDIN, STDIN, manifest_argument, read_manifest
from toollatch_sidecar.cli.output import (
    json_option,
    print_json,
    print_line,
    print_table,
    print_warning,
)
from toollatch_sidecar.cli.progress import with_progress
from toollatch_sidecar.text import counted


@click.command("replay")
@manifest_argument
@click.argument("traces", type=FILE_OR_STDIN)
@click.option("--approve", is_flag=True, help="Give every approval.")
@click.option("--enforce", is_flag=True, help="Leave refused calls out of the later history.")
@click.option("--error-prefix", default="", help="A result that starts with this text failed.")
@click.option("--user-event", metavar="EVENT", help="Record this event at each user message.")
@click.option(
    "--examples",
    type=click.IntRange(min=0),
    default=3,
    show_default=True,
    help="How many to show for each tool and reason.",
)
@json_option
def command(
    manifest: Path, traces: Path, error_prefix: str, examples: int, as_json: bool, **options: Any
) -> None:
    """Show what a manifest's rules would have refused in recorded conversations.

    TRACES is a JSON Lines file, or - for standard input, with one conversation a line: OpenAI or
    Anthropic messages, or plain calls. Exits with 1 if any call would have been refused.
    """
    rules = read_manifest(manifest).rules
    summary = Summary(examples)
    with click.open_file(str(traces), "rb") as file:
        lines = with_progress(file, 0 if traces == STDIN else traces.stat().st_size)
        try:
            for trace, verdicts in replay(rules, read_traces(lines, error_prefix), **options):
                summary.add(trace, verdicts)
        except TraceError as error:
            raise Failure(f"{traces}: {error}") from None
    if not summary.calls:
        raise Failure(
            f"{traces}: no tool calls in {counted(summary.conversations, 'conversation')}"
        )
    _warn_of_gaps(rules, summary)
    if as_json:
        print_json(_document(summary))
    else:
        _print_summary(summary)
    if summary.refusals:
        raise SystemExit(REFUSED)


def _warn_of_gaps(rules: Rules, summary: Summary) -> None:
    if any(tool.valid_for or tool.rerun_window for tool in rules.tools):
        print_warning("no time passes in a replay, so no validFor or rerunWindow ran out")
    if summary.calls_without_result:
        print_warning(
            f"{counted(summary.calls_without_result, 'call')} had no recorded result, and so "
            "ended as unknown, which meets no prerequisite"
        )


def _document(summary: Summary) -> dict[str, Any]:
    return {
        "conversations": summary.conversations,
        "conversations_refused": summary.conversations_refused,
        "calls": summary.calls,
        "calls_without_result": summary.calls_without_result,
        "refused": summary.refusals.total(),
        "refusals": [
            {
                "tool": tool,
                "reason": reason.name,
                "count": count,
                "examples": [example._asdict() for example in summary.examples[tool, reason]],
            }
            for (tool, reason), count in summary.refusals.most_common()
        ],
    }


def _print_summary(summary: Summary) -> None:
    print_line(
        f"{summary.refusals.total():,} of {counted(summary.calls, 'call')} would have been "
        f"refused, in {summary.conversations_refused:,} of "
        f"{counted(summary.conversations, 'conversation')}."
    )
    if not (refusals := summary.refusals.most_common()):
        return
    print_line()
    rows = [(tool, reason.name, f"{count:,}") for (tool, reason), count in refusals]
    print_table(["Tool", "Reason", "Calls"], rows)
    for (tool, reason), _ in refusals if summary.examples_kept else ():
        print_line()
        print_line(f"{tool}, {reason.name}")
        for example in summary.examples[tool, reason]:
            name = f" ({example.conversation})" if example.conversation else ""
            print_line(f"  line {example.line}{name}, call {example.call}: {example.message}")
