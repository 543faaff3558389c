"""Shows each word's nearest neighbours, with their cosines.

w2v similar runs/a war peace
w2v similar runs/a king --plus=woman --minus=man"""

from absl import flags

from w2v_jax.cli import queries
from w2v_jax.loading import load_vectors

ARGUMENTS = "MODEL WORD..."


def define(values: flags.FlagValues) -> None:
    for name, what in ("plus", "add this word to"), ("minus", "subtract this word from"):
        flags.DEFINE_multi_string(name, [], f"{what} each query", flag_values=values)
    queries.define_query(values)


def run(values: flags.FlagValues, model: str, *words: str) -> None:
    positives = [[word, *values.plus] for word in words]
    vectors = load_vectors(model, values.limit)
    rankings = vectors.neighbours(positives, [values.minus] * len(words), values.top)
    queries.note_unseen(vectors, [*words, *values.plus, *values.minus])
    titles = [" - ".join([" + ".join(positive), *values.minus]) for positive in positives]
    queries.print_rankings(dict(zip(titles, rankings, strict=True)), values.json)
