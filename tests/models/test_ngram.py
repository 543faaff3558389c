from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.models import ngram

START = "<s>"


def stream(sentences, end):
    return np.array([word for sentence in sentences for word in [*sentence, end]], np.int32)


def occurrences(sentences, window, end):
    """Each token with its full history."""
    for sentence in sentences:
        words = (START, *sentence, end)
        yield from (words[max(0, i - window) : i + 1] for i in range(1, len(words)))


def naive_discounts(counts):
    n = Counter(counts)
    if all(n[k] for k in (1, 2, 3, 4)):
        y = n[1] / (n[1] + 2 * n[2])
        d = [0, 1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
        if min(d[1:]) > 1e-9:
            return d
    return [0, 0.5, 1, 1.5]


def naive_log_probs(train, test, size, window, end):
    counts = Counter(occurrences(train, window, end))
    for gram in {full[i:] for full in counts for i in range(len(full) - 1)}:
        counts[gram[1:]] += 1
    followers = defaultdict(list)
    for gram, count in counts.items():
        followers[gram[:-1]].append(count)
    discounts = {
        order: naive_discounts(count for gram, count in counts.items() if len(gram) == order)
        for order in range(1, window + 2)
    }

    def probability(gram):
        lower = probability(gram[1:]) if len(gram) > 1 else 1 / size
        seen, d = followers[gram[:-1]], discounts[len(gram)]
        if not seen:
            return lower
        rest = sum(d[min(count, 3)] for count in seen)
        return (counts[gram] - d[min(counts[gram], 3)] + rest * lower) / sum(seen)

    return np.log([probability(gram) for gram in occurrences(test, window, end)])


def zipf_text(seed, lines, size):
    rng = np.random.default_rng(seed)
    return [(1 + rng.zipf(1.4, rng.integers(1, 12)) % (size - 1)).tolist() for _ in range(lines)]


# Row 3 ends a sentence; row 5 is never in the training text.
sentences = st.lists(st.sampled_from([0, 1, 2, 4]), max_size=7)
texts = st.lists(sentences, max_size=12)
histories = st.lists(st.sampled_from([0, 1, 2, 4, 5]), max_size=6)
quick = settings(derandomize=True, deadline=None)


def test_bigram_worked_example():
    # Unigrams a, b and end follow 1, 1 and 2 distinct words: p = 1/4, 1/4, 3/8, and 1/8 if unseen.
    params = ngram.fit(stream([[1, 2], [1]], 0), size=4, window=1, end=0)
    probs = np.exp(ngram.log_probs(params, stream([[1, 2, 3]], 0)))
    np.testing.assert_allclose(probs, [1 / 2 + 1 / 8, 1 / 4 + 1 / 8, 1 / 16, 3 / 8])
    assert sum(x.size for x in params.values() if x.dtype.kind == "f") == (4 + 1) + (4 + 4)


@pytest.mark.parametrize("window", [0, 1, 2, 4])
def test_matches_naive_with_estimated_discounts(window):
    train, test = zipf_text(0, 1500, 900), zipf_text(1, 60, 900)
    params = ngram.fit(stream(train, 0), size=900, window=window, end=0)
    expected = naive_log_probs(train, test, 900, window, 0)
    np.testing.assert_allclose(ngram.log_probs(params, stream(test, 0)), expected, atol=1e-5)


@quick
@given(texts, st.lists(histories, max_size=4), st.integers(0, 9))
def test_matches_naive_on_tiny_texts(train, test, window):
    params = ngram.fit(stream(train, 3), size=6, window=window, end=3)
    expected = naive_log_probs(train, test + train, 6, window, 3)
    np.testing.assert_allclose(
        ngram.log_probs(params, stream(test + train, 3)), expected, atol=1e-5
    )


@quick
@given(texts, histories, st.integers(0, 5))
def test_every_row_is_possible_and_they_sum_to_one(train, history, window):
    params = ngram.fit(stream(train, 3), size=6, window=window, end=3)
    logs = [ngram.log_probs(params, np.array([*history, w], np.int32))[-1] for w in range(6)]
    assert np.isfinite(logs).all()
    assert np.exp(logs).sum() == pytest.approx(1, abs=1e-6)


def test_rows_in_the_millions_do_not_overflow():
    size = 3_000_000
    train = [[size - 1 - word for word in line] for line in zipf_text(0, 200, 50)]
    params = ngram.fit(stream(train, size - 1), size=size, window=5, end=size - 1)
    expected = naive_log_probs(train, train, size, 5, size - 1)
    actual = ngram.log_probs(params, stream(train, size - 1))
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_survives_savez(tmp_path):
    ids = stream(zipf_text(0, 50, 20), 0)
    params = ngram.fit(ids, size=20, window=2, end=0)
    np.savez(tmp_path / "model.npz", **params)
    with np.load(tmp_path / "model.npz", allow_pickle=False) as saved:
        np.testing.assert_array_equal(ngram.log_probs(saved, ids), ngram.log_probs(params, ids))
