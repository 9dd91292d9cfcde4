"""Setting a toolset's rules while requests, and other sidecars, go on.

A change that needs some counts to be empty looks at them twice. Between the two it freezes them in
the registry, which every commit under a limit depends on, so nothing is taken unseen.
"""

import time
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from msgspec.structs import replace

from toollatch.engine.liveness import is_live
from toollatch.engine.registry import Registry
from toollatch.engine.rule_changes import Declared, RuleChange, rejoined
from toollatch.errors import DataLoss, LatchError

if TYPE_CHECKING:
    from toollatch.engine.engine import Engine

_LEAST_FREEZE: Final = 5.0  # seconds, after which others take the freezer for dead


class Source(Enum):
    REGISTERED = auto()
    OWN = auto()
    FILE = auto()


def set_rules(engine: "Engine", name: str, policy: Any, declared: Declared, source: Source) -> None:
    """Raises, and changes nothing, if that would lose live counts."""
    is_first = True
    try:
        while not _attempt(engine, name, policy, declared, source):
            is_first = False
    except BaseException:
        if is_first:
            raise
        with suppress(LatchError):  # a freeze also ends by itself
            position, stored, known = engine.read_registry(name)
            if stored.frozen:
                thawed = rejoined(name, known, stored).thawed()
                engine.put_in_force(name, position, thawed, True, None, source)
        raise


def _attempt(engine: "Engine", name: str, policy: Any, declared: Declared, source: Source) -> bool:
    try:
        position, stored, known = engine.read_registry(name)
    except DataLoss:
        if not declared.limits:
            return engine.put_in_force(name, None, Registry.empty(), False, policy, source)
        if not all(limit.licence for limit in declared.limits):
            raise
        position, stored, known = None, Registry.empty(), Registry.empty()
    before, began = rejoined(name, known, stored), time.monotonic()
    change = RuleChange(name, before, declared, partial(is_live, engine, name, policy)).guard()
    if change.found_empty <= stored.frozen:
        after = change.file(engine.time())
        return engine.put_in_force(name, position, after, after != stored, policy, source)
    until = engine.time() + round((_LEAST_FREEZE + 3 * (time.monotonic() - began)) * 1e6)
    frozen = replace(before, frozen=before.frozen | change.found_empty, frozen_until=until)
    engine.put_in_force(name, position, frozen, True, None, source)
    return False
