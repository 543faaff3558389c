"""The recurrent neural network language model (Mikolov et al. 2010), an Elman network.

    s_t = σ(U · u_{t−1} + W · s_{t−1} + b) − ½,  p(w_t | history) = output(s_t)

The ½ changes nothing that the biases could not absorb, but a centred state trains much better.
The state is carried from strip to strip; the gradient stops at the start of each.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from w2v_jax.data.batches import Batch, Shape
from w2v_jax.models.base import Sequential
from w2v_jax.models.parts import Params, Prediction


class RNNLM(Sequential):
    reads = "streams"
    defaults = {"loss": "softmax", "optimizer": "adam"}
    unused = Sequential.unused | {"window"}

    hidden: int = 200
    dropout: float = 0.1

    @property
    def history(self) -> int:
        return 1

    def dense(self, key: PRNGKeyArray) -> dict[str, Any]:
        entry_key, loop_key = jax.random.split(key)
        entry = nn.Dense(self.hidden).init(entry_key, jnp.zeros(self.dim))
        loop = nn.initializers.orthogonal(2.0)(loop_key, (self.hidden, self.hidden))
        return {"entry": entry, "loop": loop, **super().dense(key)}

    def carry(self, shape: Shape) -> Float[Array, "group strip width"]:
        return jnp.zeros((shape.groups, shape.strips, self.hidden))

    def predict(self, params: Params, batch: Batch) -> Prediction:
        def advance(state: Any, entry: Array) -> tuple[Any, Array]:
            state = nn.sigmoid(entry + state @ params.dense["loop"]) - 0.5
            return state, state

        words = self.dropped(params.rows["input"], batch, layer=0)
        entries: Any = nn.Dense(self.hidden).apply(params.dense["entry"], words)
        carry, states = jax.lax.scan(advance, params.carry, jnp.moveaxis(entries, 2, 0))
        hidden = self.dropped(jnp.moveaxis(states, 0, 2), batch, layer=1)
        return self.next_word(hidden, batch, carry)

    def cost(self) -> float:
        return self.hidden * (self.hidden + self.output.cost(self.size))
