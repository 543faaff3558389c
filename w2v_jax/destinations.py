"""The guard on every file and folder that a user names as an output."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from w2v_jax import files, folders, kinds
from w2v_jax.errors import UserError
from w2v_jax.kinds import Kind

Name = str | os.PathLike[str]

URL = re.compile(r"[a-z][\w+.:-]+:/", re.IGNORECASE)  # a Path keeps only one of the two slashes

# The file that shows a directory to be complete. A study has none: each of its runs is checked.
COMPLETION_FILES = {folders.RUN: folders.FINISHED, folders.PREPARED: folders.WORDS}


def file(
    name: Name,
    kind: Kind | None,
    inputs: Iterable[Name] = (),
    signature_file: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Validates the output file `name`, and returns its path.

    Args:
        name: The path that the user gave.
        kind: The type of file that may be replaced; None if the output has no signature.
        inputs: The files that the output is computed from. They are never replaced.
        signature_file: The name of a sibling file whose type is checked instead of `name`'s.
        overwrite: Whether to replace a file of any type. All other checks still apply.
    """
    path = _place(name)
    if not path.exists():
        return path
    if not path.is_file():
        raise UserError(f"{path} is not a regular file; give a file's name")
    if any(source.exists() and path.samefile(source) for source in map(_local, inputs)):
        raise UserError(f"{path} is part of the input; give another name")
    if is_read_only(path):
        raise UserError(f"{path} is read-only; give another name, or make it writable")
    if overwrite or not path.stat().st_size:
        return path
    if kind and kinds.detect_file_type(path.with_name(signature_file or path.name)) == kind:
        return path
    reason = f"exists and is not {kind}" if kind else "exists"
    raise UserError(
        f"{path} {reason}; give another name, or replace it with --overwrite "
        "(overwrite=True in Python)"
    )


def strip_local_protocol(name: Name) -> str:
    """Returns `name` without file:// or local://, which are fsspec's names for the disk."""
    return re.sub(r"^(file|local)://", "", os.fspath(name))


def is_read_only(path: Name) -> bool:
    """Returns whether `path` exists locally and this process lacks write access to it."""
    return Path(path).exists() and not os.access(path, os.W_OK)


@contextlib.contextmanager
def folder(name: Name, layout: folders.Layout) -> Iterator[None]:
    """Locks a directory that is new, empty or of this `layout`, and deletes its partial files.

    A read-only directory is accepted only if it is complete. It is then neither locked nor changed.
    """
    import filelock

    path = _place(name)
    lock, mark = path / layout.lock, path / layout.mark
    new = not path.exists()
    if not new and not (path.is_dir() and (mark.is_file() or _is_empty(path))):
        raise UserError(f"{path} holds other files; give {layout.flag} a new or empty folder")
    own_paths = [path, *(path / name for name in layout.names)]
    read_only_paths = list(filter(is_read_only, own_paths))
    if read_only_paths and not (path / COMPLETION_FILES.get(layout, layout.mark)).is_file():
        raise UserError(
            f"{read_only_paths[0]} is read-only, and {path} holds no finished {layout.noun}; "
            f"make it writable, or give {layout.flag} a writable copy"
        )
    if path in read_only_paths or lock in read_only_paths:
        yield
        return
    with files.filling(path):
        path.resolve().mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(lock).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"another launch is writing {path}; wait for it, or stop it") from None
        with held:
            for own in layout.names:
                for torn in path.glob(f".{own}.*{files.PARTIAL}"):
                    torn.unlink(missing_ok=True)
            try:
                yield
            finally:
                if not mark.is_file():  # it was refused before it began
                    with contextlib.suppress(OSError):
                        lock.unlink()
                        if new:
                            path.resolve().rmdir()


def _place(name: Name) -> Path:
    """The local path that a name stands for. Refuses the names that no output may have."""
    if URL.match(os.fspath(name)):
        raise UserError(
            f"{name} is a URL, and outputs go only to a disk; give a local or mounted path"
        )
    path = _local(name)
    real = Path(os.path.realpath(path))
    if owner := folders.owner(real) or folders.owner(path):
        raise UserError(f"{path} belongs to {owner}; give another name")
    if real.is_symlink():
        raise UserError(f"{path} is a link that leads back to itself; give another name")
    if not (above := next(filter(Path.exists, real.parents), real)).is_dir():
        raise UserError(f"{above} is not a folder, so it cannot hold {path}; give another name")
    if not real.is_dir() and not os.access(above, os.W_OK):
        raise UserError(f"the folder {above} is read-only; give a name in another")
    return path


def _local(name: Name) -> Path:
    return Path(name).expanduser()


def _is_empty(path: Path) -> bool:
    return all(folders.is_clutter(child.name) for child in path.iterdir())
