"""From a word, as it is typed, to its vector."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from w2v_jax.data.tokenizer import normalize
from w2v_jax.errors import UserError
from w2v_jax.vectors import geometry, keys, suggestions
from w2v_jax.vectors.keys import Key
from w2v_jax.vectors.ngrams import Composed, Ngrams
from w2v_jax.vectors.rebasing import rebase_vectors
from w2v_jax.vectors.storage import MatrixStorage


class UnknownWord(UserError, KeyError):
    """A word that has no vector."""

    __str__ = UserError.__str__  # KeyError's would quote the message


class Lookup:
    """Row i of `matrix` is the vector of `words[i]`; the most frequent words come first.

    Args:
        words: The keys, one for each row of `matrix`.
        matrix: The vectors, `[word_count, dim]`.
        counts: How often each word occurred in the training text.
        outputs: The output vectors, by which each word is predicted.
        tokenizer: The tokenizer of the training text, which also splits query strings.
        separator: The string between the items of the training text; None for whitespace.
        ngrams: Character n-gram vectors. With them an untrained word has a vector too, though it
            is not `in` the model.
        settings: The settings of the run that trained the vectors, which `init_from` inherits.
        copy: If False, the model takes ownership of `matrix`, which the caller must not modify.

    Raises:
        UserError: `words` is empty, or `matrix` does not have one row for each word.
    """

    def __init__(
        self,
        words: Sequence[str],
        matrix: ArrayLike | Composed,
        *,
        counts: np.ndarray | None = None,
        outputs: np.ndarray | None = None,
        tokenizer: str = "whitespace",
        separator: str | None = None,
        ngrams: Ngrams | None = None,
        settings: Mapping[str, Any] | None = None,
        copy: bool = True,
    ) -> None:
        if not isinstance(matrix, Composed):
            matrix = np.array(matrix, np.float32, copy=copy or None)
        self._storage = MatrixStorage(matrix)
        self.words = list(words)
        self.counts, self.outputs, self.ngrams = counts, outputs, ngrams
        self.tokenizer, self.separator, self.settings = tokenizer, separator, settings

    @property
    def words(self) -> list[str]:
        """The key of each row."""
        return self._words

    @words.setter
    def words(self, words: Iterable[str]) -> None:
        words = list(map(str, words))
        _check_shape(len(words), self._storage.rows.shape)
        self._words = words
        for name in list(vars(self)):  # every cached property is derived from the words
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @property
    def matrix(self) -> np.ndarray:
        """Every word's vector.

        Assigning a matrix also moves the n-gram vectors into its space. They could not follow an
        in-place edit, so the matrix of a model with n-grams is read-only.
        """
        return self._storage.get_view(writeable=self.ngrams is None)

    @matrix.setter
    def matrix(self, matrix: ArrayLike) -> None:
        matrix = np.array(matrix, np.float32)
        _check_shape(len(self), matrix.shape)
        if (row := geometry.first_not_finite(matrix)) is not None:
            raise UserError(f"the new vector of {self.words[row]!r} is not finite")
        old_matrix = self._storage.get_array()
        self.ngrams, self.outputs = rebase_vectors(old_matrix, matrix, self.ngrams, self.outputs)
        self._storage = MatrixStorage(matrix)

    @property
    def dim(self) -> int:
        return self._storage.rows.shape[1]

    def get_metadata(self) -> dict[str, Any]:
        """Returns the constructor's keyword arguments that describe the training of all rows."""
        return {"tokenizer": self.tokenizer, "separator": self.separator, "settings": self.settings}

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each word."""
        return dict(zip(reversed(self.words), reversed(range(len(self))), strict=True))

    def __repr__(self) -> str:
        ngrams = ", with n-grams" if self.ngrams else ""
        return f"{type(self).__name__}({len(self):,} words, {self.dim} dimensions{ngrams})"

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: Key) -> bool:
        return self._spelling(word) in self.index

    def __getitem__(self, words: Key | Iterable[Key]) -> np.ndarray:
        """A copy of a word's vector, or a matrix for several words."""
        asked = keys.listed(words)
        points, _, found = self._lookup(asked)
        if not (self.ngrams or found.all()):
            raise self._unknown(asked[found.argmin()])
        return points[0] if keys.is_one(words) else points

    def get(self, words: Key | Iterable[Key], default: Any = None) -> Any:
        """A word's vector, or `default`. In a matrix for several words, None stands for NaN."""
        points, _, found = self._lookup(keys.listed(words))
        if keys.is_one(words):
            return points[0] if found[0] else default
        points[~found] = np.nan if default is None else default
        return points

    def row(self, word: Key) -> int:
        """Where a trained word is in `matrix`."""
        if word not in self:
            raise self._unknown(word)
        return int(self.rows([word])[0])

    def rows(self, words: Iterable[Key]) -> np.ndarray:
        """Where each word is in `matrix`, or −1."""
        return self._rows(map(self._spelling, keys.listed(words)))

    def take(self, rows: slice | list[int]) -> Self:
        """The model cut down to these rows."""
        words = self.words[rows] if isinstance(rows, slice) else [self.words[row] for row in rows]
        counts, outputs = (x if x is None else x[rows] for x in (self.counts, self.outputs))
        extras: dict[str, Any] = {"counts": counts, "outputs": outputs, "ngrams": self.ngrams}
        return type(self)(words, self._storage.rows[rows], **extras, **self.get_metadata())

    def first(self, limit: int | None) -> Self:
        """The first `limit` words, or all of them for None."""
        check_limit(limit)
        return self if limit is None else self.take(slice(limit))

    def _spelling(self, word: Key | None) -> str | None:
        """The word as typed if the model has that, or else as training would have spelled it."""
        typed = keys.spelled(word)
        if typed is None or typed in self.index:
            return typed
        normal = normalize(typed, self.tokenizer)
        apart = unicodedata.normalize("NFD", normal)  # a file may hold letters and accents apart
        return apart if apart in self.index and normal not in self.index else normal

    def _rows(self, spellings: Iterable[Any]) -> np.ndarray:
        return np.array([self.index.get(word, -1) for word in spellings], np.intp)

    def _lookup(self, words: Sequence[Key | None]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The words' vectors or zeros, their rows or −1, and which have a vector at all."""
        spellings = list(map(self._spelling, words))
        rows = self._rows(spellings)
        points, found = np.asarray(self._storage.rows[rows.clip(0).tolist()]), rows >= 0
        points[~found] = 0
        if self.ngrams and not found.all():
            unseen = {i: word for i, word in enumerate(spellings) if word and not found[i]}
            points[list(unseen)] = self.ngrams.vectors(list(unseen.values()))
            found |= points.any(axis=1)
        return points, rows, found

    def _unknown(self, word: Key | None) -> UnknownWord:
        spelling = self._spelling(word)
        if spelling is None:
            return UnknownWord("got a null where a word is expected; leave it out")
        no_ngrams = self.ngrams and self.get(spelling) is None
        more = ", and has none of their n-grams" if no_ngrams else ""
        hint = suggestions.hint(spelling, self.words, self.index)
        return UnknownWord(
            f"{spelling!r} is not among the model's {len(self):,} words{more}; {hint}"
        )


def _check_shape(word_count: int, shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != word_count or 0 in shape:
        raise UserError(
            f"got {word_count:,} words and a matrix of shape {shape}; "
            "give at least one word, and one row of numbers for each"
        )


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise UserError(f"the limit is {limit}; keep at least one word")
