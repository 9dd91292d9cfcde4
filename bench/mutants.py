"""How many loosened copies of each example `compare` tells from the example itself.

`python -m bench.mutants [--seconds N] [--seed N] [MANIFEST...]` drops or loosens each rule in turn.
Each search ends at its first finding, or after that much CPU time.
"""

import argparse
import copy
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toollatch.authoring.compare.conversations import of_scenario
from toollatch.authoring.compare.search import Search
from toollatch.authoring.scenarios import read_scenarios
from toollatch.manifest import ManifestError, as_document, load, parse_duration
from toollatch.rules import Rules

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    *(
        f"examples/{name}/tools.yaml"
        for name in ("assistant", "bank", "coding", "payments", "shop")
    ),
    *("examples/payments/charges.yaml", "examples/cmnd/tools.json"),
]
WHOLE = ["rerun", "maxRuns", "needsApproval", "requiredBeforeFinish", "validFor", "idempotentFor"]
LISTS = ["prerequisites", "blockedBy", "undoneBy", "require"]
DROP = object()

Change = tuple[tuple[str | int, ...], Any]  # a path in an entry, and what to put there


def changes(entry: dict[str, Any]) -> Iterator[Change]:
    yield from (((key,), DROP) for key in [*WHOLE, "compareParameters"] if key in entry)
    for key in LISTS:
        for at, rule in enumerate(entry.get(key, ())):
            yield (key, at), DROP
            if key == "prerequisites" and isinstance(rule, dict) and "same" in rule:
                yield (key, at, "same"), DROP
            if key == "require" and isinstance(rule, dict):
                yield from (((key, at, "that"), that) for that in with_edges(rule["that"], "<>"))
    if isinstance(approval := entry.get("needsApproval"), dict) and "when" in approval:
        yield from ((("needsApproval", "when"), one) for one in with_edges(approval["when"], ""))
    elif isinstance(approval, str):
        yield from ((("needsApproval",), one) for one in with_edges(approval, ""))
    if "maxRuns" in entry:
        yield ("maxRuns",), entry["maxRuns"] + 1
    for key, factor in ("validFor", 2), ("rerunWindow", 0.5):
        if key in entry:
            yield (key,), parse_duration(entry[key]) * factor
    for name, limit in entry.get("limits", {}).items():
        if "max" in limit:
            most = limit["max"]
            yield ("limits", name), DROP
            yield ("limits", name, "max"), f"({most}) + 1" if isinstance(most, str) else most + 1
            yield from (
                (("limits", name, key), DROP) for key in ("scope", "actual") if key in limit
            )
        if "window" in limit:
            yield ("limits", name, "window"), parse_duration(limit["window"]) / 2
    if len(covers := entry.get("covers", ())) > 1 and entry.keys() & {*WHOLE, *LISTS, "limits"}:
        yield ("covers",), covers[:-1]


def with_edges(expression: str, strict: str) -> Iterator[str]:
    """The edge of each comparison is moved so that one more value passes, or asks nobody."""
    moved = {"<": "<=", ">": ">="} if strict else {"<=": "<", ">=": ">"}
    for found in re.finditer(r" ([<>]=?) ", expression):
        if found[1] in moved:
            yield f"{expression[: found.start(1)]}{moved[found[1]]}{expression[found.end(1) :]}"
        elif not strict and (number := re.match(r"\d+\b", expression[found.end() :])):
            more = int(number[0]) + (1 if found[1] == ">" else -1)
            yield f"{expression[: found.end()]}{more}{expression[found.end() + number.end() :]}"


def mutants(rules: Rules) -> Iterator[tuple[str, Rules]]:
    """Those that are valid manifests."""
    original = as_document(rules)
    for at, entry in enumerate(original["tools"]):
        for (*path, last), value in changes(entry):
            document = copy.deepcopy(original)
            holder = document["tools"][at]
            for key in path:
                holder = holder[key]
            if value is DROP:
                del holder[last]
            else:
                holder[last] = value
            for key in ("compareParameters", "ignoreParameters") if last == "rerun" else ():
                holder.pop(key, None)
            name = ".".join(map(str, [entry["name"], *path, last]))
            try:
                yield f"{name} {'dropped' if value is DROP else f'= {value}'}", load(document).rules
            except ManifestError:
                continue


def seconds_to_find(search: Search, most: float) -> float | None:
    start = time.process_time()
    while not search.findings and time.process_time() - start < most:
        search.try_another()
    return time.process_time() - start if search.findings else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="*", type=Path, default=[ROOT / e for e in EXAMPLES])
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    totals: Counter[str] = Counter()
    for path in options.manifests:
        manifest, found = load(path), Counter[str]()
        prefix = "" if path.stem == "tools" else f"{path.stem}."
        file = path.with_name(f"{prefix}scenarios.yaml")
        scenarios = read_scenarios(file, manifest).scenarios if file.exists() else ()
        given = {"with scenarios": list(map(of_scenario, scenarios)), "with nothing": []}
        for name, mutant in mutants(manifest.rules):
            found["mutants"] += 1
            for how, starts in given.items():
                search = Search(manifest.rules, mutant, starts, False, options.seed)
                if seconds_to_find(search, options.seconds) is None:
                    print(f"  missed {how}: {name[:100]}", flush=True)
                else:
                    found[how] += 1
        print(path.parent.name, path.name, dict(found), flush=True)
        totals += found
    print("all", dict(totals))


if __name__ == "__main__":
    main()
