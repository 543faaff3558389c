"""A log-linear language model straight over the concatenated one-hot history, with no embedding.

    p(w_t | history) = softmax(W · [e_{t−N}, …, e_{t−1}] + b)

W has N·V × V weights and shares nothing between words, so it is huge and it overfits. A product
with one-hot vectors is a sum of rows, which is how it is computed.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from w2v_jax.data.batches import PAD, Batch
from w2v_jax.errors import UserError
from w2v_jax.models.base import Sequential
from w2v_jax.models.outputs import Output, Softmax
from w2v_jax.models.parts import Params, Prediction, Table


class BiasedSoftmax(Softmax):
    """A softmax of hidden vectors that are already scores of words."""

    def dense(self, width: int, size: int) -> dict[str, Any]:
        return {"output": jnp.zeros((1, size))}

    def logits(self, weights: Array, hidden: Array) -> Array:
        return hidden + weights


class OneHot(Sequential):
    has_vectors = False
    defaults = {"loss": "softmax", "optimizer": "sgd", "learning_rate": 0.5}
    unused = Sequential.unused | {"dim", "hidden", "dropout", "center", "init_from"}

    @classmethod
    def output_layer(cls, loss: str) -> type[Output]:
        if loss != "softmax":
            raise UserError("onehot has no hidden vector, so only a full softmax; leave --loss out")
        return BiasedSoftmax

    @property
    def width(self) -> int:
        return self.size

    def tables(self, share: np.ndarray) -> dict[str, Table]:
        use = np.tile(share, self.history)
        return {"context": Table(self.history * self.size, self.size, 0.0, use)}

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip time history"]]:
        words = self.histories(batch.text(), batch.tokens.shape[-1])
        rows = jnp.stack([position * self.size + word for position, word in enumerate(words)], -1)
        return {"context": jnp.where(batch.real[..., None], rows, PAD)}

    def predict(self, params: Params, batch: Batch) -> Prediction:
        return Prediction(params.rows["context"].sum(-2), jnp.float32(batch.real))

    def cost(self) -> float:
        return self.history * self.size
