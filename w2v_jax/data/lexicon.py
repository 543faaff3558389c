"""How a corpus meets a model's vocabulary: subsampling, and the marks of language models."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from w2v_jax.data.corpus import END, Corpus
from w2v_jax.data.vocabulary import WHEN_DROPPED, Vocabulary
from w2v_jax.errors import UserError
from w2v_jax.io.arrays import match_regex

LINE_END, UNKNOWN = "</s>", "<unk>"
LEAST_KEPT = 0.1
"""The share of a text's characters that must reach `min_count`."""
UNSEGMENTED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{10}"
"""Matches a token that is probably a clause, in a script that has no spaces between words."""
LEAST_THRESHOLD = 10
"""Subsampling never starts below this count, or it would leave nothing of a tiny corpus."""


def keep_chances(counts: np.ndarray, sample: float | None) -> np.ndarray:
    """Each word's chance to survive subsampling, √(t/f) + t/f, as in the C tool."""
    if not sample:
        return np.ones(len(counts))
    ratio = max(sample * counts.sum(), LEAST_THRESHOLD) / np.maximum(counts, 1)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def word_rows(vocabulary: Vocabulary, corpus: Corpus, marks: bool) -> np.ndarray:
    """The row of each corpus id, and last that of the line end.

    With `marks`, the line end and the words outside the vocabulary have rows; otherwise, -1.
    """
    unknown, end = (vocabulary.index[UNKNOWN], vocabulary.index[LINE_END]) if marks else (-1, -1)
    return np.append(vocabulary.lookup(corpus, unknown), np.int32(end))


def counted(words: list[str], corpus: Corpus, marks: bool) -> Vocabulary:
    """These words, in this order, with how often the corpus uses their rows."""
    rows = word_rows(Vocabulary(words, np.zeros(len(words), np.int64)), corpus, marks)
    counts = np.zeros(len(words) + 1, np.int64)
    np.add.at(counts, rows, np.append(corpus.counts, corpus.lines))
    return Vocabulary(words, counts[:-1])


def choose(
    corpus: Corpus, min_count: int, max_vocab: int | None, marks: bool, old: Sequence[str] = ()
) -> Vocabulary:
    """The old words, all of them; then the marks and the corpus's words, up to `max_vocab`."""
    if old and corpus.counts.max() < min_count:  # the old words are enough to train
        frequent = []
    else:
        frequent = Vocabulary.of(corpus, min_count).words
    fixed = dict.fromkeys([*old, *([LINE_END, UNKNOWN] if marks else [])])
    words = list(fixed | dict.fromkeys(frequent))
    if max_vocab is not None:
        words = words[: max(max_vocab, len(fixed))]
    return counted(words, corpus, marks)


def check_kept(corpus: Corpus, vocabulary: Vocabulary, min_count: int) -> None:
    """Refuses a text of which nearly all is too rare to be trained."""
    sizes = corpus.counts * pc.utf8_length(corpus.words).to_numpy()
    dropped = corpus.counts < min_count
    # The words of --init_from stay however rare. The lookup is slow, so it is made only if needed.
    if sizes[dropped].sum() <= sizes.sum() / 2:
        return
    dropped &= vocabulary.lookup(corpus, -1) < 0
    is_clause = dropped & match_regex(corpus.words, UNSEGMENTED)
    if (share := sizes[is_clause].sum() / sizes.sum()) > 1 / 2:
        raise UserError(
            f"{share:.0%} of the text's characters are in long tokens rarer than --min_count="
            f"{min_count}, such as {corpus.words[int(is_clause.argmax())].as_py()!r:.40}; segment "
            "the text into words first or, if those are items, lower --min_count"
        )
    if (share := sizes[dropped].sum() / sizes.sum()) > 1 - LEAST_KEPT:
        raise UserError(
            f"nearly all of the text would be dropped: {share:.0%} of its characters are in tokens "
            f"rarer than --min_count={min_count}, such as "
            f"{corpus.words[int(dropped.argmax())].as_py()!r:.40}; {WHEN_DROPPED}"
        )


def check_pairs(corpus: Corpus, vocabulary: Vocabulary, name: str) -> None:
    """Refuses a text in which no known word has a known neighbour. It stops at the first."""
    rows, length = word_rows(vocabulary, corpus, marks=False), 2**16
    after_word = False
    for start in range(0, len(corpus.ids), length):
        ids = corpus.ids[start : start + length]
        kept = ids[(rows[ids] >= 0) | (ids == END)]
        is_word = np.append(after_word, kept != END)
        if (is_word[1:] & is_word[:-1]).any():
            return
        after_word = is_word[-1]
    raise UserError(
        f"no line of {name} has two words of the vocabulary; "
        "put a whole sentence on each line, with spaces between words, or lower --min_count"
    )
