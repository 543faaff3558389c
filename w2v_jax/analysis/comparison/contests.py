"""Scoring several models on the questions that all of them can answer.

The last to sit the exam may be a control, which has no entry in `names`.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from w2v_jax.analysis.comparison import intervals
from w2v_jax.analysis.comparison.intervals import Contest
from w2v_jax.analysis.evaluation import analogies, similarity
from w2v_jax.analysis.evaluation.analogies import Question
from w2v_jax.vectors.vectors import Vectors


class Exam:
    """Models sit it one after another, and only their answers are kept."""

    def __init__(
        self,
        questions: list[Question],
        rated: Mapping[str, list[similarity.Pair]],
        restrict_vocab: int,
    ) -> None:
        self.questions, self.rated, self.restrict_vocab = questions, rated, restrict_vocab
        self.covered = np.ones(len(questions), bool)  # by every model so far
        self.correct: list[np.ndarray] = []
        self.cosines: dict[str, list[np.ndarray]] = {test: [] for test in rated}

    def sit(self, model: Vectors) -> None:
        left = np.flatnonzero(self.covered)
        asked, correct = [self.questions[i] for i in left], np.zeros_like(self.covered)
        self.covered[left], correct[left] = analogies.answer(model, asked, self.restrict_vocab)
        self.correct.append(correct)
        for test, pairs in self.rated.items():
            self.cosines[test].append(similarity.cosines(model, pairs))


def on_analogies(
    names: Sequence[str], exam: Exam
) -> tuple[Contest, dict[str, Contest], list[Question]]:
    """The contest over all relations, one for each relation, and the questions that counted."""
    questions, covered, correct = exam.questions, exam.covered, np.array(exam.correct)

    def contest(chosen: np.ndarray) -> Contest:
        asked = list(itertools.compress(questions, chosen & covered))
        if not asked:
            return Contest(0, int(chosen.sum()), {}, None)
        draws = intervals.accuracies(asked, correct[:, chosen & covered])
        return intervals.judge(names, draws, len(asked), int(chosen.sum()))

    sections = np.array([question.section for question in questions])
    relations = {name: contest(sections == name) for name in dict.fromkeys(sections.tolist())}
    return contest(np.ones_like(covered)), relations, list(itertools.compress(questions, covered))


def on_similarity(names: Sequence[str], exam: Exam, test: str) -> Contest:
    pairs, cosines = exam.rated[test], np.array(exam.cosines[test])
    covered = ~np.isnan(cosines).any(axis=0)
    ratings = np.array([rating for _, _, rating in pairs])[covered]
    if len(ratings) < 3 or not np.ptp(ratings):
        return Contest(len(ratings), len(pairs), {}, None)
    draws = intervals.correlations(ratings, cosines[:, covered])
    return intervals.judge(names, draws, len(ratings), len(pairs))
