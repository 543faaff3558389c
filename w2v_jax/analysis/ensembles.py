"""Several models of one text as one model, whose answers say how sure they are."""

import collections
import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import stats

from w2v_jax.errors import UserError
from w2v_jax.loading import Loadable, load_vectors
from w2v_jax.vectors.keys import Key
from w2v_jax.vectors.vectors import Vectors

FEWEST_MEMBERS = 2
_ALMOST_ONE = 1 - 1e-9


class Similarity(NamedTuple):
    """A cosine with its 95% interval, from the `members` that know both words."""

    cosine: float
    low: float
    high: float
    members: int


class Neighbour(NamedTuple):
    """`share` is how often it is among the nearest, in the members that know the word asked for."""

    word: str
    share: float
    similarity: Similarity


class Ensemble:
    """Models that answer together: runs, vector files or Vectors. Cosines need no alignment.

    Bootstrap samples repeat text, which lowers cosines. If the members were trained on such, give
    a model of the `whole` text: it then sets the words and each cosine, and they set the spread.
    """

    def __init__(self, members: Iterable[Loadable], whole: Loadable | None = None) -> None:
        if isinstance(members, str | os.PathLike | Vectors):
            members = [members]
        self.members: list[Vectors] = list(map(load_vectors, members))
        check_size(len(self.members))
        self.whole = None if whole is None else load_vectors(whole)
        if self.whole is not None:
            self.members = [_within(member, self.whole) for member in self.members]

    def __repr__(self) -> str:
        return f"Ensemble({len(self.members)} members)"

    def similarity(self, a: Key, b: Key) -> Similarity:
        """The members' mean cosine, or that of `whole`, and around it their spread.

        The interval is Student's prediction interval for one more member, worked out on Fisher's
        scale, arctanh, which has no bounds. More members bring no new text, so they do not shrink
        it to nothing. If only one member knows both words, it is −1 to 1.
        """
        cosines = np.array([member.similarity(a, b) for member in self._knowing(a, b)])
        cosine = cosines.mean() if self.whole is None else self.whole.similarity(a, b)
        size, bounds = len(cosines), np.array([-1.0, 1.0])
        if size > 1:
            z = np.arctanh(np.clip([cosine, *cosines], -_ALMOST_ONE, _ALMOST_ONE))
            margin = stats.t.ppf(0.975, size - 1) * z[1:].std(ddof=1) * np.sqrt(1 + 1 / size)
            bounds = np.tanh(z[0] + margin * bounds)
        return Similarity(float(cosine), float(bounds[0]), float(bounds[1]), size)

    def most_similar(self, word: Key, top: int = 10) -> list[Neighbour]:
        """The `top` words that are most often among a member's `top` nearest."""
        members = self._knowing(word)
        votes = collections.Counter(
            other for member in members for other, _ in member.most_similar(word, top=top)
        )
        found = [Neighbour(w, n / len(members), self.similarity(word, w)) for w, n in votes.items()]
        return sorted(found, key=lambda near: (-near.share, -near.similarity.cosine))[:top]

    def _knowing(self, *words: Key) -> list[Vectors]:
        members = [member for member in self.members if all(word in member for word in words)]
        if not members:
            for word in words:
                if not any(word in member for member in self.members):
                    self.members[0].row(word)  # raises, with a suggestion
            raise UserError(f"no member knows both of {words}; try more frequent words")
        return members


def _within(member: Vectors, whole: Vectors) -> Vectors:
    return member.take([row for row, word in enumerate(member) if word in whole.index])


def check_size(members: int) -> None:
    if members < FEWEST_MEMBERS:
        raise UserError(f"an ensemble needs {FEWEST_MEMBERS} members or more, and got {members}")
