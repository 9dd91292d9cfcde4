"""One scenario through the Go, TypeScript and Java examples, on both ports.

`make test-polyglot` builds the examples first. Each has a driver: a process with one channel, which
starts a guarded call for each line that it reads, without waiting for earlier ones.

    in:   toolset TAB conversation TAB timeout in milliseconds TAB tool TAB arguments
    out:  "ran", the refusal's message, or "error CODE: TEXT"

Its tool "crash" throws, which it reports as code 2.
"""

import json
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.support.sidecar import PATIENCE, PORTS, Sidecar
from tests.support.signals import freeze
from toollatch import Client, Outcome

EXAMPLES = Path(__file__).parents[3] / "examples"
JAVA = ["java", "-cp", "target/classes:target/test-classes:target/lib/*"]
PROGRAMS = {
    "go": {"example": ["bin/agent"], "driver": ["bin/driver"]},
    "typescript": {"example": ["node", "dist/main.js"], "driver": ["node", "dist/driver.js"]},
    "java": {"example": [*JAVA, "example.Agent"], "driver": [*JAVA, "example.Driver"]},
}
TOOLS = [
    {"name": "sign_in"},
    {"name": "refund", "prerequisites": ["sign_in"]},
    {"name": "pay", "rerun": "allowedWithDifferentParameters"},
    {"name": "crash", "rerun": "disabled"},
]


class Driver:
    def __init__(self, process, chat, conversation):
        self._process = process
        self._conversation = conversation
        self.chat = chat

    def start(self, tool, arguments="{}", toolset="default", timeout=PATIENCE):
        fields = [toolset, self._conversation, round(timeout * 1000), tool, arguments]
        self._process.stdin.write("\t".join(map(str, fields)) + "\n")
        self._process.stdin.flush()

    def answer(self):
        line = self._process.stdout.readline()
        assert line, "the driver exited"
        return line.removesuffix("\n")

    def call(self, *args, **options):
        self.start(*args, **options)
        return self.answer()

    def refusal(self, tool, arguments="{}"):
        """The message that Python's client gets for the call."""
        verdict = self.chat.admit(tool, arguments, dry_run=True)
        assert not verdict
        return verdict.message

    def outcomes(self):
        return [run.outcome for run in self.chat.history()]


@pytest.fixture(scope="module")
def sidecar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("polyglot")
    (folder / "tools.json").write_text(json.dumps(TOOLS))
    with Sidecar(folder / "tools.json", state=folder / "state.db") as sidecar:
        yield sidecar


@pytest.fixture(scope="module", params=PROGRAMS)
def language(request):
    return request.param


@pytest.fixture(scope="module", params=PORTS)
def address(request, sidecar):
    return getattr(sidecar, request.param)


@pytest.fixture(scope="module")
def process(language, address):
    with subprocess.Popen(
        [*PROGRAMS[language]["driver"], address],
        cwd=EXAMPLES / language,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        yield process
        process.kill()


@pytest.fixture
def driver(process, sidecar, request):
    with Client(sidecar.address, timeout=PATIENCE) as client:
        yield Driver(process, client.conversation(request.node.name), request.node.name)


def test_the_example_loop_pays_once(language, address):
    lines = subprocess.check_output(
        [*PROGRAMS[language]["example"], address], cwd=EXAMPLES / language, encoding="utf-8"
    ).splitlines()
    assert lines[0::2] == ["model sees: [sign_in]"] * 2 + ["model sees: [sign_in pay]"] * 2
    too_early, signed_in, paid, repeated = lines[1::2]
    assert (signed_in, paid) == ("sign_in: signed in", "pay: paid")
    assert "sign_in" in too_early
    assert "same arguments" in repeated


def test_a_refusal_is_a_message(driver):
    assert driver.call("refund") == driver.refusal("refund")
    assert [driver.call("sign_in"), driver.call("refund")] == ["ran", "ran"]
    assert driver.outcomes() == [Outcome.SUCCEEDED] * 2


def test_a_tool_that_throws_may_have_had_an_effect(driver):
    assert driver.call("crash") == "error 2: crashed"
    assert driver.outcomes() == [Outcome.UNKNOWN]
    assert driver.call("crash") == driver.refusal("crash")


def test_an_error_status_keeps_its_text(driver):
    toolset = "café 100%41 道具 🔒"
    answer = driver.call("pay", toolset=toolset)
    assert answer.startswith("error 5: ")
    assert toolset in answer


def test_a_deadline_is_not_a_yes(driver, sidecar):
    assert driver.call("sign_in") == "ran"
    freeze(sidecar.process)
    try:
        answer = driver.call("refund", timeout=0.2)
    finally:
        sidecar.process.send_signal(signal.SIGCONT)
    assert answer.startswith(("error 4: ", "error 14: "))  # the packages call it Unavailable
    assert driver.call("sign_in") == "ran"
    # Its attempts shared a request id, so those that arrived reserved one run between them.
    assert [run.outcome for run in driver.chat.history() if run.tool == "refund"] in ([], [None])


def test_a_request_over_a_megabyte_arrives_whole(driver):
    first, second = (f'{{"memo": "{"é" * 1_000_000}{last}"}}' for last in "ab")
    assert [driver.call("pay", first), driver.call("pay", second)] == ["ran", "ran"]
    assert driver.call("pay", first) == driver.refusal("pay", first)


def test_a_hundred_concurrent_calls_pay_each_invoice_once(driver):
    for number in range(100):
        driver.start("pay", json.dumps({"invoice": number % 10}))
    answers = Counter(driver.answer() for _ in range(100))
    assert answers["ran"] == 10
    assert not [answer for answer in answers if answer.startswith("error")]
    assert driver.outcomes() == [Outcome.SUCCEEDED] * 10


def test_a_restart_forgets_nothing(driver, sidecar):
    assert driver.call("pay") == "ran"
    sidecar.kill()
    driver.start("pay")  # while it is down
    sidecar.start()
    assert driver.answer() == driver.refusal("pay")
    assert driver.call("pay", '{"invoice": 2}') == "ran"
