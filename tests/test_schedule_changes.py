"""A stored run is returned only for a schedule that is equal at every step."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest

import w2v_jax as w2v

SETTINGS = {"dim": 4, "epochs": 3, "batch_size": 32, "sample": 0}  # 564 steps


@pytest.mark.parametrize(
    "make_settings",
    [
        lambda n: {"learning_rate": optax.piecewise_constant_schedule(0.1, {n: 0.01})},
        lambda n: {"learning_rate": lambda step: jnp.where(step == n, 0.05, 0.1)},
        lambda n: {"optimizer": optax.adam(optax.piecewise_constant_schedule(0.1, {n: 0.5}))},
    ],
    ids=["piecewise", "one_step", "inside_optimizer"],
)
def test_edited_schedule_is_rejected(lines, tmp_path, make_settings):
    expected = w2v.train(lines, tmp_path, **SETTINGS, **make_settings(240))
    with pytest.raises(w2v.UserError, match=r"holds another run.* at step 240"):
        w2v.train(lines, tmp_path, **SETTINGS, **make_settings(300))
    relaunched = w2v.train(lines, tmp_path, **SETTINGS, **make_settings(240))
    np.testing.assert_array_equal(relaunched.matrix, expected.matrix)
