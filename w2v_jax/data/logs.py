"""A log of events as lines: the items of each user, session or order, in the order of time."""

import bisect
import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.errors import UserError
from w2v_jax.io import arrays
from w2v_jax.io.spec import NULL_MARKER
from w2v_jax.io.tables import Batch, Positions, Table, locate_batch_errors

TIME_TYPES = (pa.int64(), pa.float64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC"))
ISO_REWRITES = (
    (r"^(\d\d?:)", r"1970-01-01 \1"),  # a time of day
    (r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", r"\1-\2-\3"),
    (r"([- T])(\d)\b", r"\10\2"),  # zero padding
    (r" UTC$", "Z"),
)
"""From the spellings of a time that start with the year to ISO 8601."""


class EventLog:
    """Holds its rows in memory, since the last of them may belong to the first line."""

    def __init__(self) -> None:
        self._origins: list[tuple[Table, Positions]] = []
        self._items: list[pa.Array] = []
        self._groups: list[pa.Array] = []
        self._times: list[pa.Table] = []
        self._has_lists = False
        self._line_lengths = np.zeros(0, np.int64)

    def add(self, table: Table, batch: Batch) -> None:
        """Adds rows of an item or a list of items, a group, and perhaps a time."""
        columns, positions = batch
        if arrays.is_list(columns[0].type):  # each item becomes a row
            self._has_lists, rows = True, pc.list_parent_indices(columns[0])
            columns = [columns[0].flatten(), *(column.take(rows) for column in columns[1:])]
            positions = np.take(positions, rows)
        items, groups, *times = columns
        with table.locate_errors(positions):
            self._items.append(arrays.to_ids(items))
            self._groups.append(arrays.to_ids(groups, any_type=True))
            self._times += [pa.table({"time": _parse_times(column)}) for column in times]
        self._origins.append((table, positions))

    def sort(self) -> int:
        """Orders the rows by group and time, and returns the number that lack a value.

        Groups are in order of first appearance, and rows with equal times keep their order.
        """
        if not self._origins:
            return 0
        is_untyped = any(table.is_untyped for table, _ in self._origins)
        with locate_batch_errors(self._origins):
            items, self._tokens = arrays.encode_ids(self._items, is_untyped)
            groups, _ = arrays.encode_ids(self._groups, is_untyped, drop_markers=True)
        self._items, self._groups = [], []
        keys: dict[str, Any] = {"group": groups}
        is_complete = (groups >= 0) & (self._has_lists | (items >= 0))
        try:
            if self._times:
                keys["time"] = pa.concat_tables(self._times, promote_options="permissive")["time"]
                is_complete &= ~np.asarray(keys["time"].is_null(nan_is_null=True))
            is_kept = is_complete & (items >= 0)
            table = pa.table(keys | {"item": items})
            if not is_kept.all():  # a group first appears in its first complete row
                table = table.filter(is_kept)
                groups = table["group"].dictionary_encode().combine_chunks().indices.to_numpy()
                table = table.set_column(0, "group", [groups])
            order = pc.sort_indices(table, [(name, "ascending") for name in keys])
        except pa.ArrowException as error:
            raise UserError(
                f"cannot sort the log ({error}); give the column of --order_by one simple type"
            ) from None
        self._sorted_items, self._line_lengths = table["item"].take(order), np.bincount(groups)
        return int((~is_complete).sum())

    def iter_lines(self, row_count: int) -> Iterator[pa.Array]:
        """Yields the sorted log's lines as lists of tokens, from about `row_count` rows at once."""
        offsets, first = np.append(0, self._line_lengths.cumsum()), 0
        while first < len(self._line_lengths):
            last = min(int(offsets.searchsorted(offsets[first] + row_count)), len(offsets) - 1)
            items = self._sorted_items[offsets[first] : offsets[last]].combine_chunks()
            yield arrays.make_lists(self._tokens.take(items), self._line_lengths[first:last])
            first = last


def _parse_times(times: pa.Array) -> pa.Array:
    """Returns text as the numbers or timestamps that it spells, since "10" sorts before "9"."""
    if times.type != arrays.TEXT:
        return getattr(times, "storage", times)  # such as the ordinals of pandas' periods
    if (parsed := _cast_times(times)) is not None:
        return parsed
    strings = arrays.trim_items(times)
    strings = pc.if_else(arrays.match_regex(strings, f"^$|{NULL_MARKER.pattern}"), None, strings)
    if strings.null_count == len(strings):
        return pa.nulls(len(strings))
    if (parsed := _cast_times(strings)) is not None:
        return parsed
    for pattern, replacement in ISO_REWRITES:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    if (parsed := _cast_times(strings)) is not None:
        return parsed
    count = bisect.bisect(
        range(len(strings)), False, key=lambda n: not _cast_times(strings[: n + 1])
    )
    raise arrays.InvalidValueError(
        f"cannot order by {times[count].as_py()!r:.40}; write the whole column of --order_by as "
        "numbers, or as dates like 2024-01-31 or 2024-01-31 17:05:00",
        count,
    )


def _cast_times(strings: pa.Array) -> pa.Array | None:
    for data_type in TIME_TYPES:
        with contextlib.suppress(pa.ArrowInvalid):
            strings[:1].cast(data_type)  # fails sooner than the whole column
            return strings.cast(data_type)
    return None
