"""Tests whether a word's vectors differ between corpora by more than between samples of one."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, stats

from w2v_jax.analysis.comparison.alignment import ANCHORS, align
from w2v_jax.analysis.comparison.moves import PEERS
from w2v_jax.vectors.blocks import slices
from w2v_jax.vectors.vectors import Vectors

FEWEST_WORDS = 20
"""The fewest words that two corpora must share. With fewer, there is no telling what is usual."""
_MARGIN = 1.15
"""How many times as much the shift of an unchanged word may vary as a decoy does; see `_sizes`.

A shift is a mean over the splits, so it has less of training's noise, which is spread evenly over
directions. What is left varies more from word to word."""
_POOLED = 0.4
"""A word may seem less noisy than its peers by luck. Its noise is then raised by this share of the
way to theirs, on a log scale."""
_BLOCK, _TINY = 1_000, 1e-12


class Shifts(NamedTuple):
    """For each word, the pair of corpora that differs most surely; p is NaN if none was tested."""

    p: np.ndarray
    q: np.ndarray
    pairs: np.ndarray
    distances: np.ndarray


def shifts(samples: Sequence[Sequence[Vectors]], words: list[str], enough: np.ndarray) -> Shifts:
    """`samples[c]` holds the two halves of each split of corpus c, one split after another.

    `words` are in order of frequency, and are tested where `enough[corpus, word]`. p allows for
    the number of pairs by Bonferroni's rule, and q for that of words by Benjamini and Hochberg's.
    """
    enough = enough & [
        np.all([[w in half.index for w in words] for half in own], 0) for own in samples
    ]
    p, distances, tests = np.full(len(words), np.inf), np.zeros(len(words)), np.zeros(len(words))
    pairs = np.zeros((len(words), 2), int)
    for a, b in itertools.combinations(range(len(samples)), 2):
        if len(rows := np.flatnonzero(enough[a] & enough[b])) >= FEWEST_WORDS:
            chances, lengths = _test([*samples[a], *samples[b]], [words[row] for row in rows])
            tests[rows] += 1
            surer = chances < p[rows]
            rows = rows[surer]
            p[rows], distances[rows], pairs[rows] = chances[surer], lengths[surer], (a, b)
    p, q = np.minimum(1, p * np.where(tests, tests, np.nan)), np.full(len(words), np.nan)
    q[tests > 0] = stats.false_discovery_control(p[tests > 0])
    return Shifts(p, q, pairs, distances)


def _test(halves: list[Vectors], words: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each word's p and its cosine distance, from the halves of two corpora.

    The null hypothesis is that a word's shift, set against its noise, is no larger than the median
    among its peers: the words of about its frequency. The decoys show how much that figure varies.
    """
    models = [half.take([half.index[word] for word in words]) for half in halves]
    sides = [align(models[0], model, by_rank=True).after for model in models]

    def points(rows: np.ndarray) -> np.ndarray:
        """[corpus, split, half, word, dimension]"""
        placed = np.array([side.place(rows) for side in sides])
        return placed.reshape(2, -1, 2, *placed.shape[1:])

    rows, size = np.arange(len(words)), min(PEERS, len(words))
    weights = _weights(points(rows[:ANCHORS]))
    found = (_sizes(points(rows[block]), weights) for block in slices(len(rows), _BLOCK))
    distances, squares, noise = (np.concatenate(x, axis=-1) for x in zip(*found, strict=True))

    usual = ndimage.median_filter(noise[0], size)
    logs = np.log(squares / noise / np.maximum(usual / noise, 1) ** _POOLED)
    shift, decoys = logs[0] - ndimage.median_filter(logs[0], size), logs[1:]
    decoys -= ndimage.uniform_filter1d(decoys.mean(axis=0), size)
    spread = np.sqrt(ndimage.uniform_filter1d(np.square(decoys).mean(axis=0), size))
    return stats.norm.sf(shift / (_MARGIN * spread)), distances


def _weights(points: np.ndarray) -> np.ndarray:
    """A matrix that weighs the directions of the space, for measuring shifts.

    It makes the noise alike in all directions, and then mildly favours those in which words differ
    from each other, since a word that takes on another use moves along them.
    """
    words, dim = points.shape[-2:]

    def stretch(vectors: np.ndarray, power: float) -> np.ndarray:
        variances, axes = np.linalg.eigh(vectors.T @ vectors)
        # With few words for their dimensions, no direction is known to be better than another.
        return axes * (variances / (variances.mean() + _TINY) + dim / words) ** (power / 2)

    even = stretch(np.diff(points, axis=2).reshape(-1, dim), -1)
    return even @ stretch(points.mean(axis=(0, 1, 2)) @ even, 0.5)


def _sizes(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's cosine distance; the squares of its shift and its decoys; and the noise of each.

    A shift is a difference between the corpora's means, and noise one between the halves of a
    split. A decoy adds or subtracts two differences between halves, one from each corpus, so it
    varies as a shift would if nothing had changed. Its noise comes from the splits it did not use.
    """
    before, after = points.mean(axis=(1, 2))
    gaps = (points[:, :, 0] - points[:, :, 1]) @ weights
    noise, splits = _square(gaps), range(gaps.shape[1])
    total, count = noise.sum(axis=(0, 1)), 2 * len(splits)
    sizes = [(_square((before - after) @ weights), total / count)] + [
        (_square(gaps[0, i] + sign * gaps[1, j]), (total - noise[0, i] - noise[1, j]) / (count - 2))
        for i, j, sign in itertools.product(splits, splits, (1, -1))
    ]
    cosines = (before * after).sum(axis=1) / np.sqrt(_square(before) * _square(after))
    squares, noises = np.swapaxes(sizes, 0, 1)
    return 1 - cosines, squares, noises


def _square(vectors: np.ndarray) -> np.ndarray:
    return np.square(vectors).sum(axis=-1, dtype=float) + _TINY
