import numpy as np
import pytest
from scipy import stats

from w2v_jax.analysis.changes.shifts import shifts
from w2v_jax.vectors.vectors import Vectors

SIZE, DIM = 1500, 20
WORDS = [f"w{i}" for i in range(SIZE)]
MOVED = list(range(50, 1500, 50))


def halves(seed, moved=(), restless=()):
    """Three splits of a corpus made of four quarters, each with an error of its own.

    The errors grow as words get rarer, and each half is turned at random and has a seed's noise.
    """
    truth, moves = np.random.default_rng(0).normal(size=(2, SIZE, DIM))
    truth[list(moved)] += 1.5 * moves[list(moved)]
    random, scale = np.random.default_rng(seed), np.linspace(0.1, 0.4, SIZE)[:, None]
    scale[list(restless)] *= 5
    quarters = truth + scale * random.normal(size=(4, SIZE, DIM))
    models = []
    for half in [0, 1], [2, 3], [0, 2], [1, 3], [0, 3], [1, 2]:
        matrix = quarters[half].mean(axis=0) + scale * random.normal(size=(SIZE, DIM)) / 2
        models.append(Vectors(WORDS, matrix @ stats.ortho_group.rvs(DIM, random_state=random)))
    return models


def found(*corpora, enough=None):
    return shifts(corpora, WORDS, np.ones((len(corpora), SIZE), bool) if enough is None else enough)


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_p_is_no_smaller_than_chance_allows(seed):
    result = found(halves(seed), halves(seed + 1))
    assert 0.01 < (result.p < 0.05).mean() < 0.06
    assert result.q.min() > 0.05


def test_moved_words_are_found_and_restless_ones_are_not():
    restless = range(25, 1500, 50)
    result = found(halves(1, restless=restless), halves(2, MOVED, restless))
    changed = set(np.flatnonzero(result.q <= 0.05))
    assert set(MOVED) <= changed and len(changed) <= len(MOVED) + 2
    assert result.distances[restless].max() > result.distances[MOVED].min()


def test_q_is_benjamini_and_hochbergs():
    result = found(halves(1), halves(2, MOVED))
    ranked = np.sort(result.p)
    expected = [min(ranked[j] * SIZE / (j + 1) for j in range(i, SIZE)) for i in range(0, 60, 7)]
    assert np.sort(result.q)[:60:7] == pytest.approx(expected, rel=1e-9, abs=0)


def test_of_three_corpora_the_pair_is_named_and_p_allows_for_the_pairs():
    a, b, c = halves(1), halves(2), halves(3, MOVED)
    enough = np.ones((3, SIZE), bool)
    enough[0, 100], enough[:2, 150] = False, False
    result = found(a, b, c, enough=enough)
    assert np.isnan(result.q[150]) and result.pairs[100].tolist() == [1, 2]
    moved = [row for row in MOVED if row != 150]
    assert (result.q[moved] <= 0.05).all() and (result.pairs[moved, 1] == 2).all()
    least = np.min([found(*pair).p for pair in ((a, b), (a, c), (b, c))], axis=0)
    assert found(a, b, c).p == pytest.approx(np.minimum(1, 3 * least))
