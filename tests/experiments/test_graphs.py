import numpy as np

from experiments.graphs import COMMUNITY, planted, purity


def test_the_graph_has_distinct_edges_and_planted_communities():
    edges = planted(20_000, noise=0.5)
    assert len({frozenset(edge) for edge in edges.tolist()}) == 20_000
    assert 0.4 < np.mean(edges[:, 0] // COMMUNITY == edges[:, 1] // COMMUNITY) < 0.6


def test_purity_is_1_for_the_communities_and_chance_for_noise():
    random = np.random.default_rng(0)
    nodes = random.permutation(4 * COMMUNITY)
    assert purity(nodes.astype(str), np.eye(4)[nodes // COMMUNITY]) == 1
    assert 0.2 < purity(nodes.astype(str), random.normal(size=(len(nodes), 8))) < 0.3
