"""The time and memory of `w2v compare` on a run's many checkpoints, without and with the report.

python -m experiments.comparing [--corpus=demo] [--checkpoints=100] [--workdir=runs/many]
"""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

from experiments.processes import W2V, timed
from experiments.study import Row, table
from w2v_jax.runs import Run

FLAGS = flags.FLAGS


def measure(run: Run, *options: str) -> Row:
    before = os.times()
    timing = timed(*W2V, "compare", run, *options)
    after = os.times()
    cpu = after.children_user + after.children_system
    cpu -= before.children_user + before.children_system
    size = {"checkpoints": len(run.steps()), "words": len(run.vocabulary()[0])}
    return size | {"s": timing.seconds, "CPU s": cpu, "peak MB": timing.peak_bytes // 10**6}


def main(_: Sequence[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run, page = Run(FLAGS.workdir or Path(scratch, "run")), Path(scratch, "report.html")
        if not run.finished:
            kept = f"--epochs={FLAGS.checkpoints}", f"--keep_checkpoints={FLAGS.checkpoints}"
            train = *W2V, "train", f"--corpus={FLAGS.corpus}", f"--workdir={run}", *kept
            subprocess.run(train, check=True)
        rows = [{"output": "tables"} | measure(run)]
        rows.append({"output": "tables and report"} | measure(run, f"--html={page}"))
        rows[-1]["report MB"] = page.stat().st_size / 1e6
    print(table(rows))


if __name__ == "__main__":
    flags.DEFINE_string("corpus", "demo", "the text to train on")
    flags.DEFINE_integer("checkpoints", 100, "epochs to train, each of which leaves a checkpoint")
    flags.DEFINE_string("workdir", None, "keep the run here, to measure it again without training")
    app.run(main)
