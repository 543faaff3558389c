"""The neighbours of many queries, as arrays or as a table."""

import json
from typing import Any, NamedTuple

import numpy as np


class Nearest(NamedTuple):
    """A row for each query, best first. A place that no word fills has NaN for its cosine."""

    queries: np.ndarray
    """[queries]: the words or ids as they were given, or each vector's position."""
    words: np.ndarray
    """[queries, top]: strings or int64 ids, with None or −1 in an unfilled place."""
    cosines: np.ndarray

    def table(self) -> Any:
        """An Arrow table of query, rank, neighbour and cosine, with a row for each neighbour.

        A query without any has one row, of nulls.
        """
        import pyarrow as pa

        kept = ~np.isnan(self.cosines)
        kept[:, 0] = True
        query, place = np.nonzero(kept)
        empty = np.isnan(self.cosines[kept])
        kind = pa.string() if self.words.dtype == object else pa.int64()
        table = pa.table(
            {
                "query": pa.array(self.queries[query], from_pandas=True),
                "rank": pa.array(place + 1, mask=empty),
                "neighbour": pa.array(self.words[kept], kind, mask=empty),
                "cosine": pa.array(self.cosines[kept], mask=empty),
            }
        )
        # Unless told, pandas makes floats of integers among nulls, which rounds long ids.
        nullable = [
            {"name": name, "pandas_type": "int64", "numpy_type": "Int64", "metadata": None}
            for name, column in zip(table.column_names, table.columns, strict=True)
            if column.null_count and column.type == pa.int64()
        ]
        hints = json.dumps({"index_columns": [], "columns": nullable})
        return table.replace_schema_metadata({"pandas": hints}) if nullable else table
