"""Runs import-linter, which reads only Python, on a copy that has a module for each Cython file.

The files of one extension share a namespace, so what each imports is read off the names it uses.
"""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from importlinter.cli import lint_imports

PACKAGES = [Path("src/toollatch"), Path("sidecar/toollatch_sidecar")]
IMPORT = re.compile(r"^( *)from (toollatch\S*) c?import (\([^)]*\)|.*)", re.MULTILINE)
DEFINITION = re.compile(
    r"^(?:c?p?def |class )(?:class |struct |enum )?(?:[\w*\[\]]+ )*?\**(\w+)(?:\(|:| =)"
    r"|^(?:    )?([A-Z_]{3,})(?: = |$)",
    re.MULTILINE,
)
# A class, a constant, a call or a module. Any other word may be a local variable.
USE = re.compile(r"(?<![.\w])(?<!def )([A-Z]\w+|\w+(?=[(.]))")
NOT_CODE = re.compile(r'""".*?"""|"[^"\n]*"|#[^\n]*|^    c?p?def [^(\n]*', re.DOTALL | re.MULTILINE)


def module_of(path, root):
    return ".".join(path.relative_to(root).with_suffix("").parts)


def text_of(source):
    files = [source.with_suffix(suffix) for suffix in (".pxd", ".pyx")]
    return "".join(file.read_text() for file in files if file.exists())


def mirror(root):
    """Writes a .py beside each Cython file, and has every import name the file that it is from."""
    homes, sources = {}, {}
    for extension in root.rglob("_*.pyx"):
        included = re.findall(
            r'^include "(?!toollatch/)(.*)\.p..\"', text_of(extension), re.MULTILINE
        )
        sources[extension] = [extension.parent / f"{name}.py" for name in dict.fromkeys(included)]
        homes[module_of(extension, root)] = {
            "".join(name): module_of(source, root)
            for source in reversed(sources[extension])
            for name in DEFINITION.findall(text_of(source))
        }

    def resolved(match):
        names, home = re.findall(r"\w+", match[3]), homes.get(match[2])
        if home is None:
            return match[0].replace(" cimport ", " import ")
        return "\n".join(f"{match[1]}import {home.get(name, match[2])}" for name in names)

    for declarations in root.rglob("*.pxd"):
        declarations.with_suffix(".py").touch()
    for module in root.rglob("*.py"):
        module.write_text(IMPORT.sub(resolved, module.read_text()))
    for extension, files in sources.items():
        known = dict(homes[module_of(extension, root)])
        for _, other, names in IMPORT.findall(text_of(extension)):
            for name in re.findall(r"\w+", names):
                is_module = root.joinpath(*other.split("."), f"{name}.py").exists()
                home = f"{other}.{name}" if is_module else other
                known[name] = homes.get(other, {}).get(name, home)
        for source in files:
            text = text_of(source)
            used = set(USE.findall(NOT_CODE.sub("", text))) & known.keys()
            lines = [f"import {known[name]}" for name in used]
            lines += [line for one in IMPORT.finditer(text) for line in resolved(one).splitlines()]
            source.write_text("\n".join(map(str.strip, lines)))


with TemporaryDirectory() as folder:
    for package in PACKAGES:
        ignored = shutil.ignore_patterns("*.so", "node_modules")
        shutil.copytree(package, Path(folder, package.name), ignore=ignored)
    mirror(Path(folder))
    sys.path.insert(0, folder)
    sys.exit(lint_imports(no_cache=True))
