"""A graph in arrays, and node2vec's step on it (Grover and Leskovec 2016, section 3.2).

A walk that came from t to v goes on to x with a chance in proportion to

    weight(v, x) · (1/p if x = t;  1 if t has an edge to x;  1/q otherwise)

An arc is an edge in one direction. Arcs are sorted by their two ends, and known by their places.
"""

import dataclasses
import functools

import numpy as np
from scipy import sparse

NONE = -1
MOST_TRIALS = 1 << 19  # that are held in memory together


class Graph:
    """Nodes numbered from 0, and their arcs."""

    def __init__(
        self, size: int, ends: np.ndarray, weights: np.ndarray | None, directed: bool
    ) -> None:
        """`ends` is a row of sources and a row of targets, which are below `size`.

        The weights of a repeated edge add up. Without weights, it counts once.
        """
        values = np.ones(ends.shape[1]) if weights is None else weights / weights.max()
        matrix = sparse.csr_array((values, tuple(ends)), (size, size))
        if not directed:
            matrix = matrix + (matrix.T - sparse.diags_array(matrix.diagonal()))
        matrix.eliminate_zeros()
        matrix.sort_indices()
        self.size, self.weighted = size, weights is not None
        self.first = matrix.indptr.astype(np.int64)  # each node's first arc
        self.degree = np.diff(self.first)
        self.source = np.repeat(np.arange(size, dtype=np.int32), self.degree)
        self.target = matrix.indices.astype(np.int32)
        # Arcs lie end to end on a line, each as long as its share of its source's weight. Light
        # nodes are thus not lost in the rounding of heavy ones. Without weights, each is 1 long.
        shares = matrix.data / matrix.sum(1)[self.source] if self.weighted else np.ones(matrix.nnz)
        self.line = np.append(0, np.cumsum(shares))

    @functools.cached_property
    def back(self) -> np.ndarray:
        """Each arc's reverse, or NONE."""
        return self.find(self.target, self.source)

    @functools.cached_property
    def _keys(self) -> np.ndarray:
        return self.source.astype(np.int64) * self.size + self.target

    def find(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The arcs between these nodes, or NONE."""
        keys = source.astype(np.int64) * self.size + target
        arcs = _search(self._keys, keys) - 1
        return np.where(self._keys[arcs] == keys, arcs, NONE)

    def length(self, arcs: np.ndarray) -> np.ndarray:
        """Each arc's length on the line, and 0 for NONE."""
        return np.where(arcs == NONE, 0, self.line[arcs + 1] - self.line[arcs])

    def draw(self, nodes: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """An arc out of each node, by weight."""
        first, last = self.first[nodes], self.first[nodes + 1]
        start, stop = self.span(first, last)
        return self.at(start + random.random(len(nodes)) * (stop - start)).clip(first, last - 1)

    def span(self, first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the arcs from `first` up to `last` start and stop on the line."""
        return (self.line[first], self.line[last]) if self.weighted else (first, last)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The arcs at these points of the line."""
        return _search(self.line, points) - 1 if self.weighted else points.astype(np.int64)


@dataclasses.dataclass(frozen=True)
class Node2vec:
    """Draws exactly, with no table for each edge.

    The way back is weighed by itself, so p costs nothing. The other arcs are drawn by weight, and
    those that q does not favour are mostly rejected. A walk doubles its trials until it would be
    cheaper to list the favoured arcs, and then draws from that list.
    """

    graph: Graph
    p: float
    q: float

    def step(self, came: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The arc that follows each of the arcs `came`, none of which leads to a dead end."""
        graph = self.graph
        if self.p == self.q == 1:
            return graph.draw(graph.target[came], random)
        arcs, trials = self._try(came, random), 1
        while len(waiting := np.flatnonzero(arcs == NONE)):
            for part in np.array_split(waiting, 1 + len(waiting) * trials // MOST_TRIALS):
                few = graph.degree[self._listed(came[part])] <= trials
                arcs[part[few]] = self._list(came[part[few]], random)
                part = part[~few]
                tried = self._try(np.repeat(came[part], trials), random).reshape(-1, trials)
                arcs[part] = tried[np.arange(len(part)), (tried != NONE).argmax(1)]
            trials *= 2
        return arcs

    @property
    def _floor(self) -> float:
        """The bias of an arc that q does not favour, where a favoured one has 1."""
        return min(self.q, 1 / self.q)

    def _favours(self, shared: np.ndarray) -> np.ndarray:
        """A q above 1 favours the neighbours that the last node shares, and one below, the rest."""
        return shared == (self.q > 1)

    def _masses(self, came: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The biased length of the way back, and the plain length of all other ways."""
        graph = self.graph
        here, back = graph.target[came], graph.length(graph.back[came])
        start, stop = graph.span(graph.first[here], graph.first[here + 1])
        return back * min(1, self.q) / self.p, stop - start - back

    def _onward(self, came: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The arcs this far along the ways on, with the way back cut out."""
        graph = self.graph
        here, back = graph.target[came], graph.back[came]
        first, last = graph.first[here], graph.first[here + 1]
        start, cut = graph.span(first, back)
        points = start + distances
        return graph.at(points + (points >= cut) * graph.length(back)).clip(first, last - 1)

    def _try(self, came: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """One trial for each walk: an arc, or NONE."""
        graph = self.graph
        home, away = self._masses(came)
        side, along, luck = random.random((3, len(came)))
        returns = side * (home + away) < home
        arcs = np.where(returns, graph.back[came], self._onward(came, along * away))
        doubted = np.flatnonzero(~returns & (luck >= self._floor))
        shared = graph.find(graph.source[came[doubted]], graph.target[arcs[doubted]]) != NONE
        arcs[doubted[~self._favours(shared)]] = NONE
        return arcs

    def _listed(self, came: np.ndarray) -> np.ndarray:
        """The end whose neighbours include all the favoured. For shared ones, either end does."""
        graph = self.graph
        before, here = graph.source[came], graph.target[came]
        return np.where((self.q > 1) & (graph.degree[before] < graph.degree[here]), before, here)

    def _list(self, came: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Draws among the way back, the floor of every other arc, and what the favoured add."""
        graph, listed = self.graph, self._listed(came)
        bounds = np.append(0, np.cumsum(graph.degree[listed]))
        walk = np.repeat(np.arange(len(came)), graph.degree[listed])
        nodes = graph.target[np.arange(len(walk)) + (graph.first[listed] - bounds[:-1])[walk]]
        before, here = graph.source[came][walk], graph.target[came][walk]
        options = graph.find(here, nodes)
        favoured = self._favours(graph.find(before, nodes) != NONE) & (nodes != before)
        line = np.append(0, np.cumsum(graph.length(options) * favoured))

        home, away = self._masses(came)
        start, extra = line[bounds[:-1]], np.diff(line[bounds])
        masses = np.cumsum([home, self._floor * away, (1 - self._floor) * extra], 0)
        side, along = random.random((2, len(came)))
        points = np.minimum(start + along * extra, np.nextafter(line[bounds[1:]], 0))
        ways = [
            graph.back[came],
            self._onward(came, along * away),
            options.take(line.searchsorted(points, "right") - 1, mode="clip"),
        ]
        return np.choose((side * masses[2] >= masses[:2]).sum(0), ways)


def _search(table: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many of the table's entries are at most each value.

    The values are sorted first, so that the search misses the cache less.
    """
    order = values.argsort()
    places = np.empty_like(order)
    places[order] = table.searchsorted(values[order], "right")
    return places
