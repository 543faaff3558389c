"""Writes CSV and TSV, in which no word is a formula. `tables` reads them."""

import logging
import re
from collections.abc import Sequence
from typing import IO

import numpy as np

from w2v_jax.vectors import text

EXPORT_HEADER = re.compile(r'(word|"word")([,\t])0(\2\d+)*\n')
# Text that a spreadsheet would evaluate, which is written after an apostrophe. Negative numbers
# are exempt. Apostrophes before such text match too, so that escaping is reversible.
FORMULA = re.compile(r"""[\s'"]*(?!-[0-9]+(\.[0-9]+)?\Z)[-+=@＋－＝＠].""", re.DOTALL)
# A header that starts with this marks a file escaped by FORMULA. Other files, such as those of
# release 0.3.0, use NARROW_FORMULA: there the key '+a includes its apostrophe.
ESCAPED_HEADER = '"word"'
NARROW_FORMULA = re.compile(r"'*(=.|[-+@].*[^\w.-])")


def unescape_formulas(keys: list[str], header: str) -> list[str]:
    """Removes the apostrophes that `write` added to the `keys` of a file with this `header`."""
    pattern = FORMULA if header.startswith(ESCAPED_HEADER) else NARROW_FORMULA
    return [key[1:] if key.startswith("'") and pattern.match(key) else key for key in keys]


def escape_formula(cell: str) -> str:
    """Prefixes `cell` with an apostrophe if a spreadsheet would evaluate it."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def escape_words(words: Sequence[str]) -> list[str]:
    """Applies `escape_formula` to each of `words`, and logs a warning if that changes any."""
    if formulas := list(filter(FORMULA.match, words)):
        logging.getLogger(__name__).warning(
            "prefixed ' to %d words, such as %.40r, that a spreadsheet would evaluate as formulas",
            *(len(formulas), formulas[0]),
        )
    return list(map(escape_formula, words))


def write(file: IO[bytes], words: Sequence[str], matrix: np.ndarray, delimiter: str) -> None:
    escaped_words = escape_words(words)
    key_column = "word" if escaped_words == list(words) else ESCAPED_HEADER
    header = delimiter.join([key_column, *map(str, range(matrix.shape[1]))])
    # In CSV a semicolon is quoted too, since some spreadsheets try it as a delimiter.
    needs_quotes = re.compile('[",;]' if delimiter == "," else '"').search
    keys = ['"{}"'.format(w.replace('"', '""')) if needs_quotes(w) else w for w in escaped_words]
    file.write(f"{header}\n".encode())
    text.write(file, keys, matrix, delimiter)
