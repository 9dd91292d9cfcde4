"""What the manual points to is there, and it stays short enough to read."""

import os
import re

from tests.system.docs.pages import GUIDE, PAGES, ROOT, each_page, prose

PACKAGES = [ROOT / "src/toollatch", ROOT / "sidecar/toollatch_sidecar"]
SOURCES = ("src", "sidecar", "proto", "examples", "clients", "bench", "tests", "mk")
BUILT = {"node_modules", "dist", "target", "bin", "__pycache__"}
MOST_WORDS_IN_A_CELL = 25
MOST_WORDS_IN_THE_GUIDE = 12_000


def links(page):
    """Each relative link's file and anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def source_files():
    for top in SOURCES:
        for folder, folders, names in os.walk(ROOT / top):
            folders[:] = [name for name in folders if name not in BUILT and "egg-info" not in name]
            yield from (ROOT / folder / name for name in names if not name.endswith(".so"))


@each_page()
def test_links_lead_somewhere(page):
    broken = [
        (target, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    listed = {target for target, _ in links(index)}
    assert {page for page in PAGES if index.parent in page.parents} - listed == {index}


def test_the_pages_that_sources_name_exist():
    named = {
        (file, path.decode())
        for file in source_files()
        for path in re.findall(rb"\bdocs/[\w/.-]+\.(?:md|json|png|svg)\b", file.read_bytes())
    }
    assert named
    assert not [(file, path) for file, path in named if not (ROOT / path).exists()]


@each_page(lambda page: page.parent.name == "internals")
def test_the_sources_that_a_page_names_exist(page):
    paths = re.findall(r"[` ]((?:\w+/)+(?:\w+\.\w+)?)(?=[` ])", prose(page))
    bases = [ROOT, *PACKAGES, ROOT / "tests/simulation"]
    missing = [path for path in paths if not any((base / path).exists() for base in bases)]
    assert not [path for path in missing if not path.startswith(("build/", "dist/"))]


@each_page()
def test_no_table_cell_is_a_paragraph(page):
    rows = re.findall(r"^\|.*", re.sub(r"`[^`\n]*`", "code", prose(page)), re.M)
    cells = [cell for row in rows for cell in row.split("|")]
    assert not [cell for cell in cells if len(cell.split()) > MOST_WORDS_IN_A_CELL]


def test_the_guide_is_short():
    assert sum(len(page.read_text("utf-8").split()) for page in GUIDE) <= MOST_WORDS_IN_THE_GUIDE
