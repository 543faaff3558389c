"""Rewrites a corpus with collocations joined, as in new_york. Run it twice for longer phrases."""

from absl import flags

from w2v_jax.analysis.terminal import printable
from w2v_jax.cli import prepare, queries, train
from w2v_jax.config import READING
from w2v_jax.data.phrases import MIN_COUNT, THRESHOLD, phrases

ARGUMENTS = ""


def define(values: flags.FlagValues) -> None:
    prepare.define(values, out="the file to write, compressed as its name says")
    min_count = "a pair must occur more often than this"
    threshold = "join pairs that score above this; lower gives more phrases"
    flags.DEFINE_integer("min_count", MIN_COUNT, min_count, flag_values=values)
    flags.DEFINE_float("threshold", THRESHOLD, threshold, flag_values=values)
    queries.define_overwrite(values)


def run(values: flags.FlagValues) -> None:
    found = phrases(
        *prepare.corpus_and_out(values),
        min_count=values.min_count,
        threshold=values.threshold,
        overwrite=values.overwrite,
        **train.settings_of(values, READING),
    )
    if found:
        best = ", ".join(map(printable, list(found)[:5]))
        print(f"{values.out}: {len(found):,} phrase{'s' * (len(found) > 1)}; best: {best}")
    else:
        print(f"{values.out}: no phrases; a lower --threshold or --min_count finds more")
