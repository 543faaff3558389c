"""What a run needs of the place that holds it."""

import abc
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from w2v_jax.folders import Layout


class Store(abc.ABC):
    """Files and bundles under one root, by relative name. A bundle is a folder of files.

    A file or bundle shows only once it is whole. A bundle is made at the path that `stage` gives,
    and then published. A failure to read raises an error, and is never taken for a missing file.
    """

    root: Path | str
    staging_area: str
    """Where bundles are made, in words."""

    @abc.abstractmethod
    def place(self, name: str) -> Path | str:
        """The full path or URL."""

    @abc.abstractmethod
    def exists(self) -> bool:
        """Whether the root is a folder."""

    @abc.abstractmethod
    def claimed(self, layout: Layout) -> AbstractContextManager[None]:
        """Keeps other writers out of a root that is new, empty or of this layout."""

    @abc.abstractmethod
    def has(self, name: str) -> bool:
        """Whether there is such a file."""

    @abc.abstractmethod
    def reading(self, name: str) -> AbstractContextManager[Path]:
        """The file on a local disk. What is opened or mapped in the block stays valid after it."""

    @abc.abstractmethod
    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Opens a file that takes its name at the block's end."""

    def write(self, name: str, data: bytes) -> None:
        with self.writing(name) as file:
            file.write(data)

    @abc.abstractmethod
    def append(self, name: str, data: bytes) -> None:
        """Adds to a file. The data is stored no later than the next file or bundle."""

    @abc.abstractmethod
    def remove(self, name: str) -> None:
        """Deletes a file."""

    @abc.abstractmethod
    def bundles(self, folder: str) -> list[int]:
        """The numbers that name a whole bundle in the folder."""

    @abc.abstractmethod
    def reading_bundle(self, name: str) -> AbstractContextManager[Path]:
        """The bundle on a local disk."""

    @abc.abstractmethod
    def stage(self, name: str) -> Path:
        """The local path at which to make a bundle."""

    @abc.abstractmethod
    def publish(self, name: str) -> None:
        """Stores a staged bundle, which `bundles` then lists."""

    @abc.abstractmethod
    def withdraw(self, name: str) -> None:
        """Takes a bundle off that list, and leaves its files to `sweep`."""

    @abc.abstractmethod
    def set_aside(self, name: str, aside: str) -> None:
        """Keeps a bundle's files under another name, in place of any that had it."""

    @abc.abstractmethod
    def sweep(self, folder: str) -> None:
        """Deletes what it can of the bundles that were withdrawn, or never published."""
