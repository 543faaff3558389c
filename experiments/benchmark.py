"""Trains this project, gensim, fastText, and a binary with the C tool's flags, on one text.

    python -m experiments.benchmark --corpus=text8 [--models=cbow] [--dim=300] [--binary=./word2vec]
    python -m experiments.benchmark --corpus=text8 --subwords --trainers=w2v_jax,fasttext

Words/s counts the corpus's words before subsampling, over the training time alone.
"""

import itertools
import json
import statistics
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from absl import app, flags, logging

import w2v_jax as w2v
from experiments import trainers
from experiments.study import Row, table
from w2v_jax.cli.train import define_settings, settings_of
from w2v_jax.data.corpus import read

FLAGS = flags.FLAGS
TRAINERS: dict[str, Callable[..., trainers.Result]] = {
    "w2v_jax": trainers.command,
    "gensim": trainers.gensim,
    "fasttext": trainers.fasttext,
}


def measure(chosen: dict[str, Callable], model: str, text: Path, words: int) -> list[Row]:
    """The trainers take turns, since a machine's speed drifts."""
    given = {
        n: value for n, value in settings_of(FLAGS).items() if n not in ("tokenizer", "encoding")
    }
    results: dict[str, list[trainers.Result]] = {name: [] for name in chosen}
    for number, (name, train) in itertools.product(range(FLAGS.repeats), chosen.items()):
        out = text.with_name(f"{model}-{name}-{number}")
        results[name].append(train(given | {"model": model}, text, out))
    return [
        {"model": model, "trainer": name}
        | figures(results[name], text.with_name(f"{model}-{name}-0"), words)
        for name in chosen
    ]


def figures(results: list[trainers.Result], model: Path, words: int) -> Row:
    processes, seconds, epochs = zip(*results, strict=True)
    scores = w2v.evaluate(vectors := w2v.load(model))
    accuracy, semantic = (
        x["accuracy"] for x in (scores["analogies"], scores["analogies"]["semantic"])
    )
    return {
        "words/s": seconds[0] and round(words * FLAGS.epochs / statistics.median(seconds)),
        "in the median epoch": epochs[0] and round(words / statistics.median(epochs)),
        "process s": statistics.median(process.seconds for process in processes),
        "first s": processes[0].seconds,
        "peak MB": round(max(process.peak_bytes for process in processes) / 1e6),
        "analogies %": accuracy and 100 * accuracy,
        "semantic %": semantic and 100 * semantic,
        "WordSim-353": scores["similarity"]["wordsim353"]["spearman"],
        "typos %": vectors.ngrams and 100 * typos(vectors),
    }


def typos(vectors: w2v.Vectors) -> float:
    """How often a word is among the ten nearest to itself with an inner letter dropped.

    The words are those of seven letters or more among the 20,000 most frequent.
    """
    words = [word for word in vectors.words[:20_000] if len(word) >= 7]
    cuts = [1 + zlib.crc32(word.encode()) % (len(word) - 2) for word in words]
    meant = {word[:cut] + word[cut + 1 :]: word for word, cut in zip(words, cuts, strict=True)}
    unseen = [typo for typo in meant if typo not in vectors]
    found = zip(unseen, vectors.neighbours(unseen), strict=True)
    return statistics.fmean(meant[typo] in dict(nearest) for typo, nearest in found)


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    chosen = {name: TRAINERS[name] for name in FLAGS.trainers}
    if FLAGS.binary:
        chosen["binary"] = trainers.Binary(FLAGS.binary, FLAGS.binary_seconds, FLAGS.binary_window)
    corpus = read(FLAGS.corpus, tokenizer=FLAGS.tokenizer, encoding=FLAGS.encoding)
    corpus = corpus.head(round(FLAGS.share * corpus.tokens))
    with tempfile.TemporaryDirectory() as folder:
        trainers.write_plain(corpus, text := Path(folder, "corpus.txt"))
        rows = [row for m in FLAGS.models for row in measure(chosen, m, text, corpus.tokens)]
    print(table(rows))
    if FLAGS.out:
        Path(FLAGS.out).write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    flags.DEFINE_string("corpus", None, "the text to train on", required=True)
    flags.DEFINE_float("share", 1, "use only this first share of it", 0, 1)
    flags.DEFINE_list("models", ["skipgram", "cbow"], "skipgram, cbow or both")
    flags.DEFINE_list("trainers", ["w2v_jax", "gensim"], f"some of {', '.join(TRAINERS)}")
    flags.DEFINE_string("binary", None, "also time this program, which takes the C tool's flags")
    flags.DEFINE_string("binary_seconds", None, "a regex with a group for its training seconds")
    flags.DEFINE_integer("binary_window", None, "its window, if that should differ from --window")
    flags.DEFINE_integer("repeats", 1, "report the median of this many runs", lower_bound=1)
    flags.DEFINE_string("out", None, "also write the table to this JSON file")
    define_settings(FLAGS)
    app.run(main)
