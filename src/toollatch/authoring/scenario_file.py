"""Reads a file of scenarios. An unknown key or tool is an error, or a typo would pass as a test."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from toollatch.authoring.steps import Clear, End, Happened, Look, PlannedCall, Step, Turn, Wait
from toollatch.core.call import Call
from toollatch.core.kinds import Outcome, Reason
from toollatch.errors import InvalidArgument
from toollatch.manifest import Manifest, ManifestError, load, parse_duration
from toollatch.manifest.keys import TOOLSET_KEYS
from toollatch.manifest.parsed import JsonWriter, Written
from toollatch.manifest.problems import Invalid, shown
from toollatch.manifest.source import parse
from toollatch.manifest.spelling import Suggester
from toollatch.manifest.values import as_list, read_choice, read_fields, read_flag, read_name
from toollatch.text import quoted

_SETTINGS = tuple(key.name for key in TOOLSET_KEYS)
_CALL_KEYS = ("arguments", "approved", "outcome", "as", "reported", "because", "message")
_STEP_KEYS = {
    "call": ("call", "refused", *_CALL_KEYS),
    "together": ("together",),
    "record": ("record", *_CALL_KEYS),
    "end": ("end", "outcome"),
    "wait": ("wait",),
    "reset": ("reset",),
    "resetAll": ("resetAll",),
    **dict.fromkeys(Look._fields, Look._fields),
}
_ANY_STEP_KEY = tuple(dict.fromkeys(key for keys in _STEP_KEYS.values() for key in keys))


class ScenarioError(InvalidArgument):
    """A file of scenarios cannot be run. The text names the file and the place."""


class Scenario(NamedTuple):
    name: str
    steps: tuple[tuple[str, Step], ...]  # each with its place in the file


class ScenarioFile(NamedTuple):
    path: Path
    manifest: Manifest
    scenarios: tuple[Scenario, ...]


def read_scenarios(path: Path, manifest: Manifest | None = None) -> ScenarioFile:
    """`manifest` stands in for the rules that the file holds or names."""
    with _located(str(path)):
        document = parse(path)
        if not isinstance(document, Mapping):
            raise Invalid(f"expected a mapping with 'scenarios', not {shown(document)}")
        fields = read_fields(document, ("scenarios", "manifest", "tools", *_SETTINGS))
        if not (scenarios := fields.pop("scenarios", None)):
            raise Invalid("it has no 'scenarios'")
        manifest = manifest or _manifest(fields, path)
    names = dict.fromkeys(tool.name for tool in manifest.rules.tools)
    read = (
        _scenario(item, path, number, _StepReader(names))
        for number, item in enumerate(as_list(scenarios), 1)
    )
    return ScenarioFile(path, manifest, tuple(read))


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidArgument as problem:
        raise ScenarioError(f"{where}: {problem}") from None


def _where(item: object, path: Path, otherwise: str) -> str:
    return f"{path}:{item.line}" if isinstance(item, Written) and item.line else otherwise


def _manifest(fields: dict[str, Any], path: Path) -> Manifest:
    if "manifest" not in fields:
        if "tools" not in fields:
            raise Invalid("it has no rules: add 'manifest' with a file's name, or 'tools'")
        return load(fields)
    if len(fields) > 1:
        raise Invalid("with 'manifest', the tools and their settings belong in that file")
    named = path.parent / read_name(fields["manifest"])
    try:
        return load(named)
    except ManifestError as error:
        raise Invalid(f"{named}: {error}") from None


def _scenario(item: object, path: Path, number: int, reader: "_StepReader") -> Scenario:
    place = f"{path}, scenario {number}"
    with _located(_where(item, path, place)):
        fields = _fields(item, ("name", "steps"))
        name = read_name(fields.get("name", f"scenario {number}"))
        if not fields.get("steps"):
            raise Invalid("the scenario has no 'steps'")
    steps = []
    for step_number, step in enumerate(as_list(fields["steps"]), 1):
        where = _where(step, path, f"{place}, step {step_number}")
        with _located(where):
            steps.append((where, reader.read(step)))
    return Scenario(name, tuple(steps))


def _fields(item: object, known: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        raise Invalid(f"expected a mapping, such as {{{known[0]}: ...}}, not {shown(item)}")
    fields = read_fields(item, known)
    for key, value in item.items():
        if value is None and key != "arguments":
            raise Invalid(f"{quoted(key)} has no value; an empty list is written []")
    return fields


class _StepReader:
    def __init__(self, tools: Mapping[str, None]) -> None:
        self._tools = tools
        self._labels: set[str] = set()

    def read(self, item: object) -> Step:
        fields = _fields(item, _ANY_STEP_KEY)
        kind = next((kind for kind in _STEP_KEYS if kind in fields), None)
        if kind is None:
            raise Invalid(f"a step needs one of: {', '.join(_STEP_KEYS)}")
        if stray := [key for key in fields if key not in _STEP_KEYS[kind]]:
            raise Invalid(f"{stray[0]!r} does not go with {kind!r}; does it start a new step?")
        value = fields[kind]
        match kind:
            case "call":
                return Turn((self._call(fields, "call"),))
            case "together":
                calls = (_fields(call, _STEP_KEYS["call"]) for call in _some(value, kind))
                return Turn(tuple(self._call(call, "call") for call in calls))
            case "record":
                return Happened(self._call(fields, "record"), _ending(fields))
            case "end":
                if (label := read_name(value)) not in self._labels:
                    raise Invalid(f"no earlier step starts a run called {quoted(label)}")
                return End(label, _ending(fields))
            case "wait":
                return Wait(parse_duration(value))
            case "reset":
                return Clear(self._names(_some(value, kind)))
            case "resetAll":
                if not read_flag(value):
                    raise Invalid("'resetAll' can only be true")
                return Clear(None)
        return Look(**{key: self._names(names) for key, names in fields.items()})

    def _call(self, fields: dict[str, Any], kind: str) -> PlannedCall:
        if kind not in fields:
            raise Invalid(f"each of the calls needs {kind!r}")
        if "refused" in fields and (clash := {"reported", "outcome", "as"} & fields.keys()):
            raise Invalid(f"a refused call leaves no run, so {min(clash)!r} does not go with it")
        tool = read_name(fields[kind])
        reason = fields.get("refused", fields.get("reported"))
        pending = _optional(fields, "outcome", _outcome_word) == "pending"
        planned = PlannedCall(
            Call(tool, _arguments(fields), bool(_optional(fields, "approved", read_flag))),
            label=read_name(fields.get("as", tool)),
            outcome=None if pending else _ending(fields),
            allowed="refused" not in fields,
            reason=None
            if reason is None
            else Reason[read_choice(reason, [r.name for r in Reason])],
            because=_optional(fields, "because", self._names),
            message=_optional(fields, "message", read_name) or "",
        )
        if planned.allowed:
            self._labels.add(planned.label)
        return planned

    def _names(self, value: object) -> tuple[str, ...]:
        names = tuple(map(read_name, as_list(value)))
        for name in names:
            if name not in self._tools:
                raise Invalid(f"there is no tool {quoted(name)}{Suggester(self._tools).hint(name)}")
        return names


def _optional(fields: dict[str, Any], key: str, read: Callable[[object], Any]) -> Any:
    return read(fields[key]) if key in fields else None


def _some(value: object, key: str) -> list[object]:
    if not (items := list(as_list(value))):
        raise Invalid(f"{key!r} is empty")
    return items


def _arguments(fields: dict[str, Any]) -> str:
    """A mapping as JSON. Text stays as it is, so that a scenario can send bad arguments."""
    arguments = fields.get("arguments", "")
    return str(arguments) if isinstance(arguments, str) else JsonWriter().write(arguments)


def _outcome_word(value: object) -> str:
    return read_choice(value, ("succeeded", "failed", "unknown", "pending"))


def _ending(fields: dict[str, Any]) -> Outcome:
    word = _outcome_word(fields.get("outcome", "succeeded"))
    if word == "pending":
        raise Invalid("only a 'call' can be left pending")
    return Outcome[word.upper()]
