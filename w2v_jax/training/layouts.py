"""Where the state lives, and how a chunk is trained there. All of this runs inside `pmap`."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, UInt32

from w2v_jax.data.batches import PAD, Batch, Dealer
from w2v_jax.models.base import Model
from w2v_jax.models.kernels import stored
from w2v_jax.models.parts import Params
from w2v_jax.models.rows import on_grid
from w2v_jax.models.subwords import Spill
from w2v_jax.pytrees import Part, traced
from w2v_jax.training import step as core
from w2v_jax.training.optimizers import Optimizer, table_of
from w2v_jax.training.step import Metrics, State

AXIS, LANES = "devices", "lanes"


class Totals(NamedTuple):
    loss: Any
    predictions: Any
    tokens: Any
    steps: Any


class Layout(Part):
    """One device holds everything."""

    model: Model = traced()
    optimizer: Optimizer = traced()
    dealer: Dealer = traced()
    spill: Spill | None = traced()
    devices: int = 1
    in_lanes: bool = False
    """Whether other runs share the device, by a `vmap` over LANES."""

    splits_chunks: ClassVar[bool] = False
    """Whether each device gets its own share of a chunk, and not all of it."""

    @property
    def axis(self) -> Any:
        """That of the run's own devices. With just one, the others may be training other runs."""
        return AXIS if self.devices > 1 else ()

    def by_columns(self, state: State) -> Any:
        """For each array of a state, whether a device holds only a slice of its columns."""
        return jax.tree.map(lambda _: False, state)

    def held(self, state: State) -> State:
        """What a device holds of a state, before any slicing of columns."""
        return state

    def train(
        self, state: State, chunk: Array, salt: UInt32[Array, "3"], rates: Array
    ) -> tuple[State, Totals]:
        """A chunk's steps and then, with subwords, what they spill into other words."""
        if self.spill is None:
            return self._steps(state, chunk, salt, rates)
        size = self.model.size
        before = jax.lax.optimization_barrier(state.tables["input"][:size])
        state, totals = self._steps(state, chunk, salt, rates)
        table = state.tables["input"]
        moves = table[:size] - before
        added = self.spill.rest(moves) + self._shared(self.spill, moves)
        if self.optimizer.gains and "input" in self.optimizer.gains:
            added = on_grid(added * self.optimizer.gains["input"][:, None])
        table += jnp.tile(added, (len(table) // size, 1))  # a device may hold several copies
        return state._replace(tables=state.tables | {"input": table}), totals

    def measure(self, state: State, chunk: Array, salt: UInt32[Array, "3"]) -> tuple[Any, Totals]:
        """The loss on a chunk, without learning from it. Returns the carry in place of a state."""
        model = self.model.replace(training=False)

        def advance(carry: Any, batch: Batch, _: Array) -> tuple[Any, Metrics]:
            return self.loss(model, state._replace(carry=carry), batch)

        return self._loop(advance, state.carry, chunk, salt, 1)

    def step(self, optimizer: Optimizer, state: State, batch: Batch) -> tuple[State, Metrics]:
        return core.step(self.model, optimizer, state, batch)

    def loss(self, model: Model, state: State, batch: Batch) -> tuple[Any, Metrics]:
        *metrics, carry = core.loss(model, state.weights, batch, state.carry)
        return carry, Metrics(*metrics)  # type: ignore[arg-type]

    def _steps(
        self, state: State, chunk: Array, salt: UInt32[Array, "3"], rates: Array
    ) -> tuple[State, Totals]:
        def advance(state: State, batch: Batch, progress: Array) -> tuple[State, Metrics]:
            return self.step(self._optimizer(rates, progress), state, batch)

        return self._loop(advance, state, chunk, salt, self.dealer.stride)

    def _shared(self, spill: Spill, moves: Array) -> Array:
        """Each device takes a part of the n-grams, unless it has columns of its own to work on."""
        if spill.parts == 1:
            return spill.shared(moves, 0)
        return jax.lax.psum(spill.shared(moves, jax.lax.axis_index(AXIS)), AXIS)

    def _own(self, tree: Any) -> Any:
        """This device's share of each array's first axis."""
        index = jax.lax.axis_index(self.axis)
        return jax.tree.map(lambda x: x.reshape(self.devices, -1, *x.shape[1:])[index], tree)

    def _optimizer(self, rates: Array, progress: Array) -> Optimizer:
        """Unless it has a schedule, the rate moves evenly from rates[0] to rates[1] in a chunk."""
        if not isinstance(self.optimizer.rate, Array):
            return self.optimizer
        return self.optimizer.replace(rate=rates[0] + progress * (rates[1] - rates[0]))

    def _loop(
        self, advance: Callable, state: Any, chunk: Array, salt: Array, stride: int
    ) -> tuple[Any, Totals]:
        batches, steps = self.dealer(chunk, salt)

        def step(state: Any, number: Array) -> tuple[Any, Metrics]:
            return advance(state, one_batch(batches, number), number / steps)

        # A loop whose length differs among the lanes copies their states at each turn.
        common = jax.lax.pmin(steps, LANES) if self.in_lanes else steps
        state, sums = self._strides(step, state, 0, common // stride, stride)
        if self.in_lanes:
            state, rest = self._strides(step, state, common // stride, steps // stride, stride)
            sums += rest
        total, predictions = jax.lax.psum(sums, self.axis)
        return state, Totals(total, predictions, trained_tokens(batches, steps), steps)

    @staticmethod
    def _strides(step: Callable, state: Any, first: Any, last: Any, size: int) -> tuple[Any, Array]:
        """Takes the metrics of one step in each stride. The others need no word with the host."""
        step = jax.jit(step)  # so that it is traced once

        def stride(number: Array, so_far: tuple[Any, Array]) -> tuple[Any, Array]:
            state, metrics = step(so_far[0], number * size)
            state = jax.lax.fori_loop(1, size, lambda n, s: step(s, number * size + n)[0], state)
            return state, so_far[1] + size * jnp.stack(metrics)

        return jax.lax.fori_loop(first, last, stride, (state, jnp.zeros(2)))


class Copies(Layout):
    """Each device holds the tables whole, and computes the loss for its share of a batch's groups.

    Only the updates are exchanged.
    """

    def step(self, optimizer: Optimizer, state: State, batch: Batch) -> tuple[State, Metrics]:
        optimizer, (ids, params, own) = optimizer.at(state.step), self._share(state, batch)
        uses, dense, loss = core.propose(self.model, optimizer, params, self._own(ids), own)
        uses, dense = jax.tree.map(self._spread, uses), jax.lax.psum(dense, AXIS)
        carry = self._joined(loss.carry, state.carry)
        return core.apply(optimizer, state, ids, uses, dense, carry), Metrics(*loss[:2])

    def loss(self, model: Model, state: State, batch: Batch) -> tuple[Any, Metrics]:
        loss = model.loss(*self._share(state, batch)[1:])
        return self._joined(loss.carry, state.carry), Metrics(*loss[:2])

    def _share(self, state: State, batch: Batch) -> tuple[dict[str, Array], Params, Batch]:
        """The whole batch's row ids, and this device's share of the parameters and the batch."""
        batch = self._padded(batch, PAD)
        ids = self.model.rows(batch)
        carry = self._own(self._padded(state.carry, 0))
        return ids, Params(self._rows(state.tables, ids), state.dense, carry), self._own(batch)

    def _rows(self, tables: dict[str, Array], ids: dict[str, Array]) -> dict[str, Array]:
        return core.gather(self.model, tables, self._own(ids))

    def _spread(self, rows: Array) -> Array:
        return jax.lax.all_gather(rows, AXIS, tiled=True)

    def _padded(self, tree: Any, fill: int) -> Any:
        """With empty groups added, up to a multiple of the number of devices."""
        return jax.tree.map(lambda x: _padded(x, 0, self.devices, fill), tree)

    def _joined(self, own: Any, like: Any) -> Any:
        whole = jax.lax.all_gather(own, AXIS, tiled=True)
        return jax.tree.map(lambda x, old: x[: len(old)], whole, like)


class Columns(Copies):
    """Each device holds a slice of every table's columns, so memory and work both divide.

    An all-to-all turns slices of everyone's rows into whole rows of one's own share of the batch,
    and another turns the updates back.
    """

    def by_columns(self, state: State) -> Any:
        moments = jax.tree.map_with_path(lambda path, _: bool(table_of(path)), state.optimizer)
        tables = dict.fromkeys(state.tables, True)
        return super().by_columns(state)._replace(tables=tables, optimizer=moments)

    def _rows(self, tables: dict[str, Array], ids: dict[str, Array]) -> dict[str, Array]:
        slices, shapes = core.gather(self.model, tables, ids), dict(self.model.table_shapes)
        return {
            name: jax.lax.all_to_all(x, AXIS, 0, x.ndim - 1, tiled=True)[..., : shapes[name].width]
            for name, x in slices.items()
        }

    def _spread(self, rows: Array) -> Array:
        last = rows.ndim - 1
        return jax.lax.all_to_all(_padded(rows, last, self.devices), AXIS, last, 0, tiled=True)


def one_batch(batches: Batch, index: Any) -> Batch:
    """Stored, since a CPU is slow at loops into which the indexing is fused."""
    return stored(jax.tree.map(lambda x: x[index], batches))


def trained_tokens(batches: Batch, steps: Array) -> Array:
    return jnp.sum(batches.real.sum((1, 2, 3)), where=jnp.arange(len(batches.tokens)) < steps)


def _padded(array: Array, axis: int, multiple: int, fill: int = 0) -> Array:
    extra = [(0, -size % multiple * (n == axis)) for n, size in enumerate(array.shape)]
    return jnp.pad(array, extra, constant_values=fill)
