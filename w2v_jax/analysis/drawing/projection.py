"""Flattening vectors onto a page."""

import numpy as np


def pca(points: np.ndarray) -> np.ndarray:
    """The rows' coordinates along their two principal axes. Leading axes hold separate maps."""
    centred = points - points.mean(axis=-2, keepdims=True)
    turned = centred.swapaxes(-1, -2)
    # The smaller of the two Gram matrices: far quicker than an SVD, and as good for two axes.
    if centred.shape[-2] > centred.shape[-1]:
        flat = centred @ np.linalg.eigh(turned @ centred)[1][..., :-3:-1]
    else:
        variances, axes = np.linalg.eigh(centred @ turned)
        flat = axes[..., :-3:-1] * np.sqrt(np.abs(variances[..., None, :-3:-1]))
    return np.pad(flat, [(0, 0)] * (flat.ndim - 1) + [(0, 2 - flat.shape[-1])])


def tsne(points: np.ndarray) -> np.ndarray:
    """A map that keeps neighbours together and says nothing about longer distances."""
    from sklearn.manifold import TSNE

    if len(points) < 4:  # A plane holds these exactly.
        return pca(points)
    return TSNE(perplexity=min(30, len(points) / 4), random_state=0).fit_transform(points)


METHODS = {"pca": pca, "tsne": tsne}
