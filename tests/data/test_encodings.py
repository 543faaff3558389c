from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from w2v_jax.data.encodings import bag_of_words, one_hot
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

WORDS = ["the", "cat", "7"]


@pytest.mark.parametrize(
    "vocabulary",
    [
        WORDS,
        ("the", "cat", 7),
        np.array(WORDS),
        SimpleNamespace(words=WORDS),
        Vocabulary(WORDS, np.array([3, 2, 1])),
        Vectors(WORDS, np.eye(3)),
    ],
)
def test_one_hot_over_every_kind_of_vocabulary(vocabulary):
    rows = one_hot(iter(["cat", 7, "the", np.int32(7)]), vocabulary)
    assert isinstance(rows, sparse.csr_array)
    assert rows.dtype == np.float32
    np.testing.assert_array_equal(rows.toarray(), np.eye(3)[[1, 2, 0, 2]])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*WORDS, "dog"]))))
def test_a_bag_counts_words_and_is_the_sum_of_their_one_hot_rows(texts):
    bags = bag_of_words(map(iter, texts), WORDS, skip_unknown=True)
    assert bags.shape == (len(texts), 3)
    for text, bag in zip(texts, bags.toarray(), strict=True):
        assert bag.tolist() == [text.count(word) for word in WORDS]
        rows = one_hot(text, WORDS, skip_unknown=True)
        assert rows.shape == (len(text), 3)
        np.testing.assert_array_equal(rows.sum(axis=0), bag)


def test_words_are_spelled_as_in_training():
    vectors = Vectors(WORDS, np.eye(3), tokenizer="words")
    bags = bag_of_words([["The", "cat", "the"]], vectors)
    assert bags.toarray().tolist() == [[2, 1, 0]]
    assert bags.nnz == 2


@pytest.mark.parametrize(
    ("encode", "tokens", "vocabulary", "message"),
    [
        (one_hot, ["dog"], WORDS, "'dog' is not in the vocabulary; pass skip_unknown"),
        (bag_of_words, [["the", "Cat"]], WORDS, "'Cat' is not in the vocabulary"),
        (one_hot, "cat", WORDS, "'cat' where a list is expected"),
        (bag_of_words, "the cat", WORDS, "'the cat' where a list is expected"),
        (bag_of_words, ["the cat"], WORDS, "'the cat' where a list is expected"),
        (bag_of_words, [7], WORDS, "7 where a list is expected"),
        (one_hot, [["cat"]], WORDS, "where a word is expected"),
        (one_hot, ["a"], "abc", "'abc' where a list is expected"),
        (one_hot, ["a"], {"a": 1, "b": 0}, "where a list is expected"),
        (one_hot, ["a"], {"a", "b"}, "no order"),
        (one_hot, ["a"], ["a", "b", "a"], "'a' is in the vocabulary twice"),
    ],
)
def test_mistakes_are_named(encode, tokens, vocabulary, message):
    with pytest.raises(UserError, match=message):
        encode(tokens, vocabulary)
