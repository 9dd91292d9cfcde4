import os
import time
from collections import Counter
from pathlib import Path

import click
import yaml

from toollatch.authoring.compare.conversations import of_scenario, of_trace
from toollatch.authoring.compare.report import as_document, in_words
from toollatch.authoring.compare.search import Search
from toollatch.authoring.compare.sides import Finding
from toollatch.authoring.replay import changed_verdicts
from toollatch.authoring.scenarios import read_scenarios
from toollatch.manifest.problems import listed
from toollatch.text import counted
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.manifests import FILE_OR_STDIN, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_table
from toollatch_sidecar.cli.progress import progress
from toollatch_sidecar.cli.replay import recordings
from toollatch_sidecar.cli.test import scenario_files

_EXISTING = click.Path(exists=True, allow_dash=True, path_type=Path)
_TITLES = {True: "NEW allows what OLD refuses", False: "OLD allows what NEW refuses"}


@click.command
@click.argument("old", type=FILE_OR_STDIN)
@click.argument("new", type=FILE_OR_STDIN)
@click.option("--intent", is_flag=True, help="OLD says only what must never happen.")
@click.option("--scenarios", type=_EXISTING, multiple=True, help="Start from these, and vary them.")
@click.option("--traces", type=_EXISTING, multiple=True, help="Likewise, and count what changes.")
@click.option("--save", type=click.Path(path_type=Path), help="A new file for what NEW allows.")
@click.option("--seconds", type=click.FloatRange(0, 86_400), default=10, show_default=True)
@click.option("--seed", default=0, show_default=True, help="Another gives another search.")
@json_option
def compare(
    old: Path,
    new: Path,
    intent: bool,
    scenarios: tuple[Path, ...],
    traces: tuple[Path, ...],
    save: Path | None,
    seconds: float,
    seed: int,
) -> None:
    """Look for conversations in which two manifests give different verdicts.

    Exits with 1 if NEW allows what OLD refuses. To find nothing proves nothing.
    """
    if save and (save.exists() or not save.parent.is_dir()):
        raise Failure(f"--save needs a new file in a folder that exists, which {save} is not")
    before, after = manifests = read_manifest(old), read_manifest(new)
    files = [read_scenarios(path, *manifests) for path in scenario_files(scenarios)]
    starts = [of_scenario(scenario) for file in files for scenario in file.scenarios]
    with recordings(traces) as found:
        recorded = list(found)
        starts += [of_trace(trace, after.rules.user_event) for trace in recorded]
        search = Search(before.rules, after.rules, starts, intent, seed)
        changes = changed_verdicts(*search.rules, recorded)
        changed = Counter((looser, rule) for looser, rule in changes if looser or not intent)

    deadline = time.monotonic() + seconds
    with progress(lambda tried, found: f"{tried:,} tried, {found} found") as reached:
        while not search.conversations or time.monotonic() < deadline:
            search.try_another()
            reached(search.conversations, len(search.findings))
    findings = sorted(search.findings.values(), key=lambda one: (not one.looser, one.rule))
    _report(search, findings, changed)
    is_looser = any(looser for looser, _ in (*search.findings, *changed))
    if before.rules == after.rules:
        print_line("OLD and NEW have the same rules. Do they include the same file?")
    elif not (is_looser or intent) and (edited := search.random_steps.edited):
        print_line(f"Nothing looser was found, so read the edits to {listed(edited)}.")
    if save and (looser := [as_document(finding) for finding in findings if finding.looser]):
        written = [{"name": f"NEW is looser than {f['rule']}", "steps": f["steps"]} for f in looser]
        document = {"manifest": os.path.relpath(new, save.parent), "scenarios": written}
        save.write_bytes(yaml.safe_dump(document, sort_keys=False, encoding="utf-8"))
    if is_looser:
        raise SystemExit(REFUSED)


def _report(search: Search, findings: list[Finding], changed: Counter[tuple[bool, str]]) -> None:
    for finding in findings:
        print_line(f"{_TITLES[finding.looser]}, by {finding.rule}:", color="red")
        for number, line in enumerate(in_words(finding), 1):
            print_line(f"  {number}. {line}")
        print_line()
    if changed:
        rows = [(_TITLES[key[0]], key[1], f"{count:,}") for key, count in changed.most_common()]
        print_table(["Recorded calls", "Rule", "Calls"], rows)
        print_line()
    tried = f"{counted(search.conversations, 'conversation')}, with {search.steps:,} steps"
    print_line(f"{counted(len(findings), 'difference')} found in {tried}. There may be others.")
    if unreached := search.unreached():
        print_line(f"Never seen to both allow and refuse: {listed(unreached)}")
    counts = [{"looser": key[0], "rule": key[1], "calls": changed[key]} for key in changed]
    report = {"differences": map(as_document, findings), "recorded": counts, "unreached": unreached}
    print_json(report | {"conversations": search.conversations, "steps": search.steps})
