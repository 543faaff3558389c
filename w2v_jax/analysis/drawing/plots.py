"""Word maps, relation arrows and training curves, as matplotlib figures."""

import importlib.util
import itertools
import os
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from w2v_jax.analysis.drawing import charts, projection
from w2v_jax.analysis.drawing.history import Curve, history
from w2v_jax.analysis.evaluation import analogies, testsets
from w2v_jax.destinations import Name
from w2v_jax.errors import UserError
from w2v_jax.loading import Loadable, load_vectors
from w2v_jax.runs import Run, is_run
from w2v_jax.vectors import keys
from w2v_jax.vectors.geometry import unit
from w2v_jax.vectors.keys import Key
from w2v_jax.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2v_jax.analysis.drawing.canvas import Canvas

Relation = str | Iterable[tuple[Key, Key]]

RELATIONS = ("capital-common-countries", "gram3-comparative")
_FREQUENT_WORDS = 100
_ARROWS = 10
_CHARTS_IN_A_ROW = 3


def word_map(
    model: Loadable, words: Key | Iterable[Key] = (), *, neighbours: int = 8, method: str = "pca"
) -> "Canvas":
    """A map of words and their neighbours, a colour for each; with no words, the most frequent."""
    if method not in projection.METHODS:
        raise UserError(f"{method!r} is not a method; choose from {', '.join(projection.METHODS)}")
    if neighbours < 0:
        raise UserError(f"neighbours is {neighbours}; ask for 0 or more")
    require("matplotlib", *["sklearn"] * (method == "tsne"))
    from w2v_jax.analysis.drawing.canvas import Canvas, label

    vectors = load_vectors(model, fit_ngrams=False)
    seeds = list(dict.fromkeys(vectors.words[vectors.row(word)] for word in keys.listed(words)))
    groups = {word: i for i, word in enumerate(seeds)}
    if not seeds:
        groups = dict.fromkeys(vectors.words[:_FREQUENT_WORDS], 0)
    elif neighbours:
        for i, ranking in enumerate(vectors.neighbours(seeds, top=neighbours)):
            groups |= {word: i for word, _ in ranking if word not in groups}
    points = projection.METHODS[method](unit(vectors[groups]))

    width = float(np.clip(np.sqrt(len(points)), 8, 20))
    figure = Canvas(1, width, 0.7 * width)
    sizes = np.where(np.arange(len(points)) < len(seeds), 45, 14)
    colours = [f"C{i}" for i in groups.values()]
    figure.axes[0].scatter(points[:, 0], points[:, 1], sizes, colours, zorder=4)
    figure.freeze()
    label(figure.axes[0], points, list(groups), bold=len(seeds))
    return figure


def relations(model: Loadable, *relations: Relation) -> "Canvas":
    """A panel of arrows for each relation: word pairs, or a section of the analogy test by name."""
    require("matplotlib")
    from w2v_jax.analysis.drawing.canvas import Canvas, arrow, label, set_title

    vectors = load_vectors(model, fit_ngrams=False)
    panels = [_pairs(vectors, relation) for relation in relations or RELATIONS]
    if not relations:  # nobody asked for these, so those that the model lacks are left out
        panels = [pairs for pairs in panels if pairs]
    if not panels or not all(panels):
        raise UserError("the model knows no word pair of a relation; give pairs of its own words")
    figure = Canvas(len(panels), 6, 5)
    labels = []
    for axes, pairs in zip(figure.axes, panels, strict=True):
        words = list(dict.fromkeys(itertools.chain(*pairs)))
        points = projection.pca(unit(vectors[words]))
        at = dict(zip(words, points, strict=True))
        away: dict[str, np.ndarray] = {}
        for a, b in pairs:
            away |= {a: at[a] - at[b], b: at[b] - at[a]}
            arrow(axes, at[a], at[b], colour="0.65", zorder=1)
        colours = ["C0" if word in dict(pairs) else "C1" for word in words]
        axes.scatter(points[:, 0], points[:, 1], s=18, c=colours, zorder=4)
        set_title(axes, " → ".join(pairs[0]))
        labels.append((axes, points, words, np.array([away[word] for word in words])))
    figure.freeze()
    for axes, points, words, directions in labels:
        label(axes, points, words, away=directions)
    return figure


def curves(*runs: Name, accuracy: bool = False) -> "Canvas":
    """The runs' losses over their epochs and, if asked, their checkpoints' analogy accuracy.

    Losses that measure different things get a panel each.
    """
    require("matplotlib")
    from w2v_jax.analysis.drawing.canvas import Canvas, set_title

    histories = {str(run): _history(run, accuracy) for run in runs}
    found = charts.charts(histories)
    if not found:
        raise UserError("there is no curve to draw; give a run that has trained for some steps")
    figure = Canvas(len(found), 5.5, 4, columns=_CHARTS_IN_A_ROW)
    if any(chart.setting for chart in found):
        figure.suptitle(charts.APART, size=10, color="0.35")
    colours = {name: f"C{i}" for i, name in enumerate(histories)}
    lines = {}
    for axes, chart in zip(figure.axes, found, strict=True):
        for name, curve in chart.curves.items():
            marker = "o" if len(curve.values) <= 30 else ""
            (lines[name],) = axes.plot(*curve, color=colours[name], marker=marker, markersize=4)
        title = "\n".join([chart.title, *textwrap.wrap(chart.setting, 48)])
        set_title(axes, title)
        axes.set_xlabel("epoch")
        axes.grid(color="0.92")
        axes.spines[["top", "right"]].set_visible(False)
    drawn = [(name, lines[name]) for name in histories if name in lines]
    figure.add_legend(drawn, loc="outside lower left")
    return figure


def _history(run: Name, accuracy: bool) -> dict[str, Curve]:
    def score(step: int) -> float | None:
        return analogies.score(load_vectors(f"{run}@{step}", fit_ngrams=False))["accuracy"]

    if not (isinstance(run, str | os.PathLike) and is_run(run)):
        raise UserError(f"{run} is not a run's folder; only those hold training curves")
    return history(Run(run), score if accuracy else None)


def _pairs(vectors: Vectors, relation: Relation) -> Sequence[tuple[str, str]]:
    """A relation's pairs as the model spells them; of a section, the most frequent it knows."""
    if not isinstance(relation, str):
        pairs = list(relation)
        if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise UserError("a relation is a list of word pairs, such as [('big', 'bigger')]")
        return [(vectors.words[vectors.row(a)], vectors.words[vectors.row(b)]) for a, b in pairs]
    questions = analogies.read_questions()
    words = [word for q in questions if q.section == relation for word in (q.a, q.b)]
    if not words:
        sections = ", ".join(dict.fromkeys(question.section for question in questions))
        raise UserError(f"{relation!r} is not a relation; choose from {sections}")
    rows = np.unique(testsets.find(vectors, words).reshape(-1, 2), axis=0)
    if relation.startswith("capital"):  # The test goes from capital to country.
        rows = rows[:, ::-1]
    known = sorted(rows[(rows >= 0).all(axis=1)], key=max)[:_ARROWS]
    return [(vectors.words[a], vectors.words[b]) for a, b in known]


def require(*modules: str) -> None:
    """Refuses to go on unless these optional modules are installed."""
    for module in modules:
        if not importlib.util.find_spec(module):
            raise UserError(
                f"this plot needs {module}, from the `plot` extra; "
                "run `pip install matplotlib scikit-learn`"
            )
