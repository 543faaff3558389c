"""A sweep of 16 runs, beside 16 `w2v train` commands and 16 runs of gensim: whole processes.

python -m experiments.sweeps

All are skip-gram at its defaults, with four rates and four seeds. Only the sweep also scores its
runs. One command and one sweep go untimed first, so that the cache of compiled steps is warm.
"""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

from experiments import trainers
from experiments.processes import W2V, timed
from experiments.study import table
from w2v_jax.data.corpus import read
from w2v_jax.files import write_json

FLAGS = flags.FLAGS


def sweep(text: Path, out: Path, rates: list[str]) -> float:
    grid = f"--learning_rate={','.join(rates)}", f"--seed={','.join(FLAGS.seeds)}"
    return timed(
        *W2V, "sweep", f"--corpus={text}", f"--workdir={out}", *grid, "--noprogress"
    ).seconds


def main(argv: Sequence[str]) -> None:
    if len(argv) > 1:
        raise app.UsageError(f"unexpected argument {argv[1]!r}")
    grid = [
        {"learning_rate": float(rate), "seed": int(seed), "progress": False}
        for rate, seed in itertools.product(FLAGS.rates, FLAGS.seeds)
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trainers.write_plain(read(FLAGS.corpus), text := folder / "corpus.txt")
        trainers.command(grid[0], text, folder / "warm run")
        sweep(text, folder / "warm sweep", FLAGS.rates[:1])
        ours = sweep(text, folder / "sweep", FLAGS.rates)
        rows = [{"program": "w2v sweep", "runs timed": len(grid), "seconds": ours}]
        for program, train in (("w2v train", trainers.command), ("gensim", trainers.gensim)):
            times = [
                train(settings, text, folder / f"{program} {number}").process.seconds
                for number, settings in enumerate(grid[: FLAGS.timed])
            ]
            seconds = len(grid) * sum(times) / len(times)
            rows.append({"program": program, "runs timed": len(times), "seconds": seconds})
            rows[-1]["times the sweep's"] = seconds / ours
    write_json(Path(FLAGS.out), rows, indent=2)
    print(table(rows))


if __name__ == "__main__":
    flags.DEFINE_string("corpus", "demo", "the text to train on")
    flags.DEFINE_list("rates", ["0.025", "0.05", "0.075", "0.1"], "the learning rates")
    flags.DEFINE_list("seeds", ["0", "1", "2", "3"], "the seeds")
    flags.DEFINE_integer("timed", None, "time only this many runs of the others, and scale up", 1)
    flags.DEFINE_string("out", "sweeps.json", "the JSON file to write")
    app.run(main)
