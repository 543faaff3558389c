"""Writes vectors so that they load back equal, or refuses before touching a file."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from w2v_jax import destinations, files
from w2v_jax.destinations import Name
from w2v_jax.errors import UserError
from w2v_jax.io import compression
from w2v_jax.kinds import Kind
from w2v_jax.vectors import binary, delimited, fasttext, geometry, npz, parquet, text
from w2v_jax.vectors.contents import Contents

FORMATS = ("text", "binary", "glove", "fasttext", "npz", "csv", "tsv", "parquet", "projector")
WITH_NGRAMS = ("fasttext", "npz")
BY_SUFFIX = {".bin": "binary", ".pq": "parquet"} | {
    f".{format}": format for format in ("fasttext", "npz", "csv", "tsv", "parquet")
}
# Names that promise a format which is not written here.
FOREIGN_SUFFIX = re.compile(
    r"\.(kv|wordvectors|model|pkl|pickle|joblib|npy|ftz|(nd)?jsonl?|xlsx?|ods|arrow|feather|orc"
    r"|h5|hdf5?|mat|rds|pth?|safetensors|onnx|db|sqlite3?|magnitude|faiss|tar|tgz|7z)"
)
DELIMITERS = {"csv": ",", "tsv": "\t"}

# Keys that would read back as something else, here or in the format's usual readers.
_BREAKS_A_ROW = r"\A\Z|[ \t\n\r\f\v\ud800-\udfff]"
_BREAKS_A_CELL = r"\A\Z|\A[ \t\f\v]|[ \t\f\v]\Z|[\0\t\n\r\ud800-\udfff]"
UNWRITABLE = {
    "text": _BREAKS_A_ROW,
    "binary": _BREAKS_A_ROW,
    "glove": _BREAKS_A_ROW + r"|\A\ufeff",
    "fasttext": r"[\0\ud800-\udfff]",
    "csv": _BREAKS_A_CELL,
    "tsv": _BREAKS_A_CELL,
    "parquet": r"[\ud800-\udfff]",
    "projector": r"\A\s*\Z|[\t\n\r\ud800-\udfff]",
}

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")
PROJECTOR_CONFIG = b'embeddings { tensor_path: "vectors.tsv" metadata_path: "metadata.tsv" }\n'


def targets(
    name: Name, format: str | None, inputs: Sequence[Name] = (), overwrite: bool = False
) -> list[Path]:
    """The files that `write` would make. Refuses any that must not be written over."""
    if format != "projector":
        path = destinations.file(name, Kind.VECTORS, inputs, overwrite=overwrite)
        compressed = compression.strip_compression_suffix(path).name != path.name
        if format_of(path, format, has_ngrams=False) == "parquet" and compressed:
            raise UserError(f"Parquet is compressed within; take {path.suffix} off the name")
        return [path]
    return [
        destinations.file(Path(name, part), Kind.PROJECTOR, inputs, PROJECTOR_FILES[-1], overwrite)
        for part in PROJECTOR_FILES
    ]


def write(
    vectors: Contents, name: Name, format: str | None = None, overwrite: bool = False
) -> None:
    paths = targets(name, format, overwrite=overwrite)
    format = format_of(paths[0], format, bool(vectors.ngrams))
    _check(vectors, format)
    if format == "projector":
        values, words, config = map(files.atomic, paths)
        with config as config_file, words as words_file, values as values_file:
            config_file.write(PROJECTOR_CONFIG)
            labels = delimited.escape_words(vectors.words)
            words_file.write("".join(f"{label}\n" for label in labels).encode())
            text.write(values_file, None, vectors.matrix, gap="\t")
        return
    with compression.open_output(paths[0]) as file:
        if format == "npz":
            return npz.write(file, vectors)
        if format == "fasttext":
            return fasttext.write(file, vectors)
        if format == "parquet":
            return parquet.write(file, vectors)
        if format in DELIMITERS:
            return delimited.write(file, vectors.words, vectors.matrix, DELIMITERS[format])
        if format != "glove":
            file.write(b"%d %d\n" % vectors.matrix.shape)
        (binary if format == "binary" else text).write(file, vectors.words, vectors.matrix)


def format_of(name: Name, format: str | None, has_ngrams: bool) -> str:
    """The format given, or else the one that the name stands for."""
    suffix = compression.strip_compression_suffix(Path(name)).suffix.lower()
    if format is None and FOREIGN_SUFFIX.fullmatch(suffix):
        raise UserError(
            f"{name}: vectors are not written as {suffix}; end the name in .txt, .bin, .npz, .csv, "
            ".tsv or .parquet, or give --format"
        )
    return format or (
        "fasttext" if has_ngrams and suffix == ".bin" else BY_SUFFIX.get(suffix, "text")
    )


def _sketch_rows(vectors: Contents) -> bytes:
    """Returns the first rows as text, with values no longer than the real ones."""
    values = " 0" * vectors.matrix.shape[1]
    return "".join(f"{word}{values}\n" for word in vectors.words[:100]).encode()


def _check(vectors: Contents, format: str) -> None:
    if format not in FORMATS:
        raise UserError(f"{format!r} is not a format; choose from {', '.join(FORMATS)}")
    if format in UNWRITABLE:
        for word in filter(re.compile(UNWRITABLE[format]).search, vectors.words):
            raise UserError(f"the {format} format cannot hold the key {word!r}; use npz")
    if format == "glove" and vectors.matrix.shape[1] == 1 and vectors.words[0].isdigit():
        raise UserError("in the glove format the first row could pass for a header; use text")
    if format == "glove" and text.only_numbers(vectors.words):
        raise UserError("in the glove format these keys would pass for values; use text")
    if format == "glove" and not text.is_glove(_sketch_rows(vectors)):
        raise UserError("in the glove format these keys would pass for a table's; use text")
    if len(set(vectors.words)) < len(vectors.words):
        ((word, _),) = Counter(vectors.words).most_common(1)
        raise UserError(f"the key {word!r} has several vectors; keep one of them")
    if (row := geometry.first_not_finite(vectors.matrix)) is not None:
        raise UserError(f"the vector of {vectors.words[row]!r} is not finite; mend or remove it")
