"""Converts Python values to Arrow arrays, and Arrow arrays to tokens and numbers."""

import contextlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.errors import UserError
from w2v_jax.io.spec import NULL_MARKER, NUMBER
from w2v_jax.io.tokens import is_exact_integer, is_null, to_token

TEXT = pa.large_string()
CONVERSION_ERRORS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)
FLOAT_ID = r"^-?\d+(\.0+|(\.\d+)?e\+\d\d)$"  # as pandas, R and numpy write an integer
ROUNDED_ID = r"^\d([.,]\d{1,10})?[eE]\+(1[1-9]|[2-9]\d)$"  # as Excel writes 12 digits or more


class InvalidValueError(UserError):
    """A value that cannot be converted, with its `index` in the array."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


def require_all(is_valid: Any, values: pa.Array, problem: str) -> None:
    """Raises InvalidValueError for the first of `values` that is not valid."""
    if len(invalid := np.flatnonzero(~np.asarray(is_valid))):
        index = int(invalid[0])
        raise InvalidValueError(f"{values[index].as_py()!r:.40} {problem}", index)


@contextlib.contextmanager
def locate_errors(get_location: Callable[[int], str]) -> Iterator[None]:
    """Prefixes the message of an InvalidValueError with the location of its index."""
    try:
        yield
    except InvalidValueError as error:
        raise UserError(f"{get_location(error.index)}: {error}") from None


def match_regex(strings: pa.Array, pattern: str | re.Pattern[str]) -> np.ndarray:
    """Returns which of `strings` contain the RE2 `pattern`."""
    matches = pc.match_substring_regex(strings, getattr(pattern, "pattern", pattern))
    return matches.fill_null(False).to_numpy(zero_copy_only=False)


def list_tokens(row: Any) -> Iterable[Any]:
    """Returns the values of one line of a corpus."""
    if hasattr(row, "tolist"):
        row = row.tolist()
    if not _is_collection(row):
        raise UserError(
            f"each item of a corpus must be a list of tokens, but one is {row!r:.40}; "
            "pass line.split() for a line of text, Path(name) for a file, and texts or records "
            "as a pandas Series or a table"
        )
    # A set's own order changes from one process to the next.
    return sorted(row, key=str) if isinstance(row, set | frozenset) else row


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def to_token_array(values: list[Any]) -> pa.Array:
    """Returns `values` as integers if all are, and otherwise as text. A null is an error."""
    with contextlib.suppress(*CONVERSION_ERRORS):
        array = pa.array(values)
        if not array.null_count and (array.type == pa.string() or pa.types.is_integer(array.type)):
            return array
    for value in filter(is_null, values):
        raise UserError(f"the token {value!r} is neither text nor an integer; drop it")
    return _to_text_array(values)


def to_array(values: Iterable[Any]) -> pa.Array:
    """Returns a column of Python values, as text if their types are mixed."""
    values = [list(list_tokens(value)) if _is_collection(value) else value for value in values]
    with contextlib.suppress(*CONVERSION_ERRORS):
        return pa.array(values, from_pandas=True)
    if any(isinstance(value, list) for value in values):
        rows = [None if is_null(row) else list(map(to_token, list_tokens(row))) for row in values]
        return pa.array(rows, pa.large_list(TEXT))
    return _to_text_array(str(v) if isinstance(v, float) and v % 1 > 0 else v for v in values)


def _to_text_array(values: Iterable[Any]) -> pa.Array:
    try:
        return pa.array(list(map(to_token, values)), TEXT)
    except UnicodeEncodeError as error:
        raise UserError(f"{error.object!r:.40} is neither text nor an integer; decode it") from None


def is_list(data_type: pa.DataType) -> bool:
    """Returns whether `data_type` is any of Arrow's list types."""
    return bool(re.match(r"(large_|fixed_size_)?list(_view)?<", str(data_type)))


def is_text(data_type: pa.DataType) -> bool:
    """Returns whether `data_type` holds strings or bytes, perhaps dictionary-encoded."""
    if pa.types.is_dictionary(data_type):
        return is_text(data_type.value_type)
    return bool(re.fullmatch(r"(large_)?(string|binary)(_view)?", str(data_type)))


def is_number(data_type: pa.DataType) -> bool:
    """Returns whether `data_type` holds integers, floats or decimals."""
    checks = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(check(data_type) for check in checks)


def normalize_type(array: pa.Array) -> pa.Array:
    """Returns `array` without dictionary encoding, and with one type for strings and for lists."""
    if pa.types.is_dictionary(array.type):
        return normalize_type(array.dictionary).take(array.indices)
    if is_list(array.type):
        return make_lists(normalize_type(array.flatten()), get_lengths(array), array.is_null())
    is_string = array.type in (pa.string(), pa.string_view(), pa.null())
    return array.cast(TEXT) if is_string else array


def to_strings(array: pa.Array, any_type: bool = False) -> pa.Array:
    """Applies `to_token` to a column. With `any_type`, other values get some distinct string."""
    array = normalize_type(array)
    if pa.types.is_floating(array.type):
        values = array.to_numpy(zero_copy_only=False)
        is_missing, is_integer = np.isnan(values), is_exact_integer(values)
        if any_type:
            integers = to_strings(pc.if_else(is_integer, array, None))
            return pc.if_else(is_integer | is_missing, integers, array.cast(TEXT))
        require_all(is_integer | is_missing, array, "is not an exact integer; use integers or text")
        array = pa.array(np.nan_to_num(values).astype(np.int64), mask=is_missing)
    is_whole_decimal = pa.types.is_decimal(array.type) and not array.type.scale
    if any_type or is_whole_decimal or is_text(array.type) or pa.types.is_integer(array.type):
        with contextlib.suppress(*CONVERSION_ERRORS):
            if array.type != pa.uuid():
                return array.cast(TEXT)
    if any_type or array.type == pa.uuid():
        return pa.array([v if v is None else str(v) for v in array.to_pylist()], TEXT)
    raise InvalidValueError(f"a column of type {array.type} must hold text or integers; convert it")


def to_ids(array: pa.Array, any_type: bool = False) -> pa.Array:
    """Returns `to_strings(array)`, but leaves integers, which are faster to group, as they are."""
    return array if pa.types.is_integer(array.type) else to_strings(array, any_type)


def trim_items(items: pa.Array) -> pa.Array:
    """Strips the whitespace around each item, and replaces no-break spaces within it."""
    return pc.replace_substring(pc.utf8_trim_whitespace(items), "\xa0", " ")


def compose_strings(strings: pa.Array) -> pa.Array:
    """Returns `strings` in the Unicode normal form NFC."""
    is_other = pc.invert(pc.string_is_ascii(strings))
    old = strings.filter(is_other)
    blocks = (old[start : start + 2**16].to_pylist() for start in range(0, len(old), 2**16))
    new = pa.array((unicodedata.normalize("NFC", s) for block in blocks for s in block), old.type)
    return strings if new.equals(old) else pc.replace_with_mask(strings, is_other, new)


def parse_float_ids(strings: pa.Array) -> pa.Array:
    """Rewrites ids such as 7.0 as 7, if all of `strings` are integers."""
    is_float = match_regex(strings, FLOAT_ID)
    if not is_float.any() or not (is_float | match_regex(strings.fill_null("0"), r"^-?\d+$")).all():
        return strings
    values = strings.filter(is_float).cast(pa.float64()).to_numpy()
    if not is_exact_integer(values).all():
        return strings
    return pc.replace_with_mask(strings, pa.array(is_float), pa.array(np.int64(values)).cast(TEXT))


def encode_ids(
    chunks: list[pa.Array], is_untyped: bool, drop_markers: bool = False
) -> tuple[np.ndarray, pa.Array]:
    """Converts the chunks of a whole column of items, groups or nodes to distinct tokens.

    Args:
        chunks: The column, from `to_ids`.
        is_untyped: Whether they come from delimited text, which writes a null as a marker like NA.
        drop_markers: Whether a marker is a null among words too, and not only among numbers.

    Returns:
        The index of each value's token, or −1 for a null; and the tokens, trimmed and in NFC, in
        order of first appearance.

    Raises:
        InvalidValueError: A spreadsheet has rounded an id, or a value spans lines.
    """
    if len({chunk.type for chunk in chunks}) > 1:
        chunks = [chunk.cast(TEXT) for chunk in chunks]
    encoded = pa.chunked_array(chunks).dictionary_encode().combine_chunks()
    indices = encoded.indices.fill_null(-1).to_numpy()
    tokens = compose_strings(trim_items(encoded.dictionary.cast(TEXT)))
    is_missing = match_regex(tokens, "^$")
    if is_untyped:
        for pattern, problem in (
            (ROUNDED_ID, "is an id rounded to scientific notation; export the column as text"),
            ("\n", "spans lines; check its quotes"),
        ):
            if (is_invalid := match_regex(tokens, pattern)).any():
                require_all(~np.append(is_invalid, False)[indices], encoded, problem)
        is_marker = match_regex(tokens, NULL_MARKER)
        if drop_markers or (is_missing | is_marker | match_regex(tokens, r"^-?\d[\d.e+]*$")).all():
            is_missing = is_missing | is_marker
    merged = parse_float_ids(pc.if_else(is_missing, None, tokens)).dictionary_encode()
    return np.append(merged.indices.fill_null(-1), np.int32(-1))[indices], merged.dictionary


def to_floats(array: pa.Array, data_type: pa.DataType) -> np.ndarray:
    """Returns numbers, or text that holds numbers with a decimal point or comma. Null is NaN."""
    with contextlib.suppress(pa.ArrowInvalid):
        return array.cast(data_type, safe=False).to_numpy(zero_copy_only=False)
    strings = pc.replace_substring(array, ",", ".")
    is_valid = match_regex(strings, f"^(?:{NUMBER.pattern})$") | np.asarray(array.is_null())
    require_all(is_valid, array, "is not a number like -0.25")
    return strings.cast(data_type).to_numpy(zero_copy_only=False)


def make_lists(values: pa.Array, lengths: Any, is_null: pa.Array | None = None) -> pa.Array:
    """Returns `values` split into consecutive lists of these `lengths`."""
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
    return pa.LargeListArray.from_arrays(offsets, values, mask=is_null)


def get_lengths(lists: pa.Array) -> np.ndarray:
    """Returns the length of each list, or 0 for a null."""
    return pc.list_value_length(lists).fill_null(0).to_numpy()
