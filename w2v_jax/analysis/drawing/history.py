"""A run's curves over its epochs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2v_jax.runs import Run

HELD_OUT = "held-out loss"
LOSSES = {"training loss": "loss", HELD_OUT: "valid_loss"}
ACCURACY = "analogy accuracy (%)"
_POINTS = 400
_CHECKPOINTS = 10  # Scoring one takes far longer than drawing it.


class Curve(NamedTuple):
    epochs: list[float]
    values: list[float]


def history(run: Run, accuracy: Callable[[int], float | None] | None = None) -> dict[str, Curve]:
    """The curves that a run has, by title. `accuracy` scores the checkpoint of a step."""
    metrics = run.metrics()
    curves = {
        title: _thinned([(row["epoch"], row[key]) for row in metrics if row.get(key) is not None])
        for title, key in LOSSES.items()
    }
    if accuracy and metrics:
        steps = run.steps()
        stride = max(math.ceil(len(steps) / _CHECKPOINTS), 1)
        steps = sorted(steps[::-stride])  # counted from the last, so that it is among them
        known_steps, known_epochs = zip(*((m["step"], m["epoch"]) for m in metrics), strict=True)
        epochs = np.interp(steps, [0, *known_steps], [0, *known_epochs])
        points = zip(epochs, map(accuracy, steps), strict=True)
        curves[ACCURACY] = _thinned([(x, 100 * y) for x, y in points if y is not None])
    return {title: curve for title, curve in curves.items() if curve.values}


def _thinned(points: list[tuple[float, float]]) -> Curve:
    """A long curve as the means of its stretches."""
    if not points:
        return Curve([], [])
    stretches = np.array_split(points, min(len(points), _POINTS))
    return Curve(*np.transpose([stretch.mean(axis=0) for stretch in stretches]).tolist())
