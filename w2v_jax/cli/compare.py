"""Compares models: their settings, their scores, how alike their spaces are, and which words
moved most from the first to the last. Given one run, compares its checkpoints."""

import json

from absl import flags

from w2v_jax import destinations
from w2v_jax.cli import queries
from w2v_jax.kinds import Kind

ARGUMENTS = "MODEL..."


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("control", None, "the first model, trained with another seed", values)
    flags.DEFINE_integer("top", 50, "changed words to list", flag_values=values)
    flags.DEFINE_string("analogies", None, "analogy questions, instead of the bundled ones", values)
    flags.DEFINE_string(
        "similarity", None, "scored word pairs, instead of the bundled ones", values
    )
    queries.define_restrict_vocab(values)
    queries.define_limit(values)
    flags.DEFINE_string("html", None, "also write a report to this file", values)
    queries.define_overwrite(values)
    queries.define_json(values)


def run(values: flags.FlagValues, *models: str) -> None:
    from w2v_jax.analysis.comparison.compare import compare, resolve_input_paths

    if values.html is not None:  # validate the output before loading the models
        inputs = resolve_input_paths(*models, values.control, values.analogies, values.similarity)
        destinations.file(values.html, Kind.PAGE, inputs, overwrite=values.overwrite)
    options = ("control", "top", "analogies", "similarity", "restrict_vocab", "limit")
    comparison = compare(*models, **{name: getattr(values, name) for name in options})
    if values.html is not None:
        comparison.save_html(values.html, overwrite=values.overwrite)
    print(json.dumps(comparison.to_dict(), indent=2) if values.json else comparison)
