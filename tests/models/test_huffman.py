import heapq
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.models import huffman

counts = st.lists(st.integers(0, 6) | st.integers(0, 2**40), min_size=1, max_size=60)
quick = settings(derandomize=True, deadline=None)


def least_cost(weights):
    heap, cost = sorted(weights), 0
    while len(heap) > 1:
        merged = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, merged)
        cost += merged
    return cost


def assert_optimal(counts):
    weights = np.maximum(counts, 1)
    _, signs = huffman.paths(counts)
    assert weights @ np.count_nonzero(signs, axis=1) == least_cost(weights.tolist())


@quick
@given(counts)
def test_code_is_optimal(counts):
    assert_optimal(counts)


def test_code_is_optimal_for_a_large_vocabulary_and_a_deep_tree():
    assert_optimal(np.random.default_rng(0).permutation(10**6 // np.arange(1, 50_001)))
    assert_optimal(2 ** np.arange(50))


@quick
@given(counts)
def test_no_code_is_a_prefix_of_another(counts):
    _, signs = huffman.paths(counts)
    codes = sorted(tuple(row[row != 0]) for row in signs)
    assert all(later[: len(code)] != code for code, later in pairwise(codes))


@quick
@given(counts)
def test_nodes_are_numbered_by_falling_weight_and_padding_trails(counts):
    nodes, signs = huffman.paths(counts)
    real = signs != 0
    weights = np.bincount(nodes[real], np.maximum(counts, 1).repeat(real.sum(axis=1)))
    assert len(weights) == len(counts) - 1
    assert (np.diff(weights) <= 0).all()
    assert not nodes[:, :1].any()
    assert not nodes[~real].any()
    assert (real[:, :-1] >= real[:, 1:]).all()


@quick
@given(counts)
def test_hierarchical_softmax_sums_to_one(counts):
    nodes, signs = huffman.paths(counts)
    scores = np.random.default_rng(0).normal(size=len(counts))
    branches = np.where(signs, 1 / (1 + np.exp(-signs * scores[nodes])), 1)
    assert branches.prod(axis=1).sum() == pytest.approx(1)


@pytest.mark.parametrize(("size", "depth"), [(1, 0), (2, 1), (3, 2), (8, 3)])
def test_shapes_and_types(size, depth):
    nodes, signs = huffman.paths(np.zeros(size, int))
    assert nodes.shape == signs.shape == (size, depth)
    assert (nodes.dtype, signs.dtype) == (np.int32, np.int8)
