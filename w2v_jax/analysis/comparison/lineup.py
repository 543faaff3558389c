"""The models of a comparison, by name."""

from collections.abc import Iterator, Mapping

import numpy as np

from w2v_jax.errors import UserError
from w2v_jax.loading import Loadable, load_vectors, locate
from w2v_jax.vectors.vectors import Vectors


class Lineup(Mapping[str, Vectors]):
    """A mapping from each model's name to its vectors.

    Checkpoints between the first model and the last can be hundreds, and never change, so they are
    read whenever they are asked for. All other models are `held` in memory.
    """

    def __init__(self, sources: dict[str, Loadable], limit: int | None) -> None:
        self.sources, self._limit = sources, limit
        first, *_, last = sources
        self.held = {
            name: load_finite(name, source, limit)
            for name, source in sources.items()
            if name in (first, last) or isinstance(source, Vectors) or locate(source)[1] is None
        }

    def __getitem__(self, name: str) -> Vectors:
        if name in self.held:
            return self.held[name]
        return load_finite(name, self.sources[name], self._limit)

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)


def load_finite(name: str, model: Loadable, limit: int | None) -> Vectors:
    vectors = load_vectors(model, limit, fit_ngrams=False)
    if not np.isfinite(vectors.matrix).all():
        raise UserError(f"{name} holds NaN or infinity; use a checkpoint from before it diverged")
    return vectors
