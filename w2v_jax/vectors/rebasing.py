"""Moves a model's n-gram and output vectors into the space of a newly assigned matrix."""

import numpy as np

from w2v_jax.errors import UserError
from w2v_jax.vectors import geometry
from w2v_jax.vectors.ngrams import Ngrams

MAX_FITTED_ROWS = 20_000
MIN_MEDIAN_COSINE = 0.9
"""Between the mapped old rows and the new rows, for the n-grams to follow the map."""


def rebase_vectors(
    old_matrix: np.ndarray,
    new_matrix: np.ndarray,
    ngrams: Ngrams | None,
    outputs: np.ndarray | None,
) -> tuple[Ngrams | None, np.ndarray | None]:
    """Fits a linear map from `old_matrix` to `new_matrix`, and applies it to the other vectors.

    Returns:
        The mapped `ngrams` and `outputs`. If the map is exact, `outputs` keep their dot products
        with the rows. Otherwise they are unchanged, or None if the dimension changed.

    Raises:
        UserError: There are `ngrams`, and no linear map approximates the change.
    """
    if ngrams is None and outputs is None:
        return None, None
    scale = 1 / geometry.lengths(old_matrix[:MAX_FITTED_ROWS]).astype(np.float64)[:, None]
    old_rows, new_rows = (scale * matrix[:MAX_FITTED_ROWS] for matrix in (old_matrix, new_matrix))
    # Directions that the rows do not span, as in a tiny vocabulary, are left as they are.
    identity = np.eye(old_rows.shape[1], new_rows.shape[1])
    linear_map = identity + np.linalg.lstsq(old_rows, new_rows - old_rows @ identity, 1e-6)[0]
    mapped_rows = old_rows @ linear_map

    if ngrams is not None:
        cosines = np.vecdot(geometry.unit(mapped_rows), geometry.unit(new_rows))
        if not np.median(cosines) >= MIN_MEDIAN_COSINE:
            raise UserError(
                "the new matrix is not close to a linear map of the old one, so the n-gram vectors "
                "cannot follow it; set vectors.ngrams = None first to drop them"
            )
        ngrams = ngrams._replace(matrix=ngrams.matrix @ linear_map.astype(np.float32))
    is_exact = np.linalg.norm(mapped_rows - new_rows) <= 1e-4 * np.linalg.norm(new_rows)
    if outputs is not None and is_exact and outputs.shape == old_matrix.shape:
        return ngrams, outputs @ np.linalg.pinv(linear_map).T.astype(np.float32)
    return ngrams, outputs if old_matrix.shape == new_matrix.shape else None
