import jax.numpy as jnp
import numpy as np
import optax
import pytest

from w2v_jax.data.batches import PAD, Shape
from w2v_jax.data.datasets import Stream
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.models.base import Model
from w2v_jax.models.rows import GRID
from w2v_jax.training import step
from w2v_jax.training.optimizers import FULL_STEPS, rowwise, sgd

IDS = np.array([3, 0, 3, PAD, 5, 3, 0])


def sgd_for(use, *arguments):
    """For batches of 100 tokens, of which each row has this share."""
    data = Stream(
        Vocabulary(list(map(str, use)), np.ones(len(use))), "whitespace", Shape(1, 1, 100)
    )
    data.share = use
    return sgd(Model().build(data), data, *arguments)


def update(optimizer, table, state, ids, gradient):
    tables, ids = {"input": jnp.asarray(table, jnp.float32)}, jnp.asarray(ids)
    state = optimizer.init({"tables": tables, "dense": {}}) if state is None else state
    uses = optimizer.each_use("input", ids, jnp.float32(gradient), tables["input"][ids])
    before = step.State(tables, {}, state, None, 0)
    after = step.apply(optimizer, before, {"input": ids}, {"input": uses}, {}, None)
    return after.tables["input"], after.optimizer


@pytest.mark.parametrize("boxed", [False, True])
def test_sgd_decays_clips_and_damps_each_occurrence(boxed):
    random = np.random.default_rng(0)
    table, gradient = random.normal(size=(6, 4)), random.normal(size=(7, 4)) * 3
    use = np.array([0.4, 1e-9, 1e-9, 0.16, 1e-9, 0.01])
    optimizer = sgd_for(use, 0.1, 0.1, "coordinate" if boxed else "length")
    expected = table.copy()
    for row, slope in zip(IDS, gradient, strict=True):
        if row != PAD:
            step = -0.1 * (slope + 0.1 * table[row])
            step = step.clip(-0.375, 0.375) if boxed else step * min(1, 0.5 / np.linalg.norm(step))
            expected[row] += step / max(1, use[row] * 100 / FULL_STEPS)
    found, _ = update(optimizer, table, None, IDS, gradient)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("dense", [optax.adam, optax.adagrad])
def test_used_rows_follow_optax_on_the_summed_gradient_and_others_stay(dense):
    random = np.random.default_rng(0)
    start = expected = table = np.float32(random.normal(size=(6, 4)))
    optimizer, reference = rowwise(dense(0.1)), dense(0.1)
    state, reference_state = None, reference.init(table)
    for _ in range(3):
        gradient = np.float32(random.normal(size=(7, 4)))
        table, state = update(optimizer, table, state, IDS, gradient)
        summed = np.stack([gradient[row == IDS].sum(0) for row in range(6)])
        step, reference_state = reference.update(summed, reference_state)
        expected = expected + step
    np.testing.assert_allclose(table, expected, atol=1e-5)
    np.testing.assert_array_equal(np.asarray(table)[[1, 2, 4]], start[[1, 2, 4]])


@pytest.mark.parametrize("name", ["sgd", "adam"])
def test_the_order_of_the_additions_does_not_change_a_bit(name):
    random = np.random.default_rng(0)
    table = np.float32(np.round(random.normal(size=(3, 8)) * GRID) / GRID)
    ids, gradient = random.integers(3, size=500), np.float32(random.normal(size=(500, 8)))
    optimizer = sgd_for(np.full(3, 0.01), 0.05) if name == "sgd" else rowwise(optax.adam(0.05))
    results = [
        update(optimizer, table, None, ids[order], gradient[order])[0]
        for order in (np.arange(500), random.permutation(500))
    ]
    np.testing.assert_array_equal(*results)
