"""Pairs of samples from several corpora, alike in size and in how often they use each word.

Between such samples, only the company that a word keeps can tell one corpus from another.
"""

import collections
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
import pyarrow as pa

from w2v_jax.data.corpus import END, Corpus
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.studies.stretches import blocks, gathered, stretches

SPLITS = 3
HALVES = range(2 * SPLITS)
"""0 and 1 are the first split's, 2 and 3 the second's, and so on."""


class Halves:
    """`SPLITS` times over, two samples of each corpus that have no text in common.

    `enough[corpus, word]` says whether each of the corpus's samples uses the word `min_count`
    times. The samples hold only the `words` of which two corpora or more have enough, the most
    frequent first.
    """

    def __init__(
        self, corpora: Sequence[Corpus], min_count: int, max_vocab: int | None, seed: int
    ) -> None:
        self._corpora = corpora
        size, random = min(len(corpus.ids) for corpus in corpora), np.random.default_rng(seed)
        self._pieces = [_dealt(stretches(corpus.ids, size), size, random) for corpus in corpora]

        known = collections.Counter(
            word
            for corpus in corpora
            for word in corpus.words.take(np.flatnonzero(corpus.counts >= min_count)).to_pylist()
        )
        self.words = [word for word, times in known.items() if times > 1]
        counts = np.array([[self._counts(c, h) for h in HALVES] for c in range(len(corpora))])
        counts, self._lines = counts[..., :-1], counts[..., -1]

        enough, mean = counts.min(axis=1) >= min_count, counts.mean(axis=1)
        # Each word's uses in a sample of the corpus that uses it least, of those that have enough.
        fewest = np.where(enough, mean, np.inf).min(axis=0)
        kept = np.flatnonzero(enough.sum(axis=0) > 1)
        kept = kept[np.argsort(-fewest[kept], kind="stable")[:max_vocab]]
        self.words, self.enough = [self.words[i] for i in kept], enough[:, kept]
        self._found = counts[..., kept]
        self._wanted = np.minimum(self._found, fewest[kept].astype(int))
        # Samples of one length share one compiled step.
        self._length = int((self._wanted.sum(axis=-1) + self._lines).min())

    def sample(self, corpus: int, half: int) -> AbstractContextManager[Corpus]:
        """One of the `HALVES`, with each word as rare as in the corpus that uses it least."""
        words = pa.array(self.words, pa.large_string())
        return gathered(self._thinned(corpus, half), words, self._corpora[corpus])

    def _thinned(self, corpus: int, half: int) -> Iterator[np.ndarray]:
        """Of a word's uses, every so many is kept, evenly through the sample."""
        found, wanted = (
            np.append(counts[corpus, half], self._lines[corpus, half])
            for counts in (self._found, self._wanted)
        )
        seen, room = np.zeros_like(found), self._length
        for rows in self._blocks(corpus, half):
            turn = seen[rows] + _earlier(rows)
            seen += np.bincount(rows, minlength=len(seen))
            rows = rows[turn * wanted[rows] % found[rows] < wanted[rows]][:room]
            room -= len(rows)
            yield np.where(rows < len(self.words), rows, END)

    def _counts(self, corpus: int, half: int) -> np.ndarray:
        """Each word's uses, and last the line ends."""
        counts = np.zeros(len(self.words) + 1, np.int64)
        for rows in self._blocks(corpus, half):
            counts += np.bincount(rows, minlength=len(counts))
        return counts

    def _blocks(self, corpus: int, half: int) -> Iterator[np.ndarray]:
        """A sample's text as places in `words`, with one more for the line end."""
        text, size = self._corpora[corpus], len(self.words)
        table = np.append(Vocabulary(self.words, np.zeros(size)).lookup(text, -1), size)
        for ids in blocks(text.ids, self._pieces[corpus][half]):
            rows = table[ids]
            yield rows[rows >= 0]


def _dealt(spans: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """For each half of each split, random stretches whose lengths sum to about half of `size`."""
    halves = []
    for _ in range(SPLITS):
        pieces = random.permutation(spans)
        lengths = pieces[:, 1] - pieces[:, 0]
        side = (lengths.cumsum() - lengths / 2) // (size / 2)
        halves += [pieces[side == 0], pieces[side == 1]]
    return halves


def _earlier(rows: np.ndarray) -> np.ndarray:
    """For each value, how often it has come before."""
    order = np.argsort(rows, kind="stable")
    earlier = np.empty(len(rows), np.int64)
    earlier[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return earlier
