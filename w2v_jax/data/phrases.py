"""Joins collocations such as new_york, by the score of the C tool's word2phrase:

    score(a, b) = (count(a b) − min_count) / (count(a) · count(b)) · tokens

Mikolov et al. 2013, "Distributed Representations of Words and Phrases and their
Compositionality", equation 6. A pair of ids is held as one integer key, a << 32 | b.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from w2v_jax import destinations, files
from w2v_jax.data import sources
from w2v_jax.data.corpus import END, Corpus, read
from w2v_jax.data.merging import layout
from w2v_jax.errors import UserError
from w2v_jax.io.compression import open_output
from w2v_jax.io.sources import find_files

MIN_COUNT, THRESHOLD = 5, 100.0
CHUNK = 1 << 21  # tokens read at a time
BUCKET = 1 << 25  # pairs counted at a time


def phrases(
    source: sources.Source | Corpus,
    out: sources.Name,
    *,
    min_count: int = MIN_COUNT,
    threshold: float = THRESHOLD,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, float]:
    """Writes the corpus to `out` with pairs that score above `threshold` joined by "_".

    Returns those pairs with their scores, best first. Run it again on `out` for longer phrases.
    Plain text has no signature, so a non-empty `out` is replaced only with `overwrite`.
    The `options` are those of `InputOptions`.
    """
    if min_count < 0 or not 0 <= threshold < math.inf:
        raise UserError("--min_count and --threshold must be numbers of 0 or more")
    names, source = ([], source) if isinstance(source, Corpus) else sources.peek_names(source)
    out = destinations.file(out, None, list_local_files(names), overwrite=overwrite)
    corpus = read(source, **options)
    _check_writable(corpus.words)

    keys, scores = _find(corpus, min_count, threshold)
    with open_output(out) as file:
        for text in _joined(corpus, keys):
            file.write(text)

    order = np.argsort(-scores, kind="stable")
    first, second = (corpus.words.take(ids).to_pylist() for ids in _pair(keys[order]))
    found: dict[str, float] = {}
    for a, b, score in zip(first, second, scores[order].tolist(), strict=True):
        found.setdefault(f"{a}_{b}", score)  # "a_b c" and "a b_c" are spelled alike
    return found


def list_local_files(names: Iterable[sources.Name]) -> Iterator[str]:
    """Yields the path of each local file in the corpora `names`."""
    for name in names:
        if "://" not in (path := destinations.strip_local_protocol(name)):
            yield from (file.name for file in find_files(path))


def _check_writable(words: pa.Array) -> None:
    pieces = pc.list_value_length(pc.utf8_split_whitespace(words, max_splits=1))
    if len(spaced := words.filter(pc.greater(pieces, 1))):
        raise UserError(
            f"the token {spaced[0].as_py()!r} holds whitespace, which a text file cannot keep; "
            "replace it, for example with _"
        )


def _find(corpus: Corpus, min_count: int, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of the pairs that score above the threshold, and their scores."""
    counts = corpus.counts
    # A pair occurs no more often than either word, which rules out the rare and the common.
    # END indexes the last entry.
    able = np.append((counts > min_count) & (counts * float(threshold) <= corpus.tokens), False)
    candidates = (_keys(ids, able, able)[1] for ids in _chunks(corpus, "counting"))
    keys, scores = [], []
    for pairs, together in _count(candidates, counts):
        a, b = _pair(pairs)
        scored = (together - min_count) / counts[a] / counts[b] * corpus.tokens
        keys.append(pairs[scored > threshold])
        scores.append(scored[scored > threshold])
    return np.concatenate(keys), np.concatenate(scores)


def _count(
    chunks: Iterable[np.ndarray], counts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Distinct keys and their counts, in sorted buckets. The keys wait on disk meanwhile."""
    buckets = (np.cumsum(counts) - counts) // BUCKET
    bounds = np.append(np.unique(buckets, return_index=True)[1], len(counts)) << 32
    with files.scratch() as file:
        cuts = []
        for keys in chunks:
            keys.sort()
            cuts.append(file.tell() + keys.itemsize * np.searchsorted(keys, bounds))
            file.write(keys.data)
        for starts, stops in itertools.pairwise(np.transpose(cuts)):
            data = bytearray()
            for start, stop in zip(starts, stops, strict=True):
                file.seek(start)
                data += file.read(stop - start)
            yield np.unique(np.frombuffer(data, np.int64), return_counts=True)


def _joined(corpus: Corpus, keys: np.ndarray) -> Iterator[memoryview]:
    """The corpus as UTF-8 text. Pairs join left to right, so a token is in at most one."""
    size = len(corpus.words)
    # Each word is spelled three times over: with a space after it, with "_" and with a line end.
    nothing, *endings = pa.array(["", " ", "_", "\n"], corpus.words.type)
    spellings = pa.concat_arrays(
        [pc.binary_join_element_wise(corpus.words, ending, nothing) for ending in endings]
    )
    begins, ends = (np.bincount(ids, minlength=size + 1) > 0 for ids in _pair(keys))
    taken = False  # whether the chunk's first token ends a phrase
    for ids in _chunks(corpus, "joining"):
        places, pairs = _keys(ids, begins, ends)
        places = places[keys.take(np.searchsorted(keys, pairs), mode="clip") == pairs]
        places = _alternate(places[places >= taken])
        taken = len(ids) - 2 in places[-1:]
        ending = np.where(ids[1:] == END, 2, 0)
        ending[places] = 1
        yield layout(spellings.take((ending * size + ids[:-1])[ids[:-1] != END]))[1].data


def _alternate(places: np.ndarray) -> np.ndarray:
    """The first, third, fifth... of each run of consecutive places."""
    run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
    return places[(places - run_starts) % 2 == 0]


def _chunks(corpus: Corpus, task: str) -> Iterator[np.ndarray]:
    """Chunks that overlap by one id, so that each adjacent pair is in exactly one."""
    for start in tqdm(range(0, len(corpus.ids) - 1, CHUNK), task, disable=None, leave=False):
        yield np.asarray(corpus.ids[start : start + CHUNK + 1])


def _keys(ids: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places and keys of adjacent ids that the two masks over the words allow."""
    places = np.flatnonzero(first.take(ids[:-1]) & second.take(ids[1:]))
    return places, ids[places].astype(np.int64) << 32 | ids[places + 1]


def _pair(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return keys >> 32, keys & 0xFFFFFFFF
