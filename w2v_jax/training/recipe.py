"""Flags + corpus + hardware → every setting, by name.

The result is printed and stored, and trains the same model on any machine.
"""

import dataclasses
import math

import numpy as np

from w2v_jax import config as flags
from w2v_jax.config import Config
from w2v_jax.data.batches import Shape
from w2v_jax.data.datasets import CHUNK_STEPS, LONGEST_STRIP, choose_spread, power_of_two
from w2v_jax.errors import UserError
from w2v_jax.models.base import Model
from w2v_jax.training.hardware import FULL_GROUP, USUAL_BATCH, Hardware
from w2v_jax.training.optimizers import FULL_STEPS
from w2v_jax.training.task import Task

RATES = {"adagrad": 0.1, "adam": 0.003}  # SGD's follows the corpus
LEAST_STEPS, LEAST_BATCH, LEAST_GROUP = 500, 256, 8
"""A run takes at least about this many steps, unless its batches would be smaller than this."""
REPLICA_STEPS = 750
"""Each replica takes at least this many."""
RUN_MERGES = 40
"""Even a short run merges the replicas' frequent rows about this often."""
LEAST_SPILLS = 40
"""How often a run with subwords hands the words' moves to their n-grams."""
LARGE_CORPUS, WIDE_CONTEXT = 1e7, 12
FILLER = 0.1
"""What one word takes of the stream beyond this share tells nothing of its neighbours."""


def unused(model: Model) -> set[str]:
    """The flags that mean nothing to a model."""
    return set(flags.names("model")) - vars(model.config).keys() | model.unused


def resolve(given: Config, task: Task, hardware: Hardware) -> Config:
    """The settings with nothing left to decide."""
    config = _with_batches(given, task, hardware)
    config = _with_chunks(config.filled(replicas=_replicas(config, task, hardware)), task, hardware)
    shape, context = Shape.of(vars(config)), context_of(config, task)
    # The steps of a wide context overshoot along the vectors' common part, unless a shift does
    # that part's job. What is left of it blurs their cosines. New words among centered ones
    # should not grow such a part either.
    shifted = context * min(2, _boldness(task)) > WIDE_CONTEXT or task.centered_start
    # N-grams would hand that part on to every word, seen or not.
    subwords = task.model.subwords and not config.init_from
    config = config.filled(
        score_shift=round(np.log(config.negative), 2) if shifted or subwords else 0.0,
        center=subwords or (task.pairwise and context > WIDE_CONTEXT and not config.init_from),
        noise_from="group" if shape.strips < FULL_GROUP / 2 else "position",
        precision="float32" if task.dense else hardware.precision,
    )
    if task.model.hashing:
        config = config.filled(**task.model.hashing._asdict())
    if config.init_from:  # decay would shrink only those old words that the new text has
        config = config.filled(anchor=8.0 if task.pairwise else 1.0, weight_decay=0.0)
    if config.optimizer == "sgd":
        config = _with_sgd(config, task, hardware)
        config = _cut(config, 1 if given.batch_size else _pieces(config, task, hardware))
    elif config.optimizer:
        config = config.filled(learning_rate=RATES[config.optimizer], weight_decay=0.0)
    return dataclasses.replace(config, **{n: getattr(given, n) for n in unused(task.model)})


def check_window(config: Config, task: Task) -> None:
    """Raises UserError if given batch settings keep the window's distant pairs from training."""
    span = (config.run_length or 1) * (config.spread or 1)
    if task.windows and span <= min(task.max_distance, task.tokens // 4):
        raise UserError(
            f"--window={config.window} pairs tokens up to {task.max_distance:,} apart, but "
            f"--run_length={config.run_length} times --spread={config.spread} spans only {span:,}; "
            "lower --window, or leave --run_length, --spread and --batch_size out"
        )


def context_of(config: Config, task: Task) -> float:
    return task.context(config.run_length or 1, config.spread or 1)


def _with_batches(config: Config, task: Task, hardware: Hardware) -> Config:
    if task.windows:
        time = power_of_two(6 * task.max_distance)
        time = int(np.clip(time, hardware.shortest_strip, LONGEST_STRIP))
    else:
        time = 16 if task.model.reads == "streams" else 4
    size = config.batch_size or _batch_size(config, task, time, hardware)

    if config.loss != "ns":  # it needs no groups, but XLA lays out an axis of length 1 badly
        most = 2
    elif task.windows and hardware.lean.suits(size, time):
        most = hardware.lean.group
    else:
        most = hardware.plain_group if task.windows and not task.pairwise else FULL_GROUP
    # A small batch gives up groups, then strips, and last their length.
    fewest = config.group_size or min(most, LEAST_GROUP)
    time = config.run_length or max(2, min(time, power_of_two(size / fewest)))
    spread = config.spread or 1
    if task.windows and not config.spread:
        spread = choose_spread(config.window, task.max_line_length, time)
    spread = min(spread, power_of_two(task.tokens / 2 / time))  # negatives need a second span
    if task.model.consecutive:
        longest = size // (config.group_size or 2) if config.batch_size else time * spread
        time, spread = config.run_length or max(time, min(time * spread, longest)), 1
    strips = config.group_size or max(2, min(most, size // time))

    if config.loss == "ns" and strips < 2:
        raise UserError("negatives come from other strips: --group_size must be at least 2")
    if config.batch_size and size < strips * time:
        raise UserError(f"--batch_size must hold one group: {strips} strips of {time} tokens")
    size = Shape(max(1, size // (strips * time)), strips, time).tokens
    return config.filled(batch_size=size, group_size=strips, run_length=time, spread=spread)


def _batch_size(config: Config, task: Task, time: int, hardware: Hardware) -> int:
    """A batch above the usual damps more rows, so it must leave several times LEAST_STEPS."""
    kind = (config.loss or "ns") if task.windows else "sequences"
    tokens = task.tokens * config.epochs
    lean = task.pairwise and time <= hardware.lean.longest_strip
    steps = hardware.lean.least_steps if lean else 3 * LEAST_STEPS
    most = np.clip(tokens / steps, USUAL_BATCH[kind], hardware.largest_batch[kind])
    least = min(LEAST_BATCH, 4 * max(len(task.kept), 16))
    least = max(least, LEAST_GROUP * min(time, LONGEST_STRIP // 2))
    return power_of_two(min(np.clip(tokens / LEAST_STEPS, least, most), max(4, task.tokens)))


def _cut(config: Config, pieces: int) -> Config:
    """Takes each batch as several smaller ones, which together move a frequent row as far."""
    config = dataclasses.replace(config, batch_size=Shape.of(vars(config)).tokens // pieces)
    return config.filled(full_steps=FULL_STEPS / pieces)


def _pieces(config: Config, task: Task, hardware: Hardware) -> int:
    """How many a batch must be cut into, for the rows of one to fit the cache."""
    shared = config.replicas == 1 and (config.tables or hardware.hosts > 1)
    if shared or not task.plain:  # devices that share a batch meet at every step
        return 1
    shape, model = Shape.of(vars(config)), task.model
    nodes = config.path_nodes or np.log2(model.size + 1)
    values = shape.tokens * (model.dim + model.width * (nodes if config.loss == "hs" else 1))
    return math.gcd(shape.groups, power_of_two(2 * values / hardware.cached_values))


def _replicas(config: Config, task: Task, hardware: Hardware) -> int:
    """One for each device, as far as the memory and the length of the run allow."""
    if not task.plain or config.optimizer != "sgd" or config.tables == "sharded":
        if (config.replicas or 1) > 1:
            raise UserError(
                "replicas need a model of windows, --loss=ns or hs, --optimizer=sgd, and tables "
                "that are not sharded; leave --replicas out"
            )
        return 1
    if task.dense:  # replicas only average dense parameters, which then learn more slowly
        return 1
    steps = task.tokens * config.epochs / Shape.of(vars(config)).tokens
    size = 4 * task.model.size * (task.model.dim + task.model.width)
    if hardware.shared_memory:  # half of it, less the last merge and a checkpoint's copy
        room = hardware.memory * hardware.devices / 2 / size - 2 * hardware.hosts
    else:
        room = hardware.devices if 2 * size < hardware.memory else 1
    most = int(min(hardware.devices, room, steps / REPLICA_STEPS))
    return max(1, most - most % hardware.hosts)


def _with_chunks(config: Config, task: Task, hardware: Hardware) -> Config:
    batch, replicas = Shape.of(vars(config)).tokens, config.replicas or 1
    steps = hardware.chunk_steps.get(str(config.loss), CHUNK_STEPS)
    steps = hardware.chunk_steps.get(f"{config.loss} {config.optimizer}", steps)
    if replicas > 1:  # a chunk ends in a merge of all the rows, which few replicas can put off
        steps = max(steps, max(1024, 32 * task.model.size // batch) // replicas)
    if task.model.subwords:  # a chunk ends in a spill, whose work grows with the vocabulary
        often = task.length * config.epochs // LEAST_SPILLS // replicas // batch
        steps = min(often, max(steps, 64 * task.model.size // replicas // batch))
    size = config.chunk_size or max(batch, min(2**25, batch * steps))
    steps = task.tokens // batch // replicas // -(-task.length // (size * replicas))
    stride = min(hardware.longest_stride, power_of_two(steps / 20))  # it adds under 3% of steps
    config = config.filled(chunk_size=size, stride=stride)
    if replicas == 1:
        return config
    apart = min(256 // replicas**2, task.tokens * config.epochs / batch / replicas / RUN_MERGES)
    merges = power_of_two(steps / max(8, stride, apart))
    return config.filled(merges=merges, caution=float(np.clip(replicas + 1, 4, 10)))


def _with_sgd(config: Config, task: Task, hardware: Hardware) -> Config:
    shape = Shape.of(vars(config))
    lean = config.loss == "ns" and hardware.lean.suits(shape.tokens, shape.time)
    rate, decay = (float(f"{x:.2g}") for x in _rate_and_decay(config, task))
    clip = hardware.lean.clip if lean else "length"
    return config.filled(learning_rate=rate, weight_decay=decay, clip=clip)


def _boldness(task: Task) -> float:
    """A small corpus needs steps up to this many times as large, to get anywhere."""
    return np.clip((LARGE_CORPUS / task.tokens) ** 0.5, 1, 8)


def _rate_and_decay(config: Config, task: Task) -> tuple[float, float]:
    """SGD's. The fewer times a typical word is seen, the larger its steps must be."""
    seen, telling = (
        np.median(task.kept) * config.epochs,
        np.minimum(task.kept / task.tokens, FILLER),
    )
    context, bold = max(1, context_of(config, task) * telling.sum()), _boldness(task)
    decay = 0.0004 * (bold - 1) * context  # or a small corpus is learnt by heart
    # Far words tell less, so a wide context needs more learning in all.
    need = np.clip((context_of(config, task) / (0.75 * WIDE_CONTEXT)) ** 2, 1, bold)
    if not task.pairwise:
        highest = 0.07 if config.loss == "hs" else 0.1
        # A word moves once for each word that it helps to predict.
        sparse = np.clip(5 / context, 1, bold) if task.windows else 1
        return min(highest, sparse * max(0.025, 18 * need / seen)), (0.01 + decay) * task.windows

    # One step sums over a word's whole context.
    lowest, highest = min(0.1 * need / context, 0.025 * bold), 0.25 * bold / context
    rate = np.clip(40 * need / (seen * context), lowest, highest)
    # Text that is seldom repeated bears larger steps, unless they are large already.
    rate = max(rate, min(0.05, rate * (5 / config.epochs) ** 0.5))
    # A large batch with few negatives is noisy. Larger steps with decay make up for that.
    shape, few = Shape.of(vars(config)), (config.loss, config.noise_from) == ("ns", "position")
    halvings = np.log2([FULL_GROUP / shape.strips, shape.tokens / USUAL_BATCH["ns"]])
    scarce = few * np.clip(halvings, 0, 1).prod()
    return min(0.1, (1 + 0.4 * scarce) * rate), decay + 0.04 * scarce
