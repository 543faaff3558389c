"""Writes a Parquet table of words and vectors. `tables` reads it."""

import json
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from w2v_jax.kinds import PARQUET_COLUMNS
from w2v_jax.vectors import keys
from w2v_jax.vectors.contents import Contents

ROWS_AT_ONCE = 1 << 14
METADATA_KEY, METADATA_NAMES = b"w2v_jax", ("tokenizer", "separator", "settings")


def parse_metadata(schema: pa.Schema | None) -> dict[str, Any]:
    """Returns the arguments of `Vectors` that `write` stored in the schema, if any."""
    metadata = json.loads((getattr(schema, "metadata", None) or {}).get(METADATA_KEY, "{}"))
    return {name: metadata[name] for name in METADATA_NAMES if name in metadata}


def write(file: IO[bytes], contents: Contents) -> None:
    words, matrix = contents.words, contents.matrix
    vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    ids = keys.integers(words)
    table = pa.table([words if ids is None else ids, vectors], names=PARQUET_COLUMNS)
    metadata = {name: getattr(contents, name) for name in METADATA_NAMES}
    table = table.replace_schema_metadata({METADATA_KEY: json.dumps(metadata)})
    pq.write_table(table, file, row_group_size=ROWS_AT_ONCE, use_dictionary=False)
