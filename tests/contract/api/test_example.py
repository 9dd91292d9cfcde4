import subprocess
import sys
from pathlib import Path

from tests.support.sidecar import PATIENCE, Sidecar

EXAMPLE = Path(__file__).parents[3] / "examples/cmnd"


def agent(*args):
    command = [sys.executable, EXAMPLE / "agent.py", *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_the_example_runs_the_same_embedded_and_twice_on_a_sidecar():
    embedded = agent()
    assert (embedded.returncode, embedded.stderr) == (0, "")
    lines = embedded.stdout.splitlines()
    assert [line for line in lines if line.startswith("Tools:")] == [
        "Tools: product_finder, put_username",
        "Tools: product_finder, echo_username",
    ]
    refused = [line.startswith("    refused") for line in lines if line.startswith("    ")]
    assert refused == [True, False, True, False, True, False, False]
    assert "Ada is looking at the teapot. Greet the user" in lines[-1]

    with Sidecar(EXAMPLE / "tools.json") as sidecar:
        for _ in range(2):
            assert agent("--address", sidecar.address).stdout == embedded.stdout


def test_a_mistake_gets_no_traceback():
    failed = agent("--address", "nowhere")
    assert failed.returncode == 1
    assert failed.stderr.startswith("error: 'nowhere' is not an address")
