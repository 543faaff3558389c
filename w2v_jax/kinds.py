"""Detects the file types that this library writes, by header or signature.

An output replaces a file of its own type without `overwrite`, so a false positive loses data.
Formats with no signature, such as plain text and GloVe, are therefore never detected.
"""

import enum
import io
import re
import zipfile
from pathlib import Path
from typing import IO

from w2v_jax.errors import UserError
from w2v_jax.io import compression


class Kind(enum.StrEnum):
    VECTORS = "a vector file with a header"
    PROJECTOR = "part of a projector export"
    PAGE = "an HTML report written by w2v"
    PICTURE = "a plot written by w2v"


CREATOR = "w2v_jax"  # stored in the metadata of plots and HTML reports
FASTTEXT_MAGIC = b"\xba\x16\x4f\x2f"
PARQUET_MAGIC = b"PAR1\x15"
PARQUET_COLUMNS = ["word", "vector"]
VECTOR_HEADER = re.compile(rb"\s*(\d+)[ \t]+(\d+)[ \t\r]*(\n|\Z)")
NUMBER = re.compile(rb"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
HEAD_BYTES = 1 << 22
MAX_CHECKED_ROWS = 16

# CREATOR must be in the file's own metadata: a document that embeds a plot may contain it too.
_CREATOR = CREATOR.encode()
SIGNATURES = {
    Kind.VECTORS: (
        FASTTEXT_MAGIC + rb".{32}[\1\2]\0\0\0",  # CBOW or skip-gram, not a classifier
        rb'(word|"word")[,\t]0([,\t]\d+)*\r?\n',
    ),
    Kind.PROJECTOR: (rb'embeddings \{ tensor_path: "vectors\.tsv"',),
    Kind.PAGE: (
        rb'\s*<!doctype html>\s*(<[^>]*>\s*){2}<meta name="generator" content="%b">' % _CREATOR,
    ),
    Kind.PICTURE: (
        rb"\x89PNG.{33}tEXtSoftware\0%b" % _CREATOR,  # the chunk after IHDR
        rb"\xff\xd8\xff\xe0.{16}\xff\xfe..%b" % _CREATOR,  # the JPEG comment after APP0
        rb"<\?xml[^>]*>\s*<!DOCTYPE svg[^>]*>\s*<svg[^>]*>\s*<metadata>"
        rb"((?!</metadata>).)*?<dc:creator>\s*<cc:Agent>\s*<dc:title>%b<" % _CREATOR,
        # Matplotlib's header, and its Info dictionary as the last object. An edit appends objects.
        rb"%%PDF-1\.\d\n%%\xac\xdc \xab\xba\n.*/Creator \(%b\)[^>]*>>\s*endobj\s*"
        rb"xref[\s\dfn]*trailer\s*<<[^>]*>>\s*startxref\s*\d+\s*%%%%EOF\s*\Z" % _CREATOR,
    ),
}


def detect_file_type(path: Path) -> Kind | None:
    """Returns the type of `path` after decompression, or None if it is unknown or unreadable."""
    try:
        with compression.open_decompressed(path) as file:
            head = file.read(HEAD_BYTES)
            if _is_word2vec(head) or _is_vector_npz(head, file) or _is_vector_parquet(head, path):
                return Kind.VECTORS
    except (UserError, OSError):
        return None
    for kind, signatures in SIGNATURES.items():
        if any(re.match(signature, head, re.DOTALL) for signature in signatures):
            return kind
    return None


def _is_word2vec(head: bytes) -> bool:
    """Checks for a `ROW_COUNT DIM` header, followed by text or binary rows that agree with it."""
    if not (header := re.match(rb"([1-9]\d{0,9}) ([1-9]\d{0,5})\r?\n", head)):
        return False
    row_count, dim = map(int, header.groups())
    text_row = rb"\S+(?> %b){%d} ?\r?\n" % (NUMBER.pattern, dim)
    binary_row = rb"\S+ .{%d}\n" % (4 * dim)
    repetition = (
        rb"{%d}\Z" % row_count if row_count <= MAX_CHECKED_ROWS else b"{%d}" % MAX_CHECKED_ROWS
    )
    return any(
        re.match(b"(?>%b)%b" % (row, repetition), head[header.end() :], re.DOTALL)
        for row in (text_row, binary_row)
    )


def _is_vector_npz(head: bytes, file: IO[bytes]) -> bool:
    """Checks the archive's member names. `file` is positioned just after `head`."""
    if not head.startswith(b"PK\3\4"):
        return False
    names = zipfile.ZipFile(file if file.seekable() else io.BytesIO(head + file.read())).namelist()
    return "vectors.npy" in names and ("words.npy" in names or "words_json.npy" in names)


def _is_vector_parquet(head: bytes, path: Path) -> bool:
    if not head.startswith(PARQUET_MAGIC):
        return False
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_schema(path).names == PARQUET_COLUMNS
    except pyarrow.ArrowException:
        return False
