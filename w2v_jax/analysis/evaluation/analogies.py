"""The Semantic-Syntactic Word Relationship test, scored as the C tool and gensim score it."""

import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from w2v_jax.analysis.evaluation import testsets
from w2v_jax.analysis.evaluation.testsets import File
from w2v_jax.errors import UserError
from w2v_jax.io.dialects import Record, detect_dialect, read_all_records
from w2v_jax.io.spec import InputSpec, strip_empty_fields
from w2v_jax.vectors import geometry
from w2v_jax.vectors.blocks import slices
from w2v_jax.vectors.vectors import Vectors

BUNDLED = testsets.FOLDER / "questions-words.txt"
RESTRICT_VOCAB = 30_000
COSINES_AT_ONCE = 1 << 21  # few enough that the sums over them stay in the processor's cache

MOST_TITLES = 5
REMEDY = "write each question as four words, A B C D, or name its columns word1 to word4"
COLUMN_NAMES = {
    "section": r"section|category|type|relation",
    "a": r"((word|w|term)[ _]?)?a|(word|w|term)[ _]?1",
    "b": r"((word|w|term)[ _]?)?b|(word|w|term)[ _]?2",
    "c": r"((word|w|term)[ _]?)?c|(word|w|term)[ _]?3",
    "d": r"((word|w|term)[ _]?)?d|(word|w|term)[ _]?4|expected|answer|target",
}


class Question(NamedTuple):
    """A is to B as C is to D."""

    section: str
    a: str
    b: str
    c: str
    d: str


def read_questions(path: File | None = None) -> list[Question]:
    """Reads rows of four words under `: section` lines, or the columns that a header names."""
    path = BUNDLED if path is None else path
    file = testsets.open_test_file(path)
    dialect, _ = detect_dialect(file, testsets.TEST_DELIMITERS, is_header=_is_header)
    section, header, has_begun = "questions", None, False
    questions: list[Question] = []
    titles: list[Record] = []
    for line, row in read_all_records(file, dialect):
        values = list(filter(None, row))
        if values[0].startswith(":") or (header and not header[0] and values[-1].startswith(":")):
            section, has_begun = " ".join(values).partition(":")[2].strip(":,; "), True
        elif not questions and _is_header(row):
            header, has_begun = strip_empty_fields(row), True
        elif header and not header[0] and not any(row[1:]):  # an empty row under pandas' index
            continue
        elif (
            len(strip_empty_fields(row)) <= len(header) <= len(row) if header else len(values) == 4
        ):
            if not has_begun and len({_column(v) for v in values if len(v) > 2} & set("abcd")) == 3:
                raise UserError(f"{path}:{line}: the header lacks a word; {REMEDY}")
            pairs = (
                zip(map(_column, header), row, strict=False)
                if header
                else zip("abcd", values, strict=True)
            )
            fields = {"section": section, **{name: value for name, value in pairs if name}}
            if "" in fields.values():
                raise UserError(f"{path}:{line}: its section or a word is empty; fill it in")
            questions.append(Question(**fields))
            has_begun = True
        elif has_begun or len(titles) == MOST_TITLES:
            expected = len(header or "abcd")
            raise UserError(
                f"{path}:{line}: expected {expected} fields, found {len(values)}; {REMEDY}"
            )
        else:
            titles.append(Record(line, row))
    if not questions:
        raise UserError(f"{path} holds no questions; {REMEDY}")
    if Path(path) != BUNDLED:
        InputSpec("analogies", titles=titles).report(str(path))
    return questions


def _is_header(cells: list[str]) -> bool:
    return set("abcd") <= set(map(_column, cells))


@functools.lru_cache(maxsize=4096)  # it is asked of every cell, and a test's words repeat
def _column(name: str) -> str:
    """The field of a question that a header's cell stands for, or "" for none."""
    return next((f for f, names in COLUMN_NAMES.items() if re.fullmatch(names, name.lower())), "")


def answer(
    vectors: Vectors,
    questions: Sequence[Question],
    restrict_vocab: int | None = RESTRICT_VOCAB,
    uncovered: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Which questions lie within the first `restrict_vocab` words, and which are answered right.

    Case is ignored. A `restrict_vocab` of 0 or None admits every word. With `uncovered`, A, B and C
    may be any words that have a vector; the answer still comes from within the limit.
    """
    limit = _limit(vectors, restrict_vocab)
    asked = [word for question in questions for word in question[1:]]
    found = testsets.find(vectors, vectors.words[:limit] + asked, limit)
    spellings, rows = found[:limit], found[limit:].reshape(-1, 4)
    covered = rows.min(axis=1) >= 0
    matrix = vectors.first(limit).matrix
    others = matrix[:0]
    if uncovered and not covered.all():
        outside = rows < 0
        words, places = np.unique(np.array(asked, object)[outside.ravel()], return_inverse=True)
        others, _ = testsets.lookup(vectors, words.tolist())
        rows[outside] = np.where(others[places].any(axis=1), limit + places, -1)
    answerable = (rows.min(axis=1) >= 0) & (rows[:, 3] < limit)
    correct = np.zeros_like(covered)
    if answerable.any():
        guesses = _guess(matrix, others, spellings, rows[answerable, :3])
        correct[answerable] = guesses == rows[answerable, 3]
    return covered, correct


def _guess(
    matrix: np.ndarray, others: np.ndarray, spellings: np.ndarray, abc: np.ndarray
) -> np.ndarray:
    """For each triple of rows, the other word x with the highest cos(x, b) − cos(x, a) + cos(x, c).

    Questions share their words, so the cosines are computed once for each word, and their
    difference once for each pair. `spellings` maps each row to the first that spells its word.
    Rows past the end of `matrix` are those of `others`, which are no candidates.
    """
    given, inverse = np.unique(abc, return_inverse=True)
    a, b, c = inverse.reshape(-1, 3).T
    by_pair = itertools.groupby(np.lexsort((a, b)), key=lambda i: (a[i], b[i]))
    groups = [(pair, np.array(list(members))) for pair, members in by_pair]
    inside, outside = np.split(given, [np.searchsorted(given, len(matrix))])
    directions = geometry.unit(np.concatenate([matrix[inside], others[outside - len(matrix)]]))

    best, guesses = np.full(len(abc), -np.inf, np.float32), np.full(len(abc), -1)
    size = max(COSINES_AT_ONCE // len(given), 2048)
    for block in slices(len(matrix), size):
        words = spellings[block]
        plus = directions @ geometry.unit(matrix[block]).T
        minus = -plus
        # A question's own words are no answers to it, whether they are added or subtracted.
        own = np.flatnonzero(np.isin(words, given))
        barred = np.searchsorted(given, words[own]), own
        plus[barred] = minus[barred] = -np.inf
        top, where = np.empty_like(best), np.empty_like(guesses)
        for (first, second), members in groups:
            scores = plus[c[members]]
            scores += plus[second] + minus[first]
            where[members] = columns = scores.argmax(axis=1)
            top[members] = scores[np.arange(len(members)), columns]
        guesses = np.where(top > best, words[where], guesses)
        best = np.maximum(best, top)
    return guesses


def score(
    vectors: Vectors,
    path: File | None = None,
    restrict_vocab: int | None = RESTRICT_VOCAB,
    uncovered: bool = False,
) -> dict[str, Any]:
    """Accuracy and coverage: in all, by kind, and by section. Without coverage, accuracy is None.

    With `uncovered`, accuracy is over all questions.
    As in the paper's file, the syntactic sections are those whose names begin with "gram".
    """
    questions = read_questions(path)
    covered, correct = answer(vectors, questions, restrict_vocab, uncovered)

    def tally(chosen: np.ndarray) -> dict[str, Any]:
        right, known, total = (int(x.sum()) for x in (correct & chosen, covered & chosen, chosen))
        scored = total if uncovered else known
        return {
            "accuracy": right / scored if scored else None,
            "correct": right,
            "scored": scored,
            "covered": known,
            "total": total,
            "coverage": known / total,
        }

    names = list(dict.fromkeys(question.section for question in questions))
    sections = np.array([question.section for question in questions])
    syntactic = np.array([bool(re.match(r"(?i)gram", question.section)) for question in questions])
    kinds = {"semantic": ~syntactic, "syntactic": syntactic} if syntactic.any() else {}
    limit, words = _limit(vectors, restrict_vocab), [w for q in questions for w in q[1:]]
    answered = covered.any() or correct.any()
    return {
        **tally(np.ones_like(covered)),
        **({} if answered else {"why": testsets.why_uncovered(vectors, words, limit)}),
        "restrict_vocab": limit,
        **{kind: tally(chosen) for kind, chosen in kinds.items() if chosen.any()},
        "sections": {name: tally(sections == name) for name in names},
    }


def _limit(vectors: Vectors, restrict_vocab: int | None) -> int:
    if restrict_vocab is not None and restrict_vocab < 0:
        raise UserError(f"restrict_vocab is {restrict_vocab}; give a number of words, or 0 for all")
    return min(restrict_vocab or len(vectors), len(vectors))
