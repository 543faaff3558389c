"""Overlaps the making, the examining and the use of a series of large things."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@contextlib.contextmanager
def pipeline(items: Iterator[T], examine: Callable[[T], T]) -> Iterator[Iterator[T]]:
    """`map(examine, items)`, with each of the two a step ahead in a thread of its own.

    Meanwhile a matrix product gets half of the cores.
    """
    blas = ThreadpoolController().select(user_api="blas")
    threads = min((library["num_threads"] for library in blas.info()), default=1)
    with (
        blas.limit(limits=max(1, threads // 2)),
        ThreadPoolExecutor(1) as maker,
        ThreadPoolExecutor(1) as examiner,
    ):
        yield _ahead(map(examine, _ahead(items, maker)), examiner)


def _ahead(items: Iterator[T], thread: Executor) -> Iterator[T]:
    coming = thread.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = thread.submit(next, items, None)
        yield item
