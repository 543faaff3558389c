"""Each experiment runs in its quick mode."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import w2v_jax as w2v
from w2v_jax.cgroups import CORES

ROOT = Path(__file__).parent.parent.parent
ROWS = {
    "dimensions": 4,
    "architectures": 5,
    "more_text": 4,
    "window_range": 2,
    "perplexity": 4,
    "completion": 3,
    "presets": 2,
    "relations": 2,
}


def launch(name, **flags):
    command = [
        sys.executable,
        "-m",
        f"experiments.{name}",
        *(f"--{n}={v}" for n, v in flags.items()),
    ]
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    return subprocess.run(command, cwd=ROOT, env=env, check=True, capture_output=True, text=True)


@pytest.mark.parametrize("name", ROWS)
def test_an_experiment_writes_its_table_and_plot(name, speeches, tmp_path):
    few = tmp_path / "few.txt"
    few.write_text("the united states\nthe united war\nof the people\nof the the\n")
    (tmp_path / "right.txt").write_text("the united states\nof the people\n")
    flags = {"corpus": speeches, "out": tmp_path, "quick": True} | {
        "perplexity": {"valid": few, "test": few},
        "completion": {"questions": few, "answers": tmp_path / "right.txt"},
        "relations": {"relation": "good better great"},
    }.get(name, {})
    printed = launch(name, **flags).stdout
    rows = json.loads((tmp_path / f"{name}-quick/results.json").read_text())
    assert len(rows) == ROWS[name] == len(printed.splitlines()) - 2
    assert (tmp_path / f"{name}-quick/plot.png").read_bytes().startswith(b"\x89PNG")
    if name == "window_range":
        again = launch(name, **flags)
        assert (again.stdout, again.stderr.count("already finished")) == (printed, 2)


def test_the_benchmark_times_us_gensim_and_a_binary(text, tmp_path):
    binary = tmp_path / "word2vec"
    binary.write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/flags\nprintf "1 2\\nw1 1 2\\n" > "$4"\necho took 0.5\n'
    )
    binary.chmod(0o755)
    peer = {"binary": binary, "binary_seconds": r"took (\S+)"}
    launch("benchmark", corpus=text, models="cbow", dim=8, **peer, out=tmp_path / "out")
    rows = json.loads((tmp_path / "out").read_text())
    assert [row["trainer"] for row in rows] == ["w2v_jax", "gensim", "binary"]
    assert all(row["words/s"] > 30_000 / row["process s"] for row in rows[:2])
    assert rows[2]["words/s"] == 60_000
    assert "-cbow 1 -hs 0 -size 8 -negative 5 -window 5" in (tmp_path / "flags").read_text()


def test_the_breadth_benchmark_times_each_trainer_that_can_do_a_case(text):
    cases = "short lines: model=cbow|ngram"
    head, _, cbow, ngram, scoring = launch(
        "breadth", corpus=text, cases=cases, scale=1e-3
    ).stdout.splitlines()
    assert head.count(" s |") == 3
    assert cbow.startswith("| short lines: model=cbow | 10,000 |")
    assert "|  |" not in cbow
    assert ngram.count("|  |") == 1
    assert scoring.startswith("| its perplexity |")


def test_the_scale_benchmark_prepares_and_trains():
    row = launch("scale", tokens="5e4", words=50, train="--dim=8").stdout.splitlines()[-1]
    assert row.startswith("| 50,000 | 50 |")


def test_the_tools_benchmark_times_every_job(text, tmp_path):
    w2v.train(text, tmp_path, dim=8, epochs=2, devices=1)
    printed = launch("benchmark_tools", corpus=text, run=tmp_path, rows=200).stdout
    assert len(printed.splitlines()) == 15
    assert "| compare two of 50 × 300 |" in printed


def test_the_embedding_benchmark_has_a_row_for_each_kind_of_document(text, tmp_path):
    w2v.Vectors(["w1", "w2"], [[1, 2], [3, 4]]).save(model := tmp_path / "model")
    printed = launch("benchmark_embed", corpus=text, model=model, documents=600).stdout
    assert [row.split("|")[1] for row in printed.splitlines()[2:]] == [" strings ", " token lists "]


def test_the_machine_benchmark_takes_every_figure(text):
    small = {"tokens": 5e4, "words": 50, "repeats": 1, "models": "cbow", "cores": "1,16"}
    parts = launch("machine", corpus=text, **small).stdout.split("## ")[1:]
    assert [part.count("\n| ") - 2 for part in parts] == [1, 1, *[2] * min(2, CORES)]
    assert parts[-1].startswith("CPU cores: 1\n") and "| gensim |" in parts[-1]


def test_the_replicas_experiment_has_a_row_for_each_count(text):
    printed = launch("replicas", corpus=text, models="cbow", counts="1,2", dim=8).stdout
    assert [row[:12] for row in printed.splitlines()[2:]] == ["| cbow | 1 |", "| cbow | 2 |"]
