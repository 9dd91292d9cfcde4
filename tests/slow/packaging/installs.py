"""A wheel, an sdist and a git URL each work outside the checkout. `make test-package` runs this."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
USE = """
import pathlib, re, subprocess, sys
from importlib.resources import files

import toollatch

assert pathlib.Path(toollatch.__file__).is_relative_to(sys.prefix)
assert files("toollatch").joinpath("py.typed").is_file()
assert files("toollatch_sidecar").joinpath("py.typed").is_file()
assert files("toollatch.core").joinpath("requests.pyi").is_file()
assert files("toollatch_sidecar.console").joinpath("static/index.html").is_file()
assert "service LatchService" in files("toollatch.v1").joinpath("latch.proto").read_text()

command = pathlib.Path(sys.executable).with_name("toollatch")
arguments = ["serve", "cmnd/tools.json", "--listen", "127.0.0.1:0", "--state", "state.db"]
sidecar = subprocess.Popen(
    [command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
)
try:
    serving = next(line for line in sidecar.stdout if "Serving on" in line)
    for address in re.findall(r"127.0.0.1:\\d+", serving):
        subprocess.run([sys.executable, "cmnd/agent.py", "--address", address], check=True)
finally:
    sidecar.terminate()
assert sidecar.wait() == 0
"""

pytestmark = pytest.mark.timeout(1800)


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_install_serves_the_example(form, tmp_path):
    if form == "git":
        source = f"git+{ROOT.as_uri()}"
    else:
        run("git", "clone", ROOT, tmp_path / "clone")
        run(sys.executable, "-m", "build", f"--{form}", "-o", "dist", "clone", cwd=tmp_path)
        shutil.rmtree(tmp_path / "clone")
        (source,) = (tmp_path / "dist").iterdir()

    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(python, "-m", "pip", "install", source, cwd=tmp_path)
    shutil.copytree(ROOT / "examples/cmnd", tmp_path / "cmnd")
    assert "Ada is looking at the teapot" in run(python, "-c", USE, cwd=tmp_path)
