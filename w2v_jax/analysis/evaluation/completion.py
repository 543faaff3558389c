"""The MSR Sentence Completion Challenge (Zweig and Burges 2011): which candidate fills the gap?"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from w2v_jax.analysis.evaluation.testsets import File, read_text
from w2v_jax.data.tokenizer import compose
from w2v_jax.errors import UserError
from w2v_jax.scoring import ContextModel, LanguageModel, Scorer

MARKS = ("<s>", "</s>")


class Question(NamedTuple):
    sentences: list[list[str]]
    """Alike but for one word."""
    gap: int
    answer: int


def read(*files: File) -> list[Question]:
    """One file has each question's sentences on consecutive lines; the other has the right ones."""
    if len(files) != 2:
        raise UserError("--completion takes two files: QUESTIONS,ANSWERS")
    questions, answers = files
    candidates, right = _sentences(questions), _sentences(answers)
    if not right or len(candidates) % len(right) or len(candidates) <= len(right):
        raise UserError(
            f"{questions} has {len(candidates):,} sentences and {answers} has {len(right):,}; "
            "give QUESTIONS,ANSWERS, with the same number of candidates for each answer"
        )
    each, result = len(candidates) // len(right), []
    for number, answer in enumerate(right):
        sentences = candidates[number * each : (number + 1) * each]
        gaps = [i for i, words in enumerate(zip(*sentences, strict=False)) if len(set(words)) > 1]
        composed = list(map(_composed, sentences))
        if _composed(answer) not in composed or not gaps:
            raise UserError(
                f"answer {number + 1} of {answers} is not one among the differing candidates of "
                f"that question in {questions}; check that the two files belong together"
            )
        result.append(Question(sentences, gaps[0], composed.index(_composed(answer))))
    return result


def scores(model: Scorer, questions: Sequence[Question]) -> np.ndarray:
    """[question, candidate], higher is better.

    A language model scores the whole sentence. Skip-gram takes the candidate as its input, and
    sums its log-probabilities of the sentence's other words.
    """
    cases = [(sentence, q.gap) for q in questions for sentence in q.sentences]
    if isinstance(model, LanguageModel):
        flat = model.score([_spelled(model, sentence) for sentence, _ in cases])
    else:
        assert isinstance(model, ContextModel)
        words = ["".join(_spelled(model, [sentence[gap]])[:1]) for sentence, gap in cases]
        contexts = [_spelled(model, s[:gap] + s[gap + 1 :]) for s, gap in cases]
        flat = model.context_log_probs(words, contexts)
    return flat.reshape(len(questions), -1)


def credit(table: np.ndarray, questions: Sequence[Question]) -> np.ndarray:
    """For each question, 1 if its answer scores highest; a tie among n candidates gives 1/n."""
    best = np.isclose(table, table.max(1, keepdims=True), rtol=1e-7, atol=0)
    return best[np.arange(len(table)), [q.answer for q in questions]] / best.sum(1)


def score(model: Scorer, questions: Sequence[Question]) -> dict[str, Any]:
    """The `accuracy` on all questions; those `covered` have no unknown word as a candidate."""
    index = model.vocabulary.index
    gaps = ([sentence[q.gap] for sentence in q.sentences] for q in questions)
    known = [[word in index for word in _spelled(model, words)] for words in gaps]
    covered, total = sum(map(all, known)), len(questions)
    answerable = any(map(any, known))
    accuracy = float(credit(scores(model, questions), questions).mean()) if answerable else None
    result = {"accuracy": accuracy, "covered": covered, "total": total, "coverage": covered / total}
    if answerable:
        return result
    word = questions[0].sentences[0][questions[0].gap]
    why = f"the model knows no word that fills a gap, such as {word!r}; train it on text like this"
    return {**result, "why": why}


def _sentences(path: File) -> list[list[str]]:
    lines = (
        [word for word in line.split() if word not in MARKS] for line in read_text(path).split("\n")
    )
    return [words for words in lines if words]


def _composed(words: list[str]) -> str:
    """A sentence in one spelling, since the two files may encode their accents differently."""
    return compose(" ".join(words))


def _spelled(model: Scorer, words: list[str]) -> list[str]:
    """The model's tokens for these words. An unknown one is lowered, or dropped if punctuation."""
    index = model.vocabulary.index
    tokens = (t if t in index else t.lower() for t in model.tokens(" ".join(words)))
    return [token for token in tokens if token in index or any(map(str.isalnum, token))]
