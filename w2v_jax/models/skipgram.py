"""Skip-gram: each word predicts the words around it (Mikolov et al. 2013, section 3.2).

    loss = −Σ_i Σ_{0 < |j − i| ≤ R} log p(w_j | u_i),  R uniform on 1..window

The mean over R is taken exactly: a word at distance d weighs (window + 1 − d) / window.
With a fixed window, R is always `window`.
"""

import jax.numpy as jnp

from w2v_jax.data.batches import Batch
from w2v_jax.models.base import Model
from w2v_jax.models.parts import Params, Prediction


class SkipGram(Model):
    scores = "context"
    defaults = {"path_nodes": 11}

    fixed_window: bool = False

    def predict(self, params: Params, batch: Batch) -> Prediction:
        distance = batch.distances()
        if self.fixed_window:
            weight = jnp.float32(distance <= self.window)
        else:
            weight = jnp.maximum(0, self.window + 1 - distance) * (1 / self.window)
        return Prediction(params.rows["input"], weight)

    def cost(self) -> float:
        return self.window * super().cost()
