"""Draws accuracy against time, from the JSON files that `experiments.benchmark --out` writes.

python -m experiments.chart words.json subwords.json --out=docs/images/peers.png
"""

import json
from collections.abc import Sequence
from pathlib import Path

from absl import app, flags
from matplotlib.figure import Figure

from experiments.study import Row

OUT = flags.DEFINE_string("out", "peers.png", "the picture to write")
NAMES = {"skipgram": "skip-gram", "cbow": "CBOW", "fasttext": "fastText"}


def chart(rows: list[Row]) -> Figure:
    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for row in sorted(rows, key=lambda row: row["process s"]):
        trainer, model = (NAMES.get(row[key], row[key]) for key in ("trainer", "model"))
        label = f"{trainer} {model}" + ", subwords" * (row["typos %"] is not None)
        point, ours = (row["process s"], row["analogies %"]), trainer == "w2v_jax"
        axes.plot(*point, "o", color="tab:blue" if ours else "tab:gray")
        rise = 7 if row["model"] == "cbow" else -14
        axes.annotate(label, point, (0, rise), textcoords="offset points", ha="center", size=9)
    axes.set(xscale="log", xlabel="seconds from text to saved vectors", ylabel="analogies, %")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.3, 0.2)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main(argv: Sequence[str]) -> None:
    chart([row for name in argv[1:] for row in json.loads(Path(name).read_text())]).savefig(
        OUT.value
    )


if __name__ == "__main__":
    app.run(main)
