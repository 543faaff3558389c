"""A bad disk, a closed pipe or a relaunch costs no work."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from orbax.checkpoint import v1 as ocp

import w2v_jax as w2v

SMALL = {"dim": 8, "epochs": 3, "sample": 0, "devices": 1}
FLAGS = [f"--{name}={value}" for name, value in SMALL.items()]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def finished(text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    w2v.train(text, folder, **SMALL)
    return folder


@pytest.fixture
def stopped(text, interrupt):
    """A run with two of its three epochs done."""
    with interrupt(2):
        w2v.train(text, "run", **SMALL)
    assert len(w2v.Run("run").steps()) == 2
    return w2v.Run("run")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path("run").rglob("*")}


def assert_refused(text, message):
    before = contents()
    with pytest.raises(w2v.UserError, match=message):
        w2v.train(text, "run", **SMALL)
    assert contents() == before


def assert_finishes(text, finished, folder="run"):
    w2v.train(text, folder, **SMALL)
    found, whole = w2v.load(folder), w2v.load(finished)
    assert (found.words, found.matrix.tobytes()) == (whole.words, whole.matrix.tobytes())


def launch(*arguments, largest_file=None, **options):
    """The command in a process of its own. A limit on a file's size stands for a full disk."""
    code = "from w2v_jax.cli.main import main; main()"
    if largest_file:
        code = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, [{largest_file}] * 2); {code}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([sys.executable, "-c", code, *arguments], text=True, **options)


@pytest.mark.parametrize("pattern", ["_CHECKPOINT_METADATA", "state/_METADATA", "state/d/*"])
def test_a_checkpoint_that_cannot_be_read_stops_the_launch(text, stopped, finished, pattern):
    path = next(Path(f"run/checkpoints/{stopped.steps()[-1]}").glob(pattern))
    path.rename("kept")
    path.symlink_to(path.name)  # a loop, which not even root can open
    assert_refused(text, r"cannot read .*checkpoints.*\(Too many levels")
    Path("kept").replace(path)
    assert_finishes(text, finished)


def test_a_passing_error_is_not_taken_for_damage(text, stopped, finished, monkeypatch):
    def load(*_):
        raise ValueError("UNKNOWN: Failed to read from file [os_error_code='5']")  # tensorstore's

    with monkeypatch.context() as patch:
        patch.setattr(ocp, "load", load)
        assert_refused(text, "Input/output error")
    assert_finishes(text, finished)


def test_a_run_without_a_whole_checkpoint_starts_again_only_when_asked(text, stopped, finished):
    for path in Path("run/checkpoints").glob("**/d/*"):
        path.write_bytes(path.read_bytes()[:10])
    assert_refused(text, "every checkpoint of run is damaged.*delete run/checkpoints")
    shutil.rmtree("run/checkpoints")
    assert_finishes(text, finished)


def test_a_cut_vocabulary_is_written_again(text, stopped, finished):
    os.truncate("run/vocabulary.json", 50)
    assert_finishes(text, finished)


def test_a_vocabulary_of_other_words_is_refused(text, stopped):
    path = Path("run/vocabulary.json")
    path.write_text(path.read_text().replace('"w1"', '"x1"'))
    assert_refused(text, "vocabulary.json is missing or damaged")


@pytest.mark.parametrize("name", ["vocabulary.json", "vectors.npy"])
def test_a_finished_run_says_how_to_remake_a_cut_file(text, finished, name):
    shutil.copytree(finished, "run")
    os.truncate(f"run/{name}", 200)
    assert_refused(text, f"delete {name} and summary.json")
    Path("run", name).unlink()
    Path("run/summary.json").unlink()
    assert_finishes(text, finished)


def test_a_run_inside_its_corpus_folder_is_not_read_as_text(text, finished, interrupt):
    shutil.copy(text, "corpus.txt")
    with interrupt(2):
        w2v.train(".", "runs/a", **SMALL)
    for corpus in ("**/*.txt", "**", Path.cwd().as_uri()):
        assert_finishes(corpus, finished, "runs/a")
    w2v.load("runs/a").save("runs/a/vectors.txt")
    assert_finishes(".", finished, "runs/a")


@pytest.mark.parametrize("epochs", [10, 40])
def test_the_checkpoints_kept_are_few_and_well_spread(text, epochs):
    w2v.train(text, "run", **SMALL | {"epochs": epochs})
    run = w2v.Run("run")
    kept = [row["epoch"] for row in run.metrics() if row["step"] in run.steps()]
    assert 10 <= len(kept) <= 12 and kept[-2:] == [epochs - 1, epochs]
    assert np.diff([0, *kept]).max() <= 2 * epochs / 10


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield {"stdout": writer, "stderr": writer}
    os.close(writer)


def test_a_closed_pipe_costs_no_report(finished, closed_pipe):
    done = launch("compare", finished, "--json", "--html=r.html", **closed_pipe)
    assert done.returncode == 0
    assert "<!doctype html>" in Path("r.html").read_text("utf-8")


def test_a_closed_pipe_costs_no_training(text, closed_pipe):
    done = launch("train", f"--corpus={text}", "--workdir=run", *FLAGS, **closed_pipe)
    assert done.returncode == 0
    assert w2v.Run("run").finished


def test_a_full_disk_gets_one_line(text):
    flags = [f"--corpus={text}", "--workdir=run", *FLAGS, "--dim=1000", "--noprogress"]
    done = launch("train", *flags, largest_file=100_000)
    last = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert last.startswith("w2v: could not write a checkpoint in run (File too large)")


@pytest.mark.parametrize(
    ("command", "place"),
    [("phrases", "the temporary folder .*/spare .*TMPDIR"), ("prepare", "out ")],
)
def test_the_place_that_is_full_is_named(text, command, place):
    Path("spare").mkdir()
    environment = os.environ | {"TMPDIR": str(Path("spare").absolute())}
    done = launch(command, f"--corpus={text}", "--out=out", largest_file=1000, env=environment)
    assert re.fullmatch(f"w2v: cannot write to {place}.*\n", done.stderr)
    assert not Path("out").exists()
