import json

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main

SETTINGS = {"dim": 12, "epochs": 2, "devices": 1, "progress": False}
FLAGS = [f"--{name}={value}" for name, value in SETTINGS.items()]


def write(path, seed, lines, spelling=None, thinned=None):
    """Lines on one of 12 topics, each of which has 8 words."""
    random, spelling = np.random.default_rng(seed), spelling or {}
    with path.open("w") as file:
        for topic in random.choice(list("abcdefghijkl"), lines):
            words = [f"{topic}{i}" for i in random.integers(8, size=10)]
            words = [spelling.get(w, w) for w in words if w != thinned or random.random() < 0.25]
            print(*words, file=file)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """In the later and longer text a0 and b0 trade places, c0 is rarer, and d0 has a new name."""
    folder = tmp_path_factory.mktemp("changes")
    write(folder / "early", 0, 2000)
    write(folder / "late", 1, 4000, {"a0": "b0", "b0": "a0", "d0": "new"}, thinned="c0")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture(scope="module")
def found(folder):
    sources, names = [folder / "early", folder / "late"], ["early", "late"]
    return w2v.changes(*sources, workdir=folder / "study", names=names, **SETTINGS)


def command(*flags):
    main(["changes", "early", "late", "--workdir=study", *FLAGS, *flags])


def test_swapped_words_changed_and_a_rarer_one_did_not(found, folder):
    assert {verdict.word for verdict in found.changed} == {"a0", "b0"}
    verdicts = {verdict.word: verdict for verdict in found.words}
    assert len(verdicts) == 95 and verdicts["c0"].q > 0.05
    assert {name: near[0][0] for name, near in verdicts["a0"].neighbours.items()} == {
        "early": "a",
        "late": "b",
    }
    uses = {name: (folder / name).read_text().split().count("c0") for name in ("early", "late")}
    assert verdicts["c0"].counts == uses
    assert repr(found).startswith("2 of 95 words changed, at a false discovery rate of 5%.")
    assert "1 more" in found.table(top=1)


def test_the_command_resumes_to_the_same_result(found, folder, capsys):
    (folder / "study/2-half-3/summary.json").unlink()  # killed before its last step
    (folder / "study/2-half-6").rename(folder / "aside")  # not begun
    kept = folder / "study/1-half-1/vectors.npy"
    written = kept.stat().st_mtime_ns
    command("--json")
    printed = json.loads(capsys.readouterr().out)
    assert printed == found.to_dict() and kept.stat().st_mtime_ns == written
    assert all(word["changed"] == (word["q"] <= 0.05) for word in printed["words"])


def test_chosen_words_get_a_verdict_or_a_reason(found, capsys):
    command("--words=c0,a0,new,nothing")
    lines = capsys.readouterr().out.splitlines()
    assert [(line.split()[0], "*" in line) for line in lines[2:4]] == [("c0", False), ("a0", True)]
    assert lines[-2:] == [
        "new was not tested: only late has it.",
        "nothing was not tested: no corpus has it; check its spelling and case.",
    ]


def test_a_path_runs_from_the_old_neighbours_to_the_new(found):
    (axes,) = found.plot("a0", neighbours=3).axes
    places = {text.get_text(): np.array(text.xy) for text in axes.texts if text.get_text()}
    assert axes.get_title().startswith("a0 (changed, q") and len(places) == 8
    for word in places.keys() - {"early", "late"}:
        early, late = (np.linalg.norm(places[word] - places[n]) for n in ("early", "late"))
        assert (early < late) == word.startswith("a")
    with pytest.raises(w2v.UserError, match="no vector in any corpus"):
        found.plot("nothing")


def test_plot_keeps_names_literal_and_skips_unknown_words(found, folder, caplog):
    (folder / "path.svg").write_text("not a plot")
    command("--words=a0,nothing,new", "--names=_old,$new$", "--out=path.svg", "--overwrite")
    assert "'nothing'; omitted from the plot" in caplog.text
    drawing = (folder / "path.svg").read_text(encoding="utf-8")
    assert drawing.count("<!-- _old -->") == 2 and drawing.count("<!-- $new$ -->") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("late early --workdir=study", "same corpora"),
        ("early late --workdir=study --seed=1", "--seed was 0"),
        ("early late --workdir=.", "holds other files"),
        ("early late", "--workdir"),
        ("early --workdir=new", "got 1 arguments"),
        ("early late --workdir=new --fdr=5", "between 0 and 1"),
        ("early late --workdir=new --names=a,a", "all different"),
        ("early late --workdir=new --out=a.png", "--words"),
        ("early late --workdir=new --words=a0 --out=early", "--out must name"),
        ("early late --workdir=new --min_count=999", "shares only 0 frequent words"),
        ("early late --workdir=new --init_from=study/1", "leave --init_from out"),
        ("early late --workdir=new --model=ngram", "no word vectors"),
    ],
)
def test_mistakes_are_named_and_write_nothing(found, folder, arguments, message):
    before = sorted(folder.rglob("*"))
    with pytest.raises(SystemExit, match=message):
        main(["changes", *FLAGS, *arguments.split()])
    assert sorted(folder.rglob("*")) == before


def test_the_way_to_more_rows_suits_python_and_the_command(found, capsys):
    assert found.table(top=1).endswith("call table() with a higher top.")
    command("--top=1")
    assert capsys.readouterr().out.endswith("raise --top, or use --json.\n")
