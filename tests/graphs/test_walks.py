import collections
import itertools

import numpy as np
import pytest
from scipy import stats

import w2v_jax as w2v
from w2v_jax.cli.main import main
from w2v_jax.data.corpus import END, read
from w2v_jax.graphs import graph, walks


def lines(corpus):
    words = corpus.words.to_pylist()
    parts = itertools.groupby(corpus.ids.tolist(), END.__ne__)
    return [[words[word] for word in part] for real, part in parts if real]


def tangle():
    """A hub, a clique, leaves, a loop, a dead end and random edges, with uneven weights."""
    random = np.random.default_rng(0)
    pairs = [(0, node) for node in range(1, 12)] + list(itertools.combinations(range(1, 5), 2))
    pairs += [(5, 5), (11, 12), *random.integers(10, size=(14, 2)).tolist()]
    return [(str(a), str(b), float(random.choice([0.2, 1, 6]))) for a, b in pairs]


def exact(edges, p, q, directed, weighted):
    """node2vec's chances of the next node, by the previous one (or None) and the current one."""
    out = collections.defaultdict(collections.Counter)
    for a, b, weight in edges:
        for source, target in {(a, b)} if directed else {(a, b), (b, a)}:
            out[source][target] = out[source][target] + weight if weighted else 1
    chances = {(None, v): dict(out[v]) for v in out}
    for t in list(out):
        for v in out[t]:
            chances[t, v] = {
                x: weight * (1 / p if x == t else 1 if x in out[t] else 1 / q)
                for x, weight in out[v].items()
            }
    return {k: {x: w / sum(ws.values()) for x, w in ws.items()} for k, ws in chances.items()}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "p, q", [(1, 1), (0.3, 1), (2, 0.5), (0.5, 3), (20, 20), (1e9, 1e9), (1e-9, 1e-9), (1e9, 1e-9)]
)
def test_steps_have_node2vecs_chances(p, q, directed, weighted, monkeypatch):
    monkeypatch.setattr(graph, "MOST_TRIALS", 5000)
    settings = {"p": p, "q": q, "directed": directed, "weighted": weighted}
    seen = collections.defaultdict(collections.Counter)
    for walk in lines(w2v.walks(tangle(), per_node=1000, length=5, **settings)):
        for t, v, x in zip([None, *walk], walk, walk[1:], strict=False):
            seen[t, v][x] += 1
    chances, tails = exact(tangle(), **settings), []
    for state, counts in seen.items():
        assert counts.keys() <= chances[state].keys()
        tails += [(counts[x], counts.total(), chance) for x, chance in chances[state].items()]
    count, total, chance = np.transpose(tails)
    least = np.minimum(
        stats.binom.cdf(count, total, chance), stats.binom.sf(count - 1, total, chance)
    )
    assert len(least) > 50 and least.min() > 1e-4 / len(least)


@pytest.mark.parametrize("p, q", [(1e20, 1e20), (1e20, 1e-20), (1e-20, 1e20), (1, 1e4)])
def test_a_hub_takes_few_look_ups(p, q, monkeypatch):
    looked_up, find = [], graph.Graph.find
    monkeypatch.setattr(graph.Graph, "find", lambda *a: looked_up.append(len(a[1])) or find(*a))
    star = np.stack([np.zeros(5000, int), np.arange(1, 5001)], 1)
    corpus = w2v.walks(star, per_node=1, length=10, p=p, q=q)
    assert 0 < sum(looked_up) < 4 * corpus.tokens


def test_walks_stop_only_at_dead_ends():
    found = lines(w2v.walks([("a", "b"), ("b", "c"), ("d", "d")], directed=True, length=4, q=2))
    counts = collections.Counter(map("".join, found))
    assert counts == {"abc": 10, "bc": 10, "c": 10, "dddd": 10}


def test_a_light_node_keeps_its_chances_beside_heavy_ones():
    edges = [("a", "b", 1e30), ("x", "y", 1e-30), ("x", "z", 3e-30), ("x", "a", 0)]
    found = lines(w2v.walks(edges, weighted=True, directed=True, per_node=2000, length=2))
    counts = collections.Counter(walk[1] for walk in found if walk[0] == "x")
    assert counts.keys() == {"y", "z"} and 1400 < counts["z"] < 1600


def test_every_node_gets_a_vector():
    edges = [(leaf, "hub") for leaf in range(40)]
    corpus = w2v.walks(edges, directed=True, per_node=1)
    assert sorted(corpus.counts)[:40] == [5] * 40
    vectors = w2v.train(corpus, dim=8, epochs=1, devices=1, progress=False)
    assert set(vectors.words) == {"hub", *map(str, range(40))}


def test_only_the_graph_and_the_seed_decide_the_walks(monkeypatch):
    monkeypatch.setattr(walks, "BATCH_TOKENS", 300)
    edges = [edge[:2] for edge in tangle()]
    corpus = w2v.walks(edges, q=2, length=10)
    monkeypatch.setattr(walks, "THREADS", 3)
    again = [(int(b), int(a)) for a, b in edges[::-1] + edges[:5]]
    assert w2v.walks(again, q=2, length=10).fingerprint == corpus.fingerprint
    assert w2v.walks(edges, q=2, length=10, seed=1).fingerprint != corpus.fingerprint
    assert read(lines(corpus)).fingerprint == corpus.fingerprint


def test_the_command_stores_a_corpus_and_guards_other_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text(text := "a,b,n\nNew York,Oslo,2\nOslo,Rome,1\n")
    command = ["walks", "edges.csv", "--columns=a,b,n", "--length=5", "--q=2"]
    for _ in range(2):
        main([*command, "--out=walks"])
        assert capsys.readouterr().out == "walks: 30 walks over 3 nodes, 150 tokens\n"
    edges = [("New York", "Oslo", 2), ("Oslo", "Rome", 1)]
    assert lines(read("walks")) == lines(w2v.walks(edges, weighted=True, length=5, q=2))
    for more, message in [
        (["--out=walks", "--seed=1"], "another corpus"),
        (["--out=edges.csv"], "other files"),
        ([], "--out is missing"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main([*command, *more])
    assert (tmp_path / "edges.csv").read_text() == text


@pytest.mark.parametrize(
    "name, value", [("p", 0), ("q", np.nan), ("length", 1), ("per_node", 1.5), ("seed", -1)]
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(w2v.UserError, match=f"--{name} must"):
        w2v.walks([(1, 2)], **{name: value})
