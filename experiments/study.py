"""What every experiment shares: its flags, its folder of runs, and its JSON and plot.

An experiment NAME takes the flags of `w2v train` besides its own. It reads configs/NAME.flags
first, so that the command line overrides them.
"""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags, logging
from matplotlib.figure import Figure

import w2v_jax as w2v
from w2v_jax.analysis.evaluation import analogies
from w2v_jax.cli.train import define_settings, settings_of
from w2v_jax.data.corpus import read

CONFIGS = Path(__file__).parent / "configs"
FLAGS = flags.FLAGS
QUICK_TOKENS, QUICK = 60_000, {"dim": 8, "hidden": 8, "epochs": 1, "max_vocab": 1500}

Row = dict[str, Any]


class Study:
    def __init__(self, name: str) -> None:
        self.name, self.folder = name, Path(FLAGS.out, f"{name}-quick" if FLAGS.quick else name)
        self.corpus = read(FLAGS.corpus, tokenizer=FLAGS.tokenizer, encoding=FLAGS.encoding)
        if FLAGS.quick:
            self.corpus = self.corpus.head(QUICK_TOKENS)

    def grid(self, values: Sequence[Any]) -> Sequence[Any]:
        return values[:2] if FLAGS.quick else values

    def head(self, share: float) -> Row:
        """The variant that trains on the first `share` of the corpus."""
        return {"corpus": self.corpus.head(round(share * self.corpus.tokens))}

    def preset(self, name: str | None) -> Row:
        """The variant that a flag file describes. Flags on the command line override it."""
        values = flags.FlagValues()
        define_settings(values)
        values(["", *([f"--flagfile={CONFIGS / name}.flags"] if name else [])])
        return {n: value for n, value in settings_of(values).items() if not FLAGS[n].present}

    def sweep(self, variants: dict[str, Row] | None = None, **grid: Any) -> list[Path]:
        """The runs' folders, in order. Each experiment scores them in its own way."""
        settings = settings_of(FLAGS)
        if FLAGS.quick:
            settings |= QUICK
            variants = variants and {name: _without(v, QUICK) for name, v in variants.items()}
        result = w2v.sweep(
            self.corpus, self.folder / "runs", variants=variants, score=_no_score, **settings | grid
        )
        for run in result.runs:
            if run.seconds is None:
                raise w2v.UserError(f"{run.path} diverged; give a lower --learning_rate")
        return [Path(run.path) for run in result.runs]

    def report(self, rows: list[Row], figure: Figure) -> None:
        """Prints the rows as a Markdown table, and stores them and the figure."""
        (self.folder / "results.json").write_text(json.dumps(rows, indent=2) + "\n")
        figure.savefig(self.folder / "plot.png", dpi=110)
        print(table(rows))


def _without(settings: Row, others: Row) -> Row:
    return {name: value for name, value in settings.items() if name not in others}


def _no_score(model: Any) -> Row:
    return {}


def table(rows: list[Row]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.3f}" if abs(value) < 1 else f"{value:,.1f}"
        return f"{value:,}" if isinstance(value, int) else str("" if value is None else value)

    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([cell(row.get(n)) for n in names] for row in rows)]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


def scored(runs: dict[Path, Row]) -> list[Row]:
    """The rows with each run's cost, and its accuracy in % on the questions that all can answer."""
    questions = analogies.read_questions()
    covered, correct = zip(*(analogies.answer(w2v.load(r), questions) for r in runs), strict=True)
    asked, syntactic = (
        np.all(covered, 0),
        np.array([q.section.startswith("gram") for q in questions]),
    )
    kinds = {"semantic": asked & ~syntactic, "syntactic": asked & syntactic, "total": asked}
    rows = []
    for (run, row), right in zip(runs.items(), correct, strict=True):
        scores = {k: 100 * float(right[of].mean()) if of.any() else None for k, of in kinds.items()}
        summary = w2v.Run(run).summary()
        costs = {"words": summary["tokens_read"], "seconds": summary["seconds"]}
        rows.append(row | scores | {"questions": int(asked.sum())} | costs)
    return rows


def lines(rows: list[Row], x: str, ys: Sequence[str], by: str | None = None) -> Figure:
    """A panel for each of `ys` against `x`, with a line for each value of `by`."""
    figure = Figure((5 * len(ys), 3.6), layout="constrained")
    for axes, y in zip(figure.subplots(1, len(ys), squeeze=False)[0], ys, strict=True):
        for value in dict.fromkeys(row.get(str(by)) for row in rows):
            points = [(row[x], row[y]) for row in rows if row.get(str(by)) == value]
            axes.plot(*zip(*points, strict=True), "o-", label=_label(value))
        axes.set(xlabel=x, ylabel=_title(y), xticks=sorted({row[x] for row in rows}))
        axes.grid(color="0.92")
        if by:
            axes.legend(title=by, fontsize="small")
    return figure


def bars(rows: list[Row], label: str, xs: Sequence[str]) -> Figure:
    """A panel for each of `xs`, with a bar for each row."""
    figure = Figure((1.8 + 3 * len(xs), 1.2 + 0.4 * len(rows)), layout="constrained")
    for axes, x in zip(figure.subplots(1, len(xs), sharey=True, squeeze=False)[0], xs, strict=True):
        drawn = axes.barh([row[label] for row in rows[::-1]], [row[x] or 0 for row in rows[::-1]])
        axes.bar_label(drawn, fmt="%.1f", padding=2)
        axes.margins(x=0.2)
        axes.set_xlabel(_title(x))
    return figure


def _title(name: str) -> str:
    return f"{name} accuracy (%)" if name in ("semantic", "syntactic", "total") else name


def _label(value: Any) -> str:
    return f"{value / 1e6:.1f}M" if isinstance(value, int) and value > 1e5 else str(value)


def launch(script: str, experiment: Callable[[Study], None]) -> None:
    name = Path(script).stem
    flags.DEFINE_string("corpus", None, "the text to train on", required=True)
    flags.DEFINE_string("out", "runs", "the folder that gets the experiment's own")
    flags.DEFINE_bool("quick", False, "only see that it works: tiny models on little text")
    define_settings(FLAGS)

    def main(argv: Sequence[str]) -> None:
        if len(argv) > 1:
            raise app.UsageError(f"unexpected argument {argv[1]!r}")
        logging.set_verbosity(logging.WARNING)
        try:
            experiment(Study(name))
        except w2v.UserError as error:
            sys.exit(f"{name}: {error}")

    app.run(main, [sys.argv[0], f"--flagfile={CONFIGS / name}.flags", *sys.argv[1:]])
