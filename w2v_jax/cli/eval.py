"""Scores a model. With no test named, it runs the bundled analogies, WordSim-353 and SimLex-999."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from absl import flags

from w2v_jax.analysis.evaluation.evaluate import evaluate
from w2v_jax.analysis.terminal import aligned, printable
from w2v_jax.cli import queries, train
from w2v_jax.config import READING

ARGUMENTS = "MODEL"

Result = dict[str, Any]
Table = Iterator[tuple[str, ...]]


def define_tests(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "analogies", None, "a file of analogy questions, or questions-words", flag_values=values
    )
    flags.DEFINE_multi_string(
        "similarity", [], "a file of scored pairs, wordsim353 or simlex999", flag_values=values
    )
    flags.DEFINE_list("completion", None, "sentence completion: QUESTIONS,ANSWERS", values)
    flags.DEFINE_string("perplexity", None, "a corpus for a language model to score", values)


def define(values: flags.FlagValues) -> None:
    define_tests(values)
    flags.DEFINE_bool(
        "uncovered", False, "also score items with words that were not trained", flag_values=values
    )
    train.define_settings(values, set(READING) - {"tokenizer"})
    queries.define_restrict_vocab(values)
    queries.define_limit(values)
    queries.define_json(values)


def run(values: flags.FlagValues, model: str) -> None:
    options = values.flag_values_dict()  # evaluate's parameters have the flags' names
    as_json = options.pop("json")
    results = evaluate(model, **options)
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        tables = (aligned(TABLES[test](result), right=True) for test, result in results.items())
        notes = list(_notes(results, values.uncovered))
        print("\n\n".join(map("\n".join, [*tables, notes] if notes else tables)))


def _notes(results: Result, uncovered: bool) -> Iterator[str]:
    if uncovered and results.keys() & {"analogies", "similarity"}:
        yield "Uncovered analogies and pairs are scored too."
    for test, result in results.items():
        for name, scores in result.items() if test == "similarity" else [(test, result)]:
            if "why" in scores:
                yield printable(f"{name}: {scores['why']}")


def _analogies(result: Result) -> Table:
    yield (
        f"analogies, top {result['restrict_vocab']:,} words",
        "accuracy",
        "covered",
        "of",
        "coverage",
    )
    totals = [(kind, result[kind]) for kind in ("semantic", "syntactic") if kind in result]
    sections = [(f"  {printable(name)}", x) for name, x in result["sections"].items()]
    for name, tally in [*sections, *totals, ("total", result)]:
        yield name, _figure(tally["accuracy"], ".2%"), *_coverage(tally)


def _similarity(result: Result) -> Table:
    yield "similarity", "Spearman", "Pearson", "covered", "of", "coverage"
    for name, scores in result.items():
        correlations = (_figure(scores[kind], ".3f") for kind in ("spearman", "pearson"))
        yield name, *correlations, *_coverage(scores)


def _completion(result: Result) -> Table:
    yield "completion", "accuracy", "covered", "of", "coverage"
    yield "total", _figure(result["accuracy"], ".2%"), *_coverage(result)


def _perplexity(result: Result) -> Table:
    yield "perplexity", "tokens", "unknown"
    yield f"{result['value']:,.2f}", f"{result['tokens']:,}", f"{result['unknown']:,}"


TABLES: dict[str, Callable[[Result], Table]] = {
    "analogies": _analogies,
    "similarity": _similarity,
    "completion": _completion,
    "perplexity": _perplexity,
}


def _figure(value: float | None, style: str) -> str:
    return "no score" if value is None else format(value, style)


def _coverage(tally: Result) -> tuple[str, str, str]:
    return f"{tally['covered']:,}", f"{tally['total']:,}", f"{tally['coverage']:.1%}"
