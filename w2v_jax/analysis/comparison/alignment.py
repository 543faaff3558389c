"""Laying one vector space over another, and measuring how well they agree."""

import dataclasses

import numpy as np
from scipy.linalg import orthogonal_procrustes

from w2v_jax.vectors.blocks import slices
from w2v_jax.vectors.geometry import unit
from w2v_jax.vectors.vectors import Vectors

ANCHORS = 10_000  # Rarer words are mostly noise, so only this many decide how spaces compare.
NEIGHBOURS = 10
_BLOCK = 1_000


@dataclasses.dataclass(frozen=True)
class Side:
    """One model of an alignment: its rows for the shared words, and its way to the common space."""

    vectors: Vectors
    rows: np.ndarray
    centre: np.ndarray  # All words lean one way, which would make any two spaces look alike.
    rotation: np.ndarray  # [the model's dimensions, the common space's]

    def place(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the model as centred unit vectors in the common space."""
        return unit(unit(self.vectors.matrix[rows]) - self.centre) @ self.rotation

    def rotated(self) -> Vectors:
        """The whole model, turned and nothing else: its lengths and cosines stay as they are."""
        model = self.vectors
        matrix = model.matrix @ self.rotation
        return Vectors(model.words, matrix, counts=model.counts, **model.get_metadata())


@dataclasses.dataclass(frozen=True)
class Alignment:
    """Two models in one space, with the words they share in order of rising `rarity`."""

    words: list[str]
    rarity: np.ndarray
    before: Side
    after: Side
    similarity: float
    """The mean cosine between a frequent word's places in the two models."""

    def distances(self) -> np.ndarray:
        """The cosine distance between each shared word's two places, from 0 to 2."""
        old, new, blocks = self.before, self.after, slices(len(self.words), _BLOCK)
        moves = (old.place(old.rows[block]) - new.place(new.rows[block]) for block in blocks)
        return np.concatenate([np.square(move).sum(axis=1) / 2 for move in moves]).astype(float)


def align(before: Vectors, after: Vectors, *, dim: int = 0, by_rank: bool = False) -> Alignment:
    """Turns `after` onto `before` by orthogonal Procrustes.

    The common space has the dimensions of the wider model, and at least `dim`; zeros fill the rest.
    A word's rarity is Σ 1/count over both models, as the variance of its move would be. Without
    counts, or `by_rank`, its rank stands for 1/count, as in Zipf's law.
    """
    words = np.array([*filter(after.index.__contains__, dict.fromkeys(before.words))], object)
    rows = np.column_stack(
        [np.fromiter(map(model.index.get, words), np.intp) for model in (before, after)]
    )
    if by_rank or before.counts is None or after.counts is None:
        rarity = rows.sum(axis=1).astype(float)
    else:
        counts = np.stack([before.counts[rows[:, 0]], after.counts[rows[:, 1]]], axis=1)
        rarity = (1 / np.maximum(counts, 1)).sum(axis=1)
    order = np.argsort(rarity, kind="stable")
    rows, dim = rows[order].T, max(dim, before.matrix.shape[1], after.matrix.shape[1])
    (fixed, target), (turned, anchors) = _side(before, rows[0], dim), _side(after, rows[1], dim)
    rotation, cosines = orthogonal_procrustes(anchors, target)
    turned = dataclasses.replace(turned, rotation=turned.rotation @ rotation)
    similarity = min(float(cosines) / len(anchors), 1.0)
    return Alignment(words[order].tolist(), rarity[order], fixed, turned, similarity)


def _side(vectors: Vectors, rows: np.ndarray, dim: int) -> tuple[Side, np.ndarray]:
    """A side that is not yet turned, and the places of its anchors."""
    anchors = unit(vectors.matrix[rows[:ANCHORS]])
    centre = anchors.mean(axis=0)
    side = Side(vectors, rows, centre, np.eye(len(centre), dim, dtype=np.float32))
    return side, np.pad(unit(anchors - centre), [(0, 0), (0, dim - len(centre))])
