"""Runs import-linter, which reads only Python, on a copy that has the Cython imports too."""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from importlinter.cli import lint_imports

PACKAGES = [Path("src/toollatch"), Path("sidecar/toollatch_sidecar")]
IMPORT = re.compile(r"^ *from (toollatch\S*) c?import (\([^)]*\)|.*)", re.MULTILINE)

with TemporaryDirectory() as folder:
    for package in PACKAGES:
        copy = Path(folder, package.name)
        shutil.copytree(package, copy, ignore=shutil.ignore_patterns("*.so", "node_modules"))
        for source in [*copy.rglob("*.pyx"), *copy.rglob("*.pxd")]:
            with source.with_suffix(".py").open("a") as mirror:
                for module, names in IMPORT.findall(source.read_text()):
                    print(f"from {module} import {names}", file=mirror)
    sys.path.insert(0, folder)
    sys.exit(lint_imports(no_cache=True))
