"""A wheel, an sdist and a git URL each work outside the checkout. `make test-package` runs this."""

import os
import re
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
assert files("toollatch.core").joinpath("_core.pyi").is_file()
assert files("toollatch_sidecar.console").joinpath("static/index.html").is_file()
assert "service LatchService" in files("toollatch.v1").joinpath("latch.proto").read_text()

command = pathlib.Path(sys.executable).with_name("toollatch")
arguments = ["serve", "cmnd/tools.json", "--listen", "127.0.0.1:0", "--state", "state.db"]
sidecar = subprocess.Popen(
    [command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
)
try:
    serving = next(line for line in sidecar.stdout if "Serving on" in line)
    main, fast = re.findall(r"127.0.0.1:\\d+", serving)
    for address in (main, fast):
        subprocess.run([sys.executable, "cmnd/agent.py", "--address", address], check=True)
    with toollatch.Client(main) as client:
        client.conversation("c").query()
    for process in (sidecar.pid, "self"):
        maps = pathlib.Path(f"/proc/{process}/maps").read_text()
        libraries = re.findall(r"/\\S*/libnghttp2\\S*", maps)
        assert libraries
        print(*(f"loaded {library}" for library in libraries), sep="\\n")
finally:
    sidecar.terminate()
assert sidecar.wait() == 0
"""

pytestmark = pytest.mark.timeout(1800)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of the last commit, after `make wheel` with the tools of this venv."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", ROOT, folder)
    installed = f"--assume-old={sys.prefix}/.group-package"
    run("make", "wheel", f"VENV={sys.prefix}", installed, cwd=folder)
    return folder


def install_and_use(folder, *source, **environment):
    """Gives the libnghttp2 files that the sidecar and the client have loaded."""
    python = folder / "venv/bin/python"
    options = {"cwd": folder, "env": os.environ | environment}
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--no-compile", *source, **options)
    shutil.copytree(ROOT / "examples/cmnd", folder / "cmnd")
    output = run(python, "-c", USE, **options)
    assert "Ada is looking at the teapot" in output
    return {Path(path) for path in re.findall(r"^loaded (.*)", output, re.MULTILINE)}


def test_the_wheel_needs_no_compiler_and_brings_libnghttp2(clone, tmp_path):
    [wheel] = (clone / "dist").iterdir()
    assert "manylinux" in wheel.name
    no_programs = str(tmp_path / "venv/bin")
    [loaded] = install_and_use(tmp_path, "--only-binary=:all:", wheel, PATH=no_programs)
    assert loaded.is_relative_to(tmp_path) and loaded.parent.name == "toollatch.libs"
    [notices] = loaded.parents[1].glob("toollatch-*.dist-info/licenses/THIRD-PARTY-NOTICES")
    assert "Tatsuhiro Tsujikawa" in notices.read_text()


@pytest.mark.parametrize("form", ["sdist", "git"])
def test_a_source_install_uses_the_systems_libnghttp2(form, clone, tmp_path):
    [sdist] = (clone / "build/package").glob("*.tar.gz")
    [loaded] = install_and_use(tmp_path, sdist if form == "sdist" else f"git+{ROOT.as_uri()}")
    assert not loaded.is_relative_to(tmp_path)


def test_a_build_in_place_drops_stale_extensions_and_redoes_only_what_changed(clone):
    def build():
        run(sys.executable, "setup.py", "build_ext", "--inplace", cwd=clone)
        return {file: file.stat().st_mtime for file in clone.glob("s*/toollatch*/**/*.so")}

    stale = clone / "src/toollatch/errors.cpython-311-x86_64-linux-gnu.so"
    stale.touch()
    before = build()
    assert not stale.exists()
    with (clone / "src/toollatch/codec/_http2.pyx").open("a") as source:
        source.write("EDITED = True\n")
    [changed] = (file for file, time in build().items() if time != before[file])
    assert changed.name.startswith("_http2.")
