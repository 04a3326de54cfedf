import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def iter_local_links(page):
    """Yield the path and the anchor of each link or image that has no URL scheme."""
    html = MarkdownIt("commonmark").enable("table").render(page.read_text("utf-8"))
    for path, anchor in re.findall(r'(?:href|src)="([^":#]*)(?:#([^"]*))?"', html):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_point_to_existing_files_and_headings():
    broken_links = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in iter_local_links(page)
        if not path.exists() or (anchor and anchor not in list_anchors(path))
    ]
    assert broken_links == []


def test_readme_links_to_every_page_of_the_manual():
    linked_paths = {path for path, _ in iter_local_links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - linked_paths == set()
