"""JSON lines: on each line a record, or only a list of tokens or a string."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from w2v_jax.errors import UserError
from w2v_jax.io import arrays, frames
from w2v_jax.io.options import PLAIN_TEXT_HINT
from w2v_jax.io.spec import InputSpec
from w2v_jax.io.tables import Batch, Table
from w2v_jax.io.text import TextFile, split_at_line_ends

VALUE_FIELD = "value"  # the column of the lines that are not records
SAMPLE_SIZE = 1000


def open_table(file: TextFile) -> Table:
    """Returns `file` as a table, whose fields and types are those of its first records."""
    blocks, first_block = split_at_line_ends(file.chunks), ""
    while not first_block.strip() and (block := next(blocks, None)):
        first_block += block
    sample = [row for _, row in itertools.islice(_parse_lines(file, first_block, 1), SAMPLE_SIZE)]
    fields = dict.fromkeys(field for row in sample for field in row)
    schema = frames.open_columns(fields, [[row.get(f) for row in sample] for f in fields]).schema
    (spec := InputSpec("jsonl")).report(file.name)

    def read_batches(indices: list[int]) -> Iterator[Batch]:
        selected, next_line = pa.schema(map(schema.field, indices)), 1
        for block in itertools.chain([first_block], blocks):
            lines = range(next_line, next_line := next_line + block.count("\n"))
            if (table := _parse_with_arrow(block, selected)) and len(table) == len(lines):
                yield Batch([column.combine_chunks() for column in table], lines)
            else:
                rows = dict(_parse_lines(file, block, lines.start))
                columns = ([row.get(name) for row in rows.values()] for name in selected.names)
                yield Batch(list(map(arrays.to_array, columns)), list(rows))

    return Table(file.name, schema, read_batches, spec)


def _parse_with_arrow(text: str, schema: pa.Schema) -> pa.Table | None:
    """Returns None if a type changes, or if a line is damaged or is not a record."""
    from pyarrow import json as arrow_json

    if not text.lstrip().startswith("{"):
        return None
    data = text.encode()
    with contextlib.suppress(pa.ArrowException):
        table = arrow_json.read_json(
            pa.BufferReader(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
        return table
    return None


def _parse_lines(file: TextFile, text: str, first_line: int) -> Iterator[tuple[int, Any]]:
    """Yields the number and the record of each line that is not blank or null."""
    for number, line in enumerate(text.split("\n"), first_line):
        try:
            value = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{file.name}:{number}: not a whole JSON value ({getattr(error, 'msg', error)}); "
                "put one record on each line, as pandas does with orient='records' and "
                f"lines=True; or {PLAIN_TEXT_HINT}"
            ) from None
        if value is not None:
            yield number, value if isinstance(value, dict) else {VALUE_FIELD: value}
