"""Runs side by side: their calls are joined, by pmap over the devices and by vmap within each.

Every run has a thread, and a `Seat` that it takes for a device of its own. A call from a seat waits
until all the others have made theirs. Those that look alike to JAX then go as one.
"""

import collections
import dataclasses
import functools
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from w2v_jax.training.devices import Devices
from w2v_jax.training.layouts import LANES


class _Some(Devices):
    """Chosen devices of this host, no two of which train the same run."""

    axis = "runs"

    def __init__(self, devices: Sequence[Any]) -> None:
        super().__init__()
        self.all = self.local = list(devices)
        self.count = len(devices)

    def joined(self, *parts: jax.Array) -> jax.Array:
        """One array of each device's own, without a copy."""
        mesh = jax.sharding.Mesh(np.array(self.local), self.axis)
        return jax.make_array_from_single_device_arrays(
            (self.count, *parts[0].shape[1:]),
            jax.NamedSharding(mesh, jax.P(self.axis)),
            [part.addressable_shards[0].data for part in parts],
        )

    def parted(self, tree: Any) -> list[Any]:
        """The inverse, for all of a tree's arrays."""
        leaves, structure = jax.tree.flatten(tree)
        shards = [{shard.device: shard.data for shard in x.addressable_shards} for x in leaves]
        return [jax.tree.unflatten(structure, [x[device] for x in shards]) for device in self.local]


class _Program(NamedTuple):
    function: Callable
    donate: bool
    code: str
    only_compile: bool


class _Call(NamedTuple):
    device: Any
    program: _Program
    arguments: tuple
    result: Future

    def signature(self) -> Hashable:
        leaves, structure = jax.tree.flatten(self.arguments)
        return self.program, structure, tuple((leaf.shape, leaf.dtype) for leaf in leaves)


class Bench:
    def __init__(self, devices: Sequence[Any], count: int, signals: list[int]) -> None:
        """Deals out `count` seats. `signals` are those that the main thread holds back."""
        self.seats = [Seat(self, devices[n % len(devices)], signals) for n in range(count)]
        self._calls: dict[Seat, _Call | None] = dict.fromkeys(self.seats)
        self._lock = threading.Lock()

    def call(self, seat: "Seat", program: _Program, arguments: tuple) -> Any:
        with self._lock:
            self._calls[seat] = call = _Call(seat.local[0], program, arguments, Future())
            self._go_if_all_wait()
        return call.result.result()

    def leave(self, seat: "Seat") -> None:
        with self._lock:
            del self._calls[seat]
            self._go_if_all_wait()

    def _go_if_all_wait(self) -> None:
        calls = [call for call in self._calls.values() if call]
        if len(calls) < len(self._calls):
            return
        self._calls = dict.fromkeys(self._calls)
        try:
            for alike in _grouped(calls, _Call.signature):
                for grid in _grouped(_grouped(alike, lambda call: call.device), len):
                    _make(grid)
        except BaseException as error:  # it is raised in each run that waits
            for call in calls:
                if not call.result.done():
                    call.result.set_exception(error)


class Seat(_Some):
    """A context, within which the other runs of the bench wait for this one's calls."""

    def __init__(self, bench: Bench, device: Any, signals: list[int]) -> None:
        super().__init__([device])
        self._bench, self.signals = bench, signals

    def __enter__(self) -> "Seat":
        return self

    def __exit__(self, *_: object) -> None:
        self._bench.leave(self)

    def compile(self, function: Callable, arguments: tuple, *, donate: bool, code: str) -> Callable:
        def call(only_compile: bool, layout: Any, state: Any, chunk: Any, *of_host: Any) -> Any:
            program = _Program(function, donate, code, only_compile)
            return self._bench.call(self, program, (layout, state, (chunk, *self.put(of_host))))

        call(True, *arguments)
        return functools.partial(call, False)


def _make(grid: list[list[_Call]]) -> None:
    """Makes calls that are alike, [device][lane], as one."""
    function, donate, code, only_compile = grid[0][0].program
    devices = _Some([lanes[0].device for lanes in grid])
    each = [tuple(zip(*(call.arguments for call in lanes), strict=True)) for lanes in grid]
    arguments = jax.tree.map(devices.joined, *each)
    program = devices.compile(_InLanes(function), arguments, donate=donate, code=code)
    results = each if only_compile else devices.parted(program(*arguments))
    for lanes, own in zip(grid, results, strict=True):
        for lane, call in enumerate(lanes):
            call.result.set_result(None if only_compile else own[lane])


@dataclasses.dataclass(frozen=True)
class _InLanes:
    """The function for all the runs of one device. Arguments and results are listed by lane."""

    function: Callable

    def __call__(self, layouts: Any, states: Any, rests: Any) -> list[Any]:
        if len(layouts) == 1:  # a CPU is faster without the extra axis
            return [self.function(layouts[0], states[0], *rests[0])]
        lanes = zip(layouts, states, rests, strict=True)
        layout, state, rest = jax.tree.map(lambda *parts: jnp.stack(parts), *lanes)
        mapped = jax.vmap(self.function, axis_name=LANES)
        results = mapped(layout.replace(in_lanes=True), state, *rest)
        return [jax.tree.map(lambda x, n=n: x[n], results) for n in range(len(layouts))]


def _grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> list[list[Any]]:
    groups = collections.defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
