"""One-hot and bag-of-words encodings: what embeddings replace. A column stands for one word."""

import functools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Protocol

import numpy as np
from scipy import sparse

from w2v_jax.data.tokenizer import normalize
from w2v_jax.errors import UserError

Tokens = Iterable[str | int]


class HasWords(Protocol):
    @property
    def words(self) -> Sequence[str]: ...


def one_hot(
    words: Tokens, vocabulary: HasWords | Tokens, *, skip_unknown: bool = False
) -> sparse.csr_array:
    """A row for each word, with a 1 in that word's column: float32, [words, vocabulary].

    A word outside the vocabulary is an error or, with `skip_unknown`, a row of zeros.
    """
    return bag_of_words(([word] for word in _listed(words)), vocabulary, skip_unknown=skip_unknown)


def bag_of_words(
    texts: Iterable[Tokens], vocabulary: HasWords | Tokens, *, skip_unknown: bool = False
) -> sparse.csr_array:
    """A row for each list of tokens, with each word's count: float32, [texts, vocabulary].

    A word outside the vocabulary is an error or, with `skip_unknown`, is not counted.
    """
    index = getattr(vocabulary, "index", None)
    if not isinstance(index, dict):
        index = _index(getattr(vocabulary, "words", vocabulary))
    tokenizer = getattr(vocabulary, "tokenizer", "whitespace")

    @functools.cache
    def column(word: str) -> int | None:
        return index.get(word if word in index else normalize(word, tokenizer))

    counts, columns, ends = [], [], [0]
    for text in _listed(texts):
        for word, count in Counter(map(_spelled, _listed(text))).items():
            if (found := column(word)) is not None:
                columns.append(found)
                counts.append(count)
            elif not skip_unknown:
                raise UserError(
                    f"{word!r} is not in the vocabulary; pass skip_unknown=True to leave it out"
                )
        ends.append(len(columns))
    shape = len(ends) - 1, len(getattr(vocabulary, "words", index))
    bags = sparse.csr_array((counts, columns, ends), shape=shape, dtype=np.float32)
    bags.sum_duplicates()
    return bags


def _index(words: object) -> dict[str, int]:
    if isinstance(words, Set):
        raise UserError("a set gives the columns no order; pass a list, such as sorted(words)")
    index: dict[str, int] = {}
    for column, word in enumerate(map(_spelled, _listed(words))):
        if index.setdefault(word, column) != column:
            raise UserError(f"{word!r} is in the vocabulary twice; list each word once")
    return index


def _listed(items: object) -> Iterable:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise UserError(
            f"got {items!r:.40} where a list is expected; give words as a list, such as "
            "text.split(), and texts as a list of such lists"
        )
    return items


def _spelled(word: object) -> str:
    if not isinstance(word, str | int | np.integer):
        raise UserError(f"got {word!r:.40} where a word is expected; give a string or an integer")
    return str(word)
