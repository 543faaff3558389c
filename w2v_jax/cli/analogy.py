"""A is to B as C is to what?

w2v analogy runs/a man king woman
w2v analogy runs/a france paris italy --example=japan,tokyo --example=spain,madrid"""

from absl import flags

from w2v_jax.cli import queries
from w2v_jax.errors import UserError
from w2v_jax.loading import load_vectors
from w2v_jax.vectors.vectors import METHODS

ARGUMENTS = "MODEL A B C"


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_enum("method", "add", METHODS, "3CosAdd or 3CosMul", flag_values=values)
    flags.DEFINE_multi_string(
        "example", [], "another pair A,B to average into the relation", flag_values=values
    )
    queries.define_query(values)


def run(values: flags.FlagValues, model: str, a: str, b: str, c: str) -> None:
    firsts, seconds = zip((a, b), *map(_pair, values.example), strict=True)
    vectors = load_vectors(model, values.limit)
    ranking = vectors.analogy(firsts, seconds, c, values.top, values.method)
    queries.note_unseen(vectors, [*firsts, *seconds, c])
    queries.print_rankings({f"{a} is to {b} as {c} is to": ranking}, values.json)


def _pair(example: str) -> list[str]:
    words = [word.strip() for word in example.split(",")]
    if len(words) != 2:
        raise UserError(f"{example!r} is not a pair; write it like --example=france,paris")
    return words
