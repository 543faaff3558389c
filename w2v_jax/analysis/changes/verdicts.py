"""What `changes` found: a verdict on each word, as plain values, a table or a figure."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from w2v_jax.analysis.drawing.plots import require
from w2v_jax.analysis.terminal import aligned, printable
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2v_jax.analysis.drawing.canvas import Canvas

TOP = 50


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A word's result. If it could not be tested, `reason` says why, and the figures are None.

    `between` names the two corpora that differ most surely, and `distance` is the cosine distance
    between them. Only changed words and those asked about have `neighbours`.
    """

    word: str
    counts: dict[str, int]
    changed: bool = False
    q: float | None = None
    p: float | None = None
    distance: float | None = None
    between: list[str] | None = None
    neighbours: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    reason: str | None = None


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Changes:
    models: dict[str, Vectors]  # each of a whole corpus
    fdr: float
    tested: list[Verdict]  # the surest change first
    asked: list[Verdict]

    @property
    def words(self) -> list[Verdict]:
        """Those that were asked about, or else all that were tested."""
        return self.asked or self.tested

    @property
    def changed(self) -> list[Verdict]:
        return [verdict for verdict in self.tested if verdict.changed]

    def to_dict(self) -> dict[str, Any]:
        """The findings as plain values, ready for JSON."""
        facts = {"corpora": list(self.models), "fdr": self.fdr, "tested": len(self.tested)}
        return facts | {"words": list(map(dataclasses.asdict, self.words))}

    def plot(self, *words: str, neighbours: int = 6) -> "Canvas":
        """A panel for each word: its path through the corpora, among its neighbours in each.

        A word with no vector is skipped with a warning. At least one of `words` must have one.
        """
        if not words or neighbours < 1:
            raise UserError("a plot needs at least one word and one neighbour; ask for them")
        require("matplotlib")
        from w2v_jax.analysis.changes.paths import draw

        return draw(self.models, words, {v.word: _caption(v) for v in self.tested}, neighbours)

    def table(self, top: int = TOP, remedy: str = "call table() with a higher top") -> str:
        """The words that were asked about, or else the first `top` that changed."""
        changed = len(self.changed)
        lines = [
            f"{changed:,} of {len(self.tested):,} words changed, "
            f"at a false discovery rate of {100 * self.fdr:g}%."
        ]
        shown = self.asked or self.changed[:top]
        if rows := [self._row(verdict) for verdict in shown if not verdict.reason]:
            pair = ["from", "to", "before", "after"] if len(self.models) > 2 else self.models
            lines += [f"  {line}" for line in aligned([["word", "q", "distance", *pair], *rows])]
        if not self.asked and changed > top:
            lines.append(f"{changed - top:,} more are not shown; {remedy}.")
        if self.asked and any(verdict.changed for verdict in shown):
            lines.append("A * marks a word that changed.")
        lines += [printable(f"{v.word} was not tested: {v.reason}.") for v in shown if v.reason]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.table()

    def _row(self, verdict: Verdict) -> Sequence[str]:
        pair = verdict.between or []
        return [
            verdict.word,
            f"{verdict.q:.2g}{' *' * bool(self.asked and verdict.changed)}",
            f"{verdict.distance:.2f}",
            *(pair if len(self.models) > 2 else []),
            *(", ".join(verdict.neighbours.get(name, [])[:3]) for name in pair),
        ]


def _caption(verdict: Verdict) -> str:
    return f"{'changed' if verdict.changed else 'no change found'}, q = {verdict.q:.2g}"
