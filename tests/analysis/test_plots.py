import itertools
import sys

import numpy as np
import pytest
from matplotlib.text import Text
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

from w2v_jax.analysis.drawing import plots, projection
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

WORDS = ["$", r"$\bad{$", "paris", "france", "rome", "italy", *(f"word{i}" for i in range(60))]
MODEL = Vectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 6)))


def labels(figure):
    """The words on a figure, which must render, with no label over another."""
    assert figure._repr_png_().startswith(b"\x89PNG")
    texts = [text for axes in figure.axes for text in axes.texts if text.get_text()]
    boxes = [Text.get_window_extent(text) for text in texts]  # without their leader lines
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    return [text.get_text() for text in texts]


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
def test_pca_agrees_with_scikit_learn(shape):
    points = np.random.default_rng(0).normal(size=shape) + 3
    assert pdist(projection.pca(points)) == pytest.approx(pdist(PCA(2).fit_transform(points)))


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_map_labels_the_words_and_their_neighbours(method):
    near = {word for seed in WORDS[:2] for word, _ in MODEL.most_similar(seed, top=5)}
    shown = labels(plots.word_map(MODEL, WORDS[:2], neighbours=5, method=method))
    assert set(shown) == near | set(WORDS[:2])


def test_labels_keep_apart_where_dots_coincide():
    model = Vectors(WORDS[:12], np.repeat(np.eye(3), 4, axis=0))
    assert labels(plots.word_map(model)) == model.words
    assert labels(plots.word_map(model, "paris", neighbours=0, method="tsne")) == ["paris"]


def test_arrows_join_each_pair():
    figure = plots.relations(MODEL, [WORDS[:2], ("word1", "word2")], "capital-world")
    assert labels(figure) == [*WORDS[:2], "word1", "word2", "france", "paris", "italy", "rome"]
    texts = figure.axes[1].texts
    word_at = {tuple(text.xy): text.get_text() for text in texts if text.get_text()}
    arrows = [(word_at[tuple(t.xyann)], word_at[tuple(t.xy)]) for t in texts if not t.get_text()]
    assert arrows == [("france", "paris"), ("italy", "rome")]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.word_map(MODEL, "pariss"), "did you mean 'paris'"),
        (lambda: plots.word_map(MODEL, method="umap"), "pca, tsne"),
        (lambda: plots.relations(MODEL, "capitals"), "capital-world"),
        (lambda: plots.relations(MODEL, "family"), "knows no word pair"),
        (lambda: plots.relations(MODEL, ("rome", "italy")), "list of word pairs"),
        (lambda: plots.curves(MODEL), "not a run"),
    ],
)
def test_mistakes_are_named(draw, message):
    with pytest.raises(UserError, match=message):
        draw()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UserError, match="`plot` extra"):
        plots.word_map(MODEL)
