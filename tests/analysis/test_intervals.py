import itertools

import numpy as np
import pytest
from scipy import stats

from w2v_jax.analysis.comparison.intervals import accuracies, correlations, judge
from w2v_jax.analysis.evaluation.analogies import Question


def contest(*knows):
    """Models that answer a question if they know both of its word pairs."""
    pairs = list(itertools.permutations(range(len(knows[0])), 2))
    questions = [Question("s", f"a{i}", f"b{i}", f"a{j}", f"b{j}") for i, j in pairs]
    correct = np.array([[known[i] and known[j] for i, j in pairs] for known in knows])
    return judge(["x", "y"], accuracies(questions, correct), len(pairs), len(pairs)), correct


def test_equally_good_models_rarely_win_although_a_test_over_questions_says_so():
    random = np.random.default_rng(0)
    wins = naive_wins = covered = 0
    for _ in range(100):
        result, (x, y) = contest(*(random.random((2, 24)) < 0.7))
        assert result.scores["x"].value == pytest.approx(x.mean())
        wins += result.winner is not None
        covered += result.scores["x"].low <= 0.7**2 <= result.scores["x"].high
        only_x, only_y = (x & ~y).sum(), (y & ~x).sum()
        naive_wins += abs(only_x - only_y) > 1.96 * np.sqrt(only_x + only_y)  # McNemar
    assert wins <= 10 and covered >= 88
    assert naive_wins > 50


def test_a_clear_lead_wins_and_a_tie_does_not():
    good, poor = np.arange(40) < 36, np.arange(40) < 20
    result, _ = contest(poor, good)
    assert (result.winner, result.scores["x"].behind) == ("y", True)
    assert contest(good, good)[0].winner is None


def test_a_lead_no_larger_than_the_gap_between_seeds_does_not_win():
    good, poor = np.arange(40) < 36, np.arange(40) < 20
    assert contest(poor, good, good)[0].winner is None
    assert contest(poor, good, poor)[0].winner == "y"


def test_a_handful_of_pairs_decides_nothing():
    result, _ = contest([True] * 4, [False] * 4)
    assert (result.winner, result.scores["x"].value, result.scores["x"].low) == (None, 1, None)


def test_correlations_agree_with_scipy():
    random = np.random.default_rng(0)
    ratings = random.integers(0, 10, 200).astype(float)
    cosines = ratings + 5 * random.normal(size=(2, 200))
    score = judge("xy", correlations(ratings, cosines), 200, 200).scores["y"]
    assert score.value == pytest.approx(stats.spearmanr(ratings, cosines[1]).statistic)
    samples = random.integers(0, 200, (500, 200))
    resampled = [stats.spearmanr(ratings[i], cosines[1, i]).statistic for i in samples]
    expected = np.quantile(resampled, [0.025, 0.975])
    assert [score.low, score.high] == pytest.approx(expected, abs=0.025)
