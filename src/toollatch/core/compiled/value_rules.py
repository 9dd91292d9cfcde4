"""One tool's rules on values, with their expressions compiled."""

from collections.abc import Mapping

import msgspec
import xxhash

from toollatch.core.counts.limit import CompiledLimit
from toollatch.rules import Condition, Keep, Tool
from toollatch.values import Expression, compile_expression, meaning_of


class CompiledCondition(msgspec.Struct, gc=False):
    rule: str
    that: Expression
    message: str


class CompiledKeep(msgspec.Struct, gc=False):
    name: str
    value: Expression
    key: Expression | None
    each: Expression | None
    key_rule: str  # a fingerprint of the key's expression, if a call alone decides the key
    reads_result: bool
    only_true: bool


class ValueRules(msgspec.Struct, gc=False):
    conditions: tuple[CompiledCondition, ...]
    hiding: tuple[CompiledCondition, ...]  # those that do not read the arguments
    approval: Expression | None
    limits: tuple[CompiledLimit, ...]
    keeps: tuple[CompiledKeep, ...]
    fails_when: Expression | None
    keep_result: bool
    show: tuple[str, ...]
    wants_result: bool

    def checks(self) -> list[Expression | None]:
        """The expressions that a call is judged by."""
        limits = [part for limit in self.limits for part in (limit.max, limit.sum, *limit.per)]
        return [*(condition.that for condition in self.conditions), self.approval, *limits]


def compile_value_rules(tool: Tool, kept: Mapping[str, bool]) -> ValueRules | None:
    """None if it has none."""
    approval = tool.needs_approval if isinstance(tool.needs_approval, str) else ""
    wants_result = bool(tool.keep or tool.fails_when or tool.keep_result)
    if not (wants_result or approval or tool.require or tool.limits or tool.show):
        return None
    conditions = tuple(
        _condition(f"{tool.name}.require[{place}]", condition, kept)
        for place, condition in enumerate(tool.require)
    )
    return ValueRules(
        conditions=conditions,
        hiding=tuple(condition for condition in conditions if "args" not in condition.that.reads),
        approval=compiled(approval, kept),
        limits=tuple(CompiledLimit(tool.name, limit, kept) for limit in tool.limits),
        keeps=tuple(_keep(keep, kept) for keep in tool.keep),
        fails_when=compiled(tool.fails_when, kept, result=True),
        keep_result=tool.keep_result,
        show=tool.show,
        wants_result=wants_result,
    )


def compiled(
    source: str, kept: Mapping[str, bool], result: bool = False, item: bool = False
) -> Expression | None:
    return compile_expression(source, kept, result=result, item=item) if source else None


def _condition(rule: str, condition: Condition, kept: Mapping[str, bool]) -> CompiledCondition:
    return CompiledCondition(rule, compile_expression(condition.that, kept), condition.message)


def _keep(keep: Keep, kept: Mapping[str, bool]) -> CompiledKeep:
    item = bool(keep.each)
    value = compile_expression(keep.value, kept, result=True, item=item)
    key = compiled(keep.key, kept, result=True, item=item)
    each = compiled(keep.each, kept, result=True)
    key_rule = ""
    if key is not None and key.reads <= {"args", "context", "tool"}:
        key_rule = xxhash.xxh32_hexdigest(meaning_of(keep.key).encode())
    reads_result = any("result" in part.reads for part in (value, key, each) if part is not None)
    return CompiledKeep(keep.name, value, key, each, key_rule, reads_result, value.is_true)
