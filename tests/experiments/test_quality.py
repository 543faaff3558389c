"""Corpora on which a careless default gives poor vectors."""

import numpy as np
import pytest

import w2v_jax as w2v
from experiments import corpus_shapes, finetuning, item_data
from experiments.corpus_shapes import Shape

pytestmark = pytest.mark.usefixtures("optimized_compilation")

HARD = {
    "whole lines of 200": Shape(100, 200, 10, 40, on_topic=0.4, window=200),
    "few lines of 500": Shape(40, 500, 10, 30, on_topic=0.4, window=500),
    "one token in most places": Shape(2000, 40, 10, 50, 0.8, window=5, filler=0.75, sample=0),
}


@pytest.mark.parametrize("model", item_data.MODELS)
@pytest.mark.parametrize("name", HARD)
def test_purity_keeps_up_with_gensim(name, model):
    ours, theirs = (corpus_shapes.purity(x, HARD[name], model, 0) for x in item_data.TRAINERS)
    assert ours >= theirs - 0.05


def test_a_random_shape_follows_its_seed_and_is_scored():
    row = corpus_shapes.measure(1, "cbow")
    assert corpus_shapes.random_shape(1) == Shape(*(row[name] for name in Shape._fields))
    assert row["lead"] >= -0.05


@pytest.mark.parametrize("model", item_data.MODELS)
@pytest.mark.parametrize("start", ["run", "file", "add_outputs"])
def test_fine_tuning_keeps_old_words_and_teaches_new_ones(model, start, tmp_path):
    """The small text is noisier than the first, and spells one word of each topic anew."""
    flags = {"model": model, "dim": 32, "devices": 1}
    topics = {"items": 400, "groups": 10, "sizes": (10, 10)}
    lines, labels = item_data.baskets(0, noise=0.3, lines=10_000, **topics)
    base = w2v.train(lines, add_outputs=start == "add_outputs", **flags)
    base.save(path := tmp_path / ("base.txt" if start == "file" else "base.npz"))
    small = item_data.baskets(1, noise=0.5, lines=400, **topics)[0]
    small = [[f"new {word}" if int(word) < 10 else word for word in line] for line in small]

    tuned = w2v.train(small, init_from=path, **flags)
    old = tuned.first(len(base))
    assert np.mean(np.sum(old.unit * base.unit, 1)) > 0.95
    before, after = (item_data.purity(v.words, v.matrix, labels) for v in (base, old))
    assert after >= before - 0.02
    nearest = old.neighbours(tuned[[f"new {topic}" for topic in range(10)]], top=1)
    assert sum(labels[best[0][0]] == topic for topic, best in enumerate(nearest)) >= 9


def test_the_anchor_holds_old_words_and_twins_are_found_as_in_gensim(speeches, tmp_path):
    base = w2v.train(speeches, devices=1)
    lines = [line.split() for line in speeches.read_text().splitlines()[:100]]
    moved = [
        np.linalg.norm(w2v.train(lines, init_from=base, **flags).matrix[: len(base)] - base.matrix)
        for flags in ({}, {"anchor": 0})
    ]
    assert moved[0] < moved[1] / 5
    (tmp_path / "small.txt").write_text("\n".join(map(" ".join, lines)))
    row = finetuning.measure(base, tmp_path / "small.txt", "skipgram")
    assert row["twins, ours"] >= row["twins, gensim"]
