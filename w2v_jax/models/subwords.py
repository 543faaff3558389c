"""Character n-grams as an input layer (Bojanowski et al. 2017), kept out of the step.

In fastText a word's vector is the mean of its own row and its n-grams' rows, and each of those
takes the word's whole step. So the word moves as it does in word2vec, and the move spills into the
words that share its n-grams:

    Δu_v = Δ_v / n_v + Σ_{g ∈ v} Σ_{w ∋ g} Δ_w / n_v,   n_v = 1 + the number of v's n-grams

The step trains the words' vectors alone. `Spill` catches up on the rest now and then, and `fit`
finds the n-grams' rows at the end.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from w2v_jax.cgroups import CORES
from w2v_jax.data.batches import PAD
from w2v_jax.models.rows import Rows, add_rows, on_grid
from w2v_jax.pytrees import Part, traced
from w2v_jax.vectors.ngrams import Hashing, Ngrams

if TYPE_CHECKING:
    from scipy import sparse

SETTLING_USES = 10
"""After this many uses a word has gone most of its way, and more uses add little."""
FULL_WORDS = 5
"""An n-gram in more settled words than this has their moves damped, or it would overshoot."""
BLOCK, FAN = 512, 8
"""The rows that a sparse product adds to at once, and the rows that it sums for each."""
FIT_STEPS = 2


def incidence(words: Sequence[str], hashing: Hashing) -> tuple[np.ndarray, "sparse.csr_array"]:
    """The buckets that the words use, and how often each word holds each of those."""
    from scipy import sparse  # a plain run starts faster without it

    buckets, counts = hashing(words)
    used, columns = np.unique(buckets, return_inverse=True)
    bounds, shape = np.append(0, np.cumsum(counts)), (len(words), len(used))
    return used, sparse.csr_array((np.ones(len(columns), np.float32), columns, bounds), shape)


class Sums(NamedTuple):
    """A sparse product: each target row gets the sum of some source rows, FAN of them at a time."""

    targets: Int[Array, "block n"]
    sources: Int[Array, "block fan n"]
    weights: Float[Array, " target"]

    @classmethod
    def of(cls, has: "sparse.csr_array", weights: np.ndarray) -> "Sums":
        """`has` has a row for each target."""
        sizes = np.diff(has.indptr)
        fans = -(-sizes // FAN)
        targets = np.repeat(np.arange(len(sizes), dtype=np.int32), fans)
        targets = np.pad(targets, (0, BLOCK - len(targets) % BLOCK), constant_values=PAD)
        shifts = FAN * (fans.cumsum() - fans) - has.indptr[:-1]
        sources = np.full(FAN * len(targets), PAD, np.int32)
        sources[np.arange(has.nnz) + np.repeat(shifts, sizes)] = has.indices
        arrays: Any = targets.reshape(-1, BLOCK), sources.reshape(-1, BLOCK, FAN).mT
        return cls._make([*arrays, np.float32(weights)])

    def __call__(self, rows: Float[Array, "source width"]) -> Float[Array, "target width"]:
        def add(sums: Array, block: tuple[Array, Array]) -> tuple[Array, None]:
            targets, sources = block
            values = sum(rows.at[ids].get(mode="fill", fill_value=0) for ids in sources)
            values *= self.weights.at[targets, None].get(mode="clip")
            return add_rows(sums, Rows(targets, on_grid(values))), None

        return jax.lax.scan(add, jnp.zeros((len(self.weights), rows.shape[1])), self[:2])[0]


class Spill(Part):
    """What the words' moves do to each other, through the n-grams that they share.

    Those come in parts, one for each device, along the first axis of `collect` and `hand_back`.
    """

    collect: Sums = traced()
    hand_back: Sums = traced()
    alone: Float[Array, " word"] = traced()
    """What the rows that no other word has count for together."""

    @classmethod
    def of(cls, words: Sequence[str], hashing: Hashing, uses: np.ndarray, parts: int = 1) -> Self:
        """`uses` says how often each word is trained from one spill to the next."""
        has = incidence(words, hashing)[1].tocsc()
        share, holders = 1 / (1 + has.sum(1)), np.diff(has.indptr)
        has = has[:, np.argsort(-holders, kind="stable")[: np.sum(holders > 1)]]
        alone: Any = np.float32(1 - share * has.sum(1))
        has.resize((len(words), parts * (1 + has.shape[1] // parts)))
        damping = 1 / np.maximum(1, np.minimum(1, uses / SETTLING_USES) @ has / FULL_WORDS)
        collect = [Sums.of(has[:, n::parts].T, damping[n::parts]) for n in range(parts)]
        hand_back = [Sums.of(has[:, n::parts].tocsr(), share) for n in range(parts)]
        return cls(collect=_stacked(collect), hand_back=_stacked(hand_back), alone=alone)

    @property
    def parts(self) -> int:
        return len(self.collect.weights)

    def __call__(self, moves: Float[Array, "word width"]) -> Float[Array, "word width"]:
        """What to add to a table whose rows have made these moves since the last spill."""
        return self.rest(moves) + sum(self.shared(moves, part) for part in range(self.parts))

    def rest(self, moves: Array) -> Array:
        """Takes back what the shared n-grams have to supply."""
        return on_grid(moves * (self.alone[:, None] - 1))

    def shared(self, moves: Array, part: Any) -> Array:
        """What the n-grams of one part supply."""
        both = self.collect, self.hand_back
        collect, hand_back = jax.tree.map(lambda x: jnp.asarray(x)[part], both)
        return hand_back(collect(jnp.asarray(moves)))


def _stacked(parts: list[Sums]) -> Sums:
    def stack(*arrays: np.ndarray) -> np.ndarray:
        whole = np.full((len(arrays), *max(x.shape for x in arrays)), PAD, arrays[0].dtype)
        for padded, array in zip(whole, arrays, strict=True):
            padded[: len(array)] = array
        return whole

    return jax.tree.map(stack, *parts)


def fit(words: Sequence[str], matrix: np.ndarray, hashing: Hashing) -> Ngrams:
    """Rows for the n-grams, whose means come near the words' vectors.

    This is a ridge regression in which the first words, the frequent ones, count most. It takes
    only the first steps of conjugate gradients: a closer fit serves unseen words no better.
    """
    used, has = incidence(words, hashing)
    weights = np.linspace(0.5, 2.5, len(words), dtype=np.float32) ** -2
    weighted = (has * weights[:, None]).T.tocsr()
    diagonal, sizes = 1 + weighted.sum(1)[:, None], has.sum(1)[:, None]
    rows = np.zeros((len(used), matrix.shape[1]), np.float32)

    def solve(columns: slice) -> None:
        residual = weighted @ (sizes * matrix[:, columns])
        direction, before = np.zeros((1, 1), np.float32), np.ones(1, np.float32)
        for _ in range(FIT_STEPS):
            now = _dots(residual, scaled := residual / diagonal)
            direction, before = scaled + now / before * direction, now
            pull = weighted @ (has @ direction) + direction
            length = now / _dots(direction, pull)
            rows[:, columns] += length * direction
            residual -= length * pull

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(solve, (slice(n, n + 16) for n in range(0, matrix.shape[1], 16))))
    return Ngrams(hashing, used, rows)


def _dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of each column. None is zero, so they can be divided by."""
    return np.einsum("ij,ij->j", left, right) + np.float32(1e-20)
