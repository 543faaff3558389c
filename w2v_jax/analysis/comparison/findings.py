"""What a comparison of models found."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from w2v_jax.analysis.comparison import moves
from w2v_jax.analysis.comparison.alignment import Alignment, align
from w2v_jax.analysis.comparison.intervals import Contest
from w2v_jax.analysis.comparison.spaces import Spaces
from w2v_jax.analysis.drawing.history import Curve, history
from w2v_jax.analysis.evaluation.analogies import Question, answer
from w2v_jax.loading import load_vectors
from w2v_jax.runs import Run
from w2v_jax.vectors.vectors import Vectors


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The figures of a comparison, which its tables and its report show."""

    models: Mapping[str, Vectors]
    dim: int  # of the widest model
    settings: dict[str, dict[str, Any]]
    scores: dict[str, Contest]
    relations: dict[str, Contest]
    spaces: list[Spaces]
    most_changed: list[moves.Change]
    alignment: Alignment  # of the last model with the first
    runs: list[str]
    questions: list[Question]  # the analogies that every model can answer
    restrict_vocab: int
    limit: int | None  # how many of each model's words were kept
    input_paths: list[Path]  # the models and test files, which the report must not replace

    @property
    def moved(self) -> list[moves.Change]:
        """Those of `most_changed` whose distance shows in three decimals."""
        return [change for change in self.most_changed if round(change.distance, 3)]

    @functools.cached_property
    def aligned(self) -> dict[str, Vectors]:
        """Copies of the models, all rotated into the first one's space."""
        first = self.alignment.before.vectors
        pairs = ((name, align(first, model, dim=self.dim)) for name, model in self.models.items())
        return {
            name: (pair.before if pair.after.vectors is first else pair.after).rotated()
            for name, pair in pairs
        }

    def histories(self) -> dict[str, dict[str, Curve]]:
        """The loss and accuracy curves of the runs that the models come from."""
        return {
            run: history(
                Run(run), functools.partial(self._accuracy, run) if self.questions else None
            )
            for run in self.runs
        }

    def _accuracy(self, run: str, step: int) -> float:
        """A checkpoint's score on the terms of the comparison, which may already have it."""
        name = f"{run}@{step}"
        if name in self.models:
            return self.scores["analogies"].scores[name].value
        vectors = load_vectors(name, self.limit, fit_ngrams=False)
        _, correct = answer(vectors, self.questions, self.restrict_vocab)
        return float(correct.mean())

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values, ready for JSON."""
        return {
            "models": list(self.models),
            "settings": self.settings,
            "scores": {name: dataclasses.asdict(test) for name, test in self.scores.items()},
            "relations": {name: dataclasses.asdict(test) for name, test in self.relations.items()},
            "spaces": list(map(dataclasses.asdict, self.spaces)),
            "most_changed": list(map(dataclasses.asdict, self.most_changed)),
        }
