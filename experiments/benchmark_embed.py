"""Times `Vectors.embed` on short documents, beside a loop over gensim's `get_mean_vector`.

    python -m experiments.benchmark_embed --corpus=plain.txt --model=runs/a

The documents are consecutive stretches of the corpus. Both must give the same rows.
"""

import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags
from gensim.models import KeyedVectors

import w2v_jax as w2v
from experiments.study import Row, table

CORPUS = flags.DEFINE_string("corpus", None, "a plain text file", required=True)
MODEL = flags.DEFINE_string("model", None, "a run or a vector file", required=True)
DOCUMENTS = flags.DEFINE_integer("documents", 1_000_000, "how many", lower_bound=1)
LENGTH = flags.DEFINE_integer("length", 12, "tokens in each", lower_bound=1)


def timed(function: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure(vectors: w2v.Vectors, texts: list, split: Callable) -> Row:
    peer = KeyedVectors(vectors.dim)
    peer.add_vectors(vectors.words, vectors.matrix)
    ours, rows = timed(lambda: vectors.embed(texts))
    theirs, expected = timed(lambda: np.stack([peer.get_mean_vector(split(t)) for t in texts]))
    np.testing.assert_allclose(rows, expected, atol=1e-5)
    return {"embed s": ours, "gensim s": theirs, "times as fast": theirs / ours}


def main(_: Sequence[str]) -> None:
    loaded = w2v.load(MODEL.value)
    vectors = w2v.Vectors(loaded.words, loaded.matrix)  # gensim has no tokenizer to match
    with Path(CORPUS.value).open(encoding="utf-8") as file:
        tokens = itertools.cycle(token for line in file for token in line.split())
        lists = [list(itertools.islice(tokens, LENGTH.value)) for _ in range(DOCUMENTS.value)]
    kinds: dict[str, tuple[list, Callable]] = {
        "strings": (list(map(" ".join, lists)), str.split),
        "token lists": (lists, lambda tokens: tokens),
    }
    print(table([{"documents": name} | measure(vectors, *kind) for name, kind in kinds.items()]))


if __name__ == "__main__":
    app.run(main)
