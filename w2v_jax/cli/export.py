"""Writes a model's vectors to OUT. End its name in .gz, .bz2, .xz, .zst or .zip to compress it."""

import sys

from absl import flags

from w2v_jax.cli import queries, train
from w2v_jax.config import DETECTED
from w2v_jax.errors import UserError
from w2v_jax.loading import load_vectors
from w2v_jax.vectors import reading, writing
from w2v_jax.vectors.vectors import Vectors

ARGUMENTS = "MODEL OUT"
FILE_OPTIONS = ("encoding", *DETECTED)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "format",
        None,
        writing.FORMATS,
        "by default what OUT's name stands for, and otherwise text; projector makes a folder",
        flag_values=values,
    )
    flags.DEFINE_bool("outputs", False, "write the output vectors instead", flag_values=values)
    train.define_settings(values, FILE_OPTIONS)
    queries.define_limit(values)
    queries.define_overwrite(values)


def run(values: flags.FlagValues, model: str, out: str) -> None:
    writing.targets(out, values.format, [model], values.overwrite)  # fail before loading
    if options := train.settings_of(values, FILE_OPTIONS):
        vectors = reading.read(model, values.limit, **options)
    else:
        vectors = load_vectors(model, values.limit)
    if values.outputs:
        vectors = _outputs(vectors, model)
    vectors.save(out, values.format, overwrite=values.overwrite)
    format = writing.format_of(out, values.format, bool(vectors.ngrams))
    lost = vectors.ngrams and format not in writing.WITH_NGRAMS
    note = f", without the n-grams, which {' and '.join(writing.WITH_NGRAMS)} keep" if lost else ""
    print(f"wrote {len(vectors):,} × {vectors.dim} to {out} as {format}{note}", file=sys.stderr)


def _outputs(vectors: Vectors, model: str) -> Vectors:
    if vectors.outputs is None:
        raise UserError(
            f"{model} has no output vector for each word; give a run trained with --loss=ns"
        )
    return Vectors(vectors.words, vectors.outputs, counts=vectors.counts, **vectors.get_metadata())
