"""The expressions in a tool's rules, each with what its place allows."""

from collections.abc import Iterator
from typing import NamedTuple

from toollatch.rules import Tool
from toollatch.values.compiler import Gives


class Site(NamedTuple):
    path: str  # as in `limits.daily.per[0]`
    source: str
    gives: Gives | None = None  # the type that its place asks for
    result: bool = False  # whether it may read these
    item: bool = False


def sites_of(tool: Tool) -> Iterator[Site]:
    sites = [Site("when", tool.when, "bool"), Site("argumentsFrom", tool.arguments_from, "object")]
    for limit in tool.limits:
        path = f"limits.{limit.name}"
        if limit.fixed_max is None:
            sites.append(Site(f"{path}.max", limit.max, "number"))
        sites.append(Site(f"{path}.sum", limit.sum, "number"))
        sites.append(Site(f"{path}.actual", limit.actual, "number", result=True))
        sites += [Site(f"{path}.per[{at}]", per) for at, per in enumerate(limit.per)]
    sites += [Site(f"require[{at}]", one.that, "bool") for at, one in enumerate(tool.require)]
    if isinstance(tool.needs_approval, str):
        sites.append(Site("needsApproval", tool.needs_approval, "bool"))
    sites.append(Site("failsWhen", tool.fails_when, "bool", result=True))
    for keep in tool.keep:
        path, item = f"keep.{keep.name}", bool(keep.each)
        sites.append(Site(f"{path}.value" if keep.key else path, keep.value, None, True, item))
        sites.append(Site(f"{path}.key", keep.key, "key", True, item))
        sites.append(Site(f"{path}.each", keep.each, "list", result=True))
    sites += [Site(f"trust.{one.name}", one.value, "key", result=True) for one in tool.trust]
    return (site for site in sites if site.source)
