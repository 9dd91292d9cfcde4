"""A hook's process, which fails closed: the hosts run the tool on any exit code but 2."""

import os
import signal
import sys
from collections.abc import Callable

from toollatch.errors import LatchError
from toollatch_sidecar.hosts.hooks.events import BEFORE_TOOL, HookEvent
from toollatch_sidecar.hosts.hooks.hook import BLOCK, WARN, Answer

HOST_TIMEOUT = 60  # seconds; what the printed settings give the host, and its shortest default
_LONGEST_WAIT = 25.0
_SPARE_SECONDS = 3.0  # beyond a request's timeout


def allow_for(timeout: float) -> None:
    """Gives up by itself before the host does, since a host runs the tool when it gives up."""
    signal.setitimer(signal.ITIMER_REAL, min(timeout + _SPARE_SECONDS, _LONGEST_WAIT))


def run(answer: Callable[[HookEvent], Answer], timeout: float) -> None:
    """Reads the event, answers it, and ends the process."""
    event = None

    def fail(cause: str) -> None:
        # On any other event, code 2 would drop a prompt, hide a result, or forbid a stop.
        if event is None or event.kind == BEFORE_TOOL:
            _exit(Answer(BLOCK, f"the call was not run, since it could not be checked: {cause}"))
        _exit(Answer(WARN, cause))

    signal.signal(signal.SIGALRM, lambda *_: fail("the hook ran out of time"))
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: fail("the hook was told to stop"))
    try:
        allow_for(timeout)
        event = HookEvent(sys.stdin.buffer.read())
        _exit(answer(event) if event.kind else Answer())
    except (LatchError, OSError) as error:
        fail(str(error))
    except BaseException as error:
        fail(f"a fault in toollatch ({type(error).__name__})")  # its text could hold a value


def _exit(answer: Answer) -> None:
    """At once: there is nothing to clean up, and the interpreter would take milliseconds."""
    code = BLOCK  # a question that did not reach the host must not pass for a yes
    try:
        for descriptor, text in ((1, answer.output), (2, answer.error)):
            if text:
                with open(descriptor, "wb", closefd=False) as stream:
                    stream.write(text.encode(errors="backslashreplace"))
        code = answer.code
    finally:
        os._exit(code)
