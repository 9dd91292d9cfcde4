from pathlib import Path

import click

from toollatch.authoring.scenarios import first_difference, misspelt_tools, read_scenarios
from toollatch.text import counted
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.manifests import FILE_OR_STDIN, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning


@click.command
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--manifest", type=FILE_OR_STDIN, help="Test these rules in place of the files' own.")
@json_option
def test(paths: tuple[Path, ...], manifest: Path | None) -> None:
    """Run scenarios against their rules.

    Each of PATHS is a YAML file of scenarios, or a folder in which to find files named
    *scenarios.yaml. Exits with 1 if a scenario fails.
    """
    rules = read_manifest(manifest) if manifest else None
    files = [read_scenarios(found, rules) for path in paths for found in _files_in(path)]
    results = []
    for file in files:
        for warning in () if rules else file.manifest.warnings:
            print_warning(f"{file.path}: {warning}")
        for warning in misspelt_tools(file):
            print_warning(warning)
        print_line(str(file.path))
        for scenario in file.scenarios:
            difference = first_difference(file, scenario)
            result = {"file": str(file.path), "name": scenario.name, "passed": not difference}
            results.append(result | difference)
            _print_result(scenario.name, difference)
    failed = sum(not result["passed"] for result in results)
    print_json({"passed": len(results) - failed, "failed": failed, "scenarios": results})
    print_line()
    print_line(f"{counted(len(results), 'scenario')}, {failed:,} failed")
    if failed:
        raise SystemExit(REFUSED)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [*path.rglob("*scenarios.yaml"), *path.rglob("*scenarios.yml")]
    if not found:
        raise Failure(f"{path} holds no file named *scenarios.yaml")
    return sorted(found)


def _print_result(name: str, difference: dict[str, str]) -> None:
    if not difference:
        print_line(f"  ok    {name}")
        return
    print_line(f"  FAIL  {name}", color="red")
    print_line(f"        {difference['where']}: {difference['what']}")
    print_line(f"        expected  {difference['expected']}")
    print_line(f"        got       {difference['actual']}")
