"""`train`: from a source and settings to a trained model, starting or resuming a run."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any, NamedTuple

import jax.experimental

from w2v_jax import loading, runs, scoring
from w2v_jax.config import Config, overridden
from w2v_jax.data import corpus as corpora
from w2v_jax.data import lexicon
from w2v_jax.data.batches import Shape
from w2v_jax.data.corpus import Corpus
from w2v_jax.data.datasets import Dataset, Stream
from w2v_jax.data.sources import Source
from w2v_jax.errors import UserError
from w2v_jax.models.base import Counted, Model
from w2v_jax.models.settings import configured
from w2v_jax.runs import Run
from w2v_jax.training import (
    assembly,
    census,
    checkpoints,
    finetuning,
    hardware,
    identity,
    loop,
    memory,
    recipe,
)
from w2v_jax.training import request as requests
from w2v_jax.training.behaviour import Behaviour
from w2v_jax.training.devices import Devices, make_cores_devices
from w2v_jax.training.hosts import Hosts
from w2v_jax.training.progress import Progress, say
from w2v_jax.training.request import Request
from w2v_jax.training.seats import Seat
from w2v_jax.training.task import Task
from w2v_jax.training.tensorboard import TensorBoard
from w2v_jax.training.trainer import Trainer
from w2v_jax.vectors.vectors import Vectors

_JAX: Any = jax if hasattr(jax, "enable_x64") else jax.experimental  # as in JAX 0.7


def train(
    corpus: Source | Corpus,
    workdir: loading.Name | None = None,
    config: Config | None = None,
    *,
    valid: Source | Corpus | None = None,
    init_from: loading.Name | Vectors | None = None,
    callbacks: Sequence[loop.Callback] = (),
    **settings: Any,
) -> Any:
    """Trains a model and returns its `Vectors`; if it has none, a `LanguageModel`.

    `settings` are the flags of `w2v train`, and override those of `config`. Besides the flags'
    values, `model` takes a class or an instance, `optimizer` an optax transformation, and
    `learning_rate` a schedule. With a `workdir`, a folder or an fsspec URL, the run is stored
    there, and the same call again resumes it.
    """
    if isinstance(workdir, Config):
        raise UserError("the second argument is the workdir; pass the Config as config=")
    settings = overridden(config, settings)
    settings |= {} if init_from is None else {"init_from": init_from}
    return perform(Job(corpus, workdir, settings, valid), callbacks)


class Job(NamedTuple):
    """The arguments of one call of `train`."""

    corpus: Source | Corpus
    workdir: loading.Name | None
    settings: dict[str, Any]
    valid: Source | Corpus | None = None


def perform(job: Job, callbacks: Sequence[loop.Callback] = (), seat: Seat | None = None) -> Any:
    """With a `seat`, the run takes its steps beside those of others."""
    corpus, workdir, settings, valid = job
    make_cores_devices()
    with Hosts() as hosts:
        run = None if workdir is None else Run(workdir)
        request, start = requested(settings, run=run)
        counted = isinstance(request.model, Counted)
        if callable(callbacks) or (callbacks and counted):
            raise UserError("callbacks takes a list of functions, for a model that takes steps")
        if request.config.tensorboard:
            if counted or run is None:
                raise UserError("--tensorboard needs a --workdir, and a model that takes steps")
            callbacks = [*callbacks, TensorBoard()]
        hosts.require_same(bool(callbacks), "callbacks or --tensorboard", "give it to all of them")
        hosts.require_same_devices(request.config.devices)
        with hosts.sharing(run), _JAX.enable_x64(False):
            launch = Launch(request, corpus, valid, start, run, hosts)
            return launch.count() if counted else launch.descend(callbacks, seat)


def requested(
    settings: dict[str, Any],
    load: Callable[[Any], Vectors] = loading.load_vectors,
    run: Run | None = None,
) -> tuple[Request, Vectors | None]:
    """What the settings ask for, and the vectors to start from, which decide some of them."""
    if (init_from := settings.get("init_from")) is None:
        return requests.read(settings), None
    start = load(init_from)
    # A stored run continues with the settings that it inherited when it began.
    base_settings = run.settings if run and run.begun else start.settings or {}
    settings = finetuning.inherit_settings(settings, start, base_settings)
    settings["init_from"] = repr(start) if init_from is start else init_from
    return requests.read(settings), start


class Launch:
    """One process's part in a run."""

    def __init__(
        self,
        request: Request,
        corpus: Source | Corpus,
        valid: Source | Corpus | None,
        start: Vectors | None,
        run: Run | None,
        hosts: Hosts,
    ) -> None:
        """Reads the text, and checks it against the run that is resumed."""
        self.request, self.start, self.run, self.hosts = request, start, run, hosts
        self.output = run if hosts.leader else None
        self.shown = hosts.leader and request.config.progress
        self.resumed = run if hosts.gather(bool(self.output and self.output.begun))[0] else None
        config = identity.resumed_config(self.resumed, request) if self.resumed else request.config

        known = self.resumed.record["corpus"]["fingerprint"] if self.resumed else None
        self.corpus = corpora.read(corpus, known=known, **config.reading())
        config = config.filled(tokenizer=self.corpus.tokenizer, separator=self.corpus.separator)
        self.record = {"given": vars(request.given), **identity.inputs(self.corpus, start)}
        if self.resumed:
            identity.check_inputs(self.resumed, self.record)
        self.valid = None
        if valid is not None:
            self.valid = corpora.read(valid, **config.reading())
            self.record["valid"] = self.valid.fingerprint

        self.marks, old = request.model.reads != "windows", [] if start is None else start.words
        words = lexicon.choose(self.corpus, config.min_count, config.max_vocab, self.marks, old)
        if not self.resumed:
            lexicon.check_kept(self.corpus, words, config.min_count)
        for name, text in ("the corpus", self.corpus), ("--valid", self.valid):
            if text and not self.marks:
                lexicon.check_pairs(text, words, name)
        self.config, self.vocabulary = config, finetuning.add_prior_counts(words, start)

    def count(self) -> Any:
        """Fits a model that needs no gradients."""
        if self.resumed and self.resumed.finished:
            return self._stored(self.resumed)
        data = Stream(
            self.vocabulary, self.corpus.tokenizer, Shape(1, 1, 1), None, self.corpus.separator
        )
        model: Any = self.request.model.build(data)
        began, rows = time.perf_counter(), lexicon.word_rows(data.vocabulary, self.corpus, True)
        weights = model.fit(rows[self.corpus.ids], end=rows[-1])
        floats = [array for array in weights.values() if array.dtype.kind == "f"]
        summary = self._begin(model, data, memory.parameters(floats), "the host")
        summary["seconds"] = time.perf_counter() - began
        result: Any = scoring.scorer(model, data, weights)
        if self.valid:
            say(f"held-out perplexity {result.perplexity(self.valid)['value']:,.1f}", self.shown)
        if self.output:
            self.output.finish({runs.NGRAMS: weights}, summary)
        return result

    def plan(self) -> tuple[Task, Model, Dataset]:
        """Settles `config`, for a model that takes steps."""
        request, words = self.request, self.vocabulary
        task = Task.of(request.model, self.corpus, words.counts, self.config.sample)
        task = task._replace(centered_start=finetuning.is_centered(self.start))
        is_averaged = bool(self.resumed and self.resumed.record["assumes_mean_line_length"])
        self.record["assumes_mean_line_length"] = is_averaged
        task = task.average_line_lengths() if is_averaged else task
        config = recipe.resolve(self.config, task, hardware.of(Devices(self.config.devices)))
        if not self.resumed:
            recipe.check_window(config, task)
        config = dataclasses.replace(config, learning_rate=None) if request.schedule else config
        self.hosts.require_same(config.replicas, "their default replicas", "give --replicas")
        self.config, model = config, configured(request.model, vars(config))
        data = assembly.dataset(config, model, self.corpus, words, parts=config.replicas or 1)
        return task, model.build(data), data

    def descend(self, callbacks: Sequence[loop.Callback], seat: Seat | None) -> Any:
        """Trains such a model."""
        task, model, data = self.plan()
        request, config, words = self.request, self.config, self.vocabulary
        behaviour = Behaviour(model, data, request.optimizer, request.schedule)
        self.record["behaviour"] = behaviour.values() if self.run else {}
        # `data.steps` is an estimate, and subsampling varies by less than this factor.
        max_steps = 2 * data.steps * config.epochs
        step_values = behaviour.compute_step_values(max_steps) if self.run else None
        if self.resumed:
            identity.check_behaviour(self.resumed, self.record["behaviour"])
            if step_values is not None and self.resumed.store.has(runs.STEP_VALUES):
                name = "learning_rate" if request.schedule else "optimizer"
                identity.check_step_values(self.resumed, name, step_values)
            if self.hosts.gather(self.resumed.finished)[0]:
                return self._stored(self.resumed)

        optimizer = request.optimizer or assembly.optimizer(config, model, data, request.schedule)
        if self.start is not None:
            anchor = math.inf if config.freeze else config.anchor or 0
            tables = finetuning.get_carried_tables(self.start, model)
            tables = self.resumed.record["anchored_tables"] if self.resumed else tables
            self.record["anchored_tables"] = tables
            optimizer = finetuning.anchored(optimizer, self.start, data.counts, anchor, tables)
        trainer = assembly.trainer(config, task, model, optimizer, data, behaviour.code, seat)
        size = memory.parameters(trainer.abstract.weights)
        summary = self._begin(model, data, size, str(trainer.devices))
        if self.output and step_values is not None and not self.output.store.has(runs.STEP_VALUES):
            self.output.write_array(runs.STEP_VALUES, step_values)
        say(f"about {data.steps * config.epochs:,} steps", self.shown)
        if idle := assembly.idle_cores(config, task, data):
            say(idle, self.shown)

        position, perplexity = self._restore(trainer), self.marks and model.output.normalised
        used = self._used(model)
        progress = Progress(
            data, config.epochs, position, self.output, self.shown, perplexity, used
        )
        keep, leader = config.keep_checkpoints, bool(self.output)
        writer = checkpoints.Writer(self.run, keep, leader) if self.run else None
        valid = assembly.dataset(config, model, self.valid, words) if self.valid else None
        self.hosts.ready()
        seconds, signals = config.checkpoint_seconds, seat.signals if seat else None
        state = loop.fit(trainer, progress, writer, seconds, valid, callbacks, signals)

        step, _, tokens, seconds, *_ = progress.position
        say(f"trained {tokens:,} tokens in {step:,} steps and {seconds:,.1f} s", self.shown)
        summary |= {"step": step, "tokens_trained": tokens, "seconds": seconds}
        summary["words_per_second"] = self.corpus.tokens * config.epochs / seconds
        del trainer  # making the result takes memory too
        result: Any
        if model.has_vectors:
            result = model.vectors(state.weights, data)
            result.settings = runs.get_result_settings(request.settings(config))
            arrays = runs.arrays_of(result)
        else:
            result, arrays = scoring.scorer(model, data, state.weights), {}
        if self.output and progress.finished:
            self.output.finish(arrays, summary)
        return result

    def _stored(self, run: Run) -> Any:
        say(f"{run} has already finished", self.shown)
        return loading.load(run.path)

    def _restore(self, trainer: Trainer) -> checkpoints.Position:
        """Puts the newest whole checkpoint on the devices, or else a new state."""
        found = self.run and checkpoints.newest(
            self.run, trainer.abstract, bool(self.output), lambda text: say(text, self.shown)
        )
        state, position = found or (trainer.initial(self.config.seed), checkpoints.Position())
        if not found and self.start is not None:
            words, frozen = self.vocabulary.words, self.config.freeze
            state = finetuning.seeded(state, self.start, trainer.model, words, frozen)
        self.hosts.require_same(position.step, "the newest checkpoint", "check their disks")
        trainer.put(state)
        if found:
            say(f"resuming from step {position.step:,}", self.shown)
        if self.output:
            self.output.rewind(position.step)
        return position

    def _used(self, model: Model) -> dict[str, Any]:
        """The settings that decide this model's result."""
        settings, unused = self.request.settings(self.config), recipe.unused(model)
        used = {
            n: value for n, value in runs.get_result_settings(settings).items() if n not in unused
        }
        return used | {"tokenizer": self.config.tokenizer}

    def _begin(self, model: Model, data: Stream, parameters: int, devices: str) -> dict[str, Any]:
        """Stores and shows what is about to be trained, and returns the figures."""
        settings = self.request.settings(self.config)
        if self.output:
            libraries = ("jax", "jaxlib", "optax", "numpy")
            record = {"settings": settings, "devices": devices, **self.record}
            record["versions"] = {name: metadata.version(name) for name in libraries}
            self.output.begin(
                record, data.vocabulary.words, data.counts, data.vocabulary.prior_counts
            )

        summary = census.take(self.config, self.corpus, data, parameters, model.cost())
        used = self._used(model)
        say(f"{census.describe(used, summary, self.marks)}, on {devices}", self.shown)
        if ignored := self.request.ignored:
            say(f"{self.config.model} does not use --{', --'.join(ignored)}", self.shown)
        return summary
