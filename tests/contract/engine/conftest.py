from contextlib import ExitStack

import pytest

from toollatch import Latch


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["memory", "sqlite", "redis", "postgres"])
def state(request, state_of):
    return state_of(request.param)


@pytest.fixture
def start(state, clock):
    """Gives a latch on those tools. A second call restarts it, where there is a store."""
    latches = []

    def start(tools=None):
        if state != "memory" or not latches:
            for latch in latches:
                latch.close()
            latches.append(stack.enter_context(Latch(state=state, clock=clock)))
        if tools is not None:
            latches[-1].register(tools)
        return latches[-1]

    with ExitStack() as stack:
        yield start
