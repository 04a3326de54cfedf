"""A document as one self-contained HTML file, and its figures as SVG and PDF."""

import re
from pathlib import Path

import jinja2
from pathvalidate import sanitize_filename

from earmark.analysis.parallel import run_in_parallel
from earmark.analysis.report.document import Caution, Document, Heading, Plot, ReportTable, Text
from earmark.analysis.report.rendering import render_plot
from earmark.progress import Progress, ignore_progress
from earmark.storage.directories import get_resources_directory
from earmark.storage.files import write_atomically

_FIGURE_FORMATS = ("svg", "pdf")
_MAX_PRINTED_DETAIL_ROWS = 70  # all pairs of MUSHRA's 12 signals
# Markup that a standalone SVG file needs, but that is redundant or collides when inlined.
_STANDALONE_MARKUP = re.compile(
    r'^.*?(?=<svg)|<metadata>.*?</metadata>| xmlns(:xlink)?="[^"<>]*"(?=[^<]*>)|(?<=<g) id="[^"]*"',
    re.DOTALL,
)


def write_html(document: Document, path: Path, progress: Progress = ignore_progress) -> None:
    plots = document.list_plots()
    rendered = run_in_parallel(render_plot, [(plot, ["svg"]) for plot in plots], progress)
    svg_by_plot = {
        id(plot): _STANDALONE_MARKUP.sub("", svg.decode())
        for plot, (svg,) in zip(plots, rendered, strict=True)
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(get_resources_directory() / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests.update(
        heading=lambda part: isinstance(part, Heading),
        paragraph=lambda part: isinstance(part, Text),
        caution=lambda part: isinstance(part, Caution),
        plot=lambda part: isinstance(part, Plot),
    )
    page = environment.get_template("page.html").render(
        document=document,
        max_printed_rows=_MAX_PRINTED_DETAIL_ROWS,
        format_rows=ReportTable.format_rows,
        find_numeric_columns=ReportTable.find_numeric_columns,
        get_svg=lambda plot: svg_by_plot[id(plot)],
    )
    write_atomically(path, page.encode(errors="backslashreplace"))


def write_figures(
    document: Document, output_directory: Path, progress: Progress = ignore_progress
) -> list[Path]:
    """Write each plot as SVG and PDF, numbered as in the HTML report; return the paths."""
    paths, plots = [], document.list_plots()
    rendered = run_in_parallel(render_plot, [(plot, _FIGURE_FORMATS) for plot in plots], progress)
    for number, (plot, files) in enumerate(zip(plots, rendered, strict=True), 1):
        name = sanitize_filename(f"{number:02} {plot.name}", "-", max_len=80).replace(" ", "-")
        for suffix, data in zip(_FIGURE_FORMATS, files, strict=True):
            paths.append(output_directory / f"{name}.{suffix}")
            write_atomically(paths[-1], data)
    return paths
