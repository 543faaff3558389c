"""What a corpus may be given as, and the corpora that have a name: demo and text8."""

import functools
import io
import itertools
import os
import sys
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Any

from w2v_jax import files, folders
from w2v_jax.data import demo
from w2v_jax.data.demo import DEMO
from w2v_jax.errors import UserError
from w2v_jax.io import frames
from w2v_jax.io.sources import File, download_file, find_files

Name = str | os.PathLike[str]
Source = Name | Iterable[os.PathLike[str]] | Iterable[Iterable[str | int]] | Any  # or a table

TEXT8_URL = "https://mattmahoney.net/dc/text8.zip"
TEXT8_SHA256 = "a6640522afe85d1963ad56c05b0ede0a0c000dddc9671758a6cc09b7a38e5232"


def peek_names(source: Source) -> tuple[list[Name], Any]:
    """Returns the paths in `source` (none for a table or token lists), and the source, unread."""
    if isinstance(source, str | os.PathLike):
        return [source], source
    if frames.is_table(source):
        return [], source
    if not isinstance(source, Iterable):
        raise UserError(
            f"a corpus is a path or an iterable of token lists, or a table in memory, not "
            f"{source!r:.40}"
        )
    rest: Any = iter(source)
    first = list(itertools.islice(rest, 1))
    if first and isinstance(first[0], os.PathLike):
        paths = [*first, *rest]
        # A set's own order changes from one process to the next.
        paths = sorted(paths) if isinstance(source, Set) else paths
        return paths, paths
    return [], itertools.chain(first, rest)


def find_corpus_files(name: Name, include_markers: bool = False) -> list[File]:
    """Returns `find_files(name)`, or the file of a named corpus. There is at least one."""
    if name in ("demo", "text8") and not Path(name).is_file():
        if Path(name).is_dir():
            print(
                f"reading the standard {name}; for the directory, write ./{name}", file=sys.stderr
            )
        name = DEMO if name == "demo" else _download_text8()
    name = os.fspath(name)
    if not name:
        raise UserError(
            "no corpus was named; give a file, directory, glob or URL, or demo or text8"
        )
    if name.startswith("demo:") and not Path(name).exists():
        text = demo.period(name.removeprefix("demo:"))
        return [File(name, len(text), functools.partial(io.BytesIO, text))]
    if found := find_files(name, include_markers):
        return found
    if has_file(name, folders.RECORD):
        raise UserError(f"{name} is a trained run, where a corpus is expected; give the text")
    raise UserError(f"there is no text file at {name:.500}; check the path, or try --corpus=demo")


def has_file(directory: Name, name: str) -> bool:
    """Returns whether `directory` has a file `name`. Unlike `Path`, it accepts any string."""
    return os.path.isfile(Path(os.path.expanduser(directory), name))  # noqa: PTH111, PTH113


def _download_text8() -> Path:
    import pooch

    cache = pooch.os_cache("w2v_jax")
    try:
        with files.filling(cache):
            path = pooch.retrieve(
                TEXT8_URL, TEXT8_SHA256, "text8.zip", cache, downloader=download_file
            )
        return Path(path)
    except UserError:
        raise
    except ValueError:
        raise UserError(
            f"{TEXT8_URL} has the wrong checksum; try again, or give a copy's path"
        ) from None
