"""Many documents at once, as sparse matrices that count their words."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from w2v_jax.data.tokenizer import only_words, tokenize
from w2v_jax.errors import UserError
from w2v_jax.vectors import keys
from w2v_jax.vectors.blocks import in_threads, slices

Documents = Iterable[Any]
Split = tuple[pa.DictionaryArray, np.ndarray]  # some documents' tokens, and how many each has

SPLIT_AT_ONCE, ROWS_AT_ONCE, UNSEEN_BLOCK_SIZE = 1 << 16, 1 << 11, 1 << 14
NOT_OF_ONE_TYPE = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


def column(texts: Documents) -> list[Any]:
    """The documents of a list, an iterator, or a table's column."""
    if keys.is_one(texts) or isinstance(texts, Mapping | Set):
        raise UserError(f"got {texts!r:.40} where documents are expected; give a list of them")
    if isinstance(texts, np.ndarray) and texts.shape[1:] == (1,):
        texts = texts[:, 0]
    return keys.listed(texts)


def tokens(document: Any, tokenizer: str, separator: str | None) -> list[Any]:
    """A string's words, a list's items, or a lone id. A null has none."""
    if isinstance(document, list):
        return document
    if isinstance(document, str):
        return tokenize(document, tokenizer, separator)
    if isinstance(document, Mapping):
        raise UserError(f"got {document!r:.40} as a document; give a string or a list of tokens")
    return [] if keys.is_null(document) else keys.listed(document)


class Bags(NamedTuple):
    """Which words each document holds, in two steps.

    A piece is what stands between a document's spaces, such as "King,". Each distinct piece is
    tokenized into words only once, however often it is used.
    """

    pieces: sparse.csr_array
    """[documents, pieces], with a 1 for each use."""
    spellings: sparse.csr_array
    """[pieces, words], likewise."""
    words: list[str]

    def uses(self) -> np.ndarray:
        """How often each word occurs."""
        return np.bincount(self.pieces.indices, minlength=self.pieces.shape[1]) @ self.spellings

    def compute_means(
        self,
        get_vectors: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
        trained: np.ndarray,
        unseen: np.ndarray,
    ) -> np.ndarray:
        """Returns each document's weighted mean of its words' vectors; zeros if they weigh nothing.

        Args:
            get_vectors: Returns the vectors and the weights of the words at some indices.
            trained: The indices of the model's own words, which are looked up at once.
            unseen: The indices of other words that may have a vector. Their number is unbounded,
                so they are looked up in blocks.
        """
        points, weights = get_vectors(trained)
        weighted = self.spellings[:, trained] @ sparse.diags_array(weights)
        used_pieces = np.flatnonzero(np.diff(weighted.indptr))
        # Only pieces with a trained word get a row. Row 0 stands for all the others.
        piece_rows = np.zeros(weighted.shape[0], self.pieces.indices.dtype)
        piece_rows[used_pieces] = np.arange(1, len(used_pieces) + 1)
        weighted = sparse.vstack(
            [sparse.csr_array((1, len(trained)), dtype=np.float32), weighted[used_pieces]]
        )
        piece_sums, piece_weights = weighted @ points, weighted.sum(axis=1)
        sums = np.empty((self.pieces.shape[0], points.shape[1]), np.float32)
        totals = np.empty(len(sums), np.float32)

        def sum_block(block: slice) -> None:
            pieces = self.pieces[block]
            entries = pieces.data, piece_rows[pieces.indices], pieces.indptr
            pieces = sparse.csr_array(entries, (pieces.shape[0], len(piece_sums)))
            sums[block], totals[block] = pieces @ piece_sums, pieces @ piece_weights

        list(in_threads(sum_block, slices(len(sums), ROWS_AT_ONCE)))
        if len(unseen):
            unseen_counts = (self.pieces @ self.spellings[:, unseen]).tocsc()
            for block in slices(len(unseen), UNSEEN_BLOCK_SIZE):
                points, weights = get_vectors(unseen[block])
                counts = unseen_counts[:, block]
                documents = np.unique(counts.indices)
                counts = counts[documents]
                sums[documents] += counts @ (weights[:, None] * points)
                totals[documents] += counts @ weights
        sums /= np.where(totals, totals, 1)[:, None]
        return sums


def bags(texts: Documents, tokenizer: str, separator: str | None) -> Bags:
    texts = column(texts)
    if separator is None and all(isinstance(text, str) or keys.is_null(text) for text in texts):
        distinct, pieces = _count(texts, _between_spaces)
        # With a line for each piece, one call tokenizes them all.
        text = "\n".join(distinct).replace("\ufeff", "")
        text = only_words(text) if tokenizer == "words" else re.sub(r"[^\S\n]", " ", text)
        words, spellings = _count(text.split("\n")[: len(distinct)], _between_spaces)
    else:
        words, pieces = _count([tokens(text, tokenizer, separator) for text in texts], _items)
        spellings = sparse.eye_array(len(words), dtype=np.float32, format="csr")
    kept = [i for i, word in enumerate(words) if word]  # not nulls, or the gaps around spaces
    return Bags(pieces, spellings[:, kept], [words[i] for i in kept])


def _count(
    documents: list[Any], split: Callable[[list[Any]], Split]
) -> tuple[list[str], sparse.csr_array]:
    """The distinct tokens, and a matrix with a 1 for each use of one in a document."""
    blocks = [documents[block] for block in slices(len(documents), SPLIT_AT_ONCE)]
    try:
        splits = list(in_threads(split, blocks or [[]]))
    except UnicodeEncodeError as error:
        raise UserError(
            f"{error.object!r:.40} holds half of a surrogate pair; decode the text again"
        ) from None
    parts, sizes = zip(*splits, strict=True)
    uses = pa.chunked_array(parts).combine_chunks()
    ends = np.concatenate([[0], *sizes]).cumsum(dtype=sparse.get_index_dtype(maxval=len(uses)))
    entries = np.ones(len(uses), np.float32), uses.indices.to_numpy(), ends
    shape = len(documents), len(uses.dictionary)
    return uses.dictionary.to_pylist(), sparse.csr_array(entries, shape)


def _between_spaces(texts: list[Any]) -> Split:
    strings = pa.array(texts, pa.large_string(), from_pandas=True).fill_null("")
    lists = pc.ascii_split_whitespace(strings)
    return lists.values.dictionary_encode(), np.diff(lists.offsets)


def _items(lists: list[list[Any]]) -> Split:
    items = list(itertools.chain.from_iterable(lists))
    try:
        uses = pa.array(items, from_pandas=True).dictionary_encode("encode")
    except NOT_OF_ONE_TYPE:  # such as words among ids
        uses = pa.array(map(keys.spelled, items), pa.string()).dictionary_encode("encode")
    words = uses.dictionary
    if not pa.types.is_string(words.type):
        words = pa.array(map(keys.spelled, words.to_pylist()), pa.string())
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    return pa.DictionaryArray.from_arrays(uses.indices, words.fill_null("")), sizes


def sif_weights(a: float, counts: np.ndarray | None, size: int, rows: np.ndarray) -> np.ndarray:
    """a / (a + p) for a word whose share of the corpus is p (Arora et al. 2017).

    Without counts, p follows Zipf's law from the word's row. An unseen word's is 0.
    """
    if not 0 < a < np.inf or a is True:
        raise UserError(f"sif is {a}; give a number above 0, such as 0.001")
    counts = 1 / np.arange(1, size + 1) if counts is None else counts
    return a / (a + np.where(rows >= 0, counts[rows] / max(counts.sum(), 1), 0))
