"""Both clients, across a fork and under Ctrl-C. Each test runs a program of its own."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.contract.api.relay import Hold
from tests.contract.api.transports import TRANSPORTS, using
from tests.support.sidecar import PATIENCE

PRELUDE = """
import asyncio, os, signal, sys, threading
from toollatch import AsyncClient, Client, Unavailable
import toollatch.client.base

signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[3] == "grpcio":
    toollatch.client.base.library_missing = lambda: "as on a machine without it"

def chat_on(kind):
    return kind(sys.argv[1], toolset=sys.argv[2], timeout=50).conversation("chat")

def in_a_child(work):
    if os.fork() == 0:
        signal.alarm(55)
        try:
            print(work(), flush=True)
        except Unavailable as error:
            print("forked" if "forked" in str(error) else error, flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    with using(request.param):
        return request.param


@pytest.fixture
def running(direct, transport):
    @contextmanager
    def run(address, script):
        command = [sys.executable, "-c", PRELUDE + script, address, direct.toolset, transport]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as program:
            try:
                yield program
            finally:
                program.kill()

    return run


def words_of(program, given=""):
    return program.communicate(given, timeout=PATIENCE)[0].split()


def test_a_client_works_on_both_sides_of_a_fork(running, sidecar):
    script = """
chat = chat_on(Client)
chat.query()
for _ in range(2):
    in_a_child(lambda: chat.admit("pay").allowed)
print(chat.admit("pay").allowed)
"""
    with running(sidecar.address, script) as program:
        assert words_of(program) == ["True", "False", "False"]


def test_a_fork_while_another_thread_is_in_a_request(running, relay, transport):
    script = """
chat = chat_on(Client)
asking = threading.Thread(target=lambda: print(chat.admit("sign_in").allowed))
asking.start()
input()
in_a_child(lambda: chat.admit("pay").allowed)
asking.join()
"""
    relay.next("Admit", hold := Hold("after"))
    with running(relay.address, script) as program:
        assert hold.reached.wait(PATIENCE)
        print(file=program.stdin, flush=True)
        child = program.stdout.readline().strip()
        hold.resume.set()
        assert child == {"native": "True", "grpcio": "forked"}[transport]
        assert words_of(program) == ["True"]


@pytest.mark.parametrize("used", [True, False])
def test_an_async_client_never_hangs_after_a_fork(running, sidecar, transport, used):
    script = f"""
chat = chat_on(AsyncClient)
loop = asyncio.new_event_loop()
if {used}:
    loop.run_until_complete(chat.query())
in_a_child(lambda: asyncio.run(chat.admit("pay")).allowed)
print("sign_in" in loop.run_until_complete(chat.query()))
"""
    with running(sidecar.address, script) as program:
        assert words_of(program) == ["forked" if used and transport == "grpcio" else "True", "True"]


def test_ctrl_c_ends_a_wait_and_the_client_still_works(running, relay):
    script = """
chat = chat_on(Client)
try:
    chat.admit("sign_in")
except KeyboardInterrupt:
    print(chat.admit("pay").tool)
"""
    relay.next("Admit", hold := Hold("after"))
    with running(relay.address, script) as program:
        assert hold.reached.wait(PATIENCE)
        program.send_signal(signal.SIGINT)
        assert words_of(program) == ["pay"]
    hold.resume.set()


def test_only_the_grpcio_transport_loads_grpcio(running, sidecar, transport):
    with running(
        sidecar.address, "chat_on(Client).query(); print('grpc' in sys.modules)"
    ) as program:
        assert words_of(program) == [str(transport == "grpcio")]
