from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from toollatch.authoring.replay import replay as replay_traces
from toollatch.authoring.summary import Finding, Summary, commonest
from toollatch.authoring.traces import read_traces
from toollatch.authoring.turns import Place, Trace, TraceError
from toollatch.text import counted
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.hook import CONTEXT
from toollatch_sidecar.cli.manifests import manifest_argument, read_manifest
from toollatch_sidecar.cli.output import (
    json_option,
    print_json,
    print_line,
    print_table,
    print_warning,
)
from toollatch_sidecar.cli.progress import progress

_SUFFIXES = (".json", ".jsonl", ".ndjson")


@click.command
@manifest_argument
@click.argument("traces", nargs=-1, required=True, type=click.Path(allow_dash=True, path_type=Path))
@click.option("--approve", is_flag=True, help="Give every approval.")
@click.option("--enforce", is_flag=True, help="Leave refused calls out of the later history.")
@click.option("--independent", is_flag=True, help="Share no toolset count between conversations.")
@click.option("--one-at-a-time", is_flag=True, help="End each call of a turn before the next.")
@click.option("--context", type=CONTEXT, help="For calls recorded without one.")
@click.option("--error-prefix", default="", help="A result that starts with this text failed.")
@click.option("--user-event", metavar="EVENT", help="Record this event too at each user message.")
@click.option(
    "--examples", type=click.IntRange(0), default=3, help="How many to show per tool and reason."
)
@json_option
def replay(manifest: Path, traces: tuple[Path, ...], examples: int, **options: Any) -> None:
    """Show what a manifest's rules would have refused in recorded conversations.

    TRACES are files of JSON or JSON Lines as a provider, a framework or a coding agent writes them,
    folders of those, or - for standard input. Exits with 1 if any call would have been refused.
    """
    rules = read_manifest(manifest).rules
    summary = Summary(examples)
    with recordings(traces) as found:
        for trace, calls in replay_traces(rules, found, **options):
            summary.add(trace, calls)
    _warn_of_gaps(summary)
    if not summary.calls:
        raise Failure(f"no tool calls in {counted(summary.conversations, 'conversation')}")
    print_json(report := summary.report())
    _print_report(report)
    if summary.refusals:
        raise SystemExit(REFUSED)


@contextmanager
def recordings(traces: tuple[Path, ...]) -> Iterator[Iterator[Trace]]:
    """The conversations in those files and folders, read as they are taken."""
    paths, passed_over = _files(traces)

    def pass_over(name: str) -> bool:
        passed_over.append(Path(name))
        return Path(name) not in traces

    with progress(str) as reached:
        try:
            yield read_traces(_opened(paths), reached, pass_over)
        except TraceError as error:
            raise Failure(str(error)) from None
    if passed_over:
        print_warning(
            f"{counted(len(passed_over), 'file')} in the folder had no recording in JSON "
            f"(first {passed_over[0]}); name a file to have it read"
        )


def _files(given: tuple[Path, ...]) -> tuple[list[Path], list[Path]]:
    """Those to read, each once, and the others that the folders hold."""
    paths: dict[Path, Path] = {}
    others = []
    for path in given:
        for found in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            if found == path or found.suffix.lower() in _SUFFIXES:
                paths.setdefault(found.resolve(), found)
            else:
                others.append(found)
    # Claude Code describes each sub-agent in a file beside its log.
    return [path for path in paths.values() if not path.name.endswith(".meta.json")], others


def _opened(paths: list[Path]) -> Iterator[tuple[str, IO[bytes]]]:
    for path in paths:
        with click.open_file(str(path), "rb") as file:
            yield str(path), file


def _warn_of_gaps(summary: Summary) -> None:
    for found in commonest(summary.expression_errors):
        first = _place(found["first"])
        print_warning(f"{found['error']} ({counted(found['count'], 'call')}, first at {first})")
    for found in commonest(summary.warnings):
        first = str(Place(**found["first"]))
        print_warning(f"{found['warning']} ({counted(found['count'], 'time')}, first at {first})")
    if summary.calls_without_result:
        print_warning(
            f"{counted(summary.calls_without_result, 'call')} had no recorded result, and so "
            "ended as unknown, which meets no prerequisite"
        )


def _place(example: dict[str, Any]) -> str:
    name = f" ({example['conversation']})" if example["conversation"] else ""
    return f"{example['file']}: line {example['line']}{name}, call {example['call']}"


def _print_report(report: dict[str, Any]) -> None:
    print_line(
        f"{report['refused']:,} of {counted(report['calls'], 'call')} would have been "
        f"refused, in {report['conversations_refused']:,} of "
        f"{counted(report['conversations'], 'conversation')}."
    )
    _print_refusals(report["refusals"])
    if report["reported"]:
        print_line()
        print_line(f"Groups in shadow mode would have refused {report['reported']:,} more.")
        _print_refusals(report["reports"])


def _print_refusals(refusals: list[Finding]) -> None:
    if not refusals:
        return
    print_line()
    rows = [(found["tool"], found["reason"], f"{found['count']:,}") for found in refusals]
    print_table(["Tool", "Reason", "Calls"], rows)
    for found in (found for found in refusals if found["examples"]):
        print_line()
        print_line(f"{found['tool']}, {found['reason']}")
        for example in found["examples"]:
            rule = f" [{example['rule']}]" if example["rule"] else ""
            print_line(f"  {_place(example)}: {example['message']}{rule}")
            if example["cause"]:
                print_line(f"    because {example['cause']}")
