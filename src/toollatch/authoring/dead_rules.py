"""Finds rules that cannot work. It names only those of which it is sure."""

import re
from collections.abc import Iterator

from toollatch.manifest.problems import listed, place
from toollatch.rules import Rules, Tool
from toollatch.text import quoted
from toollatch.values.definitions import written_out
from toollatch.values.satisfiability import can_hold

_READS_HISTORY = re.compile(r"\b(kept|keys|trusted|attempted|used)\.")


class DeadRules:
    def __init__(self, rules: Rules) -> None:
        self._entries = entries = {entry.name: entry for entry in written_out(rules).tools}
        groups = rules.groups_of()
        # Each entry with the groups that may judge its calls, and with those that always do.
        self._over = {n: [entries[one] for one in (n, *groups.get(n, ()))] for n in entries}
        some = {n for n, one in entries.items() if one.when or one.arguments_from or one.shadow}
        self._always = {
            n: [e for e in self._over[n] if e.name == n or e.name not in some] for n in entries
        }

    def warnings(self) -> Iterator[str]:
        for name, entry in self._entries.items():
            for key, text in (*self._of_conditions(entry), *self._of_order(entry)):
                yield f"{place(name, key)}: {text}"

    def _of_conditions(self, entry: Tool) -> Iterator[tuple[str, str]]:
        given = [one.that for each in self._always[entry.name] for one in each.require]
        given += [entry.when] if entry.when and not entry.arguments_from else []
        # Each entry reads its own limits, and `false` is how a tool is turned off.
        given = [one for one in given if "used." not in one and one != "false"]
        asks = entry.needs_approval
        if given and not can_hold(*given):
            yield "require", "it can never run: its conditions cannot all be true"
        elif isinstance(asks, str) and not can_hold(*given, asks):
            yield "needsApproval", "it is never asked for: no call that passes 'require' meets it"
        for at, condition in enumerate(entry.require):
            if not can_hold(f"!({condition.that}\n)"):
                yield f"require[{at}]", "it is never false"

    def _of_order(self, entry: Tool) -> Iterator[tuple[str, str]]:
        over, blockers = self._always[entry.name], self._blockers(entry.name)
        needs = [any_of[0] for each in over for any_of in each.prerequisites if len(any_of) == 1]
        needed = self._needed(entry.name, surely=True)
        both = [name for name in needed if name in blockers] + [
            need.tool
            for need in needs
            for block in (block for each in over for block in each.blocked_by)
            if block.tool == need.tool and set(block.same) <= set(need.same)
        ]
        if both:
            yield "blockedBy", f"it can never run: it needs {quoted(both[0])}, which blocks it"
        tools = {name: self._blockers(name) for name in needed if not self._entries[name].covers}
        for pair in ((a, b) for a in tools for b in tools[a] if a < b and a in tools.get(b, ())):
            yield "prerequisites", f"it can never run: {listed(pair, ' and ')} block each other"
        for name in blockers if entry.duty and not entry.covers else ():
            before = [name, *self._needed(name, surely=False)]
            over = [each for one in before for each in self._over[one]]
            may_be_it = any(self._entries[one].covers or one == entry.name for one in before)
            may_exclude = entry.required_after and any(each.blocked_by for each in over)
            if not (may_be_it or may_exclude or _READS_HISTORY.search(repr(over))):
                yield "requiredBeforeFinish", f"it is impossible once {quoted(name)} has run first"

    def _blockers(self, name: str) -> list[str]:
        """Those whose run blocks every call of it for good. Nothing stops an event."""
        blocks = [one for each in self._always[name] for one in each.blocked_by if not each.event]
        others = [self._entries[block.tool] for block in blocks if not block.same]
        return [other.name for other in others if not (other.valid_for or other.undone_by)]

    def _needed(self, name: str, surely: bool) -> list[str]:
        """What must have run before it or, unless `surely`, what may have to."""
        found, seen = [name], {name}
        for one in found:
            entries = [e for e in (self._always if surely else self._over)[one] if not e.event]
            needs = [any_of for each in entries for any_of in each.prerequisites]
            names = {need.tool for some in needs if len(some) == 1 or not surely for need in some}
            found += sorted(names - seen)
            seen |= names
        return found[1:]
