"""Between-subject agreement (Kendall's tau) and clustering of subjects by preference."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.cluster import hierarchy

from earmark.model.arrays import Floats, Ints

MAX_SUBJECTS = 300
MAX_ITEMS = 500
_MAX_CLUSTERS = 5
_MIN_CLUSTER_SIZE = 3


@dataclass(frozen=True, eq=False)
class SubjectAgreement:
    subjects: tuple[str, ...]  # in clustering order
    tau: Floats  # NaN where two subjects share fewer than three items
    clusters: list[list[str]]  # largest first; one cluster unless the silhouette is significant

    @property
    def mean_tau(self) -> float:
        return float(np.nanmean(self.tau[np.triu_indices(len(self.tau), 1)]))


def compute_kendall_tau(scores: Floats, *, min_pairs: int = 3) -> Floats:
    """Return tau-b between the rows of `scores`, over the columns where neither is NaN.

    Without ties that is (concordant - discordant) / pairs. It is NaN below `min_pairs` pairs.
    """
    concordance, untied = np.zeros((2, len(scores), len(scores)))
    is_observed = ~np.isnan(scores.T)
    # Ranks are exact in single precision, which halves the time of the products.
    ranks = np.unique_inverse(np.nan_to_num(scores.T).round(9)).inverse_indices.astype(np.float32)
    for item, row in enumerate(ranks):
        observed = (is_observed[item + 1 :] & is_observed[item]).astype(np.float32)
        signs = np.sign(ranks[item + 1 :] - row) * observed
        concordance += signs.T @ signs
        untied += np.abs(signs).T @ observed
    shared_items = is_observed.T.astype(float) @ is_observed
    shared_pairs = shared_items * (shared_items - 1) / 2
    return np.where(
        shared_pairs >= min_pairs, concordance / np.sqrt(np.maximum(untied * untied.T, 1)), np.nan
    )


def compute_agreement(subjects: tuple[str, ...], scores: Floats) -> SubjectAgreement | None:
    """`scores` has shape (subjects, items), with NaN for items that were not presented."""
    if not 2 <= len(subjects) <= MAX_SUBJECTS or scores.shape[1] > MAX_ITEMS:
        return None
    tau = compute_kendall_tau(scores)
    upper = np.triu_indices(len(tau), 1)
    if np.isnan(tau[upper]).all():
        return None
    distance = 1 - np.nan_to_num(tau, nan=float(np.nanmean(tau[upper])))
    np.fill_diagonal(distance, 0)
    tree = hierarchy.linkage(distance[upper], "ward", optimal_ordering=True)
    # Noise alone reaches this silhouette, which is higher with few items.
    best_labels, best_silhouette = np.zeros(len(tau), np.intp), 0.28 + 0.9 / scores.shape[1]
    for cluster_count in range(2, _MAX_CLUSTERS + 1):
        labels = hierarchy.fcluster(tree, cluster_count, "maxclust") - 1
        if labels.max() and np.bincount(labels).min() >= _MIN_CLUSTER_SIZE:
            silhouette = _compute_silhouette(distance, labels)
            if silhouette > best_silhouette:
                best_labels, best_silhouette = labels, silhouette
    clusters = [
        [subjects[i] for i in np.flatnonzero(best_labels == label)]
        for label in range(best_labels.max() + 1)
    ]
    order = hierarchy.leaves_list(tree)
    return SubjectAgreement(
        tuple(subjects[i] for i in order),
        tau[np.ix_(order, order)],
        sorted(clusters, key=len, reverse=True),
    )


def _compute_silhouette(distance: Floats, labels: Ints) -> float:
    """Return the minimum of the clusters' mean silhouettes, so that outliers form no cluster.

    The constant in the denominator stops near-identical subjects from being split.
    """
    member = labels[:, None] == np.arange(labels.max() + 1)
    mean = distance @ member / (member.sum(axis=0) - member)
    within, between = mean[member], np.where(member, np.inf, mean).min(axis=1)
    width = (between - within) / (np.maximum(within, between) + 0.1)
    return float((width @ member / member.sum(axis=0)).min())
