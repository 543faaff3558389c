"""Whose a file is: a run's, a prepared corpus's, or clutter that other programs leave about."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import PurePath

CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini", "lost+found", "_SUCCESS")


@dataclasses.dataclass(frozen=True)
class Layout:
    """A kind of folder that this library fills."""

    noun: str
    flag: str  # the one that names such a folder
    mark: str  # the file that shows the folder to be of this kind
    lock: str
    contents: tuple[str, ...]  # all else that it holds, or may come to hold

    @property
    def names(self) -> tuple[str, ...]:
        return self.mark, self.lock, *self.contents


RECORD, VOCABULARY, METRICS = "w2v-run.json", "vocabulary.json", "metrics.jsonl"
VECTORS, OUTPUTS, NGRAMS, FINISHED = "vectors.npy", "outputs.npy", "ngrams.npz", "summary.json"
SUBWORDS, BUCKETS = "subwords.npy", "buckets.npy"
RESULTS = VECTORS, OUTPUTS, SUBWORDS, BUCKETS, NGRAMS, FINISHED
CHECKPOINTS, TENSORBOARD, STEP_VALUES = "checkpoints", "tensorboard", "schedule.npy"
RUN = Layout(
    "run",
    "--workdir",
    RECORD,
    ".lock",
    (VOCABULARY, METRICS, CHECKPOINTS, TENSORBOARD, STEP_VALUES, *RESULTS),
)

MANIFEST, IDS, WORDS = "w2v-corpus.json", "ids.int32", "words.arrow"
PREPARED = Layout("prepared corpus", "--out", MANIFEST, ".w2v-corpus.lock", (IDS, WORDS))

CHANGES = Layout("study of changes", "--workdir", "w2v-changes.json", ".w2v-changes.lock", ())
ENSEMBLE = Layout("ensemble", "--workdir", "w2v-ensemble.json", ".w2v-ensemble.lock", ())

TABLE = "results.csv"
SWEEP = Layout("sweep", "--workdir", "w2v-sweep.json", ".w2v-sweep.lock", (TABLE,))

LAYOUTS = (RUN, PREPARED, CHANGES, ENSEMBLE, SWEEP)
OWN_NAMES = frozenset(name for layout in LAYOUTS for name in layout.names)
RUNS_INSIDE = (CHANGES, ENSEMBLE, SWEEP)


def owner(path: PurePath, is_file: Callable[[str], bool] = os.path.isfile) -> str | None:
    """The run or prepared corpus that counts `path` among its own files, in words."""
    if OWN_NAMES.isdisjoint(str(path).lower().split(os.sep)):  # noqa: PTH206 (`parts` is slow)
        return None
    for part in (path, *path.parents):
        for layout in LAYOUTS:
            # Some disks do not tell the cases apart.
            if part.name.lower() in layout.names and is_file(str(part.parent / layout.mark)):
                return f"the {layout.noun} {part.parent}"
    return None


def is_clutter(path: str) -> bool:
    return any(part.startswith(".") or part in CLUTTER for part in PurePath(path).parts)
