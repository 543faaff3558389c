"""The trainers that the benchmarks time. Each is a process that goes from text to saved vectors.

All get the same model, loss, dimensions, window, negatives, subsampling, min count and epochs, and
keep their own default rate. Other settings reach this project only.
"""

import dataclasses
import json
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import w2v_jax as w2v
from experiments.processes import W2V, Timing, timed
from w2v_jax.cgroups import CORES
from w2v_jax.data.corpus import Corpus
from w2v_jax.training import request
from w2v_jax.vectors.ngrams import Hashing

LONGEST_LINE = 10_000  # gensim skips the rest of a longer one
CALL = "import json, sys, w2v_jax; w2v_jax.train(*sys.argv[1:3], **json.loads(sys.argv[3]))"
FASTTEXT = (
    "import fasttext, json, sys; "
    "fasttext.train_unsupervised(sys.argv[1], **json.loads(sys.argv[3])).save_model(sys.argv[2])"
)

Settings = dict[str, Any]


class Result(NamedTuple):
    process: Timing
    training_seconds: float | None
    epoch_seconds: float | None = None
    """Of the median epoch, which is free of an accelerator's first loading of its kernels."""


def command(settings: Settings, text: Path, out: Path) -> Result:
    given = [f"--{name}={value}" for name, value in settings.items()]
    timing = timed(*W2V, "train", f"--corpus={text}", f"--workdir={out}", *given)
    return _result(timing, w2v.Run(out))


def python(settings: Settings, text: Path, out: Path) -> Result:
    timing = timed(sys.executable, "-c", CALL, text, out, json.dumps(settings))
    return _result(timing, w2v.Run(out))


def _result(timing: Timing, run: w2v.Run) -> Result:
    ends = [row["seconds"] for row in run.metrics() if "epoch_loss" in row]
    epochs = np.diff(ends, prepend=0)
    return Result(timing, run.summary()["seconds"], float(np.median(epochs)) if ends else None)


def gensim(settings: Settings, text: Path, out: Path) -> Result:
    config = request.read(settings).config
    same = {name: getattr(config, name) for name in ("window", "sample", "min_count", "epochs")}
    options = same | {"sg": int(config.model == "skipgram"), "hs": int(config.loss == "hs")}
    options |= {"vector_size": config.dim, "negative": config.negative * (config.loss == "ns")}
    options |= {"workers": CORES}
    timing = timed(sys.executable, "-m", "experiments.gensim_peer", text, out, json.dumps(options))
    return Result(timing, float(timing.stdout))


def fasttext(settings: Settings, text: Path, out: Path) -> Result:
    """Without --subwords it trains plain words."""
    asked = request.read(settings)
    config, hashing = asked.config, asked.model.hashing or Hashing(0, 0, 0)
    options: Settings = {"model": config.model, "loss": config.loss, "dim": config.dim}
    options |= {"neg": config.negative, "t": config.sample, "minCount": config.min_count}
    options |= {"minn": hashing.min_n, "maxn": hashing.max_n, "bucket": hashing.buckets}
    options |= {"epoch": config.epochs, "thread": CORES, "ws": config.window, "verbose": 0}
    return Result(timed(sys.executable, "-c", FASTTEXT, text, out, json.dumps(options)), None)


@dataclasses.dataclass(frozen=True)
class Binary:
    """A program that takes the C tool's flags."""

    path: str
    seconds: str | None
    """A regular expression whose group finds the training seconds in its output."""
    window: int | None
    """Its own, where it means something else by the word."""

    def __call__(self, settings: Settings, text: Path, out: Path) -> Result:
        config = request.read(settings).config
        options = {"train": text, "output": out, "binary": 1, "threads": CORES, "debug": 0}
        options |= {"cbow": int(config.model == "cbow"), "hs": int(config.loss == "hs")}
        options |= {"size": config.dim, "negative": config.negative * (config.loss == "ns")}
        options |= {
            "window": self.window or config.window,
            "sample": config.sample,
            "iter": config.epochs,
        }
        options |= {"min-count": config.min_count}
        timing = timed(self.path, *(x for name, v in options.items() for x in (f"-{name}", v)))
        found = re.search(self.seconds, timing.stdout) if self.seconds else None
        return Result(timing, float(found[1]) if found else None)


def write_plain(corpus: Corpus, path: Path) -> None:
    """The corpus as a file that every trainer reads whole."""
    words = np.array([*corpus.words.to_pylist(), "\n"], object)
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, len(corpus.ids), LONGEST_LINE // 2):
            ids = corpus.ids[start : start + LONGEST_LINE // 2]
            file.write(" ".join(words[ids]) + ("\n" if ids.min() >= 0 else " "))
