"""Reads a file of scenarios, and runs them.

An unknown key or tool is an error, or a typo would pass as a test.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from toollatch.authoring.coverage import Coverage
from toollatch.authoring.step_reader import StepReader, read_context, read_mapping
from toollatch.authoring.steps import Difference, Player, Step, expected_reason
from toollatch.core.kinds import Reason
from toollatch.errors import InvalidArgument, LatchError
from toollatch.formats.fields import seconds
from toollatch.manifest import Manifest, ManifestError, load
from toollatch.manifest.keys import TOOLSET_KEYS
from toollatch.manifest.parsed import Written
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.source import parse
from toollatch.manifest.spelling import is_near
from toollatch.manifest.values import as_list, read_fields, read_name
from toollatch.rules import Rules
from toollatch.text import quoted

_SETTINGS = tuple(key.name for key in TOOLSET_KEYS)
START = 1e9  # a scenario's time, unless it gives one


class Scenario(NamedTuple):
    name: str
    steps: list[Step]
    context: str | None
    start: float


class ScenarioFile(NamedTuple):
    path: Path
    manifest: Manifest
    scenarios: tuple[Scenario, ...]


def read_scenarios(path: Path, *manifests: Manifest) -> ScenarioFile:
    """The first of `manifests` stands in for the file's own. Steps may name the tools of any."""
    with _located(str(path)):
        document = parse(path)
        if not isinstance(document, Mapping):
            raise Invalid(f"expected a mapping with 'scenarios', not {shown(document)}")
        fields = read_fields(document, ("scenarios", "manifest", "tools", *_SETTINGS))
        if not (scenarios := fields.pop("scenarios", None)):
            raise Invalid("it has no 'scenarios'")
        manifests = manifests or (_manifest(fields, path),)
    reader = StepReader(Rules(tuple(tool for one in manifests for tool in one.rules.tools)))
    read = (_scenario(item, path, n, reader) for n, item in enumerate(as_list(scenarios), 1))
    return ScenarioFile(path, manifests[0], tuple(read))


def first_difference(file: ScenarioFile, scenario: Scenario, coverage: Coverage) -> dict[str, str]:
    """Empty if it passes. Each has a latch of its own, so that none finds another's counts."""
    player = Player(file.manifest.rules, scenario.start, scenario.context, coverage)
    with player.latch:
        for where, kind, values in scenario.steps:
            try:
                player.play(kind, values)
                continue
            except Difference as difference:
                what, expected, actual = difference.args
            except LatchError as error:
                what, expected, actual = "the step", "an answer", f"an error: {error}"
            return {"where": where, "what": what, "expected": expected, "actual": actual}
    return {}


def misspelt_tools(file: ScenarioFile) -> Iterator[str]:
    """An unlisted name has no rules, so under `unlisted: allow` a typo would pass as a test."""
    rules = file.manifest.rules
    known = {name for tool in rules.tools for name in (tool.name, *tool.covers)}
    tools = [tool.name for tool in rules.tools if not tool.covers]
    for where, _, values in (step for scenario in file.scenarios for step in scenario.steps):
        for plan in values.get("together", [values]):
            name = plan.get("call", plan.get("record"))
            if not name or name in known or expected_reason(plan) is Reason.UNKNOWN_TOOL:
                continue
            known.add(name)  # one warning for each name
            if meant := next((tool for tool in tools if is_near(name, tool)), None):
                yield f"{where}: no tool {quoted(name)} is listed; did you mean {quoted(meant)}?"


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidArgument as problem:
        raise InvalidArgument(f"{where}: {problem}") from None


def _where(item: object, path: Path, otherwise: str) -> str:
    return f"{path}:{item.line}" if isinstance(item, Written) and item.line else otherwise


def _manifest(fields: dict[str, Any], path: Path) -> Manifest:
    if "manifest" not in fields:
        if not fields.keys() & {"tools", "include"}:
            raise Invalid("it has no rules: add 'manifest' with a file's name, or 'tools'")
        return load(fields, path=path)
    if len(fields) > 1:
        raise Invalid("with 'manifest', the tools and their settings belong in that file")
    named = path.parent / read_name(fields["manifest"])
    try:
        return load(named)
    except ManifestError as error:
        raise Invalid(f"{named}: {error}") from None


def _scenario(item: object, path: Path, number: int, reader: StepReader) -> Scenario:
    place = f"{path}, scenario {number}"
    with _located(_where(item, path, place)):
        fields = read_mapping(item, ("name", "steps", "context", "start"))
        name = read_name(fields.get("name", f"scenario {number}"))
        if not fields.get("steps"):
            raise Invalid("the scenario has no 'steps'")
        context = read_context(fields["context"]) if "context" in fields else None
        if (start := seconds(fields.get("start", START))) is None:
            raise Invalid("'start' must be a time, such as 2030-01-31T09:00:00Z")
    steps = []
    for step_number, step in enumerate(as_list(fields["steps"]), 1):
        where = _where(step, path, f"{place}, step {step_number}")
        with _located(where):
            steps.append(reader.read(step, where))
    return Scenario(name, steps, context, start)
