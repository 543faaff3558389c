"""Comparing models: their settings, their scores, their spaces, and the words that moved."""

import html
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from w2v_jax import destinations
from w2v_jax.analysis.comparison import contests, moves, report, spaces, tables
from w2v_jax.analysis.comparison.findings import Findings
from w2v_jax.analysis.comparison.lineup import Lineup, load_finite
from w2v_jax.analysis.comparison.pipeline import pipeline
from w2v_jax.analysis.comparison.spaces import Space
from w2v_jax.analysis.evaluation.analogies import RESTRICT_VOCAB, read_questions
from w2v_jax.analysis.evaluation.similarity import BUNDLED, read_pairs
from w2v_jax.analysis.evaluation.testsets import File
from w2v_jax.errors import UserError
from w2v_jax.io import compression
from w2v_jax.kinds import Kind
from w2v_jax.loading import Loadable, locate
from w2v_jax.runs import Run, is_run
from w2v_jax.vectors.vectors import Vectors


class Comparison(Findings):
    """What `compare` found. It prints as tables, and shows its report in a notebook."""

    def save_html(self, path: File, *, overwrite: bool = False) -> None:
        """Writes the report, which works offline.

        An existing file is replaced only if it is such a report, or with `overwrite`.
        """
        path = destinations.file(path, Kind.PAGE, self.input_paths, overwrite=overwrite)
        with compression.open_output(path) as file:
            file.write(report.render(self).encode(errors="backslashreplace"))

    def __repr__(self) -> str:
        return "\n\n".join(map(tables.as_text, tables.tables(self, neighbours=3)))

    def _repr_html_(self) -> str:
        page, style = html.escape(report.render(self)), "width: 100%; height: 800px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def compare(
    *models: Loadable,
    control: Loadable | None = None,
    names: Sequence[str] | None = None,
    top: int = 50,
    analogies: File | None = None,
    similarity: File | None = None,
    restrict_vocab: int = RESTRICT_VOCAB,
    limit: int | None = None,
) -> Comparison:
    """Compares runs, checkpoints, vector files or Vectors; given one run, its checkpoints.

    `most_changed` lists the `top` words that moved from the first model to the last. `control` is
    the first model trained again with another seed; among models of one corpus, it shows how much
    is chance. `analogies` and `similarity` replace the bundled tests, and `limit` keeps only each
    model's first words.
    """
    if len(models) == 1 and isinstance(models[0], list | tuple):
        raise UserError("give each model as an argument of its own, as in compare(*models)")
    if not models:
        raise UserError("there is nothing to compare; give two models or more, or one run")
    if top < 1:
        raise UserError(f"top is {top}; ask for at least one word")
    questions = read_questions(analogies)
    files = BUNDLED if similarity is None else {"similarity": similarity}
    rated = {name: read_pairs(path) for name, path in files.items()}
    sources = _named(models if len(models) > 1 else _checkpoints(*models), names)
    lineup = Lineup(sources, limit)
    labels, controls = list(lineup), []
    if control is not None:
        controls.append(load_finite("the control", control, limit))
    # If one model has no counts, ranks say how rare a word is in all, so that the pairs agree.
    by_rank = any(model.counts is None for model in [*lineup.held.values(), *controls])
    noise = None
    if controls:
        first = Space(labels[0], lineup[labels[0]])
        noise = spaces.aligned(first, Space("the control", controls[0]), by_rank)
        if noise.distances().max() < 1e-6:
            raise UserError(f"the control is the same as {first.name}; train it with another seed")

    exam, shapes = contests.Exam(questions, rated, restrict_vocab), {}

    def examine(space: Space) -> Space:
        exam.sit(space.vectors)
        shapes[space.name] = space.vectors.matrix.shape
        return space

    with pipeline(itertools.starmap(Space, lineup.items()), examine) as series:
        alike, alignment = spaces.along(series, by_rank)
    for model in controls:
        exam.sit(model)
    total, relations, asked = contests.on_analogies(labels, exam)
    scores = {name: contests.on_similarity(labels, exam, name) for name in rated}
    return Comparison(
        models=lineup,
        dim=max(dim for _, dim in shapes.values()),
        settings=_differences(sources, shapes),
        scores={"analogies": total, **scores},
        relations=relations,
        spaces=alike,
        most_changed=moves.most_changed(alignment, noise, top),
        alignment=alignment,
        runs=list(dict.fromkeys(str(run) for run in map(_run_of, sources.values()) if run)),
        questions=asked,
        restrict_vocab=restrict_vocab,
        limit=limit,
        input_paths=resolve_input_paths(*models, control, analogies, similarity),
    )


def resolve_input_paths(*inputs: Loadable | None) -> list[Path]:
    """Returns the absolute paths of those `inputs` that are given by name."""
    names = (name for name in inputs if isinstance(name, str | os.PathLike))
    return [Path(name).expanduser().absolute() for name in names]


def _checkpoints(run: Loadable) -> list[str]:
    if not (isinstance(run, str | os.PathLike) and is_run(run)):
        raise UserError(
            f"{run} is not a run's folder, with checkpoints to compare; give two models or more"
        )
    if len(steps := Run(run).steps()) < 2:
        raise UserError(f"{run} has fewer than two checkpoints; add a model to compare it with")
    return [f"{Run(run)}@{step}" for step in steps]


def _named(models: Sequence[Loadable], names: Sequence[str] | None) -> dict[str, Loadable]:
    """By default a model is named by its path. One without a path of its own gets a number."""
    if names is None:
        given = [os.fspath(m) if isinstance(m, str | os.PathLike) else "model" for m in models]
        names = [
            f"{n} {i}" if n == "model" or given.count(n) > 1 else n for i, n in enumerate(given, 1)
        ]
    if not len(names) == len(set(names)) == len(models):
        raise UserError(f"there are {len(models)} models; give as many names, all different")
    return dict(zip(names, models, strict=True))


def _run_of(model: Loadable) -> Run | None:
    return None if isinstance(model, Vectors) else locate(model)[0]


def _differences(
    sources: dict[str, Loadable], shapes: dict[str, tuple[int, ...]]
) -> dict[str, dict[str, Any]]:
    """Each setting on which the models that state it disagree, with its value for each model."""
    stated: dict[str, dict[str, Any]] = {}
    for name, (words, dim) in shapes.items():
        stated[name] = {"vocabulary": words, "dim": dim}
        if run := _run_of(sources[name]):
            corpus = "{tokens:,} tokens ({fingerprint:.8})".format(**run.record["corpus"])
            stated[name] = {"corpus": corpus, **run.settings, **stated[name]}
    differences = {}
    for setting in dict.fromkeys(itertools.chain(*stated.values())):
        values = [own[setting] for own in stated.values() if setting in own]
        if any(value != values[0] for value in values):
            differences[setting] = {name: own.get(setting) for name, own in stated.items()}
    return differences
