"""Interpolated modified Kneser-Ney (Chen and Goodman 1998).

    p(w | h) = (c(hw) − D(c(hw))) / c(h·)  +  backoff(h) · p(w | h without its first word)

The recursion ends in the uniform distribution. `c` counts the distinct words seen before an
n-gram, or its occurrences where none can come before: at full length and at a sentence's start.

A stream of `ids` has the row `end` after each sentence. That row is predicted like any word, and
is the whole history of the next sentence's first word.

The n-grams with `depth` history words are the sorted array `keys_{depth}`. A key is
`history * size + word`, where `history` is a position among the keys one shorter, so keys fit
64 bits at any window. `shares_{depth}` holds the first term above, for each key, and
`backoffs_{depth}` the weight of the second, for each history.
"""

import numpy as np

from w2v_jax.models.base import Counted

Params = dict[str, np.ndarray]

# What is taken off counts of 0, 1, 2 and more, when the text is too small for an estimate.
DEFAULT_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])


class NGram(Counted):
    longest_window = 100

    def fit(self, ids: np.ndarray, end: int) -> Params:
        return fit(ids, size=self.size, window=self.window, end=end)

    def log_probs(self, weights: Params, ids: np.ndarray) -> np.ndarray:
        return log_probs(weights, ids)

    def cost(self) -> float:
        return self.window + 1


def fit(ids: np.ndarray, *, size: int, window: int, end: int) -> Params:
    """Estimates a model of `size` rows that looks back `window` words."""
    params = {"window": np.array(window), "end": np.array(end)}
    keys, grams, histories = np.arange(size), ids.astype(np.int64), 1
    for depth in range(window + 1):
        extensions = _longer_keys(grams, ids, size, end, depth)
        extends = (extensions >= 0) & (depth < window)
        longer_keys, longer = np.unique(extensions[extends], return_inverse=True)
        suffixes = np.empty_like(longer_keys)
        suffixes[longer] = grams[extends]
        counts = np.bincount(np.r_[suffixes, grams[~extends & (grams >= 0)]], minlength=len(keys))

        shares, backoffs = _discount(counts, keys // size, histories)
        params |= {f"keys_{depth}": keys, f"shares_{depth}": shares, f"backoffs_{depth}": backoffs}
        keys, grams, histories = longer_keys, np.full(len(ids), -1), len(keys)
        grams[extends] = longer
    return params


def log_probs(params: Params, ids: np.ndarray) -> np.ndarray:
    """The natural log of each token's probability, given the words before it in its sentence."""
    size, end = len(params["keys_0"]), int(params["end"])
    probs, wanted = np.full(len(ids), 1 / size), ids.astype(np.int64)
    for depth in range(int(params["window"]) + 1):
        grams = _find(params[f"keys_{depth}"], wanted)
        known, seen = wanted >= 0, grams >= 0
        probs[known] *= params[f"backoffs_{depth}"][wanted[known] // size]
        probs[seen] += params[f"shares_{depth}"][grams[seen]]
        wanted = _longer_keys(grams, ids, size, end, depth)
    return np.log(probs)


def _longer_keys(grams: np.ndarray, ids: np.ndarray, size: int, end: int, depth: int) -> np.ndarray:
    """Each token's key at `depth + 1`, from its n-gram's position at `depth`; negative for none."""
    starts = np.r_[end, ids][:-1] == end
    histories = np.where(starts, end if depth == 0 else -1, np.roll(grams, 1))
    return histories * size + ids


def _find(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The position of each wanted key, or -1."""
    wanted, inverse = np.unique(wanted, return_inverse=True)  # A sorted search stays in cache.
    first, after = np.searchsorted(keys, [wanted, wanted + 1])
    return np.where(first < after, first, -1)[inverse]


def _discount(counts: np.ndarray, history: np.ndarray, histories: int) -> tuple[np.ndarray, ...]:
    """Splits each history's mass into its n-grams' shares and the rest; all is rest if unseen."""
    taken = _discounts(counts)[np.minimum(counts, 3)]
    totals = np.bincount(history, counts, histories)
    rest = np.where(totals > 0, np.bincount(history, taken, histories), 1)
    totals = np.maximum(totals, 1)
    shares, backoffs = (counts - taken) / totals[history], rest / totals
    return shares.astype(np.float32), backoffs.astype(np.float32)


def _discounts(counts: np.ndarray) -> np.ndarray:
    """D(k) = k − (k + 1) · n₁ / (n₁ + 2n₂) · nₖ₊₁ / nₖ, where nₖ n-grams have the count k."""
    n = np.bincount(np.minimum(counts, 5), minlength=6)
    if not n[1:5].all():
        return DEFAULT_DISCOUNTS
    k = np.arange(1, 4)
    estimate = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
    return np.r_[0, estimate] if (estimate > 1e-9).all() else DEFAULT_DISCOUNTS
