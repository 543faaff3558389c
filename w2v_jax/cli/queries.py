"""The flags and the printing that several commands share."""

import json
import sys
from collections.abc import Iterable

from absl import flags

from w2v_jax.analysis.evaluation.analogies import RESTRICT_VOCAB
from w2v_jax.analysis.terminal import printable
from w2v_jax.vectors.vectors import Ranking, Vectors


def define_limit(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("limit", None, "use only the model's first N words", flag_values=values)


def define_restrict_vocab(values: flags.FlagValues) -> None:
    help = "ask and answer analogies within the first N words; 0 for all"
    flags.DEFINE_integer("restrict_vocab", RESTRICT_VOCAB, help, flag_values=values)


def define_json(values: flags.FlagValues) -> None:
    flags.DEFINE_bool("json", False, "print one JSON object", flag_values=values)


def define_overwrite(values: flags.FlagValues) -> None:
    help = "replace the output file even if it is not recognised as an earlier output"
    flags.DEFINE_bool("overwrite", False, help, flag_values=values)


def define_query(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("top", 10, "how many words to show", flag_values=values)
    define_limit(values)
    define_json(values)


def note_unseen(vectors: Vectors, words: Iterable[str]) -> None:
    """Says which words of a query that succeeded were not trained."""
    for word in dict.fromkeys(words):
        if word not in vectors:
            note = f"{word!r} is not among the {len(vectors):,} words; its n-grams give its vector"
            print(note, file=sys.stderr)


def print_rankings(rankings: dict[str, Ranking], as_json: bool) -> None:
    if as_json:
        listed = {q: [{"word": w, "score": s} for w, s in best] for q, best in rankings.items()}
        print(json.dumps(listed))
        return
    for query, best in rankings.items():
        print(printable(query), *(f"  {s:6.3f}  {printable(w)}" for w, s in best), sep="\n")
