"""Words with their vectors, and the questions that can be put to them."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from w2v_jax.data.tokenizer import tokenize
from w2v_jax.errors import UserError
from w2v_jax.vectors import geometry, keys
from w2v_jax.vectors.blocks import slices
from w2v_jax.vectors.contents import Contents
from w2v_jax.vectors.keys import Key, Terms
from w2v_jax.vectors.lookup import Lookup
from w2v_jax.vectors.nearest import Nearest

Ranking = list[tuple[str, float]]

METHODS = ("add", "mul")
IF_UNKNOWN = ("error", "skip", "empty")


class Vectors(Lookup):
    """Words and their vectors, which answer queries, embed documents, and can be saved.

    `Lookup` describes the arguments, and finds each word's vector.
    """

    @property
    def unit(self) -> np.ndarray:
        """The rows scaled to length 1."""
        return self._storage.derive(geometry.unit)

    def similarity(self, a: Key, b: Key) -> float:
        """The cosine of two words."""
        first, second = self._terms([a, b])[0]
        return float(first @ second)

    def most_similar(self, positive: Terms, negative: Terms = (), top: int = 10) -> Ranking:
        """The other words closest to Σ unit(positive) − Σ unit(negative), with their cosines."""
        return self.neighbours([positive], [negative], top)[0]

    def neighbours(
        self, positives: Iterable[Terms], negatives: Iterable[Terms] | None = None, top: int = 10
    ) -> list[Ranking]:
        """`most_similar` for many queries, in one pass over the matrix for each block of them."""
        added = [self._terms(terms) for terms in self._parse_terms(positives)]
        taken = [()] * len(added) if negatives is None else self._parse_terms(negatives)
        if len(added) != len(taken):
            raise UserError(f"got {len(added)} positives and {len(taken)} negatives; pair them up")
        targets, given = np.empty((len(added), self.dim), np.float32), []
        for i, (plus, these) in enumerate(added):
            minus, those = self._terms(taken[i])
            if not len(plus) + len(minus):
                raise UserError("the query is empty; give at least one word")
            targets[i] = plus.sum(axis=0) - minus.sum(axis=0)
            given.append(these + those)
        return [self._rank(*query, top) for query in zip(self._scores(targets), given, strict=True)]

    def nearest(
        self,
        queries: Terms,
        top: int = 10,
        *,
        among: Iterable[Key] | None = None,
        unknown: str = "error",
    ) -> Nearest:
        """The neighbours of each word or vector, as arrays, from all words or from those `among`.

        A query without a vector is an "error", or is left out ("skip"), or gets an "empty" row.
        Ids come back as integers, unless the queries are strings.
        """
        if unknown not in IF_UNKNOWN:
            raise UserError(f"unknown is {unknown!r}; choose from {', '.join(IF_UNKNOWN)}")
        _check_top(top)
        asked, strict = self._parse_terms(queries), unknown == "error"
        points, found = self._points(asked, strict)
        pool = self if among is None else self._candidates(keys.listed(among), strict)
        if not strict:  # a vector of zeros, such as an empty document's, counts as unknown
            found &= points.any(axis=1)
        labels = [i if isinstance(term, np.ndarray) else term for i, term in enumerate(asked)]

        rows = np.full((len(asked), min(top, len(pool))), -1)
        cosines = np.full(rows.shape, np.nan, np.float32)
        for i, scores in zip(np.flatnonzero(found), pool._scores(points[found]), strict=True):
            own = [] if isinstance(asked[i], np.ndarray) else [self._spelling(asked[i])]
            best = _best(scores, pool._rows(own).tolist(), top)
            rows[i, : len(best)], cosines[i, : len(best)] = best, scores[best]

        as_text = any(isinstance(label, str) for label in labels)
        ids = None if as_text else pool._id_array
        words = pool._word_array if ids is None else ids
        kept = found | (unknown != "skip")
        names = list(itertools.compress(labels, kept))
        all_ids = names and all(isinstance(name, int | np.integer) for name in names)
        answered = np.array(names, None if all_ids else object)
        return Nearest(answered, words[rows[kept]], cosines[kept])

    def analogy(self, a: Terms, b: Terms, c: Terms, top: int = 10, method: str = "add") -> Ranking:
        """A is to B as C is to what? With lists for A and B, the relation is their pairs' mean.

        "add" is 3CosAdd, cos(x, b − a + c). "mul" is 3CosMul (Levy and Goldberg 2014),
        cos(x, b) · cos(x, c) / (cos(x, a) + ε), with each cosine moved into [0, 1].
        """
        if method not in METHODS:
            raise UserError(f"{method!r} is not an analogy method; choose from {METHODS}")
        terms, given = zip(*map(self._terms, (a, b, c)), strict=True)
        if len(terms[0]) != len(terms[1]) or not all(map(len, terms)):
            raise UserError("an analogy needs A, B and C; give as many words for A as for B")
        means = np.stack([rows.mean(axis=0) for rows in terms])
        if method == "add":
            scores = self._cosines(geometry.unit(means[1] - means[0] + means[2]))
        else:
            to_a, to_b, to_c = (1 + self._cosines(geometry.unit(means))) / 2
            scores = to_b * to_c / (to_a + 1e-6)
        return self._rank(scores, [row for rows in given for row in rows], top)

    def odd_one_out(self, words: Iterable[Key] | str) -> str:
        """The word farthest from the mean of the words."""
        words = self._tokens(words)
        points, _ = self._terms(words)
        if len(words) < 3:
            raise UserError(f"{len(words)} words have no odd one out; give at least three")
        return str(self._spelling(words[np.argmin(points @ points.mean(axis=0))]))

    def mean(self, text: Iterable[Key] | str) -> np.ndarray:
        """The mean unit vector of those words of one text that have a vector."""
        words = self._tokens(text)
        for document in filter(self._is_document, words):
            raise UserError(
                f"{document!r:.40} is not one word; `mean` takes one text, and `embed` takes many"
            )
        points, _, found = self._lookup(words)
        if not found.any():
            raise UserError("the model knows no word of this text; check its case and spelling")
        return geometry.unit(points[found]).mean(axis=0)

    def embed(
        self, texts: Iterable[Any], *, sif: float | None = None, unit: bool = True
    ) -> np.ndarray:
        """A row for each string or list of tokens: its `mean`, or zeros if no word has a vector.

        With `sif`, a word that makes up a share p of the corpus weighs sif / (sif + p).
        Without `unit`, the words' vectors keep their lengths.
        """
        from w2v_jax.vectors import documents  # queries start faster without scipy

        bags = documents.bags(texts, self.tokenizer, self.separator)
        rows = self.rows(bags.words)
        weights = np.ones(len(rows), np.float32)
        if sif is not None:
            weights *= documents.sif_weights(sif, self.counts, len(self), rows)
        found = np.zeros(len(rows), bool)

        def get_vectors(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            points, _, found[indices] = self._lookup([bags.words[index] for index in indices])
            return geometry.unit(points) if unit else points, (weights[indices] * found[indices])

        unseen = np.flatnonzero((rows < 0) & bool(self.ngrams))
        means = bags.compute_means(get_vectors, np.flatnonzero(rows >= 0), unseen)
        uses = bags.uses()
        if (lost := uses[~found].sum()) > uses.sum() / 2:
            logging.getLogger(__name__).warning(
                "%.0f%% of the tokens have no vector, such as %.40r; check their case and spelling",
                *(100 * lost / uses.sum(), bags.words[np.argmax(uses * ~found)]),
            )
        return means

    def classes(self, count: int, seed: int = 0, iterations: int = 20) -> dict[str, int]:
        """Each word's class, from 0 to `count` − 1, by k-means on cosines."""
        if not 1 <= count <= len(self) or iterations < 1:
            raise UserError(f"ask for 1 to {len(self):,} classes, and at least one iteration")
        labels = geometry.kmeans(self.unit, count, seed, iterations)
        return dict(zip(self.words, labels.tolist(), strict=True))

    def save(
        self, path: str | os.PathLike[str], format: str | None = None, *, overwrite: bool = False
    ) -> None:
        """Writes one of `writing.FORMATS`; by default, the one that the suffix of `path` names.

        An existing file is replaced only if its header shows a vector file, or with `overwrite`.
        """
        from w2v_jax.vectors import writing  # queries start faster without the writers

        writing.targets(path, format, overwrite=overwrite)  # before the matrix is composed
        matrix = self._storage.get_array()
        if len(self.words) != len(matrix):
            raise UserError(
                f"`words` was edited to {len(self.words):,} words, for {len(matrix):,} rows; "
                "use `take` to drop words with their rows"
            )
        extras: dict[str, Any] = {"ngrams": self.ngrams, **self.get_metadata()}
        contents = Contents(self.words, matrix, self.counts, self.outputs, **extras)
        writing.write(contents, path, format, overwrite)

    def _parse_terms(self, terms: Terms | Iterable[Terms]) -> list[Any]:
        return keys.terms(terms, self.index, self.dim)

    @cached_property
    def _word_array(self) -> np.ndarray:
        """The words, and None at index −1."""
        return np.array([*self.words, None], object)

    @cached_property
    def _id_array(self) -> np.ndarray | None:
        """The words as integers, and −1 at index −1; None unless all are integers."""
        ids = keys.integers(self.words)
        return None if ids is None else np.append(ids, -1)

    def _tokens(self, text: Iterable[Key] | str) -> list[Any]:
        if isinstance(text, str):
            return tokenize(text, self.tokenizer, self.separator)
        return keys.listed(text)

    def _is_document(self, token: Any) -> bool:
        """Whether a token is really several words.

        In a model with keys such as "whole milk", a space is no sign of that.
        """
        if not isinstance(token, str):
            return not keys.is_one(token)
        return len(token.split()) > 1 and token not in self and not self._has_spaces

    @cached_property
    def _has_spaces(self) -> bool:
        return any(" " in word for word in self.words)

    def _points(self, terms: Sequence[Any], strict: bool) -> tuple[np.ndarray, np.ndarray]:
        """The vectors of words and arrays, and which have one. If `strict`, all must."""
        arrays = {i: term for i, term in enumerate(terms) if isinstance(term, np.ndarray)}
        points, _, found = self._lookup([None if i in arrays else t for i, t in enumerate(terms)])
        for i, array in arrays.items():
            if not strict and np.isnan(array).all():  # as `get` gives for an unknown word
                continue
            if array.shape != (self.dim,) or not np.isfinite(array).all():
                raise UserError(
                    f"a query vector needs {self.dim} finite values; got shape {array.shape}"
                )
            points[i], found[i] = array, True
        if strict and not found.all():
            raise self._unknown(terms[int(found.argmin())])
        return points, found

    def _terms(self, given: Terms) -> tuple[np.ndarray, list[int]]:
        """The terms' unit vectors, and the rows of those that are words."""
        terms = self._parse_terms(given)
        rows = self.rows([term for term in terms if not isinstance(term, np.ndarray)])
        return geometry.unit(self._points(terms, strict=True)[0]), rows.tolist()

    def _candidates(self, words: list[Any], strict: bool) -> "Vectors":
        """A model of just these words, each once. If `strict`, all must have a vector."""
        spellings = list(dict.fromkeys(map(self._spelling, words)))
        points, found = self._points(spellings, strict)
        if not found.any():
            raise UserError("no word of `among` has a vector; check their case and spelling")
        return Vectors(list(itertools.compress(map(str, spellings), found)), points[found])

    def _scores(self, targets: np.ndarray) -> Iterator[np.ndarray]:
        """Each target's cosines with every word."""
        size = max(geometry.SCORES_AT_ONCE // len(self), 16)
        for block in slices(len(targets), size):
            yield from self._cosines(geometry.unit(targets[block]))

    def _cosines(self, directions: np.ndarray) -> np.ndarray:
        scores = directions @ self._storage.get_array().T
        scores /= self._storage.derive(geometry.lengths)
        return scores

    def _rank(self, scores: np.ndarray, given: list[int], top: int) -> Ranking:
        _check_top(top)
        return [(self.words[row], float(scores[row])) for row in _best(scores, given, top)]


def _best(scores: np.ndarray, given: list[int], top: int) -> list[int]:
    """The rows of the `top` scores, without the rows of the words that were `given`."""
    excluded = set(given)
    rows = geometry.highest(scores, top + len(excluded)).tolist()
    return [row for row in rows if row not in excluded][:top]


def _check_top(top: int) -> None:
    if top is None or top < 1:
        raise UserError(f"top is {top}; ask for at least one word")
