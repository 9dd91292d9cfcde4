"""Which tools a toolset's rules bear on, for an adapter to know before any call is made."""

from collections.abc import Iterable

from msgspec.structs import replace

from toollatch.formats.tools import run_by_provider
from toollatch.rules import Rules, Tool


class RuleLookup:
    def __init__(self, rules: Rules) -> None:
        self._tools = {tool.name: replace(tool, data="{}") for tool in rules.tools}
        self._groups = [tool for tool in self._tools.values() if tool.covers]
        # A run that is never recorded would fail to block or undo, which is a wrong yes.
        self._obstacles = {
            name
            for tool in rules.tools
            for name in (
                *(other.tool for other in (*tool.blocked_by, *tool.undone_by)),
                *tool.required_after,
            )
        }

    def lists(self, name: str) -> bool:
        return name in self._tools

    def has_rules(self, name: str) -> bool:
        """A group that covers `*` does not count, or every provider-run tool would be an error."""
        return (
            self._tools.get(name, Tool(name)) != Tool(name)
            or name in self._obstacles
            or any("*" not in group.covers and group.covers_name(name) for group in self._groups)
        )

    def may_need_approval(self, name: str) -> bool:
        groups = (group for group in self._groups if group.covers_name(name))
        return any(tool.needs_approval for tool in (self._tools.get(name, Tool(name)), *groups))

    def reject_rules_on(self, names: Iterable[str], why: str, error: type[Exception]) -> None:
        """These tools run where no adapter can judge them, so a rule on one would do nothing."""
        for name in names:
            if self.has_rules(name):
                raise error(cannot_judge(name, why))


def hosted_names(tools: Iterable[object]) -> list[str]:
    return [name for tool in tools if type(tool) is dict for name in run_by_provider(tool)]


def cannot_judge(tool: str, why: str) -> str:
    return (
        f"toollatch cannot judge calls of {tool!r}: {why}. List it with no rules, or make it a "
        "function tool of an agent that has the adapter"
    )
