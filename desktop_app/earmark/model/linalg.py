"""Linear algebra on numpy.linalg, which releases the GIL.

scipy.linalg holds it: a refit's inversions would each freeze the windows for 0.1 s at 1,000 items.
"""

import numpy as np

from earmark.model.arrays import Floats

_MAX_DIRECT_SIZE = 48


def solve_linear_system(matrix: Floats, right_hand_side: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrix, right_hand_side), dtype=float)


def invert_positive_definite(matrix: Floats) -> tuple[Floats, float]:
    """Return the inverse and the log determinant of a positive definite matrix.

    Recursion on Schur complements takes half the operations of `numpy.linalg.inv`, nearly all in
    matrix products. Raises `numpy.linalg.LinAlgError` if `matrix` is not positive definite.
    """
    if len(matrix) <= _MAX_DIRECT_SIZE:
        cholesky = np.asarray(np.linalg.cholesky(matrix), dtype=float)
        inverse_cholesky = solve_linear_system(cholesky, np.eye(len(cholesky)))
        return inverse_cholesky.T @ inverse_cholesky, 2 * float(np.log(cholesky.diagonal()).sum())
    half = len(matrix) // 2
    top, top_log_det = invert_positive_definite(matrix[:half, :half])
    regression = top @ matrix[:half, half:]
    bottom, bottom_log_det = invert_positive_definite(
        matrix[half:, half:] - matrix[half:, :half] @ regression
    )
    corner = -regression @ bottom
    assembled = np.block([[top - corner @ regression.T, corner], [corner.T, bottom]])
    return assembled, top_log_det + bottom_log_det
