"""Orbax checkpoints of whole arrays, written in the background and checked when read."""

import contextlib
import errno
import os
import re
import threading
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from w2v_jax import migrations
from w2v_jax.errors import UserError
from w2v_jax.files import NO_ROOM
from w2v_jax.folders import CHECKPOINTS
from w2v_jax.runs import Damaged, Run

EPOCH = "EPOCH"
"""A file of this name marks the checkpoint at an epoch's end."""
NEWEST, EPOCH_ENDS = 2, 10
"""How many checkpoints of each sort are kept by default."""

_turn = threading.Lock()
"""Orbax has one current operation for the whole process, so runs in threads take turns."""


class Position(NamedTuple):
    """How far a run has come."""

    step: int = 0
    chunk: int = 0
    """Counted over all epochs."""
    tokens: int = 0
    """Those trained on, after subsampling."""
    seconds: float = 0.0
    epoch_loss: float = 0.0
    epoch_predictions: float = 0.0


def read(run: Run, step: int) -> tuple[dict[str, Any], Position]:
    """A checkpoint's state, as nested dicts of numpy arrays."""
    place = run.checkpoint(step)
    try:
        with run.store.reading_bundle(_name(step)) as path:
            try:
                return _load(path, place)
            except Damaged:  # orbax takes some files that it failed to read for missing ones
                _read_through(path)
                return _load(path, place)
    except OSError as error:
        raise UserError(
            f"cannot read {place} ({error.strerror or error}); nothing was changed, so try again "
            "once the disk can be read"
        ) from error


def newest(run: Run, like: Any, repair: bool, warn: Callable) -> tuple[Any, Position] | None:
    """The newest checkpoint that is whole, or None if the run has not written one yet.

    With `repair`, the damaged ones after it are moved out of the way.
    """
    steps = run.steps()
    for step in reversed(steps):
        try:
            state, position = read(run, step)
        except Damaged:
            continue
        state = _flax().from_state_dict(like, state)
        for damaged in steps[steps.index(step) + 1 :]:
            warn(f"checkpoint {damaged} is damaged; going back to {step}")
            if repair:
                run.store.set_aside(_name(damaged), f"{_name(damaged)}.damaged")
        return state, position
    if steps:
        raise UserError(
            f"every checkpoint of {run} is damaged; restore one, or to start again from step 0, "
            f"delete {run.store.place(CHECKPOINTS)} or give a new --workdir"
        )
    return None


def _load(path: Path, place: Path | str) -> tuple[dict[str, Any], Position]:
    """Raises OSError if the system failed to read a file that is there."""
    load, context = _orbax().load, _context()
    try:
        with _turn, context:
            stored = load(path)
        state, position, checksum = stored["state"], stored["position"], stored["checksum"]
    except MemoryError:
        raise
    except Exception as error:  # orbax and tensorstore raise many kinds
        if (number := _errno(error)) not in (None, errno.ENOENT):
            raise OSError(number, os.strerror(number)) from error
        raise Damaged(f"{place} is damaged; use an earlier step") from error
    if checksum != _checksum([state, position]):
        raise Damaged(f"{place} fails its checksum; use an earlier step")
    if "step" not in state:
        state = migrations.state(state, position["step"])
    return state, Position(**position)


def _read_through(path: Path) -> None:
    """Raises the system's own error if anything at or below `path` is there but cannot be read."""
    with contextlib.suppress(FileNotFoundError):
        if path.is_dir():
            for child in path.iterdir():
                _read_through(child)
        else:
            with path.open("rb") as file:
                while file.read(1 << 24):
                    pass


class Writer:
    """Writes one checkpoint at a time, and removes old ones only once a new one is whole.

    Every host has the whole state, so only the leader's writer does anything.
    """

    def __init__(self, run: Run, keep: int | None, leader: bool) -> None:
        self._run, self._keep, self._leader = run, keep, leader
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future | None = None
        if leader:
            run.store.sweep(CHECKPOINTS)
            self._pending = self._thread.submit(lambda: (_flax(), _orbax()))  # imports take a while

    def save(self, state: Any, position: Position, epoch_end: bool) -> None:
        if not self._leader:
            return
        state, place = _flax().to_state_dict(state), position._asdict()
        stored = {"state": state, "position": place, "checksum": _checksum([state, place])}
        self.wait()
        self._pending = self._thread.submit(self._write, stored, position.step, epoch_end)

    def wait(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            with self._explained():
                pending.result()

    def _write(self, stored: dict[str, Any], step: int, epoch_end: bool) -> None:
        store = self._run.store
        with _turn, _context():
            _orbax().save_async(store.stage(_name(step)), stored).result()
        if epoch_end:
            (store.stage(_name(step)) / EPOCH).touch()
        store.publish(_name(step))
        steps = self._run.steps()
        kept = steps[-(self._keep or NEWEST) :]
        if not self._keep:
            ends = [old for old in steps if store.has(f"{_name(old)}/{EPOCH}")]
            kept += _spread(ends, EPOCH_ENDS)
        for old in set(steps) - set(kept):
            store.withdraw(_name(old))
        store.sweep(CHECKPOINTS)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # orbax and tensorstore raise many kinds
            self._run.store.sweep(CHECKPOINTS)
            if isinstance(error, UserError):  # the store has explained it
                raise
            number = _errno(error)
            cause = os.strerror(number) if number else str(error).partition("\n")[0][:200]
            remedy = "make room" if number in NO_ROOM else "check the disk"
            remedy += f" for {self._run.store.staging_area}"
            raise UserError(
                f"could not write a checkpoint in {self._run} ({cause}); the earlier ones are "
                f"whole, so {remedy} and run the same command again"
            ) from error


def _name(step: int) -> str:
    return f"{CHECKPOINTS}/{step}"


def _spread(steps: list[int], count: int) -> list[int]:
    """Thins sorted steps to `count`, each time dropping the one that leaves the smallest gap."""
    kept = [0, *steps]
    while len(kept) - 1 > count:
        del kept[min(range(1, len(kept) - 1), key=lambda i: kept[i + 1] - kept[i - 1])]
    return kept[1:]


def _checksum(tree: Any) -> int:
    checksum = 0
    for leaf in jax.tree.leaves(tree):
        checksum = zlib.crc32(np.ascontiguousarray(leaf).data, checksum)
    return checksum


def _errno(error: BaseException | None) -> int | None:
    """The system's error behind an exception. Tensorstore gives it in the text of a ValueError."""
    while error is not None:
        if isinstance(error, OSError) and error.errno:
            return error.errno
        if found := re.search(r"os_error_code='(\d+)'", str(error)):
            return int(found[1])
        error = error.__cause__
    return None


def _context() -> Any:
    context = _orbax().Context()
    context.array.saving.use_compression = False  # floats hardly compress
    context.memory.deepcopy_host_arrays = False  # they are copies already
    context.multiprocessing.primary_host = jax.process_index()  # each host acts alone
    context.multiprocessing.active_processes = {jax.process_index()}
    return context


def _flax() -> Any:
    from flax import serialization

    return serialization


def _orbax() -> Any:
    """Imported on first use, since a run without a folder needs none of it."""
    from orbax.checkpoint import v1

    if jax.process_count() > 1:
        from orbax.checkpoint.experimental.v1._src.saving import execution

        # It ignores `active_processes`, and would wait for the hosts that do not save.
        execution._check_directory_consistency = lambda directory: None

    return v1
