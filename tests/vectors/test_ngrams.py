import numpy as np
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.vectors.ngrams import Hashing, Ngrams


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.text(st.characters(codec="utf-8"), max_size=9), max_size=5),
    st.integers(1, 4),
    st.integers(0, 4),
    st.sampled_from([7, 2_000_000, 2**31 - 1]),
)
def test_buckets_are_gensims_in_every_script(words, min_n, more, buckets):
    found, counts = Hashing(min_n, min_n + more, buckets)(words)
    expected = [ft_ngram_hashes(word, min_n, min_n + more, buckets) for word in words]
    assert counts.tolist() == list(map(len, expected))
    assert found.tolist() == [bucket for word in expected for bucket in word]


def test_a_bucket_without_a_row_counts_as_zero():
    hashing, words = Hashing(2, 3, 50), ["naïve", "</s>", "город"]
    matrix = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    used = np.arange(0, 45, 3)
    sums, counts = Ngrams(hashing, used, matrix[used]).sums(words)
    matrix[np.setdiff1d(np.arange(50), used)] = 0
    expected = [matrix[ft_ngram_hashes(word, 2, 3, 50)].sum(0) for word in words]
    assert counts.tolist() == [11, 0, 11] and not sums[1].any()
    np.testing.assert_allclose(sums[::2], expected[::2], atol=1e-5)
