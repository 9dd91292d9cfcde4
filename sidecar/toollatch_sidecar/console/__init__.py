"""The web console: plain files, which reach the record through the same methods as any client."""

from pathlib import Path
from typing import Final

from toollatch_sidecar.transport.http.application import Page

_STATIC: Final = Path(__file__).with_name("static")
_CONTENT_TYPES: Final = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def console_pages() -> dict[str, Page]:
    pages = {
        f"/console/{file.relative_to(_STATIC).as_posix()}": Page(content_type, file.read_bytes())
        for file in _STATIC.rglob("*")
        if (content_type := _CONTENT_TYPES.get(file.suffix))
    }
    pages["/"] = pages.pop("/console/index.html")
    return pages
