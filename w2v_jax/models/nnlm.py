"""The feed-forward neural network language model (Bengio et al. 2003).

    p(w_t | history) = output(tanh(H · [u_{t−N}, …, u_{t−1}] + b))

One projection u serves all N positions.
"""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from w2v_jax.data.batches import Batch
from w2v_jax.models.base import Sequential
from w2v_jax.models.parts import Params, Prediction


class NNLM(Sequential):
    defaults = {"loss": "softmax", "optimizer": "adam"}

    hidden: int = 200
    dropout: float = 0.1

    def dense(self, key: PRNGKeyArray) -> dict[str, Any]:
        layer = nn.Dense(self.hidden).init(key, jnp.zeros(self.history * self.dim))
        return {"hidden": layer, **super().dense(key)}

    def predict(self, params: Params, batch: Batch) -> Prediction:
        words = self.dropped(params.rows["input"], batch, layer=0)
        projection = jnp.concatenate(self.histories(words, batch.tokens.shape[-1]), -1)
        hidden: Any = nn.Dense(self.hidden).apply(params.dense["hidden"], projection)
        return self.next_word(self.dropped(jnp.tanh(hidden), batch, layer=1), batch)

    def cost(self) -> float:
        projection = self.history * self.dim
        return projection + projection * self.hidden + self.hidden * self.output.cost(self.size)
