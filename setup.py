"""Compiles each _*.pyx with the files that it includes. The rest is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

ROOTS = ["src", "sidecar"]
DEBUG = ["-O1", "-g", "-UNDEBUG"]  # with index checks; `make debug` sets the variable
RELEASE = ["-O2", "-g0", "-DNDEBUG", "-fno-plt"]


def extensions() -> list[Extension]:
    return [
        Extension(
            ".".join(source.relative_to(root).with_suffix("").parts),
            [str(source)],
            extra_compile_args=DEBUG if os.environ.get("DEBUG_BUILD") else RELEASE,
        )
        for root in ROOTS
        for source in sorted(Path(root).rglob("_*.pyx"))
    ]


if __name__ == "__main__":  # Cython's worker processes may import this file
    setup(
        ext_modules=cythonize(
            extensions(),
            build_dir="build/cython",
            include_path=ROOTS,
            compiler_directives={"language_level": 3, "auto_pickle": False, "cdivision": True},
            nthreads=os.cpu_count(),
        ),
        options={"build_ext": {"parallel": os.cpu_count()}},
    )
