"""A sweep's runs, and the table that sums them up."""

import csv
import dataclasses
import io
import logging
import statistics
from pathlib import Path
from typing import Any, Literal, NamedTuple

from w2v_jax.analysis.terminal import aligned
from w2v_jax.errors import UserError
from w2v_jax.studies.grid import SEED
from w2v_jax.vectors.delimited import escape_formula

Row = dict[str, Any]

FIXED_COLUMNS = ("runs", "diverged", "seconds")


class ScoreKey(NamedTuple):
    """Identifies a score until `build_sweep` gives it a column, since names may collide."""

    name: str
    source: Literal["test", "similarity", "user"]
    is_coverage: bool = False


@dataclasses.dataclass(frozen=True)
class Trial:
    """One run."""

    settings: dict[str, Any]
    """The settings that vary in the sweep, and the seed."""
    path: Path | str
    scores: dict[Any, float | None]
    """By column name; by `ScoreKey` in the input of `build_sweep`."""
    seconds: float | None
    """The time spent training, or None if the run diverged."""


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep:
    runs: list[Trial]

    @property
    def scores(self) -> list[str]:
        """The names of the scores that at least one run has."""
        found = (name for run in self.runs for name, x in run.scores.items() if x is not None)
        return list(dict.fromkeys(found))

    @property
    def rows(self) -> list[Row]:
        """For each choice of settings: the mean and sample standard deviation over its seeds."""
        groups: dict[tuple, list[Trial]] = {}
        for run in self.runs:
            choice = tuple((name, value) for name, value in run.settings.items() if name != SEED)
            groups.setdefault(choice, []).append(run)
        rows, scores = [], self.scores
        for settings, runs in groups.items():
            seconds = [run.seconds for run in runs if run.seconds is not None]
            row: Row = dict(settings) | {"runs": len(seconds), "diverged": len(runs) - len(seconds)}
            for name in scores:
                values = [x for run in runs if (x := run.scores.get(name)) is not None]
                row[name] = statistics.fmean(values) if values else None
                row[f"{name}_sd"] = statistics.stdev(values) if len(values) > 1 else None
            rows.append(row | {"seconds": statistics.fmean(seconds) if seconds else None})
        return rows

    def to_csv(self) -> str:
        rows, text = self.rows, io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [escape_formula(cell) if isinstance(cell, str) else cell for cell in cells]
            for cells in [list(rows[0]), *(list(row.values()) for row in rows)]
        )
        return text.getvalue()

    def to_pandas(self) -> Any:
        try:
            import pandas
        except ImportError:
            raise UserError("a DataFrame needs pandas; pip install pandas") from None
        return pandas.DataFrame(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """What `w2v sweep --json` prints."""
        return {"rows": self.rows, "runs": [vars(r) | {"path": str(r.path)} for r in self.runs]}

    def __repr__(self) -> str:
        rows, scores = self.rows, self.scores
        plain = [name for name in self.runs[0].settings if name != SEED] + ["runs"]
        if any(row["diverged"] for row in rows):
            plain.append("diverged")
        lines = [
            [
                *("default" if row[name] is None else str(row[name]) for name in plain),
                *(_spread(row[name], row[f"{name}_sd"]) for name in scores),
                "" if row["seconds"] is None else f"{row['seconds']:,.1f}",
            ]
            for row in rows
        ]
        return "\n".join(aligned([[*plain, *scores, "seconds"], *lines], right=True))


def build_sweep(trials: list[Trial]) -> Sweep:
    """Returns the `Sweep` of `trials`, with a distinct column for each setting and score."""
    setting_columns = {
        name: f"setting_{name}" if name in FIXED_COLUMNS else name for name in trials[0].settings
    }
    keys = list(dict.fromkeys(key for trial in trials for key in trial.scores))
    used_columns = {*FIXED_COLUMNS, *setting_columns.values()} - {SEED}
    score_columns = _assign_score_columns(keys, used_columns)
    return Sweep(
        [
            dataclasses.replace(
                trial,
                settings={setting_columns[name]: value for name, value in trial.settings.items()},
                scores={score_columns[key]: value for key, value in trial.scores.items()},
            )
            for trial in trials
        ]
    )


def _assign_score_columns(keys: list[ScoreKey], used_columns: set[str]) -> dict[ScoreKey, str]:
    """Maps `keys` to column names, prefixing `score_` until NAME and NAME_sd are both unused."""
    names = {key: f"{key.name}_coverage" if key.is_coverage else key.name for key in keys}
    columns = {}
    for key in sorted(keys, key=lambda key: key.source == "user"):  # built-in tests take priority
        column = name = names[key]
        while {column, f"{column}_sd"} & used_columns or (
            column != name and column in names.values()
        ):
            column = f"score_{column}"
        if column != name:
            logging.getLogger(__name__).warning(
                "the score %r collides with another column, and is reported as %r", name, column
            )
        columns[key] = column
        used_columns = used_columns | {column, f"{column}_sd"}
    return columns


def _spread(mean: float | None, sd: float | None) -> str:
    style = ",.3f" if abs(mean or 0) < 10 else ",.1f"
    return " ± ".join(format(x, style) for x in (mean, sd) if x is not None)
