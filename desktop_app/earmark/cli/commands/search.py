from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from earmark.cli.options import JsonOption
from earmark.cli.output import print_json, print_notes, print_table, show_progress
from earmark.cli.windows import has_display
from earmark.errors import EarmarkError
from earmark.library.methods import SearchMethod
lazy from earmark.analysis.wording import format_count
lazy from earmark.library.excerpts import write_excerpt_study
lazy from earmark.library.index import Library, index_directory
lazy from earmark.library.search import Mark, Search
lazy from earmark.library.search_files import read_search, save_search, write_playlist
lazy from earmark.library.session_predictions import predict_from_sessions
lazy from earmark.storage.directories import get_sessions_directory
lazy from earmark.ui.app import create_application, run_event_loop
lazy from earmark.ui.library.window import LibraryWindow

_MULTI_VALUE_OPTIONS = ("--like", "--unlike")


class MultiValueCommand(TyperCommand):
    """Lets `--like` and `--unlike` take several files each, as a shell glob expands to."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        expanded: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif (
                option in _MULTI_VALUE_OPTIONS
                and expanded[-1] != option
                and not Path(argument).is_dir()
            ):
                expanded.append(option)
            expanded.append(argument)
        return super().parse_args(ctx, expanded)


def run_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A music directory.")],
    like: Annotated[
        list[Path] | None, typer.Option(metavar="FILE…", help="Positive examples.")
    ] = None,
    unlike: Annotated[
        list[Path] | None, typer.Option(metavar="FILE…", help="Negative examples.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="The number of results.")] = 20,
    method: Annotated[
        SearchMethod | None,
        typer.Option(metavar="NAME", help="gp (the default), or a feature set for the SVM."),
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Add to a saved search's marks.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Save the search.")] = None,
    session: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Rank by a session log, or a directory of logs."),
    ] = None,
    question: Annotated[
        str | None, typer.Option(metavar="NAME", help="The session's question to rank by.")
    ] = None,
    playlist: Annotated[
        Path | None, typer.Option(metavar="FILE.m3u", help="Write the results as a playlist.")
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Create a study from the results, or the library."),
    ] = None,
    excerpts: Annotated[int, typer.Option(help="The number of excerpts in the study.")] = 20,
    seconds: Annotated[float, typer.Option(help="The duration of each excerpt.")] = 15.0,
    template: Annotated[str, typer.Option(metavar="NAME", help="The study template.")] = "emotion",
    as_json: JsonOption = False,
) -> None:
    """Rank a music library by examples. With no options, opens it in a window."""
    if session and (like or unlike or resume or save):
        raise EarmarkError(
            "--session cannot be combined with --like, --unlike, --resume or --save."
        )
    if question and not session:
        raise EarmarkError("--question requires --session.")
    is_ranked = bool(like or unlike or resume or session)
    if not is_ranked and (playlist or save):
        raise EarmarkError("There are no results to write. Give an example with --like FILE.")
    if not (is_ranked or study or as_json) and has_display() and directory.is_dir():
        _open_window(directory)

    with show_progress("Indexing") as progress:
        library = index_directory(directory, progress)
    report: dict[str, Any] = {"tracks": len(library.tracks), "skipped": library.skipped}
    notes: list[str] = []
    results: list[int] = []
    if session:
        results, scores = _rank_by_session(library, session, question, top, notes)
        report["results"] = _make_result_rows(library, results, scores)
    elif is_ranked:
        search = _build_example_search(library, like or [], unlike or [], method, resume, notes)
        library, search_round = search.library, search.run_round()
        unmarked = [track for track in search_round.order.tolist() if track not in search.marks]
        results = unmarked[:top]
        report["results"] = _make_result_rows(library, results, {"score": search_round.scores})
        report["next"] = [library.tracks[track].file for track in search_round.suggestions]
        if save:
            save_search(search, save)
    if playlist:
        write_playlist(library, results, playlist)
    if study:
        with show_progress("Cutting excerpts") as progress:
            report["study"] = write_excerpt_study(
                library,
                study,
                count=excerpts,
                seconds=seconds,
                among=results if is_ranked else None,
                template=template,
                progress=progress,
            )
    (print_json if as_json else _print_report)(report | {"notes": notes})


def _open_window(directory: Path) -> None:
    app = create_application()
    window = LibraryWindow(get_sessions_directory())
    window.show()
    window.open_directory(directory)
    raise typer.Exit(run_event_loop(app, window))


def _build_example_search(
    library: Library,
    like: list[Path],
    unlike: list[Path],
    method: SearchMethod | None,
    resume: Path | None,
    notes: list[str],
) -> Search:
    marks: dict[int, Mark] = {}
    if resume:
        library, saved_method, marks, warnings = read_search(library, resume)
        method = method or saved_method
        notes += warnings
    like, unlike = _resolve_examples(library, like), _resolve_examples(library, unlike)
    library, indices = library.include_files(like + unlike)
    liked, unliked = indices[: len(like)], indices[len(like) :]
    if both := set(liked) & set(unliked):
        raise EarmarkError(f"{library.get_path(both.pop())} is both liked and unliked. Drop one.")
    marks.update(dict.fromkeys(liked, "yes"))
    marks.update(dict.fromkeys(unliked, "no"))
    with show_progress("Preparing") as progress:
        return Search(library, method or "gp", marks, progress)


def _resolve_examples(library: Library, examples: list[Path]) -> list[Path]:
    """Resolve `examples` and drop those that indexing skipped, unless none would remain."""
    paths = [_resolve_example(library, path) for path in examples]
    usable = [
        p for p in paths if not any(s.startswith(f"{p.resolve()}: ") for s in library.skipped)
    ]
    return usable or paths


def _resolve_example(library: Library, path: Path) -> Path:
    """Resolve an existing path, a track id, or a path relative to the library's directory."""
    if path.exists():
        return path
    if path.as_posix() in library.ids:
        return library.get_path(library.ids.index(path.as_posix()))
    return library.directory / path


def _rank_by_session(
    library: Library, session: Path, question: str | None, top: int, notes: list[str]
) -> tuple[list[int], dict[str, Any]]:
    predictions = predict_from_sessions(library, session)
    names = {name.casefold(): name for name in predictions.scores}
    selected = names.get(question.casefold()) if question else min(predictions.scores)
    if selected is None:
        raise EarmarkError(
            f"{session}: there is no question {question!r}. Use {' or '.join(predictions.scores)}."
        )
    notes += [*predictions.notes, f"Ranked by predicted {selected}."]
    return (-predictions.scores[selected]).argsort()[:top].tolist(), predictions.scores


def _make_result_rows(
    library: Library, tracks: list[int], scores: dict[str, Any]
) -> list[dict[str, Any]]:
    return [
        {"item": library.ids[track], "file": library.tracks[track].file}
        | {name: round(float(values[track]), 4) for name, values in scores.items()}
        | {"title": library.tracks[track].title, "artist": library.tracks[track].artist}
        for track in tracks
    ]


def _print_report(report: dict[str, Any]) -> None:
    print(f"{format_count(report['tracks'], 'track')} indexed.")
    if rows := report.get("results"):
        columns = [name for name in rows[0] if name != "item" and any(r[name] != "" for r in rows)]
        print_table(columns, ([row[name] for name in columns] for row in rows))
    if report.get("next"):
        print(f"Most informative to mark next: {', '.join(report['next'])}")
    if "study" in report:
        print(f"Wrote {report['study']}")
    print_notes([*(f"skipped {error}" for error in report["skipped"]), *report["notes"]])
