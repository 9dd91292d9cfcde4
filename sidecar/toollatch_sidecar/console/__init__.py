"""The web console: plain files, which reach the record through the same methods as any client."""

from pathlib import Path
from typing import Final

_STATIC: Final = Path(__file__).with_name("static")
_CONTENT_TYPES: Final = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def console_files() -> dict[str, tuple[str, bytes]]:
    files = {
        f"/console/{file.relative_to(_STATIC).as_posix()}": (content_type, file.read_bytes())
        for file in _STATIC.rglob("*")
        if (content_type := _CONTENT_TYPES.get(file.suffix))
    }
    files["/"] = files.pop("/console/index.html")
    return files
