"""Times one epoch of every model and output layer, and of inputs that no default was tuned on.

    python -m experiments.breadth --corpus=holmes.txt [--completion=QUESTIONS,ANSWERS] [--cases=hs]

Every process compiles its own steps, as on a first run.
"""

import json
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import app, flags, logging

from experiments import trainers
from experiments.generated import generate
from experiments.processes import W2V, timed
from experiments.study import Row, table
from w2v_jax.data.corpus import read

CORPUS = flags.DEFINE_string("corpus", None, "the text, of 40M words or so", required=True)
CASES = flags.DEFINE_string("cases", "", "only the rows whose names match this regex")
SCALE = flags.DEFINE_float("scale", 1, "multiplies the size of every text")
PEERS = flags.DEFINE_list("peers", ["gensim"], "gensim, fasttext, both or none")
COMPLETION = flags.DEFINE_list("completion", None, "also time this test: QUESTIONS,ANSWERS")
REPEATS = flags.DEFINE_integer("repeats", 1, "report the median of this many runs", lower_bound=1)

HEADS = {"large": 41e6, "medium": 10e6, "small": 1e6, "tiny": 2e5}
GENERATED = {"short lines": (10e6, 1e5, 4), "a million words": (30e6, 1e6, 50)}
FEW = {"max_vocab": 10_000}
EVALUATE = "import json, sys, w2v_jax; w2v_jax.evaluate(sys.argv[1], **json.loads(sys.argv[2]))"


class Case(NamedTuple):
    text: str
    settings: trainers.Settings
    peer: str | None = None
    """The trainer that can do the same."""
    tests: tuple[str, ...] = ()
    """Those that are timed on the trained model."""

    @property
    def name(self) -> str:
        return " ".join([f"{self.text}:", *(f"{n}={value}" for n, value in self.settings.items())])


def cases() -> Iterator[Case]:
    both = "perplexity", "completion"
    for name in ("skipgram", "cbow"):
        model: trainers.Settings = {"model": name}
        yield Case("small", model, "gensim")
        yield Case("large", model, "gensim", ("completion",) if name == "skipgram" else ())
        yield Case("short lines", model, "gensim")
        yield Case("a million words", model | {"min_count": 1}, "gensim")
        for change in ({"dim": 300}, {"window": 15}, {"loss": "hs"}):
            yield Case("medium", model | change, "gensim")
        for text in ("small", "medium"):
            yield Case(text, model | {"subwords": True}, "fasttext")
        yield Case("tiny", model | {"loss": "softmax", **FEW})
    yield Case("medium", {"model": "cbow", "position_weights": True})
    for optimizer in ("adagrad", "adam"):
        yield Case("medium", {"model": "skipgram", "optimizer": optimizer})
    for name in ("nnlm", "rnnlm"):
        yield Case("small", {"model": name, "loss": "ns", **FEW})
        yield Case("tiny", {"model": name, "loss": "hs", **FEW})
        yield Case("tiny", {"model": name, "loss": "softmax", **FEW}, tests=both)
    yield Case("small", {"model": "ranking"})
    yield Case("tiny", {"model": "onehot", "window": 2, "max_vocab": 5000}, tests=both)
    yield Case("large", {"model": "ngram", "window": 3}, tests=both)


def write_texts(folder: Path) -> dict[str, int]:
    """Returns how many words each has."""
    corpus, sizes = read(CORPUS.value), {}
    for name, tokens in HEADS.items():
        head = corpus.head(round(tokens * SCALE.value))
        trainers.write_plain(head, folder / name)
        sizes[name] = head.tokens
    for name, (tokens, words, line) in GENERATED.items():
        sizes[name] = round(tokens * SCALE.value)
        generate(folder / name, sizes[name], int(words), line)
    return sizes


def measure(case: Case, texts: Path, words: int) -> Iterator[Row]:
    """The row of the training, and one for each test. The trainers take turns."""
    chosen = {"command": trainers.command, "python": trainers.python}
    chosen |= {"peer": getattr(trainers, case.peer)} if case.peer in PEERS.value else {}
    results: dict[str, list[trainers.Result]] = {name: [] for name in chosen}
    with tempfile.TemporaryDirectory() as folder:
        for number in range(REPEATS.value):
            for name, train in chosen.items():
                out = Path(folder, f"{name}-{number}")
                results[name].append(train(case.settings | {"epochs": 1}, texts / case.text, out))
        row: Row = {"case": case.name, "words": words}
        row |= {f"{n} s": statistics.median(r.process.seconds for r in results[n]) for n in chosen}
        training = statistics.median(r.training_seconds or 0 for r in results["command"])
        yield row | {"words/s": round(words / training)}

        inputs = {"perplexity": str(texts / "tiny"), "completion": COMPLETION.value}
        for test in filter(inputs.get, case.tests):
            yield {"case": f"its {test}"} | scoring(Path(folder, "command-0"), test, inputs[test])


def scoring(run: Path, test: str, given: Any) -> Row:
    flag = f"--{test}={given if isinstance(given, str) else ','.join(given)}"
    return {
        "command s": timed(*W2V, "eval", run, flag).seconds,
        "python s": timed(sys.executable, "-c", EVALUATE, run, json.dumps({test: given})).seconds,
    }


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    with tempfile.TemporaryDirectory() as folder:
        sizes = write_texts(Path(folder))
        wanted = [case for case in cases() if re.search(CASES.value, case.name)]
        print(table([row for c in wanted for row in measure(c, Path(folder), sizes[c.text])]))


if __name__ == "__main__":
    app.run(main)
