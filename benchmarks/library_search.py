"""Precision of search: the Gaussian process against the published SVM, active and passive.

A search starts from one relevant track and labels six a round, all from one random half of the
collection. Precision is measured on the other half.
"""

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks.library_data import DATA_DIRECTORY, load_soundtracks, read_numeric_table
from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark.library.feature_sets import FEATURE_SETS, make_euclidean_distance, standardize_columns
from earmark.library.search import GpRanker, load_mfcc_frames
from earmark.library.svm import SvmRanker

FIRST_SEED = 50_000
BATCH_SIZE = 6


def simulate_search(ranker, relevant, rng, budgets, top, *, active):
    # A stratified split keeps relevant tracks on both sides.
    halves = [np.array_split(rng.permutation(np.flatnonzero(relevant == y)), 2) for y in (1, 0)]
    pool, held_out = map(np.concatenate, zip(*halves, strict=True))
    held_out = rng.permutation(held_out)
    labels, precisions = {int(pool[0]): 1.0}, []
    while True:
        scores = ranker.fit_scores(labels)
        if len(labels) in budgets:
            precisions.append(relevant[held_out[np.argsort(-scores[held_out])[:top]]].mean())
        if len(labels) == budgets[-1]:
            return precisions
        unlabelled, count = np.setdiff1d(pool, list(labels)), BATCH_SIZE - len(labels) % BATCH_SIZE
        selected = (
            ranker.suggest_tracks(count, unlabelled)
            if active
            else rng.choice(unlabelled, count, replace=False)
        )
        labels |= {int(track): 1.0 if relevant[track] else -1.0 for track in selected}


def compare_rankers(title, features, labels, search_count, budgets, top, **other_rankers):
    print_header(f"{title}: precision at {top}", *(f"{budget} labels" for budget in budgets))
    svm = SvmRanker(make_euclidean_distance(standardize_columns(features)), len(labels))
    for name, ranker in {
        "SVM": svm,
        **other_rankers,
        "Gaussian process": GpRanker(features),
    }.items():
        for active in (False, True):
            runs = [
                simulate_search(
                    ranker,
                    labels[:, number % labels.shape[1]],
                    np.random.default_rng(FIRST_SEED + number),
                    budgets,
                    top,
                    active=active,
                )
                for number in range(search_count)
            ]
            print_row(f"{name}, {'active' if active else 'passive'}", *format_mean_and_se(runs))
    print_row("chance", *[f"{labels.mean():.3f}"] * len(budgets))


def compare_feature_sets(rankers, labels):
    """Train on four fifths, one soundtrack against the rest, and take the highest score."""
    truth = labels.argmax(axis=1)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=FIRST_SEED)
    print_header("music_library: features", "soundtrack accuracy", "R-precision")
    for name, ranker in rankers.items():
        rows = []
        for train, test in folds.split(truth, truth):
            scores = np.column_stack(
                [
                    ranker.fit_scores({int(track): 2.0 * relevant[track] - 1 for track in train})[
                        test
                    ]
                    for relevant in labels.T
                ]
            )
            precisions = [
                relevant[np.argsort(-column)[: relevant.sum()]].mean()
                for column, relevant in zip(scores.T, labels[test].T, strict=True)
            ]
            rows.append((np.mean(scores.argmax(axis=1) == truth[test]), np.mean(precisions)))
        print_row(name, *(f"{value:.3f}" for value in np.mean(rows, axis=0)))
    print_row("majority, chance", f"{labels.mean(axis=0).max():.3f}", f"{labels.mean():.3f}")


def main():
    for name, search_count in (("emotions", 240), ("cal500", 120)):
        features = read_numeric_table(DATA_DIRECTORY / name / "features.csv")[1]
        labels = read_numeric_table(DATA_DIRECTORY / name / "labels.csv")[1] > 0
        labels = labels[:, (labels.sum(axis=0) >= 50) & (labels.mean(axis=0) < 0.5)]
        compare_rankers(name, features, labels, search_count, (24, 48), 20)

    library, _, labels = load_soundtracks()
    features, frames = library.features.astype(float), load_mfcc_frames(library)
    distances = {name: build(frames) for name, build in FEATURE_SETS.items()}
    distances["Earmark's 39"] = make_euclidean_distance(standardize_columns(features))
    rankers = {
        f"SVM, {name}": SvmRanker(distance, len(labels)) for name, distance in distances.items()
    }
    compare_feature_sets(rankers | {"Gaussian process, Earmark's 39": GpRanker(features)}, labels)
    published = {"SVM on MFCC statistics": rankers["SVM, mfcc-statistics"]}
    compare_rankers("music_library", features, labels, 120, (12, 24), 5, **published)


if __name__ == "__main__":
    main()
