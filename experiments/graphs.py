"""From an edge list to saved vectors, beside PecanPy: whole processes, and neighbour purity.

The graph has planted communities. Both programs get the same walks a node, length, window,
dimensions, epochs and cores, and both write .npz, which is PecanPy's quickest format. PecanPy pins
an old numpy, so give it an environment of its own:

    python -m venv pecanpy && pecanpy/bin/pip install pecanpy
    python -m experiments.graphs --pecanpy=pecanpy/bin/pecanpy
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

import w2v_jax as w2v
from experiments.processes import W2V, Timing, timed
from experiments.study import Row, table
from w2v_jax.cgroups import CORES
from w2v_jax.files import write_json

FLAGS = flags.FLAGS
DEGREE, COMMUNITY = 40, 100  # a node's mean number of edges; nodes in a community
NEIGHBOURS, JUDGED = 10, 2000


def planted(edges: int, noise: float) -> np.ndarray:
    """Distinct edges, of which the share `noise` ignores the communities. Some nodes are hubs."""
    random, nodes = np.random.default_rng(0), 2 * edges // DEGREE // COMMUNITY * COMMUNITY
    pull = np.arange(1.0, COMMUNITY + 1) ** -0.5
    ranks = random.choice(COMMUNITY, (2 * edges, 2), p=pull / pull.sum())
    groups = random.integers(nodes // COMMUNITY, size=ranks.shape)
    groups[:, 1] = np.where(random.random(len(groups)) < noise, groups[:, 1], groups[:, 0])
    pairs = np.sort(groups * COMMUNITY + ranks, 1)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    return pairs[
        np.sort(np.unique(pairs[:, 0] * nodes + pairs[:, 1], return_index=True)[1])[:edges]
    ]


def purity(names: Sequence[str], matrix: np.ndarray) -> float:
    """The share of a node's nearest neighbours, by cosine, that are in its community.

    It is the mean over a sample of the nodes, which is the same for each program.
    """
    nodes = np.array(names).astype(int)
    unit = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True))[nodes.argsort()]
    community, shares = np.sort(nodes) // COMMUNITY, []
    for row in np.random.default_rng(0).permutation(len(nodes))[:JUDGED]:
        distances = -(unit @ unit[row])
        distances[row] = np.inf
        nearest = np.argpartition(distances, NEIGHBOURS)[:NEIGHBOURS]
        shares.append(np.mean(community[nearest] == community[row]))
    return float(np.mean(shares))


def ours(edges: Path, folder: Path) -> Row:
    walks, run, out = folder / "walks", folder / "run", folder / "ours.npz"
    walking = {"per_node": FLAGS.per_node, "length": FLAGS.length, "p": FLAGS.p, "q": FLAGS.q}
    training = {"dim": FLAGS.dim, "window": FLAGS.window, "epochs": 1, "progress": False}
    timings = [
        timed(*W2V, "walks", edges, *_flags(walking | {"out": walks})),
        timed(*W2V, "train", *_flags(training | {"corpus": walks, "workdir": run})),
        timed(*W2V, "export", run, out),
    ]
    vectors = w2v.load(out)
    row = _row("w2v_jax", timings, vectors.words, vectors.matrix)
    return row | {"seconds walking": timings[0].seconds}


def pecanpy(edges: Path, folder: Path) -> Row:
    out = folder / "pecanpy.npz"
    settings = {
        "input": edges,
        "output": out,
        "mode": FLAGS.mode or ("FirstOrderUnweighted" if FLAGS.p == FLAGS.q == 1 else "SparseOTF"),
        "num-walks": FLAGS.per_node,
        "walk-length": FLAGS.length - 1,  # it counts steps
        "p": FLAGS.p,
        "q": FLAGS.q,
        "dimensions": FLAGS.dim,
        "window-size": FLAGS.window,
        "epochs": 1,
        "workers": CORES,
        "random_state": 0,
    }
    timing = timed(FLAGS.pecanpy, *_flags(settings))
    with np.load(out) as stored:
        return _row(f"PecanPy, {settings['mode']}", [timing], stored["IDs"], stored["data"])


def _flags(settings: Row) -> list[str]:
    return [f"--{name}={value}" for name, value in settings.items()]


def _row(name: str, timings: list[Timing], nodes: Sequence[str], matrix: np.ndarray) -> Row:
    return {
        "program": name,
        "nodes": len(nodes),
        "purity": purity(nodes, matrix),
        "peak MB": max(timing.peak_bytes for timing in timings) // 10**6,
        "seconds": sum(timing.seconds for timing in timings),
    }


def main(argv: Sequence[str]) -> None:
    if len(argv) > 1:
        raise app.UsageError(f"unexpected argument {argv[1]!r}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(edges := folder / "edges.tsv", planted(FLAGS.edges, FLAGS.noise), "%d", "\t")
        rows = [run(edges, folder) for run in ([ours, pecanpy] if FLAGS.pecanpy else [ours])]
    write_json(Path(FLAGS.out), rows, indent=2)
    print(table(rows))


if __name__ == "__main__":
    flags.DEFINE_string("pecanpy", None, "PecanPy's program; without it, only w2v_jax runs")
    flags.DEFINE_string("mode", None, "PecanPy's mode, if not the one that it recommends")
    flags.DEFINE_integer("edges", 1_000_000, "edges in the graph", lower_bound=10_000)
    flags.DEFINE_float("noise", 0.6, "the share of edges that ignore the communities")
    flags.DEFINE_integer("per_node", 10, "walks from each node")
    flags.DEFINE_integer("length", 30, "nodes in a walk")
    flags.DEFINE_float("p", 1.0, "node2vec's p")
    flags.DEFINE_float("q", 0.5, "node2vec's q")
    flags.DEFINE_integer("dim", 128, "dimensions")
    flags.DEFINE_integer("window", 10, "nodes on each side")
    flags.DEFINE_string("out", "graphs.json", "the JSON file to write")
    app.run(main)
