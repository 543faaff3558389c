"""A model's state on the devices, and the compiled calls that advance and measure it."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np
from threadpoolctl import ThreadpoolController

from w2v_jax.data.datasets import Dataset
from w2v_jax.models.base import Model
from w2v_jax.training import memory
from w2v_jax.training.devices import Devices, on_host
from w2v_jax.training.layouts import Layout, Totals
from w2v_jax.training.optimizers import Optimizer
from w2v_jax.training.step import State, init

AHEAD = 2
"""How many chunks are on their way while one is trained on."""


def abstract_state(model: Model, optimizer: Optimizer) -> State:
    return jax.eval_shape(lambda: _init(model, optimizer, 0))


class Trainer:
    """Everything that goes in or comes out is whole and on the host."""

    def __init__(
        self, layout: Layout, data: Dataset, devices: Devices, rates: np.ndarray, code: str
    ) -> None:
        """`rates` are those at the start of each chunk of the run, and at its end.

        `code` tells apart layouts that look the same to JAX, and yet compute something else.
        """
        self.model, self.data, self.devices = layout.model, data, devices
        self.abstract = abstract_state(layout.model, layout.optimizer)
        memory.check(layout, self.abstract, data, devices)
        self._layout, self._rates, self._code = layout, rates.astype(np.float32), code
        self._by_columns = layout.by_columns(self.abstract)
        self._fixed = devices.put(layout)
        self._senders = ThreadPoolExecutor(AHEAD)
        self._sent: dict[int, Future] = {}
        self._compiled: dict[Callable, Callable] = {}

    def initial(self, seed: int) -> State:
        parts = self.model, self._layout.optimizer
        return on_host(_init, *parts, np.uint32(seed), key=(_init, self._code))

    def put(self, state: State) -> None:
        self._live = self.devices.put(self._layout.held(state), self._by_columns)

    def get(self) -> State:
        return self.devices.get(self._live, self.abstract, self._by_columns)

    def prepared(self, epoch: int, number: int) -> AbstractContextManager:
        """Compiles the step, if that is still to do, and sends this first chunk.

        Within the result, LAPACK keeps to one thread. Its idle ones would spin on the cores.
        """
        self._program(type(self._layout).train, self._arguments(epoch, number))
        return self._libraries.limit(limits=1, user_api="blas")

    @functools.cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def train(self, epoch: int, number: int) -> Callable[[], Totals]:
        """Starts training on a chunk. Calling the result waits for its totals."""
        arguments = self._arguments(epoch, number)
        self._live, totals = self._program(type(self._layout).train, arguments)(*arguments)
        return lambda: self._read(totals)

    def measure(self, data: Dataset) -> float:
        """The mean loss on another corpus, with the same random draws every time."""
        fixed = self._fixed.replace(dealer=self.devices.put(data.dealer))
        carry = self.devices.put(
            jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), self.abstract.carry)
        )
        loss = predictions = 0.0
        for number in range(len(data.chunks)):
            chunk = self.devices.put(data.chunks.chunk(0, number))
            arguments = fixed, self._live._replace(carry=carry), chunk, data.salt(0, number)
            carry, totals = self._program(Layout.measure, arguments)(*arguments)
            totals = self._read(totals)
            loss, predictions = loss + totals.loss, predictions + totals.predictions
        return loss / predictions if predictions else math.nan

    def _arguments(self, epoch: int, number: int) -> tuple:
        place = epoch * len(self.data.chunks) + number
        salt, rates = self.data.salt(epoch, number), self._rates[place : place + 2]
        return self._fixed, self._live, self._chunk(place), salt, rates

    def _chunk(self, place: int) -> Any:
        """A chunk on the devices, by its place in the run. Threads send the next ones meanwhile."""
        chunks, devices = self.data.chunks, self.devices
        put = devices.split if self._layout.splits_chunks else devices.put

        def send(place: int) -> Any:
            return put(chunks.chunk(*divmod(place, len(chunks))))

        wanted = range(place, len(self._rates) - 1)[: 1 + AHEAD]
        self._sent = {n: self._sent.get(n) or self._senders.submit(send, n) for n in wanted}
        return self._sent[place].result()

    def _program(self, function: Callable, arguments: tuple) -> Callable:
        if function not in self._compiled:
            self._compiled[function] = self.devices.compile(
                function, arguments, donate=function is not Layout.measure, code=self._code
            )
        return self._compiled[function]

    def _read(self, totals: Totals) -> Totals:
        return Totals(*(total.item() for total in self.devices.get(totals, totals)))


def _init(model: Model, optimizer: Optimizer, seed: Any) -> State:
    return init(model, optimizer, jax.random.key(seed))
