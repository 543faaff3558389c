import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.analysis.comparison.alignment import align
from w2v_jax.vectors.vectors import Vectors


def model(matrix, **options):
    return Vectors([f"w{i}" for i in range(len(matrix))], matrix, **options)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 99), st.integers(2, 12), st.integers(0, 5), st.booleans())
def test_turning_widening_scaling_and_reordering_change_nothing(seed, dim, extra, wide_first):
    random = np.random.default_rng(seed)
    original = model(random.normal(size=(60, dim)) + 1)
    turn = np.linalg.qr(random.normal(size=(dim + extra, dim + extra)))[0][:dim]
    order = random.permutation(60)
    copy = Vectors(np.array(original.words)[order], 7 * original.matrix[order] @ turn)
    pair = align(copy, original) if wide_first else align(original, copy)
    assert pair.distances().max() < 1e-6


def test_measures_agree_with_their_definitions():
    random = np.random.default_rng(0)
    a = random.normal(size=(1200, 8)) + 0.5
    b = a @ np.linalg.qr(random.normal(size=(8, 8)))[0] + 0.4 * random.normal(size=a.shape)
    pair = align(model(a), model(b))

    def unit(x):
        return x / np.linalg.norm(x, axis=1, keepdims=True)

    x, y = (unit(unit(m) - unit(m).mean(axis=0)) for m in (a, b))
    u, singular, vt = np.linalg.svd(y.T @ x)
    assert pair.distances() == pytest.approx(1 - (x * (y @ u @ vt)).sum(axis=1), abs=1e-5)
    assert pair.similarity == pytest.approx(singular.sum() / 1200, abs=1e-5)


def test_a_direction_shared_by_all_words_is_not_likeness():
    a, b = np.random.default_rng(0).normal(size=(2, 2000, 10)) + 10
    assert align(model(a), model(b)).similarity < 0.15


def test_a_word_is_rare_if_either_model_saw_little_of_it():
    a = model(np.eye(3), counts=np.array([900, 50, 40]))
    b = model(np.eye(3), counts=np.array([0, 50, 40]))
    assert align(a, b).words == ["w1", "w2", "w0"]
    assert align(a, model(np.eye(3))).words == ["w0", "w1", "w2"]
