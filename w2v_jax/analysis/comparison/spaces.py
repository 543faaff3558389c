"""How alike the spaces of a series of models are."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from w2v_jax.analysis.comparison.alignment import ANCHORS, NEIGHBOURS, Alignment, align
from w2v_jax.analysis.comparison.nearest import nearest
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

_SAMPLE = 1_000


@dataclasses.dataclass(frozen=True)
class Spaces:
    """How alike two models are: mean cosine after alignment, and share of common neighbours."""

    a: str
    b: str
    shared_words: int
    similarity: float
    neighbour_overlap: float


class Space:
    """A named model. It keeps the neighbours that it has found, as its next pair may need them."""

    def __init__(self, name: str, vectors: Vectors) -> None:
        self.name, self.vectors = name, vectors
        self._found: dict[bytes, np.ndarray] = {}

    def neighbours(self, rows: np.ndarray) -> np.ndarray:
        """For an even sample of these rows, the positions of the nearest among them."""
        if (key := rows.tobytes()) not in self._found:
            anchors = self.vectors.matrix[rows]
            sample = np.arange(0, len(rows), -(-len(rows) // _SAMPLE))
            top = min(NEIGHBOURS, len(rows) // 2)
            self._found[key] = nearest(anchors, anchors[sample], sample, top)
        return self._found[key]


def along(series: Iterable[Space], by_rank: bool) -> tuple[list[Spaces], Alignment]:
    """How alike each model is to the first, and to the one before it. Three are held at a time.

    Also returns the alignment of the last model with the first.
    """
    rest = iter(series)
    first = previous = next(rest)
    from_first, from_previous = [], []
    for space in rest:
        if previous is not first:
            from_previous.append(_measured(previous, space, aligned(previous, space, by_rank)))
        alignment = aligned(first, space, by_rank)
        from_first.append(_measured(first, space, alignment))
        previous = space
    return from_first + from_previous, alignment


def aligned(a: Space, b: Space, by_rank: bool) -> Alignment:
    if (shared := len(a.vectors.index.keys() & b.vectors.index.keys())) < 3:
        raise UserError(
            f"{a.name} and {b.name} share {shared} words, too few to align; "
            "check that they have the same language, case and tokenizer"
        )
    return align(a.vectors, b.vectors, by_rank=by_rank)


def _measured(a: Space, b: Space, pair: Alignment) -> Spaces:
    before = a.neighbours(pair.before.rows[:ANCHORS])
    after = b.neighbours(pair.after.rows[:ANCHORS])
    overlap = int((before[:, :, None] == after[:, None]).sum()) / before.size
    return Spaces(a.name, b.name, len(pair.words), pair.similarity, overlap)
