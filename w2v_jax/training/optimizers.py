"""optax transformations, applied to the rows that a batch uses.

`sgd` works on each use of a row by itself, and the steps are simply added to the table. `rowwise`
sums the gradients of a row's uses, and updates the row and its state once.
"""

import itertools
from collections.abc import Mapping
from typing import Any, Literal, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.tree_util import DictKey, Partial
from jaxtyping import Array, Float, Int

from w2v_jax.data.batches import PAD
from w2v_jax.data.datasets import Stream
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.models.kernels import stored
from w2v_jax.models.rows import Rows, add_rows, on_grid
from w2v_jax.pytrees import Part, traced

LONGEST_STEP = 0.5
"""SGD moves a row at most this far for one use."""
FULL_STEPS = 4
"""A row that a batch uses more often has its steps damped."""

Weights = dict[str, dict[str, Any]]
"""The `tables` and the `dense` parameters, each by name."""
Gains = Mapping[str, Any]
"""For each table, a factor on the steps of each of its rows."""


Steps = tuple[dict[str, Rows], Any]
"""What to add to each table, and to the dense parameters."""


class Optimizer(Part):
    rate: Any = traced()
    """A number, or a function of the step."""
    weight_decay: Any = traced()
    gains: Gains = traced()

    def at(self, step: Array) -> Self:
        """With the rate of this step."""
        return self.replace(rate=self.rate(step)) if callable(self.rate) else self

    def init(self, weights: Weights) -> optax.OptState:
        return ()

    def each_use(self, table: str, ids: Array, gradient: Array, rows: Array) -> Array:
        """What `steps` gets for each use of a row. This sees rows whole, and `steps` may not."""
        return gradient

    def steps(
        self, weights: Weights, state: optax.OptState, uses: dict[str, Rows], dense_gradient: Any
    ) -> tuple[Steps, optax.OptState]:
        raise NotImplementedError

    def _descent(self) -> optax.GradientTransformation:
        decay = [] if self.weight_decay is None else [_decay(self.weight_decay)]
        return optax.chain(
            *decay, optax.identity() if self.rate is None else optax.scale(-self.rate)
        )


class SGD(Optimizer):
    clip: Literal["length", "coordinate"] = "length"
    dense_gain: Any = traced()

    def each_use(self, table: str, ids: Array, gradient: Array, rows: Array) -> Array:
        side = 1.5 * LONGEST_STEP / rows.shape[-1] ** 0.5
        chain = optax.chain(
            self._descent(),
            clip_rows(LONGEST_STEP) if self.clip == "length" else optax.clip(side),
            optax.scale(self.gains[table][ids][..., None]),
            round_to_grid(),
        )
        return chain.update(gradient, chain.init(rows), rows)[0]

    def steps(
        self, weights: Weights, state: optax.OptState, uses: dict[str, Rows], dense_gradient: Any
    ) -> tuple[Steps, optax.OptState]:
        steps = optax.tree.scale(-self.rate, optax.tree.scale(self.dense_gain, dense_gradient))
        return (uses, steps), state


class RowWise(Optimizer):
    transformation: optax.GradientTransformation

    def init(self, weights: Weights) -> optax.OptState:
        return self.transformation.init(weights)

    def steps(
        self, weights: Weights, state: optax.OptState, uses: dict[str, Rows], dense_gradient: Any
    ) -> tuple[Steps, optax.OptState]:
        tables, summed = weights["tables"], {name: sum_duplicates(*uses[name]) for name in uses}
        if not per_element(state, tables):  # then every row takes part
            dense = {name: add_rows(jnp.zeros_like(tables[name]), summed[name]) for name in tables}
            summed = {name: Rows(jnp.arange(len(rows)), rows) for name, rows in dense.items()}

        def owner(path: tuple, leaf: Array) -> str | None:
            name = table_of(path)
            return name if name and leaf.shape == tables[name].shape else None

        def take(path: tuple, leaf: Array) -> Array:
            name = owner(path, leaf)
            return leaf.at[summed[name].ids].get(mode="fill", fill_value=0) if name else leaf

        def put(path: tuple, old: Array, new: Array) -> Array:
            name = owner(path, old)
            return old.at[summed[name].ids].set(new, mode="drop") if name else new

        used, used_state = jax.tree.map_with_path(take, (weights, state))
        gradient = {
            "tables": {name: summed[name].values for name in tables},
            "dense": dense_gradient,
        }
        steps, new = self.transformation.update(gradient, used_state, used)
        descent = self._descent()
        steps = descent.update(steps, descent.init(used), used)[0]
        # The barrier keeps the reads out of the writes, which could then not be made in place.
        steps, new = jax.lax.optimization_barrier((steps, new))
        for name, (ids, _) in summed.items():
            gain = self.gains[name][ids, None] if self.gains and name in self.gains else 1
            summed[name] = Rows(ids, gain * steps["tables"][name])
        return (summed, steps["dense"]), jax.tree.map_with_path(put, state, new)


def sgd(
    model: Model,
    data: Stream,
    learning_rate: optax.ScalarOrSchedule,
    weight_decay: Any = None,
    clip: Literal["length", "coordinate"] = "length",
    full_steps: float = FULL_STEPS,
) -> SGD:
    """word2vec's SGD, made stable for batches: decay, rate, clip, damping and rounding.

    A batch takes all of a frequent row's steps at once, so they are damped to `full_steps`' worth.
    Dense parameters are damped like a row that every token uses, and are not clipped or decayed.
    """

    def gain(use: Any) -> Any:
        return np.float32(1 / np.maximum(1, use * data.shape.tokens / full_steps))

    gains = jax.device_put({name: gain(t.use) for name, t in model.tables(data.share).items()})
    rate = as_rate(learning_rate)
    return SGD(rate=rate, weight_decay=weight_decay, gains=gains, dense_gain=gain(1), clip=clip)


def rowwise(transformation: optax.GradientTransformation) -> RowWise:
    """Any optax optimizer, on the rows that a batch uses and on the dense parameters.

    Other rows, and their state, stay as they are. If the state does not have one value for each
    weight, as Adafactor's does not, every step updates the whole tables.
    """
    if not all(callable(getattr(transformation, name, None)) for name in ("init", "update")):
        raise UserError(
            f"{transformation!r:.60} is not an optimizer; give one like optax.adam(0.01)"
        )
    return RowWise(transformation=transformation)


def as_rate(learning_rate: optax.ScalarOrSchedule) -> Any:
    """A schedule becomes a pytree, so that the optimizer can be an argument of `jit`."""
    return Partial(learning_rate) if callable(learning_rate) else learning_rate


def table_of(path: tuple) -> str | None:
    """The table that a leaf of weights, or of an optimizer's state, belongs to."""
    after = [b for a, b in itertools.pairwise(path) if a == DictKey("tables")]
    return after[0].key if after else None


def per_element(state: optax.OptState, tables: dict[str, Array]) -> bool:
    """Whether rows can be updated by themselves. An accumulated gradient is due to all at once."""
    accumulating = (optax.MultiStepsState, optax.ApplyEvery)
    leaves = jax.tree.leaves_with_path(state, is_leaf=lambda x: isinstance(x, accumulating))
    return not any(
        isinstance(leaf, accumulating)
        or ((name := table_of(path)) and leaf.shape != tables[name].shape)
        for path, leaf in leaves
    )


def clip_rows(longest: float) -> optax.GradientTransformation:
    """Shortens each row of the updates to this length."""

    def clip(rows: Array, _: Any) -> Array:
        rows = stored(rows)
        squares = jnp.maximum(jnp.sum(rows * rows, -1, keepdims=True), longest**2)
        return rows * stored(longest * jnp.sqrt(squares) / squares)  # an overflow shows as NaN

    return optax.stateless_with_tree_map(clip)


def round_to_grid() -> optax.GradientTransformation:
    return optax.stateless_with_tree_map(lambda step, _: on_grid(step))


def sum_duplicates(ids: Int[Array, " n"], values: Float[Array, "n column"]) -> Rows:
    """The distinct ids, padded, and the sum of each one's values."""
    values = jnp.where((ids != PAD)[:, None], values, 0)
    distinct, slot = jnp.unique(ids, return_inverse=True, size=ids.size, fill_value=PAD)
    slot = jnp.where(ids != PAD, slot, PAD)  # or all the padding would queue for one row
    return Rows(distinct, _exact_sums(values, slot))


@jax.custom_jvp
def _exact_sums(values: Array, slot: Array) -> Array:
    """Taken in integers, as fine as cannot overflow, so that their order does not matter."""
    unit = jnp.maximum(jnp.abs(values).sum(0, keepdims=True), 1e-20) / 2**30
    return jax.ops.segment_sum(jnp.int32(jnp.round(values / unit)), slot, slot.size) * unit


_exact_sums.defjvps(lambda t, _, values, slot: jax.ops.segment_sum(t, slot, slot.size), None)


def _decay(factor: Any) -> optax.GradientTransformation:
    return optax.stateless_with_tree_map(lambda gradient, weight: gradient + factor * weight)
