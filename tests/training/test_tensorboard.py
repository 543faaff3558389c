"""The event files, as TensorBoard itself reads them."""

import shutil
import sys

import fsspec
import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data
from tensorboard.util.tensor_util import make_ndarray

import w2v_jax as w2v
from w2v_jax.training.tensorboard import TAGS

SMALL = {"dim": 8, "epochs": 2, "batch_size": 256, "chunk_size": 2048, "devices": 1}


def read(folder):
    events = EventAccumulator(str(folder), tensor_size_guidance={"scalars": 0}).Reload()
    curves = {
        tag: [
            (event.step, make_ndarray(event.tensor_proto).item()) for event in events.Tensors(tag)
        ]
        for tag in events.PluginTagToContent("scalars")
    }
    (session,) = events.PluginTagToContent("hparams").values()
    values = parse_session_start_info_plugin_data(session).hparams
    return curves, {name: getattr(v, v.WhichOneof("kind")) for name, v in values.items()}


def curves_of(rows):
    curves = {
        tag: [(row["step"], float(np.float32(row[key]))) for row in rows if key in row]
        for key, tag in TAGS.items()
    }
    return {tag: curve for tag, curve in curves.items() if curve}


def test_the_flag_writes_every_metric_and_the_resolved_settings(text, tmp_path):
    """The run lies inside its corpus, which the event files must not become a part of."""
    shutil.copy(text, tmp_path)
    run = w2v.Run(tmp_path / "run")
    vectors = w2v.train(tmp_path, run.path, valid=text, tensorboard=True, **SMALL)
    curves, settings = read(run.path / "tensorboard")
    assert curves == curves_of(run.metrics()) and len(curves) == 5
    assert len(curves["loss/train"]) > len(curves["loss/valid"]) == 2
    assert settings.items() <= run.settings.items()
    assert {"model", "dim", "learning_rate", "fixed_window", "seed"} <= settings.keys()
    assert not {"progress", "hidden"} & settings.keys()
    assert (vectors.matrix == w2v.train(text, **SMALL).matrix).all()
    assert (vectors.matrix == w2v.train(tmp_path, run.path, **SMALL).matrix).all()


@pytest.mark.parametrize("first", ["none", "the same", "another"])
def test_a_resumed_run_has_each_step_once(text, tmp_path, interrupt, first):
    run, board = w2v.Run(tmp_path / "run"), w2v.TensorBoard()
    callbacks = {"none": [], "the same": [board], "another": [w2v.TensorBoard()]}[first]
    with interrupt(5):
        w2v.train(text, run.path, callbacks=callbacks, **SMALL)
    if callbacks:
        undone = read(run.path / "tensorboard")[0]["loss/train"][-1][0]
        assert undone > run.steps()[-1]
        (file,) = (run.path / "tensorboard").iterdir()
        file.write_bytes(file.read_bytes()[:-7])  # as a kill may leave it

    def check(_):
        assert read(run.path / "tensorboard")[0] == curves_of(run.metrics())

    w2v.train(text, run.path, callbacks=[board, check], **SMALL)
    assert run.finished


def test_the_callback_writes_to_its_folder_without_a_run(text, tmp_path):
    rows = []
    callbacks = [w2v.TensorBoard(tmp_path / "logs" / "a"), lambda e: rows.append(e.metrics)]
    w2v.train(text, callbacks=callbacks, **SMALL)
    curves, settings = read(tmp_path / "logs" / "a")
    assert curves == curves_of(rows) and settings["dim"] == 8


def test_what_cannot_be_written_is_refused(text, tmp_path, monkeypatch):
    for folder in text, "memory://logs":
        with pytest.raises(w2v.UserError, match="not a folder on a disk"):
            w2v.TensorBoard(folder)
    for arguments in {}, {"workdir": tmp_path / "run", "model": "ngram"}:
        with pytest.raises(w2v.UserError, match="needs a --workdir, and a model that takes steps"):
            w2v.train(text, tensorboard=True, **arguments)
    with pytest.raises(w2v.UserError, match="needs a workdir, or a folder"):
        w2v.train(text, callbacks=[w2v.TensorBoard()], **SMALL)
    monkeypatch.setitem(sys.modules, "tensorboardX", None)
    with pytest.raises(w2v.UserError, match="pip install tensorboardX"):
        w2v.train(text, tmp_path / "run", tensorboard=True)
    assert not list(tmp_path.iterdir())


def test_a_run_in_an_object_store_has_its_events_there(text, tmp_path):
    url = f"memory://bucket/{tmp_path.name}"
    w2v.train(text, url, tensorboard=True, **SMALL)
    fsspec.filesystem("memory").get(f"{url}/tensorboard", str(tmp_path / "copy"), recursive=True)
    assert read(tmp_path / "copy")[0] == curves_of(w2v.Run(url).metrics())
