import jax
import numpy as np
import pytest

from w2v_jax.data import lexicon
from w2v_jax.data.batches import PAD, SegmentDealer, Shape

SHAPE = Shape(2, 4, 8)


def deal(segments, keep=1.0, seed=0, stride=1, spread=1):
    """The batches in use, where each corpus id is its own row."""
    size = segments.max() + 1
    rows, keep = np.arange(size + 1), np.append(np.broadcast_to(keep, size), 0)
    dealer = SegmentDealer(shape=SHAPE, stride=stride, spread=spread, rows=rows, keep=keep)
    batches, steps = jax.jit(SegmentDealer.__call__)(dealer, segments, np.uint32([seed, 0, 0]))
    assert steps % stride == 0
    return jax.tree.map(lambda x: x[:steps], batches)


@pytest.mark.parametrize(
    ("seed", "stride", "spread"), [(0, 1, 1), (1, 1, 4), (2, 3, 2), (3, 16, 1)]
)
def test_each_token_is_dealt_once_and_windows_stop_at_line_ends(seed, stride, spread):
    random = np.random.default_rng(seed)
    segments = np.where(random.random((6, 50)) < 0.15, -1, np.arange(300).reshape(6, 50))
    keep = np.float32(random.random(segments.max() + 1) < 0.8)
    kept = [token for token in segments.ravel() if token >= 0 and keep[token]]
    line = ((segments < 0) | (np.arange(50) == 0)).ravel().cumsum()
    batches = deal(segments, keep, seed, stride, spread)
    assert sorted(batches.tokens[batches.real].tolist()) == kept

    runs, distances = batches.tokens.reshape(-1, 8), batches.distances().reshape(-1, 8, 8)
    for run, found in zip(runs.tolist(), distances.tolist(), strict=True):
        for i, j in np.ndindex(8, 8):
            together = i != j and PAD not in (run[i], run[j]) and line[run[i]] == line[run[j]]
            apart = abs(kept.index(run[i]) - kept.index(run[j])) if together else np.inf
            assert found[i][j] == apart


def test_spread_runs_pair_near_and_far_tokens_in_proportion():
    runs = deal(np.arange(2**16).reshape(1, -1), spread=4).tokens.reshape(-1, 8)
    pairs = np.bincount(np.abs(runs[:, :, None] - runs[:, None]).ravel())[1:]
    fair = 2**16 * 2 * (1 - np.arange(1, len(pairs) + 1) / 32) * 7 / 31
    np.testing.assert_allclose(np.cumsum(pairs)[3::4], np.cumsum(fair)[3::4], rtol=0.15)


def test_subsampling_keeps_the_c_tools_share():
    counts = np.array([90_000, 9_000, 1_000])
    chances = lexicon.keep_chances(counts, 0.01)
    np.testing.assert_allclose(chances, [(1 / 90) ** 0.5 + 1 / 90, (1 / 9) ** 0.5 + 1 / 9, 1])
    tokens = deal(np.repeat(np.arange(3), counts).reshape(100, -1), chances).tokens
    np.testing.assert_allclose(np.bincount(tokens[tokens != PAD]), counts * chances, rtol=0.04)


def test_periodic_data_does_not_line_up_across_runs():
    tokens = deal(np.tile([0, 1], (8, 512))).tokens
    assert np.mean(tokens[:, :, 0] == tokens[:, :, 1]) == pytest.approx(0.5, abs=0.1)


def test_noise_is_uniform_and_follows_the_key():
    first, second = (np.ravel(deal(np.zeros((8, 4096), int), seed=s).noise % 4) for s in (0, 1))
    for pairs in (first * 4 + second, first[1:] * 4 + first[:-1]):
        np.testing.assert_allclose(np.bincount(pairs), len(pairs) / 16, rtol=0.08)
