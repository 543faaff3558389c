"""The output layers. Each turns any architecture's hidden vectors into a loss over words."""

from typing import Any, ClassVar, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from w2v_jax.data.batches import PAD, Batch
from w2v_jax.models import huffman
from w2v_jax.models.kernels import by_position, dots, logistic_loss, stored
from w2v_jax.models.parts import Params, Prediction, Table
from w2v_jax.pytrees import Part, derived, traced


class Output(Part):
    """No output layer, for a model that brings its own loss; and the base of the others."""

    name: ClassVar[str | None] = None
    """What --loss calls it."""
    normalised: ClassVar[bool] = False
    """Whether the loss is a negative log-probability."""
    curvature: ClassVar[float | None] = None
    """Of one prediction's loss in the score of one row, about; None if it has no table of rows."""

    def build(self, counts: np.ndarray, share: np.ndarray) -> Self:
        """The layer for words with these counts, and these shares of the training stream."""
        return self

    def tables(self, width: int, share: np.ndarray) -> dict[str, Table]:
        return {}

    def dense(self, width: int, size: int) -> dict[str, Any]:
        return {}

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip time ..."]]:
        return {}

    def loss(self, params: Params, batch: Batch, prediction: Prediction) -> Float[Array, ""]:
        raise NotImplementedError

    def log_probs(
        self, weights: Array, hidden: Float[Array, "n width"], words: Int[Array, "n k"]
    ) -> Float[Array, "n k"]:
        """log p(word | hidden), normalised over the vocabulary, from the whole output weights."""
        raise NotImplementedError

    def cost(self, size: int) -> float:
        """The output units that one prediction computes, as the paper counts them."""
        return size

    def chance(self, size: int) -> float:
        """About the loss of a model that knows nothing."""
        return np.log(size + 1)


class NegativeSampling(Output):
    """−log σ(h·v_w) − k · E_{n∼q} log σ(−h·v_n), with q ∝ count^power (Mikolov et al. 2013b).

    The noise words are tokens of the group's other strips. They follow the stream's distribution p,
    so weighing each by q/p gives the expectation under q.
    """

    name = "ns"
    curvature = 0.7

    negative: int = 5
    noise_power: float = 0.75
    noise_from: Literal["position", "group"] | None = None
    """Only those at the same position, which None also means; or all of them."""
    score_shift: float | None = None
    """Taken off every h·v. With log k, as in NCE, the vectors need no common part to supply it."""
    noise: Float[Array, " word"] = traced()
    importance: Float[Array, " word"] = traced()

    def build(self, counts: np.ndarray, share: np.ndarray) -> Self:
        seen = counts > 0
        noise = seen * np.maximum(counts, 1.0) ** self.noise_power
        noise /= noise.sum()
        importance = np.divide(noise, share, out=np.zeros_like(noise), where=seen)
        noise, importance = jax.device_put((np.float32(noise), np.float32(importance)))
        return self.replace(noise=noise, importance=importance)

    def tables(self, width: int, share: np.ndarray) -> dict[str, Table]:
        return {"output": Table(len(share), width, 0.0, share)}

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip time"]]:
        return {"output": batch.tokens}

    def loss(self, params: Params, batch: Batch, prediction: Prediction) -> Float[Array, ""]:
        against = self._all_tokens if self.noise_from == "group" else self._same_position
        noise = batch.real * self.importance[batch.tokens] * self.negative
        return against(params.rows["output"], batch.real, noise, prediction)

    def _scores(self, hidden: Array, words: Array) -> Array:
        return dots(hidden, words) - self.score_shift if self.score_shift else dots(hidden, words)

    def _same_position(self, words: Array, real: Array, noise: Array, of: Prediction) -> Array:
        """One small product for each position of a group, and one for each strip."""
        scores = self._scores(by_position(of.hidden), by_position(words))
        own = np.eye(words.shape[1], dtype=np.float32)[None, None]
        others = jnp.maximum(1, real.sum(1, keepdims=True) - 1)
        noise, made = (noise / others).mT[:, :, None] * (1 - own), of.made.mT[..., None]
        if not of.pairwise:  # the true word is the strip's own
            return logistic_loss(scores * (2 * own - 1), made * (noise + own))
        true = logistic_loss(self._scores(of.hidden, words), of.weight)
        return true + logistic_loss(-scores, made * noise)

    def _all_tokens(self, words: Array, real: Array, noise: Array, of: Prediction) -> Array:
        """One large product for each group, which suits an accelerator."""
        groups, strips, time, width = words.shape
        scores = self._scores(*(x.reshape(groups, -1, width) for x in (of.hidden, words)))
        scores = scores.reshape(groups, strips, time, strips, time)
        own = jnp.eye(strips, dtype=bool)[None, :, None, :, None]
        tokens = real.sum(2, keepdims=True)
        others = jnp.maximum(1, tokens.sum(1, keepdims=True) - tokens)
        noise = (of.made / others)[..., None, None] * noise[:, None, None]
        true = of.weight if of.pairwise else of.weight[..., None] * jnp.eye(time)[None, None]
        weight = jnp.where(own, true[:, :, :, None], noise)
        return logistic_loss(jnp.where(own, scores, -scores), weight)

    def log_probs(self, weights: Array, hidden: Array, words: Array) -> Array:
        # At the optimum h·v = log p(w | h) − log k·q(w) + shift. Unseen words get the least noise.
        noise = jnp.maximum(self.noise, jnp.min(self.noise, where=self.noise > 0, initial=1))
        return _picked(hidden @ weights.T + jnp.log(noise)[None], words)

    def cost(self, size: int) -> float:
        return self.negative + 1

    def chance(self, size: int) -> float:
        return (self.negative + 1) * np.log(2)


class HierarchicalSoftmax(Output):
    """−Σ log σ(±h·v_n) over the inner nodes n on the word's path in a Huffman tree.

    Every token takes `width` rows. Of a longer path, that many nodes are drawn and weighted so that
    the expected loss is the whole path's.
    """

    name = "hs"
    curvature = 0.2
    normalised = True

    path_nodes: int = 0
    """The most rows that a token takes; 0 for whole paths."""
    width: int = derived()
    paths: Int[Array, "word depth"] = traced()
    """±(node + 1), with the sign of the branch taken; 0 past the path's end."""
    depths: Int[Array, " word"] = traced()

    def build(self, counts: np.ndarray, share: np.ndarray) -> Self:
        nodes, signs = huffman.paths(counts)
        if not nodes.size:  # a single word: one node that is never used
            nodes, signs = np.zeros((1, 1), np.int32), np.zeros((1, 1), np.int8)
        width = min(nodes.shape[1], self.path_nodes or nodes.shape[1])
        paths, depths = jax.device_put((signs * (nodes + 1), np.int32(np.count_nonzero(signs, 1))))
        return self.replace(width=width, paths=paths, depths=depths)

    def drawn(self, batch: Batch) -> tuple[Int[Array, "group strip time n"], Float[Array, "..."]]:
        """Evenly spaced entries of each token's path, from a random start, and their weight."""
        spread = jnp.maximum(self.depths[batch.tokens], self.width)[..., None]
        start = jnp.int32(batch.noise[..., None] >> 16) % spread
        levels = (np.arange(self.width).reshape(1, 1, 1, -1) * spread + start) // self.width
        return self.paths[batch.tokens[..., None], levels], spread / self.width

    def tables(self, width: int, share: np.ndarray) -> dict[str, Table]:
        inner = max(1, len(share) - 1)
        use = sum(
            np.bincount(np.abs(level), share, inner + 1) for level in np.asarray(self.paths).T
        )
        return {"output": Table(inner, width, 0.0, np.asarray(use)[1:])}

    def rows(self, batch: Batch) -> dict[str, Int[Array, "group strip time depth"]]:
        path = self.drawn(batch)[0]
        return {"output": jnp.where(batch.real[..., None] & (path != 0), jnp.abs(path) - 1, PAD)}

    def loss(self, params: Params, batch: Batch, prediction: Prediction) -> Float[Array, ""]:
        hidden, weight, nodes = prediction.hidden, prediction.weight, params.rows["output"]
        path, stands_for = self.drawn(batch)
        signs = jnp.float32(jnp.sign(path))
        share = jnp.abs(signs) * stands_for
        if not prediction.pairwise:
            scores = jnp.einsum("grtd,grtnd->grtn", hidden, nodes)
            return logistic_loss(scores * signs, weight[..., None] * share)
        # Every node on the strip's paths, against every hidden vector of the strip.
        flat = (*hidden.shape[:2], -1, 1)
        scores = dots(nodes.reshape(*flat[:3], hidden.shape[-1]), hidden)
        weight = stored(jnp.repeat(stored(weight).mT, self.width, axis=2))
        return logistic_loss(
            scores * stored(signs.reshape(flat)), weight * stored(share.reshape(flat))
        )

    def log_probs(self, weights: Array, hidden: Array, words: Array) -> Array:
        path = self.paths[words]
        scores = jnp.einsum("nd,nkld->nkl", hidden, weights[jnp.abs(path) - 1])
        return jnp.sum(jax.nn.log_sigmoid(jnp.sign(path) * scores), -1, where=path != 0)

    def cost(self, size: int) -> float:
        return np.log2(size)


class Softmax(Output):
    """−log softmax(W·h)_w over the whole vocabulary."""

    name = "softmax"
    normalised = True

    def dense(self, width: int, size: int) -> dict[str, Any]:
        return {"output": jnp.zeros((size, width))}

    def logits(self, weights: Any, hidden: Array) -> Array:
        return hidden @ weights.T

    def loss(self, params: Params, batch: Batch, prediction: Prediction) -> Float[Array, ""]:
        hidden, weight = prediction.hidden, prediction.weight
        logits = self.logits(params.dense.get("output"), hidden.reshape(-1, hidden.shape[-1]))
        if prediction.pairwise:
            wanted = weight @ jax.nn.one_hot(batch.tokens, logits.shape[-1])
            return -jnp.sum(wanted.reshape(logits.shape) * jax.nn.log_softmax(logits))
        return -jnp.sum(weight.reshape(-1, 1) * _picked(logits, batch.tokens.reshape(-1, 1)))

    def log_probs(self, weights: Array, hidden: Array, words: Array) -> Array:
        return _picked(self.logits(weights, hidden), words)


def _picked(logits: Float[Array, "n word"], words: Int[Array, "n k"]) -> Float[Array, "n k"]:
    chosen = jnp.take_along_axis(logits, words, -1, mode="clip")
    return chosen - jax.nn.logsumexp(logits, -1, keepdims=True)


OUTPUTS = {layer.name: layer for layer in (NegativeSampling, HierarchicalSoftmax, Softmax)}
