"""The project's Markdown files, and their parts."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
README = ROOT / "README.md"
GUIDE = sorted(ROOT.glob("docs/guide/*.md"))
PAGES = [
    page
    for pattern in ("*.md", "docs/**/*.md", "examples/*/README.md", "clients/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def each_page(having=lambda page: True):
    pages = [page for page in PAGES if having(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))
