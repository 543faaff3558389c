"""What --init_from inherits from the starting model, and what it holds in place."""

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.models.cbow import CBOW

BASE_SETTINGS = {"model": "cbow", "window": 3, "min_count": 2, "negative": 3}


@pytest.fixture(scope="module")
def base_run(lines, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("base") / "run"
    w2v.train(lines, workdir, dim=8, epochs=2, **BASE_SETTINGS)
    return workdir


@pytest.fixture(scope="module")
def new_lines(lines):
    return [*lines[:200], *[["w1", "new", "w2"]] * 2]


@pytest.mark.parametrize("source", ["run", "checkpoint", "object", "base.npz", "base.fasttext"])
def test_model_and_settings_are_inherited(base_run, new_lines, tmp_path, source):
    checkpoint = f"{base_run}@{w2v.Run(base_run).steps()[0]}"
    start = {"run": base_run, "checkpoint": checkpoint, "object": w2v.load(base_run)}.get(source)
    if start is None:
        w2v.load(base_run).save(start := tmp_path / source)
    tuned = w2v.train(new_lines, init_from=start)
    assert tuned.settings.items() >= BASE_SETTINGS.items()
    assert "new" in tuned


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"window": 5}, {"model": "cbow", "window": 5, "min_count": 2}),
        ({"model": "skipgram"}, {"model": "skipgram", "window": 3, "min_count": 2}),
        ({"model": CBOW(window=4)}, {"model": "cbow", "window": 4, "min_count": 2}),
        ({"config": w2v.Config(model="skipgram", window=5)}, {"model": "skipgram", "window": 5}),
        ({"loss": "hs"}, {"model": "cbow", "window": 3, "loss": "hs"}),
    ],
)
def test_given_settings_override_inherited_ones(base_run, new_lines, given, expected):
    assert w2v.train(new_lines, init_from=base_run, **given).settings.items() >= expected.items()


@pytest.mark.parametrize("settings", [{}, {"replicas": 3}, {"optimizer": "adam"}])
def test_freeze_keeps_old_input_and_output_vectors(base_run, new_lines, settings):
    base = w2v.load(base_run)
    tuned = w2v.train(new_lines, init_from=base_run, freeze=True, **settings)
    np.testing.assert_array_equal(tuned.matrix[: len(base)], base.matrix)
    np.testing.assert_array_equal(tuned.outputs[: len(base)], base.outputs)
    assert tuned.outputs[tuned.index["new"]].any()


def test_anchor_holds_old_output_vectors(base_run, new_lines):
    base = w2v.load(base_run)
    tuned = (w2v.train(new_lines, init_from=base, anchor=anchor) for anchor in (0, 1000))
    free_drift, held_drift = (np.abs(v.outputs[: len(base)] - base.outputs).max() for v in tuned)
    assert held_drift < free_drift / 100


def test_output_vectors_are_learnt_if_the_start_has_none(base_run, new_lines):
    base = w2v.load(base_run)
    tuned = w2v.train(new_lines, init_from=w2v.Vectors(base.words, base.matrix), freeze=True)
    assert tuned.outputs.any(axis=1).all()


def test_counts_accumulate_over_updates(base_run, lines, new_lines, tmp_path):
    first = w2v.train(new_lines, tmp_path / "first", init_from=base_run)
    second = w2v.train(new_lines, init_from=tmp_path / "first")
    checkpoint = w2v.load(f"{tmp_path / 'first'}@{w2v.Run(tmp_path / 'first').steps()[0]}")
    for vectors, update_count in (first, 1), (checkpoint, 1), (second, 2):
        tokens = [token for line in lines + update_count * new_lines for token in line]
        assert vectors.counts.tolist() == [tokens.count(word) for word in vectors.words]
