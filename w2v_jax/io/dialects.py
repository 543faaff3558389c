"""The dialects of delimited text: the one detector of delimiters, and the strict parser."""

import csv
import dataclasses
import io
import itertools
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from w2v_jax.errors import UserError
from w2v_jax.io.options import InputOptions
from w2v_jax.io.text import TextFile, split_at_line_ends

DELIMITERS = ("\t", "::", ";", "|", ",")
"""In order of precedence, since the later ones often occur inside a field."""
SAMPLE_SIZE, MAX_TITLE_ROWS = 200, 10
BLOCK_SIZE = 1 << 21


class Record(NamedTuple):
    line: int
    fields: list[str]


class Block(NamedTuple):
    """Many records, without an object for each."""

    lines: list[int]
    rows: list[list[str]]

    def to_records(self) -> list[Record]:
        """Returns the records, with their fields trimmed."""
        return [Record(n, list(map(str.strip, row))) for n, row in zip(*self, strict=True)]


@dataclasses.dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    """A space stands for any run of spaces and tabs."""
    quoting: Literal["doubled", "backslash", "none"] = "doubled"
    """How a quote is written inside a quoted field; "none" if quotes are ordinary characters."""

    @property
    def character(self) -> str:
        """The delimiter in normalized text."""
        return self.delimiter if len(self.delimiter.encode()) == 1 else "\x1f"

    def normalize_text(self, text: str) -> str:
        """Rewrites whole lines with a one-byte delimiter and doubled quotes."""
        if self.delimiter == " ":
            text = text.replace("\t", " ")
            while "  " in text:
                text = text.replace("  ", " ")
            text = text.replace(" \n", "\n").replace("\n ", "\n").removeprefix(" ")
        if self.quoting == "backslash":
            text = "\\".join(part.replace('\\"', '""') for part in text.split("\\\\"))
        return text.replace(self.delimiter, self.character)


def parse_records(
    text: str, dialect: Dialect, first_line: int = 1, limit: int | None = None
) -> tuple[Block, int | None, bool]:
    """Parses normalized `text`, up to `limit` records or the first misplaced quote.

    Returns:
        The records that are not blank; the line of the record with that quote, or None; and
        whether the quote is only unclosed, so that more text may complete the record.
    """
    csv.field_size_limit(2**31 - 1)
    quoting: Any = csv.QUOTE_NONE if dialect.quoting == "none" else csv.QUOTE_MINIMAL
    reader = csv.reader(
        io.StringIO(text), delimiter=dialect.character, quoting=quoting, strict=True,
        skipinitialspace=True,
    )  # fmt: skip
    records, line = Block([], []), first_line
    try:
        for row in reader:
            if "".join(row).strip():
                records.lines.append(line)
                records.rows.append(row)
                if len(records.rows) == limit:
                    break
            line = first_line + reader.line_num
    except csv.Error as error:
        return records, line, "end of data" in str(error)
    return records, None, False


def read_records(
    file: TextFile,
    dialect: Dialect,
    skip_lines: int = 0,
    parse_block: Callable[[str, int], tuple[Any, str] | None] = lambda text, line: None,
) -> Iterator[Any]:
    """Yields the records of `file` after `skip_lines`, as a Block for each block of text.

    `parse_block(text, first_line)` may parse a block faster. It returns what to yield in place of
    the Block and the text that it left unparsed, or None to decline.

    Raises:
        UserError: A quote is misplaced or unclosed. The message names its line.
    """
    file.skip_lines(skip_lines)
    parts: list[str] = []
    line, min_size = skip_lines + 1, BLOCK_SIZE
    for chunk in itertools.chain(split_at_line_ends(file.chunks), [None]):
        parts.append(dialect.normalize_text(chunk or ""))
        if chunk is not None and sum(map(len, parts)) < min_size:
            continue
        text = "".join(parts)
        result = parse_block(text, line)
        if not result or (result[1] and chunk is None):
            records, error_line, is_unclosed = parse_records(text, dialect, line)
            result = records, text.split("\n", error_line - line)[-1] if error_line else ""
            if error_line and (chunk is None or not is_unclosed):
                has_escapes = '\\"' in result[1].partition("\n")[0]
                style = "backslash for such escapes" if has_escapes else "none if quotes are text"
                raise UserError(
                    f"{file.name}:{error_line}: stray quote; put quotes around its field and "
                    f"double those inside it, or give --quoting={style}"
                )
        parsed, remainder = result
        yield parsed
        line += text.count("\n", 0, len(text) - len(remainder))
        parts, min_size = [remainder], max(BLOCK_SIZE, 2 * len(remainder))


def read_all_records(file: TextFile, dialect: Dialect, skip_lines: int = 0) -> list[Record]:
    """Returns all that `read_records` yields as one list, with each field trimmed."""
    return [r for block in read_records(file, dialect, skip_lines) for r in block.to_records()]


def detect_dialect(
    file: TextFile,
    delimiters: Sequence[str] = DELIMITERS,
    options: InputOptions | None = None,
    is_header: Callable[[list[str]], bool] = lambda fields: False,
) -> tuple[Dialect, list[Record]]:
    """Returns the dialect of `file`, and its first records after any skipped lines, trimmed.

    The delimiter is the one of `delimiters` that splits most rows, into the most uniform number of
    fields. One under which an early row `is_header` wins, and a space is the last resort. The
    `delimiter`, `quoting` and `skip_lines` of `options` override the detection.
    """
    options = options or InputOptions()
    delimiters = [options.delimiter] if options.delimiter else delimiters
    skip_lines = options.skip_lines or 0
    text, is_whole = file.peek(skip_lines + 2 * MAX_TITLE_ROWS)
    text = text + "\n" if is_whole else text[: text.rfind("\n") + 1]
    text = "".join(text.split("\n", skip_lines)[skip_lines:])
    present = [delimiter for delimiter in delimiters if delimiter in text]
    # Among numbers, as in "1 2 0,5", a comma that only ever stands between digits is decimal.
    has_decimal_commas = re.search(r"\S +\S+ +-?\d+,\d+$", text, re.M) and not re.search(
        r",\D", text
    )

    def rank(sample: tuple[Dialect, list[Record]]) -> tuple[bool, bool, bool, int]:
        delimiter, rows = sample[0].delimiter, [record.fields for record in sample[1]]
        headers = list(filter(is_header, rows[: MAX_TITLE_ROWS + 1]))
        width = len(headers[0]) if headers else get_usual_width(rows)
        is_preferred = delimiter != ("," if has_decimal_commas else " ")
        return bool(headers), width > 1, is_preferred, sum(len(row) == width for row in rows)

    # A table of one column needs a delimiter that its values lack.
    absent = [delimiter for delimiter in reversed(delimiters) if delimiter not in text][:1]
    samples = (_parse_sample(text, is_whole, d, options) for d in present + absent)
    return max(samples, key=rank)


def _parse_sample(
    text: str, is_whole: bool, delimiter: str, options: InputOptions
) -> tuple[Dialect, list[Record]]:
    """Parses `text` with the first style of quoting that fits it.

    A stray quote is an ordinary character between tabs or spaces. With other delimiters it is an
    error, which `read_records` reports.
    """
    styles: list[Any] = ["doubled", *["backslash"] * ('\\"' in text), "none"]
    styles = [options.quoting] if options.quoting else styles if len(delimiter) == 1 else ["none"]
    first_line = 1 + (options.skip_lines or 0)
    for quoting in styles:
        dialect = Dialect(delimiter, quoting)
        normalized = dialect.normalize_text(text)
        records, error_line, is_unclosed = parse_records(
            normalized, dialect, first_line, SAMPLE_SIZE
        )
        if not error_line or (is_unclosed and not is_whole):
            break
    if dialect.quoting == "none" and delimiter in ",;|" and not options.quoting:
        dialect = Dialect(delimiter)
        valid_records = parse_records(text, dialect, first_line, SAMPLE_SIZE)[0]
        records = valid_records if valid_records.rows else records
    return dialect, records.to_records()


def get_usual_width(rows: Iterable[list[str]]) -> int:
    """Returns the commonest number of fields among the later `rows`, which are not titles."""
    widths = list(map(len, rows))
    return statistics.mode(reversed(widths[min(MAX_TITLE_ROWS, len(widths) // 3) :] or [0]))
