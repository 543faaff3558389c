"""A callback that writes a run's curves and settings for TensorBoard."""

import importlib.util
import os
import struct
import time
from collections.abc import Iterator
from typing import Any

import jax

from w2v_jax import destinations, files, folders
from w2v_jax.errors import UserError
from w2v_jax.stores.base import Store
from w2v_jax.stores.disk import Disk
from w2v_jax.training.loop import Event

TAGS = {
    "loss": "loss/train",
    "epoch_loss": "loss/epoch",
    "valid_loss": "loss/valid",
    "epoch": "progress/epoch",
    "words_per_second": "progress/words_per_second",
}


class TensorBoard:
    """Writes event files to a folder on a disk, or else to `tensorboard/` in the run's folder.

    Each launch starts a file with the whole run so far, which supersedes the earlier files. Steps
    that a crash undid therefore vanish from the curves.
    """

    def __init__(self, folder: destinations.Name | None = None) -> None:
        if not importlib.util.find_spec("tensorboardX"):
            raise UserError("TensorBoard's files need tensorboardX; `pip install tensorboardX`")
        self._disk = None if folder is None else Disk(os.fspath(folder))
        if self._disk and (destinations.URL.match(str(folder)) or self._disk.root.is_file()):
            raise UserError(f"{folder} is not a folder on a disk; give one, or none for the run's")
        self._written: dict[str, tuple[str, float]] = {}
        """For each run, its file and the epoch that it has reached there."""

    def __call__(self, event: Event) -> None:
        if jax.process_index():
            return
        store, folder = self._destination(event)
        name, reached = self._written.get(str(event.run), ("", float("inf")))
        if event.metrics["epoch"] > reached:
            events = [*_curves([event.metrics])]
        else:
            name = f"{folder}events.out.tfevents.{time.time_ns()}"
            rows = event.run.metrics() if event.run else []
            earlier = [row for row in rows if row["epoch"] < event.metrics["epoch"]]
            events = [*_opening(event.settings), *_curves([*earlier, event.metrics])]
        with files.filling(store.place(name)):
            store.append(name, b"".join(map(_record, events)))
        self._written[str(event.run)] = name, event.metrics["epoch"]

    def _destination(self, event: Event) -> tuple[Store, str]:
        if self._disk:
            return self._disk, ""
        if event.run is None:
            raise UserError('TensorBoard needs a workdir, or a folder: w2v.TensorBoard("logs/a")')
        return event.run.store, f"{folders.TENSORBOARD}/"


def _opening(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from tensorboardX.summary import hparams

    plain = str | int | float | None
    values = {name: v if isinstance(v, plain) else str(v) for name, v in settings.items()}
    # Without the list of columns that comes first, TensorBoard shows those of all its runs.
    _, session, _ = hparams(values, {})
    yield {"file_version": "brain.Event:2"}
    yield {"step": 0, "session_log": {"status": "START"}}  # readers forget all from this step on
    yield {"summary": session}


def _curves(rows: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    began = time.time() - rows[-1]["seconds"]
    for row in rows:
        values = [{"tag": tag, "simple_value": row[key]} for key, tag in TAGS.items() if key in row]
        when = began + row["seconds"]
        yield {"step": row["step"], "wall_time": when, "summary": {"value": values}}


def _record(fields: dict[str, Any]) -> bytes:
    """An event as it is stored. The library's own writer would bypass the run's store."""
    from tensorboardX.proto import event_pb2
    from tensorboardX.record_writer import masked_crc32c

    data = event_pb2.Event(**{"wall_time": time.time(), **fields}).SerializeToString()
    parts = struct.pack("<Q", len(data)), data
    return b"".join(part + struct.pack("<I", masked_crc32c(part)) for part in parts)
