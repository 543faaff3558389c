"""Cutting a corpus into stretches of text, and making samples of them.

Lines that stand close together are alike, so a sample of single lines would hide how much
one document differs from the next.
"""

import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from w2v_jax import files
from w2v_jax.data.corpus import END, Corpus

STRETCHES = 64
"""A corpus is cut into about this many, so that most documents stay whole."""
LONGEST_LINE = 1 / 16
"""As a share of the corpus. A longer line is cut."""
_BLOCK, _MOST_STRETCHES = 2**22, 2**16


def stretches(ids: np.ndarray, size: int) -> np.ndarray:
    """Each stretch's start and stop, which are line ends unless a line is very long.

    The stretches are as long as those of a corpus of `size` ids, so that corpora can be cut alike.
    """
    step, cuts = max(size // STRETCHES, len(ids) // _MOST_STRETCHES) + 1, {0, len(ids)}
    for start in range(step, len(ids), step):
        cuts.update(start + 1 + np.flatnonzero(ids[start : start + step] == END)[:1])
    spans = itertools.pairwise(sorted(cuts))
    starts = [range(a, b, step) if b - a > size * LONGEST_LINE else [a] for a, b in spans]
    return np.array(list(itertools.pairwise([*itertools.chain(*starts), len(ids)])))


def blocks(ids: np.ndarray, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """The text of the chosen stretches, a bounded amount at a time."""
    for start, stop in chosen:
        for at in range(start, stop, _BLOCK):
            yield ids[at : min(at + _BLOCK, stop)]


@contextlib.contextmanager
def gathered(text: Iterable[np.ndarray], words: pa.Array, source: Corpus) -> Iterator[Corpus]:
    """Blocks of ids as a corpus in a temporary file. It keeps how `source` was split."""
    counts = np.zeros(len(words) + 1, np.int64)  # END is -1, so the line ends come last
    digest = hashlib.sha256(repr(words.to_pylist()).encode())
    with files.scratch() as file:
        for ids in text:
            np.add.at(counts, ids, 1)
            digest.update(data := ids.astype(np.int32).tobytes())
            file.write(data)
        file.flush()
        ids = np.memmap(file, np.int32, "r")
        lines, fingerprint = int(counts[-1]), digest.hexdigest()
        yield dataclasses.replace(
            source, words=words, counts=counts[:-1], ids=ids, fingerprint=fingerprint, lines=lines
        )
