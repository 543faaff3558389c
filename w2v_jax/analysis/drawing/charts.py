"""Sorts runs' curves into charts, so that only losses that measure the same thing share one."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from w2v_jax import config
from w2v_jax.analysis.drawing.history import ACCURACY, HELD_OUT, LOSSES, Curve
from w2v_jax.runs import Run

APART = "Losses that measure different things are drawn apart, and cannot be compared."

# These change how well a loss is minimised, but not what it measures. Any other setting, such as
# one of a user's own model, is taken to change that.
_SAME_LOSS = {
    *config.names("launch"),
    *config.names("run"),
    *("dim", "hidden", "dropout", "position_weights", "center", "add_outputs", "precision"),
    *("noise_from", "score_shift", "path_nodes", "subwords", "min_n", "max_n", "buckets"),
    "output_weight",
} - {"model", "loss", "sample"}


class Chart(NamedTuple):
    title: str
    setting: str
    """What sets it apart from the other charts of its title, if there are any."""
    curves: dict[str, Curve]


def charts(histories: Mapping[str, Mapping[str, Curve]]) -> list[Chart]:
    """`histories` holds each run's curves, under the run's folder."""
    found = []
    for title in (*LOSSES, ACCURACY):
        curves = {run: own[title] for run, own in histories.items() if title in own}
        terms = {run: _terms(Run(run), title) if title in LOSSES else {} for run in curves}
        names = dict.fromkeys(name for own in terms.values() for name in own)
        differing = [n for n in names if len({str(own.get(n)) for own in terms.values()}) > 1]
        groups: dict[str, dict[str, Curve]] = {}
        for run, own in terms.items():
            setting = ", ".join(f"{n}={own[n]}" for n in differing if own.get(n) is not None)
            groups.setdefault(setting, {})[run] = curves[run]
        found += [Chart(title, setting, group) for setting, group in groups.items()]
    return found


def _terms(run: Run, title: str) -> dict[str, Any]:
    """The settings and the facts of a run that decide what its loss measures."""
    settings = config.DEFAULTS | run.settings
    return {
        **{name: value for name, value in settings.items() if name not in _SAME_LOSS},
        "corpus": run.record["corpus"]["fingerprint"][:8],
        "vocabulary": len(run.vocabulary()[0]),
        "valid": (run.record.get("valid") or "unknown")[:8] if title == HELD_OUT else None,
    }
