"""What a back end is fast at, and how much of it there is. The recipe picks settings by this."""

import math
from typing import NamedTuple

import jax

from w2v_jax.training.devices import Devices

USUAL_BATCH = {"ns": 2048, "hs": 1024, "softmax": 512, "sequences": 512}
FULL_GROUP = 32


class Lean(NamedTuple):
    """The cheaper settings that negative sampling can afford in large batches of short strips."""

    least_batch: int
    longest_strip: int
    group: int
    least_steps: int
    """Where a word predicts its whole context, the batch is that large only if these remain."""
    clip: str

    def suits(self, size: int, time: int) -> bool:
        return size >= self.least_batch and time <= self.longest_strip


class Hardware(NamedTuple):
    largest_batch: dict[str, int]
    shortest_strip: int
    plain_group: int
    """The strips in a group, where a hidden vector predicts just one word."""
    lean: Lean
    chunk_steps: dict[str, int]
    """By loss, or by loss and optimizer: so few that a call ends within seconds."""
    longest_stride: int
    precision: str
    cached_values: float
    """How many a step may gather, if they are to stay in a core's cache until it ends."""
    shared_memory: bool
    """Whether a host's devices draw on one memory."""
    devices: int = 1
    """On all the hosts."""
    hosts: int = 1
    memory: float = math.inf
    """For each device, in bytes."""


CPU = Hardware(
    largest_batch=USUAL_BATCH | {"ns": 4096},
    shortest_strip=16,
    plain_group=16,
    lean=Lean(least_batch=4096, longest_strip=16, group=16, least_steps=5000, clip="length"),
    chunk_steps={"softmax": 16},
    longest_stride=1,
    precision="float32",
    cached_values=2**17,
    shared_memory=True,
)
ACCELERATOR = Hardware(
    largest_batch={"ns": 32_768, "hs": 16_384, "softmax": 8192, "sequences": 2048},
    shortest_strip=32,
    plain_group=FULL_GROUP,
    lean=Lean(least_batch=16_384, longest_strip=64, group=4, least_steps=1500, clip="coordinate"),
    chunk_steps={"ns sgd": 1024},
    longest_stride=16,
    precision="bfloat16",
    cached_values=math.inf,
    shared_memory=False,
)


def of(devices: Devices) -> Hardware:
    found, first = CPU if devices.platform == "cpu" else ACCELERATOR, devices.local[0]
    if "NVIDIA" in first.device_kind or "Tesla" in first.device_kind:
        emulated = float(first.compute_capability) < 8  # as on a T4
        found = found._replace(precision="float32") if emulated else found
    memory = devices.memory().total
    return found._replace(devices=devices.count, hosts=jax.process_count(), memory=memory)
