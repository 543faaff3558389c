"""Opens a MODEL: a run's folder or URL, DIR@STEP for one of its checkpoints, or a vector file."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from w2v_jax import runs
from w2v_jax.destinations import URL, Name
from w2v_jax.errors import UserError
from w2v_jax.io.options import parse_separator
from w2v_jax.runs import Run
from w2v_jax.vectors import reading
from w2v_jax.vectors.ngrams import Hashing
from w2v_jax.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2v_jax.data.datasets import Stream
    from w2v_jax.models.base import Model

Loadable = Name | Vectors


def load(model: Loadable, limit: int | None = None) -> Any:
    """A model's `Vectors`, or the first `limit`; if it has none, a `LanguageModel`."""
    return load_vectors(model, limit) if has_vectors(model) else load_scorer(model)


def has_vectors(model: Any) -> bool:
    """False for a judge of text, and for the run of a model that only counts words."""
    if isinstance(model, Vectors):
        return True
    if not isinstance(model, str | os.PathLike):
        from w2v_jax.scoring import Scorer

        if isinstance(model, Scorer):
            return False
    run, _ = locate(model)
    if run is None or run.store.has(runs.VECTORS):  # no need to import JAX to find out
        return True
    from w2v_jax.models import settings

    return getattr(settings.find(run.settings["model"]), "has_vectors", True)


def load_vectors(model: Loadable, limit: int | None = None, *, fit_ngrams: bool = True) -> Vectors:
    """A model's vectors, or the first `limit`.

    A checkpoint stores no n-grams, so those of a --subwords run are fitted as it is read. A caller
    that asks only about trained words saves that time by turning `fit_ngrams` off.
    """
    if not has_vectors(model):
        raise UserError(f"{model} has no word vectors; score text with `w2v eval --perplexity`")
    if isinstance(model, Vectors):
        return model.first(limit)
    run, step = locate(model)
    if run is None:
        return reading.read(model, limit)
    if step is not None:
        return _checkpoint_vectors(run, step, fit_ngrams).first(limit)
    return _finished(run).vectors().first(limit)


def load_scorer(model: Any) -> Any:
    """A run as a judge of text: a `LanguageModel`, or a `ContextModel`."""
    from w2v_jax import scoring
    from w2v_jax.models.base import Counted

    if isinstance(model, scoring.Scorer):
        return model
    run, step = (None, None) if isinstance(model, Vectors) else locate(model)
    if run is None:
        raise UserError("word vectors alone cannot score text; name the folder of their run")
    data = _stream(run)
    built = _model(run, data)
    if isinstance(built, Counted):
        weights = dict(_finished(run).array(runs.NGRAMS))
    else:
        weights = _weights(run, _finished(run).summary()["step"] if step is None else step)
    return scoring.scorer(built, data, weights)


def locate(model: Name) -> tuple[Run | None, int | None]:
    """The run that a name stands for, if it is not a vector file, and the step if it has one."""
    if not isinstance(model, str | os.PathLike):
        raise UserError(
            f"a model cannot be of the type {type(model).__name__}; give a run's folder, a "
            "vector file, or w2v.Vectors(words, matrix)"
        )
    folder, _, step = os.fspath(model).rpartition("@")
    # A URL that ends in @STEP lies outside the run's prefix, which the credentials may not cover.
    is_checkpoint_url = URL.match(folder) and step.isdecimal() and runs.is_run(folder)
    if not is_checkpoint_url and (whole := Run(model)).store.exists():
        return (whole if whole.begun or not reading.is_table_directory(model) else None), None
    if not folder or "/" in step or Path(model).expanduser().exists() or not runs.is_run(folder):
        return None, None
    run = Run(folder)
    if not step.isdecimal() or int(step) not in run.steps():
        raise UserError(f"{run} has no checkpoint {step!r}; its steps are {run.steps()}")
    return run, int(step)


def _finished(run: Run) -> Run:
    if not run.finished:
        newest = "".join(f", or use {run}@{step}" for step in run.steps()[-1:])
        raise UserError(f"{run} has not finished; run its `w2v train` again to resume{newest}")
    return run


def _weights(run: Run, step: int) -> dict[str, Any]:
    from w2v_jax.training import checkpoints

    return checkpoints.read(run, step)[0]


def _checkpoint_vectors(run: Run, step: int, fit_ngrams: bool) -> Vectors:
    """The base class makes them from the run's settings, unless a user's model has its own way."""
    from w2v_jax.models.base import Model

    stored, data = run.settings, _stream(run)
    if "vectors" in run.record.get("behaviour", {}):
        model = _model(run, data)
    else:
        model = Model().with_output(stored["loss"]).set(stored)
        if not fit_ngrams:
            model = model.replace(subwords=False, **dict.fromkeys(Hashing._fields))
    vectors = model.vectors(_weights(run, step), data)
    vectors.settings = runs.get_result_settings(stored)
    return vectors


def _model(run: Run, data: "Stream") -> "Model":
    """The run's model. If its class is a user's, it must still compute what it did in training."""
    from w2v_jax.models import settings
    from w2v_jax.training import behaviour

    model, then = settings.model_of(run.settings).build(data), run.record.get("behaviour", {})
    if "model" in then:
        now = behaviour.Behaviour(model, data).values()
        if {"model", "vectors"} & {*behaviour.differences(then, now)}:
            name = run.settings["model"]
            raise UserError(f"the class {name} has changed since it trained {run}; undo that")
    return model


def _stream(run: Run) -> "Stream":
    """What a model must know of the run's dataset: its vocabulary and shapes, without the text."""
    from w2v_jax.data.batches import Shape
    from w2v_jax.data.datasets import Stream
    from w2v_jax.data.vocabulary import Vocabulary

    vocabulary, settings = Vocabulary(*run.read_vocabulary()), run.settings
    shape, separator = Shape.of(settings), parse_separator(settings.get("separator"))
    return Stream(vocabulary, settings["tokenizer"], shape, settings["sample"], separator)
