"""Times everything but training, as a command and in Python, beside gensim where it has a twin.

python -m experiments.benchmark_tools --corpus=plain.txt --run=runs/a
"""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags, logging

import w2v_jax as w2v
from experiments.processes import W2V, timed
from experiments.study import Row, table
from w2v_jax.analysis.evaluation import analogies

CORPUS = flags.DEFINE_string("corpus", None, "a plain text file", required=True)
RUN = flags.DEFINE_string("run", None, "a finished run on English text", required=True)
ROWS = flags.DEFINE_integer("rows", 400_000, "rows of the generated 300-dimension vectors")


def job(name: str, command: Sequence[Any], ours: Callable | None, theirs: Callable | None) -> Row:
    def seconds(function: Callable | None) -> float | None:
        start = time.perf_counter()
        return function and (function(), time.perf_counter() - start)[1]

    process = timed(*W2V, *command)
    row = {"job": name, "command s": process.seconds, "peak MB": round(process.peak_bytes / 1e6)}
    return row | {"Python s": seconds(ours), "gensim s": seconds(theirs)}


def text_jobs(folder: Path) -> Iterator[Row]:
    from gensim.models import Word2Vec, phrases, word2vec

    def join_phrases() -> None:
        lines = word2vec.LineSentence(text)
        model = phrases.Phrases(lines).freeze()
        with (folder / "theirs.txt").open("w") as file:
            file.writelines(" ".join(model[line]) + "\n" for line in lines)

    text = CORPUS.value
    yield job("--help", ["--help"], None, None)
    yield job(
        "tokenise and count",
        ["prepare", f"--corpus={text}", f"--out={folder}/ids"],
        lambda: w2v.prepare(text, folder / "ids2"),
        lambda: Word2Vec().scan_vocab(corpus_file=text),
    )
    command = ["phrases", f"--corpus={text}", f"--out={folder}/joined.txt"]
    yield job("phrases", command, lambda: w2v.phrases(text, folder / "joined2.txt"), join_phrases)


def run_jobs(folder: Path) -> Iterator[Row]:
    from gensim.models import KeyedVectors

    run, ours = RUN.value, w2v.load(RUN.value)
    theirs = KeyedVectors(ours.matrix.shape[1])
    theirs.add_vectors(ours.words, ours.matrix)
    word, three = ours.words[0], ours.words[:3]
    yield job("similar", ["similar", run, word], lambda: w2v.load(run).most_similar(word), None)
    yield job("analogy", ["analogy", run, *three], lambda: w2v.load(run).analogy(*three), None)
    yield job(
        "plot a word map",
        ["plot", run, f"--out={folder}/map.png"],
        lambda: w2v.plots.word_map(ours).savefig(folder / "map2.png"),
        None,
    )
    yield job("compare a run's epochs", ["compare", run], lambda: w2v.compare(run), None)
    yield job(
        "all analogies",
        ["eval", run, "--analogies=questions-words"],
        lambda: w2v.evaluate(ours, analogies="questions-words"),
        lambda: theirs.evaluate_word_analogies(str(analogies.BUNDLED), restrict_vocab=30_000),
    )


def file_jobs(folder: Path) -> Iterator[Row]:
    from gensim.models import KeyedVectors

    known, rows, random = w2v.load(RUN.value).words, ROWS.value, np.random.default_rng(0)
    words = (known + [f"word{n}" for n in range(rows)])[:rows]
    ours, theirs = w2v.Vectors(words, random.standard_normal((rows, 300))), KeyedVectors(300)
    theirs.add_vectors(words, ours.matrix)
    ours.save(source := folder / "source.npz")
    for kind, path in (("text", folder / "v.txt"), ("binary", folder / "v.bin")):
        binary = kind == "binary"
        yield job(
            f"export {rows:,} × 300 as {kind}",
            ["export", source, path],
            lambda path=path: ours.save(path),
            lambda binary=binary: theirs.save_word2vec_format(str(folder / "g"), binary=binary),
        )
        yield job(
            f"load {rows:,} × 300 {kind}",
            ["similar", path, words[0]],
            lambda path=path: w2v.load(path),
            lambda path=path, binary=binary: KeyedVectors.load_word2vec_format(path, binary=binary),
        )
    pair = folder / "a.npz", folder / "b.npz"
    for path in pair:
        part = ours.first(rows // 4)
        w2v.Vectors(part.words, part.matrix + random.random(part.matrix.shape)).save(path)
    command = ["compare", *pair, f"--html={folder}/report.html"]
    yield job(f"compare two of {rows // 4:,} × 300", command, lambda: w2v.compare(*pair), None)


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for jobs in (text_jobs, run_jobs, file_jobs) for row in jobs(Path(folder))]
    print(table(rows))


if __name__ == "__main__":
    app.run(main)
