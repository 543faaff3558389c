"""Later writers delete the temporary files of killed processes, and no other files."""

import errno
import fcntl
import os
import platform
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import w2v_jax as w2v

PAUSING_COMMAND = """
import os, sys
from w2v_jax.cli.main import main

def pause_until_eof(descriptor):
    print("paused", flush=True)
    sys.stdin.read()

os.fsync = pause_until_eof
main()
"""


@pytest.fixture
def vectors():
    return w2v.Vectors(["a", "b"], np.eye(2, dtype=np.float32))


@pytest.fixture
def output_directory(tmp_path):
    (tmp_path / "output").mkdir()
    return tmp_path / "output"


@pytest.fixture
def paused_export(vectors, tmp_path, output_directory):
    """A `w2v export` process that has written its temporary file, and has not renamed it."""
    vectors.save(source := tmp_path / "source.txt")
    command = [sys.executable, "-c", PAUSING_COMMAND, "export", source, output_directory / "a.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"paused\n"
        yield process


def list_names(directory):
    return {path.name for path in directory.iterdir()}


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_next_write_deletes_only_the_killed_exports_files(
    vectors, paused_export, output_directory, signal_number
):
    paused_export.send_signal(signal_number)
    assert paused_export.wait() == -signal_number
    user_names = {".a.txt.0123abcd.partial", "w2v-notes.partial", "w2v-notes.lock.partial"}
    for name in user_names:
        (output_directory / name).touch()
        os.utime(output_directory / name, (0, 0))
    vectors.save(output_directory / "b.txt")
    assert list_names(output_directory) == user_names | {"b.txt"}


def test_live_export_survives_other_writers_at_any_age(vectors, paused_export, output_directory):
    for path in output_directory.iterdir():
        os.utime(path, (0, 0))
    for name in ("a.txt", "b.txt"):
        vectors.save(output_directory / name)
    paused_export.communicate()
    assert paused_export.returncode == 0
    assert list_names(output_directory) == {"a.txt", "b.txt"}


def test_another_hosts_files_are_kept_for_a_day(
    vectors, paused_export, output_directory, monkeypatch
):
    """Where locks are not shared between hosts, a live writer looks like a killed one."""
    paused_export.kill()
    paused_export.wait()
    temporary_names = list_names(output_directory)
    monkeypatch.setattr(platform, "node", lambda: "another-host")
    vectors.save(output_directory / "b.txt")
    assert list_names(output_directory) == temporary_names | {"b.txt"}
    for name in temporary_names:
        os.utime(output_directory / name, (time.time() - 25 * 3600,) * 2)
    vectors.save(output_directory / "b.txt")
    assert list_names(output_directory) == {"b.txt"}


def test_save_works_on_a_file_system_without_locks(vectors, output_directory, monkeypatch):
    def fail_to_lock(*arguments):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", fail_to_lock)
    vectors.save(output_directory / "a.txt")
    assert list_names(output_directory) == {"a.txt"}


def test_save_accepts_the_longest_file_name(vectors, output_directory):
    name = "a" * 251 + ".txt"
    vectors.save(output_directory / name)
    assert list_names(output_directory) == {name}
