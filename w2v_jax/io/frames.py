"""Tables in memory: those of pandas, polars and Arrow, and two-dimensional arrays."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from w2v_jax.errors import UserError
from w2v_jax.io import arrays
from w2v_jax.io.tables import BATCH_ROWS, Table

NAME = "the table"


def is_table(source: Any) -> bool:
    """Returns whether `open_table` accepts `source`."""
    if hasattr(source, "iloc"):
        return not isinstance(next(iter(source), None), os.PathLike)
    is_arrow = hasattr(source, "__arrow_c_stream__") or isinstance(source, pa.Array)
    return is_arrow or (getattr(source, "ndim", 0) == 2 and np.asarray(source).dtype.kind in "iuf")


def open_table(source: Any) -> Table:
    """Returns a DataFrame, a column, an Arrow stream or a matrix of numbers as a table."""
    source = source.to_frame() if hasattr(source, "to_frame") else source
    if hasattr(source, "iloc"):
        levels = [name for name in source.index.names if name is not None and name not in source]
        columns = [source.iloc[:, index] for index in range(source.shape[1])]
        columns += [source.index.get_level_values(name).to_series() for name in levels]
        return open_columns([*source.columns, *levels], [c.array for c in columns], len(levels))
    if hasattr(source, "get_columns"):
        return open_columns(source.columns, source.get_columns())
    if isinstance(source, pa.Array | pa.ChunkedArray):
        source = pa.table({"0": source})
    if not hasattr(source, "__arrow_c_stream__"):
        matrix = np.asarray(source)
        return open_columns(range(matrix.shape[1]), list(matrix.T))
    reader = pa.RecordBatchReader.from_stream(source)
    return open_batches(NAME, reader.schema, reader)


def open_batches(name: str, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Table:
    """Returns record batches as a table."""
    return Table.from_columns(
        name, schema, lambda indices: ([b[i] for i in indices] for b in batches)
    )


def open_columns(names: Iterable[Any], columns: list[Any], index_count: int = 0) -> Table:
    """Returns sliceable `columns` as a table. Only those that are read need to be convertible.

    The last `index_count` get the null type, so that they are used only if asked for by name.
    """
    types = [_infer_type(column) for column in columns[: len(columns) - index_count]]
    schema = pa.schema(zip(map(str, names), types + [pa.null()] * index_count, strict=True))

    def read(indices: list[int]) -> Iterator[list[pa.Array]]:
        row_count = max(1, min(BATCH_ROWS, 8 * BATCH_ROWS // len(indices)))
        for start in range(0, len(columns[0]), row_count):
            yield [_convert_column(columns[index][start : start + row_count]) for index in indices]

    return Table.from_columns(NAME, schema, read)


def _infer_type(column: Any) -> pa.DataType:
    """Returns the Arrow type of a column's first values, or null if they have none."""
    if hasattr(column, "dropna") and column.dtype.kind == "O":
        column = column.dropna()
    if any(isinstance(value, Iterator) for value in column[:100]):  # a look would exhaust them
        return pa.list_(arrays.TEXT)
    try:
        return _convert_column(column[:100]).type
    except (UserError, *arrays.CONVERSION_ERRORS):
        return pa.null()


def _convert_column(column: Any) -> pa.Array:
    if not isinstance(column, list) and str(getattr(column, "dtype", "")).lower() != "object":
        with contextlib.suppress(*arrays.CONVERSION_ERRORS):  # a type that Arrow lacks, like Int128
            if hasattr(column, "__arrow_c_stream__"):
                return pa.chunked_array(column).combine_chunks()
            array = pa.array(column, from_pandas=True)
            return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return arrays.to_array(column)
