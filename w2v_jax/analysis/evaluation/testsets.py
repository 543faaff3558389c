"""What the tests share: reading their files, and finding their words."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from w2v_jax.data.tokenizer import compose, normalize
from w2v_jax.errors import UserError
from w2v_jax.io import compression
from w2v_jax.io.dialects import DELIMITERS
from w2v_jax.io.text import TextFile, decode_file
from w2v_jax.vectors import suggestions
from w2v_jax.vectors.vectors import Vectors

FOLDER = Path(__file__).parent / "bundled"
CASE_SAMPLE = 10_000
TEST_DELIMITERS = (*DELIMITERS, " ")
COMMENT = re.compile(r'(?m)^[ \t]*"?#.*')
File = str | os.PathLike[str]


def read_text(path: File) -> str:
    """Returns the text of a UTF-8 file."""
    try:
        with compression.open_decompressed(Path(path).expanduser()) as file:
            return "".join(decode_file(str(path), file, "utf-8"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check the path") from None
    except UserError as error:  # a test has no --encoding flag
        raise UserError(re.sub("name its encoding.*", "save it as UTF-8", str(error))) from None


def open_test_file(path: File) -> TextFile:
    """Returns a test's text, with its comment lines left empty."""
    return TextFile(str(path), iter([COMMENT.sub("", read_text(path))]))


def find(vectors: Vectors, words: Sequence[str], limit: int | None = None) -> np.ndarray:
    """For each word, the first of the top `limit` rows that spells it in any case, or −1."""
    candidates = vectors.words[:limit]
    first = {_caseless(candidates[row]): row for row in reversed(range(len(candidates)))}
    asked = list(map(_caseless, words))
    for key, word in dict(zip(asked, words, strict=True)).items():
        if key not in first:
            first[key] = first.get(_caseless(normalize(word, vectors.tokenizer)), -1)
    return np.array([first[key] for key in asked], np.intp)


def _caseless(word: str) -> str:
    return compose(word.upper())


def lookup(vectors: Vectors, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each word's vector, and its row. Without a row, it has that of its n-grams, or zero."""
    rows = find(vectors, words)
    points = vectors.take(rows.clip(0).tolist()).matrix.copy()
    points[rows < 0] = 0
    if vectors.ngrams:
        # A model without capitals has trained only the n-grams of lower case.
        cased = any(word != word.lower() for word in vectors.words[:CASE_SAMPLE])
        unseen = (w if cased else w.lower() for w in itertools.compress(words, rows < 0))
        points[rows < 0] = vectors.ngrams.vectors([normalize(w, vectors.tokenizer) for w in unseen])
    return points, rows


def why_uncovered(vectors: Vectors, words: Sequence[str], limit: int | None = None) -> str:
    """Why too few of a test's items have all their words among the top `limit`."""
    words = list(dict.fromkeys(words))
    rows = find(vectors, words)
    if limit is not None and (beyond := np.count_nonzero(rows >= limit)):
        return (
            f"{beyond:,} of the test's {len(words):,} words lie past the model's first {limit:,}; "
            "give --restrict_vocab=0"
        )
    missing = [word for word, row in zip(words, rows, strict=True) if row < 0]
    lack = f"the model lacks {len(missing):,} of the test's {len(words):,} words"
    wanted = {word.upper(): word for word in missing}
    marked = {
        wanted[bare.upper()]: key
        for key in reversed(vectors.words)
        if (bare := suggestions.bare(key)).upper() in wanted
    }
    if len(marked) > len(words) - len(missing):
        word = next(word for word in missing if word in marked)
        return f"{lack}, and has {word!r} as {marked[word]!r}; spell the test's words that way"
    theirs, ours = (", ".join(map(repr, some[:3])) for some in (missing, vectors.words))
    remedy = "give --uncovered to use its n-grams" if vectors.ngrams else "give a test in its words"
    return f"{lack}, such as {theirs}, and its own begin {ours}; {remedy}"
