"""Random walks on a graph as a corpus: DeepWalk's, or with p and q, node2vec's."""

import functools
import numbers
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from w2v_jax.config import Config
from w2v_jax.data import corpus
from w2v_jax.data.blocks import END, Block, Jobs, Ready
from w2v_jax.data.merging import THREADS
from w2v_jax.data.sources import Name
from w2v_jax.errors import UserError
from w2v_jax.graphs.edges import read_edges
from w2v_jax.graphs.graph import Graph, Node2vec
from w2v_jax.io.options import InputOptions

PER_NODE, LENGTH = 10, 80
MOST_BIAS = 1e30
BATCH_TOKENS = 1 << 21


def walks(
    edges: Any,
    out: Name | None = None,
    *,
    per_node: int = PER_NODE,
    length: int = LENGTH,
    p: float = 1.0,
    q: float = 1.0,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weighted: bool | None = None,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
    skip_lines: int | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
) -> corpus.Corpus:
    """Starts `per_node` walks of `length` nodes from every node, as a corpus for `train`.

    Args:
        edges: A path or URL, a table, an array, a list of pairs or triples, a sparse matrix or a
            networkx graph.
        out: A directory to store the corpus in, as by `prepare`.
        per_node: The number of walks that start from each node.
        length: The number of nodes in a walk.
        p: node2vec's return parameter. Above 1, a walk seldom steps straight back.
        q: node2vec's in-out parameter. Above 1, a walk stays close; below 1, it moves outward.
        directed: Whether an edge leads only from its source to its target. By default only those
            of a directed networkx graph do.
        bipartite: Whether sources and targets are two kinds of node. Their keys are then prefixed
            with their columns' names, as in user:5 and item:5.
        weighted: Whether the edges have weights, if the columns leave that unclear.
        columns: The source, the target and any weight, by name or by position from 1.
        header: Whether the first row names the columns; detected if None.
        delimiter: The string between the fields of a text file; detected if None.
        quoting: How a text file writes a quote in a quoted field; detected if None.
        skip_lines: The number of title lines in a text file; detected if None.
        encoding: That of a text file.
        seed: The seed of all randomness.

    Raises:
        UserError: An argument is invalid, or `edges` is malformed or ambiguous.
    """
    for name, value, least in (("per_node", per_node, 1), ("length", length, 2), ("seed", seed, 0)):
        if not isinstance(value, numbers.Integral) or value < least:
            raise UserError(f"--{name} must be a whole number of {least} or more, not {value!r}")
    for name, bias in (("p", p), ("q", q)):
        if not (isinstance(bias, numbers.Real) and 1 / MOST_BIAS <= bias <= MOST_BIAS):
            raise UserError(f"--{name} must be from {1 / MOST_BIAS:g} to {MOST_BIAS}, not {bias!r}")
    options = InputOptions(
        encoding=encoding,
        delimiter=delimiter,
        quoting=quoting,
        header=header,
        skip_lines=skip_lines,
    )
    names, endpoints, weights, directed = read_edges(
        edges, options, columns, weighted, directed, bipartite
    )
    walker = Node2vec(Graph(len(names), endpoints, weights, directed), p, q)
    source: Any = Ready(_jobs(walker, names, per_node, length, seed))
    return corpus.read(source) if out is None else corpus.prepare(source, out)


def _jobs(walker: Node2vec, names: pa.Array, per_node: int, length: int, seed: int) -> Jobs:
    """The walks as blocks. A node too rare for the default `min_count` starts further walks."""
    random, seen = np.random.default_rng(seed), np.zeros(len(names), np.int64)
    orders = [random.permutation(len(names)).astype(np.int32) for _ in range(per_node)]
    starts: np.ndarray = np.concatenate(orders)
    while len(starts):
        for rows in _batches(walker, starts, length, random):
            np.add.at(seen, rows[rows != END], 1)
            yield functools.partial(_block, names, rows)
        starts = np.flatnonzero(seen < Config.min_count)


def _batches(
    walker: Node2vec, starts: np.ndarray, length: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Each batch has a generator of its own, so the number of threads does not change the walks."""
    parts = np.array_split(starts, min(len(starts), -(-len(starts) * length // BATCH_TOKENS)))
    walk = functools.partial(_walk, walker, length)
    with (
        ThreadPoolExecutor(THREADS) as pool,
        tqdm(desc="walking", total=len(starts), unit="walk", disable=None, leave=False) as bar,
    ):
        for first in range(0, len(parts), THREADS):
            some = parts[first : first + THREADS]
            for rows in pool.map(walk, some, random.spawn(len(some))):
                bar.update(len(rows))
                yield rows


def _walk(
    walker: Node2vec, length: int, starts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """A row for each start: its walk, which stops at a dead end, and then at least one END."""
    graph = walker.graph
    steps = np.full((length + 1, len(starts)), END, np.int32)
    steps[0] = starts
    going = np.flatnonzero(graph.degree[starts])
    arcs = graph.draw(starts[going], random)
    steps[1, going] = graph.target[arcs]
    for place in range(2, length):
        able = graph.degree[graph.target[arcs]] > 0
        going, arcs = going[able], walker.step(arcs[able], random)
        steps[place, going] = graph.target[arcs]
    return steps.T


def _block(names: pa.Array, rows: np.ndarray) -> Block:
    real = rows != END
    nodes = pa.array(rows[real]).dictionary_encode()
    tokens = nodes.indices.to_numpy()
    ids = np.insert(tokens, np.cumsum(real.sum(1)), END)
    return Block(names.take(nodes.dictionary), np.bincount(tokens), ids)
