"""What holds for every model, output layer and optimizer. Each pair of them meets in some case."""

import itertools

import jax
import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.models.base import Counted
from w2v_jax.models.registry import MODELS
from w2v_jax.training import checkpoints

LOSSES, OPTIMIZERS = ("ns", "hs", "softmax"), ("sgd", "adagrad", "adam")
LEARNERS = [name for name in MODELS if not issubclass(MODELS[name], Counted)]
CASES = [
    (model, None if model in ("ranking", "onehot") else LOSSES[n], OPTIMIZERS[(n + m) % 3])
    for (m, model), n in itertools.product(enumerate(LEARNERS), range(3))
]


def last_state(folder):
    run = w2v.Run(folder)
    return checkpoints.read(run, run.steps()[-1])[0]


@pytest.mark.parametrize(("model", "loss", "optimizer"), CASES)
def test_learns_resumes_exactly_and_agrees_across_devices(
    model, loss, optimizer, text, tmp_path, interrupt
):
    def train(folder, **more):
        small = {"dim": 10, "hidden": 9, "window": 3, "sample": 0, "epochs": 2, "batch_size": 384}
        w2v.train(
            text, tmp_path / folder, model=model, loss=loss, optimizer=optimizer, **small | more
        )
        return last_state(tmp_path / folder)

    whole = train("whole", devices=1)
    first, second = (
        row["epoch_loss"] for row in w2v.Run(tmp_path / "whole").metrics() if "epoch_loss" in row
    )
    assert second < first

    with interrupt(1):
        train("resumed", devices=1)
    jax.tree.map(np.testing.assert_array_equal, train("resumed", devices=1), whole)

    spread = train("spread", devices=4, tables="sharded")
    for part in ("tables", "dense"):
        jax.tree.map(
            lambda a, b: np.testing.assert_allclose(a, b, atol=3e-4), spread[part], whole[part]
        )
