"""How often an ensemble's 95% intervals hold what other samples of the same text say.

python -m experiments.ensembles --corpus=holmes.txt [--tokens=8000000] [--deal=8000]

The text is dealt into parts, and ensembles are trained on the first. The true cosine of two words
is its mean over one model of each other part.
"""

from collections.abc import Sequence

import numpy as np
from absl import app, flags

import w2v_jax as w2v
from experiments.study import table
from w2v_jax.cli.train import define_settings, settings_of
from w2v_jax.data.corpus import read
from w2v_jax.studies.stretches import STRETCHES, blocks, gathered, stretches

FLAGS = flags.FLAGS
PAIRS, WORDS = 500, 2000


def main(_: Sequence[str]) -> None:
    corpus = read(FLAGS.corpus, tokenizer=FLAGS.tokenizer, encoding=FLAGS.encoding)
    corpus, random = corpus.head(FLAGS.tokens or corpus.tokens), np.random.default_rng(0)
    settings: dict = {"progress": False} | settings_of(FLAGS)
    passages = random.permutation(stretches(corpus.ids, FLAGS.deal * STRETCHES))
    first, *rest = (
        gathered(blocks(corpus.ids, part), corpus.words, corpus)
        for part in np.array_split(passages, FLAGS.parts)
    )
    with first as text:
        ensembles = {
            name: w2v.ensemble(text, members=FLAGS.members, bootstrap=bootstrap, **settings)
            for name, bootstrap in {"seeds": False, "bootstrap": True}.items()
        }
    others = []
    for seed, part in enumerate(rest, FLAGS.members):
        settings["seed"] = seed
        with part as text:
            others.append(w2v.train(text, **settings))

    models = [*others, *(model for e in ensembles.values() for model in e.members)]
    words = [word for word in others[0].words[:WORDS] if all(word in model for model in models)]
    # The neighbours come from a model that takes no other part, so that choosing them adds no bias.
    chooser, truth = others[0].take(list(map(others[0].row, words))), w2v.Ensemble(others[1:])
    chosen = random.choice(words, PAIRS).tolist()
    kinds = {
        "random words": [random.choice(words, 2, replace=False).tolist() for _ in chosen],
        "neighbours": [(word, chooser.most_similar(word, top=1)[0][0]) for word in chosen],
    }
    rows = []
    for kind, pairs in kinds.items():
        true = np.array([truth.similarity(*pair).cosine for pair in pairs])
        for name, ensemble in ensembles.items():
            cosine, low, high, _ = np.array([ensemble.similarity(*pair) for pair in pairs]).T
            figures = {"held": (low <= true) & (true <= high), "width": high - low}
            figures["bias"] = cosine - true
            rows.append(
                {"pairs": kind, "members": name} | {n: x.mean() for n, x in figures.items()}
            )
    print(table(rows))


if __name__ == "__main__":
    flags.DEFINE_string("corpus", None, "the text to deal out", required=True)
    flags.DEFINE_integer("tokens", None, "use only this many of its first tokens")
    flags.DEFINE_integer("parts", 10, "how many parts")
    flags.DEFINE_integer("members", 10, "the size of each ensemble")
    flags.DEFINE_integer("deal", 8000, "deal out passages of this many tokens, like documents")
    define_settings(FLAGS)
    app.run(main)
