"""Takes every GPU and many-core figure of the manual, in under ten minutes on a GPU machine.

    python -m experiments.machine --corpus=wiki17m.txt

On n cores the trainers get n / (the most cores) of the text, so that each row takes about as long.
A part that fails is reported, and the others still run.
"""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from absl import app, flags

from w2v_jax.cgroups import CORES

CORPUS = flags.DEFINE_string("corpus", None, "the text, of 17M words or so", required=True)
COUNTS = flags.DEFINE_list("cores", ["1", "2", "4", "8", "16"], "those that the machine has count")
TOKENS = flags.DEFINE_float("tokens", 1e9, "of the generated text")
WORDS = flags.DEFINE_integer("words", 10**6, "its distinct words")
REPEATS = flags.DEFINE_integer("repeats", 3, "of the runs on the accelerator", lower_bound=1)
MODELS = flags.DEFINE_string("models", "skipgram,cbow", "the models to time")
PEER = flags.DEFINE_multi_string("peer", [], "a flag for a binary peer, such as --peer=--binary=F")


class Part(NamedTuple):
    title: str
    script: str
    flags: list[str]
    cores: int | None = None
    """If given, it runs on this many, and on no accelerator."""


def parts() -> Iterator[Part]:
    corpus = f"--corpus={CORPUS.value}"
    ours = [corpus, "--dim=128", "--trainers=w2v_jax", f"--repeats={REPEATS.value}"]
    for model in MODELS.value.split(","):
        peer = PEER.value if model == "skipgram" else []
        yield Part(f"{model}: warm and whole", "benchmark", [*ours, f"--models={model}", *peer])
    size = [f"--tokens={TOKENS.value}", f"--words={WORDS.value}"]
    yield Part("A large text, to vectors", "scale", [*size, "--noprepare", "--train=--dim=300"])
    counts = sorted({min(int(count), CORES) for count in COUNTS.value}, reverse=True)
    for count in counts:
        share = [corpus, f"--models={MODELS.value}", f"--share={count / counts[0]}"]
        yield Part(f"CPU cores: {count}", "benchmark", share, count)


@contextlib.contextmanager
def pinned(cores: int | None) -> Iterator[dict[str, str]]:
    """The environment of a process that is started within, and that gets only these cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    on_cpu = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(cores)} if cores else {}
    try:
        yield {**os.environ, **on_cpu}
    finally:
        os.sched_setaffinity(0, allowed)


def main(_: Sequence[str]) -> None:
    failed = []
    for part in parts():
        print(f"## {part.title}\n", flush=True)
        command, start = [sys.executable, "-m", f"experiments.{part.script}"], time.monotonic()
        with pinned(part.cores) as environment:
            if subprocess.run([*command, *part.flags], env=environment).returncode:
                failed.append(part.title)
        print(f"\nThis part took {time.monotonic() - start:.0f} s.\n", flush=True)
    if failed:
        sys.exit(f"failed: {'; '.join(failed)}")


if __name__ == "__main__":
    app.run(main)
