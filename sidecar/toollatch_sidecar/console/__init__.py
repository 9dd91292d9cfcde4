"""The web console: plain files, which reach the record through the same methods as any client."""

from mimetypes import MimeTypes
from pathlib import Path
from typing import Final

_STATIC: Final = Path(__file__).with_name("static")


def console_files() -> dict[str, tuple[str, bytes]]:
    types = MimeTypes().types_map[True]  # Python's own table: a machine's may be wrong
    files = {
        f"/console/{file.relative_to(_STATIC).as_posix()}": (types[file.suffix], file.read_bytes())
        for file in _STATIC.rglob("*")
        if file.suffix in types
    }
    files["/"] = files.pop("/console/index.html")
    return files
