"""Runs the blocks' jobs in threads, and renumbers their words into one stream of ids."""

import collections
import contextlib
import hashlib
import os
from collections.abc import Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import IO, Any

import numpy as np
import pyarrow as pa

from w2v_jax.cgroups import CORES
from w2v_jax.data.blocks import END, Block, Jobs
from w2v_jax.io.arrays import compose_strings

THREADS = min(CORES, 16)  # past this, reading and merging set the pace
SHARDS = 16
IDS_AT_ONCE = 1 << 20


def merge(
    jobs: Jobs, file: IO[bytes], known: str | None = None
) -> tuple[pa.Array, np.ndarray, str]:
    """Writes the ids to `file`, and returns the words, their counts and the fingerprint.

    The calling thread reads, so a user's generator stays on its own thread. A pool tokenises,
    one thread numbers the blocks in order, and one more stores them.

    Words that differ only in how their accents are written then become one, unless they give
    the `known` fingerprint as they stand: that of a stored run or corpus which keeps them apart.
    """
    with (
        contextlib.closing(jobs),
        ThreadPoolExecutor(THREADS) as tokenisers,
        ThreadPoolExecutor(THREADS) as mergers,
        ThreadPoolExecutor(1) as disk,
        ThreadPoolExecutor(1) as in_order,
    ):
        writer = _Writer(file, mergers, disk)
        running: collections.deque[Future[None]] = collections.deque()
        for job in jobs:
            running.append(in_order.submit(writer.add, tokenisers.submit(job)))
            if len(running) > 2 * THREADS:
                running.popleft().result()
        for future in running:
            future.result()
        writer.flush()
        writer.stored.result()
    words, counts = writer.words, writer.counts
    fingerprint = _fingerprint(writer.digest, words)
    if fingerprint != known and not (spellings := compose_strings(words)).equals(words):
        encoded = spellings.dictionary_encode()
        words, table = encoded.dictionary, encoded.indices.to_numpy()
        counts = np.zeros(len(words), np.int64)
        np.add.at(counts, table, writer.counts)
        fingerprint = _fingerprint(_rewrite(file, table), words)
    pa.default_memory_pool().release_unused()
    return words, counts, fingerprint


def _rewrite(file: IO[bytes], table: np.ndarray) -> Any:
    """Renumbers the file's ids in place, and returns their digest."""
    digest, table = hashlib.sha256(), np.append(table, np.int32(END))
    file.seek(0)
    while data := file.read(4 * IDS_AT_ONCE):
        ids = table.take(np.frombuffer(data, np.int32))
        file.seek(-len(data), os.SEEK_CUR)
        file.write(ids.data)
        digest.update(ids.data)
    return digest


def _fingerprint(digest_of_ids: Any, words: pa.Array) -> str:
    for part in layout(words):
        digest_of_ids.update(part.data)
    return digest_of_ids.hexdigest()


class _Writer:
    """Gives the words of successive blocks their ids in the whole corpus, and stores the text."""

    def __init__(self, file: IO[bytes], pool: Executor, disk: Executor) -> None:
        self.file, self.pool, self.disk = file, pool, disk
        self.words = pa.array([], pa.large_string())
        self.counts = np.zeros(0, np.int64)
        self.digest = hashlib.sha256()
        self.waiting: list[Block] = []
        self.last = END  # the id that was stored last
        self.stored = disk.submit(self._store, [])

    def add(self, block: Future[Block]) -> None:
        # Numbering hashes the known words again, so blocks wait until they outweigh them.
        self.waiting.append(block.result())
        if sum(len(b.words) + len(b.ids) // 16 for b in self.waiting) > 3 * len(self.words):
            self.flush()

    def flush(self) -> None:
        blocks, self.waiting = self.waiting, []
        if not blocks:
            return
        parts = [self.words, *(block.words for block in blocks)]
        self.words, numbers = _number(parts, self.pool)
        self.counts = np.pad(self.counts, (0, len(self.words) - len(self.counts)))
        tables = np.split(numbers, np.cumsum([len(part) for part in parts]))[1:-1]
        renumbered = self.pool.map(_renumber, blocks, tables)
        for block, table in zip(blocks, tables, strict=True):
            np.add.at(self.counts, table, block.counts)
        self.stored.result()
        self.stored = self.disk.submit(self._store, renumbered)

    def _store(self, blocks: Iterable[np.ndarray]) -> None:
        for ids in blocks:
            if len(ids) and ids[0] == self.last == END:
                ids = ids[1:]
            if len(ids):
                self.last = ids[-1]
                self.digest.update(ids.data)
                self.file.write(ids.data)


def _renumber(block: Block, table: np.ndarray) -> np.ndarray:
    return np.append(table, np.int32(END)).take(block.ids)


def _number(parts: list[pa.Array], pool: Executor) -> tuple[pa.Array, np.ndarray]:
    """The distinct words in order of first appearance, and each word's place among them.

    This is `dictionary_encode` in parallel: equal words fall in the same shard.
    """
    words, shards = pa.concat_arrays(parts), np.concatenate(list(pool.map(_shards, parts)))
    first = np.empty(len(words), np.int32)

    def find_first(shard: int) -> None:
        places = np.flatnonzero(shards == shard)
        codes = words.take(places).dictionary_encode().indices.to_numpy()
        is_new = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
        first[places] = places[is_new][codes]

    list(pool.map(find_first, range(SHARDS)))
    is_first = first == np.arange(len(words), dtype=np.int32)
    return words.filter(is_first), (np.cumsum(is_first, dtype=np.int32) - 1).take(first)


def _shards(words: pa.Array) -> np.ndarray:
    """A cheap hash of each word's last two bytes."""
    offsets, data = layout(words)
    last = offsets[1:] - 1
    return (data.take(last) + 7 * data.take(np.maximum(last - 1, offsets[:-1]))) % SHARDS


def layout(words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and bytes of an unsliced array of large strings."""
    _, offsets, data = words.buffers()
    offsets = np.frombuffer(offsets, np.int64, len(words) + 1)
    return offsets, np.frombuffer(data or b"", np.uint8, offsets[-1])
