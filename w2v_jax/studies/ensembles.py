"""`ensemble`: from one corpus to several models of it, which answer as one."""

import contextlib
from typing import Any

import numpy as np

from w2v_jax import folders
from w2v_jax.analysis.ensembles import Ensemble, check_size
from w2v_jax.config import Config, overridden
from w2v_jax.data.corpus import Corpus
from w2v_jax.data.sources import Source
from w2v_jax.loading import Name
from w2v_jax.studies.series import Series
from w2v_jax.studies.stretches import blocks, gathered, stretches


def ensemble(
    source: Source | Corpus,
    workdir: Name | None = None,
    *,
    members: int = 10,
    bootstrap: bool = True,
    config: Config | None = None,
    **settings: Any,
) -> Ensemble:
    """Trains models with the `settings` of `train`, each on a bootstrap sample of the text.

    One more is trained on the whole text. Without `bootstrap` the members differ only in their
    seeds. With a `workdir` the runs are stored there, and the same call resumes, or adds members.
    """
    check_size(members)
    series = Series(overridden(config, settings))
    corpus, models = series.read(source), []
    with series.stored(workdir, folders.ENSEMBLE, corpus=corpus.fingerprint, bootstrap=bootstrap):
        whole = series.train(corpus, "whole", "the whole text") if bootstrap else None
        for i in range(members):
            random = np.random.default_rng([series.config.seed, i])
            with resampled(corpus, random) if bootstrap else contextlib.nullcontext(corpus) as text:
                models.append(series.train(text, f"{i + 1}", f"member {i + 1} of {members}", i))
    return Ensemble(models, whole)


def resampled(
    corpus: Corpus, random: np.random.Generator
) -> contextlib.AbstractContextManager[Corpus]:
    """As many stretches as the corpus has, drawn from it with replacement."""
    pieces = stretches(corpus.ids, len(corpus.ids))
    text = blocks(corpus.ids, random.choice(pieces, len(pieces)))
    return gathered(text, corpus.words, corpus)
