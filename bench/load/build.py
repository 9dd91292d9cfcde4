"""Compiles the generator in place. `make load` runs this from the project's root."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

extensions = [
    Extension(f"bench.load.{source.stem}", [str(source)], extra_compile_args=["-O2", "-g0"])
    for source in sorted(Path("bench/load").glob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/load",
        include_path=[".", "src"],
        compiler_directives={"language_level": 3, "auto_pickle": False},
        quiet=True,
    ),
    script_args=[
        *("--quiet", "build_ext", "--build-lib=.", "--build-temp=build/load"),
        f"--parallel={os.cpu_count()}",
    ],
)
