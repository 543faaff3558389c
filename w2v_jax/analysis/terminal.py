"""Words and columns as a terminal can show them."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence


def aligned(rows: Iterable[Sequence[str]], right: bool = False) -> Iterator[str]:
    """Rows as lines of columns; with `right`, all columns but the first are flush right."""
    columns: list[list[str]] = []
    for cells in zip(*(map(printable, row) for row in rows), strict=True):
        width = max(map(_width, cells))
        pad = str.rjust if right and columns else str.ljust
        columns.append([pad(cell, width + len(cell) - _width(cell)) for cell in cells])
    return ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def printable(text: str) -> str:
    """Text whose control characters cannot drive a terminal."""
    return text if text.isprintable() else repr(text)


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)
