"""Compiles each _*.pyx with the files that it includes. The rest is in pyproject.toml.

These environment variables change the build:

DEBUG_BUILD       adds index checks and symbols
OPTIMIZE          is the C compiler's level: 2, or 1 for a debug build
SKIP_EXTENSIONS   compiles nothing, for the editable install beside `make build`'s own compile
C_CACHE_DIR       keeps the generated C, for other checkouts of the same sources
"""

import copy
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import Cython
from Cython.Build.Dependencies import DependencyTree
from Cython.Compiler.Main import CompilationOptions, Context, default_options
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

ROOTS = ["src", "sidecar"]
CYTHON = [sys.executable, "-m", "cython", "-3", "--directive=auto_pickle=False,cdivision=True"]
CYTHON += [f"--include-dir={root}" for root in ROOTS]
if os.environ.get("DEBUG_BUILD"):
    C_FLAGS = [f"-O{os.environ.get('OPTIMIZE', 1)}", "-g", "-UNDEBUG"]
else:
    C_FLAGS = [f"-O{os.environ.get('OPTIMIZE', 2)}", "-g0", "-DNDEBUG", "-fno-plt"]


class BuildExtensions(build_ext):
    """Runs Cython for each extension just before its C compiler, so that no core waits."""

    def run(self) -> None:
        self.remove_stale_extensions()
        super().run()

    def remove_stale_extensions(self) -> None:
        """Python would import what an earlier version compiled in place of a .py of that name."""
        current = {extension.name for extension in self.extensions}
        for root in [self.build_lib, *(ROOTS if self.inplace else [])]:
            for compiled in Path(root).glob("toollatch*/**/*.so"):
                if module_name(compiled, root) not in current:
                    compiled.unlink()

    def build_extension(self, extension: Extension) -> None:
        [source] = extension.sources
        generated = Path("build/cython", source).with_suffix(".c")
        if newer_group(extension.depends, generated):
            generate_c(extension, generated)
        in_c = copy.copy(extension)
        in_c.sources, in_c.depends = [str(generated)], []
        super().build_extension(in_c)


def generate_c(extension: Extension, generated: Path) -> None:
    """Cython's own cache goes by paths too, so it is of no use to a build in another folder."""
    contents = sorted(Path(file).read_bytes() for file in extension.depends)
    key = hashlib.sha256(repr((Cython.__version__, CYTHON[1:], contents)).encode()).hexdigest()
    with TemporaryDirectory() as scratch:
        cached = Path(os.environ.get("C_CACHE_DIR", scratch), key)
        if not cached.exists():
            output = Path(scratch, generated.name)
            subprocess.run([*CYTHON, "--output-file", output, *extension.sources], check=True)
            shutil.move(output, cached)
        generated.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(cached, generated)


def module_name(path: Path, root: str) -> str:
    return ".".join(path.relative_to(root).parts).removesuffix("".join(path.suffixes))


def extensions() -> list[Extension]:
    """The largest first, since the build cannot end before it does."""
    options = CompilationOptions(default_options, include_path=ROOTS)
    tree = DependencyTree(Context.from_options(options), quiet=True)
    found = [
        Extension(
            module_name(source, root),
            [str(source)],
            depends=sorted(tree.all_dependencies(str(source))),
            extra_compile_args=C_FLAGS,
        )
        for root in ROOTS
        for source in sorted(Path(root).glob("toollatch*/**/_*.pyx"))
    ]
    return sorted(found, key=lambda extension: -sum(map(os.path.getsize, extension.depends)))


setup(
    ext_modules=[] if os.environ.get("SKIP_EXTENSIONS") else extensions(),
    cmdclass={"build_ext": BuildExtensions},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
