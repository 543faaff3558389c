"""Two hosts, as two processes on loopback, and the folder that they share."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import numpy as np

import w2v_jax as w2v

SMALL = {"dim": 10, "epochs": 2, "sample": 0, "batch_size": 768}
HOST = """
import json, sys
from w2v_jax.cli.main import main
from w2v_jax.training import hosts

hosts.PATIENCE_SECONDS = 0  # a local disk shows a new file at once
*earlier, last = json.loads(sys.argv[1])
for command in earlier:
    try:
        main(command)
    except SystemExit as stop:
        print(stop, file=sys.stderr)
main(last)
"""
"""Runs several commands in turn, since most of a host's time goes into starting."""


@contextlib.contextmanager
def started(corpus, *runs, device_counts=(2, 2)):
    """Each run is a workdir for each host, and its settings."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with contextlib.ExitStack() as stack:
        hosts = []
        for host, device_count in enumerate(device_counts):
            environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(device_count)}
            options = {"env": environment, "stderr": subprocess.PIPE}
            flags = [
                {"corpus": corpus, "workdir": dirs[host], **SMALL, **own} for dirs, own in runs
            ]
            flags[0] |= {"coordinator": address, "hosts": 2, "host": host}
            commands = [["train", *(f"--{n}={v}" for n, v in own.items())] for own in flags]
            command = [sys.executable, "-c", HOST, json.dumps(commands)]
            hosts.append(stack.enter_context(subprocess.Popen(command, text=True, **options)))
            stack.callback(hosts[-1].kill)
        yield hosts


def launch(corpus, *runs, status=0, device_counts=(2, 2)):
    """The refusals that each host prints."""
    with started(corpus, *runs, device_counts=device_counts) as hosts:
        errors = [host.communicate(timeout=90)[1] for host in hosts]
    assert [host.returncode for host in hosts] == [status] * 2, errors
    return [[line for line in error.splitlines() if line.startswith("w2v: ")] for error in errors]


def test_two_hosts_agree_with_one_and_resume_from_a_disk_and_a_store(
    text, tmp_path, url, interrupt
):
    columns, replicas = ([tmp_path] * 2, {"tables": "sharded"}), ([url] * 2, {"replicas": 4})
    # Hosts with unequal device counts are rejected, and train once they follow the advice.
    limited = (columns[0], columns[1] | {"devices": 2})
    expected_error = (
        "w2v: the hosts differ in their number of devices: host 0 has 3, and host 1 has 2; "
        "give the lowest as --devices"
    )
    assert launch(text, columns, limited, device_counts=(3, 2)) == [[expected_error]] * 2
    first, run = np.array(w2v.load(tmp_path).matrix), w2v.Run(tmp_path)
    np.testing.assert_allclose(first, w2v.train(text, devices=1, **SMALL).matrix, atol=1e-4)
    assert run.record["devices"].startswith("4 ")

    (tmp_path / "summary.json").unlink()
    run.checkpoint(run.steps()[-1]).rename(tmp_path / "lost")
    alone = w2v.train(text, replicas=4, **SMALL).matrix
    with interrupt(1):
        w2v.train(text, url, replicas=4, **SMALL)
    assert launch(text, columns, replicas) == [[], []] and run.finished
    np.testing.assert_array_equal(w2v.load(tmp_path).matrix, first)
    np.testing.assert_allclose(w2v.load(url).matrix, alone, atol=1e-4)
    assert len(w2v.Run(url).steps()) == 2


def test_different_folders_and_the_leaders_refusal_stop_every_host(text, tmp_path):
    (notes := tmp_path / "notes.txt").touch()
    apart, taken = ([tmp_path / "a", tmp_path / "b"], {}), ([tmp_path] * 2, {})
    leader, other = launch(text, apart, taken, status=1)
    assert leader[0] == other[0] and other[0].startswith("w2v: host 1 does not see the folder")
    assert "holds other files" in leader[1]
    assert other[1] == leader[1].replace("w2v: ", "w2v: host 0 stopped: ")
    assert list(tmp_path.iterdir()) == [notes]


def test_sigterm_before_the_loop_ends_a_host(text, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with started(text, ([tmp_path / "run"] * 2, {"init_from": pipe})) as hosts, pipe.open("wb"):
        for host in reversed(hosts):  # one has opened the pipe, so they have found each other
            host.terminate()
        assert [host.wait(20) for host in hosts] == [-signal.SIGTERM] * 2
