"""Compiles every .pyx file; the rest of the build is declared in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

ROOTS = ["src", "sidecar"]

extensions = [
    Extension(
        ".".join(source.relative_to(root).with_suffix("").parts),
        [str(source)],
        extra_compile_args=["-O2", "-g0", "-fno-plt"],
    )
    for root in ROOTS
    for source in sorted(Path(root).rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        include_path=ROOTS,
        compiler_directives={"language_level": 3, "auto_pickle": False, "cdivision": True},
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
