"""The expressions in a tool's rules, each with what its place allows."""

from collections.abc import Iterator
from typing import NamedTuple

from toollatch.rules import Tool


class Site(NamedTuple):
    path: str  # as in `limits.daily.per[0]`
    source: str
    is_condition: bool = False
    result: bool = False  # whether it may read these
    item: bool = False


def sites_of(tool: Tool) -> Iterator[Site]:
    sites = [Site("when", tool.when, True), Site("argumentsFrom", tool.arguments_from)]
    for limit in tool.limits:
        path = f"limits.{limit.name}"
        if limit.fixed_max is None:
            sites.append(Site(f"{path}.max", limit.max))
        sites.append(Site(f"{path}.sum", limit.sum))
        sites.append(Site(f"{path}.actual", limit.actual, result=True))
        sites += [Site(f"{path}.per[{at}]", per) for at, per in enumerate(limit.per)]
    sites += [Site(f"require[{at}]", one.that, True) for at, one in enumerate(tool.require)]
    if isinstance(tool.needs_approval, str):
        sites.append(Site("needsApproval", tool.needs_approval, is_condition=True))
    sites.append(Site("failsWhen", tool.fails_when, is_condition=True, result=True))
    for keep in tool.keep:
        path, item = f"keep.{keep.name}", bool(keep.each)
        sites.append(
            Site(f"{path}.value" if keep.key else path, keep.value, result=True, item=item)
        )
        sites.append(Site(f"{path}.key", keep.key, result=True, item=item))
        sites.append(Site(f"{path}.each", keep.each, result=True))
    sites += [Site(f"trust.{one.name}", one.value, result=True) for one in tool.trust]
    return (site for site in sites if site.source)
