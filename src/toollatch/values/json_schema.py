"""Takes the indirection out of a JSON Schema: `$ref`, `allOf`, `anyOf` and `oneOf`."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

Part = dict[str, Any]  # one schema object, of which only the direct keywords count

MAX_ALTERNATIVES = 1024
MAX_STEPS = 100_000
_MAX_DEPTH = 64
_MAX_PATTERN = 200


class TooComplex(Exception):
    """Following the schema any further would take too long."""


class Resolver:
    """Follows one schema, in a bounded number of steps however its parts multiply."""

    def __init__(self, root: Part, steps: int = MAX_STEPS) -> None:
        self._root = root
        self._steps = min(steps, MAX_STEPS)  # that are left
        self._anchors: dict[str, Part] | None = None

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooComplex

    def alternatives(
        self, schemas: Sequence[object], path: tuple[int, ...] = ()
    ) -> list[list[Part]]:
        """The ways to satisfy all of `schemas`, each as the parts that then apply."""
        ways: list[list[Part]] = [[]]
        for schema in schemas:
            if schema is False:
                return []
            if not isinstance(schema, dict) or id(schema) in path:
                continue
            if len(path) == _MAX_DEPTH:
                raise TooComplex
            inner = (*path, id(schema))
            ways = self._product(ways, [[schema]])
            if included := self._included(schema):
                ways = self._product(ways, self.alternatives(included, inner))
            for keyword in ("anyOf", "oneOf"):
                if branches := keyword_of(schema, keyword, list):
                    either = [way for one in branches for way in self.alternatives([one], inner)]
                    ways = self._product(ways, either)
        return ways

    def default(self, schemas: Sequence[object]) -> list[object]:
        """The nearest default that holds whichever alternative applies, in a list; or none."""
        queue, seen = list(schemas), set()
        for schema in queue:
            self.spend(1)
            if isinstance(schema, dict) and id(schema) not in seen:
                seen.add(id(schema))
                if "default" in schema:
                    return [schema["default"]]
                queue += self._included(schema)
        return []

    def _included(self, schema: Part) -> list[object]:
        reference = keyword_of(schema, "$ref", str)
        return [
            *([self._follow(reference)] if reference else []),
            *keyword_of(schema, "allOf", list),
        ]

    def _product(self, left: list[list[Part]], right: list[list[Part]]) -> list[list[Part]]:
        if len(left) * len(right) > MAX_ALTERNATIVES:
            raise TooComplex
        self.spend(1 + (sum(map(len, left)) * len(right) + sum(map(len, right)) * len(left)) // 4)
        return [one + other for one in left for other in right]

    def _follow(self, reference: str) -> object:
        """Only references into the schema itself are followed. Any other allows anything."""
        base, _, fragment = reference.partition("#")
        target: Any = self._named(base) if base else self._root
        if fragment and not fragment.startswith("/"):
            return self._named(f"#{fragment}") or _UNKNOWN
        for step in unquote(fragment).split("/")[1:]:
            if isinstance(target, list):
                self.spend(len(target))
                target = {str(index): one for index, one in enumerate(target)}
            if not isinstance(target, dict):
                return _UNKNOWN
            target = target.get(step.replace("~1", "/").replace("~0", "~"))
        return _UNKNOWN if target is None else target

    def _named(self, name: str) -> Part | None:
        if self._anchors is None:
            self._anchors = {}
            queue: list[object] = [self._root]
            for value in queue:
                self.spend(1)
                if isinstance(value, list):
                    queue += value
                elif isinstance(value, dict):
                    queue += value.values()
                    self._anchors.setdefault(keyword_of(value, "$id", str), value)
                    self._anchors.setdefault("#" + keyword_of(value, "$anchor", str), value)
        return self._anchors.get(name)


# It may list any key, so none that stands beside it can be dropped.
_UNKNOWN: Part = {"additionalProperties": True}


def keyword_of(part: Part, keyword: str, kind: type) -> Any:
    """The keyword's value. One of the wrong kind counts as an empty one."""
    value = part.get(keyword)
    return value if isinstance(value, kind) else kind()


def quick_pattern(source: str) -> re.Pattern[str] | None:
    """Compiles a pattern, unless Python cannot, or might backtrack for long over a short key."""
    operators = re.sub(
        r"\\[^1-9]|\[(?:\\.|[^\]\\])*\]|(?<=\()\?:|\{\d+\}", "", source[:_MAX_PATTERN]
    )
    repeats = len(re.findall(r"[*+{]", operators)) + (not source.startswith("^"))
    choices = 2 ** operators.count("?") * 2 ** min(operators.count("|"), operators.count("("))
    if len(source) > _MAX_PATTERN or repeats > 2 or choices > 8:
        return None
    if re.search(r"\)[*+{]|\\[1-9]|\[\[|\[.*(--|&&|~~|\|\|)", source):
        return None
    try:
        return re.compile(source)
    except (re.error, OverflowError):
        return None
