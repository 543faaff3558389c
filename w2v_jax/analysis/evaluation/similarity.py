"""How well cosines rank word pairs that people have scored for similarity."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from w2v_jax.analysis.evaluation import testsets
from w2v_jax.analysis.evaluation.testsets import File
from w2v_jax.errors import UserError
from w2v_jax.io.dialects import get_usual_width, read_all_records
from w2v_jax.io.options import InputOptions
from w2v_jax.io.spec import NUMBER, detect_table, get_columns, is_numeric
from w2v_jax.vectors import geometry
from w2v_jax.vectors.vectors import Vectors

BUNDLED = {
    "wordsim353": testsets.FOLDER / "wordsim353.tsv",
    "simlex999": testsets.FOLDER / "simlex999.txt",
}
Pair = tuple[str, str, float]

WORD_COLUMN = re.compile(r"(?i)word|term|item|w_?[12]$")
SCORE_COLUMN = re.compile(r"(?i)score|sim|human|mean|rating")
REMEDY = "write each pair as WORD WORD SCORE, or name those columns word1, word2 and score"


def read_pairs(path: File) -> list[Pair]:
    """Reads two words and a score from each row, below any title and header."""
    file = testsets.open_test_file(path)
    spec = detect_table(file, InputOptions(), delimiters=testsets.TEST_DELIMITERS)
    first_row = spec.records[0].fields if spec.records else []
    has_names = sum(bool(WORD_COLUMN.match(name)) for name in first_row) >= 2
    is_header = bool(spec.header) or (has_names and any(map(SCORE_COLUMN.search, first_row)))
    spec = dataclasses.replace(spec, header=is_header)
    assert spec.dialect
    records = read_all_records(file, spec.dialect, spec.skip_lines + is_header)
    names = spec.column_names if is_header else []
    start = int(names[:1] == [""])  # under pandas' unnamed index, an empty row is not blank
    records = [record for record in records if any(record.fields[start:])]
    width = len(names) or get_usual_width(row for _, row in records)
    if width < 3 or not records:
        raise UserError(f"{path} holds no scored pairs; {REMEDY}")
    columns = get_columns([row for _, row in records if len(row) >= width], width)
    first, second, score = indices = _choose_columns(f"{path}:{records[0][0]}", names, columns)
    if Path(path) not in BUNDLED.values():
        spec.report(str(path))

    pairs = []
    for line, row in records:
        # A row may differ in the labels at its end, but not in a number: that could be the score.
        labels = row[max(indices) + 1 :] + [c[0] for c in columns[max(indices) + 1 :] if c]
        if len(row) != width and (len(row) <= max(indices) or any(map(NUMBER.fullmatch, labels))):
            raise UserError(f"{path}:{line}: expected {width} fields, found {len(row)}; {REMEDY}")
        if not NUMBER.fullmatch(row[score]) or not row[score][-1].isdigit():
            raise UserError(f"{path}:{line}: {row[score]!r} is not a number; {REMEDY}")
        if not (row[first] and row[second]):
            raise UserError(f"{path}:{line}: a word is empty; {REMEDY}")
        pairs.append((row[first], row[second], float(row[score].replace(",", "."))))
    return pairs


def _choose_columns(location: str, names: list[str], columns: list[list[str]]) -> list[int]:
    """Returns the indices of the two words and the score: by `names`, or else by the contents."""
    numbers = [index for index, column in enumerate(columns) if is_numeric(column)]
    words = [index for index, column in enumerate(columns) if column and index not in numbers]
    row_numbers = [list(map(str, range(start, start + len(columns[0])))) for start in (0, 1)]
    if len(columns) > 3 and (columns[0] in row_numbers or names[:1] == [""]):
        numbers = [index for index in numbers if index]
    if names:
        scores = [i for i, name in enumerate(names) if SCORE_COLUMN.search(name) and i not in words]
        named = [index for index, name in enumerate(names) if WORD_COLUMN.match(name)]
        numbers, words = scores[:1] or numbers, named if len(named) == 2 else words
    if len(numbers + words) == 3 and len(words) < 2:  # the words are ids
        words = sorted({*numbers[:-1], *words})
    scores = [index for index in numbers if index not in words]
    if len(words) < 2 or len(scores) != 1:
        raise UserError(f"{location}: cannot tell which is the score; {REMEDY}")
    return [*words[:2], *scores]


def cosines(vectors: Vectors, pairs: Sequence[Pair]) -> np.ndarray:
    """The cosine of each pair, whatever its case, or NaN if the model lacks one of its words."""
    values, covered = _cosines(vectors, pairs)
    return np.where(covered, values, np.nan)


def _cosines(vectors: Vectors, pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
    """Every pair's cosine, with 0 for one that lacks a vector, and which pairs are covered."""
    points, rows = testsets.lookup(vectors, [word for pair in pairs for word in pair[:2]])
    points = geometry.unit(points)
    return (points[::2] * points[1::2]).sum(axis=1), rows.reshape(-1, 2).min(axis=1) >= 0


def score(vectors: Vectors, path: File, uncovered: bool = False) -> dict[str, Any]:
    """Correlations over the covered pairs, or over all; None if there are too few, or all alike."""
    pairs = read_pairs(path)
    model, covered = _cosines(vectors, pairs)
    scored, known = covered | uncovered, int(covered.sum())
    model, human = model[scored], np.array([pair[2] for pair in pairs])[scored]
    result = {
        "spearman": _correlation(_ranks(model), _ranks(human)),
        "pearson": _correlation(model, human),
        "scored": len(model),
        "covered": known,
        "total": len(pairs),
        "coverage": known / len(pairs),
    }
    if result["pearson"] is not None:
        return result
    if known < 3 <= len(pairs):
        words = [word for pair in pairs for word in pair[:2]]
        return result | {"why": testsets.why_uncovered(vectors, words)}
    return result | {"why": "a correlation needs three pairs, with differing scores and cosines"}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ranks, where ties share their mean. (Importing scipy.stats would outlast the whole test.)"""
    _, inverse, ties = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - (ties - 1) / 2)[inverse]


def _correlation(x: np.ndarray, y: np.ndarray) -> float | None:
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return None
    return float(np.corrcoef(x, y)[0, 1])
