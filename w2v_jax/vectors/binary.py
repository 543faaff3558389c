"""Rows of word2vec binary: a word, a space, little-endian float32 values, and maybe a newline."""

import re
from collections.abc import Sequence
from typing import IO

import numpy as np

from w2v_jax.errors import UserError
from w2v_jax.vectors.blocks import slices

BLOCK_BYTES = 1 << 20
LONGEST_KEY = 1 << 24
LONGEST_SPACED = 1 << 10  # the most bytes that a key may have after its first space
SAMPLED_ROWS, SAMPLED_BYTES = 8, 1 << 10

# Values that begin like this, as about one row in thirty does, may be more of a key with spaces.
MORE_KEY = re.compile(rb"[^\0-\x08\n-\x1f]{0,%d} " % LONGEST_SPACED)
NEXT_KEY = re.compile(rb"\s*\Z|[\r\n]*([^\0-\x08\n-\x20]+) ")
USUAL_EXPONENTS = np.array([-12, 6])  # how far a value's power of two may lie from the mean one
UNLIKELY = 16  # values that stray beyond that by this many powers of two in all are misread


def read(
    head: bytes, file: IO[bytes], dim: int, limit: int | None
) -> tuple[list[bytes], bytearray]:
    """The keys and float32 values of the rows in `head` and the rest of `file`.

    A key may hold spaces, and so may the bytes of its values. Where rows end in a newline, that
    tells which space ends the key. Where they do not, `_likeliest` guesses.
    """
    keys: list[bytes] = []
    doubts: list[int] = []  # the numbers of the rows where the guess was close
    values, size, block = bytearray(), 4 * dim, head
    row = re.compile(rb"(?s)[^\n]*? (?:.{%d}){4}\r?\n" % dim)
    block += file.read(SAMPLED_ROWS * (size + LONGEST_SPACED) if size < LONGEST_KEY else 0)
    has_newlines = _follows(row, block, 0, SAMPLED_ROWS)
    while True:
        more = file.read(max(BLOCK_BYTES, len(block)))
        block += more
        # A row is judged by the next one, so the last rows of a block wait for more bytes.
        ahead = size + 2 * LONGEST_SPACED if more else 0
        start, view, last = 0, memoryview(block), len(block) - size - ahead
        while len(keys) != limit and 0 <= (space := block.find(b" ", start)) < last:
            if run := MORE_KEY.match(block, space + 1, len(block) - size):
                spaces = [at for at in range(space, run.end()) if block[at] == ord(" ")]
                if has_newlines:
                    space = next((at for at in spaces if _ends(row, block, at + 1 + size)), space)
                else:
                    space, in_doubt = _likeliest(block, spaces, dim, values[-SAMPLED_BYTES:])
                    doubts += [len(keys) + 1] * in_doubt
            keys.append(block[start:space].lstrip(b"\r\n"))
            start = space + 1 + size
            values += view[space + 1 : start]
        block = block[start:]
        if len(keys) == limit or not more or len(block) > LONGEST_KEY + size + ahead:
            break
    for number in (number for number, key in enumerate(keys) if key.find(b"\n") >= 0):
        raise UserError(
            f"row {number:,} runs into the next, so it does not have the header's {dim} values; "
            "correct the header, or save the vectors as text"
        )
    if len(keys) != limit and block.strip():
        raise UserError(
            f"it ends inside row {len(keys) + 1:,}, so it is cut short or its rows do not have the "
            f"header's {dim} values; copy it again, or correct the header"
        )
    if doubts and any(b" " in key for key in keys):
        raise UserError(
            f"the word of row {doubts[0]:,} may or may not hold a space, and with no newline "
            "after a row its values do not tell; save the vectors as text"
        )
    return keys, values


def _follows(row: re.Pattern[bytes], block: bytes, start: int, count: int) -> bool:
    """Whether `count` rows that end in a newline begin at `start`, or fewer that end the block."""
    for _ in range(count):
        if match := row.match(block, start):
            start = match.end()
        else:
            return not block[start:].strip()
    return True


def _ends(row: re.Pattern[bytes], block: bytes, end: int) -> bool:
    """Whether a row ends here, in a file whose rows end in a newline."""
    end += block.startswith(b"\r", end)
    return block[end : end + 1] in b"\n" and _follows(row, block, end + 1, 1)


def _likeliest(block: bytes, spaces: list[int], dim: int, before: bytearray) -> tuple[int, bool]:
    """The space that ends a key where no newline marks the row's end, and whether another may.

    Letters read as float32, and floats read out of step, are mostly far larger or smaller than
    the values `before`, and they leave the next key with bytes that are not text.
    """
    seen = _exponents(np.frombuffer(before, "<u4"))
    usual = (int(seen.mean()) if len(seen) else 0) + USUAL_EXPONENTS
    costs = {}
    for space in spaces:
        exponents = _exponents(np.frombuffer(block, "<u4", dim, space + 1))
        after = NEXT_KEY.match(block, space + 1 + 4 * dim)
        garbled = not (after and _is_text(after[1] or b""))
        costs[space] = np.abs(exponents - exponents.clip(*usual)).sum() + 2 * UNLIKELY * garbled
    best = min(spaces, key=costs.__getitem__)
    if costs[best] + UNLIKELY >= costs[spaces[0]]:
        best = spaces[0]
    rivals = (block[min(best, s) : max(best, s)] for s in spaces if costs[s] <= costs[best])
    return best, any(_is_text(more) and any(map(str.isalnum, more.decode())) for more in rivals)


def _exponents(bits: np.ndarray) -> np.ndarray:
    """The powers of two of those float32 values that are not zero."""
    return (bits[bits << 1 > 0] >> 23 & 0xFF).astype(int) - 127


def _is_text(key: bytes) -> bool:
    return key.decode(errors="ignore").encode() == key


def write(file: IO[bytes], words: Sequence[str], matrix: np.ndarray) -> None:
    size = 1 + BLOCK_BYTES // (4 * matrix.shape[1])
    for block in slices(len(words), size):
        rows = zip(words[block], np.ascontiguousarray(matrix[block], "<f4"), strict=True)
        file.write(b"".join([b"%b %b\n" % (word.encode(), row.data) for word, row in rows]))
