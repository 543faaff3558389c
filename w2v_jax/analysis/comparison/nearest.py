"""The nearest neighbours of thousands of words at once."""

import numpy as np

from w2v_jax.vectors import geometry
from w2v_jax.vectors.blocks import slices

_SCORES_AT_ONCE = 1 << 20
_FOLD = 16


def nearest(candidates: np.ndarray, queries: np.ndarray, own: np.ndarray, top: int) -> np.ndarray:
    """The rows of the `top` candidates by cosine, as [queries, top], ranked as `most_similar` does.

    `own` holds each query's row, which is left out. It may lie beyond the candidates.
    """
    lengths, size = geometry.lengths(candidates), max(_SCORES_AT_ONCE // len(candidates), 64)
    found = []
    for block in slices(len(queries), size):
        # Scaled twice, as in `most_similar`, so that near ties are rounded alike.
        scores = geometry.unit(geometry.unit(queries[block])) @ candidates.T
        scores /= lengths
        rows = own[block]
        among = np.flatnonzero(rows < len(candidates))
        scores[among, rows[among]] = -np.inf
        found.append(_highest(scores, top))
    return np.concatenate(found)


def _highest(scores: np.ndarray, top: int) -> np.ndarray:
    """Each row's `top` columns, best first, and ties in their own order.

    Among the maxima of any `top` groups of columns, even the least is a floor for the answer.
    Few scores reach it, and only those are sorted.
    """
    count, width = scores.shape
    fold = min(_FOLD, width // top)
    maxima = scores[:, : width - width % fold].reshape(count, fold, -1).max(axis=1)
    floor = np.partition(maxima, -top, axis=1)[:, -top, None]
    rows, columns = np.divmod(np.flatnonzero(scores >= floor), width)
    ranked = columns[np.lexsort((-scores[rows, columns], rows))]
    return ranked[np.searchsorted(rows, np.arange(count))[:, None] + np.arange(top)]
