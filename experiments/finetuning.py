"""Fine-tunes vectors on a small text, beside gensim from the same weights.

    python -m experiments.finetuning --base=first.txt --texts=next.txt,novels.txt

Old words should keep their analogies. To see that new words learn too, some words of the small text
get a new spelling. Such a twin is found if the old spelling is among its 10 nearest old words.
"""

import collections
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags, logging

import w2v_jax as w2v
from experiments.item_data import Lines
from experiments.study import Row, table

TWINS, LEAST_COUNT, SUFFIX = 50, 20, "_twin"
STARTS: dict[str, dict[str, Any]] = {"run": {}, "file": {}, "add_outputs": {"add_outputs": True}}


def with_twins(lines: Lines, base: w2v.Vectors) -> tuple[Lines, list[str]]:
    counts = collections.Counter(itertools.chain(*lines))
    known = [word for word in base.words[:10_000] if counts[word] >= LEAST_COUNT]
    twins = set(known[-TWINS:])
    return [[word + SUFFIX * (word in twins) for word in line] for line in lines], sorted(twins)


def tune_gensim(base: w2v.Vectors, lines: Lines, model: str) -> w2v.Vectors:
    from gensim.models import Word2Vec

    assert base.counts is not None
    peer = Word2Vec(sg=model == "skipgram", vector_size=base.matrix.shape[1], workers=1)
    peer.build_vocab_from_freq(dict(zip(base.words, base.counts.tolist(), strict=True)))
    rows = [peer.wv.key_to_index[word] for word in base.words]
    peer.wv.vectors[rows] = base.matrix
    if base.outputs is not None:
        peer.syn1neg[rows] = base.outputs
    peer.build_vocab(lines, update=True)
    peer.train(lines, total_examples=len(lines), epochs=peer.epochs)
    words = [*base.words, *(word for word in peer.wv.index_to_key if word not in base)]
    return w2v.Vectors(words, peer.wv[words])


def accuracy(vectors: w2v.Vectors) -> float:
    return 100 * w2v.evaluate(vectors, analogies="questions-words")["analogies"]["accuracy"]


def found(tuned: w2v.Vectors, old_words: int, twins: list[str]) -> float:
    nearest = tuned.first(old_words).neighbours(tuned[[word + SUFFIX for word in twins]])
    return 100 * float(np.mean([w in dict(near) for w, near in zip(twins, nearest, strict=True)]))


def measure(base: w2v.Vectors, text: str, model: str) -> Row:
    lines, twins = with_twins([x.split() for x in Path(text).read_text("utf-8").splitlines()], base)
    tuned = {
        "ours": w2v.train(lines, init_from=base, model=model, progress=False),
        "gensim": tune_gensim(base, lines, model),
    }
    row = {f"analogies, {name}": accuracy(v.first(len(base))) for name, v in tuned.items()}
    return row | {f"twins, {name}": found(v, len(base), twins) for name, v in tuned.items()}


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    rows = []
    for model, (start, settings) in itertools.product(flags.FLAGS.models, STARTS.items()):
        base = w2v.train(flags.FLAGS.base, model=model, progress=False, **settings)
        if start == "file":
            base.outputs = None
        before = {"model": model, "start": start, "before": accuracy(base)}
        for text in flags.FLAGS.texts:
            rows.append(before | {"text": Path(text).name} | measure(base, text, model))
    print(table(rows))


if __name__ == "__main__":
    flags.DEFINE_string("base", None, "the text of the first training", required=True)
    flags.DEFINE_list("texts", None, "plain text files to fine-tune on", required=True)
    flags.DEFINE_list("models", ["skipgram", "cbow"], "skipgram, cbow or both")
    app.run(main)
