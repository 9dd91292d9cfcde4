"""Work on every toolset that repeats in a thread of its own, so that no request waits for it."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from toollatch.engine.engine import Engine
from toollatch.errors import LatchError

log = logging.getLogger(__name__)


def for_each_toolset(engine: Engine, work: Callable[[str], None]) -> None:
    """A store's failure, or a toolset's damage, is for health checks and requests to report."""
    with suppress(LatchError):
        for toolset in engine.toolset_names():
            try:
                with suppress(LatchError):
                    work(toolset)
            except Exception:
                log.exception("Background work on toolset %r failed, and is tried again", toolset)


def repeat(engine: Engine, work: Callable[[str], None], rest: float) -> Callable[[], None]:
    """Gives a function that stops it. The work may be cut off at any point, as by a kill."""
    stopped = threading.Event()

    def run() -> None:
        while not stopped.wait(rest):
            for_each_toolset(engine, work)

    threading.Thread(target=run, daemon=True).start()
    return stopped.set
