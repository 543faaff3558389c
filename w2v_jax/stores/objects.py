"""The objects under a URL, through fsspec, with one kind of error for all its drivers."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import fsspec

from w2v_jax.errors import UserError
from w2v_jax.files import NO_ROOM

DRIVERS = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs", "az": "adlfs"}


class Unreachable(UserError):
    """The store did not do what was asked, which says nothing of what it holds."""


class Objects:
    def __init__(self, url: str, *, dedicated_client: bool = False) -> None:
        """With `dedicated_client`, requests share no connection pool with other instances."""
        plain = re.fullmatch(r"([\w+.-]+)://(?!.*::)/*[^/].*", url)
        if not plain:  # a cache in between would hide what other launches write
            raise UserError(f"{url} is not a plain URL; give a string such as s3://bucket/run")
        self.url, protocol = url.rstrip("/"), plain[1]
        if protocol not in {*fsspec.available_protocols(), *fsspec.registry}:
            raise UserError(f"fsspec knows no {protocol}://; give a path, or a URL such as s3://")
        try:
            fsspec.get_filesystem_class(protocol)
        except ImportError as error:
            remedy = f"run `pip install {DRIVERS[protocol]}`" if protocol in DRIVERS else error
            raise UserError(f"{url} needs a driver that is not installed; {remedy}") from None
        with self._asking("open", ""):
            self._system, self._root = fsspec.url_to_fs(
                self.url, use_listings_cache=False, skip_instance_cache=dedicated_client
            )

    def has(self, name: str) -> bool:
        with self._asking("read", name), contextlib.suppress(FileNotFoundError):
            return self._system.info(self._key(name))["type"] == "file"  # isfile hides failures
        return False

    def children(self, folder: str) -> dict[str, bool]:
        """The names in a folder, and whether each is a folder itself."""
        key, entries = self._key(folder), []
        with self._asking("list", folder), contextlib.suppress(FileNotFoundError):
            entries = self._system.ls(key, detail=True)
        kinds = {entry["name"].rstrip("/"): entry["type"] == "directory" for entry in entries}
        return {name.rpartition("/")[2]: kind for name, kind in kinds.items() if name != key}

    def below(self, folder: str) -> Iterator[str]:
        """The files at any depth, relative to the folder. fsspec's own walk hides failures."""
        for name, is_folder in self.children(folder).items():
            if is_folder:
                yield from (f"{name}/{inner}" for inner in self.below(f"{folder}/{name}"))
            else:
                yield name

    def read(self, name: str) -> bytes | None:
        with self._asking("read", name), contextlib.suppress(FileNotFoundError):
            return self._system.cat_file(self._key(name))
        return None

    def write(self, name: str, data: bytes) -> None:
        with self._asking("write", name):
            self._system.pipe_file(self._key(name), data)

    def create(self, name: str, data: bytes) -> None:
        """Writes on the condition that `name` does not exist, and raises Unreachable otherwise."""
        with self._asking("write", name):
            self._system.pipe_file(self._key(name), data, mode="create")

    def download(self, name: str, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._asking("read", name):
            self._system.get_file(self._key(name), str(path))

    def upload(self, path: Path, name: str) -> None:
        with self._asking("write", name):
            self._system.put_file(str(path), self._key(name))

    def copy(self, name: str, other: str) -> None:
        with self._asking("write", other):
            self._system.cp_file(self._key(name), self._key(other))

    def remove(self, name: str) -> None:
        with self._asking("delete", name), contextlib.suppress(FileNotFoundError):
            self._system.rm_file(self._key(name))

    def _key(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    @contextlib.contextmanager
    def _asking(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each driver raises its own kinds
            if isinstance(error, MemoryError) or getattr(error, "errno", None) in NO_ROOM:
                raise  # this machine's trouble
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
            raise Unreachable(
                f"cannot {verb} {self.url}/{name} ({cause}); check the URL, your credentials and "
                "the network, and try again"
            ) from error
