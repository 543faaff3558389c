"""The figure of a word's path through several corpora, among its neighbours."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.lines import Line2D

from w2v_jax.analysis.comparison import moves
from w2v_jax.analysis.comparison.alignment import Side, align
from w2v_jax.analysis.drawing import projection
from w2v_jax.analysis.drawing.canvas import Canvas, arrow, label, set_title
from w2v_jax.data.tokenizer import normalize
from w2v_jax.errors import UserError, listing
from w2v_jax.vectors.geometry import unit
from w2v_jax.vectors.vectors import Vectors

_MARKERS = "os^Dv"
_SHARED: dict[str, Any] = {"color": "0.6", "marker": "P"}


def draw(
    models: dict[str, Vectors], words: Sequence[str], captions: dict[str, str], neighbours: int
) -> Canvas:
    """The models are turned onto the last one, and each panel is flattened by PCA."""
    *_, last = models.values()
    words = _select_known_words([normalize(str(word), last.tokenizer) for word in words], models)
    sides = {name: align(last, model).after for name, model in models.items()}
    colours = colormaps["viridis"](np.linspace(0.05, 0.8, len(models)))
    styles: dict[str, dict[str, Any]] = {
        name: {"color": colour, "marker": marker}
        for name, colour, marker in zip(models, colours, itertools.cycle(_MARKERS))
    }
    shared = False  # whether any word is a neighbour in several corpora
    figure, labels = Canvas(len(words), 6.5, 5), []
    for axes, word in zip(figure.axes, words, strict=True):
        stops = [name for name, model in models.items() if word in model.index]
        near: dict[str, list[str]] = {}
        for name in stops:
            for other in moves.neighbours(models[name], [word], common=True)[0][:neighbours]:
                near.setdefault(other, []).append(name)
        # A neighbour stands at its mean over all the corpora, so that none pulls it its own way.
        path = [_place(word, [sides[name]]) for name in stops]
        points = projection.pca(np.array(path + [_place(w, list(sides.values())) for w in near]))

        taken = [points]  # labels keep clear of every point, so the arrows are given as points too
        for start, end in itertools.pairwise(points[: len(stops)]):
            taken.append(np.linspace(start, end, 50))
            arrow(axes, start, end, colour="0.25", zorder=2)
        for (x, y), name in zip(points, stops, strict=False):
            axes.scatter(x, y, s=48, edgecolors="black", zorder=4, **styles[name])
        for (x, y), names in zip(points[len(stops) :], near.values(), strict=True):
            style = _SHARED if len(names) > 1 else styles[names[0]]
            axes.scatter(x, y, s=16, zorder=3, **style)
        shared |= any(len(names) > 1 for names in near.values())
        set_title(axes, f"{word} ({captions.get(word, 'not tested')})")
        labels.append((axes, np.vstack(taken), [*stops, *near], len(stops)))

    _legend(figure, [*styles.items(), *([("several", _SHARED)] if shared else [])])
    figure.freeze()
    for axes, points, texts, bold in labels:
        label(axes, points, texts, bold)
    return figure


def _select_known_words(words: list[str], models: dict[str, Vectors]) -> list[str]:
    """Returns the `words` that have a vector in some model, and logs a warning for the others."""
    known_words = [w for w in words if any(w in model.index for model in models.values())]
    if unknown_words := [word for word in words if word not in known_words]:
        problem = f"no vector in any corpus for {listing(unknown_words)}"
        if not known_words:
            raise UserError(f"{problem}; plot a more frequent word")
        logging.getLogger(__name__).warning("%s; omitted from the plot", problem)
    return known_words


def _legend(figure: Canvas, entries: list[tuple[str, dict[str, Any]]]) -> None:
    figure.add_legend(
        [(name, Line2D([], [], linestyle="", **style)) for name, style in entries],
        loc="outside lower center",
        ncols=min(len(entries), 5),
        title="a neighbour in",
        fontsize=9,
        title_fontsize=9,
    )


def _place(word: str, sides: list[Side]) -> np.ndarray:
    """The word's mean direction in the common space, over the models that have it."""
    known = [side for side in sides if word in side.vectors.index]
    return unit(np.mean([s.place(np.array([s.vectors.index[word]]))[0] for s in known], axis=0))
