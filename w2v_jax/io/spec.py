"""Detects where a delimited table starts, and whether its first row names the columns."""

import dataclasses
import itertools
import logging
import re
import statistics
from collections.abc import Sequence

from w2v_jax.errors import UserError, listing
from w2v_jax.io.dialects import (
    DELIMITERS,
    MAX_TITLE_ROWS,
    Dialect,
    Record,
    detect_dialect,
    get_usual_width,
)
from w2v_jax.io.options import InputOptions
from w2v_jax.io.text import TextFile

NUMBER = re.compile(r"(?i)[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)")
NULL_MARKER = re.compile(r"^(NA|N/A|n/a|#N/A|NaN|nan|NULL|null|None|<NA>|\\N)$")
INDEX_NAME = re.compile(r"|__index_level_\d+__|Unnamed: \d+")
"""The names that pandas gives an unnamed index."""
USUAL_NAME = re.compile(
    r"(?i)\W*(\w*[ _]id|id|label|text|sentence|review|content|body|title|name|word|user|item"
    r"|session|source|target|src|dst|from|to|parent|child)s?"
)
MAX_NAME_WORDS = 4

Row = list[str]
logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class InputSpec:
    """How one file is read. The parsers follow it, and guess nothing."""

    input_format: str
    dialect: Dialect | None = None
    skip_lines: int = 0
    """The lines above the header, or above the first row."""
    header: bool | None = False
    """None until the caller resolves a first row that may be either names or data."""
    records: Sequence[Record] = ()
    """The first records after `skip_lines`."""
    titles: Sequence[Record] = ()
    """The records that detection chose to skip."""

    @property
    def rows(self) -> list[Row]:
        """A sample of the data rows."""
        rows = [record.fields for record in self.records]
        return [row for row in rows[1:] if row != rows[0]] if self.header else rows

    @property
    def column_names(self) -> Row:
        """The header's fields, or else each column's position from 1."""
        first_row = self.records[0].fields if self.records else []
        width = get_usual_width(map(strip_empty_fields, self.rows))
        if not self.header:
            return [str(index + 1) for index in range(len(first_row))]
        # R writes no name for the column of row names.
        return [""] * (width == len(first_row) + 1 and len(self.rows) > 1) + first_row

    def report(self, name: str) -> None:
        """Logs the specification of the file `name`, as the flags that would override it."""
        for line, fields in self.titles:
            title = " ".join(filter(None, fields))
            logger.warning("%s:%d: took %.60r for a title", name, line, title)
        flags = []
        if self.input_format == "table" and self.dialect:
            flags.append(f"--delimiter={self.dialect.delimiter!r}")
        if self.dialect and self.dialect.quoting != "doubled":
            flags.append(f"--quoting={self.dialect.quoting}")
        if self.dialect:
            flags += [f"--skip_lines={self.skip_lines}", f"--{'' if self.header else 'no'}header"]
        columns = f"; columns {listing(self.column_names)}" if self.header else ""
        description = " ".join([f"read as {self.input_format}", *flags]) + columns
        logger.info("%s: %s", name, description, extra={"spec": description})


def detect_table(
    file: TextFile,
    options: InputOptions,
    column_names: Sequence[str] = (),
    delimiters: Sequence[str] = DELIMITERS,
) -> InputSpec:
    """Returns the specification of `file` as a table.

    Args:
        file: The text, of which only the start is inspected.
        options: Its `delimiter`, `quoting`, `header` and `skip_lines` override the detection.
        column_names: The columns that the user asked for. Their names identify the header.
        delimiters: The candidates, in order of precedence.
    """
    names = [name for name in column_names if not name.isdecimal()]

    def has_names(row: Row) -> bool:
        return bool(names) and all(find_name(row, name) for name in names)

    # The separator is likelier to stand inside the fields than between them.
    delimiters = sorted(delimiters, key=lambda delimiter: delimiter == options.separator)
    dialect, records = detect_dialect(file, delimiters, options, has_names)
    rows = [record.fields for record in records]
    if not rows:
        return InputSpec("table", dialect, options.skip_lines or 0)
    named = [index for index, row in enumerate(rows[: MAX_TITLE_ROWS + 1]) if has_names(row)]
    start = 0 if options.skip_lines is not None else named[0] if named else _count_titles(rows)
    header = options.header
    if header is None:
        header = has_names(rows[start]) or detect_header(rows[start], rows[start + 1 :])
    # R's header lacks a name for the first column, and so has been counted as a title.
    above = rows[start - 1] if start and options.header is not False and header is False else []
    is_one_short = len(above) == len(rows[start]) - 1 and (above[2:] or above == ["V1", "V2"])
    if is_one_short and all(above) and detect_header(["", *above], rows[start:]):
        start, header = start - 1, True
    skip_lines = records[start].line - 1
    return InputSpec("table", dialect, skip_lines, header, records[start:], records[:start])


def _count_titles(rows: list[Row]) -> int:
    """Returns the number of leading `rows` that are neither the header nor data."""
    body = rows[min(MAX_TITLE_ROWS, len(rows) // 2) :]
    width, padded_width = map(get_usual_width, (map(strip_empty_fields, rows), rows))
    usual_count = statistics.mode(sum(map(bool, row)) for row in body)
    numeric = list(map(is_numeric, get_columns(body)))

    def is_title(index: int, row: Row) -> bool:
        is_number = [bool(NUMBER.fullmatch(field)) for field in row if field]
        if len(is_number) == 1:  # a spreadsheet pads a title to the table's width
            return bool(row[0]) and not (is_number[0] and len(row) > 1)
        expected = [NUMBER.fullmatch(field) for field, n in zip(row, numeric, strict=False) if n]
        is_data = all(is_number) or (len(is_number) > 2 and expected and all(expected))
        has_table_shape = len(row) == padded_width or len(strip_empty_fields(row)) == width
        is_sparse = 2 * len(is_number) <= usual_count
        return not is_data and (is_sparse or not has_table_shape) and 2 * index < len(rows) - 2

    if width < 2:  # every row has one field, so only a usual name shows where the table starts
        early_rows = enumerate(rows[: min(MAX_TITLE_ROWS, len(rows) - 1)])
        return next((index for index, row in early_rows if USUAL_NAME.fullmatch(row[0])), 0)
    early_rows = enumerate(rows[: MAX_TITLE_ROWS + 1])
    return next((index for index, row in early_rows if not is_title(index, row)), 0)


def detect_header(row: Row, body: list[Row]) -> bool | None:
    """Returns whether `row` names the columns of `body`, or None if it could be data too."""
    body = [other for other in body if other != row]  # joined files repeat their header
    pairs = [
        (f, c)
        for f, c in zip(row, get_columns(body, len(row)), strict=True)
        if f and not NULL_MARKER.match(f)
    ]
    numbers = [field for field in row if NUMBER.fullmatch(field)]
    if _are_column_numbers(row, numbers, body):
        return True
    if numbers:  # they fit the numbers below them, or else contradict another column
        number_votes = {field in numbers for field, column in pairs if is_numeric(column)}
        return False if number_votes == {True} or not body else None
    has_usual_name = any(map(USUAL_NAME.fullmatch, row))
    votes = {_differs_from_values(field, column) for field, column in pairs} - {None}
    if True in votes:
        return True
    if any(len(field.split()) > MAX_NAME_WORDS or NULL_MARKER.match(field) for field in row):
        return False
    if votes or any(field in column for field in row for _, column in pairs):  # values recur
        return None if has_usual_name else False
    return True if has_usual_name else None


def _are_column_numbers(row: Row, numbers: Row, body: list[Row]) -> bool:
    """Returns whether `row` is a header like word,0,1,2, and not a row with those values."""
    values = [float(number.replace(",", ".")) for number in numbers]
    if not values or values not in ([*range(len(values))], [*range(1, len(values) + 1)]):
        return False
    if len(numbers) < len(row) and (not row[0] or (USUAL_NAME.fullmatch(row[0]) and values[1:])):
        return True
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", field) for other in body for field in other)
    return len(values) > 2 and has_fractions


def _differs_from_values(field: str, values: Row) -> bool | None:
    """Returns whether `field` lacks the form that `values` share; None if they share none."""
    if is_numeric(values):
        return not NUMBER.fullmatch(field)
    if len(values) > 2 and all(re.fullmatch(r"\S*\d\S*", value) for value in values):  # ids
        return not re.search(r"\d", field)
    if len(values) > 2 and all(len(value.split()) > 2 for value in values):  # sentences
        return " " not in field or None
    return None


def raise_ambiguous_header(name: str, row: Row) -> bool:
    """Raises the UserError that asks whether `row` is the header of the file `name`."""
    raise UserError(
        f"{name}: its first row, {listing(row)}, may be a header or data; "
        "give --header or --noheader"
    )


def find_name(names: Sequence[str], name: str) -> list[int]:
    """Returns the indices of `name` in `names`; failing that, of `name` in another letter case."""
    exact = [index for index, other in enumerate(names) if other == name]
    folded = name.strip().casefold()
    return exact or [i for i, other in enumerate(names) if other.strip().casefold() == folded]


def get_columns(rows: list[Row], width: int | None = None) -> list[Row]:
    """Returns the non-empty values in each of the first `width` columns of `rows`."""
    padding = [[""] * (width or 0)]
    return [list(filter(None, c)) for c in itertools.zip_longest(*padding, *rows)][:width]


def is_numeric(values: Row) -> bool:
    """Returns whether most of `values` are numbers."""
    return 2 * sum(bool(NUMBER.fullmatch(value)) for value in values) > len(values)


def strip_empty_fields(row: Row) -> Row:
    """Returns `row` without its trailing empty fields."""
    return row[: max((index + 1 for index, field in enumerate(row) if field.strip()), default=0)]
