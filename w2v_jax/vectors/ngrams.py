"""Character n-grams, cut and hashed as fastText does (Bojanowski et al. 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2v_jax.errors import UserError
from w2v_jax.vectors import geometry
from w2v_jax.vectors.blocks import in_threads, slices

Words = Sequence[str] | Sequence[bytes]

WORDS_AT_ONCE = 1 << 11
FNV_START, FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)
LINE_END = "</s>"
"""The one word that fastText gives no n-grams."""


class Hashing(NamedTuple):
    """Which n-grams a word has, and the buckets that they fall into."""

    min_n: int = 3
    max_n: int = 6
    buckets: int = 2_000_000

    def __call__(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """The bucket of every n-gram of <word>, word after word, and how many each word has."""
        keys = (w.encode(errors="surrogatepass") if isinstance(w, str) else w for w in words)
        marked, line_end = [b"<%b>" % key for key in keys], f"<{LINE_END}>".encode()
        text = np.frombuffer(b"".join(marked), np.int8)
        # Where each character starts. In UTF-8, the bytes that continue one are below −64.
        starts = np.flatnonzero(text >= -64)
        sizes = np.diff(starts, append=len(text))
        ends = np.searchsorted(starts, np.cumsum([len(word) for word in marked], dtype=np.int64))
        letters = np.diff(ends, prepend=0)
        room = np.repeat(ends, letters) - np.arange(len(starts))  # characters left in the word
        room *= np.repeat(np.array([word != line_end for word in marked], bool), letters)

        # Column n − 1 has the FNV-1a hash of the n characters from each one on.
        lengths = np.arange(1, min(self.max_n, room.max(initial=0)) + 1)
        hashes = np.empty((len(starts), len(lengths)), np.uint32)
        running = np.full(len(starts), FNV_START)
        for n in lengths:
            for offset in range(sizes.max()):
                byte = text.take(starts[n - 1 :] + offset, mode="clip").astype(np.uint32)  # signed
                so_far = running[: len(byte)]
                np.copyto(so_far, (so_far ^ byte) * FNV_PRIME, where=sizes[n - 1 :] > offset)
            hashes[:, n - 1] = running

        kept = (lengths >= self.min_n) & (lengths <= room[:, None])
        kept[ends - letters, :1] = kept[ends - 1, :1] = False  # < and > alone
        counts = np.diff(np.cumsum(kept.sum(1))[ends - 1], prepend=0)
        return (hashes[kept] % np.uint32(self.buckets)).astype(np.int32), counts


class Ngrams(NamedTuple):
    """A word's vector is the mean of its n-grams' rows and, if it was trained, a row of its own."""

    hashing: Hashing
    used: np.ndarray | None
    """The buckets that have a row, in rising order, or None for all. The others are zero."""
    matrix: np.ndarray

    def sums(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """For each word, the sum of its n-grams' rows, and how many n-grams it has."""
        from scipy import sparse  # queries for trained words start faster without it

        sums = np.zeros((len(words), self.matrix.shape[1]), np.float32)
        counts = np.zeros(len(words), np.int64)

        def fill(block: slice) -> None:
            rows, counts[block] = self.hashing(words[block])
            bounds = np.append(0, np.cumsum(counts[block]))
            if self.used is not None:  # leave out the n-grams whose bucket has no row
                buckets, rows = rows, np.searchsorted(self.used, rows)
                found = np.flatnonzero(rows < len(self.used))
                found = found[self.used[rows[found]] == buckets[found]]
                rows, bounds = rows[found], np.searchsorted(found, bounds)
            # A file's matrix may start at any byte, and scipy would copy all of it to align it.
            table = self.matrix
            if not table.flags.aligned:
                table = table.view(np.uint8).take(rows, axis=0).view(table.dtype)
                rows = np.arange(len(rows))
            ones, shape = np.ones(len(rows), np.float32), (len(bounds) - 1, len(table))
            sums[block] = sparse.csr_array((ones, rows, bounds), shape) @ table

        list(in_threads(fill, slices(len(words), WORDS_AT_ONCE)))
        return sums, counts

    def vectors(self, words: Words, own: np.ndarray | None = None) -> np.ndarray:
        """The vectors of words with these rows of their own, or else of unseen words."""
        sums, counts = self.sums(words)
        if own is not None:
            sums += own
        sums /= np.maximum(counts + (own is not None), 1).astype(np.float32)[:, None]
        return sums

    def own_rows(self, words: Words, vectors: np.ndarray) -> np.ndarray:
        """The rows of their own that give the words these vectors."""
        sums, counts = self.sums(words)
        return (counts + 1).astype(np.float32)[:, None] * vectors - sums

    def between(self, start: int, stop: int) -> np.ndarray:
        """The rows of the buckets from `start` up to `stop`, used or not."""
        if self.used is None:
            return self.matrix[start:stop]
        inside = slice(*np.searchsorted(self.used, [start, stop]))
        rows = np.zeros((stop - start, self.matrix.shape[1]), np.float32)
        rows[self.used[inside] - start] = self.matrix[inside]
        return rows


class Composed:
    """Stands for a matrix of trained words' vectors, and composes only those that are asked for."""

    def __init__(self, keys: list[bytes], own: np.ndarray, ngrams: Ngrams | None) -> None:
        self.keys, self.own, self.ngrams, self.shape = keys, own, ngrams, own.shape

    def __getitem__(self, rows: slice | list[int]) -> "Composed":
        keys = self.keys[rows] if isinstance(rows, slice) else [self.keys[row] for row in rows]
        return Composed(keys, self.own[rows], self.ngrams)

    def __array__(self, dtype: None = None, copy: None = None) -> np.ndarray:
        matrix = self.ngrams.vectors(self.keys, self.own) if self.ngrams else self.own.copy()
        if (row := geometry.first_not_finite(matrix)) is not None:
            word = self.keys[row].decode(errors="replace")
            raise UserError(f"the vector of {word!r} is not finite; copy or train the model again")
        return matrix
