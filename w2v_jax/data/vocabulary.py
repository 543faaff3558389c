"""The words that get a row in a model's tables."""

import dataclasses
import functools
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.data.corpus import Corpus
from w2v_jax.data.tokenizer import compose
from w2v_jax.errors import UserError
from w2v_jax.io.arrays import compose_strings

WHEN_DROPPED = (
    "lower it, or give more text; and segment text that has no spaces between its words, such as "
    "Chinese, Japanese or Thai"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Vocabulary:
    words: list[str]  # in the order of their rows
    counts: np.ndarray  # int64, in the corpus that is trained on
    prior_counts: np.ndarray | None = None  # in the text behind the vectors of --init_from

    @property
    def total_counts(self) -> np.ndarray:
        """Each word's count in all the text that its vector was trained on."""
        return self.counts if self.prior_counts is None else self.counts + self.prior_counts

    @classmethod
    def of(cls, corpus: Corpus, min_count: int = 1, max_vocab: int | None = None) -> Self:
        """The `max_vocab` most frequent of the words that occur at least `min_count` times.

        They are ordered by falling count, and then by first appearance.
        """
        if max_vocab is not None and max_vocab < 1:
            raise UserError(f"--max_vocab={max_vocab} leaves no word; raise it, or leave it out")
        kept = np.flatnonzero(corpus.counts >= min_count)
        if not len(kept):
            raise UserError(
                f"no word reaches --min_count={min_count}: the commonest of {corpus.tokens:,} "
                f"tokens has a count of {corpus.counts.max():,}; {WHEN_DROPPED}"
            )
        kept = kept[np.argsort(-corpus.counts[kept], kind="stable")[:max_vocab]]
        words = corpus.words.take(kept).to_numpy(zero_copy_only=False).tolist()
        return cls(words, corpus.counts[kept])

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self):,} words>"

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def get(self, word: str, unknown: int) -> int:
        """The row of a word as it is written, or else with its accents composed."""
        return self.index.get(word if word in self.index else compose(word), unknown)

    def lookup(self, corpus: Corpus, unknown: int) -> np.ndarray:
        """The row of each of the corpus's words, or `unknown` if it has none.

        A decomposed word that the corpus lacks stands in for its composed form.
        """
        words = pa.array(self.words, corpus.words.type)
        rows = pc.index_in(corpus.words, words)
        if not (spellings := compose_strings(words)).equals(words):
            spellings = pc.if_else(pc.is_in(words, corpus.words), words, spellings)
            rows = pc.coalesce(rows, pc.index_in(corpus.words, spellings))
        return np.array(rows.fill_null(unknown), np.int32)
