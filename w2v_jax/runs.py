"""A run's folder: what lies where, and how it is read and written. Nothing here imports JAX."""

import contextlib
import json
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from w2v_jax import config, files, folders, migrations, stores
from w2v_jax.errors import UserError
from w2v_jax.folders import (
    BUCKETS,
    CHECKPOINTS,
    FINISHED,
    METRICS,
    NGRAMS,
    OUTPUTS,
    RECORD,
    STEP_VALUES,
    SUBWORDS,
    VECTORS,
    VOCABULARY,
)
from w2v_jax.io.options import parse_separator
from w2v_jax.vectors.ngrams import Hashing, Ngrams
from w2v_jax.vectors.vectors import Vectors

__all__ = ["NGRAMS", "STEP_VALUES", "VECTORS", "Damaged", "Run", "arrays_of", "is_run"]

FORMAT = 2


class Damaged(UserError):
    """A part of a run that is missing, or can be read but does not hold what was written."""


def is_run(path: str | os.PathLike[str]) -> bool:
    return Run(path).begun


def get_result_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Returns those of a run's `settings` that determine its result."""
    launch_names = config.names("launch")
    return {name: value for name, value in settings.items() if name not in launch_names}


def arrays_of(vectors: Vectors) -> dict[str, np.ndarray]:
    """What a run stores of its vectors, by file name."""
    arrays = {VECTORS: vectors.matrix, OUTPUTS: vectors.outputs}
    if vectors.ngrams:
        arrays |= {BUCKETS: vectors.ngrams.used, SUBWORDS: vectors.ngrams.matrix}
    return {name: array for name, array in arrays.items() if array is not None}


class Run:
    """The folder of one training run."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        """`path` is a folder, or an fsspec URL."""
        self.store = stores.at(path)
        self.path = self.store.root

    def __str__(self) -> str:
        return str(self.path)

    @cached_property
    def record(self) -> dict[str, Any]:
        """The format version, the settings as given and as resolved, and facts of the corpus."""
        if not self.begun:
            for layout in folders.RUNS_INSIDE:
                if self.store.has(layout.mark):
                    raise UserError(
                        f"the {layout.noun} {self} holds several runs; name the folder of one"
                    )
            raise UserError(f"{self} is not a run; name the --workdir of `w2v train`")
        with self.intact(RECORD) as path:
            record = json.loads(path.read_bytes())
            version = record["format"]
            if version in (1, FORMAT):
                return migrations.record(record)
        raise UserError(f"{self} has run format {version}, not {FORMAT}; upgrade w2v_jax")

    @property
    def settings(self) -> dict[str, Any]:
        return self.record["settings"]

    @property
    def begun(self) -> bool:
        return self.store.has(RECORD)

    @property
    def finished(self) -> bool:
        return self.store.has(FINISHED)

    def summary(self) -> dict[str, Any]:
        """The totals of a finished run."""
        with self.intact(FINISHED) as path:
            return json.loads(path.read_bytes())

    def vocabulary(self) -> tuple[list[str], np.ndarray]:
        """The words, and their counts in this run's corpus."""
        return self.read_vocabulary()[:2]

    def read_vocabulary(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Returns the words, their counts in this run's corpus, and those of --init_from."""
        with self.intact(VOCABULARY) as path:
            stored = json.loads(path.read_bytes())
            counts = np.array(stored["counts"], np.int64)
            prior_counts = np.array(stored.get("prior_counts", np.zeros_like(counts)), np.int64)
            return stored["words"], counts, prior_counts

    def array(self, name: str) -> Any:
        with self.intact(name) as path:
            return np.load(path, mmap_mode="c")

    def vectors(self) -> Vectors:
        """The word vectors of a finished run."""
        (words, counts, prior_counts), settings, ngrams = (
            self.read_vocabulary(),
            self.settings,
            None,
        )
        outputs = self.array(OUTPUTS) if self.store.has(OUTPUTS) else None
        if settings["subwords"]:
            hashing = Hashing._make(settings[name] for name in Hashing._fields)
            ngrams = Ngrams(hashing, self.array(BUCKETS), self.array(SUBWORDS))
        return Vectors(
            words,
            self.array(VECTORS),
            counts=counts + prior_counts,
            outputs=outputs,
            tokenizer=settings["tokenizer"],
            separator=parse_separator(settings.get("separator")),
            ngrams=ngrams,
            settings=get_result_settings(settings),
            copy=False,
        )

    def metrics(self) -> list[dict[str, Any]]:
        """The whole lines of metrics.jsonl; a kill or a crash may have torn others."""
        rows = []
        with contextlib.suppress(FileNotFoundError), self.store.reading(METRICS) as path:
            for line in path.read_bytes().splitlines():
                with contextlib.suppress(ValueError):
                    rows.append(json.loads(line))
        return rows

    def checkpoint(self, step: int | str) -> Path | str:
        return self.store.place(f"{CHECKPOINTS}/{step}")

    def steps(self) -> list[int]:
        """The steps that have a checkpoint, oldest first."""
        return sorted(self.store.bundles(CHECKPOINTS))

    @contextlib.contextmanager
    def intact(self, name: str) -> Iterator[Path]:
        """Gives a file's local path, and names the file if it is missing or makes no sense."""
        with self.store.reading(name) as path:
            try:
                yield path
            except (FileNotFoundError, EOFError, ValueError, KeyError, TypeError) as error:
                raise self._damaged(name) from error

    def _damaged(self, name: str) -> Damaged:
        # A finished run is trained again only once its summary is gone too.
        stale = f"{name} and {FINISHED}" if self.finished and name != FINISHED else name
        remake = "" if name == RECORD else f", or delete {stale} and run its `w2v train` again"
        return Damaged(f"{self.store.place(name)} is missing or damaged; restore it{remake}")

    def claimed(self) -> contextlib.AbstractContextManager[None]:
        """Keeps other launches out of the folder."""
        return self.store.claimed(folders.RUN)

    def begin(
        self,
        record: dict[str, Any],
        words: list[str],
        counts: np.ndarray,
        prior_counts: np.ndarray | None = None,
    ) -> None:
        """Writes the record, which marks the folder as a run's, and then the vocabulary.

        A resumed run has the same corpus, so a vocabulary that does not open is written again.
        """
        if not self.begun or self.record["format"] != FORMAT:
            self.store.write(RECORD, files.as_json({"format": FORMAT, **record}, indent=2))
        try:
            stored, _ = self.vocabulary()
        except Damaged:
            contents = {"words": words, "counts": counts.tolist()}
            if prior_counts is not None:
                contents["prior_counts"] = prior_counts.tolist()
            self.store.write(VOCABULARY, files.as_json(contents))
        else:
            if stored != words:
                raise self._damaged(VOCABULARY)

    def log(self, row: dict[str, Any]) -> None:
        self.store.append(METRICS, files.as_json(row))

    def rewind(self, step: int) -> None:
        """Forgets the metrics after `step`, whose steps are about to be taken again."""
        rows = [row for row in self.metrics() if row["step"] <= step]
        self.store.write(METRICS, b"".join(map(files.as_json, rows)))

    def write_array(self, name: str, array: np.ndarray | dict[str, np.ndarray]) -> None:
        with self.store.writing(name) as file:
            if isinstance(array, dict):
                np.savez(file, **array)  # type: ignore[arg-type]
            else:  # handed a real file, numpy writes past Python and hides a failure's cause
                np.lib.format.write_array(SimpleNamespace(write=file.write), array)

    def finish(self, arrays: dict[str, Any], summary: dict[str, Any]) -> None:
        """Writes the results by file name. The summary comes last: it marks the run as finished."""
        for name, array in arrays.items():
            self.write_array(name, array)
        self.store.write(FINISHED, files.as_json(summary, indent=2))
