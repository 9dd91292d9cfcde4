import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from toollatch import Call, Outcome, Refused

THREADS = 6


@pytest.fixture(autouse=True)
def eager_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def race(work):
    start = threading.Barrier(THREADS)

    def run(index):
        start.wait()
        return work(index)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def test_racing_threads_pay_once_a_conversation(latch, toolset, tools):
    chats = [latch.conversation(f"chat-{number}", toolset) for number in range(15)]
    paid = []

    def work(index):
        for chat in chats:
            if index == 0:  # the rules change under the others
                latch.register([*tools, {"name": chat.id}], toolset)
            try:
                with chat.call("pay"):
                    paid.append(chat.id)
            except Refused:
                assert "pay" not in chat.query()

    race(work)
    assert sorted(paid) == sorted(chat.id for chat in chats)
    assert all([run.outcome for run in chat.history()] == [Outcome.SUCCEEDED] for chat in chats)


def test_one_of_the_threads_that_share_a_guard_enters_it(chat):
    (guard,) = chat.calls([Call("pay")])

    def enters(index):
        try:
            with guard:
                return True
        except RuntimeError:
            return False

    assert race(enters).count(True) == 1
