"""A table of any origin, as a schema and a stream of batches of Arrow arrays."""

import dataclasses
import urllib.parse
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from w2v_jax.errors import UserError, listing
from w2v_jax.io import arrays
from w2v_jax.io.spec import InputSpec, find_name

BATCH_BYTES, BATCH_ROWS = 1 << 21, 1 << 16
MAX_LISTED_COLUMNS = 30

Positions = Sequence[int] | np.ndarray


class Batch(NamedTuple):
    columns: list[pa.Array]
    positions: Positions
    """Each row's line in a text file, or else its number from 1."""


@dataclasses.dataclass(frozen=True)
class Table:
    name: str
    schema: pa.Schema
    read_batches: Callable[[list[int]], Iterable[Batch]]
    """Reads the columns at these indices. It may be called only once."""
    spec: InputSpec | None = None
    """Of a text file. If it is delimited, every column is read as text, so that 007 is not 7, and
    the schema only says what a sample of it looks like."""

    @classmethod
    def from_columns(
        cls, name: str, schema: pa.Schema, read: Callable[[list[int]], Iterable[list[pa.Array]]]
    ) -> Self:
        """Builds a table whose rows are numbered in the order in which `read` yields them."""

        def read_batches(indices: list[int]) -> Iterator[Batch]:
            start = 1
            for columns in read(indices):
                yield Batch(columns, range(start, start := start + len(columns[0])))

        return cls(name, schema, read_batches)

    @property
    def is_untyped(self) -> bool:
        return bool(self.spec and self.spec.dialect)

    def get_location(self, position: int) -> str:
        """Returns how a message names the row at one of a batch's `positions`."""
        return f"{self.name}:{position}" if self.spec else f"{self.name}, row {position:,}"

    def locate_errors(self, positions: Positions) -> AbstractContextManager[None]:
        """Names the row in errors about a column of the batch with these `positions`."""
        return locate_batch_errors([(self, positions)])

    def find_column(self, name: str) -> int:
        """Returns the index of the column with this `name`, in any case, or position from 1."""
        names = self.schema.names
        indices = find_name(names, name)
        if not indices and name.isdecimal() and 1 <= int(name) <= len(names):
            return int(name) - 1
        if len(indices) != 1:
            raise UserError(
                f"{self.name} has {len(indices) or 'no'} columns named {name!r}; "
                f"its columns are {listing(names, MAX_LISTED_COLUMNS)}"
            )
        return indices[0]

    def read(self, indices: list[int]) -> Iterator[Batch]:
        """Yields the columns at `indices` with normalized types, in small, non-empty batches."""
        for batch in self.read_batches(indices):
            for columns, positions in _split_batch(batch, BATCH_ROWS):
                columns = list(map(arrays.normalize_type, columns))
                size = sum(column.nbytes for column in columns)
                row_count = max(16, 2 * BATCH_BYTES * len(positions) // max(1, size))
                yield from _split_batch(Batch(columns, positions), row_count)

    def add_partition_columns(self, requested: Sequence[object]) -> Self:
        """Adds those of the `requested` columns that a directory such as user=5 in `name` gives."""
        parts = (part.split("=", 1) for part in Path(self.name).parent.parts if "=" in part)
        values = {
            key: None if value == "__HIVE_DEFAULT_PARTITION__" else urllib.parse.unquote(value)
            for key, value in parts
            if find_name(list(map(str, requested)), key) and not find_name(self.schema.names, key)
        }
        constants = {
            len(self.schema) + n: pa.scalar(v, arrays.TEXT) for n, v in enumerate(values.values())
        }

        def read_batches(indices: list[int]) -> Iterator[Batch]:
            stored = [index for index in dict.fromkeys(indices) if index not in constants] or [0]
            for columns, positions in self.read_batches(stored):
                by_index = {index: pa.repeat(v, len(positions)) for index, v in constants.items()}
                by_index |= dict(zip(stored, columns, strict=True))
                yield Batch([by_index[index] for index in indices], positions)

        schema = pa.schema([*self.schema, *((key, arrays.TEXT) for key in values)])
        return dataclasses.replace(self, schema=schema, read_batches=read_batches)


def locate_batch_errors(origins: Sequence[tuple[Table, Positions]]) -> AbstractContextManager[None]:
    """Names the file and the row in errors about a column that joins the batches of `origins`."""

    def get_location(index: int) -> str:
        for table, positions in origins:
            if index < len(positions):
                return table.get_location(positions[index])
            index -= len(positions)
        return origins[0][0].name

    return arrays.locate_errors(get_location)


def _split_batch(batch: Batch, row_count: int) -> Iterator[Batch]:
    for start in range(0, len(batch.positions), row_count):
        rows = slice(start, start + row_count)
        yield Batch([column[rows] for column in batch.columns], batch.positions[rows])
