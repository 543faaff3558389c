"""The data of the report's word map, packed so that 30,000 words take a few megabytes."""

import base64
from typing import Any

import numpy as np

from w2v_jax.analysis.comparison.alignment import NEIGHBOURS, Alignment, Side
from w2v_jax.analysis.comparison.nearest import nearest
from w2v_jax.analysis.drawing.projection import pca
from w2v_jax.vectors.blocks import slices

WORDS = 30_000  # Of each model. A neighbour's number has 16 bits, which must cover both models.
OVERVIEW_WORDS = 2_000
_BLOCK = 500


def atlas(alignment: Alignment, changed: list[str]) -> dict[str, Any]:
    """The frequent words of both models and the changed ones, each with a map of its own.

    A word's number is its place in `words`. `overview` has a number, an x and a y for each dot of
    the map of all words, the `changed` first. These arrays are little-endian, in base64:

        known       [word, model]                 1 if the model has the word
        distances   [word]                        its cosine distance, in thousandths
        neighbours  [word, model, top]            the numbers of its nearest words
        places      [word, model, 1 + top, 2]     where it and they lie on its map, from 0 to 255
    """
    sides = alignment.before, alignment.after
    frequent = [list(dict.fromkeys(side.vectors.words[:WORDS])) for side in sides]
    words = list(dict.fromkeys([*frequent[1], *frequent[0], *changed]))
    number = {word: i for i, word in enumerate(words)}
    rows = np.array([[side.vectors.index.get(word, -1) for word in words] for side in sides])
    top = min(NEIGHBOURS, *(len(own) - 1 for own in frequent))
    near = [
        _neighbours(side, own_rows, np.array([number[word] for word in own]), top)
        for side, own_rows, own in zip(sides, rows, frequent, strict=True)
    ]
    known = rows >= 0
    points = [side.place(own) for side, own in zip(sides, rows, strict=True)]
    distances = np.square(points[0] - points[1]).sum(axis=1) / 2
    shown = [number[word] for word in dict.fromkeys(changed + alignment.words[:OVERVIEW_WORDS])]
    return {
        "words": words,
        "complete": all(len(side.vectors) <= WORDS for side in sides),
        "limit": WORDS,
        "top": top,
        "changed": len(changed),
        "overview": np.column_stack([shown, _spread(pca(points[1][shown]), 9999)]).tolist(),
        "known": _packed(known.T, "u1"),
        "distances": _packed(np.rint(1000 * distances), "<u2"),
        "neighbours": _packed(np.hstack(near), "<u2"),
        "places": _packed(_places(points, near, known), "u1"),
    }


def _neighbours(side: Side, rows: np.ndarray, frequent: np.ndarray, top: int) -> np.ndarray:
    """The numbers of each word's nearest among the `frequent`; zeros if the model lacks it."""
    matrix, known = side.vectors.matrix, rows >= 0
    position = np.full(len(rows), len(frequent))
    position[frequent] = np.arange(len(frequent))
    found = np.zeros((len(rows), top), int)
    found[known] = frequent[
        nearest(matrix[rows[frequent]], matrix[rows[known]], position[known], top)
    ]
    return found


def _places(points: list[np.ndarray], near: list[np.ndarray], known: np.ndarray) -> np.ndarray:
    """Where a word and its neighbours lie on its own map, as [word, model × (1 + top), 2]."""
    numbers = np.arange(known.shape[1])
    places = []
    for block in slices(len(numbers), _BLOCK):
        before, after = (
            own[np.column_stack([numbers[block], others[block]])]
            for own, others in zip(points, near, strict=True)
        )
        # A model that lacks the word takes the other's points, which leaves the axes as they are.
        old, new = known[:, block]
        before[~old], after[~new] = after[~old], before[~new]
        places.append(_spread(pca(np.hstack([before, after])), 255))
    return np.concatenate(places)


def _spread(places: np.ndarray, most: int) -> np.ndarray:
    """Each map's coordinates as whole numbers from 0 to `most`."""
    low, span = places.min(axis=-2, keepdims=True), np.ptp(places, axis=-2, keepdims=True)
    shares = np.divide(places - low, span, out=np.full_like(places, 0.5), where=span > 0)
    return np.rint(most * shares).astype(np.uint16)


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
