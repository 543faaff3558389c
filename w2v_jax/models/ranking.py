"""Collobert and Weston's (2008) ranking model: a true window must outscore a corrupted one.

    loss = Σ max(0, 1 − f(window) + f(window with a random middle word))

f is a network with one hidden layer over the window's concatenated vectors.
"""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from w2v_jax.data.batches import PAD, Batch
from w2v_jax.errors import UserError
from w2v_jax.models.base import Sequential
from w2v_jax.models.outputs import Output
from w2v_jax.models.parts import Loss, Params


class Ranking(Sequential):
    scores = None
    defaults = {"optimizer": "adam"}
    unused = Sequential.unused | {"loss", "dropout"}

    dim: int = 50

    @classmethod
    def output_layer(cls, loss: str) -> type[Output]:
        return Output

    def check(self) -> None:
        super().check()
        if self.window < 2:
            raise UserError("the window holds a word and its context: --window must be at least 2")

    @property
    def history(self) -> int:
        return self.window - 1

    @property
    def network(self) -> Any:
        return nn.Sequential([nn.Dense(self.hidden), nn.hard_tanh, nn.Dense(1, use_bias=False)])

    def dense(self, key: PRNGKeyArray) -> dict[str, Any]:
        return {"network": self.network.init(key, jnp.zeros(self.window * self.dim))}

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip ..."]]:
        """The text, then a random word for each window."""
        random = jnp.where(batch.real, jnp.int32(batch.noise % self.size), PAD)
        return {"input": jnp.concatenate([batch.text(), random], -1)}

    def loss(self, params: Params, batch: Batch) -> Loss:
        def score(window: list[Array]) -> Array:
            return self.network.apply(params.dense["network"], jnp.concatenate(window, -1))[..., 0]

        time, middle = batch.tokens.shape[-1], self.window // 2
        text, random = jnp.split(params.rows["input"], [self.history + time], axis=2)
        true = [*self.histories(text, time), text[:, :, -time:]]
        corrupted = [*true[:middle], random, *true[middle + 1 :]]
        hinge = nn.relu(1 - score(true) + score(corrupted))
        return Loss(jnp.sum(hinge * batch.real), jnp.float32(batch.real.sum()))

    def chance(self) -> float:
        return 10.0  # a tie costs 1, and the scores have no bound

    def cost(self) -> float:
        projection = self.window * self.dim
        return 2 * (projection + projection * self.hidden + self.hidden)
