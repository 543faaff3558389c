"""Trains every combination of settings, and prints each one's mean scores over the seeds.

It takes the settings of `w2v train`, with commas between values: --dim=50,100 --seed=1,2,3.
The same command again skips the runs that have finished."""

import json
from typing import Any

from absl import flags

from w2v_jax import config
from w2v_jax.cli import eval as evaluation
from w2v_jax.cli import queries, train
from w2v_jax.errors import UserError

ARGUMENTS = ""
FOREIGN_FLAGS = train.FOREIGN_FLAGS | {"seeds": "list them, as in --seed=1,2,3"}
OPTIONS = ("valid", "analogies", "similarity", "completion", "perplexity")
SINGLE = {"init_from", *config.READING} - {"tokenizer"}
"""The settings that take just one value, since that value may hold a comma."""
SWEPT = config.DEFAULTS.keys() - SINGLE
REMEDY_FOR_REPEATS = dict.fromkeys(SWEPT, "join them with commas")


class Several(flags.ArgumentParser):
    """Lets a flag take a list of what its own parser takes, with commas between."""

    def __init__(self, parser: flags.ArgumentParser) -> None:
        self._parser = parser

    def parse(self, argument: str) -> list[Any]:
        try:
            return [self._parser.parse(part.strip()) for part in argument.split(",")]
        except ValueError as error:
            raise ValueError(f"{error}; write each value out, with commas between") from None


def define(values: flags.FlagValues) -> None:
    for name, help in (
        ("corpus", "the text, as for `w2v train`"),
        ("workdir", "the folder that gets the runs: a path or a URL"),
        ("valid", "a held-out corpus, whose loss each run records"),
    ):
        flags.DEFINE_string(name, None, help, values)
    evaluation.define_tests(values)
    flags.DEFINE_bool("csv", False, "print the table as CSV", flag_values=values)
    queries.define_json(values)
    train.define_settings(values)
    for name in SWEPT:
        values[name].parser = Several(values[name].parser)


def run(values: flags.FlagValues) -> None:
    if not (values.corpus and values.workdir):
        raise UserError(
            "sweep needs --corpus and --workdir; try --corpus=demo --workdir=runs/dims --dim=50,100"
        )
    if values.csv and values.json:
        raise UserError("--csv and --json are two forms of the table; give one")
    train.set_up_jax(None, None, None)
    from w2v_jax.studies.sweep import sweep

    options = {name: values[name].value for name in OPTIONS}
    result = sweep(values.corpus, values.workdir, **options, **train.settings_of(values))
    if values.csv:
        print(result.to_csv(), end="")
    else:
        print(json.dumps(result.to_dict(), indent=2) if values.json else result)
