"""How often `w2v changes` is wrong, on random halvings of one text.

python -m experiments.changes --corpus=demo [--tokens=4000000] [--deal=8000] [--dim=50]

Between plain halves nothing has changed. Between planted ones, 15 pairs of words have traded places
in the second half, and 30 other words are only rarer there.
"""

import time
from collections.abc import Sequence

import numpy as np
from absl import app, flags, logging

from experiments.study import Row, table
from w2v_jax.cli.train import define_settings, settings_of
from w2v_jax.data.corpus import END, Corpus, read
from w2v_jax.studies.changes import Study

FLAGS = flags.FLAGS
SHARES = (0.5, 0.3, 0.5, 0.2, 0.1)
RANKS, PLANTED, KEPT = slice(100, 2000), 30, 0.25


def lines_of(ids: np.ndarray) -> np.ndarray:
    """The number of each token's line."""
    return np.cumsum(ids == END) - (ids == END)


def halve(corpus: Corpus, share: float, random: np.random.Generator) -> list[np.ndarray]:
    """Deals out lines, or as many lines together as begin within `--deal` tokens."""
    ids = np.asarray(corpus.ids)
    units = (np.append(0, np.flatnonzero(ids == END) + 1) // FLAGS.deal)[lines_of(ids)]
    first = (random.random(units[-1] + 1) < share)[units]
    return [ids[first], ids[~first]]


def plant(
    ids: np.ndarray, swapped: np.ndarray, rarer: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Half of the rarer words lose single uses, and half lose the lines that they are in."""
    spelling = np.append(
        np.arange(max(ids.max(), swapped.max()) + 1, dtype=np.int32), np.int32(END)
    )
    spelling[swapped] = np.roll(swapped, PLANTED // 2)
    lines, (singly, wholly) = lines_of(ids), np.split(rarer, 2)
    holding = np.unique(lines[np.isin(ids, wholly)])
    lost = np.isin(lines, holding[random.random(len(holding)) > KEPT])
    lost |= np.isin(ids, singly) & (random.random(len(ids)) > KEPT)
    return spelling[ids[~lost]]


def measure(corpus: Corpus, seed: int, share: float, planted: bool) -> Row:
    random, start = np.random.default_rng(seed), time.process_time()
    halves = halve(corpus, share, random)
    frequent = np.argsort(-corpus.counts, kind="stable")[RANKS]
    swapped, rarer = random.choice(frequent, (2, PLANTED), replace=False)
    if planted:
        halves[1] = plant(halves[1], swapped, rarer, random)
    sources: dict = {}
    for name, ids in zip("ab", halves, strict=True):
        counts = np.bincount(ids + 1, minlength=len(corpus.words) + 1)
        sources[name] = Corpus(corpus.words, counts[1:], ids, corpus.tokenizer, name, counts[0])

    # As `w2v.changes`, but without the models of the whole corpora, which only give neighbours.
    study = Study(sources, {"progress": False} | settings_of(FLAGS))
    verdicts = study.verdicts(study.test(), FLAGS.fdr, [])
    changed = {word for word, verdict in verdicts.items() if verdict.changed}
    row: Row = {"seed": seed, "share": share, "tested": len(verdicts), "changed": len(changed)}
    for name, chosen in {"swapped": swapped, "rarer": rarer}.items() if planted else ():
        row[name] = len(changed & set(corpus.words.take(chosen).to_pylist()))
    row["CPU s"] = time.process_time() - start
    logging.warning("%s", row)
    return row


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    corpus = read(FLAGS.corpus, tokenizer=FLAGS.tokenizer, encoding=FLAGS.encoding)
    corpus = corpus.head(FLAGS.tokens or corpus.tokens)
    seeds = iter(range(FLAGS.first, FLAGS.first + FLAGS.planted + FLAGS.halvings))
    planted = [measure(corpus, next(seeds), 0.5, True) for _ in range(FLAGS.planted)]
    plain = [measure(corpus, s, SHARES[i % len(SHARES)], False) for i, s in enumerate(seeds)]
    print(*map(table, filter(None, [planted, plain])), sep="\n\n")
    if wrong := [row["changed"] for row in plain]:
        print(f"\ncalled changed in plain halves: median {np.median(wrong):g}, most {max(wrong)}")


if __name__ == "__main__":
    flags.DEFINE_string("corpus", None, "the text to halve", required=True)
    flags.DEFINE_integer("tokens", None, "use only this many of its first tokens")
    flags.DEFINE_integer("halvings", 20, "how many plain halvings, of several shares")
    flags.DEFINE_integer("planted", 3, "how many equal halvings with planted changes")
    flags.DEFINE_integer("deal", 1, "deal out passages of this many tokens, as documents would be")
    flags.DEFINE_integer("first", 100, "the seed of the first halving")
    flags.DEFINE_float("fdr", 0.05, "the false discovery rate")
    define_settings(FLAGS)
    app.run(main)
