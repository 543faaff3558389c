"""Reads vectors from a table with a row for each word: CSV, TSV, Parquet or Spark's output."""

import dataclasses
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.errors import UserError, listing
from w2v_jax.io import arrays, delimited, formats, jsonlines
from w2v_jax.io.dialects import DELIMITERS, Dialect, Record
from w2v_jax.io.options import InputOptions
from w2v_jax.io.spec import InputSpec, detect_table, get_columns, is_numeric
from w2v_jax.io.tables import Table
from w2v_jax.io.text import TextFile
from w2v_jax.vectors.delimited import EXPORT_HEADER, unescape_formulas

KEY_NAME = re.compile(r"(?i)(word|token|term|key|item|node|name)s?")
ID_NAME = re.compile(r"(?i:(.*[ _])?id)|.*[a-z]I[dD]")
INDEX_NAME = re.compile(rf"(?i:|unnamed: 0|__index_level_0__|index)|{ID_NAME.pattern}")
STATISTIC_NAME = re.compile(r"(?i)(.*[ _])?(counts?|freq|frequency|rank|label|class|cluster|norm)")
NUMBERED_NAME = re.compile(r"(\D*)(\d+)\W?")
TOTAL = re.compile(r"(?i)(grand )?totals?:?|sum:?")
VECTOR = re.compile(r"\[\s*[-+.\d][^\]]*[\s,][^\]]*\]|(?=.*\.)[-+.\de]+([ ,]+[-+.\de]+)+")
"""A field that holds a whole vector."""
NO_VECTORS = "holds no vectors; give a file of word2vec, GloVe or fastText, npz, CSV or Parquet"

logger = logging.getLogger(__name__)


def read_tables(
    contents: Iterable[Table | TextFile], options: InputOptions, limit: int | None
) -> tuple[list[str], np.ndarray]:
    """Returns the first `limit` words and vectors of the files `contents`, which share a layout."""
    words: list[str] = []
    values, dim, is_export, is_untyped = bytearray(), None, False, False
    for content in contents:
        header = None if isinstance(content, Table) else EXPORT_HEADER.match(content.head)
        table = content if isinstance(content, Table) else _open_text(content, options, header)
        is_export, is_untyped = bool(header), table.is_untyped
        for batch in table.read(_choose_columns(table)):
            keys, *columns = (c[: limit and limit - len(words)] for c in batch.columns)
            with table.locate_errors(batch.positions):
                keys, matrix = _convert_keys(keys, is_untyped), _convert_values(columns, dim)
            words += unescape_formulas(keys, header[0]) if header else keys
            values += matrix.tobytes()
            dim = matrix.shape[1]
            if len(words) == limit:
                break
        if len(words) == limit:
            break
    if not words:
        raise UserError(f"it {NO_VECTORS}")
    matrix = np.frombuffer(values, np.float32).reshape(len(words), -1)
    if is_untyped and _ends_in_total(words, matrix):
        logger.warning("left out the last row, %r, which sums the others", words[-1])
        words, matrix = words[:-1], matrix[:-1]
    if is_untyped and not is_export:
        words = arrays.parse_float_ids(pa.array(words, arrays.TEXT)).to_pylist()
    return words, matrix


def _open_text(file: TextFile, options: InputOptions, export_header: re.Match | None) -> Table:
    if formats.JSON_RECORD.match(file.head):
        return jsonlines.open_table(file)
    if export_header:  # nothing is left to detect, whatever the words are
        names = export_header[0].replace('"', "").rstrip().split(export_header[2])
        spec = InputSpec(
            "table", Dialect(export_header[2]), header=True, records=[Record(1, names)]
        )
        schema = pa.schema([("word", arrays.TEXT), *((name, pa.float64()) for name in names[1:])])
        return dataclasses.replace(delimited.open_table(file, spec), schema=schema)
    spec = detect_table(file, options, delimiters=(*DELIMITERS[:-1], ":", ",", " "))
    spec = dataclasses.replace(spec, header=spec.header is not False)
    samples = get_columns(spec.rows, len(spec.column_names))
    is_list = [2 * sum(bool(VECTOR.fullmatch(v)) for v in c) > len(c) for c in samples]
    if not any(is_list) and not any(map(is_numeric, samples)):
        raise UserError(f"{file.name} {NO_VECTORS}")
    table = delimited.open_table(file, spec)
    names = table.schema.names
    types = [pa.list_(pa.float32()) if is_list[i] else t for i, t in enumerate(table.schema.types)]
    if not spec.header:  # the choice goes by names, so each column is named for what it holds
        is_id = [bool(c) and all(re.fullmatch(r"-?\d+(\.0)?", v) for v in c) for c in samples]
        texts = [index for index, data_type in enumerate(types) if data_type == arrays.TEXT]
        key = texts[0] if texts else is_list.index(True) - 1 if any(is_list) else 0
        names = ["" if data_type == pa.null() else "x" for data_type in types]
        names[0] = "index" if is_id[0] else names[0]
        names[key] = "word" if texts or is_id[key] else names[key]
        types = [pa.float64() if i in texts[1:] else t for i, t in enumerate(types)]
    return dataclasses.replace(table, schema=pa.schema(zip(names, types, strict=True)))


def _choose_columns(table: Table) -> list[int]:
    """Returns the index of the words' column, and then those of the values.

    Where names are numbered, as in V1, V2 and V3, only those columns are values, in that order.
    """
    names, types = table.schema.names, list(map(_get_value_type, table.schema.types))
    numbers = [index for index, data_type in enumerate(types) if arrays.is_number(data_type)]
    lists = [i for i, t in enumerate(types) if arrays.is_list(t) and arrays.is_number(t.value_type)]
    # Beside lists of floats, lists of integers are something else, such as token ids.
    lists = [index for index in lists if pa.types.is_floating(types[index].value_type)] or lists
    by_stem = defaultdict(list)
    for index, name in enumerate(names):
        if (match := NUMBERED_NAME.fullmatch(name)) and not INDEX_NAME.fullmatch(name):
            by_stem[match[1].lower()].append((int(match[2]), index))
    series = [[index for _, index in sorted(pairs)] for pairs in by_stem.values() if len(pairs) > 1]
    if len(lists) > 1 or (len(series) > 1 and not lists):
        candidates = [names[index] for index in lists or [indices[0] for indices in series]]
        raise UserError(f"it has several sets of vectors, in {listing(candidates)}; keep one")

    def select(indices: Sequence[int], pattern: re.Pattern[str]) -> list[int]:
        return [index for index in indices if pattern.fullmatch(names[index])]

    reserved = {i for name in (INDEX_NAME, KEY_NAME, STATISTIC_NAME) for i in select(numbers, name)}
    values = lists or (series[0] if series else [i for i in numbers if i not in reserved])
    if not lists and values[:1] == [0] and 0 not in numbers:  # the words' column is numbered too
        values = values[1:]
    if not values:
        raise UserError(f"it holds no vectors: there are none in its columns, {listing(names)}")

    rest = [
        i for i in sorted({*range(len(names))} - {*values}) if names[i] or types[i] != pa.null()
    ]
    texts = sorted({*rest} - {*numbers})
    keys = (
        select(rest, KEY_NAME)
        or select(texts, INDEX_NAME)
        or sorted({*texts, *select(rest, ID_NAME)})
    )
    keys = keys or sorted({*rest} - {*select(rest, STATISTIC_NAME)})
    if not keys:
        raise UserError("its rows are numbers without words; add a column named word")
    if len(keys) > 1:
        candidates = [names[index] for index in keys]
        raise UserError(f"its words may be in any of {listing(candidates)}; name one column word")
    if unused := [names[i] for i in rest if i != keys[0] and not INDEX_NAME.fullmatch(names[i])]:
        logger.warning(
            "took the words from the column %r, and left out %s", names[keys[0]], listing(unused)
        )
    return [keys[0], *values]


def _get_value_type(data_type: pa.DataType) -> pa.DataType:
    """Returns the type of the values of Spark's vector struct, and any other type as it is."""
    is_spark_vector = pa.types.is_struct(data_type) and data_type.get_field_index("values") >= 0
    return data_type["values"].type if is_spark_vector else data_type


def _convert_keys(column: pa.Array, is_untyped: bool) -> list[str]:
    keys = arrays.to_strings(column, any_type=True)
    arrays.require_all(keys.is_valid(), keys, "is not a word; fix or remove its row")
    if is_untyped:
        arrays.require_all(pc.not_equal(keys, ""), keys, "is not a word; fix or remove its row")
        arrays.require_all(~arrays.match_regex(keys, "\n"), keys, "spans lines; check its quotes")
    return keys.to_pylist()


def _convert_values(columns: list[pa.Array], dim: int | None) -> np.ndarray:
    """Returns a float32 matrix from a column for each dimension, or from one of whole vectors."""
    vectors = columns[0]
    if pa.types.is_struct(vectors.type):
        is_dense = vectors.field("indices").is_null()
        arrays.require_all(is_dense, vectors, "is a sparse vector; convert it with vector_to_array")
        vectors = vectors.field("values")
    elif len(columns) == 1 and vectors.type == arrays.TEXT and VECTOR.fullmatch(vectors[0].as_py()):
        vectors = pc.ascii_split_whitespace(
            pc.ascii_trim(pc.replace_substring(vectors, ",", " "), "[] \n")
        )
    if arrays.is_list(vectors.type):
        lengths = arrays.get_lengths(vectors)
        dim = dim or int(lengths[0]) or max(int(lengths.max()), 1)
        arrays.require_all(lengths == dim, pa.array(lengths), f"values, where {dim} are expected")
        columns = [vectors.flatten()]
    elif dim not in (None, len(columns)):
        raise arrays.InvalidValueError(f"{len(columns)} values, where {dim} are expected")
    is_by_row, row_count = arrays.is_list(vectors.type), len(vectors)
    try:
        values = arrays.to_floats(columns[0] if is_by_row else _concatenate(columns), pa.float32())
    except arrays.InvalidValueError as error:
        error.index = error.index // (dim or 1) if is_by_row else error.index % row_count
        raise
    matrix = values.reshape(row_count, -1) if is_by_row else values.reshape(-1, row_count).T
    if not (is_finite := np.isfinite(matrix).all(axis=1)).all():
        raise arrays.InvalidValueError("a value is missing or not finite", int(is_finite.argmin()))
    return matrix


def _concatenate(columns: list[pa.Array]) -> pa.Array:
    data_type = arrays.TEXT if arrays.TEXT in (c.type for c in columns) else pa.float32()
    return pa.concat_arrays(
        [c if c.type == data_type else c.cast(data_type, False) for c in columns]
    )


def _ends_in_total(words: list[str], matrix: np.ndarray) -> bool:
    """Returns whether the last row sums the others. Its name is not enough: "total" is a word."""
    if len(words) < 3 or not TOTAL.fullmatch(words[-1]):
        return False
    sums = matrix[:-1].sum(axis=0, dtype=np.float64)
    return bool(np.linalg.norm(matrix[-1] - sums) < 0.05 * np.linalg.norm(sums))
