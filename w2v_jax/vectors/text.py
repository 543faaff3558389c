"""Rows of a word and its values in decimal: word2vec text, GloVe and fastText's .vec."""

import re
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_jax.cgroups import CORES
from w2v_jax.errors import UserError
from w2v_jax.kinds import NUMBER
from w2v_jax.vectors.blocks import in_threads, slices

BLOCK_BYTES = 1 << 21
THREADS = min(CORES, 16)
SAMPLED_KEYS = 100
DECIMAL = re.compile(rb"[-+]?(\d*\.\d+(e[-+]?\d+)?|\d+e[-+]\d+)", re.IGNORECASE)
VERSION = re.compile(rb"\d+\.\d\d?")  # a number that may end a key, as in "Web 2.0"
TABLE_LINE = re.compile(
    rb'(?i)("?(word|token|id)"?)?\t(0(\t1|$)|1\t2\t)|word (0 1 2|1 2 3)\b|".+"\t'
)
"""A numbered header, or a quoted key in TSV. GloVe has neither."""

Line = tuple[int, bytes]  # its number in the file, and its text


def read(
    head: bytes, file: IO[bytes], first_line: int, dim: int, limit: int | None
) -> tuple[list[bytes], bytearray, list[int]]:
    """The keys, float32 values and line numbers of the rows in `head` and the rest of `file`."""
    keys, values, numbers = [], bytearray(), []
    blocks = _blocks(head, file, first_line, limit)
    parsed = in_threads(lambda lines: (lines, _parse(lines, dim)), blocks, THREADS)
    for lines, (words, floats) in parsed:
        keys += words
        values += floats.data
        numbers += [number for number, _ in lines]
    has_header = first_line > 1
    if not has_header and only_numbers(keys):
        raise UserError("its rows are numbers without words; put each row's word first")
    _check_versions(keys, np.frombuffer(values, np.float32).reshape(-1, dim), numbers)
    if len(keys) > 1 and all(re.search(rb"\s[-+]?[\d.]+\Z", key) for key in keys):
        raise UserError(f"every row has more values than the header's {dim}; correct the header")
    return keys, values, numbers


def _check_versions(keys: list[bytes], matrix: np.ndarray, numbers: list[int]) -> None:
    """Tells a key such as "Web 2.0" from a row with a value too many.

    It is a key if other keys hold spaces too, or if the row's values have more decimals.
    """
    endings = {row: parts[-1] for row, key in enumerate(keys) if len(parts := key.split()) > 1}
    if any(not NUMBER.fullmatch(ending) for ending in endings.values()):
        return
    for row, ending in endings.items():
        if VERSION.fullmatch(ending) and np.allclose(matrix[row], matrix[row].round(2)):
            dim = matrix.shape[1]
            raise _miscounted(numbers[row], dim + len(keys[row].split()) - 1, dim)


def is_glove(head: bytes) -> bool:
    """Returns whether the first lines have no header, and are mostly a bare key and its values."""
    lines = list(filter(bytes.strip, head.splitlines()[:100]))
    rows = list(map(bytes.split, lines))
    is_vector = [len(row) > 1 and bool(NUMBER.fullmatch(row[-1])) for row in rows]
    if not rows or not all(is_vector[:2]) or 2 * sum(is_vector) < len(rows):
        return False
    if any(map(TABLE_LINE.match, lines)) or re.search(rb"\d[,;|] ", lines[0][-40:]):
        return False
    # R quotes every key, and some tools write key:value value.
    return not all(re.fullmatch(rb'".+"|.+:-?\d*\.\d+(e.\d+)?', row[0]) for row in rows)


def only_numbers(keys: Sequence[str | bytes]) -> bool:
    """Whether a file without a header that began with these keys would be a bare matrix."""
    first = [key.encode() if isinstance(key, str) else key for key in keys[:SAMPLED_KEYS]]
    return 2 * sum(bool(DECIMAL.fullmatch(key)) for key in first) > len(first)


def _blocks(head: bytes, file: IO[bytes], number: int, limit: int | None) -> Iterator[list[Line]]:
    """The first `limit` lines that are not blank, a block at a time."""
    while limit != 0 and (block := head + file.read(BLOCK_BYTES) + file.readline()):
        texts = block.split(b"\n")
        lines = [(n, row) for n, text in enumerate(texts, number) if (row := text.rstrip())][:limit]
        if lines:
            yield lines
        head, number = b"", number + len(texts) - 1
        limit = None if limit is None else limit - len(lines)


def _parse(lines: list[Line], dim: int) -> tuple[list[bytes], np.ndarray]:
    """Takes `dim` values from the end of each line. What is left is the key, spaces and all."""
    texts = pa.array([text for _, text in lines], pa.binary()).view(pa.string())
    fields = pc.ascii_split_whitespace(texts, max_splits=dim, reverse=True).flatten()
    if len(fields) != len(lines) * (dim + 1):
        raise _fault(lines, dim)
    is_key = np.zeros(len(fields), bool)
    is_key[:: dim + 1] = True
    starts = zip(fields.filter(is_key).view(pa.binary()).to_pylist(), lines, strict=True)
    # A key may itself be white space. It is then all that precedes the gap before the values.
    keys = [key.lstrip() or text.removesuffix(text.lstrip())[:-1] for key, (_, text) in starts]
    if any(map(_ends_in_value, keys)):
        raise _fault(lines, dim)
    try:
        return keys, fields.filter(~is_key).cast(pa.float32()).to_numpy()
    except (pa.ArrowInvalid, UnicodeDecodeError):
        raise _fault(lines, dim) from None


def _ends_in_value(key: bytes) -> bool:
    parts = key.split()
    return (
        len(parts) > 1 and bool(DECIMAL.fullmatch(parts[-1])) and not VERSION.fullmatch(parts[-1])
    )


def _fault(lines: list[Line], dim: int) -> UserError:
    """Finds what is wrong with a block that did not parse."""
    for number, text in lines:
        key, *values = text.rsplit(None, dim)
        blank_key = text[:1].isspace() and len(values) == dim - 1 and NUMBER.fullmatch(key)
        if (len(values) < dim and not blank_key) or _ends_in_value(key):
            return _miscounted(number, len(text.split()) - 1, dim)
        for value in values:
            if not NUMBER.fullmatch(value):
                return UserError(
                    f"line {number} has {value[:40].decode(errors='replace')!r} among its last "
                    f"{dim} fields; each must be a number, written like -0.25"
                )
    return UserError(f"lines {lines[0][0]} to {lines[-1][0]} hold a bad number; mend it")


def _miscounted(line: int, values: int, dim: int) -> UserError:
    return UserError(
        f"line {line} has {values} values where {dim} are expected; "
        "mend that line or the header, or copy the file again if it was cut short"
    )


def write(file: IO[bytes], words: Sequence[str] | None, matrix: np.ndarray, gap: str = " ") -> None:
    """Writes each value with the fewest digits that read back as the same float32."""
    dim = matrix.shape[1]
    size = 1 + BLOCK_BYTES // (12 * dim)  # a value takes about 12 characters

    def rows(block: slice) -> pa.Buffer:
        values = pa.array(matrix[block].ravel()).cast(pa.string())
        offsets = np.arange(0, len(values) + 1, dim, dtype=np.int32)
        lines = pc.binary_join(pa.ListArray.from_arrays(offsets, values), gap)
        if words is not None:
            lines = pc.binary_join_element_wise(pa.array(words[block]), lines, gap)
        return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()

    for text in in_threads(rows, slices(len(matrix), size), THREADS):
        file.write(text)
        file.write(b"\n")
