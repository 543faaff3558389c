"""Writing files so that a crash or a full disk never leaves half of one."""

import contextlib
import errno
import json
import os
import platform
import re
import secrets
import shutil
import stat
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

from w2v_jax.errors import UserError

PARTIAL = ".partial"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

LOCK_SUFFIX = f".lock{PARTIAL}"
LOCK_NAME = re.compile(r"(\..*\.)?w2v-(?P<host_id>[0-9a-f]{8})-[0-9a-f]{16}\.lock\.partial")
MAX_TARGET_NAME_LENGTH = 40
"""Characters of a target's name kept in its temporary name, which must fit in 255 bytes."""
RECLAIM_DELAY_SECONDS = 24 * 3600
"""The minimum age at which a free lock counts as abandoned without further evidence."""


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Opens a binary file that takes the name `path` only once it is whole.

    It goes where a symbolic link points, and gets the permissions of the file that it replaces.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    prefix = f".{target.name[:MAX_TARGET_NAME_LENGTH]}."
    with filling(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with _reserve_temporary_path(target.parent, prefix) as partial:
            with partial.open("xb") as file:
                with contextlib.suppress(OSError):  # a new file, or a disk without permissions
                    shutil.copymode(target, partial)
                    shutil.chown(partial, group=target.stat().st_gid)
                    shutil.chown(partial, user=target.stat().st_uid)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    with atomic(path) as file:
        file.write(as_json(value, indent))


def as_json(value: Any, indent: int | None = None) -> bytes:
    """The value as a file holds it, with a line end."""
    return json.dumps(value, indent=indent).encode() + b"\n"


@contextlib.contextmanager
def scratch() -> Iterator[IO[bytes]]:
    """A file in the temporary folder, which vanishes with the process."""
    with _filling_scratch(), tempfile.TemporaryFile() as file:
        yield file


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a private directory in TMPDIR, which is deleted on exit."""
    with _filling_scratch(), _reserve_temporary_path(Path(tempfile.gettempdir())) as directory:
        directory.mkdir(mode=0o700)
        yield directory


@contextlib.contextmanager
def _reserve_temporary_path(directory: Path, prefix: str = "") -> Iterator[Path]:
    """Yields an unused path in `directory`, and on exit deletes whatever was created there.

    A sibling lock file is held for as long as the path is in use. The operating system releases
    it if the process is killed, and the next reservation in `directory` then deletes both.
    """
    import filelock  # slow to import, and read-only commands do not need it

    _reclaim_abandoned_paths(directory)
    stem = f"{prefix}w2v-{_get_host_id()}-{secrets.token_hex(8)}"
    path, lock_path = directory / f"{stem}{PARTIAL}", directory / f"{stem}{LOCK_SUFFIX}"
    lock = filelock.FileLock(lock_path, thread_local=False)
    try:
        try:
            lock.acquire(blocking=False)
        except (OSError, NotImplementedError):  # the file system has no locks
            _delete_path(lock_path)  # a path without a lock file is never reclaimed
        yield path
    finally:
        _delete_path(path)
        lock.release()
        _delete_path(lock_path)


def _reclaim_abandoned_paths(directory: Path) -> None:
    """Deletes the temporary paths in `directory` whose process has died. Ignores I/O errors."""
    import filelock

    try:
        names = os.listdir(directory)  # noqa: PTH208 (a Path for every entry is slow)
    except OSError:
        return
    for match in filter(None, map(LOCK_NAME.fullmatch, names)):
        lock_path = directory / match[0]
        path = directory / (match[0].removesuffix(LOCK_SUFFIX) + PARTIAL)
        with contextlib.suppress(OSError, NotImplementedError):  # includes filelock.Timeout
            status = lock_path.lstat()
            if not stat.S_ISREG(status.st_mode):
                continue
            # A live writer's lock can be free in two cases: the file system does not share locks
            # between hosts, or the writer has yet to acquire it, and so to create `path`.
            is_lock_reliable = match["host_id"] == _get_host_id() and path.exists()
            if is_lock_reliable or time.time() - status.st_mtime > RECLAIM_DELAY_SECONDS:
                with filelock.FileLock(lock_path).acquire(blocking=False):
                    _delete_path(path)
                _delete_path(lock_path)


def _get_host_id() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"


def _delete_path(path: Path) -> None:
    """Deletes a file or a directory tree without following symbolic links. Ignores I/O errors."""
    try:
        path.unlink()
    except OSError:
        shutil.rmtree(path, ignore_errors=True)


def _filling_scratch() -> contextlib.AbstractContextManager[None]:
    place = f"the temporary folder {tempfile.gettempdir()}"
    return filling(place, "make room, or set TMPDIR to another")


@contextlib.contextmanager
def filling(place: object, remedy: str = "make room and try again") -> Iterator[None]:
    """Names the place that is being written, if its disk turns out to be full."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        cause = os.strerror(error.errno)
        raise UserError(f"cannot write to {place} ({cause}); {remedy}") from None
