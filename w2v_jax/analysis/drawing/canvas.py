"""Matplotlib figures that show themselves in a notebook, with labels that keep apart."""

import io
import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from w2v_jax.vectors.geometry import unit

_GAPS = (4, 12, 22, 34, 48, 64)  # Points between a dot and its label, in the order tried.
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
_XML_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LITERAL_STYLE: dict[str, Any] = {"parse_math": False, "usetex": False}


class Canvas(Figure):
    """Panels of `width` by `height` inches, in one row or in `columns`. It needs no pyplot."""

    def __init__(
        self, panels: int, width: float, height: float, columns: int | None = None
    ) -> None:
        columns = min(columns or panels, panels)
        rows = -(-panels // columns)
        super().__init__(figsize=(columns * width, rows * height), dpi=120, layout="constrained")
        FigureCanvasAgg(self)
        grid = self.add_gridspec(rows, columns)
        for panel in range(panels):
            self.add_subplot(grid[panel])

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()

    def add_legend(self, entries: Sequence[tuple[str, Artist]], **style: Any) -> None:
        """A legend without a frame, which shows each name exactly as it is written."""
        names, handles = zip(*entries, strict=True)
        legend = self.legend(handles, ["name"] * len(names), frameon=False, **style)
        # Names are set afterwards, as matplotlib hides those with a leading underscore.
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=_escape_text(name), **_LITERAL_STYLE)

    def freeze(self) -> None:
        """Settles the layout of maps, so that labels can be placed on them."""
        for axes in self.axes:
            axes.set(xticks=[], yticks=[])
            axes.margins(0.12)
            axes.spines[:].set_color("0.85")
        self.draw_without_rendering()
        self.set_layout_engine("none")


def set_title(axes: Axes, title: str) -> None:
    """Sets a title that may contain user text, which is not parsed as mathtext or TeX."""
    axes.set_title(_escape_text(title), **_LITERAL_STYLE)


def _escape_text(text: str) -> str:
    """Backslash-escapes the characters that XML forbids; matplotlib copies them into an SVG."""
    return _XML_FORBIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def arrow(axes: Axes, start: Any, end: Any, colour: str, zorder: int) -> None:
    """Draws an arrow between two dots, and stops short of both."""
    style = {"arrowstyle": "-|>", "color": colour, "shrinkA": 4, "shrinkB": 4}
    axes.annotate("", end, start, arrowprops=style, zorder=zorder)


def label(
    axes: Axes,
    points: np.ndarray,
    words: Sequence[str],
    bold: int = 0,
    away: np.ndarray | None = None,
) -> None:
    """Writes each word at the nearest free place, if there is one; the first `bold` in bold.

    `away` holds a direction for each word, which its label tries first.
    """
    pixel = axes.figure.dpi / 72
    dots = axes.transData.transform(points)
    taken = np.hstack([dots - 2.5 * pixel, dots + 2.5 * pixel])  # Boxes: x0, y0, x1, y1.
    for i, word in enumerate(map(_escape_text, words)):
        style: dict[str, Any] = {
            "size": 9,
            "weight": "bold" if i < bold else "normal",
            **_LITERAL_STYLE,
        }
        probe = axes.text(0, 0, word, **style)
        half = np.divide(probe.get_window_extent().size, 2) + pixel
        probe.remove()
        sides = _SIDES if away is None else _SIDES[np.argsort(-unit(_SIDES) @ away[i])]
        for gap, side in itertools.product(_GAPS, sides):
            offset = side * (half + gap * pixel / np.linalg.norm(side))
            low, high = dots[i] + offset - half, dots[i] + offset + half
            inside = axes.bbox.contains(*low) and axes.bbox.contains(*high)
            if inside and not ((low < taken[:, 2:]) & (high > taken[:, :2])).all(axis=1).any():
                line = {"arrowstyle": "-", "color": "0.7", "linewidth": 0.5}
                axes.annotate(
                    word,
                    points[i],
                    tuple(offset / pixel),
                    textcoords="offset points",
                    ha="center",
                    va="center",
                    bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0},
                    arrowprops=line if gap > _GAPS[0] else None,
                    **style,
                )
                taken = np.vstack([taken, [*low, *high]])
                break
