"""Converts a page's HTML to inert Markdown, and resolves the files that pages refer to."""

import re
from collections import Counter
from dataclasses import dataclass
from os.path import isfile
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from pathvalidate import sanitize_filename

from earmark.errors import EarmarkError
from earmark.storage.name_matching import format_relative_path, resolve_path
from earmark.study.markdown import MAX_CHARACTERS, resolve_image
from earmark.study.webmushra.configuration import MappingReader, iter_strings

MAX_TAGS, MAX_TAG_DEPTH = 2000, 100
_WEB_ADDRESS = re.compile(r"(https?:)?//", re.IGNORECASE)
_ACTIVE_TAGS = [
    "script",
    "style",
    "iframe",
    "object",
    "embed",
    "video",
    "input",
    "select",
    "textarea",
]


class FileResolver:
    """Resolves paths from webMUSHRA's root. Audio is used in place; images are to be copied."""

    def __init__(self, configuration: Path, data: Any, study_directory: Path) -> None:
        directory = configuration.resolve().parent
        file_names = [
            text for text in dict.fromkeys(iter_strings(data)) if re.search(r"\.\w{3,4}$", text)
        ]
        self._root = max(
            (directory.parent, directory, *directory.parent.parents),
            key=lambda root: sum(isfile(_resolve_address(root, text)) for text in file_names[:200]),  # noqa: PTH113
        )
        self._study_directory = study_directory.resolve()
        self.images: dict[Path, str] = {}
        self.downloads: dict[str, str] = {}  # web address -> path in the study's directory
        self._download_counts: Counter[str] = Counter()

    def resolve_audio(self, address: str) -> str:
        if _WEB_ADDRESS.match(address):
            if address not in self.downloads:
                self.downloads[address] = self._make_download_path(address)
            return self.downloads[address]
        return format_relative_path(_resolve_address(self._root, address), self._study_directory)

    def _make_download_path(self, address: str) -> str:
        """Mirror the address's path under `audio`, without its host."""
        segments = re.split("[?#]", address)[0].split("/")[3:]
        names = (sanitize_filename(unquote(segment)).strip(". ") for segment in segments)
        path = PurePosixPath("audio", *([*filter(None, names)] or ["file"]))
        path = path if path.suffix else path.with_suffix(".wav")
        self._download_counts[str(path).casefold()] += 1
        number = self._download_counts[str(path).casefold()]
        return str(path if number == 1 else path.with_stem(f"{path.stem} ({number})"))

    def register_image(self, address: str) -> str:
        path = resolve_image(
            format_relative_path(_resolve_address(self._root, address), self._root), self._root
        )
        return self.images.setdefault(path, f"pictures/{len(self.images) + 1}{path.suffix}")


def _resolve_address(root: Path, address: str) -> Path:
    """Resolve `address` under `root`: as a literal path if that exists, otherwise as a URL."""
    path = resolve_path(root, address.lstrip("/\\"))
    return path if isfile(path) else resolve_path(root, unquote(address).lstrip("/\\"))  # noqa: PTH113


@dataclass(frozen=True)
class Content:
    markdown: str
    plain: str
    has_layout: bool  # lists, tables or images, which plain text would lose
    audio: list[str]


def convert_html(html: str, reader: MappingReader, files: FileResolver) -> Content:
    # Tags do not count towards the length: an inline data URL can be long, and is dropped anyway.
    if html.count("<") > MAX_TAGS or len(re.sub("<[^<>]*>", "", html)) > MAX_CHARACTERS:
        raise EarmarkError(
            f"its text has over {MAX_TAGS:,} tags or {MAX_CHARACTERS:,} characters. Split it up."
        )
    html = re.sub("(?i)</br>", "<br>", html)  # as browsers parse it
    # html.parser does not infer omitted end tags, so it would merge list items and table cells.
    soup = BeautifulSoup(f"<body>{html}", "lxml")
    descendants: list[Tag] = [soup]
    for _ in range(MAX_TAG_DEPTH):
        descendants = [child for tag in descendants for child in tag.find_all(recursive=False)]
    if descendants:
        raise EarmarkError(f"its tags are nested more than {MAX_TAG_DEPTH} deep. Close them.")
    players = soup.find_all("audio")
    sources = (
        player if player.get("src") else player.find("source", src=True) for player in players
    )
    audio = [files.resolve_audio(str(source["src"])) for source in sources if source]
    for tag in soup.find_all(_ACTIVE_TAGS):
        reader.add_note(f"<{tag.name}> is left out of the text.")
    for tag in (*players, *soup.find_all(_ACTIVE_TAGS)):
        tag.extract()
    for link in soup.find_all("a", href=True):
        reader.add_note(f"the link to {link['href']} is shown as plain text.")
    for image in soup.find_all("img"):
        try:
            image.attrs = {"src": files.register_image(str(image.get("src", "")))}
        except EarmarkError, OSError, ValueError:
            reader.add_note(f"the picture {str(image.get('src'))[:80]} is not among its files.")
            image.replace_with(str(image.get("alt", "")))
    converter = MarkdownConverter(
        heading_style="atx", escape_misc=True, strip=["a"], table_infer_header=True, bullets="-"
    )
    markdown = converter.convert_soup(soup).strip()
    has_layout = bool(soup.find(["img", "li", "table"]))
    for tag in soup.find_all(["br", "p", "div", "h1", "h2", "h3", "h4"]):
        tag.insert(0, " ")
        tag.append(" ")
    return Content(markdown, " ".join(soup.get_text().split()), has_layout, audio)
