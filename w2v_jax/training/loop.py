"""The host's loop: it starts each chunk, calls back, checkpoints, stops and watches the loss."""

import contextlib
import dataclasses
import functools
import itertools
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

from w2v_jax.data.datasets import Dataset
from w2v_jax.errors import UserError
from w2v_jax.runs import Run, get_result_settings
from w2v_jax.training import memory
from w2v_jax.training.checkpoints import Writer
from w2v_jax.training.devices import agreed
from w2v_jax.training.layouts import Totals
from w2v_jax.training.progress import Progress
from w2v_jax.training.step import State
from w2v_jax.training.trainer import Trainer
from w2v_jax.vectors.vectors import Vectors

WORST_CHUNK, WORST_ENDING = 5, 1.5
"""Divergence, as a multiple of the loss of blind guessing: in any chunk, and in the last epoch."""
SMALL_BYTES = 2**27


class Diverged(UserError):
    """The loss or the weights have run away."""


@dataclasses.dataclass
class Event:
    """What a callback sees. Read `state` and `vectors` during the call, or not at all."""

    metrics: dict[str, Any]
    """The newest row of metrics.jsonl."""
    settings: dict[str, Any]
    """Those that decide the result, as resolved."""
    run: Run | None
    _trainer: Trainer
    stopped: bool = False

    @property
    def epoch_end(self) -> bool:
        return "epoch_loss" in self.metrics

    @functools.cached_property
    def state(self) -> State:
        """A copy on the host."""
        return self._trainer.get()

    @functools.cached_property
    def vectors(self) -> Vectors:
        vectors = self._trainer.model.vectors(self.state.weights, self._trainer.data)
        vectors.settings = get_result_settings(self.settings)
        return vectors

    def stop(self) -> None:
        """Ends the training here."""
        self.stopped = True


Callback = Callable[[Event], object]


def fit(
    trainer: Trainer,
    progress: Progress,
    writer: Writer | None = None,
    checkpoint_seconds: float = math.inf,
    valid: Dataset | None = None,
    callbacks: Sequence[Callback] = (),
    signals: list[int] | None = None,
) -> State:
    """Trains from `progress.position` to the end, or until stopped, and returns the last state.

    Only the main thread receives signals, so any other is given its `deferred_signals`.
    """
    saved, last = time.monotonic(), None

    with contextlib.ExitStack() as exits:
        signals = exits.enter_context(deferred_signals()) if signals is None else signals
        exits.callback(progress.close)
        if writer:
            exits.callback(writer.wait)

        def wishes() -> list[int]:
            late = writer is not None and time.monotonic() - saved >= checkpoint_seconds
            return agreed(max(signals, default=0), late)

        while not progress.finished:
            last = None
            _train_to_a_pause(trainer, progress, lambda: any(wishes()) or bool(callbacks))
            if progress.at_epoch_end:
                progress.end_epoch(trainer.measure(valid) if valid else None)
            stopped = _call_back(callbacks, trainer, progress)
            signalled, late = wishes()
            if writer and (progress.at_epoch_end or late or stopped or signalled):
                if memory.size(trainer.abstract) > SMALL_BYTES:
                    writer.wait()  # so that the host holds one large state at a time
                last = _finite(trainer, progress)
                writer.save(last, progress.position, progress.at_epoch_end)
                saved = time.monotonic()
            if stopped or signalled:
                if signalled:  # perhaps on another host
                    signals.append(signalled)
                if writer and not progress.finished:
                    writer.wait()
                    progress.say(f"saved step {progress.position.step}; run this again to go on")
                break
    if signals:  # whoever handles the signal chose to go on
        raise KeyboardInterrupt
    now = progress.position
    _check(trainer, progress, now.epoch_loss, now.epoch_predictions, WORST_ENDING)
    return last or _finite(trainer, progress)


def _train_to_a_pause(trainer: Trainer, progress: Progress, pause: Callable[[], bool]) -> None:
    """At least one chunk, and at most up to the epoch's end."""

    def record(totals: Totals) -> None:
        _check(trainer, progress, totals.loss, totals.predictions, WORST_CHUNK)
        progress.add(totals)

    chunks = len(trainer.data.chunks)
    epoch, first = divmod(progress.position.chunk, chunks)
    with trainer.prepared(epoch, first):
        progress.start_clock()
        running = trainer.train(epoch, first)
        for number in itertools.count(first + 1):
            if number == chunks or pause():
                break
            before, running = running, trainer.train(epoch, number)
            record(before())  # one chunk late, so that the devices never wait
        record(running())


def _call_back(callbacks: Sequence[Callback], trainer: Trainer, progress: Progress) -> bool:
    """If there is a new row of metrics. Says whether a callback, on any host, asked to stop."""
    if not (callbacks and progress.row):
        return False
    event = Event(dict(progress.row), dict(progress.settings), progress.run, trainer)
    for callback in callbacks:
        callback(event)
    return bool(agreed(event.stopped)[0])


def _check(
    trainer: Trainer, progress: Progress, loss: float, predictions: float, worst: float
) -> None:
    slack, model = 100, trainer.model  # a few predictions prove little
    if not loss <= worst * model.chance() * (predictions + slack):
        raise _diverged(progress)


def _finite(trainer: Trainer, progress: Progress) -> State:
    state = trainer.get()
    if not all(math.isfinite(np.max(x) - np.min(x)) for x in jax.tree.leaves(state.weights)):
        raise _diverged(progress)
    return state


def _diverged(progress: Progress) -> Diverged:
    return Diverged(
        f"training diverged after step {progress.position.step:,}, and any earlier checkpoints are "
        "kept; start a new run with a lower --learning_rate, or in a model of your own, look for "
        "0/0 or log 0"
    )


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Holds back Ctrl-C and SIGTERM until the way out. A second Ctrl-C acts at once."""
    received: list[int] = []
    main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if main]
    usual = {n: h for n in numbers if (h := signal.getsignal(n)) not in (None, signal.SIG_IGN)}

    def defer(number: int, _: object) -> None:
        received.append(number)
        if number == signal.SIGINT:
            signal.signal(number, usual[signal.SIGINT])

    for number in usual:
        signal.signal(number, defer)
    try:
        yield received
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
