"""Works through many rows a block at a time, to bound the memory used and to use every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from w2v_jax.cgroups import CORES

A = TypeVar("A")
B = TypeVar("B")


def slices(count: int, size: int) -> list[slice]:
    """Cuts `count` rows into blocks of `size`, of which the last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_threads(function: Callable[[A], B], items: Iterable[A], threads: int = CORES) -> Iterator[B]:
    """`map`, in order, on several threads. Only a few items are taken ahead of the reader."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[B]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
