"""Which of the rules that can refuse have been seen to allow, and to refuse."""

from collections.abc import Iterator

from toollatch.rules import Rerun, Rules, Tool


class Coverage:
    def __init__(self, rules: Rules) -> None:
        self.rules = {f"{t.name}.{key}": t.name for t in rules.tools for key in _refusing_keys(t)}
        self.allowing: set[str] = set()  # the tools and groups whose rules have let a call through
        self.refusing: set[str] = set()  # the rules that have refused one, or hidden a tool

    def gaps(self) -> dict[str, str]:
        """What each rule that was not seen to do both has never done."""
        gaps = {}
        for rule, entry in self.rules.items():
            seen = {"allowed": entry in self.allowing, "refused": rule in self.refusing}
            if missing := [what for what in seen if not seen[what]]:
                gaps[rule] = f"never {' or '.join(missing)}"
        return gaps


def _refusing_keys(tool: Tool) -> Iterator[str]:
    """As a verdict's `rule` names them."""
    given = {
        "prerequisites": tool.prerequisites,
        "blockedBy": tool.blocked_by,
        "rerun": tool.rerun is not Rerun.ALLOWED,
        "maxRuns": tool.max_runs and tool.rerun is not Rerun.DISABLED,
        "needsApproval": tool.needs_approval,
        "requiredBeforeFinish": tool.duty,
    }
    yield from (key for key in given if given[key])
    yield from (f"require[{at}]" for at in range(len(tool.require)))
    yield from (limit.name for limit in tool.limits if limit.max)
