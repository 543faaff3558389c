"""How much memory a run needs on each device, known before anything large is allocated."""

import math
from typing import Any

import jax
import numpy as np

from w2v_jax.data.batches import Batch
from w2v_jax.data.datasets import Dataset
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.training.devices import Devices
from w2v_jax.training.layouts import Layout
from w2v_jax.training.replicas import Replicas
from w2v_jax.training.step import State

CHUNK_ARRAYS = 10
"""Of a chunk's size: the chunks on their way, and what one is turned into."""
TPU_COLUMNS = 128
"""A TPU pads a matrix to a multiple of this many."""


def size(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def parameters(weights: Any) -> int:
    return sum(leaf.size for leaf in jax.tree.leaves(weights))


def check(layout: Layout, state: State, data: Dataset, devices: Devices) -> None:
    """Refuses a model that cannot fit."""
    model, count = layout.model, devices.count

    def held(array: Any, sliced: bool) -> float:
        if not sliced:
            return size(array)
        tile = TPU_COLUMNS if devices.platform == "tpu" else 1
        return size(array) / array.shape[1] * tile * math.ceil(array.shape[1] / count / tile)

    needed: float = sum(jax.tree.leaves(jax.tree.map(held, state, layout.by_columns(state))))
    needed += size(state.dense)  # its gradient
    step, chunk = 4 * _step_bytes(model), CHUNK_ARRAYS * 4 * len(data.corpus.ids) / len(data.chunks)
    if isinstance(layout, Replicas):  # more copies, and a share of the last merge
        needed += size(state.tables) * (layout.copies - 1 + 1 / count) + step + chunk / count
    else:
        needed += step / count + chunk
    if spill := layout.spill:  # the words before a chunk, their moves, and two kinds of sums
        words = held(state.tables["input"], layout.by_columns(state).tables["input"])
        needed += size(spill) + words * (3 + spill.collect.weights.shape[1] / model.size)
    if devices.platform == "cpu":  # the copy that a checkpoint is written from
        needed += size(state) / len(devices.local)
    if needed > (free := devices.memory().free):
        knob = "--dim" if model.has_vectors else "--window"
        knob += ", --replicas" * isinstance(layout, Replicas)
        raise UserError(
            f"{parameters(state.weights):,} parameters for {model.size:,} words need about "
            f"{needed / 1e9:,.1f} GB on each of {devices}, where {free / 1e9:,.1f} GB "
            f"is free; lower --max_vocab, {knob} or --batch_size, or use more devices"
        )


def _step_bytes(model: Model) -> int:
    """Of a batch's rows and, for a full softmax, its scores. A step holds about 4 copies."""
    tokens: Any = jax.ShapeDtypeStruct(model.shape, np.int32)
    history: Any = jax.ShapeDtypeStruct((*model.shape[:2], model.history), np.int32)
    ids = jax.eval_shape(lambda m, b: m.rows(b), model, Batch(tokens, tokens, tokens, history))
    values = sum(ids[name].size * table.width for name, table in model.table_shapes)
    return 4 * (values + model.shape.tokens * model.size * (model.output.name == "softmax"))
