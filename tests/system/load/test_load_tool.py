"""The load tool against a real sidecar."""

import json
import random
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support.needs import require
from tests.support.redis_server import RedisServer
from tests.support.sidecar import PATIENCE, PORTS, Sidecar, environment, eventually
from tests.support.signals import freeze
from toollatch import Client
from toollatch.codec._http2 import library_missing

require(find_spec("bench.load.generator"), "the load tool is not built: run `make load`")
require(not library_missing(), "the load tool needs libnghttp2")

from bench.load import sidecar  # noqa: E402
from bench.load.generator import Generator  # noqa: E402
from bench.load.histogram import Histogram  # noqa: E402
from bench.load.script import LoadError, Mix, WrongAnswer  # noqa: E402
from bench.load.workload import SEND, Workload  # noqa: E402
from bench.peers import lua  # noqa: E402
from bench.peers.agreement import check_agreement  # noqa: E402

ROOT = Path(__file__).parents[3]
EVERYTHING = Mix(1, 1, 1)


@pytest.fixture(scope="module")
def server():
    with Sidecar() as running:
        yield running


@pytest.fixture
def workload(server):
    made = Workload(tools=16, conversations=20)
    sidecar.register(made, server.address)
    sidecar.create_conversations(made, server.address)
    return made


@pytest.fixture
def client(server, workload):
    with Client(server.address, toolset=workload.toolset) as connected:
        yield connected


def generating(script, address, dialect=sidecar, **options):
    return closing(Generator(script, [dialect.link(address) for _ in range(2)], **options))


def run_steps(generator, mix, steps=100):
    """However slow the machine is. Gives the steps and calls made."""
    results = []
    while sum(result.steps for result in results) < steps:
        results.append(generator.run(0.02, mix))
    return sum(result.steps for result in results), sum(result.calls for result in results)


def count_runs(client, workload):
    chats = (client.conversation(workload.conversation(n)) for n in range(workload.conversations))
    return sum(len(chat.history()) for chat in chats)


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("port", PORTS)
def test_it_counts_the_calls_that_the_sidecar_saw(server, workload, client, port, batch):
    before = count_runs(client, workload)
    with generating(sidecar.script(workload), getattr(server, port), depth=3, batch=batch) as load:
        steps, calls = run_steps(load, EVERYTHING, steps=300)
    assert count_runs(client, workload) - before == calls - steps > 0


@pytest.mark.parametrize("port", PORTS)
def test_requests_may_be_larger_than_a_window(server, port):
    large = Workload(tools=1000, conversations=2, argument_bytes=150_000)
    sidecar.register(large, server.address)
    sidecar.create_conversations(large, server.address)
    with generating(sidecar.script(large), getattr(server, port), batch=8) as load:
        steps, calls = run_steps(load, Mix(pairs=1), steps=16)
    assert calls == 2 * steps


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize(
    ("mix", "complaint"), [(Mix(queries=1), "Query was wrong"), (Mix(repeats=1), "not refused")]
)
def test_it_notices_a_sidecar_that_forgets(server, workload, client, mix, complaint, batch):
    with generating(sidecar.script(workload), server.fast_address, batch=batch) as load:
        run_steps(load, mix, steps=500)  # so that the right answers have been seen first
        sidecar.delete_conversations(workload, server.fast_address)
        with pytest.raises(WrongAnswer, match=complaint):
            run_steps(load, mix, steps=500)


def test_it_notices_a_wrong_refusal(server, workload, client):
    client.register([{"name": SEND, "rerun": "disabled"}])
    with (
        generating(sidecar.script(workload), server.fast_address) as load,
        pytest.raises(WrongAnswer, match="not admitted"),
    ):
        run_steps(load, Mix(pairs=1))


@pytest.mark.parametrize("batch", [1, 5])
def test_a_failed_call_is_not_counted_as_an_answer(server, batch):
    unregistered = sidecar.script(Workload(tools=3, conversations=1))
    with (
        generating(unregistered, server.fast_address, batch=batch) as load,
        pytest.raises(LoadError, match=r"failed.*toollatch-load-3"),
    ):
        run_steps(load, Mix(queries=1))


@contextmanager
def stopped(server):
    freeze(server.process)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


def test_it_gives_up_on_a_sidecar_that_hangs(server, workload):
    with (
        stopped(server),
        generating(sidecar.script(workload), server.fast_address, patience=0.1) as load,
        pytest.raises(LoadError, match="no answer came"),
    ):
        run_steps(load, Mix(queries=1), steps=10**9)


def test_at_a_fixed_rate_every_due_call_is_sent_or_reported(server, workload):
    with generating(sidecar.script(workload), server.fast_address) as load:
        result = load.run(0.3, EVERYTHING, rate=1000)
    assert result.calls + result.unsent == pytest.approx(300, abs=2)


def test_at_a_fixed_rate_latency_counts_from_when_a_call_was_due(server, workload):
    """Timed from when they were sent, two calls at a time could add up to only twice the run."""

    def flood():
        result = load.run(0.2, Mix(queries=1), rate=10**10)
        return result.calls > 500 and result

    with generating(sidecar.script(workload), server.fast_address) as load:
        result = eventually(flood)
    assert result.latencies.mean() * result.calls > 2 * result.seconds * 1e6
    assert result.unsent > 10**9


def test_quantiles_are_within_one_percent():
    chance = random.Random(1)
    values = sorted(int(10 ** chance.uniform(0, 11)) for _ in range(1000))
    histogram = Histogram()
    for value in values:
        histogram.add(value)
    for rank, value in enumerate(values):
        assert value <= round(histogram.quantile((rank + 0.5) / 1000) * 1e3) <= value * 1.01


def load_tool(*args, env=None):
    command = [sys.executable, "-m", "bench.load", "--conversations=5", *args]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, env=environment(env), text=True, **pipes)


@pytest.mark.parametrize("interrupted", [False, True])
def test_the_command_uses_a_token_and_cleans_up(tmp_path, interrupted):
    log, token = tmp_path / "decisions", {"TOOLLATCH_TOKEN": "s3cret"}

    def conversations():
        return {json.loads(line)["conversation"] for line in log.read_text().split("\n")[:-1]}

    with Sidecar("--decision-log", log, env=token) as server:
        seconds = "--seconds=100" if interrupted else "--seconds=0.3"
        with load_tool(server.fast_address, seconds, "--rate=2000", "--json", env=token) as tool:
            try:
                eventually(conversations)
                if interrupted:
                    tool.terminate()
                output, errors = tool.communicate(timeout=PATIENCE)
            finally:
                tool.kill()
        assert tool.returncode == interrupted, errors
        if not interrupted:
            assert list(json.loads(output)["microseconds"]) == ["p50", "p99", "p99.9"]
        with Client(server.address, toolset="toollatch-load-64", token="s3cret") as client:
            assert not any(client.conversation(name).history() for name in conversations())


def test_the_command_names_what_it_cannot_reach(tmp_path):
    with load_tool(f"unix:{tmp_path}/none") as tool:
        _, errors = tool.communicate(timeout=PATIENCE)
    assert (tool.returncode, errors) == (
        1,
        f"Error: cannot connect to unix:{tmp_path}/none: No such file or directory\n",
    )


@pytest.fixture
def valkey(workload):
    with RedisServer("--appendonly", "no") as running:
        address = f"127.0.0.1:{running.port}"
        lua.register(workload, address)
        yield address


def test_the_lua_peer_agrees_with_the_sidecar(server, workload, valkey):
    agreed = check_agreement(workload, server.fast_address, valkey)
    reasons = "UNKNOWN_TOOL BAD_ARGUMENTS RUN_LIMIT SAME_PARAMETERS"
    reasons += " PREREQUISITES_RUNNING PREREQUISITES_MISSING"
    assert set(agreed) == {"+", "=", *(f"-{reason}" for reason in reasons.split())}


def test_a_peer_with_other_rules_is_caught(server, workload, valkey):
    workload.tools = [replace(tool, rerun="allowed") for tool in workload.tools]
    lua.register(workload, valkey)
    with pytest.raises(WrongAnswer, match="the sidecar answered"):
        check_agreement(workload, server.fast_address, valkey)


@pytest.mark.parametrize("batch", [1, 5])
def test_the_same_generator_drives_and_checks_lua(workload, valkey, batch):
    lua.create_conversations(workload, valkey)
    with generating(lua.script(workload), valkey, lua, depth=3, batch=batch) as load:
        steps, calls = run_steps(load, EVERYTHING, steps=300)
        assert calls > steps
        lua.client(valkey).flushall()
        with pytest.raises(WrongAnswer):
            run_steps(load, Mix(queries=1))
