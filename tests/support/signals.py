"""Freezing a child process."""

import os
import signal


def freeze(process):
    """Returns once it has stopped. The signal alone leaves its threads time to answer a request."""
    process.send_signal(signal.SIGSTOP)
    if process.returncode is None:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
