from pathlib import Path
from typing import Any

import click

from toollatch.authoring.scenarios import Result, misspelt_tools, read_scenarios, run_scenarios
from toollatch_sidecar.cli.exits import REFUSED, Failure
from toollatch_sidecar.cli.manifests import FILE_OR_STDIN, read_manifest
from toollatch_sidecar.cli.output import json_option, print_json, print_line, print_warning
from toollatch_sidecar.text import counted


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
        for result in run_scenarios(file):
            results.append(_document(file.path, result))
            _print_result(result)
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


def _document(path: Path, result: Result) -> dict[str, Any]:
    document = {"file": str(path), "name": result.name, "passed": result.difference is None}
    if result.difference:
        document |= {"where": result.where, **result.difference._asdict()}
    return document


def _print_result(result: Result) -> None:
    if result.difference is None:
        print_line(f"  ok    {result.name}")
        return
    print_line(f"  FAIL  {result.name}", color="red")
    print_line(f"        {result.where}: {result.difference.what}")
    print_line(f"        expected  {result.difference.expected}")
    print_line(f"        got       {result.difference.actual}")
