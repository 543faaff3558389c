"""A comparison's findings in words, for the terminal and the report alike."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from w2v_jax.analysis.comparison.findings import Findings
from w2v_jax.analysis.comparison.intervals import Score
from w2v_jax.analysis.terminal import aligned, printable


class Table(NamedTuple):
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    best: Collection[tuple[int, int]] = ()
    """The row and column of each cell that should stand out."""


def tables(comparison: Findings, neighbours: int) -> list[Table]:
    """The settings, the scores, the spaces, and the changed words with so many neighbours each."""
    parts = _settings(comparison), _scores(comparison), _spaces(comparison)
    return [*parts, _changes(comparison, neighbours)]


def as_text(table: Table) -> str:
    head = filter(None, [table.title, *table.note.splitlines()])
    lines = aligned([table.header, *table.rows] if table.rows else [])
    return "\n".join([*map(printable, head), *(f"  {line}" for line in lines)])


def _settings(comparison: Findings) -> Table:
    rows = [
        [setting, *("-" if value is None else str(value) for value in values.values())]
        for setting, values in comparison.settings.items()
    ]
    header = ["setting", *comparison.models]
    return Table("Settings that differ", "" if rows else "None.", header, rows)


def _scores(comparison: Findings) -> Table:
    title = "Scores on the questions that every model can answer"
    tests = {name: contest for name, contest in comparison.scores.items() if contest.scores}
    if not tests:
        return Table(title, "There are too few such questions.", [], [])
    rows = [
        [model, *(_score(test.scores[model], name == "analogies") for name, test in tests.items())]
        for model in comparison.models
    ]
    rows.append(["questions asked", *(f"{t.covered:,} of {t.total:,}" for t in tests.values())])
    rows.append(["winner", *(test.winner or "too close to call" for test in tests.values())])
    note = (
        "In brackets: 95% intervals. A score that is behind trails the best by more than noise.\n"
        "Models answer the same questions and err alike, so one can be behind though the "
        "intervals overlap."
    )
    best = {
        (row, column)
        for column, test in enumerate(tests.values(), 1)
        for row, model in enumerate(comparison.models)
        if model in test.best
    }
    return Table(title, note, ["model", *tests], rows, best)


def _score(score: Score, percent: bool) -> str:
    form = ".1%" if percent else ".3f"
    interval = "" if score.low is None else f" [{score.low:{form}}, {score.high:{form}}]"
    return f"{score.value:{form}}{interval}{' behind' * score.behind}"


def _spaces(comparison: Findings) -> Table:
    rows = [
        [s.a, s.b, f"{s.shared_words:,}", f"{s.similarity:.3f}", f"{s.neighbour_overlap:.1%}"]
        for s in comparison.spaces
    ]
    few = min(space.shared_words for space in comparison.spaces) < 2 * comparison.dim
    note = "With so few shared words a rotation fits almost anything: trust the overlap." * few
    header = ["model", "against", "shared words", "cosine after alignment", "neighbour overlap"]
    return Table("How alike the spaces are", note, header, rows)


def _changes(comparison: Findings, neighbours: int) -> Table:
    first, *_, last = comparison.models
    title = f"Words that moved most from {first} to {last}"
    changes = comparison.moved
    if not changes:
        return Table(title, "No word moved.", [], [])
    note = "The score says how far a word's distance stands out among words of its frequency.\n"
    if changes[0].beyond_noise is None:
        note += (
            "Some words top any such list by chance. Between corpora, `w2v changes` tells which;\n"
            "between runs on one corpus, a second seed as a control does."
        )
    else:
        real = sum(bool(change.beyond_noise) for change in changes)
        note += f"A * marks the moves that exceed the control's: {real} of these {len(changes)}."
    rows = [
        [
            change.word,
            f"{change.distance:.3f}",
            f"{change.score:.1f}{' *' * bool(change.beyond_noise)}",
            *(", ".join(words[:neighbours]) for words in (change.before, change.after)),
        ]
        for change in changes
    ]
    return Table(title, note, ["word", "distance", "score", "before", "after"], rows)
