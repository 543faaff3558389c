"""The facts of a model and a corpus on which the recipe's settings depend."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from w2v_jax.data.batches import Batch, Shape
from w2v_jax.data.corpus import Corpus
from w2v_jax.data.datasets import get_max_distance
from w2v_jax.data.lexicon import keep_chances
from w2v_jax.models.base import Model
from w2v_jax.models.outputs import Output
from w2v_jax.models.parts import Params, Table


class Task(NamedTuple):
    model: Model
    pairwise: bool
    """Whether a hidden vector predicts all the words of its context, and not just one."""
    plain: bool
    """Whether it scores one table of word vectors against the output layer's, with no carry."""
    dense: bool
    """Whether it has dense parameters."""
    kept: np.ndarray
    """How often an epoch trains each word that it holds."""
    length: int
    """Of the corpus, before subsampling."""
    line_lengths: np.ndarray
    """The distinct line lengths in ascending order, scaled by the share that subsampling keeps."""
    line_counts: np.ndarray
    """The number of lines of each length."""
    max_line_length: int
    """Before subsampling."""
    centered_start: bool = False
    """Whether it starts from vectors that have no common part."""

    @classmethod
    def of(cls, model: Model, corpus: Corpus, counts: np.ndarray, sample: float | None) -> "Task":
        """Traces the model, so that a new one gets the rules that suit what it does."""
        model = model.replace(size=len(counts), shape=Shape(1, 2, 4))
        bare, windows = model.replace(output=Output()), model.reads == "windows"
        tables = bare.tables(counts / counts.sum())
        dense, carry = jax.eval_shape(lambda: _first_values(model))
        plain = windows and list(tables) == ["input"] and carry is None
        kept = (counts * keep_chances(counts, sample))[counts > 0]
        line_lengths, line_counts = corpus.line_lengths
        return cls(
            model,
            pairwise=windows and _is_pairwise(bare, tables),
            plain=plain and model.output.curvature is not None,
            dense=bool(jax.tree.leaves(dense)),
            kept=kept,
            length=len(corpus.ids),
            line_lengths=line_lengths * kept.sum() / corpus.tokens,
            line_counts=line_counts,
            max_line_length=int(line_lengths[-1]),
        )

    @property
    def windows(self) -> bool:
        return self.model.reads == "windows"

    @property
    def max_distance(self) -> int:
        return get_max_distance(self.model.window, self.max_line_length)

    @property
    def tokens(self) -> int:
        """That an epoch trains on."""
        return int(self.kept.sum())

    def average_line_lengths(self) -> "Task":
        """Returns the task as if every line had the mean length."""
        line_count = self.line_counts[self.line_lengths > 0].sum(keepdims=True)
        return self._replace(line_lengths=self.kept.sum() / line_count, line_counts=line_count)

    def context(self, time: int, spread: int) -> float:
        """About how many words a token's window holds, in strips like these."""
        if not self.windows:
            return 1.0
        window, span = self.model.window, time * spread
        distance = np.arange(1, min(window + 1, span))
        # A line of n tokens has max(0, n − distance) pairs at that distance.
        lengths, counts = self.line_lengths, self.line_counts
        first_longer = np.searchsorted(lengths, distance)
        line_count, token_count = (
            np.append(np.cumsum(x[::-1])[::-1], 0)[first_longer] for x in (counts, counts * lengths)
        )
        same_line = (token_count - distance * line_count) / (counts @ lengths)
        within = same_line * (1 - distance / span) / spread
        fixed = getattr(self.model, "fixed_window", False)
        weight = 1 if fixed else (window + 1 - distance) / window
        return max(1.0, 2 * float(np.sum(within * weight)))


def _first_values(model: Model) -> tuple[Any, Any]:
    return model.dense(jax.random.key(0)), model.carry(model.shape)


def _is_pairwise(model: Model, tables: dict[str, Table]) -> bool:
    def predict() -> Any:
        ids = jnp.zeros(model.shape, jnp.int32)
        batch = Batch(ids, jnp.uint32(ids), ids)
        rows = {n: jnp.zeros((*x.shape, tables[n].width)) for n, x in model.rows(batch).items()}
        return model.predict(Params(rows, *_first_values(model)), batch)

    brings_its_own_loss = type(model).predict is Model.predict
    return not brings_its_own_loss and jax.eval_shape(predict).pairwise
