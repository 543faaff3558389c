"""Times a whole process, as its user would."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil

W2V = (sys.executable, "-m", "w2v_jax")


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int
    """Resident memory without mapped files, which the system can drop, sampled every 20 ms."""
    stdout: str


def timed(*command: Any, until: Callable[[], bool] = lambda: False) -> Timing:
    """Runs a command to its end, or sends it SIGTERM once `until` holds."""
    start, peak, stopped = time.perf_counter(), 0, False
    with tempfile.TemporaryFile("w+") as stdout:
        process = psutil.Popen(list(map(str, command)), stdout=stdout)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                memory = process.memory_info()
                peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            if not stopped and (stopped := until()):
                process.terminate()
            time.sleep(0.02)
        if process.returncode and not stopped:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        stdout.seek(0)
        return Timing(time.perf_counter() - start, peak, stdout.read())
