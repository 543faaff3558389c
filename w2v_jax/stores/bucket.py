"""A prefix in an object store, which puts one whole object at a time and cannot rename or append.

Files pass through the temporary folder. A bundle is whole as long as it has the file MARK.
"""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from w2v_jax import files, folders
from w2v_jax.errors import UserError
from w2v_jax.stores.base import Store
from w2v_jax.stores.lease import Lease, run_periodically
from w2v_jax.stores.objects import Objects, Unreachable

MARK = "_CHECKPOINT_METADATA"
"""Uploaded last and deleted first. It is orbax's own, so a run copied from a disk has it too."""


class Bucket(Store):
    root: str
    staging_area = "the temporary folder (TMPDIR)"
    _lease: Lease

    def __init__(self, url: str) -> None:
        self._objects = Objects(url)
        self.root = self._objects.url
        self._staged: dict[str, Path] = {}
        self._staging_cleanup = contextlib.ExitStack()
        self._unsent: list[tuple[str, bytes]] = []  # appended, by file name
        self._logs: dict[str, bytes] = {}  # what the store holds of those files
        self._sending = threading.Lock()

    def place(self, name: str) -> str:
        return f"{self.root}/{name}"

    def exists(self) -> bool:
        return bool(self._objects.children(""))

    @contextlib.contextmanager
    def claimed(self, layout: folders.Layout) -> Iterator[None]:
        parts = self.root.split("/")
        for depth in range(3, len(parts)):  # protocol, nothing, bucket, ...
            above = "/".join(parts[:depth])
            if parts[depth] in layout.names and _is_visible_object(above, layout.mark):
                raise UserError(
                    f"{self.root} belongs to the {layout.noun} {above}; give another name"
                )
        names = self._objects.children("")
        # With nothing below it, the root may still be an object's own name.
        in_use = (
            not all(map(folders.is_clutter, names)) if names else _is_visible_object(self.root, "")
        )
        if in_use and layout.mark not in names:
            raise UserError(
                f"{self.root} holds other files; give {layout.flag} a new or empty folder"
            )
        self._lease = Lease(self.root, layout.lock)
        with self._lease.held(), run_periodically(self._send_appended):
            try:
                yield
            finally:
                with contextlib.suppress(UserError):  # a resumed run makes these again
                    self._send_appended()

    def has(self, name: str) -> bool:
        return self._objects.has(name)

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        with files.scratch_folder() as folder:
            if self.has(name):
                self._objects.download(name, folder / name)
            yield folder / name

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with files.scratch_folder() as folder:
            with (folder / name).open("wb") as file:
                yield file
            self._send_appended()
            self._lease.check()
            self._objects.upload(folder / name, name)
            self._logs.pop(name, None)

    def append(self, name: str, data: bytes) -> None:
        self._unsent.append((name, data))  # the training does not wait for the network

    def remove(self, name: str) -> None:
        self._lease.check()
        self._objects.remove(name)

    def bundles(self, folder: str) -> list[int]:
        return [int(name) for name, whole in self._numbered(folder).items() if whole]

    @contextlib.contextmanager
    def reading_bundle(self, name: str) -> Iterator[Path]:
        with files.scratch_folder() as folder:
            for file in self._objects.below(name):
                self._objects.download(f"{name}/{file}", folder / name / file)
            yield folder / name

    def stage(self, name: str) -> Path:
        if name not in self._staged:
            self._staged[name] = self._staging_cleanup.enter_context(files.scratch_folder())
        return self._staged[name] / "bundle"

    def publish(self, name: str) -> None:
        folder = self.stage(name)
        self._send_appended()
        self._lease.check()
        self._clear(name)
        for path in folder.rglob("*"):
            if path.is_file() and path != folder / MARK:
                self._objects.upload(path, f"{name}/{path.relative_to(folder).as_posix()}")
        self._lease.check()
        self._objects.upload(folder / MARK, f"{name}/{MARK}")

    def withdraw(self, name: str) -> None:
        self.remove(f"{name}/{MARK}")

    def set_aside(self, name: str, aside: str) -> None:
        self._lease.check()
        self._clear(aside)
        for file in self._objects.below(name):
            self._objects.copy(f"{name}/{file}", f"{aside}/{file}")
        self.withdraw(name)

    def sweep(self, folder: str) -> None:
        self._staged.clear()
        self._staging_cleanup.close()
        with contextlib.suppress(UserError):  # it is left for the next sweep
            for name, whole in self._numbered(folder).items():
                if not whole:
                    self._lease.check()
                    self._clear(f"{folder}/{name}")

    def _numbered(self, folder: str) -> dict[str, bool]:
        """The bundles that have any file, and whether each is whole."""
        names = filter(str.isdecimal, self._objects.children(folder))
        return {name: self.has(f"{folder}/{name}/{MARK}") for name in names}

    def _clear(self, name: str) -> None:
        for file in sorted(self._objects.below(name), key=lambda file: file != MARK):
            self._objects.remove(f"{name}/{file}")

    def _send_appended(self) -> None:
        """Puts each grown file whole. Trying again after a failure adds no line twice."""
        with self._sending:
            for name in {name for name, _ in self._unsent[:]}:
                pieces = [piece for piece in self._unsent[:] if piece[0] == name]
                if name not in self._logs:
                    self._logs[name] = self._objects.read(name) or b""
                grown = self._logs[name] + b"".join(data for _, data in pieces)
                self._lease.check()
                self._objects.write(name, grown)
                self._logs[name] = grown
                for piece in pieces:
                    self._unsent.remove(piece)


def _is_visible_object(url: str, name: str) -> bool:
    """Checks for an object outside the run's prefix, which the credentials may not cover.

    Drivers have no common exception for denied access, so any failure returns False.
    """
    with contextlib.suppress(Unreachable):
        return Objects(url).has(name)
    return False
