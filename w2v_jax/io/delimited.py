"""Parses delimited text into batches, strictly as its specification says.

Python's strict parser defines the result. pyarrow's is much faster, but lets a stray quote swallow
rows in silence, so it gets only blocks whose quotes have been checked.
"""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.errors import UserError
from w2v_jax.io.arrays import TEXT
from w2v_jax.io.dialects import Block, Dialect, read_records
from w2v_jax.io.spec import (
    NULL_MARKER,
    NUMBER,
    InputSpec,
    get_columns,
    is_numeric,
    strip_empty_fields,
)
from w2v_jax.io.tables import Batch, Table
from w2v_jax.io.text import TextFile

DATE = re.compile(r"\d[-+\d.,:/ TZ]*")


def open_table(file: TextFile, spec: InputSpec, remedy: str = "") -> Table:
    """Returns `file` as a table. `remedy` is added to the error for a row of the wrong width."""
    assert spec.dialect
    dialect, names = spec.dialect, spec.column_names
    spec.report(file.name)
    header_lines = 1 + "".join(names).count("\n") if spec.header else 0
    # Files that were joined repeat their header. A header with numbers could be a real row.
    header = names if spec.header and not any(map(NUMBER.fullmatch, names)) else None

    def parse_block(text: str, first_line: int) -> tuple[Batch, str] | None:
        return _parse_with_arrow(text, first_line, dialect, len(names))

    def read_batches(indices: list[int]) -> Iterator[Batch]:
        for block in read_records(file, dialect, spec.skip_lines + header_lines, parse_block):
            if isinstance(block, Block):
                block = _to_batch(file.name, block, names, f"{dialect.delimiter!r}{remedy}")
            columns, lines = _drop_rows(_drop_rows(block, [""] * len(names)), header)
            yield Batch([columns[index] for index in indices], lines)

    types = [_infer_type(c) if spec.rows else TEXT for c in get_columns(spec.rows, len(names))]
    return Table(file.name, pa.schema(zip(names, types, strict=True)), read_batches, spec)


def read_lists(file: TextFile, spec: InputSpec) -> Iterator[pa.Array]:
    """Yields rows of any width, such as baskets, as arrays of lists of fields."""
    assert spec.dialect
    dialect = spec.dialect

    def split_unquoted(text: str, _: int) -> tuple[pa.Array, str] | None:
        if '"' in text and dialect.quoting != "none":
            return None
        return pc.split_pattern(pa.array(text.split("\n"), TEXT), dialect.character), ""

    for block in read_records(file, dialect, spec.skip_lines + bool(spec.header), split_unquoted):
        if isinstance(block, Block):
            lines, block = block.lines, pa.array(block.rows, pa.large_list(TEXT))
            if (index := pc.index(pc.match_substring(block.values, "\n"), True).as_py()) >= 0:
                line = lines[pc.list_parent_indices(block)[index].as_py()]
                raise UserError(f"{file.name}:{line}: an item spans lines; check its quotes")
        yield block


def _infer_type(values: list[str]) -> pa.DataType:
    values = [value for value in values if not NULL_MARKER.match(value)]
    if not values:
        return pa.null()
    if is_numeric(values):
        return pa.float64()
    return pa.timestamp("ns") if all(map(DATE.fullmatch, values)) else TEXT


def _parse_with_arrow(
    text: str, first_line: int, dialect: Dialect, width: int
) -> tuple[Batch, str] | None:
    """Returns the whole records of `text` and the rest of it, or None if anything is irregular."""
    from pyarrow import csv

    data, remainder = text.encode(), ""
    codes, line_offsets = np.frombuffer(data, np.uint8), None
    if dialect.quoting != "none" and '"' in text:
        quotes, line_ends = np.flatnonzero(codes == ord('"')), np.flatnonzero(codes == ord("\n"))
        # A quote opens after a boundary and closes before one, or is half of a doubled quote.
        neighbours = np.append(codes[quotes[::2] - 1], codes[quotes[1::2] + 1])
        is_record_end = quotes.searchsorted(line_ends) % 2 == 0
        boundaries = list(f'{dialect.character}\n"'.encode())
        if not (np.isin(neighbours, boundaries).all() and is_record_end.any()):
            return None
        line_offsets = np.append(0, np.flatnonzero(is_record_end)[:-1] + 1)
        end = line_ends[is_record_end][-1] + 1
        data, remainder = data[:end], data[end:].decode()
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=dialect.character,
                quote_char=False if dialect.quoting == "none" else '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    lines = range(first_line, first_line + len(table))
    columns = [pa.concat_arrays(c.chunks) if c.num_chunks > 1 else c.chunk(0) for c in table]
    if any(space in text for space in " \t\v\f".replace(dialect.character, "")) or '"' in text:
        columns = list(map(pc.ascii_trim_whitespace, columns))
    return Batch(columns, lines if line_offsets is None else first_line + line_offsets), remainder


def _to_batch(name: str, block: Block, names: list[str], delimiter: str) -> Batch:
    """Checks the width of the rows of `block`, and transposes them.

    A row may lack fields under empty names. It may have extra empty fields, unless the last column
    is empty elsewhere: an unquoted delimiter could then have shifted the row's fields.
    """
    width, min_width = len(names), len(strip_empty_fields(names))
    lines, rows = block
    is_last_filled = all(len(row) < width or row[width - 1].strip() for row in rows)
    for line, row in zip(lines, rows, strict=True):
        has_extra = len(row) > width and (
            len(strip_empty_fields(row)) > width or not is_last_filled
        )
        if has_extra or len(row) < min_width:
            raise UserError(
                f"{name}:{line}: expected {width} fields, found {len(row)}. Quote fields that "
                f"contain the delimiter {delimiter}"
            )
    columns = list(itertools.zip_longest(names, *rows, fillvalue=""))[:width]
    arrays = [pc.ascii_trim_whitespace(pa.array(column[1:], TEXT)) for column in columns]
    return Batch(arrays, lines)


def _drop_rows(batch: Batch, fields: list[str] | None) -> Batch:
    """Returns `batch` without the rows that consist of these `fields`."""
    matches = None
    for column, field in zip(batch.columns, fields or (), strict=False):
        values = column if matches is None else column.take(matches)
        found = np.flatnonzero(np.asarray(pc.equal(values, field)))
        if not len(matches := found if matches is None else matches[found]):
            break
    if matches is None or not len(matches):
        return batch
    kept = np.delete(np.arange(len(batch.positions)), matches)
    return Batch([column.take(kept) for column in batch.columns], np.take(batch.positions, kept))
