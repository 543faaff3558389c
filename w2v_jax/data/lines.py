"""Turns texts, baskets and tables into the lines of a corpus."""

import collections
import logging
from collections.abc import Generator, Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.data import detection
from w2v_jax.data.logs import EventLog
from w2v_jax.data.tokenizer import LONGEST_TOKEN
from w2v_jax.errors import UserError, listing
from w2v_jax.io import arrays, delimited, jsonlines, tables, text
from w2v_jax.io.arrays import TEXT
from w2v_jax.io.options import InputOptions
from w2v_jax.io.spec import INDEX_NAME, InputSpec
from w2v_jax.io.tables import Batch, Table
from w2v_jax.io.text import TextFile

Chunk: TypeAlias = str | pa.Array
"""Text that may end anywhere, or whole lines as lists of tokens."""


class LineReader:
    """Reads the files or the table of one source."""

    def __init__(self, options: InputOptions) -> None:
        self._options, self._log = options, EventLog()
        self._skipped: collections.Counter[str] = collections.Counter()

    def read(self, contents: Iterable[Table | TextFile]) -> Generator[Chunk, None, None]:
        """Yields the lines of `contents`. A log's come last, since its groups may span files."""
        for content in contents:
            if isinstance(content, TextFile):
                yield from self._read_file(content)
            else:
                yield from self._read_table(content)
            yield "\n"
        self._skipped["rows with a missing value"] += self._log.sort()
        yield from self._log.iter_lines(tables.BATCH_ROWS)
        for description, count in (+self._skipped).items():
            logging.getLogger(__name__).warning("%s skipped: %s", description, f"{count:,}")

    def _read_file(self, file: TextFile) -> Iterator[Chunk]:
        spec = detection.detect_format(file, self._options)
        if spec.input_format == "text":
            file.skip_lines(spec.skip_lines)
            return _check_token_length(file)
        if spec.input_format == "baskets":
            return self._read_baskets(file, spec)
        if spec.input_format == "jsonl":
            return self._read_table(jsonlines.open_table(file))
        return self._read_table(delimited.open_table(file, spec))

    def _read_baskets(self, file: TextFile, spec: InputSpec) -> Iterator[pa.Array]:
        spec.report(file.name)
        for baskets in delimited.read_lists(file, spec):
            items = arrays.trim_items(baskets.flatten())
            yield self._drop_padding(arrays.make_lists(items, arrays.get_lengths(baskets)))

    def _read_table(self, table: Table) -> Iterator[Chunk]:
        options = self._options
        table = table.add_partition_columns(options.columns)
        names = table.schema.names
        if not options.columns and detection.are_positions(names):
            indices = [index for index, name in enumerate(names) if not INDEX_NAME.fullmatch(name)]
            return (self._to_walks(table, batch) for batch in table.read(indices))
        keys = [table.find_column(n) for n in (options.group_by, options.order_by) if n is not None]
        index = table.find_column(options.column) if options.column else _choose_column(table, keys)
        name = f"the column {names[index]!r} of {table.name}"
        if not keys:
            return self._read_column(table, index, name)
        if index == keys[0]:
            raise UserError(
                f"{name} cannot be both the item and its group; give --group_by the column of "
                "users, sessions or orders"
            )
        for (items, *others), positions in table.read([index, *keys]):
            if options.separator or arrays.is_list(items.type):
                items = self._to_items(table, Batch([items], positions))
            self._log.add(table, Batch([items, *others], positions))
        return iter(())

    def _read_column(self, table: Table, index: int, name: str) -> Iterator[Chunk]:
        """Yields a line for each list or string of separated items, or else the column's text."""
        data_type, separator = table.schema.types[index], self._options.separator
        batches = (self._count_missing(table, batch) for batch in table.read([index]))
        if arrays.is_list(data_type) or separator not in (None, " "):
            max_length = 0
            for batch in batches:
                yield (lines := self._to_items(table, batch))
                max_length = arrays.get_lengths(lines).max(initial=max_length)
            if max_length == 1 and not arrays.is_list(data_type):
                raise UserError(
                    f"no field in {name} holds the --separator, which splits a field into items; "
                    f"a table's own delimiter needs no flag, so {detection.SEPARATOR_HINT}"
                )
        elif arrays.is_text(data_type) or data_type == pa.null() or separator:
            file = TextFile(name, (_join_texts(table, batch) for batch in batches))
            if not separator:
                detection.check_prose(file)
            yield from _check_token_length(file)
        else:
            raise UserError(
                f"{name} holds neither text nor lists; if each row has one item, name the "
                "column that ties rows into a line with --group_by"
            )

    def _count_missing(self, table: Table, batch: Batch) -> Batch:
        """Counts the rows of a batch of one column that have no value, and returns the batch."""
        (column,) = batch.columns
        is_missing = pc.equal(column, "") if table.is_untyped else column.is_null(nan_is_null=True)
        self._skipped["rows with a missing value"] += is_missing.true_count
        return batch

    def _to_items(self, table: Table, batch: Batch) -> pa.Array:
        """Returns each value of a column, a list or a string with separators, as a token list."""
        (column,), separator = batch.columns, self._options.separator
        if not arrays.is_list(column.type):
            with table.locate_errors(batch.positions):
                column = arrays.to_strings(column)
            if separator in (None, " "):
                return pc.utf8_split_whitespace(column).cast(pa.large_list(TEXT))
            column = pc.split_pattern(column, separator)
            items, has_padding = arrays.trim_items(column.flatten()), True
        else:
            items, has_padding = column.flatten(), column.type.value_type != TEXT
        lengths = arrays.get_lengths(column)
        with table.locate_errors(np.repeat(batch.positions, lengths)):
            lines = arrays.make_lists(arrays.to_strings(items), lengths, column.is_null())
        return self._drop_padding(lines) if has_padding else self._drop_nulls(lines, lines.values)

    def _to_walks(self, table: Table, batch: Batch) -> pa.Array:
        """Returns each row as a line."""
        with table.locate_errors(batch.positions):
            steps = pa.concat_arrays(list(map(arrays.to_strings, batch.columns)))
        if table.is_untyped:
            steps = arrays.parse_float_ids(pc.if_else(pc.equal(steps, ""), None, steps))
        width = len(batch.columns)
        steps = arrays.trim_items(steps).take(np.arange(len(steps)).reshape(width, -1).T.ravel())
        return self._drop_padding(arrays.make_lists(steps, np.full(len(batch.positions), width)))

    def _drop_padding(self, lines: pa.Array) -> pa.Array:
        """Drops the negative ids, which pad short rows to the longest."""
        tokens = lines.flatten()
        has_sign = pc.starts_with(tokens, "-").fill_null(False)
        is_number = pc.match_substring_regex(tokens.filter(has_sign), r"^-\d[\d.e+]*$")
        is_padding = pc.replace_with_mask(has_sign, has_sign, is_number)
        return self._drop_nulls(lines, pc.if_else(is_padding, None, tokens))

    def _drop_nulls(self, lines: pa.Array, tokens: pa.Array) -> pa.Array:
        """Returns `tokens` in the shape of `lines`. A null becomes "", which is never a word."""
        self._skipped["missing tokens and negative ids"] += tokens.null_count
        return arrays.make_lists(tokens.fill_null(""), arrays.get_lengths(lines))


def _choose_column(table: Table, keys: list[int]) -> int:
    """Returns the one column that could hold the text or, beside a log's `keys`, the items."""
    names = table.schema.names
    candidates = [
        index
        for index, field in enumerate(table.schema)
        if index not in keys and not INDEX_NAME.fullmatch(field.name)
        if keys or arrays.is_text(field.type) or arrays.is_list(field.type)
    ]
    if len(candidates) == 1 or len(names) == 1:
        return candidates[0] if candidates else 0
    if candidates:
        hints = "" if keys else ". For a log, add --group_by; for baskets, give only --separator"
        raise UserError(
            f"several columns of {table.name} could be meant: "
            f"{listing([names[i] for i in candidates], tables.MAX_LISTED_COLUMNS)}; "
            f"name one with --column{hints}"
        )
    raise UserError(
        f"{table.name} has no column of text or tokens among "
        f"{listing(names, tables.MAX_LISTED_COLUMNS)}; for a log, give --column and --group_by; "
        "for an edge list, use `w2v walks`; if each row is a walk, give --separator"
    )


def _join_texts(table: Table, batch: Batch) -> str:
    """Returns the values of a column as one text, with a line end after each."""
    with table.locate_errors(batch.positions):
        texts = arrays.to_strings(batch.columns[0]).drop_null()
    joined = pc.binary_join(arrays.make_lists(texts, [len(texts)]), pa.scalar("\n", TEXT))
    return joined[0].as_py().replace("\ufeff", "") + "\n"


def get_last_token(chunk: str) -> str:
    """Returns what follows the last whitespace of `chunk`."""
    return "" if chunk[-1].isspace() else chunk.rsplit(maxsplit=1)[-1]


def _check_token_length(file: TextFile) -> Iterator[str]:
    """Yields the text of `file`, and raises UserError as soon as a token exceeds the limit."""
    length, size = 0, text.READ_SIZE  # of the token that the chunks so far end in
    for chunk in (c[start : start + size] for c in file.chunks for start in range(0, len(c), size)):
        added = 0 if chunk[0].isspace() else len(chunk.split(maxsplit=1)[0])
        if length + added > LONGEST_TOKEN:
            raise UserError(
                f"{file.name} has over {LONGEST_TOKEN:,} characters in a row without whitespace, "
                "which is the limit for a token; split it into words, or leave it out"
            )
        length = length + added if added == len(chunk) else len(get_last_token(chunk))
        yield chunk
