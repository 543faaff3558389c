import json
from functools import partial

import numpy as np
import pytest

from experiments import item_data

pytestmark = pytest.mark.usefixtures("optimized_compilation")


@pytest.mark.parametrize("case", item_data.CASES)
def test_corpora_are_seeded_and_labelled(case):
    generate, _ = item_data.CASES[case]
    lines, labels = generate(0)
    assert generate(0) == (lines, labels)
    assert generate(1)[0] != lines
    assert {token for line in lines for token in line} <= labels.keys()


@pytest.mark.parametrize(
    ("case", "sizes"), [("small_baskets", (2, 6)), ("large_baskets", (20, 60))]
)
def test_the_window_spans_the_basket(case, sizes):
    generate, window = item_data.CASES[case]
    lengths = [len(line) for line in generate(0)[0]]
    assert (min(lengths), max(lengths)) == sizes
    assert window == max(lengths) - 1


def test_without_noise_a_line_stays_in_its_group():
    settings = {"groups": 4, "noise": 0, "lines": 50}
    walks = item_data.walks(0, nodes=40, **settings)
    topics = item_data.baskets(0, items=40, sizes=(2, 6), by_group=True, **settings)
    visits = item_data.users_and_items(0, each=42, **settings)
    for lines, labels in (walks, topics, visits):
        assert all(len({labels[token] for token in line}) == 1 for line in lines)
    order = [topics[1][line[0]] for line in topics[0]]
    assert order == sorted(order)
    tokens = np.array(visits[0])
    assert set(tokens[:, ::2].flat).isdisjoint(tokens[:, 1::2].flat)


@pytest.mark.parametrize("sizes", [(30, 20), (15, 4, 1), (3, 2)])
def test_purity_matches_a_naive_search(sizes):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    matrix = rng.normal(size=(len(groups), 3)) + np.eye(3)[groups]
    shares = []
    for i, group in enumerate(groups):
        cosines = matrix @ matrix[i] / np.linalg.norm(matrix, axis=1)
        others = [j for j in np.argsort(-cosines) if j != i]
        if nearest := others[: min(10, sizes[group] - 1)]:
            shares.append(np.mean(groups[nearest] == group))
    labels = {f"w{i}": group for i, group in enumerate(groups)}
    assert item_data.purity(list(labels), matrix, labels) == pytest.approx(np.mean(shares))


@pytest.mark.parametrize(
    ("case", "model"),
    [
        ("walks_400", "cbow"),
        ("walks_400_wide", "skipgram"),
        ("small_baskets", "cbow"),
        ("large_baskets", "cbow"),
        ("users_and_items", "skipgram"),
        ("sorted_topics", "skipgram"),
    ],
)
def test_purity_keeps_up_with_gensim(case, model):
    ours, theirs = (
        item_data.mean_purity(name, case, model, seeds=1) for name in item_data.TRAINERS
    )
    assert ours >= theirs - 0.02


def test_both_trainers_find_clean_groups(monkeypatch, tmp_path, capsys):
    easy = partial(item_data.walks, nodes=40, groups=2, noise=0, lines=500)
    monkeypatch.setitem(item_data.CASES, "easy", (easy, 5))
    item_data.run(["easy"], ["skipgram"], seeds=1, out=tmp_path / "purity.json")
    scores = json.loads((tmp_path / "purity.json").read_text())["easy"]["skipgram"]
    assert scores.keys() == {"w2v_jax", "gensim"}
    assert min(scores.values()) > 0.95
    row = capsys.readouterr().out.splitlines()[-1].split()
    assert row == ["easy", "skipgram", *(f"{score:.3f}" for score in scores.values())]
