"""Runs in an object store."""

import contextlib
import sys

import fsspec
import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.cli.main import main
from w2v_jax.stores import lease

SMALL = {"dim": 8, "epochs": 3, "sample": 0, "devices": 1}


@pytest.fixture(scope="module")
def local(text, tmp_path_factory):
    w2v.train(text, folder := tmp_path_factory.mktemp("local"), **SMALL)
    return w2v.Run(folder)


@pytest.fixture
def stopped(s3, url, local):
    """A run copied from a disk, with two of its three epochs done."""
    late = ("summary.json", ".npy", ".lock")
    for path in local.path.rglob("*"):
        last = local.checkpoint(local.steps()[-1]) in path.parents
        if path.is_file() and not last and not path.name.endswith(late):
            s3.pipe_file(f"{url}/{path.relative_to(local.path)}", path.read_bytes())
    return w2v.Run(url)


@pytest.fixture
def failing(s3, monkeypatch):
    """failing(method, text) makes such requests fail for the keys that hold the text."""

    @contextlib.contextmanager
    def fail(method, text):
        real = type(s3)._call_s3

        async def call(self, name, *arguments, **options):
            if name == method and text in options.get("Key", options.get("Prefix", "")):
                raise RuntimeError("the network is down")
            return await real(self, name, *arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(type(s3), "_call_s3", call)
            with pytest.raises(w2v.UserError, match=r"cannot \w+ s3://.*the network is down"):
                yield

    return fail


def contents(s3, url):
    return {name: about["ETag"] for name, about in s3.find(url, detail=True).items()}


def assert_finishes(text, url, local):
    w2v.train(text, url, **SMALL)
    np.testing.assert_array_equal(w2v.load(url).matrix, w2v.load(local.path).matrix)
    assert [row["epoch"] for row in w2v.Run(url).metrics()] == [1, 2, 3]
    assert w2v.Run(url).steps() == local.steps()


def test_a_run_is_trained_resumed_and_used(text, url, local, interrupt, tmp_path, capsys):
    with interrupt(2):
        w2v.train(text, url, **SMALL)
    assert_finishes(text, url, local)
    first, second, _ = local.steps()
    assert f"resuming from step {second}" in capsys.readouterr().err
    early = w2v.load(f"{url}@{first}")
    np.testing.assert_array_equal(early.matrix, w2v.load(f"{local}@{first}").matrix)
    w2v.train(text, init_from=url, **SMALL)
    for command in (["similar", url, "w1"], ["eval", url], ["compare", url]):
        main(command)
    assert f"{url}@{second}" in capsys.readouterr().out
    main(["export", url, str(tmp_path / "out.txt")])
    main(["plot", url, "--kind=curves", f"--out={tmp_path}/out.svg"])
    assert w2v.load(tmp_path / "out.txt").words == early.words


def test_an_ngram_model_is_stored(text, url):
    trained = w2v.train(text, url, model="ngram")
    assert w2v.load(url).perplexity(text) == trained.perplexity(text)


def test_half_a_checkpoint_does_not_count_and_costs_no_other(text, s3, url, stopped, failing):
    before = stopped.steps()
    with failing("put_object", "_CHECKPOINT_METADATA"):
        w2v.train(text, url, keep_checkpoints=1, **SMALL)
    s3.pipe_file(f"{url}/checkpoints/999/state/_METADATA", b"as a kill leaves it")
    assert stopped.steps() == before
    w2v.train(text, url, keep_checkpoints=1, **SMALL)
    (last,) = stopped.steps()
    assert s3.ls(f"{url}/checkpoints") == [f"{url[5:]}/checkpoints/{last}"]


def test_a_failure_to_read_is_not_damage(text, s3, url, stopped, failing):
    before = contents(s3, url)
    for request in [
        ("head_object", "w2v-run.json"),
        ("get_object", "vocabulary.json"),
        ("head_object", "_CHECKPOINT_METADATA"),
        ("get_object", "/d/"),
    ]:
        with failing(*request):
            w2v.train(text, url, **SMALL)
        assert contents(s3, url) == before


def test_a_damaged_checkpoint_is_set_aside(text, s3, url, stopped, local):
    newest = stopped.checkpoint(stopped.steps()[-1])
    for name in s3.glob(f"{newest}/**/d/*"):
        s3.pipe_file(name, b"cut")
    assert_finishes(text, url, local)
    assert s3.find(f"{newest}.damaged")


def test_other_files_are_refused(text, s3, url, stopped):
    s3.pipe_file(f"{url}/notes/a.txt", b"mine")
    before = contents(s3, url)
    for name, message in [
        ("notes", "holds other files"),
        ("notes/a.txt", "holds other files"),
        ("checkpoints/new", "belongs to the run"),
    ]:
        with pytest.raises(w2v.UserError, match=message):
            w2v.train(text, f"{url}/{name}", **SMALL)
    assert contents(s3, url) == before


def test_wrong_names_get_one_line(text, s3, url):
    with pytest.raises(w2v.UserError, match="there is no run at s3://"):
        w2v.load(url)
    with pytest.raises(w2v.UserError, match=r"cannot write s3://absent/.*check the URL"):
        w2v.train(text, "s3://absent/run", **SMALL)
    assert not s3.exists("absent")


def test_a_second_launch_is_refused(text, url, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)
    with w2v.Run(url).claimed(), pytest.raises(w2v.UserError, match="another launch is writing"):
        w2v.train(text, url, **SMALL)


def test_a_stalled_launch_is_displaced_and_writes_no_more(s3, url, monkeypatch):
    monkeypatch.setattr(lease, "STALE_SECONDS", 0)
    stalled, fresh = w2v.Run(url), w2v.Run(url)
    with stalled.claimed(), fresh.claimed():
        with pytest.raises(w2v.UserError, match="taken over"):
            stalled.finish({}, {})
        fresh.log({"step": 1})
    assert s3.find(url) == [f"{url[5:]}/metrics.jsonl"]


def test_a_missing_driver_is_named(monkeypatch):
    def missing(protocol):
        raise ImportError

    monkeypatch.setattr(fsspec, "get_filesystem_class", missing)
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(w2v.UserError, match="pip install gcsfs"):
        w2v.Run("gs://bucket/run")


def test_a_file_url_is_a_folder(local):
    assert w2v.Run(f"file://{local}").path == local.path
