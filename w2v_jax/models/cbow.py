"""Continuous bag of words: a context predicts its middle (Mikolov et al. 2013, section 3.1).

    loss = −Σ_i log p(w_i | mean of u_j over 0 < |j − i| ≤ R_i),  R_i uniform on 1..window

With a fixed window, R_i is always `window`. With position weights (Mnih and Kavukcuoglu 2013), u_j
is first multiplied by a learned d_{j − i}.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from w2v_jax.data.batches import Batch
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.models.kernels import mix, shifted_sum
from w2v_jax.models.parts import Params, Prediction


class CBOW(Model):
    defaults = {"path_nodes": 9}

    fixed_window: bool = False
    position_weights: bool = False

    @property
    def consecutive(self) -> bool:
        return self.position_weights

    def check(self) -> None:
        super().check()
        if self.position_weights and self.precision == "bfloat16":
            raise UserError("--position_weights needs --precision=float32")

    def dense(self, key: PRNGKeyArray) -> dict[str, Any]:
        if not self.position_weights:
            return super().dense(key)
        return {"positions": jnp.ones((2 * self.window, self.dim)), **super().dense(key)}

    def predict(self, params: Params, batch: Batch) -> Prediction:
        drawn = batch.noise % self.window + 1
        radius = jnp.float32(jnp.full_like(drawn, self.window) if self.fixed_window else drawn)
        radius = radius[..., None]
        context = jnp.float32(batch.distances() <= radius)
        count = context.sum(-1, keepdims=True)
        share = 1 / jnp.maximum(count, 1)
        # As in the C tool, each context word gets the whole error, not its share of the mean's.
        if self.position_weights:
            total = self._weighted_sum(params, batch, radius[..., 0])
            mean = total + jax.lax.stop_gradient(total * share - total)
        else:
            mean = mix(context * share, context, params.rows["input"])
        return Prediction(mean, jnp.float32(count[..., 0] > 0))

    def _weighted_sum(self, params: Params, batch: Batch, radius: Array) -> Array:
        assert batch.place is not None
        window, place = self.window, batch.place
        reach = min(window, place.shape[-1] - 1)
        shifts = (*range(-reach, 0), *range(1, reach + 1))
        inside = [(jnp.roll(place, -s, -1) == place + s) & (abs(s) <= radius) for s in shifts]
        positions = params.dense["positions"][window - reach : window + reach]
        return shifted_sum(shifts, jnp.float32(jnp.stack(inside)), positions, params.rows["input"])

    def cost(self) -> float:
        return 2 * self.window * self.dim + self.dim * self.output.cost(self.size)
