"""`sweep`: trains a grid of settings and seeds, and scores every run."""

import dataclasses
import functools
import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from w2v_jax import destinations, files, folders, stores
from w2v_jax.analysis.evaluation import completion as completion_test
from w2v_jax.analysis.evaluation.evaluate import evaluate
from w2v_jax.analysis.evaluation.testsets import File
from w2v_jax.cgroups import CORES
from w2v_jax.config import Config, overridden
from w2v_jax.data.corpus import Corpus, read
from w2v_jax.data.sources import Source
from w2v_jax.errors import UserError
from w2v_jax.launch import Job, requested
from w2v_jax.loading import Name, load_vectors
from w2v_jax.runs import Run
from w2v_jax.studies import grid, series
from w2v_jax.studies.results import ScoreKey, Sweep, Trial, build_sweep
from w2v_jax.studies.waves import train_all
from w2v_jax.training.devices import make_cores_devices
from w2v_jax.training.loop import Diverged
from w2v_jax.training.progress import say
from w2v_jax.training.request import Request
from w2v_jax.vectors.vectors import Vectors

FORMAT = 1
LOW_COVERAGE = 0.05


Scores = dict[ScoreKey, float | None]


def sweep(
    corpus: Source | Corpus,
    workdir: Name,
    config: Config | None = None,
    *,
    variants: Mapping[str, dict[str, Any]] | None = None,
    valid: Source | Corpus | None = None,
    score: Callable[[Any], Mapping[str, float | None]] | None = None,
    analogies: File | None = None,
    similarity: File | Sequence[File] | None = None,
    completion: Sequence[File] | None = None,
    perplexity: Source | Corpus | None = None,
    **settings: Any,
) -> Sweep:
    """Trains a run in `workdir` for each combination of values, unless it has finished.

    `settings` are those of `train`. A list or a range gives several values, and a dictionary gives
    them with labels. `variants` are named sets of settings, which may include a `corpus`.

    The runs take the tests of `evaluate`, and `score` may add scores by name, given what `train`
    returns. If nothing is asked for, word vectors take the bundled tests.
    """
    make_cores_devices()
    if jax.process_count() > 1:
        raise UserError("a sweep uses one host; give each its own part of the grid and --workdir")
    points = grid.points(overridden(config, settings), variants)
    given = [series.DEFAULTS | point.settings for point in points]
    sources = [own.pop("corpus", corpus) for own in given]
    asked = _requests(given)
    store, texts = stores.at(workdir), _Texts()
    tests = {"analogies": analogies, "similarity": similarity, "completion": completion}
    _check_tests(**tests)

    with store.claimed(folders.SWEEP):
        jobs, offered = [], []
        for point, source, own, request in zip(points, sources, given, asked, strict=True):
            text = texts.read(source, request.config.reading())
            reading = request.config.reading() | {"tokenizer": text.tokenizer}
            jobs.append(Job(text, store.place(point.name), own, texts.read(valid, reading)))
            offered.append(tests | {"perplexity": texts.read(perplexity, reading)})
        suited = _suited(offered, [request.model for request in asked], bundled=score is None)
        if not store.has(folders.SWEEP.mark):
            store.write(folders.SWEEP.mark, files.as_json({"format": FORMAT}))
        trials = _trials(points, jobs, [functools.partial(_scores, t, score) for t in suited])
        result = build_sweep(_without_idle_coverage(trials))
        table_path = store.place(folders.TABLE)
        if destinations.is_read_only(store.root) or destinations.is_read_only(table_path):
            logging.getLogger(__name__).warning("%s is read-only and was not updated", table_path)
        else:
            store.write(folders.TABLE, result.to_csv().encode())
    return result


def _requests(given: list[dict[str, Any]]) -> list[Request]:
    """Any mistake in the settings is found here, before the text is read."""
    load = functools.cache(load_vectors)
    return [requested(settings, load)[0] for settings in given]


def _check_tests(analogies: Any, similarity: Any, completion: Any) -> None:
    """Reads the tests' files, so that a mistake in one is found before anything is trained."""
    if analogies is not None or similarity:
        evaluate(Vectors(["word"], np.ones((1, 1))), analogies=analogies, similarity=similarity)
    if completion:
        completion_test.read(*completion)


class _Texts:
    """Reads each source once for each way of reading it."""

    def __init__(self) -> None:
        self._read: dict[Any, Corpus] = {}

    def read(self, source: Any, reading: dict[str, Any]) -> Any:
        if source is None:
            return None
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else id(source)
        key = name, *reading.items()
        if key not in self._read:
            self._read[key] = read(source, **reading)
        return self._read[key]


def _suited(tests: list[dict[str, Any]], models: list[Any], bundled: bool) -> list[Any]:
    """For each model, `evaluate`'s arguments for the tests that it can take, or else None.

    With `bundled` and no test named, word vectors get no arguments, which means the bundled tests.
    """
    named = [name for name, test in tests[0].items() if test is not None and test != []]
    suited = []
    for own, model in zip(tests, models, strict=True):
        vectors = model.has_vectors
        able = {"analogies": vectors, "similarity": vectors, "completion": model.scores}
        able["perplexity"] = model.scores == "text"
        chosen = {name: own[name] for name in named if able[name]}
        suited.append(chosen if chosen or (bundled and vectors and not named) else None)
    for name in named:
        if not any(name in (chosen or ()) for chosen in suited):
            raise UserError(f"no model of this sweep can be scored by --{name}; leave it out")
    return suited


def _trials(points: list[grid.Point], jobs: list[Job], judges: list[Callable]) -> list[Trial]:
    """A run is scored while the next ones train."""

    def trial(place: int, outcome: Future) -> Trial:
        labels, run = points[place].labels, Run(str(jobs[place].workdir))
        try:
            model = outcome.result()
        except Diverged:
            say(f"{run} diverged", jobs[place].settings.get("progress", True))
            return Trial(labels, run.path, {}, None)
        return Trial(labels, run.path, judges[place](model), run.summary()["seconds"])

    trials: dict[int, Future] = {}
    waiting: list[Future] = []
    with ThreadPoolExecutor(1) as judge:
        for place, outcome in train_all(jobs):
            if not isinstance(outcome.exception(), Diverged):
                outcome.result()
            # Few models wait in memory, and a score that fails stops the sweep early.
            while waiting and (waiting[0].done() or len(waiting) > CORES):
                waiting.pop(0).result()
            trials[place] = judge.submit(trial, place, outcome)
            waiting.append(trials[place])
    return [trials[place].result() for place in range(len(jobs))]


def _scores(tests: dict[str, Any] | None, score: Callable | None, model: Any) -> Scores:
    """Each test's figure and coverage, and then the user's own scores."""
    results = {} if tests is None else evaluate(model, **tests)
    scores, coverages = {}, {}
    for name in ("analogies", "completion"):
        if tally := results.get(name):
            scores[key := ScoreKey(name, "test")] = tally["accuracy"]
            coverages[key] = tally["coverage"]
    for name, tally in results.get("similarity", {}).items():
        scores[key := ScoreKey(name, "similarity")] = tally["spearman"]
        coverages[key] = tally["coverage"]
    if perplexity := results.get("perplexity"):
        scores[key := ScoreKey("perplexity", "test")] = perplexity["value"]
        coverages[key] = 1 - perplexity["unknown"] / perplexity["tokens"]
    scores |= {key._replace(is_coverage=True): share for key, share in coverages.items()}
    own = score(model) if score else {}
    if not isinstance(own, Mapping):
        raise UserError(
            f"score must return numbers by name, as in {{'purity': 0.9}}, not {own!r:.40}"
        )
    scores |= {ScoreKey(name, "user"): value for name, value in own.items()}
    return {n: float(x) if x is not None and math.isfinite(x) else None for n, x in scores.items()}


def _without_idle_coverage(trials: list[Trial]) -> list[Trial]:
    """Coverage is shown only as a warning, where runs were asked few or different questions."""

    def telling(key: ScoreKey) -> bool:
        shares = {trial.scores[key] for trial in trials if key in trial.scores}
        return len(shares) > 1 or any((share or 0) < LOW_COVERAGE for share in shares)

    keys = {key for trial in trials for key in trial.scores}
    idle = {key for key in keys if key.is_coverage and not telling(key)}
    return [
        dataclasses.replace(t, scores={n: x for n, x in t.scores.items() if n not in idle})
        for t in trials
    ]
