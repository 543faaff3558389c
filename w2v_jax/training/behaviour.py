"""Tells one own model, optimizer or schedule from another, by what it computes.

A name would not do: code is edited, and optax keeps its hyper-parameters in closures.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from w2v_jax.data.batches import LINE_GAP, Batch, random_bits
from w2v_jax.data.datasets import Stream
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.models.parts import Params
from w2v_jax.models.rows import Rows
from w2v_jax.training import step
from w2v_jax.training.devices import on_host
from w2v_jax.training.optimizers import Optimizer

STEPS = np.unique(np.geomspace(1, 2**26, 64).astype(np.int32)) - 1
"""The steps at which the run's record samples a schedule."""


class Behaviour:
    """Each own part is traced on fixed inputs. None stands for a part that is the library's."""

    def __init__(
        self,
        model: Model,
        data: Stream,
        optimizer: Optimizer | None = None,
        schedule: optax.Schedule | None = None,
    ) -> None:
        ours = all(type(part).__module__.startswith("w2v_jax.") for part in (model, model.output))
        probes: dict[str, Any] = {
            "model": None if ours else lambda: _of_model(model),
            "optimizer": optimizer and (lambda: _of_optimizer(optimizer, model)),
            "learning_rate": schedule and (lambda: _of_schedule(schedule)),
        }
        self._probes: dict[str, Callable] = {name: p for name, p in probes.items() if p}
        digest = hashlib.sha256()
        for program in (jax.make_jaxpr(probe)() for probe in self._probes.values()):
            digest.update(b"".join([str(program).encode(), *map(_bytes, program.consts)]))
        self.code = digest.hexdigest()
        """Unlike JAX's own cache key, it changes with all that the parts read, globals too."""
        self._model, self._optimizer, self._schedule = model, optimizer, schedule
        own_vectors = model.has_vectors and type(model).vectors is not Model.vectors
        self._vectors = {"vectors": _of_vectors(model, data, self.code)} if own_vectors else {}

    def values(self) -> dict[str, list[float]]:
        """Numbers that another machine, or another JAX, gives too, up to rounding."""
        return self._vectors | {
            name: np.nan_to_num(on_host(probe, key=(name, self.code))).ravel().tolist()
            for name, probe in self._probes.items()
        }

    def compute_step_values(self, step_count: int) -> np.ndarray | None:
        """Returns a value for each step that shows any edit of the user's schedule or optimizer.

        That is the learning rate, or the size of the optimizer's update for a constant gradient.
        The result is None if both are the library's.
        """
        model, optimizer, schedule = self._model, self._optimizer, self._schedule

        def compute() -> Array:
            steps = jnp.arange(step_count)
            if schedule:
                return jax.lax.map(lambda step: jnp.float32(schedule(step)), steps)
            assert optimizer is not None
            return _compute_update_sizes(optimizer, model, steps)

        if not (optimizer or schedule):
            return None
        return np.nan_to_num(on_host(compute, key=("step values", step_count, self.code)))


def differences(then: dict[str, list[float]], now: dict[str, list[float]]) -> list[str]:
    """The parts that no longer compute the same."""

    def same(a: list[float], b: list[float]) -> bool:
        return len(a) == len(b) and np.allclose(a, b, rtol=1e-4, atol=1e-12)

    return [name for name in then | now if not same(then.get(name, []), now.get(name, []))]


def _of_model(model: Model) -> Array:
    """The loss on a batch, and the size of each of its gradients."""
    shape, tables = model.shape, dict(model.table_shapes)
    text = jnp.int32(random_bits([1], (*shape[:2], model.history + shape.time)) % model.size)
    history, tokens = jnp.split(text, [model.history], -1)
    place = jnp.broadcast_to(LINE_GAP + jnp.arange(shape.time), shape)
    batch, dense = Batch(tokens, random_bits([2], shape), place, history), _dense(model)
    rows = {
        name: _random((*[1] * ids.ndim, tables[name].width), ids[..., None])
        for name, ids in model.rows(batch).items()
    }

    def loss(rows: Any, dense: Any) -> Array:
        return model.loss(Params(rows, dense, model.carry(shape)), batch).total

    value, slopes = jax.value_and_grad(loss, (0, 1))(rows, dense)
    return jnp.stack([value, _size(slopes[0]), _size(slopes[1])])


def _of_vectors(model: Model, data: Stream, code: str) -> list[float]:
    """The size of the vectors that it makes of some weights."""
    tables = {
        name: np.resize(np.cos(np.arange(997, dtype=np.float32) + n), table[:2])
        for n, (name, table) in enumerate(model.table_shapes)
    }
    dense = on_host(lambda: _dense(model), key=(_dense, code))
    vectors = model.vectors({"tables": tables, "dense": dense}, data)
    if vectors.words != data.vocabulary.words:
        raise UserError("a model's `vectors` must keep all the words, in order; use `take` later")
    return [vectors.matrix.shape[1], float(np.abs(vectors.matrix).sum(dtype=np.float64))]


def _of_schedule(schedule: optax.Schedule) -> Array:
    try:
        return jax.lax.map(lambda step: 1.0 * schedule(step), STEPS)
    except jax.errors.JAXTypeError as error:
        raise UserError("JAX cannot trace the schedule; write it with jax.numpy") from error


def _of_optimizer(optimizer: Optimizer, model: Model) -> Array:
    """How far small tables move, early and late in a run, on large, tiny and zero gradients.

    The last number tells states apart that could not be restored into each other.
    """
    small = tuple((name, t._replace(rows=3, width=2)) for name, t in model.table_shapes)
    start = step.init(model.replace(table_shapes=small), optimizer, jax.random.key(0))
    tables = jax.tree.map(lambda x: _random(x.shape), start.tables)
    dense = _dense(model)

    def moved(count: Array) -> Array:
        def advance(state: Any, scale: Array) -> tuple[Any, Array]:
            slope = jax.tree.map(lambda x: scale * jnp.cos(scale + 99 * x), (tables, dense))
            uses = {name: Rows(jnp.arange(3), rows) for name, rows in slope[0].items()}
            weights = {"tables": tables, "dense": dense}
            steps, state = optimizer.at(count).steps(weights, state, uses, slope[1])
            return state, _size(([rows.values for rows in steps[0].values()], steps[1]))

        def at_count(path: tuple, leaf: Array) -> Array:
            return (
                count.astype(leaf.dtype) if jax.tree_util.keystr(path).endswith("count") else leaf
            )

        state = jax.tree.map_with_path(at_count, start.optimizer)
        return jax.lax.scan(advance, state, jnp.array([0, 1e-8, 1e-4, 1, 100, 0.01]))[1]

    structure: Any = jax.tree.structure(start.optimizer)
    try:
        return jnp.append(jax.lax.map(moved, STEPS), structure.num_nodes)
    except TypeError as error:
        raise UserError(
            f"the optimizer needs more than gradients ({error}); use another"
        ) from error


def _compute_update_sizes(optimizer: Optimizer, model: Model, steps: Array) -> Array:
    """Runs `optimizer` through `steps` on tiny constant weights, and returns each update's size."""
    weights = {
        "tables": {name: _random((3, 2)) for name, _ in model.table_shapes},
        "dense": jax.tree.map(lambda x: x[(slice(2),) * x.ndim], _dense(model)),
    }
    gradient = jax.tree.map(lambda x: jnp.cos(99 * x), weights)
    uses = {name: Rows(jnp.arange(3), rows) for name, rows in gradient["tables"].items()}

    def update(state: Any, step: Array) -> tuple[Any, Array]:
        (rows, dense), state = optimizer.at(step).steps(weights, state, uses, gradient["dense"])
        return state, _size(([table.values for table in rows.values()], dense))

    return jax.lax.scan(update, optimizer.init(weights), steps)[1]


def _dense(model: Model) -> Any:
    return jax.tree.map(lambda x: x + _random(x.shape), model.dense(jax.random.key(0)))


def _random(shape: tuple[int, ...], salt: Any = 3) -> Array:
    return jnp.float32(random_bits([salt], shape) >> 8) / 2**24 - 0.5


def _size(tree: Any) -> Array:
    return sum((jnp.abs(leaf).sum() for leaf in jax.tree.leaves(tree)), jnp.float32(0))


def _bytes(constant: Any) -> bytes:
    is_key = jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)
    return np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes()
