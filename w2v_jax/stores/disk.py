"""A folder on a local or mounted disk, where things become whole by being renamed."""

import shutil
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from w2v_jax import destinations, files
from w2v_jax.folders import Layout
from w2v_jax.stores.base import Store

UNFINISHED = ".unfinished"


class Disk(Store):
    root: Path
    staging_area = "that folder"

    def __init__(self, path: str) -> None:
        self.root = Path(path).expanduser()

    def place(self, name: str) -> Path:
        return self.root / name

    def exists(self) -> bool:
        return self.root.is_dir()

    def claimed(self, layout: Layout) -> AbstractContextManager[None]:
        return destinations.folder(self.root, layout)

    def has(self, name: str) -> bool:
        return self.place(name).is_file()

    def reading(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(self.place(name))

    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        return files.atomic(self.place(name))

    def append(self, name: str, data: bytes) -> None:
        self.place(name).parent.mkdir(parents=True, exist_ok=True)
        with self.place(name).open("ab") as file:
            file.write(data)

    def remove(self, name: str) -> None:
        self.place(name).unlink()

    def bundles(self, folder: str) -> list[int]:
        try:  # a glob would take a folder that cannot be read for an empty one
            names = [path.name for path in self.place(folder).iterdir()]
        except FileNotFoundError:
            return []
        return [int(name) for name in names if name.isdecimal()]

    def reading_bundle(self, name: str) -> AbstractContextManager[Path]:
        return nullcontext(self.place(name).absolute())

    def stage(self, name: str) -> Path:
        return self.place(name + UNFINISHED).absolute()

    def publish(self, name: str) -> None:
        self.stage(name).rename(self.place(name))

    def withdraw(self, name: str) -> None:
        self.place(name).rename(self.stage(name))

    def set_aside(self, name: str, aside: str) -> None:
        shutil.rmtree(self.place(aside), ignore_errors=True)
        self.place(name).rename(self.place(aside))

    def sweep(self, folder: str) -> None:
        for path in self.place(folder).glob(f"*{UNFINISHED}*"):
            shutil.rmtree(path, ignore_errors=True)
