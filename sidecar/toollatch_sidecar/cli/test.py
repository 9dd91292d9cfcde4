from collections.abc import Iterator
from pathlib import Path

import click

from toollatch.authoring.coverage import Coverage
from toollatch.authoring.scenarios import first_difference, misspelt_tools, read_scenarios
from toollatch.rules import Rules
from toollatch.text import counted
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.manifests import FILE_OR_STDIN, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning


@click.command
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--manifest", type=FILE_OR_STDIN, help="Test these rules in place of the files' own.")
@click.option("--coverage", is_flag=True, help="List rules not seen to both allow and refuse.")
@json_option
def test(paths: tuple[Path, ...], manifest: Path | None, coverage: bool) -> None:
    """Run scenarios against their rules.

    Each of PATHS is a YAML file of scenarios, or a folder in which to find files named
    *scenarios.yaml. Exits with 1 if a scenario fails.
    """
    rules = [read_manifest(manifest)] if manifest else []
    files = [read_scenarios(path, *rules) for path in scenario_files(paths)]
    results = []
    seen: dict[Rules, tuple[Path, Coverage]] = {}  # files with the same rules count together
    for file in files:
        own = file.manifest.rules
        _, covered = seen.setdefault(own, (file.path, Coverage(own)))
        for warning in () if rules else file.manifest.warnings:
            print_warning(f"{file.path}: {warning}")
        for warning in misspelt_tools(file):
            print_warning(warning)
        print_line(str(file.path))
        for scenario in file.scenarios:
            difference = first_difference(file, scenario, covered)
            result = {"file": str(file.path), "name": scenario.name, "passed": not difference}
            results.append(result | difference)
            _print_result(scenario.name, difference)
    failed = sum(not result["passed"] for result in results)
    report = {"passed": len(results) - failed, "failed": failed, "scenarios": results}
    gaps = [gap for one in seen.values() if coverage for gap in _print_gaps(*one)]
    print_json(report | ({"uncovered": gaps} if coverage else {}))
    print_line()
    print_line(f"{counted(len(results), 'scenario')}, {failed:,} failed")
    if failed:
        raise SystemExit(REFUSED)


def scenario_files(paths: tuple[Path, ...]) -> Iterator[Path]:
    for path in paths:
        found = [*path.rglob("*scenarios.yaml"), *path.rglob("*scenarios.yml")]
        if path.is_dir() and not found:
            raise Failure(f"{path} holds no file named *scenarios.yaml")
        yield from sorted(found) or [path]


def _print_gaps(path: Path, coverage: Coverage) -> list[dict[str, str]]:
    gaps, rules = coverage.gaps(), counted(len(coverage.rules), "rule")
    print_line()
    print_line(f"{path}: {len(gaps):,} of {rules} not seen to both allow and refuse")
    for rule, gap in gaps.items():
        print_line(f"  {rule}: {gap}")
    return [{"file": str(path), "rule": rule, "gap": gap} for rule, gap in gaps.items()]


def _print_result(name: str, difference: dict[str, str]) -> None:
    if not difference:
        print_line(f"  ok    {name}")
        return
    print_line(f"  FAIL  {name}", color="red")
    print_line(f"        {difference['where']}: {difference['what']}")
    print_line(f"        expected  {difference['expected']}")
    print_line(f"        got       {difference['actual']}")
