"""Tokenises a corpus once. The folder then serves as --corpus for any number of runs."""

from absl import flags

from w2v_jax.cli import train
from w2v_jax.config import READING
from w2v_jax.errors import UserError

ARGUMENTS = ""


def define(values: flags.FlagValues, out: str = "the folder to write: new or empty") -> None:
    flags.DEFINE_string("corpus", None, train.CORPUS, flag_values=values)
    flags.DEFINE_string("out", None, out, flag_values=values)
    train.define_settings(values, READING)


def corpus_and_out(values: flags.FlagValues) -> tuple[str, str]:
    return required(values, "corpus"), required(values, "out")


def required(values: flags.FlagValues, name: str) -> str:
    if not (value := values[name].value):
        raise UserError(f"--{name} is missing; give {values[name].help}")
    return value


def run(values: flags.FlagValues) -> None:
    from w2v_jax.data.corpus import prepare

    corpus = prepare(*corpus_and_out(values), **train.settings_of(values, READING))
    print(
        f"{values.out}: {corpus.tokens:,} tokens, {len(corpus.words):,} distinct, "
        f"on {corpus.lines:,} lines"
    )
