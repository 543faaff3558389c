"""The Huffman tree of hierarchical softmax: frequent words get short paths."""

import numpy as np
from numpy.typing import ArrayLike


def paths(counts: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each word's path from the root: `nodes`, int32 [V, L], and `signs`, int8 [V, L].

    The V − 1 inner nodes are numbered by falling weight, so the root is 0. A sign is +1 or −1
    for the branch taken at that node; past a path's end, both node and sign are 0. A count of
    zero weighs one. A single word needs no decision, so there L is 0.
    """
    weights = np.maximum(counts, 1).astype(np.int64)
    size = len(weights)
    slots, depths = _tree(weights)
    at, lengths = slots[size - 1 :].copy(), depths[size - 1 :]
    nodes = np.zeros((lengths.max(), size), np.int32)
    signs = np.zeros(nodes.shape, np.int8)
    for level in reversed(range(len(nodes))):
        deep = lengths > level
        np.copyto(nodes[level], at >> 1, where=deep)
        np.copyto(signs[level], 1 - 2 * (at & 1), where=deep)
        np.copyto(at, slots[nodes[level]], where=deep)
    return nodes.T, signs.T


def _tree(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slot, `2 * parent + branch`, and the depth of each inner node, then of each word.

    No merge makes a node lighter than the two lightest together, so all the nodes up to that
    weight pair off in one round, and a few dozen rounds build any tree.
    """
    inner = len(weights) - 1
    slots, depths = np.zeros((2, 2 * inner + 1), np.int32)
    queue, rounds = inner + np.arange(len(weights)), []
    while inner:
        order = np.argsort(weights, kind="stable")  # Ties go to older nodes: the shallowest tree.
        queue, weights = queue[order], weights[order]
        pairs = int(np.searchsorted(weights, weights[0] + weights[1], side="right")) // 2
        children, queue = np.split(queue, [2 * pairs])
        merged, weights = np.split(weights, [2 * pairs])
        slots[children] = 2 * inner - 1 - np.arange(2 * pairs)
        queue = np.r_[queue, slots[children[::2]] >> 1]
        weights = np.r_[weights, merged[::2] + merged[1::2]]
        rounds.append(children.copy())
        inner -= pairs
    for children in reversed(rounds):
        depths[children] = depths[slots[children] >> 1] + 1
    return slots, depths
