"""numpy's archive, which holds any key, and a run's counts, outputs, settings and n-grams too."""

import io
import json
from typing import IO, Any

import numpy as np

from w2v_jax.data.tokenizer import check
from w2v_jax.errors import UserError
from w2v_jax.vectors.contents import Contents
from w2v_jax.vectors.ngrams import Hashing, Ngrams

# An array of strings pads every word to the longest and drops final NULs, so past this length, or
# with such a word, the words are stored as the bytes of a JSON list.
LONGEST_PADDED = 100
NGRAM_NAMES = ("ngram_hashing", "ngram_buckets", "ngram_vectors")
METADATA_NAMES = ("tokenizer", "separator", "settings_json")
NAMES = ("words", "words_json", "vectors", "counts", "outputs", *METADATA_NAMES, *NGRAM_NAMES)


def write(file: IO[bytes], vectors: Contents) -> None:
    arrays: dict[str, Any] = {"vectors": vectors.matrix, "tokenizer": vectors.tokenizer}
    if any(len(word) > LONGEST_PADDED or word.endswith("\0") for word in vectors.words):
        arrays["words_json"] = np.frombuffer(json.dumps(vectors.words).encode(), np.uint8)
    else:
        arrays["words"] = np.array(vectors.words)
    extras: dict[str, Any] = {"counts": vectors.counts, "outputs": vectors.outputs}
    extras["separator"] = vectors.separator
    extras["settings_json"] = None if vectors.settings is None else json.dumps(vectors.settings)
    extras |= dict(zip(NGRAM_NAMES, vectors.ngrams or (), strict=False))
    arrays |= {name: array for name, array in extras.items() if array is not None}
    if isinstance(getattr(file, "raw", None), io.FileIO):
        np.savez(file, **arrays)
    else:  # a compressor, which cannot seek
        np.savez(buffer := io.BytesIO(), **arrays)
        file.write(buffer.getbuffer())


def read(file: IO[bytes]) -> Contents:
    try:
        with np.load(file, allow_pickle=False) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive if name in NAMES}
            found = ", ".join(archive.files[:5])
        if "words_json" in arrays:
            words = json.loads(arrays["words_json"].tobytes())
        else:
            words = arrays["words"].tolist()
            words = [word.decode() if isinstance(word, bytes) else word for word in words]
        matrix = arrays["vectors"].astype(np.float32, casting="same_kind", copy=False)
        settings = json.loads(str(arrays.get("settings_json", "null")))
    except KeyError:
        raise UserError(f"it is an archive of {found}; an npz needs words and vectors") from None
    except (ValueError, TypeError) as error:
        raise UserError(
            f"its arrays cannot be used ({error}); save words as an array of str, since pickled "
            "objects are never loaded, and vectors as a matrix of numbers"
        ) from None
    counts, outputs = arrays.get("counts"), arrays.get("outputs")
    if any(x is not None and x.shape[:1] != (len(words),) for x in (counts, outputs)):
        raise UserError("its counts or outputs do not match its words; give each word one of each")
    tokenizer = str(arrays.get("tokenizer", "whitespace"))
    check(tokenizer)
    separator, ngrams = str(arrays.get("separator", "")) or None, _ngrams(arrays, matrix.shape[1:])
    return Contents(words, matrix, counts, outputs, tokenizer, ngrams, separator, settings)


def _ngrams(arrays: dict[str, np.ndarray], row: tuple[int, ...]) -> Ngrams | None:
    sizes, used, matrix = map(arrays.get, NGRAM_NAMES)
    if sizes is None and matrix is None:
        return None
    if sizes is not None and sizes.shape == (3,) and sizes.dtype.kind in "iu" and sizes[2] > 0:
        hashing = Hashing(*sizes.tolist())
        rows = hashing.buckets if used is None else used.size
        rising = used is None or (used.ndim == 1 and (used[:-1] < used[1:]).all())
        if matrix is not None and matrix.shape == (rows, *row) and rising:
            return Ngrams(hashing, used, matrix.astype(np.float32, copy=False))
    raise UserError(f"its {', '.join(NGRAM_NAMES)} do not fit together; export the model again")
