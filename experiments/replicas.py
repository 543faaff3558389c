"""What replicas cost in accuracy and in CPU time. Any number of them runs on any number of cores.

python -m experiments.replicas --corpus=wiki17m.txt --counts=1,4,16 [--dim=300]
"""

import itertools
import time
from collections.abc import Sequence

from absl import app, flags, logging

import w2v_jax as w2v
from experiments.study import Row, table
from w2v_jax.cli.train import define_settings, settings_of
from w2v_jax.data.corpus import Corpus, read

FLAGS = flags.FLAGS


def measure(corpus: Corpus, model: str, replicas: int) -> Row:
    """On one device, so that no time goes to waiting for another."""
    row: Row = {"model": model, "replicas": replicas}
    start = time.process_time()
    settings: Row = {"devices": 1} | settings_of(FLAGS) | row
    vectors = w2v.train(corpus, **settings)
    row["CPU s"] = time.process_time() - start
    scores = w2v.evaluate(vectors)
    accuracy = scores["analogies"]["accuracy"]
    wordsim = scores["similarity"]["wordsim353"]["spearman"]
    return row | {"analogies %": accuracy and 100 * accuracy, "WordSim-353": wordsim}


def main(_: Sequence[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    corpus = read(FLAGS.corpus, tokenizer=FLAGS.tokenizer, encoding=FLAGS.encoding)
    cases = itertools.product(FLAGS.models, map(int, FLAGS.counts))
    print(table([measure(corpus, *case) for case in cases]))


if __name__ == "__main__":
    flags.DEFINE_string("corpus", None, "the text to train on", required=True)
    flags.DEFINE_list("models", ["skipgram", "cbow"], "skipgram, cbow or both")
    flags.DEFINE_list("counts", ["1", "2", "4", "8", "16"], "the numbers of replicas")
    define_settings(FLAGS)
    app.run(main)
