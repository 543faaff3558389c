"""Finds the words whose use differs between corpora, such as periods or outlets, by more than
chance. It trains what it needs, with the flags of `w2v train`. The same command again resumes."""

import json

from absl import flags

from w2v_jax.cli import plot, queries, train
from w2v_jax.data.phrases import list_local_files
from w2v_jax.errors import UserError

ARGUMENTS = "SOURCE SOURCE..."
FOREIGN_FLAGS = train.FOREIGN_FLAGS | {"corpus": "give each corpus as an argument"}


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "the folder for the runs: a path or a URL", values)
    flags.DEFINE_list("names", None, "a label for each corpus, such as 1900s,2000s", values)
    flags.DEFINE_list("words", [], "ask about these words, such as war,tax", values)
    flags.DEFINE_float("fdr", 0.05, "the false discovery rate", flag_values=values)
    flags.DEFINE_integer("top", 50, "changed words to list", lower_bound=1, flag_values=values)
    flags.DEFINE_string(
        "out", None, f"draw the paths of --words: {', '.join(plot.FORMATS)}", values
    )
    queries.define_overwrite(values)
    queries.define_json(values)
    train.define_settings(values)


def run(values: flags.FlagValues, *sources: str) -> None:
    from w2v_jax.analysis.drawing.plots import require

    if not values.workdir:
        raise UserError("changes needs a folder for its runs; try --workdir=runs/changes")
    words = list(filter(None, values.words))
    if values.out is not None:  # a refusal comes before the work
        if not words:
            raise UserError("--out draws the paths of chosen words; name them with --words")
        output_path = plot.validate_plot_path(
            values.out, list_local_files(sources), values.overwrite
        )
        require("matplotlib")
    train.set_up_jax(None, None, None)
    from w2v_jax.studies.changes import changes

    options = {name: getattr(values, name) for name in ("workdir", "names", "fdr")}
    found = changes(*sources, words=words, **options, **train.settings_of(values))
    if values.json:
        print(json.dumps(found.to_dict(), indent=2))
    else:
        print(found.table(values.top, "raise --top, or use --json"))
    if values.out is not None:
        plot.save_figure(found.plot(*words), output_path, dpi=300)
