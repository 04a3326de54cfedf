"""Label prediction and tag alignment by topics on real data, beside logistic regression."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, RepeatedStratifiedKFold

from benchmarks.library_data import DATA_DIRECTORY, load_soundtracks, read_numeric_table
from benchmarks.listening import format_mean_and_se, print_header, print_row
from earmark.library.topics.alignment import compute_average_nmi
from earmark.library.topics.library_topics import read_corpus
from earmark.library.topics.model import fit_topics

SWEEPS = 400


def predict_labels(counts, labels, train, test, topics):
    """Fit without labels, fold in the training labels, then fold in the unseen tracks."""
    model = fit_topics({"given": counts[train]}, topics, sweeps=SWEEPS)
    model = model.with_modality("labels", csr_array(labels[train].astype(int)))
    unseen = model.for_tracks({"given": counts[test]})
    alignment = compute_average_nmi(unseen.mixtures(), unseen.word_probabilities("labels"))
    return unseen.predict("labels"), alignment


def evaluate_soundtrack_prediction():
    library, names, labels = load_soundtracks()
    truth = labels.argmax(axis=1)
    # Codebooks are random too, so each repeat refits them.
    repeats = [read_corpus(library, seed=seed).counts["sound"] for seed in (101, 102, 103)]
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=len(repeats), random_state=1)
    accuracies, alignments = {}, []
    for fold, (train, test) in enumerate(folds.split(truth, truth)):
        counts = repeats[fold // 10]
        features = np.sqrt(counts.toarray())
        regression = LogisticRegression(max_iter=500).fit(features[train], truth[train])
        predictions = {
            "majority": np.bincount(truth[train]).argmax(),
            "logistic regression on the same words": regression.predict(features[test]),
        }
        for topics in (11, 32):
            scores, alignment = predict_labels(counts, labels, train, test, topics)
            predictions[f"{topics} topics"] = scores.argmax(axis=1)
        alignments.append(alignment)
        for name, prediction in predictions.items():
            accuracies.setdefault(name, []).append(np.mean(prediction == truth[test]))
    print_header("music_library: soundtrack from audio words", "accuracy")
    for name, values in accuracies.items():
        print_row(name, *format_mean_and_se(values))
    print_header("32 topics", *names)
    print_row("avgNMI", *(f"{value:.3f}" for value in np.mean(alignments, axis=0)))


def evaluate_tag_prediction():
    names, tags = read_numeric_table(DATA_DIRECTORY / "cal500" / "labels.csv")
    # A tag and its negation share a split, to prevent label leakage.
    roots = [name.removeprefix("NOT-").removeprefix("Emotion-") for name in names]
    order = np.random.default_rng(1).permutation(sorted(set(roots)))
    is_target = np.isin(roots, order[::2])
    given, labels = tags[:, ~is_target].astype(int), tags[:, is_target] > 0
    results, alignments = {}, []
    for train, test in KFold(5, shuffle=True, random_state=1).split(tags):
        by_topics, alignment = predict_labels(csr_array(given), labels, train, test, 16)
        alignments.append(alignment)
        by_regression = [
            LogisticRegression(C=0.3).fit(given[train], y).predict_proba(given[test])[:, 1]
            for y in labels[train].T
        ]
        usable = labels[test].any(axis=0)
        for name, scores in {
            "majority (the commonest tags)": np.tile(labels[train].mean(axis=0), (len(test), 1)),
            "logistic regression": np.column_stack(by_regression),
            "16 topics": by_topics,
        }.items():
            best = np.take_along_axis(labels[test], np.argsort(-scores, axis=1)[:, :10], axis=1)
            area = roc_auc_score(labels[test][:, usable], scores[:, usable])
            results.setdefault(name, []).append((best.mean(), area))
    title = f"cal500: {is_target.sum()} tags from the other {(~is_target).sum()}"
    print_header(title, "precision at 10 tags", "mean AUC of a tag")
    for name, values in results.items():
        print_row(name, *format_mean_and_se(values))
    alignment = np.mean(alignments, axis=0)
    print_header("cal500: tag", "avgNMI")
    for tag in np.argsort(-alignment)[[0, 1, 2, len(alignment) // 2, -1]]:
        print_row(np.array(names)[is_target][tag], f"{alignment[tag]:.4f}")


if __name__ == "__main__":
    evaluate_soundtrack_prediction()
    evaluate_tag_prediction()
