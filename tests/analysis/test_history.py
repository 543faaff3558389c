"""Comparing and drawing real runs."""

import html
import json
import lzma
import re
import shutil
from pathlib import Path

import pytest

import w2v_jax as w2v
from w2v_jax.analysis.drawing.history import ACCURACY, history
from w2v_jax.folders import RECORD
from w2v_jax.models import subwords

DEMO = Path(w2v.__file__).parent / "data" / "bundled" / "demo.txt.xz"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    with lzma.open(DEMO, "rt", encoding="utf-8") as file:
        lines = [line.lower().split() for line in file.read(400_000).splitlines()]
    a, b = str(folder / "_a$^$"), str(folder / "b")
    w2v.train(lines, a, dim=16, epochs=3, valid=lines[:20], progress=False)
    w2v.train(lines[20:], b, dim=8, epochs=2, progress=False)
    return a, b


def test_one_run_stands_for_its_checkpoints(runs):
    steps = w2v.Run(runs[0]).steps()
    result = w2v.compare(runs[0])
    assert list(result.models) == [f"{runs[0]}@{step}" for step in steps]
    assert result.settings == {}
    assert result.spaces[-1].similarity > result.spaces[0].similarity  # it settles down
    epochs, values = result.histories()[runs[0]][ACCURACY]
    assert epochs == pytest.approx([1, 2, 3])
    alone = [w2v.evaluate(name)["analogies"]["accuracy"] for name in result.models]
    assert values == pytest.approx([100 * accuracy for accuracy in alone])


def test_checkpoints_that_are_not_held_compare_as_those_that_are(runs):
    result = w2v.compare(runs[0], limit=500)
    names = list(result.models)
    assert list(result.models.held) == [names[0], names[-1]]
    held = w2v.compare(*(w2v.load(name, 500) for name in names), names=names)
    assert result.to_dict() == held.to_dict()
    assert (result.aligned[names[1]].matrix == held.aligned[names[1]].matrix).all()


def test_the_limit_holds_for_the_curve_of_checkpoints_that_were_not_compared(runs, tmp_path):
    """In each question the answer is the nearest within the limit, though not of all words."""
    first, middle, last = (f"{runs[0]}@{step}" for step in w2v.Run(runs[0]).steps())
    few = w2v.load(middle, 10)
    rows = [[*abc, few.analogy(*abc, top=1)[0][0]] for abc in zip(*[iter(few)] * 3, strict=False)]
    (test := tmp_path / "questions").write_text("\n".join(map(" ".join, rows)))
    result = w2v.compare(first, last, analogies=test, limit=10)
    assert result.histories()[runs[0]][ACCURACY].values[1] == 100


def test_checkpoints_are_compared_without_fitting_their_ngrams(runs, tmp_path, monkeypatch):
    run = shutil.copytree(runs[1], tmp_path / "run")
    record = json.loads((run / RECORD).read_text())
    record["settings"] |= {"subwords": True, "min_n": 3, "max_n": 4, "buckets": 100}
    (run / RECORD).write_text(json.dumps(record))
    fitted = []
    monkeypatch.setattr(subwords, "fit", lambda *_: fitted.append(True))
    result = w2v.compare(run, limit=10)
    assert not fitted
    w2v.load(next(iter(result.models)))
    assert fitted


def test_runs_show_their_differences_and_curves(runs):
    a, b = runs
    before = {path: path.stat().st_mtime_ns for path in Path(a).parent.rglob("*")}
    result = w2v.compare(a, f"{b}@{w2v.Run(b).steps()[0]}", names=["a", "b"])
    assert result.settings["epochs"] == {"a": 3, "b": 2}
    assert "corpus" in result.settings and "window" not in result.settings
    page = html.unescape(result._repr_html_())
    charts = json.loads(re.search('application/json">(.*?)</script>', page)[1])["charts"]
    # The corpora differ, which parts the training losses; only one run has a held-out loss.
    assert [len(lines) for lines in charts] == [1, 1, 1, 2]
    assert "cannot be compared" in page
    assert charts[1][0]["y"] == pytest.approx([row["loss"] for row in w2v.Run(b).metrics()])
    assert before == {path: path.stat().st_mtime_ns for path in Path(a).parent.rglob("*")}


def test_curves_draw_the_metrics(runs):
    figure = w2v.plots.curves(*runs, accuracy=True)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert [len(axes.lines) for axes in figure.axes] == [1, 1, 1, 2]
    assert tuple(text.get_text() for text in figure.legends[0].get_texts()) == runs
    losses = [row["loss"] for row in w2v.Run(runs[1]).metrics()]
    assert figure.axes[1].lines[0].get_ydata() == pytest.approx(losses)


def test_a_long_run_is_thinned(tmp_path):
    run = w2v.Run(tmp_path)
    for step in range(1, 801):
        run.log({"step": step, "epoch": step / 20, "loss": step % 2})
    for step in range(20, 801, 20):
        run.checkpoint(step).mkdir(parents=True)
    curves = history(run, lambda step: step / 1000)
    assert curves["training loss"].values == [0.5] * 400
    assert curves[ACCURACY].epochs == list(range(4, 41, 4))
    assert curves[ACCURACY].values == pytest.approx(range(8, 81, 8))


@pytest.mark.parametrize("count, scored", [(0, []), (10, range(1, 11)), (21, range(3, 22, 3))])
def test_at_most_ten_checkpoints_are_scored(tmp_path, count, scored):
    run, asked = w2v.Run(tmp_path), []
    run.log({"step": 21, "epoch": 1, "loss": 1})
    for step in range(1, count + 1):
        run.checkpoint(step).mkdir(parents=True)
    history(run, asked.append)
    assert asked == list(scored)
