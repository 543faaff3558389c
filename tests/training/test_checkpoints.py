import errno
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from orbax.checkpoint import v1 as ocp

import w2v_jax as w2v
from w2v_jax.training.trainer import Trainer

SMALL = {"dim": 8, "epochs": 3, "sample": 0, "devices": 1}


@pytest.fixture(scope="module")
def whole(text):
    return w2v.train(text, **SMALL).matrix


@pytest.fixture
def stopped(text, tmp_path, interrupt):
    """A run with two of its three epochs done."""
    with interrupt(2):
        w2v.train(text, tmp_path, **SMALL)
    return w2v.Run(tmp_path)


def test_a_checkpoint_opens_as_a_model_and_in_plain_orbax(text, stopped):
    with pytest.raises(w2v.UserError, match=f"has not finished.*@{stopped.steps()[-1]}"):
        w2v.load(stopped.path)
    final = w2v.train(text, stopped.path, **SMALL)
    early, _, last = (w2v.load(f"{stopped}@{step}") for step in stopped.steps())
    np.testing.assert_array_equal(last.matrix, final.matrix)
    assert not np.allclose(early.matrix, final.matrix)
    stored = ocp.load(stopped.checkpoint(stopped.steps()[-1]))["state"]["tables"]["output"]
    np.testing.assert_array_equal(stored, final.outputs)
    with pytest.raises(w2v.UserError, match="no checkpoint '1'"):
        w2v.load(f"{stopped}@1")


@pytest.mark.parametrize("damage", ["flip", "truncate", "delete"])
def test_a_damaged_newest_checkpoint_costs_no_earlier_one(text, stopped, whole, damage, capsys):
    first, newest = stopped.steps()
    for path in stopped.checkpoint(newest).glob("**/d/*"):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data if damage == "flip" else data[:10])
        if damage == "delete":
            path.unlink()
    np.testing.assert_array_equal(w2v.train(text, stopped.path, **SMALL).matrix, whole)
    assert f"resuming from step {first}" in capsys.readouterr().err
    assert [row["epoch"] for row in stopped.metrics()] == [1, 2, 3]


def test_a_full_disk_costs_no_earlier_checkpoint(text, stopped, whole, monkeypatch):
    def save(path, _):
        path.mkdir()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = stopped.steps()
    with monkeypatch.context() as patch, pytest.raises(w2v.UserError, match="No space left"):
        patch.setattr(ocp, "save_async", save)
        w2v.train(text, stopped.path, keep_checkpoints=1, **SMALL)
    assert sorted(int(path.name) for path in stopped.path.glob("checkpoints/*")) == before
    np.testing.assert_array_equal(w2v.train(text, stopped.path, **SMALL).matrix, whole)


@pytest.mark.parametrize("keep", [None, 1])
def test_retention(text, tmp_path, keep):
    w2v.train(text, tmp_path, checkpoint_seconds=0, keep_checkpoints=keep, chunk_size=2048, **SMALL)
    rows = w2v.Run(tmp_path).metrics()
    kept = rows[-1:] if keep else [r for r in rows if r["epoch"] % 1 == 0 or r in rows[-2:]]
    assert len(rows) > 6
    assert w2v.Run(tmp_path).steps() == [row["step"] for row in kept]


@pytest.mark.usefixtures("default_sigint_handler")
def test_ctrl_c_saves_in_the_middle_of_an_epoch(text, tmp_path, monkeypatch):
    whole, real = w2v.train(text, model="rnnlm", chunk_size=2048, **SMALL).matrix, Trainer.train

    def train(self, epoch, number):
        if (epoch, number) == (0, 1):
            signal.raise_signal(signal.SIGINT)
        return real(self, epoch, number)

    monkeypatch.setattr(Trainer, "train", train)
    with pytest.raises(KeyboardInterrupt):
        w2v.train(text, tmp_path, model="rnnlm", chunk_size=2048, **SMALL)
    run = w2v.Run(tmp_path)
    assert run.steps() == [run.metrics()[-1]["step"]]
    assert run.metrics()[-1]["epoch"] < 1
    np.testing.assert_array_equal(
        w2v.train(text, tmp_path, model="rnnlm", chunk_size=2048, **SMALL).matrix, whole
    )


def test_signals_and_a_second_launch(text, tmp_path):
    settings = SMALL | {"epochs": 40}
    command = [
        sys.executable,
        "-m",
        "w2v_jax",
        "train",
        f"--corpus={text}",
        f"--workdir={tmp_path}",
    ]
    command += [f"--{name}={value}" for name, value in settings.items()]
    run = w2v.Run(tmp_path)
    for number in (signal.SIGKILL, signal.SIGTERM):
        before, deadline = len(run.steps()), time.monotonic() + 120
        with subprocess.Popen(command) as process:
            while (
                len(run.steps()) == before
                and process.poll() is None
                and time.monotonic() < deadline
            ):
                time.sleep(0.005)
            process.send_signal(signal.SIGSTOP)
            try:
                with pytest.raises(w2v.UserError, match="another launch"):
                    w2v.train(text, tmp_path, **settings)
            finally:
                process.send_signal(number)
                process.send_signal(signal.SIGCONT)
        assert process.returncode == -number
    assert run.steps()[-1] == run.metrics()[-1]["step"]
    resumed = w2v.train(text, tmp_path, **settings)
    np.testing.assert_array_equal(resumed.matrix, w2v.train(text, **settings).matrix)
    rows = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert [row["epoch"] for row in rows] == list(range(1, 41))


def test_divergence_keeps_the_last_good_checkpoint(text, stopped, monkeypatch):
    before, real = stopped.steps(), Trainer.put

    def put(self, state):
        state.tables["output"][:] = np.nan
        real(self, state)

    monkeypatch.setattr(Trainer, "put", put)
    with pytest.raises(w2v.UserError, match="diverged"):
        w2v.train(text, stopped.path, **SMALL)
    assert stopped.steps() == before
    assert not (stopped.path / "vectors.npy").exists()


@pytest.mark.parametrize(("optimizer", "rate"), [("sgd", 1e30), ("adam", 1000)])
def test_a_wild_rate_stops_the_run(text, tmp_path, optimizer, rate):
    with pytest.raises(w2v.UserError, match=r"diverge.*--learning_rate"):
        w2v.train(text, tmp_path, optimizer=optimizer, learning_rate=rate, **SMALL)
    assert not (tmp_path / "vectors.npy").exists()
