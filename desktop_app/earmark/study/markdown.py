"""Renders a study's Markdown as inert HTML: text, and images from the study's directory."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

lazy from markdown_it import MarkdownIt

from earmark.errors import EarmarkError
from earmark.storage.name_matching import resolve_path

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".svg")
MAX_IMAGE_MEGABYTES = 20
MAX_CHARACTERS = 50_000


@dataclass(frozen=True)
class RenderedText:
    html: str
    images: dict[str, str]  # image name in the HTML -> file path


def render_markdown(markdown: str, directory: Path) -> RenderedText:
    """Render `markdown`. HTML tags are escaped, and links are reduced to their text."""
    if len(markdown) > MAX_CHARACTERS:
        raise EarmarkError(
            f"the text has over {MAX_CHARACTERS:,} characters. Spread it over several steps."
        )
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("autolink")
    tokens = parser.parse(markdown)
    images: dict[str, str] = {}
    for token in tokens:
        if token.children:
            token.children = [
                child for child in token.children if not child.type.startswith("link_")
            ]
            for image in (child for child in token.children if child.type == "image"):
                name = f"picture{len(images)}"
                images[name] = str(resolve_image(unquote(str(image.attrs["src"])), directory))
                image.attrs["src"] = name
    return RenderedText(parser.renderer.render(tokens, parser.options, {}), images)


def resolve_study_file(name: str, directory: Path) -> Path:
    """Resolve `name` to an existing file, which must be inside `directory`."""
    path = resolve_path(directory, name).resolve()
    if ":" in name or not path.is_relative_to(directory.resolve()):
        raise EarmarkError(f"{name!r} is outside the study's directory. Move the file into it.")
    if not path.is_file():
        raise EarmarkError(f"{path} does not exist. Check the spelling of the path.")
    return path


def resolve_image(name: str, directory: Path) -> Path:
    path = resolve_study_file(name, directory)
    if (
        path.suffix.lower() not in _IMAGE_SUFFIXES
        or path.stat().st_size > MAX_IMAGE_MEGABYTES * 2**20
    ):
        raise EarmarkError(
            f"{path} cannot be shown. Use PNG, JPEG, GIF or SVG, up to {MAX_IMAGE_MEGABYTES} MB."
        )
    return path
