"""Decodes a file into chunks of text, in which every line ends in "\\n"."""

import dataclasses
import functools
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import IO

from w2v_jax.errors import UserError

READ_SIZE = 1 << 20
HEAD_SIZE = 1 << 16
"""The number of characters from which a file's format is detected."""
ERROR_HANDLERS = ("strict", "replace", "ignore", "backslashreplace")


@dataclasses.dataclass
class TextFile:
    """Text that is read once, and whose start can be inspected before that."""

    name: str
    chunks: Iterator[str]
    suffix: str = ""

    @functools.cached_property
    def head(self) -> str:
        """The first HEAD_SIZE characters."""
        return self.peek(0)[0]

    def peek(self, min_line_count: int) -> tuple[str, bool]:
        """Returns the start of the text, and whether that is all of it.

        The start has HEAD_SIZE characters, or more if `min_line_count` lines need them. It is then
        also within the first of `chunks`.
        """
        parts, size, line_count = [], 0, 0
        for chunk in self.chunks:
            parts.append(chunk)
            size += len(chunk)
            line_count += chunk.count("\n") if min_line_count else 0
            if size > HEAD_SIZE and line_count >= min_line_count:
                break
        text = "".join(parts)
        self.chunks = itertools.chain([text], self.chunks)
        if line_count < min_line_count:
            return text, True
        end = max(HEAD_SIZE, len(text) - len(text.split("\n", min_line_count)[-1]))
        return text[:end], size <= HEAD_SIZE

    def skip_lines(self, count: int) -> None:
        """Drops the first `count` lines."""
        if count:
            self.peek(count)
            rest = next(self.chunks).split("\n", count)[count:]
            self.chunks = itertools.chain(rest, self.chunks)


def parse_encoding(encoding: str) -> tuple[str, str]:
    """Returns the codec and the error handler of a value such as "utf-8:replace"."""
    codec, _, handler = encoding.partition(":")
    try:
        "".encode(codec)
    except LookupError:
        raise UserError(f"{codec!r} is not an encoding; try utf-8, cp1252 or utf-16") from None
    if handler and handler not in ERROR_HANDLERS:
        raise UserError(f"{handler!r} is not an error handler; try {codec}:replace")
    return codec, handler or "strict"


def decode_file(name: str, file: IO[bytes], encoding: str) -> Iterator[str]:
    """Yields the text of `file` without byte-order marks.

    Raises:
        UserError: The file has a NUL or an undecodable byte. The message names its line.
    """
    codec, handler = parse_encoding(encoding)
    # A bad byte becomes a lone surrogate, whose index gives its line.
    reader = io.TextIOWrapper(file, codec, "surrogateescape" if handler == "strict" else handler)
    remedy = "name its encoding, such as --encoding=cp1252 or --encoding=utf-16"
    line, chunk = 1, ""
    try:
        while chunk := reader.read(READ_SIZE):
            if "\0" in chunk:
                line += chunk.count("\n", 0, chunk.index("\0"))
                raise UserError(f"{name} is not {codec} text: line {line:,} has a NUL; {remedy}")
            if not chunk.isascii():
                chunk.encode()
            line += chunk.count("\n")
            yield chunk.replace("\ufeff", "")
    except UnicodeEncodeError as error:
        line += chunk.count("\n", 0, error.start)
        raise UserError(
            f"{name} is not {codec} text: line {line:,} has the byte "
            f"{ord(chunk[error.start]) & 0xFF:#04x}; {remedy}, or give --encoding={codec}:replace "
            "to read each such byte as U+FFFD"
        ) from None
    except UnicodeError as error:
        raise UserError(f"{name} is not {codec} text ({error}); {remedy}") from None


def split_at_line_ends(chunks: Iterable[str]) -> Iterator[str]:
    """Yields the same text in chunks of whole lines, adding any missing last line end."""
    pending: list[str] = []
    for chunk in chunks:
        if end := chunk.rfind("\n") + 1:
            yield "".join([*pending, chunk[:end]])
            pending = []
        pending.append(chunk[end:])
    if last_line := "".join(pending):
        yield last_line + "\n"
