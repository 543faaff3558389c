"""What a run tells its user: a bar and a line for each epoch on stderr, and metrics.jsonl."""

import contextlib
import math
import sys
import time
from typing import Any

from tqdm import tqdm

from w2v_jax.data.datasets import Dataset
from w2v_jax.runs import Run
from w2v_jax.training.checkpoints import Position
from w2v_jax.training.layouts import Totals

BAR = "{percentage:3.0f}%|{bar:30}| {desc}"
ROWS_AN_EPOCH = 200


def say(message: str, shown: bool = True) -> None:
    if shown:
        with contextlib.suppress(BrokenPipeError):  # a reader that has left costs no work
            tqdm.write(message, file=sys.stderr)


class Progress:
    """Adds up the chunks' totals. The loss is a mean over predictions, whatever the batch size."""

    def __init__(
        self,
        data: Dataset,
        epochs: int,
        position: Position,
        run: Run | None,
        shown: bool,
        perplexity: bool,
        settings: dict[str, Any],
    ) -> None:
        self.position = position
        self.row: dict[str, Any] | None = None
        """The row of metrics, if one was logged at this position."""
        self._chunks, self._words, self._epochs = len(data.chunks), data.corpus.tokens, epochs
        self.run, self.settings, self._shown, self._perplexity = run, settings, shown, perplexity
        self._logged, self._loss, self._predictions = position, 0.0, 0.0
        self._bar = tqdm(
            initial=position.chunk,
            total=self._chunks * epochs,
            bar_format=BAR,
            leave=False,
            disable=not shown or not (sys.stderr.isatty() or "ipykernel" in sys.modules),
        )
        self.start_clock()

    @property
    def at_epoch_end(self) -> bool:
        return self.position.chunk % self._chunks == 0

    @property
    def finished(self) -> bool:
        return self.position.chunk >= self._chunks * self._epochs

    def say(self, message: str) -> None:
        say(message, self._shown)

    def start_clock(self) -> None:
        self._origin = time.perf_counter() - self.position.seconds

    def add(self, totals: Totals) -> None:
        old, going_on, self.row = self.position, not self.at_epoch_end, None
        self.position = Position(
            old.step + totals.steps,
            old.chunk + 1,
            old.tokens + totals.tokens,
            time.perf_counter() - self._origin,
            old.epoch_loss * going_on + totals.loss,
            old.epoch_predictions * going_on + totals.predictions,
        )
        self._loss += totals.loss
        self._predictions += totals.predictions
        self._bar.update()
        due = self.position.chunk - self._logged.chunk >= self._chunks / ROWS_AN_EPOCH
        if due and not self.at_epoch_end:
            self._log()

    def end_epoch(self, valid_loss: float | None) -> None:
        now = self.position
        losses = {"epoch_loss": _mean(now.epoch_loss, now.epoch_predictions)}
        if valid_loss is not None:
            losses["valid_loss"] = valid_loss
        row = self._log(**losses)
        parts = [f"{row['words_per_second']:,.0f} words/s", f"{_clock(row['seconds_left'])} left"]
        for label, loss in zip(("train", "held-out"), losses.values(), strict=False):
            parts.append(f"{label} loss {loss:.4f}")
            parts[-1] += f" (perplexity {math.exp(loss):,.1f})" if self._perplexity else ""
        self.say(f"epoch {row['epoch']:.0f}/{self._epochs}: {', '.join(parts)}")

    def close(self) -> None:
        self._bar.close()

    def _log(self, **losses: float) -> dict[str, Any]:
        now, epoch = self.position, self.position.chunk / self._chunks
        speed = epoch * self._words / now.seconds
        self.row = row = {
            "step": now.step,
            "epoch": epoch,
            "words": round(epoch * self._words),
            "tokens_trained": now.tokens,
            "seconds": now.seconds,
            "words_per_second": speed,
            "seconds_left": (self._epochs - epoch) * self._words / speed,
            "loss": _mean(self._loss, self._predictions),
            **losses,
        }
        self._logged, self._loss, self._predictions = now, 0.0, 0.0
        self._bar.set_description_str(
            f"{speed:,.0f} words/s, loss {row['loss']:.4f}, {_clock(row['seconds_left'])} left",
            refresh=False,
        )
        if self.run:
            self.run.log(row)
        return row


def _mean(total: float, count: float) -> float:
    return total / count if count else 0.0


_clock = tqdm.format_interval
