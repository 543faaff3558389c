"""Runs a choice of tests on a model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from w2v_jax.analysis.evaluation import analogies as analogy_test
from w2v_jax.analysis.evaluation import similarity as similarity_test
from w2v_jax.analysis.evaluation.testsets import File
from w2v_jax.errors import UserError
from w2v_jax.io.options import InputOptions
from w2v_jax.loading import load_scorer, load_vectors


def evaluate(
    model: Any,
    *,
    analogies: File | None = None,
    similarity: File | Sequence[File] | None = None,
    completion: Sequence[File] | None = None,
    perplexity: Any = None,
    restrict_vocab: int | None = analogy_test.RESTRICT_VOCAB,
    limit: int | None = None,
    uncovered: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """What `w2v eval --json` prints: a key for each test. With none named, runs the bundled ones.

    A test is a file, or the name of a bundled one: "questions-words", "wordsim353", "simlex999".
    With `uncovered`, analogies and pairs count even if the model was not trained on their words.
    `completion` is a file of questions and one of answers; `perplexity` is any corpus, and the
    `options` say how to read it.
    """
    InputOptions.from_kwargs(options)  # refuses a misspelt argument
    if analogies is None and perplexity is None and not (similarity or completion):
        analogies, similarity = analogy_test.BUNDLED, list(similarity_test.BUNDLED)
    names = [similarity] if isinstance(similarity, str | os.PathLike) else similarity or []
    pairs = {str(name): _locate(name, similarity_test.BUNDLED) for name in names}
    if analogies is not None:
        analogies = _locate(analogies, {analogy_test.BUNDLED.stem: analogy_test.BUNDLED})
    if limit is not None and (completion or perplexity is not None):
        raise UserError("--limit cuts vectors, but text is scored by the whole model; leave it out")

    results: dict[str, Any] = {}
    if analogies is not None or pairs:
        vectors = load_vectors(model, limit)
    if analogies is not None:
        results["analogies"] = analogy_test.score(vectors, analogies, restrict_vocab, uncovered)
    if pairs:
        results["similarity"] = {
            n: similarity_test.score(vectors, p, uncovered) for n, p in pairs.items()
        }
    if completion or perplexity is not None:
        results |= _on_text(model, completion, perplexity, options)
    return results


def _on_text(
    model: Any, completion: Sequence[File] | None, perplexity: Any, options: dict[str, Any]
) -> dict[str, Any]:
    """The tests that need the whole model, and with it JAX."""
    from w2v_jax.analysis.evaluation import completion as completion_test
    from w2v_jax.scoring import LanguageModel

    questions = completion_test.read(*completion) if completion else None
    scorer, results = load_scorer(model), {}
    if perplexity is not None:
        if not isinstance(scorer, LanguageModel):
            raise UserError("a model of contexts has no perplexity; train a language model")
        results["perplexity"] = scorer.perplexity(perplexity, **options)
    if questions:
        results["completion"] = completion_test.score(scorer, questions)
    return results


def _locate(name: File, bundled: dict[str, Path]) -> Path:
    """Finds a test's file before the model is loaded, which can take long."""
    path = bundled.get(str(name), Path(name).expanduser())
    if not path.exists() or path.is_dir():
        raise UserError(f"there is no file {name}; check the path, or give {' or '.join(bundled)}")
    return path
