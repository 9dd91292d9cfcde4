"""Which counts a limit has, through changes of the rules."""

from toollatch.errors import FailedPrecondition
from toollatch.rules import Scope


class Limits:
    """It refuses what plainly loses toolset counts. The engine refuses more, by earlier rules."""

    def __init__(self):
        self.named = set()

    def counts_of(self, entry, limit):
        name = limit.was or f"{entry.name}.{limit.name}"
        shared = limit.scope == Scope.TOOLSET
        return name, limit.per, limit.sum, limit.counts if shared else None

    def change(self, before, after, counting):
        old, new = (
            {(tool.name, limit.name): (tool, limit) for tool in one.tools for limit in tool.limits}
            for one in (before, after)
        )
        carried = [self.counts_of(*one) for one in new.values()]
        newcomers = [limit for name, (_, limit) in new.items() if name not in self.named]
        newcomers = [limit for limit in newcomers if not limit.was]
        for name, one in old.items():
            counts = self.counts_of(*one)
            if (
                counts not in carried
                and one[1].scope == Scope.TOOLSET
                and counting.is_live(one[1], counts)
            ):
                heirs = [new[name][1]] if name in new else newcomers
                if not all(heir.start_afresh for heir in heirs):
                    raise FailedPrecondition(name)
        self.named |= set(new)
