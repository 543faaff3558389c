"""Lists the files that a path, directory, glob or URL names."""

import contextlib
import dataclasses
import email.message
import functools
import glob
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

from w2v_jax import files, folders
from w2v_jax.errors import UserError

MARKER_NAME = re.compile(
    r"lost\+found|_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_\d+)"
)
"""What a file system, Spark or Hadoop writes beside the data."""

PathType = TypeVar("PathType", bound=PurePath)


@dataclasses.dataclass(frozen=True)
class File:
    name: str
    size: int  # 0 if unknown
    open: Callable[[], contextlib.AbstractContextManager[IO[bytes]]]
    served_names: list[str] = dataclasses.field(default_factory=list)
    """Once a download is open, the names that the server gave it."""


def find_files(name: str, include_markers: bool = False) -> list[File]:
    """Returns the files of `name` in reading order.

    Hidden files and those of runs and prepared corpora are left out, and so are files that match
    MARKER_NAME, unless `include_markers`.
    """
    if name.startswith(("http://", "https://")):
        served_names: list[str] = []
        open_download = functools.partial(_open_download, name, served_names)
        return [File(_strip_query(name), 0, open_download, served_names)]

    def is_skipped(relative_path: str) -> bool:
        parts = relative_path.split("/")
        if "_delta_log" in parts:
            raise UserError(f"{name} is a Delta Lake table; export its current rows as Parquet")
        if any(map(MARKER_NAME.fullmatch, parts)):
            return not include_markers or parts[-1].startswith(".")
        return folders.is_clutter(relative_path)

    return (_find_remote_files if "://" in name else _find_local_files)(name, is_skipped)


def _find_local_files(name: str, is_skipped: Callable[[str], bool]) -> list[File]:
    def walk(path: Path) -> Iterator[Path]:
        if not path.is_dir():
            yield path
        elif not (
            path.is_symlink() and path.resolve() in map(Path.resolve, path.absolute().parents)
        ):
            for child in path.iterdir():
                yield from () if is_skipped(child.name) else walk(child)

    # Path would raise on a name that is too long, or that starts with ~ and no user's name.
    name = os.path.expanduser(name)  # noqa: PTH111
    matches = [name] if os.path.exists(name) else glob.glob(name, recursive=True)  # noqa: PTH110, PTH207
    paths = _drop_own_files({path for m in matches for path in walk(Path(m))}, os.path.isfile)
    return [File(str(path), path.stat().st_size, functools.partial(_open, path)) for path in paths]


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _find_remote_files(url: str, is_skipped: Callable[[str], bool]) -> list[File]:
    import fsspec

    try:
        filesystem, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise UserError(f"cannot open {url}: {error}") from None
    filesystem.invalidate_cache()  # fsspec shares an instance, with its listings, among callers
    sizes = {
        name: details["size"]
        for match in filesystem.glob(path)
        for name, details in filesystem.find(match, detail=True).items()
        if not is_skipped(name.removeprefix(match))
    }
    names = {PurePath(name): name for name in sizes}
    return [
        File(filesystem.unstrip_protocol(n), sizes[n], functools.partial(filesystem.open, n))
        for n in map(names.__getitem__, _drop_own_files(names, filesystem.isfile))
    ]


def _drop_own_files(paths: Collection[PathType], is_file: Callable[[str], bool]) -> list[PathType]:
    """Returns `paths` sorted, without those within a run or a prepared corpus."""
    mark_names = [layout.mark for layout in folders.LAYOUTS]
    own_directories = {path.parent for path in paths if path.name in mark_names}
    return [
        path
        for path in sorted(paths)
        if not (own_directories and own_directories.intersection(path.parents))
        if not folders.owner(path, is_file)
    ]


def _strip_query(url: str) -> str:
    return re.split("[?#]", url)[0]


@contextlib.contextmanager
def _open_download(url: str, served_names: list[str]) -> Iterator[IO[bytes]]:
    def record_names(response: Any, **_: Any) -> None:
        header = email.message.Message()
        header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
        served_names.extend([_strip_query(response.url), header.get_filename("")])

    with files.scratch() as file:
        download_file(url, file, hooks={"response": record_names})
        file.seek(0)
        yield file


def download_file(url: str, output: str | IO[bytes], _: object = None, **request: Any) -> None:
    """Downloads `url` to `output`. The signature is that of a pooch downloader."""
    import pooch

    try:
        pooch.HTTPDownloader(sys.stderr.isatty(), 1 << 16, **request)(url, output, None)
    except OSError as error:
        if error.errno in files.NO_ROOM:  # the caller names the directory
            raise
        raise UserError(
            f"cannot download {url} ({error}); try again, or give a copy's path"
        ) from None
