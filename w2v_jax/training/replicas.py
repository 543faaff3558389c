"""Copies of the weights that train on text of their own, and are merged now and then.

Summing the R copies' changes overshoots where each has already settled, and averaging them wastes
the rest. So a row gets a gain between the two along each axis of its loss's curvature:

    new = old + (1 + a) / (1 + R·a) · Σ changes,   a = rate · uses of the row · curvature

The curvature follows the mean and the covariance of the other table's rows.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from w2v_jax.data.batches import PAD, Batch
from w2v_jax.models.base import Model
from w2v_jax.models.parts import Params, Table
from w2v_jax.models.rows import on_grid
from w2v_jax.pytrees import traced
from w2v_jax.training import step as core
from w2v_jax.training.layouts import Layout, Totals, one_batch, trained_tokens
from w2v_jax.training.optimizers import Gains, Optimizer
from w2v_jax.training.step import ByTable, Metrics, State

BLOCK = 4096
"""The rows that are merged at once."""
SAMPLE = 2048
"""The rows that the curvature is taken from."""
OTHER = {"input": "output", "output": "input"}
"""The table that each one is scored against."""

Curvature = tuple[Float[Array, " axis"], Float[Array, "width axis"]]


class Blocks(NamedTuple):
    """A table's rows, the most used first. Each device works out the new values of its share."""

    ids: Int[Array, "block row"]
    uses: Float[Array, "block row"]
    """For one token."""
    gains: Float[Array, "block row"]
    """The optimizer's, on each use."""


class Merged(NamedTuple):
    """What is kept of each block's last merge."""

    rows: Float[Array, "block own width"]
    clock: Float[Array, " block"]
    """Σ rate over the tokens that one copy had then trained on, in this chunk."""


def blocks(tables: dict[str, Table], gains: Gains, replicas: int) -> dict[str, Blocks]:
    def cut(table: Table, gains: np.ndarray) -> Blocks:
        size = replicas * -(-min(BLOCK, table.rows) // replicas)
        order, extra = np.argsort(-table.use, kind="stable"), (0, -table.rows % size)
        ids = np.pad(order.astype(np.int32), extra, constant_values=PAD)
        uses, gains = (np.pad(np.asarray(x, np.float32)[order], extra) for x in (table.use, gains))
        return Blocks._make(x.reshape(-1, size) for x in (ids, uses, gains))

    return {name: cut(table, gains[name]) for name, table in tables.items()}


def stiffness(model: Model, pairwise: bool, context: float, caution: float) -> dict[str, Any]:
    """What the other table's mean and covariance count for, in each table's curvature.

    Along the mean, all the rows of a context correct the same error. Along other axes, a row's own
    contexts can be far steeper than the average one, which `caution` allows for.
    """
    of_mean, of_covariance = 2.5 * context, caution * (context if pairwise else 1)
    hidden = 1 if pairwise else 0.25  # a mean of rows varies less than a row
    both = np.array([[of_mean, of_covariance], [of_mean, hidden * of_covariance]], np.float32)
    return dict(zip(OTHER, both * np.float32(model.output.curvature), strict=True))


class Replicas(Layout):
    """A device keeps its copies of a table one below the other. Between chunks, all are equal."""

    replicas: int
    merges: int
    """How often a chunk merges the first block. Block b is merged about 1/b as often."""
    blocks: dict[str, Blocks] = traced()
    stiffness: dict[str, Float[Array, "2"]] = traced()
    """What the other table's mean and covariance count for in a table's curvature."""

    splits_chunks = True

    @property
    def copies(self) -> int:
        return self.replicas // self.devices

    def held(self, state: State) -> State:
        if self.copies == 1:
            return state
        tiled = jax.tree.map(lambda table: np.tile(table, (self.copies, 1)), state.tables)
        return state._replace(tables=tiled)

    def _steps(
        self, state: State, chunk: Array, salt: UInt32[Array, "3"], rates: Array
    ) -> tuple[State, Totals]:
        texts = chunk.reshape(self.copies, -1, chunk.shape[-1])
        numbers = jax.lax.axis_index(self.axis) * self.copies + jnp.arange(self.copies)
        batches, steps = jax.lax.map(lambda x: self.dealer(x[0], [*salt, x[1]]), (texts, numbers))
        counts = jax.vmap(trained_tokens)(batches, steps).sum(), steps.sum()
        tokens, all_steps = jax.lax.psum(counts, self.axis)

        def optimizer(progress: Array) -> Optimizer:
            return self._optimizer(rates, progress).at(state.step + jnp.int32(progress * all_steps))

        def train_copy(tables: ByTable, copy: Array, dense: Any, part: Array) -> tuple[Any, Any]:
            def step(weights: Any, number: Array) -> tuple[Any, Metrics]:
                batch = one_batch(batches, (copy, number))
                return self._step(optimizer(number / steps[copy]), weights, batch, copy)

            stride = self.dealer.stride
            first, last = (steps[copy] // stride * n // self.merges for n in (part, part + 1))
            (tables, dense), sums = self._strides(step, (tables, dense), first, last, stride)
            return tables, (dense, sums)

        def train_and_merge(so_far: Any, part: Array) -> tuple[Any, Array]:
            tables, dense, merged, clock = so_far
            train = functools.partial(train_copy, dense=dense, part=part)
            tables, (dense, sums) = jax.lax.scan(train, tables, jnp.arange(self.copies))
            dense = jax.tree.map(lambda x: jax.lax.pmean(x.mean(0), self.axis), dense)
            clock += (
                optimizer((part + 0.5) / self.merges).rate * tokens / self.replicas / self.merges
            )
            # Taken anew each time: with stale axes, the steep one leaks into the others.
            # The barrier ends these reads before the merges write, or XLA would copy the tables.
            tables, curvatures = jax.lax.optimization_barrier((tables, self._curvatures(tables)))
            for name, curvature in curvatures.items():
                parts = tables[name], merged[name], curvature
                tables[name], merged[name] = self._merge(name, *parts, clock, part + 1)
            return (tables, dense, merged, clock), sums.sum(0)

        merged = {
            name: Merged(state.tables[name][jax.vmap(self._own)(ids)], jnp.zeros(len(ids)))
            for name, (ids, _, _) in self.blocks.items()
        }
        start = jax.lax.optimization_barrier((state.tables, state.dense, merged, jnp.float32(0)))
        (tables, dense, *_), sums = jax.lax.scan(train_and_merge, start, jnp.arange(self.merges))
        state = state._replace(tables=tables, dense=dense, step=state.step + all_steps)
        total, predictions = jax.lax.psum(sums.sum(0), self.axis)
        return state, Totals(total, predictions, tokens, all_steps)

    def _step(
        self, optimizer: Optimizer, weights: Any, batch: Batch, copy: Array
    ) -> tuple[Any, Metrics]:
        state, ids = State(weights[0], weights[1], (), None, jnp.int32(0)), self.model.rows(batch)
        places = {name: self._places(state.tables[name], ids[name], copy) for name in ids}
        params = Params(core.gather(self.model, state.tables, places), state.dense)
        uses, dense, loss = core.propose(self.model, optimizer, params, ids, batch)
        return core.apply(optimizer, state, places, uses, dense, None)[:2], Metrics(*loss[:2])

    @jax.default_matmul_precision("float32")
    def _curvatures(self, tables: ByTable) -> dict[str, Curvature]:
        """The most used rows stand for a whole table."""
        curvatures = {}
        for name, (ids, uses, _) in self.blocks.items():
            top = slice(self.replicas * -(-SAMPLE // self.replicas))
            rows = self._summed(tables[name], ids[0, top]) / self.replicas
            weighted = self._own(uses[0, top] / uses[0, top].sum())[:, None] * rows
            mean, moment = jax.lax.psum((weighted.sum(0), weighted.T @ rows), self.axis)
            of_mean, of_covariance = uses.sum() * self.stiffness[OTHER[name]]
            matrix = of_covariance * moment + (of_mean - of_covariance) * jnp.outer(mean, mean)
            values, axes = jnp.linalg.eigh(matrix)
            curvatures[OTHER[name]] = jnp.maximum(values, 0), axes
        return curvatures

    @jax.default_matmul_precision("float32")
    def _merge(
        self,
        name: str,
        table: Array,
        merged: Merged,
        curvature: Curvature,
        clock: Array,
        turn: Array,
    ) -> tuple[Array, Merged]:
        """The blocks that are due: 1, 2, 1, 4, 1, 2, 1, 8… of them, and all at a chunk's end."""
        (ids, uses, gains), (values, axes) = self.blocks[name], curvature

        def merge(block: Array, so_far: tuple[Array, Merged]) -> tuple[Array, Merged]:
            table, (rows, clocks) = so_far
            changes = self._summed(table, ids[block]) - self.replicas * rows[block]
            dose = (clock - clocks[block]) * self._own(uses[block] * gains[block])
            settled = dose[:, None] * values[None]
            gain = (1 + settled) / (1 + self.replicas * settled)
            # The barrier keeps the reads out of the writes, which could then not be made in place.
            new = jax.lax.optimization_barrier(
                rows[block] + on_grid((gain * (changes @ axes)) @ axes.T)
            )
            whole = jax.lax.all_gather(new, self.axis, tiled=True)
            for copy in range(self.copies):
                table = table.at[self._places(table, ids[block], copy)].set(whole, mode="drop")
            return table, Merged(rows.at[block].set(new), clocks.at[block].set(clock))

        due = jnp.where(turn == self.merges, len(ids), jnp.minimum(turn & -turn, len(ids)))
        return jax.lax.fori_loop(0, due, merge, (table, merged))

    def _summed(self, table: Array, ids: Array) -> Array:
        """This device's share of these rows, summed over all the copies."""
        copies = (
            table.at[self._places(table, ids, n)].get(mode="clip") for n in range(self.copies)
        )
        return jax.lax.psum_scatter(sum(copies), self.axis, tiled=True)

    def _places(self, table: Array, ids: Array, copy: Any) -> Array:
        return ids if self.copies == 1 else ids + copy * (len(table) // self.copies)
