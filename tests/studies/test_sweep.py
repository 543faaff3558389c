import csv
import io
import json
import shutil

import numpy as np
import optax
import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main
from w2v_jax.studies import grid
from w2v_jax.studies.results import Sweep, Trial
from w2v_jax.training import devices
from w2v_jax.training.trainer import Trainer

SMALL = {"dim": 8, "epochs": 1, "devices": 2}
GRID = SMALL | {"learning_rate": [0.02, 0.1], "seed": range(2)}


def near(vectors):
    return {"near": vectors.similarity("w1", "w2")}


@pytest.fixture(scope="module")
def swept(lines, tmp_path_factory):
    """From a generator, which can be read only once."""
    folder = tmp_path_factory.mktemp("sweep")
    return folder, w2v.sweep(iter(lines), folder, score=near, **GRID)


@pytest.fixture
def pairs(tmp_path):
    (path := tmp_path / "pairs.txt").write_text("w1 w2 9\nw1 w4 5\nw1 w15 1\nw2 w20 2\n")
    return path


def test_the_table_sums_up_the_runs_that_train_would_make(swept, text):
    folder, result = swept
    for row, rate in zip(result.rows, GRID["learning_rate"], strict=True):
        settings = SMALL | {"learning_rate": rate, "devices": 1}
        scores = [near(w2v.train(text, seed=seed, **settings))["near"] for seed in range(2)]
        assert (row["learning_rate"], row["runs"], row["diverged"]) == (rate, 2, 0)
        assert (row["near"], row["near_sd"]) == pytest.approx(
            (np.mean(scores), np.std(scores, ddof=1))
        )
        assert f"{row['near']:.3f} ± {row['near_sd']:.3f}" in str(result)
    frame = result.to_pandas()
    stored = list(csv.DictReader(io.StringIO((folder / "results.csv").read_text())))
    assert [float(row["near"]) for row in stored] == frame["near"].tolist()
    assert list(frame) == ["learning_rate", "runs", "diverged", "near", "near_sd", "seconds"]


def test_each_run_is_an_ordinary_one(swept, text, capsys):
    run = swept[0] / "dim=8,epochs=1,learning_rate=0.1,seed=1"
    assert swept[1].runs[-1].path == run
    w2v.train(text, run, dim=8, epochs=1, learning_rate=0.1, seed=1)
    assert "already finished" in capsys.readouterr().err
    (step,) = w2v.Run(run).steps()
    assert w2v.load(f"{run}@{step}").matrix.tobytes() == w2v.load(run).matrix.tobytes()


def test_finished_runs_are_skipped_and_other_text_is_refused(swept, text, lines, monkeypatch):
    monkeypatch.delattr(Trainer, "train")
    assert w2v.sweep(text, swept[0], score=near, **GRID) == swept[1]
    with pytest.raises(w2v.UserError, match="other text"):
        w2v.sweep(lines[1:], swept[0], **GRID | {"seed": [7, 0]})


def test_another_seed_rate_and_decay_need_no_compilation(text, tmp_path):
    devices._programs.clear()
    w2v.sweep(text, tmp_path, score=near, **SMALL, seed=[0, 1])
    before = dict(devices._programs)
    w2v.sweep(text, tmp_path, score=near, **SMALL, seed=5, learning_rate=0.3, weight_decay=[1, 0.1])
    assert devices._programs == before


def test_the_command_prints_text_csv_and_json(text, pairs, tmp_path, capsys):
    given = [f"--corpus={text}", f"--workdir={tmp_path}/s", f"--similarity={pairs}", "--devices=2"]
    printed = []
    for form in ([], ["--csv"], ["--json"]):
        main(["sweep", *given, "--dim=8", "--epochs=1", "--learning_rate=0.02, 0.1", *form])
        printed.append(capsys.readouterr().out)
    assert printed[0].split()[:4] == ["learning_rate", "runs", str(pairs), "seconds"]
    assert printed[1] == (tmp_path / "s/results.csv").read_text()
    for run in json.loads(printed[2])["runs"]:
        tally = w2v.evaluate(run["path"], similarity=pairs)["similarity"][str(pairs)]
        assert run["scores"] == {str(pairs): tally["spearman"]}


def test_variants_take_the_tests_that_suit_them_and_show_unequal_coverage(lines, pairs, tmp_path):
    ngram = {"model": "ngram", "window": 2}
    variants = {"all": ngram, "few": ngram | {"max_vocab": 12, "corpus": lines[:99]}, "v": SMALL}
    result = w2v.sweep(lines, tmp_path / "s", variants=variants, perplexity=lines, similarity=pairs)
    whole, few, vectors = result.rows
    assert whole["perplexity"] == w2v.train(lines, **ngram).perplexity(lines)["value"]
    assert few["perplexity_coverage"] < whole["perplexity_coverage"] == 1
    assert vectors["perplexity"] is whole[str(pairs)] is None and vectors[str(pairs)] is not None
    assert w2v.Run(result.runs[1].path).record["corpus"]["lines"] == 99


def test_a_diverged_run_is_counted_and_left_out_of_the_mean(text, tmp_path):
    settings = SMALL | {"optimizer": "adagrad", "learning_rate": [0.1, 1e4]}
    tame, wild = w2v.sweep(text, tmp_path, score=near, **settings).rows
    assert (tame["runs"], wild["runs"], wild["diverged"], wild["near"]) == (1, 0, 1, None)
    mixed = Sweep([Trial({"seed": 0}, "a", {"x": 0.5}, 2.0), Trial({"seed": 1}, "b", {}, None)])
    assert str(mixed).split() == ["runs", "diverged", "x", "seconds", "1", "1", "0.500", "2.0"]


def test_a_folder_of_other_files_is_refused(text):
    with pytest.raises(w2v.UserError, match="holds other files"):
        w2v.sweep(text, text.parent, **SMALL)


def test_a_folder_is_named_for_what_decides_the_run():
    def names(variants=None, **settings):
        return [point.name for point in grid.points(settings, variants)]

    assert names(dim=50, sample=0, progress=False) == ["dim=50,sample=0.0,seed=0"]
    assert names(sample=0.0, dim=np.array([50, 100]))[0] == "dim=50,sample=0.0,seed=0"
    assert names(optimizer=[optax.adam(1), optax.sgd(1)])[1].startswith("optimizer=_2,seed=0-")
    assert names(optimizer={"lion": optax.lion(1)}) == ["optimizer=lion,seed=0"]
    odd = names({"../a": {}, "..:a": {}, "x" * 300: {}, "x" * 301: {}})
    assert len(set(odd)) == 4 and all("/" not in n and len(n) < 255 and n[0] != "." for n in odd)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--dim=8,ten", "--dim=8,ten"),
        ("--dim=8,0", "at least 1"),
        ("--seed=1,2,1", "the value 1 twice"),
        ("--loss=ns,nce", "ns|hs|softmax"),
        ("--seed=1-3", "write each value out"),
        ("--window=2 --window=5", "join them with commas"),
        ("--seeds=3", "--seed=1,2,3"),
        ("--analogies=missing.txt", "no file missing.txt"),
        ("--completion=missing.txt,too.txt", "missing.txt"),
        ("--completion={text}", "takes two files"),
        ("--perplexity={text}", "no model of this sweep"),
        ("--workdir=", "needs --corpus and --workdir"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(text, tmp_path, flag, message):
    flags = [part.format(text=text) for part in flag.split()]
    with pytest.raises(SystemExit) as stop:
        main(["sweep", f"--corpus={text}", f"--workdir={tmp_path}/s", *flags])
    assert message in stop.value.code and "\n" not in stop.value.code
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": []}, "no values"),
        ({"seed": range(10**12)}, "keep it to 10,000"),
        ({"seed": range(200), "dim": range(1, 200)}, "keep it to 10,000"),
        ({"dim": [4, 8], "variants": {"a": {"dim": 2}}}, "so does the variant a"),
    ],
)
def test_a_grid_that_makes_no_sense_is_refused(text, tmp_path, settings, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.sweep(text, tmp_path, **settings)


def test_a_sweep_is_no_model_and_a_run_is_no_corpus(swept):
    with pytest.raises(w2v.UserError, match="holds several runs"):
        w2v.load(swept[0])
    with pytest.raises(w2v.UserError, match="is a trained run"):
        w2v.train(swept[1].runs[0].path)


def test_a_score_that_rests_on_few_questions_shows_its_coverage(lines, tmp_path, saved):
    pairs = saved("w1 w2 1\nw3 w9 0\nw4 w20 2\n" + "".join(f"a{n} b 1\n" for n in range(97)))
    result = w2v.sweep(lines, tmp_path / "s", variants={"v": SMALL}, similarity=pairs)
    assert result.rows[0][f"{pairs}_coverage"] == 0.03


def test_csv_escapes_formulas_in_labels_and_score_names(text, tmp_path):
    result = w2v.sweep(text, tmp_path, variants={"=1+1": SMALL}, score=lambda _: {"@x": -1e-9})
    stored = (tmp_path / "results.csv").read_text()
    (row,) = csv.DictReader(io.StringIO(stored))
    assert (row["variant"], row["'@x"]) == ("'=1+1", "-1e-09") and stored == result.to_csv()
    assert result.rows[0]["variant"] == "=1+1"


def test_colliding_score_names_get_distinct_columns(swept, text, pairs, tmp_path, caplog):
    shutil.copytree(swept[0], workdir := tmp_path / "sweep")
    colliding_names = ["learning_rate", "diverged", "seconds", "x_sd", str(pairs)]
    names = ["x", "x_coverage", "runs", "score_runs", *colliding_names]
    scores = {name: float(index) for index, name in enumerate(names, 10)}
    expected = w2v.sweep(text, workdir, similarity=pairs, **GRID).rows[0]
    result = w2v.sweep(text, workdir, similarity=pairs, score=lambda _: scores, **GRID)
    columns = ["x", "x_coverage", "score_score_runs", "score_runs"]
    columns += [f"score_{name}" for name in colliding_names]
    for column, value in zip(columns, scores.values(), strict=True):
        expected |= {column: value, f"{column}_sd": 0}
        assert result.runs[0].scores[column] == value
    assert result.rows[0] == expected
    assert "reported as 'score_seconds'" in caplog.text
