"""Neighbour purity on graph walks, baskets and other data that is not prose, beside gensim.

Every corpus is generated with a hidden group for each token. Purity is the share of a token's
nearest neighbours that are in its group. Both trainers keep their defaults, but for the window.

    python -m experiments.item_data --out=item_data.json
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from absl import app, flags, logging
from scipy import sparse

import w2v_jax as w2v
from w2v_jax.files import write_json

Lines = list[list[str]]
Data = tuple[Lines, dict[str, int]]  # The corpus, and the group of each token.
Embedding = tuple[Sequence[str], np.ndarray]

MODELS = ("skipgram", "cbow")


def walks(seed: int, *, nodes: int, groups: int, noise: float, lines: int) -> Data:
    """Random walks of 40 nodes on a graph with planted communities and a mean degree near 10."""
    rng = np.random.default_rng(seed)
    labels = np.arange(nodes) % groups
    sources = np.repeat(np.arange(nodes), 5)
    targets = _draw(rng, labels[sources], nodes, groups, noise, skew=0)
    edges = sparse.csr_array((sources != targets, (sources, targets)), shape=(nodes, nodes))
    graph = edges + edges.T
    steps = [rng.permutation(lines) % nodes]
    for _ in range(39):
        first, last = graph.indptr[steps[-1]], graph.indptr[steps[-1] + 1]
        steps.append(graph.indices[rng.integers(first, last)])
    return _named(np.transpose(steps).tolist(), labels)


def baskets(
    seed: int,
    *,
    items: int,
    groups: int,
    noise: float,
    lines: int,
    sizes: tuple[int, int],
    by_group: bool = False,
    skew: float = 1,
) -> Data:
    """Lines of `sizes` Zipfian items from one group each; `by_group` sorts the corpus by topic."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(groups, size=lines)
    if by_group:
        topics.sort()
    lengths = rng.integers(*sizes, size=lines, endpoint=True)
    tokens = _draw(rng, np.repeat(topics, lengths), items, groups, noise, skew)
    rows = np.split(tokens, np.cumsum(lengths)[:-1])
    return _named([row.tolist() for row in rows], np.arange(items) % groups)


def users_and_items(seed: int, *, each: int, groups: int, noise: float, lines: int) -> Data:
    """Lines of 16 tokens that go user, item, user, item…, mostly of one taste."""
    rng = np.random.default_rng(seed)
    tastes = np.repeat(rng.integers(groups, size=(lines, 1)), 16, axis=1)
    tokens = _draw(rng, tastes, each, groups, noise, skew=1)
    tokens[:, 1::2] += each
    return _named(tokens.tolist(), np.tile(np.arange(each) % groups, 2))


def _draw(
    rng: np.random.Generator, group: np.ndarray, size: int, groups: int, noise: float, skew: float
) -> np.ndarray:
    """A token of each `group`, or with chance `noise` of any. Popularity falls as rank^−skew."""
    popularity = np.arange(1.0, size // groups + 1) ** -skew
    rank = rng.choice(len(popularity), group.shape, p=popularity / popularity.sum())
    stray = rng.random(group.shape) < noise
    return rank * groups + np.where(stray, rng.integers(groups, size=group.shape), group)


def _named(rows: list[list[int]], labels: np.ndarray) -> Data:
    lines = [[str(token) for token in row] for row in rows]
    return lines, {str(token): int(label) for token, label in enumerate(labels)}


_walks_34 = partial(walks, nodes=34, groups=2, noise=0.5, lines=1250)
_walks_400 = partial(walks, nodes=400, groups=10, noise=0.42, lines=1500)
_walks_4000 = partial(walks, nodes=4000, groups=20, noise=0.4, lines=6000)
_baskets = partial(baskets, items=1000, groups=10)

# Each name gives a generator, which takes the seed, and the window to train with.
CASES: dict[str, tuple[Callable[[int], Data], int]] = {
    "walks_34": (_walks_34, 5),
    "walks_400": (_walks_400, 5),
    "walks_400_wide": (_walks_400, 10),
    "walks_4000": (_walks_4000, 5),
    "walks_4000_wide": (_walks_4000, 10),
    "small_baskets": (partial(_baskets, noise=0.55, lines=25000, sizes=(2, 6)), 5),
    "large_baskets": (partial(_baskets, noise=0.73, lines=2000, sizes=(20, 60)), 59),
    "users_and_items": (partial(users_and_items, each=1000, groups=10, noise=0.57, lines=10000), 5),
    "sorted_topics": (partial(_baskets, noise=0.52, lines=10000, sizes=(8, 22), by_group=True), 5),
}


def purity(words: Sequence[str], matrix: np.ndarray, labels: Mapping[str, int]) -> float:
    """The mean share of a word's 10 nearest neighbours, by cosine, that have its label.

    A word with fewer than 10 others in its group is judged on that many neighbours.
    """
    label = np.array([labels[word] for word in words])
    unit = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-30)
    distances = -unit @ unit.T
    np.fill_diagonal(distances, np.inf)
    ranks = np.arange(min(10, len(words) - 1))
    nearest = np.argpartition(distances, ranks)[:, ranks]
    judged = np.minimum(np.bincount(label)[label] - 1, 10)
    hits = (label[nearest] == label[:, None]) & (ranks < judged[:, None])
    return float(np.mean(hits.sum(axis=1)[judged > 0] / judged[judged > 0]))


def train_w2v_jax(
    lines: Lines, model: str, window: int, seed: int, sample: float = 1e-3
) -> Embedding:
    vectors = w2v.train(lines, model=model, window=window, seed=seed, sample=sample, progress=False)
    return vectors.words, vectors.matrix


def train_gensim(
    lines: Lines, model: str, window: int, seed: int, sample: float = 1e-3
) -> Embedding:
    """Trains on one thread, since only then does gensim repeat its result."""
    from gensim.models import Word2Vec

    skipgram = model == "skipgram"
    vectors = Word2Vec(lines, sg=skipgram, window=window, seed=seed, sample=sample, workers=1).wv
    return vectors.index_to_key, vectors.vectors


TRAINERS = {"w2v_jax": train_w2v_jax, "gensim": train_gensim}


def mean_purity(trainer: str, case: str, model: str, seeds: int) -> float:
    """The mean over `seeds` runs, each with its own corpus and its own training seed."""
    generate, window = CASES[case]
    scores = []
    for seed in range(seeds):
        lines, labels = generate(seed)
        scores.append(purity(*TRAINERS[trainer](lines, model, window, seed), labels))
    return float(np.mean(scores))


def run(cases: Sequence[str], models: Sequence[str], seeds: int, out: Path) -> None:
    """Prints the table, and writes it to `out` as {case: {model: {trainer: purity}}}."""
    results: dict[str, dict[str, dict[str, float]]] = {case: {} for case in cases}
    print(f"{'case':18}{'model':10}" + "".join(f"{name:>9}" for name in TRAINERS))
    for case in cases:
        for model in models:
            row = {name: mean_purity(name, case, model, seeds) for name in TRAINERS}
            print(f"{case:18}{model:10}" + "".join(f"{score:9.3f}" for score in row.values()))
            results[case][model] = row
            write_json(out, results, indent=2)


def main(argv: Sequence[str]) -> None:
    if len(argv) > 1:
        raise app.UsageError(f"unexpected argument {argv[1]!r}; choose cases with --cases")
    logging.set_verbosity(logging.WARNING)  # gensim's log would bury the table.
    run(flags.FLAGS.cases, flags.FLAGS.models, flags.FLAGS.seeds, Path(flags.FLAGS.out))


def _define_subset(name: str, choices: Sequence[str]) -> None:
    listing = ", ".join(choices)
    flags.DEFINE_list(name, list(choices), f"any of {listing}")
    flags.register_validator(name, set(choices).issuperset, f"choose from {listing}")


if __name__ == "__main__":
    _define_subset("cases", list(CASES))
    _define_subset("models", MODELS)
    flags.DEFINE_integer("seeds", 3, "runs to average", lower_bound=1)
    flags.DEFINE_string("out", "item_data.json", "the JSON file to write")
    app.run(main)
