from pathlib import Path
from typing import Annotated, Any

import typer

from earmark.cli.options import JsonOption
from earmark.cli.output import print_json, print_notes, print_table, show_progress
from earmark.errors import EarmarkError
lazy from earmark.analysis.wording import format_count
lazy from earmark.library.index import index_directory
lazy from earmark.library.topics.library_topics import fit_library_topics, read_corpus

_MAX_PRINTED_ROWS = 20


def run_command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A music directory.")],
    topics: Annotated[
        int | None,
        typer.Option(
            help="The topic count. Default: the square root of the track count, up to 32."
        ),
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of tags or lyrics for the tracks.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A tag column of --table. Repeatable.")
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write the mixtures, as features for a study."),
    ] = None,
    sweeps: Annotated[
        int | None, typer.Option(min=1, help="Gibbs sweeps. Default: 2,000; fewer if very large.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="S", help="The random seed.")
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Fit topics to a music library's audio, tags and lyrics."""
    if column and not table:
        raise EarmarkError("--column requires --table.")

    with show_progress("Indexing") as progress:
        library = index_directory(directory, progress)
    with show_progress("Finding beats") as progress:
        corpus = read_corpus(library, table, column or (), seed=seed, progress=progress)
    with show_progress("Sampling") as progress:
        fitted = fit_library_topics(
            library, corpus, topics, sweeps=sweeps, seed=seed, progress=progress
        )
    if to:
        fitted.write_mixtures(to)
    report = {
        "tracks": len(library.tracks),
        "topics": [
            {
                "topic": number,
                "share": round(proportion, 4),
                "tags": fitted.get_top_words(topic, "tags"),
                "lyrics": fitted.get_top_words(topic, "lyrics"),
                "tracks": [library.ids[track] for track in fitted.get_typical_tracks(topic)],
            }
            for number, (topic, proportion) in enumerate(fitted.sort_topics(), 1)
        ],
        "avg_nmi": fitted.alignment,
        "suggested_tags": {library.ids[t]: tags for t, tags in fitted.suggest_tags().items()},
        "skipped": library.skipped,
        "unmatched": corpus.unmatched,
    }
    (print_json if as_json else _print_report)(report)


def _print_report(report: dict[str, Any]) -> None:
    print(
        f"{format_count(len(report['topics']), 'topic')} in "
        f"{format_count(report['tracks'], 'track')}."
    )
    for topic in report["topics"]:
        print(f"\nTopic {topic['topic']}, {topic['share']:.0%}")
        for key in ("tags", "lyrics", "tracks"):
            if topic[key]:
                print(f"  {key:7}{', '.join(topic[key])}")
    if report["avg_nmi"]:
        print("\nTags best aligned with the topics:")
        rows = list(report["avg_nmi"].items())[:_MAX_PRINTED_ROWS]
        print_table(["tag", "avgNMI"], rows)
    if suggested := report["suggested_tags"]:
        print(f"\nSuggestions for {format_count(len(suggested), 'untagged track')}:")
        for item, tags in list(suggested.items())[:_MAX_PRINTED_ROWS]:
            labels = (f"{tag} {probability:.0%}" for tag, probability in tags.items())
            print(f"  {item}: {', '.join(labels)}")
        if len(suggested) > _MAX_PRINTED_ROWS:
            print("  … and --json lists them all.")
    print_notes(f"skipped {error}" for error in report["skipped"])
    if names := report["unmatched"]:
        row_count = format_count(len(names), "row")
        print_notes([f"{row_count} of the table match no track, such as {names[0]!r}."])
