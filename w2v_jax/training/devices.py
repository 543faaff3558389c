"""The devices of every host: compiling for them, and moving arrays there. The only pmap is here."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
import numpy as np
import psutil

from w2v_jax import cgroups
from w2v_jax.errors import UserError
from w2v_jax.training.layouts import AXIS

EXCHANGE_BYTES = 2**27
GPU_OPTIONS = {
    "xla_gpu_autotune_level": 0,  # timing products to pick among them would change the bytes
    "xla_gpu_enable_triton_gemm": False,  # untuned, cuBLAS is the faster
    "xla_allow_excess_precision": False,  # or bfloat16 rows are stored in float32 as well
}
KEPT_PROGRAMS = 16
"""A step holds about 160 memory mappings, of the 65,530 that Linux allows a process."""

_programs: dict[Hashable, Callable] = {}
_lock = threading.Lock()


class Memory(NamedTuple):
    """In bytes."""

    total: float
    free: float


class Devices:
    axis = AXIS

    def __init__(self, limit: int | None = None, threaded: bool = False) -> None:
        """If `threaded`, a CPU shares out each large operation among its cores."""
        self._threaded = threaded
        available = jax.local_device_count()
        if limit and limit > available:
            raise UserError(f"--devices={limit}, but JAX sees {available} here; ask for fewer")
        hosts = [jax.local_devices(host)[:limit] for host in range(jax.process_count())]
        self.all = [device for host in hosts for device in host]
        self.local = hosts[jax.process_index()]
        self.count = len(self.all)
        self.platform = self.local[0].platform

    def __str__(self) -> str:
        return f"{self.count} × {self.local[0].device_kind}"

    def memory(self) -> Memory:
        """What one device can give."""
        if self.platform == "cpu":
            return Memory(*(size // len(self.local) for size in _host_memory()))
        stats = self.local[0].memory_stats() or {}
        limit = stats.get("bytes_limit", math.inf)
        return Memory(limit, limit - stats.get("bytes_in_use", 0))

    def compile(self, function: Callable, arguments: tuple, *, donate: bool, code: str) -> Callable:
        """`function(layout, state, chunk, ...)` on every device, for arguments like these.

        The first three come from `put`, and the rest from the host.
        """

        def make() -> Callable:
            mapped = jax.pmap(
                functools.partial(function),  # a new object, so that JAX traces it anew
                self.axis,
                in_axes=(0, 0, 0, *[None] * (len(arguments) - 3)),
                devices=self.all,
                axis_size=self.count,  # if inferred, hosts must have equal device counts
                donate_argnums=(1,) if donate else (),
            )
            if jax.process_count() > 1:  # pmap cannot compile ahead there, and so takes no options
                return mapped
            options = compiler_options(self.platform, self._threaded)
            return mapped.lower(*arguments).compile(compiler_options=options)

        return _cached((function, tuple(self.all), self._threaded, code), arguments, make)

    def put(self, tree: Any, by_columns: Any = False) -> Any:
        """Host arrays to the devices. `by_columns`, a prefix of the tree, says which are sliced."""

        def put(sliced: bool, whole: Any) -> jax.Array:
            whole, first = np.asarray(whole), self.all.index(self.local[0])
            parts = [whole] * len(self.local)
            if sliced:
                width = -(-whole.shape[1] // self.count)
                parts = [whole[:, (first + i) * width :][:, :width] for i in range(len(parts))]
                parts = [np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in parts]
            return self._stacked(parts)

        return jax.tree.map(put, jax.tree.broadcast(by_columns, tree), tree)

    def split(self, array: np.ndarray) -> jax.Array:
        """Gives each device an equal share of the rows."""
        shares = array.reshape(self.count, -1, *array.shape[1:])
        first = self.all.index(self.local[0])
        return self._stacked(shares[first : first + len(self.local)])

    def _stacked(self, parts: Any) -> jax.Array:
        sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(self.local), AXIS), jax.P(AXIS))
        shards = jax.device_put([part[None] for part in parts], self.local, may_alias=False)
        return jax.make_array_from_single_device_arrays(
            (len(parts), *parts[0].shape), sharding, shards
        )

    def get(self, tree: Any, like: Any, by_columns: Any = False) -> Any:
        """The inverse of `put`: whole copies on the host, shaped as `like`, perhaps read-only."""

        def get(sliced: bool, stacked: jax.Array, whole: Any) -> np.ndarray:
            shards = stacked.addressable_shards[: None if sliced else 1]
            parts = [np.asarray(shard.data).reshape(stacked.shape[1:]) for shard in shards]
            if sliced:
                return _across_hosts(np.concatenate(parts, 1))[:, : whole.shape[1]]
            part = parts[0][: len(whole)] if parts[0].ndim else parts[0]
            return part.copy() if self.platform == "cpu" else part

        return jax.tree.map(get, jax.tree.broadcast(by_columns, tree), tree, like)


def compiler_options(platform: str | None = None, threaded: bool = False) -> dict[str, Any]:
    """What `w2v.train` compiles its step with. They change its results by rounding at most."""
    platform = platform or jax.default_backend()
    if platform != "cpu":
        return GPU_OPTIONS if platform == "gpu" else {}
    passes = ["cse_barrier_expander"]  # barriers are kept to the end, for `kernels.stored`
    passes += [] if threaded else ["cpu-parallel-task-assigner"]
    # A lower optimization level compiles sooner, but scatters rows of some widths 50 times slower.
    return {"xla_disable_hlo_passes": ",".join(passes), "xla_cpu_prefer_vector_width": 512}


def on_host(function: Callable, *arguments: Any, key: Hashable) -> Any:
    """Calls a function on the host's CPU. It is compiled once for each `key` and signature."""
    device = None
    with contextlib.suppress(RuntimeError):  # JAX_PLATFORMS may leave the CPU out
        device = jax.local_devices(backend="cpu")[0]
    arguments = jax.device_put(arguments, device)

    def make() -> Callable:
        with jax.default_device(device):
            return jax.jit(functools.partial(function)).lower(*arguments).compile()

    return jax.device_get(_cached(key, arguments, make)(*arguments))


def agreed(*wishes: int) -> list[int]:
    """The highest value of each wish among the hosts, so that they all act alike."""
    if jax.process_count() == 1:
        return list(wishes)
    return gather_from_hosts(np.array(wishes, np.int32)).max(0).tolist()


def gather_from_hosts(array: np.ndarray) -> np.ndarray:
    """Returns every host's `array`, stacked in process order along a new first axis.

    Unlike `multihost_utils.process_allgather`, it allows hosts to have unequal device counts.
    """
    sharding, replicate = _build_host_gather()
    stacked = jax.make_array_from_process_local_data(sharding, array[None])
    return np.asarray(replicate(stacked).addressable_data(0))


@functools.cache
def _build_host_gather() -> tuple[jax.NamedSharding, Callable]:
    """Returns a sharding with one row per host, and a function that replicates such an array."""
    host_devices = [jax.local_devices(host) for host in range(jax.process_count())]
    min_count = min(map(len, host_devices))
    grid = np.array([devices[:min_count] for devices in host_devices])
    mesh = jax.sharding.Mesh(grid, ("host", "local_device"))
    replicate = jax.jit(lambda array: array, out_shardings=jax.NamedSharding(mesh, jax.P()))
    return jax.NamedSharding(mesh, jax.P("host")), replicate


@functools.cache
def make_cores_devices() -> None:
    """JAX has one CPU device unless it is told otherwise before it starts."""
    chosen = "device_count" in os.environ.get("XLA_FLAGS", "") or jax.distributed.is_initialized()
    if not chosen and jax.config.jax_num_cpu_devices < 0:  # type: ignore[attr-defined]
        with contextlib.suppress(RuntimeError):  # JAX has started
            jax.config.update("jax_num_cpu_devices", cgroups.CORES)


def _cached(what: Hashable, arguments: tuple, make: Callable[[], Callable]) -> Callable:
    """A program for such arguments, made once."""
    leaves, structure = jax.tree.flatten(arguments)
    key = what, structure, tuple(map(jax.typeof, leaves))
    with _lock:
        if key not in _programs:
            if len(_programs) >= KEPT_PROGRAMS:
                _programs.clear()
                jax.clear_caches()  # nothing else makes pmap let go of what it has compiled
            _programs[key] = make()
        return _programs[key]


def _host_memory() -> Memory:
    """Within a container's limit, which psutil does not see."""
    host = psutil.virtual_memory()
    limit = min(host.total, cgroups.memory_limit())
    return Memory(limit, min(host.available, limit - psutil.Process().memory_info().rss))


def _across_hosts(columns: np.ndarray) -> np.ndarray:
    """In blocks of rows, since the exchange goes through the devices' memory."""
    if jax.process_count() == 1:
        return columns
    blocks = np.array_split(columns, 1 + columns.nbytes // EXCHANGE_BYTES)
    return np.vstack([np.hstack(list(gather_from_hosts(block))) for block in blocks])
