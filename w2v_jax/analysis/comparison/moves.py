"""Which words moved between two models by more than words of their frequency do."""

import dataclasses

import numpy as np
from scipy import ndimage

from w2v_jax.analysis.comparison.alignment import NEIGHBOURS, Alignment
from w2v_jax.vectors.vectors import Vectors

_CANDIDATES = 30_000  # Rarer words make neighbours that say little.
_COMMON = 25  # A word with fewer uses is near to others by accident.
PEERS = 301  # A word is judged against this many words of about its frequency.
_MIN_SPREAD = 0.01  # Keeps rounding errors from standing out when nothing else moves.


@dataclasses.dataclass(frozen=True)
class Change:
    """A word's move.

    `distance` is its cosine distance after alignment, and `score` the number of standard
    deviations by which that tops its peers'. `beyond_noise` is None without a control that can
    judge the move.
    """

    word: str
    distance: float
    score: float
    beyond_noise: bool | None
    before: list[str]
    after: list[str]


@dataclasses.dataclass(frozen=True)
class _Moves:
    """Every shared word's move, beside what is usual at its frequency."""

    rarity: np.ndarray
    distances: np.ndarray
    usual: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, alignment: Alignment) -> "_Moves":
        distances = alignment.distances().round(6)
        # Cosine distances have a long upper tail; their roots are close to normal.
        lengths = np.sqrt(distances)
        size = min(PEERS, len(lengths))
        usual = ndimage.median_filter(lengths, size)
        # For a normal distribution, this multiple of the median deviation is the standard one.
        spread = 1.4826 * ndimage.median_filter(np.abs(lengths - usual), size)
        return cls(alignment.rarity, distances, usual, np.maximum(spread, _MIN_SPREAD))

    def scores(self, baseline: "_Moves | None" = None) -> np.ndarray:
        """How unusual each move is among those of `baseline`, by default these same moves."""
        usual, spread = self.usual, self.spread
        if baseline is not None:
            usual = np.interp(self.rarity, baseline.rarity, baseline.usual)
            spread = np.interp(self.rarity, baseline.rarity, baseline.spread)
        return (np.sqrt(self.distances) - usual) / spread

    def beyond(self, noise: "_Moves") -> np.ndarray:
        """Which moves are clearly more unusual than the worst that a new seed caused."""
        return self.scores(noise) > noise.scores(noise).max() + 1


def most_changed(alignment: Alignment, control: Alignment | None, top: int) -> list[Change]:
    """The `top` most unusual moves. `control` aligns the first model with a repeat of it."""
    if control and not _can_judge(control, alignment):
        control = None
    moves = _Moves.of(alignment)
    scores = moves.scores()
    beyond = moves.beyond(_Moves.of(control)).tolist() if control else [None] * len(scores)
    ranked = np.argsort(-scores, kind="stable")[:top]
    words = [alignment.words[i] for i in ranked]
    before, after = (neighbours(s.vectors, words) for s in (alignment.before, alignment.after))
    return [
        Change(word, float(moves.distances[i]), float(scores[i]), beyond[i], old, new)
        for i, word, old, new in zip(ranked, words, before, after, strict=True)
    ]


def _can_judge(control: Alignment, alignment: Alignment) -> bool:
    """Whether the control shows all the noise that lies between the aligned models.

    A second seed shows the noise of training, which is far less than that of another sample of
    text. So the models must be known to be of one text, or the control to be of another sample.
    """
    return _one_text(alignment) is True or _one_text(control) is False


def _one_text(alignment: Alignment) -> bool | None:
    """Whether the models counted each word alike. None if one has no counts."""
    sides = alignment.before, alignment.after
    counts = [side.vectors.counts[side.rows] for side in sides if side.vectors.counts is not None]
    return np.array_equal(*counts) if len(counts) == 2 else None


def neighbours(vectors: Vectors, words: list[str], common: bool = False) -> list[list[str]]:
    """Each word's nearest among the model's first words.

    With `common`, words that have few uses are left out too, as long as enough others remain.
    """
    limit = _CANDIDATES
    if common and vectors.counts is not None:
        limit = int(np.clip((vectors.counts >= _COMMON).sum(), PEERS, limit))
    rankings = vectors.first(limit).neighbours(vectors[words], top=NEIGHBOURS + 1)
    return [
        [other for other, _ in ranking if other != word][:NEIGHBOURS]
        for word, ranking in zip(words, rankings, strict=True)
    ]
