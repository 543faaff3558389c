"""The choices made for an accelerator, run on a CPU."""

import numpy as np
import pytest

import w2v_jax as w2v

SMALL = {"dim": 16, "epochs": 3, "sample": 0, "batch_size": 256, "group_size": 4, "devices": 2}


def epoch_losses(folder):
    return [row["epoch_loss"] for row in w2v.Run(folder).metrics() if "epoch_loss" in row]


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["ns", "hs"])
def test_bfloat16_products_give_nearly_the_float32_vectors(text, model, loss):
    exact, halved = (
        w2v.train(text, model=model, loss=loss, precision=precision, **SMALL).matrix
        for precision in ("float32", "bfloat16")
    )
    assert halved.dtype == np.float32
    assert 0 < np.linalg.norm(halved - exact) < 0.02 * np.linalg.norm(exact)


def test_strides_take_the_same_steps_and_estimate_the_loss(text, tmp_path):
    plain = w2v.train(text, tmp_path / "plain", **SMALL)  # 24 steps an epoch
    np.testing.assert_allclose(
        w2v.train(text, tmp_path / "in 3s", stride=3, **SMALL).matrix, plain.matrix, atol=1e-4
    )
    exact, sampled = epoch_losses(tmp_path / "plain"), epoch_losses(tmp_path / "in 3s")
    assert sampled != exact
    np.testing.assert_allclose(sampled, exact, rtol=0.05)
