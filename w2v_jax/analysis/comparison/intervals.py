"""How far a score can be trusted, and when one model has really beaten another.

The intervals come from a Bayesian bootstrap: each draw gives every word pair a random weight.
An analogy question is made of two pairs and takes the product of their weights, so the
thousands of questions built from a few dozen pairs count as the little evidence that they are.
"""

import dataclasses
import math
import statistics
from collections.abc import Sequence

import numpy as np
from scipy import stats

from w2v_jax.analysis.evaluation.analogies import Question

DRAWS = 1000
MIN_PAIRS = 10  # With fewer word pairs than this, a bootstrap is too sure of itself.


@dataclasses.dataclass(frozen=True)
class Score:
    """One model's result, with a 95% interval unless the pairs are few or all fare alike.

    `behind` is true if the model trails the best one by more than noise can explain.
    """

    value: float
    low: float | None
    high: float | None
    behind: bool


@dataclasses.dataclass(frozen=True)
class Contest:
    """A test taken by all the models. `scores` is empty if they share no question."""

    covered: int
    total: int
    scores: dict[str, Score]
    winner: str | None

    @property
    def best(self) -> list[str]:
        """The models with the highest score, by however little; none if all have the same."""
        values = [score.value for score in self.scores.values()]
        highest = max(values) if len(set(values)) > 1 else None
        return [name for name, score in self.scores.items() if score.value == highest]


def accuracies(questions: Sequence[Question], correct: np.ndarray) -> np.ndarray:
    """Accuracy as [draws, models], from `correct` [models, questions]. Draw 0 is the real one."""
    ids: dict[frozenset[str], int] = {}
    pairs = (
        frozenset(map(str.lower, pair)) for q in questions for pair in ((q.a, q.b), (q.c, q.d))
    )
    first, second = np.reshape([ids.setdefault(pair, len(ids)) for pair in pairs], (-1, 2)).T
    pair_weights = _weights(len(ids)).astype(np.float32)
    weights = pair_weights[:, first] * pair_weights[:, second]
    return (weights @ correct.T).astype(float) / weights.sum(axis=1, keepdims=True)


def correlations(ratings: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Spearman's ρ as [draws, models], from `cosines` [models, pairs]. Draw 0 is the real one."""
    weights = _weights(len(ratings))
    weights /= weights.sum(axis=1, keepdims=True)
    x, y = stats.rankdata(ratings)[:, None], stats.rankdata(cosines, axis=1).T

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return weights @ (a * b) - (weights @ a) * (weights @ b)

    return covariance(x, y) / np.sqrt(np.maximum(covariance(x, x) * covariance(y, y), 1e-6))


def judge(names: Sequence[str], draws: np.ndarray, covered: int, total: int) -> Contest:
    """Says which models trail the best. A column of `draws` beyond `names` is the control's."""
    values, draws = draws[0], draws[1:]
    count = len(names)
    best = values[:count].argmax()
    bounds: list = [(None, None)] * count
    behind = np.zeros(count, bool)
    if len(draws):
        quantiles = np.quantile(draws, [0.025, 0.975], axis=0).T.tolist()
        bounds = [(low, high) if high - low > 1e-5 else (None, None) for low, high in quantiles]
        # The best was picked after the fact, so the 5% is shared among all pairs of models.
        z = statistics.NormalDist().inv_cdf(1 - 0.025 / math.comb(count, 2))
        margin = z * (draws[:, [best]] - draws).std(axis=0)
        seed_gap = abs(values[0] - values[-1]) if len(values) > count else 0.0
        behind = (values[best] - values > np.hypot(margin, seed_gap) + 1e-6)[:count]
    scores = {
        name: Score(float(values[i]), bounds[i][0], bounds[i][1], bool(behind[i]))
        for i, name in enumerate(names)
    }
    return Contest(covered, total, scores, names[best] if behind.sum() == count - 1 else None)


def _weights(pairs: int) -> np.ndarray:
    """A row of ones, and then a row of random weights for each draw, if the pairs are enough."""
    draws = DRAWS if pairs >= MIN_PAIRS else 0
    return np.vstack([np.ones(pairs), np.random.default_rng(0).exponential(size=(draws, pairs))])
