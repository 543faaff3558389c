"""Which runs' losses share a chart."""

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.analysis.drawing.charts import charts
from w2v_jax.analysis.drawing.history import ACCURACY, Curve, history
from w2v_jax.config import DEFAULTS


def run(path, corpus="abc", words=3, valid="def", **settings):
    made = w2v.Run(path)
    path.mkdir()
    settings = DEFAULTS | {"loss": "ns"} | settings
    record = {"given": {}, "settings": settings, "corpus": {"fingerprint": corpus}, "valid": valid}
    made.begin(record, list(map(str, range(words))), np.ones(words, int))
    made.log({"step": 1, "epoch": 1, "loss": 2, "valid_loss": 3})
    return str(path)


def settings_of_charts(*runs):
    histories = {name: history(w2v.Run(name)) | {ACCURACY: Curve([1], [9])} for name in runs}
    return [(chart.setting, len(chart.curves)) for chart in charts(histories)]


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"negative": 15}, ["negative=5", "negative=15"]),
        ({"loss": "hs"}, ["loss=ns", "loss=hs"]),
        ({"model": "cbow"}, ["model=skipgram", "model=cbow"]),
        ({"window": 2}, ["window=5", "window=2"]),
        ({"noise_power": 1}, ["noise_power=0.75", "noise_power=1"]),
        ({"sample": 0}, ["", "sample=0"]),
        ({"corpus": "xyz"}, ["corpus=abc", "corpus=xyz"]),
        ({"words": 4}, ["vocabulary=3", "vocabulary=4"]),
        ({"margin": [1, 2]}, ["", "margin=[1, 2]"]),
    ],
)
def test_losses_that_measure_different_things_are_apart(tmp_path, change, names):
    runs = run(tmp_path / "a"), run(tmp_path / "b", **change), run(tmp_path / "c", seed=1)
    assert settings_of_charts(*runs) == [(names[0], 2), (names[1], 1)] * 2 + [("", 3)]


def test_ways_to_minimise_one_loss_share_a_chart(tmp_path):
    other = {"dim": 7, "epochs": 9, "optimizer": "adam", "learning_rate": 0.1, "batch_size": 64}
    assert settings_of_charts(run(tmp_path / "a"), run(tmp_path / "b", **other)) == [("", 2)] * 3


def test_another_held_out_text_parts_only_the_held_out_losses(tmp_path):
    found = settings_of_charts(run(tmp_path / "a"), run(tmp_path / "b", valid="xyz"))
    assert found == [("", 2), ("valid=def", 1), ("valid=xyz", 1), ("", 2)]


def test_a_plot_has_a_panel_for_each_loss_and_a_colour_for_each_run(tmp_path):
    runs = [run(tmp_path / name, negative=k) for name, k in zip("abc", (5, 15, 5), strict=True)]
    figure = w2v.plots.curves(*runs)
    assert "cannot be compared" in figure.get_suptitle()
    assert [(a.get_title(), [line.get_color() for line in a.lines]) for a in figure.axes] == [
        ("training loss\nnegative=5", ["C0", "C2"]),
        ("training loss\nnegative=15", ["C1"]),
        ("held-out loss\nnegative=5", ["C0", "C2"]),
        ("held-out loss\nnegative=15", ["C1"]),
    ]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == runs
    assert [line.get_color() for line in figure.legends[0].get_lines()] == ["C0", "C1", "C2"]
