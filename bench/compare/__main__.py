"""Runs groups of rows, and writes the tables and the chart."""

import signal
import sys
import time
from pathlib import Path

import click
import msgspec

from bench.compare import chart, machine, tables
from bench.compare.groups import GROUPS
from bench.compare.lab import CORES, Lab, Missing
from bench.compare.results import Compared, GroupResult, Measured
from bench.compare.rows import Row
from bench.load.script import LoadError
from bench.load.workload import Workload

WARM_UP = 0.5  # of a round


@click.command(
    context_settings={"show_default": True, "max_content_width": 100},
    epilog="\b\nGroups:\n" + "\n".join(f"{name:13}{group.title}" for name, group in GROUPS.items()),
)
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)), metavar="[GROUP]...")
@click.option("--seconds", type=click.FloatRange(0.01, 600), default=0.5, help="A row, each round.")
@click.option("--rounds", type=click.IntRange(1, 100), default=5, help="Their median is reported.")
@click.option(
    "--conversations", type=click.IntRange(1), help="At most this many, for a quick look."
)
@click.option(
    "--only", metavar="TEXT", help="Just the rows with this in their name. Saves nothing."
)
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/bench",
    help="For the results, and for the servers' files: put it on a real disk.",
)
def main(
    groups: tuple[str, ...],
    seconds: float,
    rounds: int,
    conversations: int | None,
    only: str | None,
    output: Path,
) -> None:
    """Measure the sidecar beside its peers: every GROUP, or those named.

    results.md and chart.svg in the output folder are rewritten from each group's latest run.
    """
    if len(CORES) < 2:
        raise click.ClickException("it needs two cores: one for the server, one for the load")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop the servers, as after Ctrl-C
    output.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in groups or GROUPS:
        started = time.monotonic()
        try:
            result = run_group(name, seconds, rounds, conversations, only, output)
        except (LoadError, Missing) as error:
            click.echo(f"{name} did not run: {error}\n", err=True)
            (output / f"{name}.json").unlink(missing_ok=True)
            failed.append(name)
            continue
        if result.rows:
            click.echo(tables.group_section(result) + tables.ratios([result]))
            click.echo(f"({name} took {time.monotonic() - started:.0f} s)\n", err=True)
        if not only:
            (output / f"{name}.json").write_bytes(msgspec.json.encode(result))
    if not only:
        write_report(output)
    if failed:
        sys.exit(f"These groups did not run: {', '.join(failed)}")


def run_group(
    name: str, seconds: float, rounds: int, most: int | None, only: str | None, output: Path
) -> GroupResult:
    group = GROUPS[name]
    conversations = min(group.conversations, most or group.conversations)
    rows = [r for r in group.rows if (only or "").lower() in f"{r.work} {r.server}".lower()]
    measured = {_key(row): Measured(row.work, row.server, []) for row in rows}
    workload = Workload(group.tools, conversations, group.argument_bytes, group.budget_keys)
    with Lab(workload, output, group.pinned) as lab:
        turns = [(measured[_key(row)], row.prepare(lab)) for row in rows]
        for _, measure in turns:
            measure(seconds * WARM_UP)
        for _ in range(rounds):
            for row, measure in turns:
                row.samples.append(measure(seconds))
            turns.reverse()  # so that a drift in the machine favours no row
    comparisons = [
        Compared(measured[_key(ours)], measured[_key(theirs)], target)
        for ours, theirs, target in group.comparisons
        if _key(ours) in measured and _key(theirs) in measured
    ]
    conditions = (
        f"Tools: {group.tools:,}. Conversations: {conversations:,}. "
        f"Rounds: {rounds} of {seconds:g} s, on {time.strftime('%Y-%m-%d')}."
    )
    return GroupResult(name, group.title, conditions, list(measured.values()), comparisons)


def write_report(output: Path) -> None:
    saved = [path for name in GROUPS if (path := output / f"{name}.json").exists()]
    results = [msgspec.json.decode(path.read_bytes(), type=GroupResult) for path in saved]
    (output / "results.md").write_text(tables.report(results, machine.describe()), "utf-8")
    chart.draw(results, output / "chart.svg")
    click.echo(f"The tables and the chart are in {output}.", err=True)


def _key(row: Row) -> tuple[str, str]:
    return row.work, row.server


if __name__ == "__main__":
    main()
