"""Trains several models of one corpus, and answers with all of them: a similarity with its
interval, a neighbour with how often it is one. It takes the flags of `w2v train`. The same command
again resumes, and may ask about other words."""

import json
from typing import TYPE_CHECKING

from absl import flags

from w2v_jax.analysis.terminal import aligned
from w2v_jax.cli import plot, queries, train
from w2v_jax.errors import UserError

if TYPE_CHECKING:
    from w2v_jax.analysis.ensembles import Similarity

ARGUMENTS = "SOURCE"
FOREIGN_FLAGS = train.FOREIGN_FLAGS | {"corpus": "give the corpus as an argument"}


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "the folder for the runs: a path or a URL", values)
    flags.DEFINE_integer("members", 10, "how many models to train", flag_values=values)
    flags.DEFINE_bool("bootstrap", True, "resample the text; or else only seeds differ", values)
    flags.DEFINE_list("words", [], "show the neighbours of these, such as war,tax", values)
    flags.DEFINE_list("pairs", [], "show the similarity of these, such as war:peace", values)
    flags.DEFINE_integer("top", 10, "neighbours of a word", lower_bound=1, flag_values=values)
    queries.define_json(values)
    train.define_settings(values)


def run(values: flags.FlagValues, source: str) -> None:
    if not values.workdir:
        raise UserError("ensemble needs a folder for its runs; try --workdir=runs/ensemble")
    pairs = {pair: plot.pair(pair) for pair in values.pairs}
    train.set_up_jax(None, None, None)
    from w2v_jax.studies.ensembles import ensemble

    options = {name: getattr(values, name) for name in ("workdir", "members", "bootstrap")}
    model = ensemble(source, **options, **train.settings_of(values))
    near = {word: model.most_similar(word, values.top) for word in filter(None, values.words)}
    alike = {name: model.similarity(*pair) for name, pair in pairs.items()}
    if values.json:
        neighbours = {
            word: [{"word": n.word, "share": n.share, **n.similarity._asdict()} for n in found]
            for word, found in near.items()
        }
        similarities = {name: found._asdict() for name, found in alike.items()}
        print(json.dumps({"neighbours": neighbours, "similarities": similarities}, indent=2))
        return
    for word, found in near.items():
        rows = [[n.word, f"{n.share:.0%}", *_cells(n.similarity)] for n in found]
        _print([word, f"in the top {values.top}"], rows)
    if alike:
        _print(["pair"], [[name, *_cells(found)] for name, found in alike.items()])


def _cells(found: "Similarity") -> list[str]:
    return [f"{found.cosine:.2f}", f"{found.low:.2f} to {found.high:.2f}", f"{found.members}"]


def _print(header: list[str], rows: list[list[str]]) -> None:
    indented = ([f"  {first}", *rest] for first, *rest in rows)
    table = [[*header, "cosine", "95% interval", "members"], *indented]
    print(*aligned(table, right=True), sep="\n")
