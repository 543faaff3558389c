"""Directions, rankings and clusters of the rows of a matrix."""

import numpy as np

SCORES_AT_ONCE = 1 << 24  # bounds the size of a product against the whole vocabulary


def lengths(rows: np.ndarray) -> np.ndarray:
    """Euclidean lengths, with 1 for a zero row, whose cosine with anything is then 0."""
    norms = np.sqrt(np.einsum("...d,...d->...", rows, rows))
    return np.where(norms > 0, norms, 1)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / lengths(rows)[..., None]


def first_not_finite(rows: np.ndarray) -> int | None:
    """The first row that holds a NaN or an infinity."""
    with np.errstate(invalid="ignore"):
        bad = ~np.isfinite(rows.sum(axis=1, dtype=np.float64))
    return int(bad.argmax()) if bad.any() else None


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores, best first, and ties in their own order."""
    cut = max(len(scores) - count, 0)
    contenders = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


def kmeans(points: np.ndarray, count: int, seed: int, iterations: int) -> np.ndarray:
    """Spherical k-means over unit rows, from a k-means++ start: the class of each row."""
    random = np.random.default_rng(seed)
    centres = np.empty((count, points.shape[1]), points.dtype)
    distance = 2.0 * points.any(axis=1).astype(np.float64)  # a zero row is no centre
    for centre in centres:
        weight = np.maximum(distance, 1e-12)
        centre[:] = points[random.choice(len(points), p=weight / weight.sum())]
        distance = np.minimum(distance, 1 - points @ centre)

    blocks = np.array_split(points, 1 + len(points) * count // SCORES_AT_ONCE)
    classes = np.full(len(points), -1)
    for _ in range(iterations):
        previous, classes = classes, np.concatenate([(b @ centres.T).argmax(1) for b in blocks])
        if np.array_equal(classes, previous):
            break
        for label in np.unique(classes):
            centres[label] = unit(points[classes == label].sum(axis=0))
    return classes
