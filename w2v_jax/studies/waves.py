"""Trains many runs: small ones that are alike side by side, and the others one after another."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import jax
from threadpoolctl import threadpool_limits

from w2v_jax.data.corpus import Corpus
from w2v_jax.launch import Job, Launch, perform, requested
from w2v_jax.models.base import Counted
from w2v_jax.runs import Run
from w2v_jax.training import hardware, loop, memory
from w2v_jax.training.devices import Devices, make_cores_devices
from w2v_jax.training.hosts import Hosts
from w2v_jax.training.progress import say
from w2v_jax.training.seats import Bench, Seat

TRACED = ("seed", "learning_rate", "final_learning_rate", "weight_decay")
"""Runs that differ only in these share a compiled step."""
MOST_LANES = 16
"""Runs on one device."""
TABLE_COPIES = 8
"""Room for a run's tables, their moments, and the copies that vmap and a checkpoint make."""


class Wave(NamedTuple):
    """Jobs that are trained at the same time, by their places."""

    places: list[int]
    seated: bool
    """Whether they take seats on a `Bench`. If not, there is one job, which has all devices."""


def train_all(jobs: Sequence[Job]) -> Iterator[tuple[int, Future]]:
    """Each job's place, as it ends, and a finished future of what `train` returns or raises.

    A job is trained only as the caller comes to it. Only those whose text is a `Corpus` go side by
    side. They keep the settings that they would have alone, but use a single device.
    """
    make_cores_devices()
    # The finished come first, so that a refusal of other text or settings costs no work.
    finished = {n for n, job in enumerate(jobs) if job.workdir and Run(job.workdir).finished}
    waves = [Wave([place], False) for place in sorted(finished)]
    for alike in _alike(jobs):
        if left := [place for place in alike if place not in finished]:
            seats = _seats(jobs[alike[0]], len(alike))
            waves += [Wave(left[n : n + seats], seats > 1) for n in range(0, len(left), seats)]
    started = len(finished)
    for places, seated in waves:
        wave = [jobs[place] for place in places]
        for job in (jobs[place] for place in places if place not in finished):
            started += 1
            where = f": {job.workdir}" if job.workdir else ""
            say(f"run {started} of {len(jobs)}{where}", job.settings.get("progress", True))
        yield from zip(places, _side_by_side(wave) if seated else [_alone(*wave)], strict=True)


def _alike(jobs: Sequence[Job]) -> list[list[int]]:
    """The places of the jobs, in groups that can share a compiled step."""
    kinds: list[Any] = []
    for place, job in enumerate(jobs):
        fixed = {name: value for name, value in job.settings.items() if name not in TRACED}
        size = len(job.corpus.ids) if isinstance(job.corpus, Corpus) else f"unread {place}"
        no_decay = job.settings.get("weight_decay") == 0  # its step is compiled without that term
        kinds.append((size, fixed, no_decay))
    firsts = [kinds.index(kind) for kind in kinds]
    return [[n for n, first in enumerate(firsts) if first == f] for f in dict.fromkeys(firsts)]


def _seats(job: Job, count: int) -> int:
    """How many of `count` such runs go side by side."""
    if count == 1 or jax.process_count() > 1:
        return 1
    request, start = requested(job.settings)
    if isinstance(request.model, Counted) or request.config.tables:
        return 1
    launch = Launch(request, job.corpus, None, start, None, Hosts())
    _, model, data = launch.plan()
    devices, replicas = Devices(request.config.devices), launch.config.replicas or 1
    size = 4 * replicas * sum(table.rows * table.width for _, table in model.table_shapes)
    if size > loop.SMALL_BYTES:
        return 1
    needed = TABLE_COPIES * size + memory.CHUNK_ARRAYS * 4 * len(data.corpus.ids) / len(data.chunks)
    lanes = _lanes(devices, launch.config.loss, data.shape.tokens) if replicas == 1 else 1
    seats = min(count, int(devices.count * min(lanes, devices.memory().free / needed)))
    return seats if seats >= replicas else 1  # or a run alone would keep more devices busy


def _lanes(devices: Devices, loss: str | None, batch: int) -> int:
    """One run keeps a core busy. An accelerator has room until it holds its largest batch."""
    if devices.platform == "cpu":
        return 1
    return max(1, min(MOST_LANES, hardware.of(devices).largest_batch[loss or "ns"] // batch))


def _alone(job: Job) -> Future:
    outcome: Future = Future()
    try:
        outcome.set_result(perform(job))
    except Exception as error:
        outcome.set_exception(error)
    return outcome


def _side_by_side(jobs: list[Job]) -> list[Future]:
    """The first run's progress stands for that of all."""
    jobs = jobs[:1] + [j._replace(settings=j.settings | {"progress": False}) for j in jobs[1:]]
    devices = Devices(jobs[0].settings.get("devices")).local
    with (
        loop.deferred_signals() as signals,
        threadpool_limits(1, "blas"),  # each run does this too, but cannot undo it out of turn
        ThreadPoolExecutor(len(jobs)) as threads,
    ):
        seats = Bench(devices, len(jobs), signals).seats
        outcomes = [threads.submit(_seated, *pair) for pair in zip(jobs, seats, strict=True)]
        while wait(outcomes, 0.05).not_done:  # a signal is handled only when this thread wakes
            pass
    return outcomes


def _seated(job: Job, seat: Seat) -> Any:
    with seat:
        return perform(job, seat=seat)
