import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from w2v_jax.analysis.comparison import spaces
from w2v_jax.analysis.comparison.nearest import nearest
from w2v_jax.vectors.vectors import Vectors


def model(matrix):
    return Vectors([f"w{i}" for i in range(len(matrix))], matrix)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 99), st.integers(2, 400), st.integers(1, 10), st.booleans())
def test_nearest_is_a_full_sort_even_among_ties(seed, size, top, ties):
    random, top = np.random.default_rng(seed), min(top, size - 1)
    tied = np.eye(5, 4)[random.integers(5, size=size + 5)]  # with zero rows too
    vectors = model(tied if ties else random.normal(size=tied.shape))
    found = nearest(vectors.matrix[:size], vectors.matrix, np.arange(size + 5), top)
    cosines = vectors.unit.astype(float) @ vectors.unit[:size].T
    np.fill_diagonal(cosines, -2)
    np.testing.assert_array_equal(found, np.argsort(-cosines, kind="stable")[:, :top])


def test_overlap_agrees_with_its_definition_as_the_shared_words_change():
    random = np.random.default_rng(0)
    truth, sizes = random.normal(size=(1200, 8)) + 0.5, (1200, 1200, 700, 1200)
    matrices = {
        name: truth[:size] + 0.4 * random.normal(size=(size, 8))
        for name, size in zip("abcd", sizes, strict=True)
    }
    found, last = spaces.along((spaces.Space(n, model(m)) for n, m in matrices.items()), True)
    assert [pair.a + pair.b for pair in found] == ["ab", "ac", "ad", "bc", "cd"]
    assert last.similarity == found[2].similarity
    for pair in found:
        shared = [matrices[name][: pair.shared_words] for name in (pair.a, pair.b)]
        step = 2 if pair.shared_words > 1000 else 1
        near = [cdist(m[::step], m, "cosine").argsort()[:, 1:11] for m in shared]
        overlap = np.mean([len(set(p) & set(q)) / 10 for p, q in zip(*near, strict=True)])
        assert pair.neighbour_overlap == pytest.approx(overlap, abs=1e-3)
