"""Neighbour purity beside gensim on corpora of random shapes, to find where a default fails.

    python -m experiments.corpus_shapes --shapes=60 --first_seed=0

A seed decides the number and length of the lines, the vocabulary, its skew, the window and the
subsampling. Both trainers get that window and subsampling, and keep their other defaults.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from absl import app, flags, logging

from experiments import item_data
from experiments.study import Row, table

MOST_PAIRS = 6e6
"""Tokens × window, so that gensim's skip-gram takes seconds."""


class Shape(NamedTuple):
    lines: int
    length: int
    """Of the longest line."""
    topics: int
    words: int
    """In each topic."""
    on_topic: float
    """The share of a line's words that are drawn from its topic."""
    window: int
    skew: float = 0.0
    """A word's popularity falls as rank^−skew."""
    ragged: bool = False
    """Whether the lines' lengths vary."""
    filler: float = 0.0
    """The share of all places that one meaningless token takes."""
    sample: float = 1e-3


def random_shape(seed: int) -> Shape:
    random = np.random.default_rng(seed)

    def between(low: float, high: float) -> int:
        return round(np.exp(random.uniform(np.log(low), np.log(high))))

    length = between(3, 600)
    window = length if random.random() < 0.4 else between(1, length)
    tokens = between(10_000, np.clip(MOST_PAIRS / window, 20_000, 400_000))
    lines = max(30, tokens // length)
    topics = between(3, min(40, lines / 2))
    words = between(12, np.clip(tokens / topics / 15, 12, 200))
    return Shape(
        *(lines, length, topics, words, round(random.uniform(0.3, 0.8), 2), window),
        skew=float(random.choice([0, 0.5, 1, 1.3])),
        ragged=bool(random.random() < 0.4),
        filler=float(random.choice([0, 0, 0, 0.3, 0.75])),
        sample=float(random.choice([1e-3, 1e-3, 0])),
    )


def generate(shape: Shape, seed: int) -> item_data.Data:
    lines, labels = item_data.baskets(
        seed,
        items=shape.topics * shape.words,
        groups=shape.topics,
        noise=1 - shape.on_topic,
        lines=shape.lines,
        sizes=(2 if shape.ragged else shape.length, shape.length),
        skew=shape.skew,
    )
    random = np.random.default_rng([seed, 1])
    filled = [np.where(random.random(len(x)) < shape.filler, "filler", x).tolist() for x in lines]
    return filled, labels | {"filler": shape.topics}


def purity(trainer: str, shape: Shape, model: str, seed: int) -> float:
    lines, labels = generate(shape, seed)
    train = item_data.TRAINERS[trainer]
    return item_data.purity(*train(lines, model, shape.window, seed, shape.sample), labels)


def measure(seed: int, model: str) -> Row:
    shape = random_shape(seed)
    scores = {name: purity(name, shape, model, seed) for name in item_data.TRAINERS}
    lead = scores["w2v_jax"] - scores["gensim"]
    return {"seed": seed, **shape._asdict(), "model": model, **scores, "lead": lead}


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    seeds = range(flags.FLAGS.first_seed, flags.FLAGS.first_seed + flags.FLAGS.shapes)
    rows = [measure(seed, model) for seed in seeds for model in item_data.MODELS]
    print(table(rows))
    for model in item_data.MODELS:
        leads = [row["lead"] for row in rows if row["model"] == model]
        print(f"{model}: least lead {min(leads):+.3f}, mean lead {np.mean(leads):+.3f}")


if __name__ == "__main__":
    flags.DEFINE_integer("shapes", 60, "how many corpora to generate", lower_bound=1)
    flags.DEFINE_integer("first_seed", 0, "the seed of the first", lower_bound=0)
    app.run(main)
