"""`changes`: from two or more corpora to the words whose use differs between them."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from w2v_jax import folders
from w2v_jax.analysis.changes.shifts import FEWEST_WORDS, Shifts, shifts
from w2v_jax.analysis.changes.verdicts import Changes, Verdict
from w2v_jax.analysis.comparison.moves import neighbours
from w2v_jax.config import Config, overridden
from w2v_jax.data import lexicon
from w2v_jax.data.corpus import Corpus
from w2v_jax.data.sources import Source
from w2v_jax.data.tokenizer import normalize
from w2v_jax.errors import UserError
from w2v_jax.loading import Name
from w2v_jax.studies.halves import HALVES, Halves
from w2v_jax.studies.series import Series
from w2v_jax.vectors.vectors import Vectors


def changes(
    *sources: Source | Corpus,
    workdir: Name | None = None,
    names: Sequence[str] | None = None,
    words: Iterable[str] | str = (),
    fdr: float = 0.05,
    config: Config | None = None,
    **settings: Any,
) -> Changes:
    """Finds the words that changed, such that about `fdr` of them at most are found by chance.

    It trains on each corpus and on six halves of it, with the `settings` of `train`. With a
    `workdir` the runs are stored there, and the same call again resumes. `words` asks about chosen
    ones, and `names` labels the corpora.
    """
    if not 0 < fdr < 1:
        raise UserError(f"--fdr is {fdr}; give a share between 0 and 1, such as 0.05")
    study = Study(_named(sources, names), overridden(config, settings))
    fingerprints = [corpus.fingerprint for corpus in study.corpora.values()]
    with study.series.stored(workdir, folders.CHANGES, corpora=fingerprints):
        models, found = study.models(), study.test()

    chosen = [words] if isinstance(words, str) else words
    asked = list(dict.fromkeys(normalize(str(word), study.tokenizer) for word in chosen))
    verdicts = study.verdicts(found, fdr, asked)
    shown = [word for word, verdict in verdicts.items() if verdict.changed or word in asked]
    for name, model in models.items():
        known = [word for word in shown if word in model.index]
        for word, near in zip(known, neighbours(model, known, common=True), strict=True):
            verdicts[word].neighbours[name] = near
    tested = sorted((v for v in verdicts.values() if not v.reason), key=lambda v: v.p or 0)
    return Changes(models, fdr, tested, [verdicts[word] for word in asked])


class Study:
    """The corpora, their halves, and the runs on both."""

    def __init__(self, sources: dict[str, Source | Corpus], settings: dict[str, Any]) -> None:
        """Reads the texts, and refuses what could not be tested before anything is trained."""
        self.series = Series(settings)
        self.config = config = self.series.config
        self.corpora = {name: self.series.read(source) for name, source in sources.items()}
        self.tokenizer, *others = {corpus.tokenizer for corpus in self.corpora.values()}
        if others:
            raise UserError("the corpora have different tokenizers; give all the same --tokenizer")
        corpora = list(self.corpora.values())
        self.halves = Halves(corpora, config.min_count, config.max_vocab, config.seed)
        enough = self.halves.enough.astype(int)
        in_common = enough @ enough.T  # for each two corpora, the words that both use enough
        np.fill_diagonal(in_common, 0)
        for name, shared in zip(sources, in_common.max(axis=1), strict=True):
            if shared < FEWEST_WORDS:
                raise UserError(
                    f"{name} shares only {shared} frequent words with another corpus, "
                    f"and a test needs {FEWEST_WORDS}; the smallest corpus has "
                    f"{min(corpus.tokens for corpus in corpora):,} tokens, so give more text, or "
                    "check the case, the language, --min_count and --max_vocab"
                )

    def models(self) -> dict[str, Vectors]:
        """A model of each whole corpus. They give the neighbours, and take no part in the test."""
        return {
            name: self.series.train(corpus, f"{number}", f"{name}: all {corpus.tokens:,} tokens")
            for number, (name, corpus) in enumerate(self.corpora.items(), 1)
        }

    def test(self) -> Shifts:
        samples = [[self._half(c, h) for h in HALVES] for c in range(len(self.corpora))]
        return shifts(samples, self.halves.words, self.halves.enough)

    def verdicts(self, found: Shifts, fdr: float, asked: list[str]) -> dict[str, Verdict]:
        """A verdict on each word that was tested or asked about."""
        rows = {w: row for row, w in enumerate(self.halves.words) if not np.isnan(found.p[row])}
        words, names, verdicts = list(dict.fromkeys([*rows, *asked])), list(self.corpora), {}
        uses = [
            lexicon.counted(words, c, marks=False).counts.tolist() for c in self.corpora.values()
        ]
        for word, *own in zip(words, *uses, strict=True):
            counts = dict(zip(names, own, strict=True))
            if word not in rows:
                verdicts[word] = Verdict(word, counts, reason=self._reason(counts))
                continue
            p, q, pair, distance = (column[rows[word]].tolist() for column in found)
            verdicts[word] = Verdict(
                word, counts, q <= fdr, q, p, distance, [names[c] for c in pair]
            )
        return verdicts

    def _half(self, corpus: int, half: int) -> Vectors:
        name, number = f"{corpus + 1}-half-{half + 1}", corpus * len(HALVES) + half
        title = f"{list(self.corpora)[corpus]}: half {half + 1} of {len(HALVES)}"
        with self.halves.sample(corpus, half) as sample:  # its words are already chosen
            model = self.series.train(sample, name, title, number, min_count=1, max_vocab=None)
        return Vectors(model.words, model.matrix)

    def _reason(self, counts: dict[str, int]) -> str:
        used = {name: count for name, count in counts.items() if count}
        if not used:
            return "no corpus has it; check its spelling and case"
        if len(used) == 1:
            return f"only {', '.join(used)} has it"
        uses = ", ".join(f"{count:,} in {name}" for name, count in counts.items())
        limit = ", and a place within --max_vocab" if self.config.max_vocab else ""
        return (
            f"its uses ({uses}) are too few or too close together; it needs "
            f"--min_count={self.config.min_count} in every half of two corpora{limit}"
        )


def _named(sources: Sequence[Any], names: Sequence[str] | None) -> dict[str, Any]:
    if len(sources) < 2:
        raise UserError("changes needs two corpora or more, each as an argument of its own")
    if names is None:
        given = [os.fspath(s) if isinstance(s, str | os.PathLike) else "corpus" for s in sources]
        names = [f"{n} {i}" if given.count(n) > 1 else n for i, n in enumerate(given, 1)]
    if not len(names) == len(set(map(str, names))) == len(sources):
        raise UserError(f"there are {len(sources)} corpora; give as many --names, all different")
    return dict(zip(map(str, names), sources, strict=True))
