"""Two-dimensional projection of a library's tracks, for the map."""

import numpy as np

from earmark.learning.spaces.retrieval_kernel import compute_normal_scores
from earmark.library.index import Library
from earmark.model.arrays import Floats


def project_tracks(library: Library) -> Floats:
    """Return the two leading principal components of the features, shape (tracks, 2)."""
    x = compute_normal_scores(library.features)
    positions: Floats = x @ np.linalg.eigh(x.T @ x)[1][:, [-1, -2]]
    return positions
