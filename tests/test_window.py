"""A given window is honoured whatever the other lines are like, or rejected at a stated limit."""

import numpy as np
import pytest

import w2v_jax as w2v

pytestmark = pytest.mark.usefixtures("optimized_compilation")


def make_baskets(distance, short_basket_count):
    """600 baskets of 100 items, in which a{n} and b{n} always stand `distance` apart."""
    random = np.random.default_rng(0)
    baskets = random.integers(2000, size=(600, 100)).astype(str).tolist()
    for index, basket in enumerate(baskets):
        start = random.integers(100 - distance)
        basket[start], basket[start + distance] = f"a{index % 10}", f"b{index % 10}"
    short_baskets = random.integers(2000, 4000, size=(short_basket_count, 2))
    return baskets + short_baskets.astype(str).tolist()


def count_learnt_pairs(vectors):
    scores = vectors[[f"a{n}" for n in range(10)]] @ vectors.outputs.T
    partner_rows = vectors.rows([f"b{n}" for n in range(10)])
    return int((scores[:, partner_rows].argmax(1) == np.arange(10)).sum())


@pytest.mark.parametrize(
    ("distance", "short_basket_count", "settings"),
    [(50, 30_000, {}), (50, 0, {"run_length": 32})],
)
def test_distant_pairs_are_learnt(distance, short_basket_count, settings):
    baskets = make_baskets(distance, short_basket_count)
    assert count_learnt_pairs(w2v.train(baskets, window=100, dim=32, **settings)) == 10


def test_window_above_limit_is_rejected_only_in_longer_lines(lines):
    long_line = [np.arange(30_000) % 50]
    with pytest.raises(w2v.UserError, match="--window is limited to 10,000"):
        w2v.train(long_line, window=20_000)
    with pytest.raises(w2v.UserError, match="--window is limited to 10,000"):
        w2v.Windows(long_line, window=20_000)
    assert w2v.Windows(lines, window=20_000).spread == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"run_length": 16, "spread": 1},
        {"run_length": 24},
        {"model": "cbow", "position_weights": True, "batch_size": 64},
    ],
)
def test_batch_settings_that_cut_the_window_are_rejected(settings):
    with pytest.raises(w2v.UserError, match="tokens up to 99 apart"):
        w2v.train(make_baskets(50, 0), window=100, **settings)
