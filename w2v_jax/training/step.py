"""`init` and `step`, which train every model. Both are pure.

gather rows → gradient of the loss → optimizer → scatter rows
"""

import contextlib
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from w2v_jax.data.batches import Batch, random_bits
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.models.parts import Loss, Params, Table
from w2v_jax.models.rows import Rows, add_rows, on_grid
from w2v_jax.training.optimizers import Optimizer, Weights

ByTable = dict[str, Array]


class State(NamedTuple):
    tables: dict[str, Float[Array, "row width"]]
    """The matrices of which a step touches only some rows."""
    dense: dict[str, Any]
    optimizer: optax.OptState
    carry: Any
    """What a recurrent model hands from step to step."""
    step: Int[Array, ""]

    @property
    def weights(self) -> Weights:
        return {"tables": self.tables, "dense": self.dense}


class Metrics(NamedTuple):
    total: Float[Array, ""]
    predictions: Float[Array, ""]
    """How many the total sums over."""

    @property
    def loss(self) -> Float[Array, ""]:
        """The mean for one prediction."""
        return self.total / jnp.maximum(self.predictions, 1e-30)


def init(model: Model, optimizer: Optimizer, key: PRNGKeyArray) -> State:
    """The state before the first step, for a model that `model.build(data)` returned."""
    if model.size is None:
        raise UserError("the model has no vocabulary yet; pass model.build(data)")
    if not isinstance(optimizer, Optimizer):
        raise UserError("an optax optimizer cannot update rows by itself; pass rowwise(optimizer)")
    seed = jax.random.key_data(key)
    tables = {name: _drawn(t, [*seed, n]) for n, (name, t) in enumerate(model.table_shapes)}
    weights = {"tables": tables, "dense": model.dense(key)}
    carry = model.carry(model.shape)
    return State(**weights, optimizer=optimizer.init(weights), carry=carry, step=jnp.int32(0))


def step(model: Model, optimizer: Optimizer, state: State, batch: Batch) -> tuple[State, Metrics]:
    """Learns from one batch. Under `jit`, donate `state`, or every step copies the tables."""
    ids = model.rows(batch)
    params = Params(gather(model, state.tables, ids), state.dense, state.carry)
    optimizer = optimizer.at(state.step)
    uses, dense, loss = propose(model, optimizer, params, ids, batch)
    return apply(optimizer, state, ids, uses, dense, loss.carry), Metrics(*loss[:2])


def loss(model: Model, weights: Weights, batch: Batch, carry: Any = None) -> Loss:
    """A batch's loss as a function of the whole weights."""
    rows = gather(model, weights["tables"], model.rows(batch))
    return model.loss(Params(rows, weights["dense"], carry), batch)


def gather(model: Model, tables: ByTable, ids: ByTable) -> ByTable:
    dtype = model.precision or "float32"
    return {name: tables[name].at[ids[name]].get(mode="clip").astype(dtype) for name in ids}


def propose(
    model: Model, optimizer: Optimizer, params: Params, ids: ByTable, batch: Batch
) -> tuple[ByTable, optax.Updates, Loss]:
    """What the optimizer makes of each use of a row, the dense gradient, and the loss."""

    def total(rows: ByTable, dense: Any) -> tuple[Array, Loss]:
        loss = model.loss(Params(rows, dense, params.carry), batch)
        return loss.total, loss

    # Unless told so, an accelerator multiplies float32 at a lower precision.
    exact = model.precision == "float32"
    with jax.default_matmul_precision("float32") if exact else contextlib.nullcontext():
        (slopes, dense), loss = jax.grad(total, (0, 1), has_aux=True)(params.rows, params.dense)
    slopes, rows = optax.tree.cast((slopes, params.rows), jnp.float32)
    return {n: optimizer.each_use(n, ids[n], slopes[n], rows[n]) for n in ids}, dense, loss


def apply(
    optimizer: Optimizer, state: State, ids: ByTable, uses: ByTable, dense: Any, carry: Any
) -> State:
    rows = {n: Rows(ids[n].ravel(), uses[n].reshape(ids[n].size, -1)) for n in ids}
    (rows, dense), moments = optimizer.steps(state.weights, state.optimizer, rows, dense)
    tables = {name: add_rows(table, rows[name]) for name, table in state.tables.items()}
    dense = optax.apply_updates(state.dense, dense)
    return State(tables, dense, moments, carry, state.step + 1)


def _drawn(table: Table, salt: list[Any]) -> Float[Array, "row width"]:
    if not table.scale:
        return jnp.zeros(table[:2], jnp.float32)
    bits = random_bits([*salt, jnp.arange(table.rows)[:, None]], (1, table.width))
    return on_grid((jnp.float32(bits >> 8) / 2**23 - 1) * table.scale)
