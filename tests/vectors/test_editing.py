"""Queries and exports stay correct after the matrix or the words are edited."""

import pickle

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.vectors.ngrams import Hashing, Ngrams

WORDS = [f"word{index}" for index in range(200)]


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def vectors(random):
    return w2v.Vectors(WORDS, random.normal(size=(200, 8)), outputs=random.normal(size=(200, 8)))


@pytest.fixture
def subword_vectors(vectors, random):
    vectors.ngrams = Ngrams(Hashing(3, 4, 50), None, np.float32(random.normal(size=(50, 8))))
    return vectors


def check_cosines(vectors):
    cosines = dict(vectors.most_similar("word0", top=199))
    unit_rows = vectors[WORDS] / np.linalg.norm(vectors[WORDS], axis=1, keepdims=True)
    actual = [cosines[word] for word in WORDS[1:]]
    np.testing.assert_allclose(actual, unit_rows[1:] @ unit_rows[0], atol=1e-5)
    np.testing.assert_allclose(vectors.unit, unit_rows, atol=1e-6)


def test_in_place_edit_after_a_query(vectors):
    check_cosines(vectors)
    expected = 10 * vectors["word2"]
    vectors.matrix[2] *= 10
    np.testing.assert_array_equal(vectors["word2"], expected)
    check_cosines(vectors)


def test_edit_through_a_view_taken_before_the_query(vectors):
    row = vectors.matrix[1:].T[:, 1]
    check_cosines(vectors)
    row *= 10
    check_cosines(vectors)
    check_cosines(pickle.loads(pickle.dumps(vectors)))


def test_models_do_not_share_rows_with_their_source(random):
    source = np.float32(random.normal(size=(200, 8)))
    parent = w2v.Vectors(WORDS, source)
    child = parent.first(200)
    check_cosines(parent), check_cosines(child)
    source[2] *= 10
    check_cosines(parent)
    parent.matrix[3] *= 10
    check_cosines(child)


@pytest.mark.parametrize("dim", [8, 5])
def test_ngrams_follow_a_linear_map(subword_vectors, random, dim):
    linear_map = random.normal(size=(8, dim))
    expected = subword_vectors["unseen"] @ linear_map
    subword_vectors.matrix = subword_vectors.matrix @ linear_map
    np.testing.assert_allclose(subword_vectors["unseen"], expected, atol=1e-4)


def test_ngrams_follow_a_rotation_of_unit_rows(subword_vectors, random):
    expected = subword_vectors.similarity("unseen", "word3")
    subword_vectors.matrix = subword_vectors.unit @ np.linalg.qr(random.normal(size=(8, 8)))[0]
    assert subword_vectors.similarity("unseen", "word3") == pytest.approx(expected, abs=0.05)


def test_outputs_keep_their_dot_products(vectors, random):
    expected = vectors.matrix @ vectors.outputs.T
    vectors.matrix = 3 * vectors.matrix @ np.linalg.qr(random.normal(size=(8, 8)))[0]
    np.testing.assert_allclose(vectors.matrix @ vectors.outputs.T, expected, atol=1e-4)


def test_edits_that_ngrams_cannot_follow_are_rejected(subword_vectors, random):
    expected = subword_vectors[["word0", "unseen"]]
    with pytest.raises(w2v.UserError, match="n-gram vectors cannot follow"):
        subword_vectors.matrix = random.normal(size=(200, 8))
    with pytest.raises(ValueError, match="read-only"):
        subword_vectors.matrix @= np.eye(8, dtype=np.float32)[::-1]
    np.testing.assert_array_equal(subword_vectors[["word0", "unseen"]], expected)


def test_words_and_rows_must_stay_equal_in_number(vectors, tmp_path):
    with pytest.raises(w2v.UserError, match=r"200 words and a matrix of shape \(100, 8\)"):
        vectors.matrix = vectors.matrix[:100]
    with pytest.raises(w2v.UserError, match=r"100 words and a matrix of shape \(200, 8\)"):
        vectors.words = WORDS[:100]
    del vectors.words[0]
    with pytest.raises(w2v.UserError, match="199 words, for 200 rows"):
        vectors.save(tmp_path / "vectors.txt")


def test_assigned_words_are_found(vectors):
    expected = vectors.nearest(["word1"]).words[0, 0].upper()
    vectors.words = [word.upper() for word in WORDS]
    assert vectors.nearest(["WORD1"]).words[0, 0] == expected
