"""Cuts the ids on disk into chunks of one shape, on the host. Positions here are 64-bit.

A chunk depends only on the seed, the epoch and its number, so a run can resume at any of them.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from w2v_jax.data.batches import PAD, Shape
from w2v_jax.data.corpus import END


def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


class _Shuffling:
    @functools.cached_property
    def _shuffled(self) -> Callable[[int, int, int], np.ndarray]:
        """Each keeps its own last orders, so that runs side by side do not evict each other's."""
        return functools.lru_cache(maxsize=2)(_shuffled)


@dataclass(frozen=True)
class Segments(_Shuffling):
    """Chunks of short segments from all over the corpus, so that its order does not matter."""

    ids: np.ndarray
    length: int
    chunk_tokens: int
    seed: int
    parts: int = 1
    """A chunk has a multiple of this many segments."""

    @property
    def _segments(self) -> int:
        return -(-len(self.ids) // self.length) + 1

    def __len__(self) -> int:
        return -(-self._segments // max(1, self.chunk_tokens // self.length))

    def chunk(self, epoch: int, number: int) -> np.ndarray:
        """Corpus ids, [segment, length], padded with line ends."""
        size, length = len(self.ids), self.length
        shift = np.random.default_rng([self.seed, epoch, 1]).integers(length)  # the cuts move
        order = self._shuffled(self._segments, self.seed, epoch)
        starts = order[number :: len(self)] * length - shift
        count = self.parts * -(-self._segments // (len(self) * self.parts))
        starts = np.pad(
            starts, (0, count - len(starts)), constant_values=size
        )  # empty ones fill up
        inside = np.clip(starts, 0, size - length)
        chunk = sliding_window_view(self.ids, length)[inside]
        for row in np.flatnonzero(inside != starts):  # these reach past an end of the corpus
            part = self.ids[max(0, starts[row]) : starts[row] + length]
            chunk[row] = np.pad(part, (0, length - len(part)), constant_values=END)
        return chunk


@dataclass(frozen=True)
class Strips(_Shuffling):
    """Chunks of whole batches for language models: each token once an epoch, with its history.

    If `ordered`, each strip goes on where that of the step before ended; otherwise they are
    shuffled.
    """

    ids: np.ndarray
    rows: np.ndarray
    """The table row of each corpus id; the last is that of the line end."""
    history: int
    shape: Shape
    ordered: bool
    chunk_tokens: int
    seed: int

    @property
    def _steps(self) -> int:
        return -(-len(self.ids) // self.shape.tokens)

    def __len__(self) -> int:
        return -(-self._steps // max(1, self.chunk_tokens // self.shape.tokens))

    def chunk(self, epoch: int, number: int) -> np.ndarray:
        """Table rows, [step, group, strip, history + time]."""
        size, (groups, strips, time) = len(self.ids), self.shape
        steps = -(-self._steps // len(self))
        step = number * steps + np.arange(steps)[:, None, None]
        strip = np.arange(strips * groups).reshape(strips, groups).T * self._steps + step
        if not self.ordered:
            order = self._shuffled(self._steps * groups * strips, self.seed, epoch)
            strip = order.take(strip, mode="clip")
        starts = np.where(step < self._steps, strip * time, size)

        position = starts[..., None] + np.arange(-self.history, time)
        inside = (position >= 0) & (position < size)
        chunk = self.rows[np.where(inside, self.ids.take(position, mode="clip"), END)]
        chunk[..., self.history :][~inside[..., self.history :]] = PAD
        return chunk
