"""The cores and memory that this process may use, within a container's or a job's limits."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

ROOT, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_values("cpu.max"), *_values("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([count or 1, *(math.ceil(quota / period) for quota, period in quotas if quota > 0)])


def memory_limit() -> float:
    """In bytes, or infinity if there is no limit."""
    limits = [*_values("memory.max"), *_values("memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=math.inf)


def _values(*names: str) -> Iterator[list[int]]:
    """The numbers in these files of each group that the process is in, or is below."""
    with contextlib.suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            for group in (Path(path), *Path(path).parents):
                folder = ROOT / controllers / group.relative_to("/")
                with contextlib.suppress(OSError, ValueError):  # no such file, or no limit
                    yield [int(x) for name in names for x in (folder / name).read_text().split()]


CORES = cores()
