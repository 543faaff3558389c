"""Runs side by side equal the runs made alone. The tests have four CPU devices."""

import os
import signal
import time

import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.data.corpus import read
from w2v_jax.launch import Job
from w2v_jax.studies import waves
from w2v_jax.training import loop, seats
from w2v_jax.training.progress import Progress

SMALL = {"dim": 8, "epochs": 2, "batch_size": 64, "chunk_size": 2048, "sample": 0.01}
VARIED = [
    {"seed": n, "learning_rate": 0.02 * (n + 1), "weight_decay": 0.01 * (n + 1)} for n in range(4)
]


@pytest.fixture(scope="module")
def corpus(text):
    return read(text)


@pytest.fixture
def grids(monkeypatch):
    """The devices and lanes of each joint call."""
    seen, make = [], seats._make

    def record(grid):
        seen.append((len(grid), len(grid[0])))
        make(grid)

    monkeypatch.setattr(seats, "_make", record)
    return seen


def trained(jobs):
    results = {place: outcome.result() for place, outcome in waves.train_all(jobs)}
    return [results[place] for place in range(len(jobs))]


def alone(job):
    return w2v.train(job.corpus, **job.settings | {"devices": 1})


@pytest.mark.parametrize("own", [{}, {"replicas": 2, "subwords": True}], ids=str)
def test_runs_over_the_devices_have_the_bytes_of_runs_alone(corpus, grids, own):
    jobs = [Job(corpus, None, SMALL | own | varied) for varied in VARIED]
    for job, vectors in zip(jobs, trained(jobs), strict=True):
        assert vectors.matrix.tobytes() == alone(job).matrix.tobytes()
    assert set(grids) == {(4, 1)}


def test_runs_in_lanes_equal_runs_alone_though_their_lengths_differ(
    corpus, grids, monkeypatch, tmp_path
):
    monkeypatch.setattr(waves, "_lanes", lambda *_: 2)
    settings = SMALL | {"devices": 2}
    jobs = [Job(corpus, tmp_path / str(n), settings | v) for n, v in enumerate(VARIED)]
    for job, vectors in zip(jobs, trained(jobs), strict=True):
        np.testing.assert_allclose(vectors.matrix, alone(job).matrix, atol=1e-4)
    assert set(grids) == {(2, 2)}
    assert len({w2v.Run(job.workdir).summary()["step"] for job in jobs}) > 1


def test_only_small_runs_that_are_alike_go_side_by_side(corpus, monkeypatch):
    def sizes(*settings):
        jobs = [Job(corpus, None, SMALL | own) for own in settings]
        return [waves._seats(jobs[alike[0]], len(alike)) for alike in waves._alike(jobs)]

    assert sizes(*VARIED, {"seed": 9}, {"dim": 4}, {"dim": 4, "seed": 1}) == [4, 2]
    assert sizes({"replicas": 4}, {"replicas": 4, "seed": 1}) == [1]
    assert sizes({"dim": 2**20}, {"dim": 2**20, "seed": 1}) == [1]
    assert sizes(*({"tables": "sharded"} | varied for varied in VARIED)) == [1]


def test_a_run_that_diverges_leaves_the_others_whole(corpus, grids):
    settings = SMALL | {"optimizer": "adagrad", "devices": 2}
    jobs = [Job(corpus, None, settings | {"learning_rate": rate}) for rate in (1e4, 0.1)]
    (_, wild), (_, tame) = waves.train_all(jobs)
    assert isinstance(wild.exception(), loop.Diverged) and grids[0] == (2, 1)
    assert tame.result().matrix.tobytes() == alone(jobs[1]).matrix.tobytes()


@pytest.mark.usefixtures("default_sigint_handler")
def test_ctrl_c_saves_every_run_and_they_resume_to_the_same_bytes(corpus, tmp_path, monkeypatch):
    jobs = [Job(corpus, tmp_path / str(n), SMALL | varied) for n, varied in enumerate(VARIED)]
    add, once = Progress.add, iter([signal.SIGINT])

    def interrupted(progress, totals):
        add(progress, totals)
        if number := next(once, None):
            os.kill(os.getpid(), number)
            time.sleep(1)  # or these tiny runs could end before the main thread hears of it

    monkeypatch.setattr(Progress, "add", interrupted)
    with pytest.raises(KeyboardInterrupt):
        trained(jobs)
    assert all((run := w2v.Run(job.workdir)).steps() and not run.finished for job in jobs)
    for job, vectors in zip(jobs, trained(jobs), strict=True):
        assert vectors.matrix.tobytes() == alone(job).matrix.tobytes()


def test_a_failure_to_compile_reaches_every_run(corpus, monkeypatch):
    monkeypatch.setattr(seats, "_make", lambda grid: 1 / 0)
    jobs = [Job(corpus, None, SMALL | varied) for varied in VARIED]
    assert [type(o.exception()) for _, o in waves.train_all(jobs)] == [ZeroDivisionError] * 4
