"""Reads and frees the counts of a toolset's limits."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from toollatch.core._core import CompiledLimit, SharedCount, Usage, WithCounts, count_ids_of
from toollatch.core.operations.usage import Freeing, Use, fullest
from toollatch.engine.engine import Engine
from toollatch.errors import DataLoss, InvalidArgument, NotFound
from toollatch.manifest.spelling import Suggester
from toollatch.operators.steps import Pace
from toollatch.store.base import Kind, Order, Scan
from toollatch.text import counted, quoted
from toollatch.v1.operator_pb2 import CountKey

_Answer = TypeVar("_Answer")


def usage(
    engine: Engine, toolset: str, key: CountKey, size: int, token: str, with_freed: bool = False
) -> tuple[list[Use], str]:
    if not (key.limit or key.per or key.id or key.conversation):
        limits = engine.limits(toolset)
    elif not (limit := _limit_of(engine, toolset, key)).shared:
        return [engine.execute(Usage(toolset, key.conversation, limit, _ids_of(limit, key)))], ""
    elif limit.per and not (key.per or key.id):
        limits = [limit]
    else:
        return [fullest(uses(engine, toolset, [limit], _ids_of(limit, key)))], ""
    found, token = page(engine, toolset, limits, size, token)
    return [use for use in found if use.used or use.damage or (with_freed and use.last_free)], token


def free(engine: Engine, toolset: str, key: CountKey, freeing: Freeing) -> Use:
    """Also frees the counts of the value's other forms, like 7 and "7". Gives it as it was."""
    limit = _limit_of(engine, toolset, key)
    named = _ids_of(limit, key)
    if not limit.shared:
        return engine.execute(Usage(toolset, key.conversation, limit, named, freeing))

    ids, damage = named.copy(), {}
    for id in ids:  # which grows
        [linked] = read_counts(engine, toolset, [id], lambda count: count.linked)
        if isinstance(linked, DataLoss):
            damage[id] = str(linked)
        else:
            ids += sorted(linked.difference(ids))
    held: dict[str, tuple[SharedCount, Use]] = {}

    def empty(count: SharedCount) -> None:
        """Called for each count. It frees them all at the last, so a failed check changes none."""
        use = _use(limit, count)._replace(damage=damage.get(count.id, ""))
        held[count.id] = count, use._replace(succeeded=count.succeeded())
        if count.id == ids[-1]:
            if damage.keys().isdisjoint(named):
                freeing.check(fullest([held[id][1] for id in named]))
            for one, use in held.values():
                if note := freeing.note_on(use):
                    one.free(note)

    engine.execute(WithCounts(toolset, ids, empty, bool(damage) and not freeing.adjust, limit))
    return fullest([use for _, use in held.values()])


def page(
    engine: Engine, toolset: str, limits: Sequence[CompiledLimit], size: int, token: str = ""
) -> tuple[list[Use], str]:
    """Those of one page of toolset counts that belong to these limits."""
    prefix = limits[0].id if len(limits) == 1 else ""
    heads, token = engine.scan(Scan(toolset, Order.ID, size, token, prefix, Kind.COUNT))
    return uses(engine, toolset, limits, [head.id for head in heads]), token


def uses(
    engine: Engine, toolset: str, limits: Sequence[CompiledLimit], ids: Sequence[str]
) -> list[Use]:
    """Of those toolset counts that belong to these limits."""
    pace = Pace()
    return [
        Use(limit, id, 0, damage=str(use)) if isinstance(use, DataLoss) else use
        for limit in sorted((limit for limit in limits if limit.shared), key=lambda limit: limit.id)
        for step in pace.steps([id for id in ids if id.startswith(limit.id)])
        for id, use in zip(
            step, read_counts(engine, toolset, step, partial(_use, limit)), strict=True
        )
    ]


def _use(limit: CompiledLimit, count: SharedCount) -> Use:
    return Use(limit, count.id, count.use(limit), count.frees[-1] if count.frees else None)


def read_counts(
    engine: Engine, toolset: str, ids: Sequence[str], read: Callable[[SharedCount], _Answer]
) -> Sequence[_Answer | DataLoss]:
    """One damaged count must not hide the others."""
    try:
        return engine.execute(WithCounts(toolset, ids, read))
    except DataLoss as error:
        if len(ids) == 1:
            return [error]
        return [read_counts(engine, toolset, [id], read)[0] for id in ids]


def _limit_of(engine: Engine, toolset: str, key: CountKey) -> CompiledLimit:
    limits = {limit.rule: limit for limit in engine.limits(toolset)}
    name = quoted(key.limit)
    if not key.limit:
        raise InvalidArgument("name the limit, as TOOL.LIMIT")
    if (limit := limits.get(key.limit)) is None:
        hint = Suggester(limits).hint(key.limit) or ": name it as TOOL.LIMIT"
        raise NotFound(f"there is no limit {name}{hint}")
    if limit.shared and key.conversation:
        raise InvalidArgument(f"all conversations share the counts of {name}: name none")
    if not (limit.shared or key.conversation):
        raise InvalidArgument(f"each conversation has its own counts of {name}: name one")
    return limit


def _ids_of(limit: CompiledLimit, key: CountKey) -> list[str]:
    if not key.id:
        if len(key.per) != len(per := limit.written.per):
            wanted = f"{counted(len(per), 'value')}, for {', '.join(per)}" if per else "no values"
            raise InvalidArgument(f"the limit {quoted(limit.rule)} takes {wanted}")
        return count_ids_of(limit, list(key.per))
    if key.per:
        raise InvalidArgument("give a count's id or its values, not both")
    if not re.fullmatch(limit.id + ("[0-9a-f]{32}" if limit.per else ""), key.id):
        raise NotFound(f"{quoted(key.id)} is not the id of a count of {quoted(limit.rule)}")
    return [key.id]
