"""Binary streams that are decompressed by their signature, and compressed by their suffix."""

import contextlib
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from w2v_jax import files
from w2v_jax.errors import UserError

SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh\d(1AY&SY|\x17rE8P\x90)",
    ".xz": rb"\xfd7zXZ",
    ".zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    ".zip": rb"PK(\x03\x04|\x05\x06)",
}


@contextlib.contextmanager
def report_damage(name: object) -> Iterator[None]:
    """Turns a library's error on reading the file `name` into a UserError."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # each codec has exception types of its own
        raise UserError(
            f"cannot read {name} ({error}); if it is damaged or cut short, copy it again"
        ) from None


class _SequentialReader(io.RawIOBase):
    def __init__(self, name: object, read: Callable[[int], bytes], prefix: bytes) -> None:
        self._name, self._read, self._prefix = name, read, io.BytesIO(prefix)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with report_damage(self._name):
            data = self._prefix.read(len(buffer)) or self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_sequential(name: object, file: IO[bytes], prefix: bytes = b"") -> IO[bytes]:
    """Returns an unseekable stream of `prefix` and then `file`, whose errors are UserErrors."""
    return io.BufferedReader(_SequentialReader(name, file.read, prefix))


def unread_bytes(name: object, file: IO[bytes], data: bytes) -> IO[bytes]:
    """Returns `file` as it was before `data` was read from it. It may be a pipe."""
    if not file.seekable():
        return open_sequential(name, file, data)
    file.seek(-len(data), io.SEEK_CUR)
    return file


def detect_compression(signature: bytes) -> str | None:
    """Returns the suffix of the compression format that a file's first bytes show, if any."""
    return next(
        (suffix for suffix, magic in SIGNATURES.items() if re.match(magic, signature)), None
    )


def strip_compression_suffix(path: Path) -> Path:
    """Returns the file name of `path` without a suffix such as .gz."""
    return Path(path.stem if path.suffix.lower() in SIGNATURES else path.name)


def check_uncompressed_name(name: object, suffix: str) -> None:
    """Raises UserError if `suffix`, that of an uncompressed file, names a compression format."""
    if suffix in SIGNATURES:
        raise UserError(
            f"cannot read {name}: it is a plain file, not compressed; take {suffix} off its name"
        )


def open_codec(file: IO[bytes], mode: Any, suffix: str) -> IO[bytes]:
    """Opens `file` through the codec of `suffix`, which is not .zip."""
    from xopen import xopen

    return xopen(file, mode, 4 if suffix == ".gz" else None, threads=0, format=suffix[1:])


@contextlib.contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Opens one file. A zip archive is extracted only if named .zip, since an npz is one too."""
    with contextlib.ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        file = unread_bytes(path, file, signature := file.read(16))
        compression, suffix = detect_compression(signature), path.suffix.lower()
        if compression == suffix == ".zip":
            with report_damage(path):
                file = open_sequential(path, _open_only_member(path, zipfile.ZipFile(file)))
        elif compression and compression != ".zip":
            file = open_sequential(path, stack.enter_context(open_codec(file, "rb", compression)))
        elif signature and b"\0" not in signature:
            check_uncompressed_name(path, suffix)
        yield file


def _open_only_member(path: Path, archive: zipfile.ZipFile) -> IO[bytes]:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise UserError(f"{path} holds {len(names)} files ({', '.join(names[:5])}); unzip one")
    return archive.open(names[0])


@contextlib.contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """Opens `path` for an atomic write, compressed as its suffix says."""
    suffix = path.suffix.lower()
    with contextlib.ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(files.atomic(path))
        if suffix == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            file = stack.enter_context(archive.open(path.stem, "w", force_zip64=True))
        elif suffix in SIGNATURES:
            file = stack.enter_context(open_codec(file, "wb", suffix))
        yield file
