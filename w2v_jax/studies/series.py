"""Runs that share their settings, and a folder."""

import contextlib
from collections.abc import Iterator
from typing import Any

from w2v_jax import files, stores
from w2v_jax.config import READING
from w2v_jax.data.corpus import Corpus, read
from w2v_jax.data.sources import Source
from w2v_jax.errors import UserError
from w2v_jax.folders import Layout
from w2v_jax.launch import train
from w2v_jax.loading import Name
from w2v_jax.stores.base import Store
from w2v_jax.training import request as requests
from w2v_jax.training.devices import make_cores_devices
from w2v_jax.training.progress import say
from w2v_jax.vectors.vectors import Vectors

DEFAULTS = {"keep_checkpoints": 1}
"""Where the runs of a study differ from one run of `train`, unless the settings say otherwise."""


class Series:
    """Trains word vectors with the settings of `train`; within `stored`, into a folder."""

    def __init__(self, settings: dict[str, Any]) -> None:
        if settings.get("init_from") is not None:
            raise UserError("runs from one start would hide their noise; leave --init_from out")
        make_cores_devices()
        request = requests.read(settings)
        self.config = request.config
        if not getattr(request.model, "has_vectors", True):
            raise UserError(f"--model={self.config.model} has no word vectors; choose another")
        given = {name: value for name, value in settings.items() if name not in READING}
        self._settings: dict[str, Any] = DEFAULTS | given | {"progress": False}
        self._store: Store | None = None

    def read(self, source: Source | Corpus) -> Corpus:
        return read(source, **self.config.reading())

    @contextlib.contextmanager
    def stored(self, workdir: Name | None, layout: Layout, **facts: Any) -> Iterator[None]:
        """Claims the folder, if any, unless it was filled under other `facts`.

        These are what the runs' texts are made from. Each run checks the settings itself.
        """
        if workdir is None:
            yield
            return
        store, data = stores.at(workdir), files.as_json(facts, indent=2)
        with store.claimed(layout):
            if not store.has(layout.mark):
                store.write(layout.mark, data)
            with store.reading(layout.mark) as path:
                if path.read_bytes() != data:
                    raise UserError(
                        f"the {layout.noun} {store.root} was not made with the same "
                        f"{' and '.join(facts)}; undo that, or use a new --workdir"
                    )
            self._store = store
            try:
                yield
            finally:
                self._store = None

    def train(self, corpus: Corpus, name: str, title: str, number: int = 0, **own: Any) -> Vectors:
        """Trains or resumes the run `name`, whose seed lies `number` above the series' own."""
        say(title, self.config.progress)
        own["seed"] = (self.config.seed + number) % 2**32
        workdir = self._store.place(name) if self._store else None
        return train(corpus, workdir, **self._settings | own)
