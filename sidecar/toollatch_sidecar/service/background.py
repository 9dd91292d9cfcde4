"""Work on toolsets that repeats in a thread of its own, so that no request waits for it."""

import logging
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

from toollatch.errors import LatchError

log = logging.getLogger(__name__)


def repeat(
    work: Callable[[str], None], toolsets: Callable[[], Iterable[str]]
) -> Callable[[], None]:
    """Gives a function that stops it. A store's trouble is left for health checks to report."""
    stopped = threading.Event()

    def run() -> None:
        while not stopped.is_set():
            with suppress(LatchError):
                for toolset in toolsets():
                    try:
                        with suppress(LatchError):
                            work(toolset)
                    except Exception:
                        log.exception("Work on toolset %r failed, and is tried again", toolset)
            stopped.wait(1)

    threading.Thread(target=run, daemon=True).start()
    return stopped.set
