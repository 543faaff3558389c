"""From resolved settings to the parts that train: a dataset, an optimizer and a layout."""

from typing import Any

import jax
import numpy as np
import optax

from w2v_jax.cgroups import CORES
from w2v_jax.config import Config
from w2v_jax.data.batches import Shape
from w2v_jax.data.corpus import Corpus
from w2v_jax.data.datasets import Dataset, Histories, Windows
from w2v_jax.data.vocabulary import Vocabulary
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.models.subwords import Spill
from w2v_jax.training import memory, optimizers, recipe, replicas
from w2v_jax.training.devices import Devices
from w2v_jax.training.layouts import Columns, Copies, Layout
from w2v_jax.training.optimizers import Optimizer, RowWise
from w2v_jax.training.task import Task
from w2v_jax.training.trainer import Trainer, abstract_state

DIRECTIONS = {"adagrad": optax.scale_by_rss(), "adam": optax.scale_by_adam()}
COPIED_BYTES = 2**30
"""On a CPU, devices that share a batch hold the tables whole if all the copies fit in this."""
MOST_CORES = 4
"""That share a batch. They meet at every step, so more add nothing."""


def dataset(
    config: Config, model: Model, corpus: Corpus, vocabulary: Vocabulary, parts: int = 1
) -> Dataset:
    shared: dict[str, Any] = {"vocabulary": vocabulary, "shape": Shape.of(vars(config))}
    shared |= {"chunk_size": config.chunk_size, "seed": config.seed}
    if model.reads != "windows":
        return Histories(corpus, history=model.history, ordered=model.reads == "streams", **shared)
    shared |= {"spread": config.spread, "stride": config.stride, "parts": parts}
    return Windows(corpus, window=model.window, sample=config.sample, **shared)


def optimizer(
    config: Config, model: Model, data: Dataset, schedule: optax.Schedule | None
) -> Optimizer:
    """The one that the flags name. Its rate and decay are arrays, so they need no compilation."""
    rate = schedule or np.float32(config.learning_rate)
    decay = np.float32(config.weight_decay) if config.weight_decay else None
    if config.optimizer == "sgd":
        clip, full_steps = config.clip or "length", config.full_steps or optimizers.FULL_STEPS
        return optimizers.sgd(model, data, rate, decay, clip, full_steps)
    direction = DIRECTIONS[str(config.optimizer)]
    return RowWise(transformation=direction, rate=optimizers.as_rate(rate), weight_decay=decay)


def trainer(
    config: Config,
    task: Task,
    model: Model,
    optimizer: Optimizer,
    data: Dataset,
    code: str,
    only: Devices | None,
) -> Trainer:
    """How the devices hold the state changes the result only by rounding."""
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "dealer": data.dealer}
    kind: type[Layout]
    if (count := config.replicas or 1) > 1:
        kind, devices = replicas.Replicas, only or _for_replicas(count, config.devices)
        context = recipe.context_of(config, task)
        parts |= {
            "replicas": count,
            "merges": config.merges,
            "blocks": replicas.blocks(model.tables(data.share), optimizer.gains, count),
            "stiffness": replicas.stiffness(model, task.pairwise, context, config.caution or 0),
        }
    else:
        devices = only or _for_one_replica(config, task, model)
        size = memory.size(abstract_state(model, optimizer))
        kind = _sharing_a_batch(config, devices, size)
    ends, chunks = (config.learning_rate or 0, config.final_learning_rate), len(data.chunks)
    if model.hashing:
        uses, shares = data.counts * data.keep / chunks, 1 if kind is Columns else devices.count
        parts["spill"] = Spill.of(data.vocabulary.words, model.hashing, uses, shares)
    rates = np.linspace(*ends, chunks * config.epochs + 1)
    return Trainer(kind(**parts, devices=devices.count), data, devices, rates, code)


def idle_cores(config: Config, task: Task, data: Dataset) -> str | None:
    """Says why, if a run could give each core a replica and JAX does not let it."""
    pieces = optimizers.FULL_STEPS / (config.full_steps or optimizers.FULL_STEPS)
    long = data.steps * config.epochs / pieces >= 2 * recipe.REPLICA_STEPS
    seen = jax.local_device_count() if jax.default_backend() == "cpu" else CORES
    if seen >= CORES or config.devices or not (long and task.plain and config.optimizer == "sgd"):
        return None
    return (
        f"JAX was started with {seen} of the {CORES} cores as devices, so the others stay idle; "
        f"set JAX_NUM_CPU_DEVICES={CORES} before its first use"
    )


def _for_replicas(count: int, limit: int | None) -> Devices:
    """As many devices as can each hold the same number of them."""
    each, rest = divmod(count, jax.process_count())
    if rest:
        raise UserError(f"{jax.process_count()} hosts cannot share --replicas={count} evenly")
    return Devices(max(n for n in range(1, len(Devices(limit).local) + 1) if each % n == 0))


def _for_one_replica(config: Config, task: Task, model: Model) -> Devices:
    """A CPU's cores share the large operations of some losses better than they share a batch.

    A step that fits one core's cache is not worth sharing in either way.
    """
    small = task.plain and config.optimizer == "sgd"
    threaded = config.loss in ("hs", "softmax") and not small
    if config.devices or config.tables or jax.default_backend() != "cpu":
        return Devices(config.devices, threaded)
    most = 1 if threaded or small else min(MOST_CORES, model.shape.groups)
    return Devices(min(most, jax.local_device_count()), threaded)


def _sharing_a_batch(config: Config, devices: Devices, size: int) -> type[Layout]:
    own_optimizer = config.optimizer is None
    if own_optimizer and config.tables == "sharded":
        raise UserError("an optax optimizer may need whole rows; leave --tables=sharded out")
    if devices.count == 1:
        return Layout
    small = devices.platform == "cpu" and size * devices.count <= COPIED_BYTES
    tables = config.tables or ("copied" if small or own_optimizer else "sharded")
    return Copies if tables == "copied" else Columns
