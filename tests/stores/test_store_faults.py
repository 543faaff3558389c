"""Runs in object stores that are slow, fail, lack features or restrict access."""

import subprocess
import sys
import tempfile
import threading

import fsspec
import pytest
from werkzeug import Response

import w2v_jax as w2v
from w2v_jax.stores import lease

SETTINGS = {"dim": 8, "epochs": 1, "sample": 0, "devices": 1}
NGRAM_SETTINGS = {"model": "ngram"}  # needs no compilation
TIMEOUT_SECONDS = 20
"""Only a failing test waits this long."""


def make_error_response(status, code):
    return Response(f"<Error><Code>{code}</Code><Message>{code}</Message></Error>", status)


def is_put(request, name):
    return request.method == "PUT" and request.path.endswith(name)


def assert_run_finished(s3, url):
    assert w2v.Run(url).finished and not s3.exists(f"{url}/.lock")


def test_lease_is_renewed_while_uploads_fill_the_connection_pool(
    text, url, intercept_requests, monkeypatch
):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.05)
    monkeypatch.setitem(fsspec.config.conf["s3"], "config_kwargs", {"max_pool_connections": 1})
    renewals, was_renewed = threading.Semaphore(0), {}

    def stall_uploads(request, forward):
        if is_put(request, "/.lock"):
            renewals.release()
        for name in ("/metrics.jsonl", "/vectors.npy"):
            if is_put(request, name) and request.content_length and name not in was_renewed:
                while renewals.acquire(blocking=False):
                    pass
                was_renewed[name] = all(renewals.acquire(timeout=TIMEOUT_SECONDS) for _ in range(3))
        return forward()

    intercept_requests(stall_uploads)
    w2v.train(text, url, **SETTINGS)
    assert was_renewed == {"/metrics.jsonl": True, "/vectors.npy": True}


def test_lease_that_was_stored_despite_a_500_is_acquired(text, s3, url, intercept_requests):
    def fail_after_storing(request, forward):
        response = forward()
        if "If-None-Match" in request.headers and response.status_code == 200:
            return make_error_response(500, "InternalError")
        return response

    intercept_requests(fail_after_storing)
    w2v.train(text, url, **NGRAM_SETTINGS)
    assert_run_finished(s3, url)


@pytest.mark.parametrize("error", [(501, "NotImplemented"), (400, "InvalidArgument")])
def test_store_without_conditional_writes_holds_a_run(text, s3, url, intercept_requests, error):
    def reject_conditional_writes(request, forward):
        return make_error_response(*error) if "If-None-Match" in request.headers else forward()

    intercept_requests(reject_conditional_writes)
    w2v.train(text, url, **NGRAM_SETTINGS)
    assert_run_finished(s3, url)


@pytest.mark.parametrize(
    "error", [None, (412, "PreconditionFailed"), (501, "NotImplemented")], ids=str
)
def test_launch_that_loses_the_race_for_the_lease_is_rejected(
    text, s3, url, intercept_requests, error
):
    def let_another_launch_win(request, forward):
        if "If-None-Match" not in request.headers:
            return forward()
        s3.pipe_file(f"{url}/.lock", b"another launch")
        return make_error_response(*error) if error else forward()

    intercept_requests(let_another_launch_win)
    with pytest.raises(w2v.UserError, match="another launch is writing"):
        w2v.train(text, url, **NGRAM_SETTINGS)
    assert list(s3.cat(url, recursive=True, on_error="omit").values()) == [b"another launch"]


@pytest.mark.parametrize("allowed_prefix", ["/checkpoints/", "/checkpoints/run/"])
def test_credentials_limited_to_a_prefix_suffice(text, url, intercept_requests, allowed_prefix):
    def deny_other_keys(request, forward):
        key = request.args.get("prefix", request.path.removeprefix("/bucket/"))
        is_allowed = f"s3://bucket/{key}".startswith(url + allowed_prefix)
        return forward() if is_allowed else make_error_response(403, "AccessDenied")

    intercept_requests(deny_other_keys)
    trained = w2v.train(text, f"{url}/checkpoints/run", **NGRAM_SETTINGS)
    assert w2v.load(f"{url}/checkpoints/run").perplexity(text) == trained.perplexity(text)
    with pytest.raises(w2v.UserError, match="has no checkpoint '5'"):
        w2v.load(f"{url}/checkpoints/run@5")
    with pytest.raises(w2v.UserError, match=r"cannot list .*/other.*credentials"):
        w2v.train(text, f"{url}/other", **NGRAM_SETTINGS)


@pytest.mark.parametrize("protocol", ["file", "local"])
def test_local_url_creates_its_directories(text, tmp_path, protocol):
    workdir = tmp_path / "new" / "run"
    trained = w2v.train(text, f"{protocol}://{workdir}", **SETTINGS)
    assert w2v.load(f"{protocol}://{workdir}").words == trained.words
    assert w2v.Run(workdir).finished and w2v.Run(workdir).steps()


def test_next_launch_deletes_the_temporary_directory_of_a_killed_one(
    text, url, tmp_path, intercept_requests, monkeypatch
):
    is_uploading, is_killed = threading.Event(), threading.Event()

    def stall_first_upload(request, forward):
        if not is_put(request, "/killed/w2v-run.json"):
            return forward()
        is_uploading.set()
        is_killed.wait()
        return make_error_response(500, "InternalError")

    intercept_requests(stall_first_upload)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    flags = [f"--corpus={text}", f"--workdir={url}/killed", "--model=ngram"]
    with subprocess.Popen([sys.executable, "-m", "w2v_jax", "train", *flags]) as process:
        try:
            assert is_uploading.wait(90)
            live_paths = set(tmp_path.rglob("*"))
            w2v.train(text, f"{url}/concurrent", **NGRAM_SETTINGS)
            assert live_paths and set(tmp_path.rglob("*")) == live_paths
        finally:
            process.kill()
            is_killed.set()
    w2v.train(text, f"{url}/next", **NGRAM_SETTINGS)
    assert not list(tmp_path.iterdir())
