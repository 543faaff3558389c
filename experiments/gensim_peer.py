"""Trains gensim in its fastest mode, and prints its training seconds. Run by the benchmark.

python -m experiments.gensim_peer CORPUS OUT SETTINGS_AS_JSON
"""

import json
import sys
import time

from gensim.models import Word2Vec

if __name__ == "__main__":
    corpus, out, settings = sys.argv[1:]
    model = Word2Vec(**json.loads(settings))
    model.build_vocab(corpus_file=corpus)
    start = time.perf_counter()
    model.train(corpus_file=corpus, total_words=model.corpus_total_words, epochs=model.epochs)
    print(time.perf_counter() - start)
    model.wv.save_word2vec_format(out, binary=True)
