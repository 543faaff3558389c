"""How several hosts start a run: in one folder, and all of them or none."""

import contextlib
import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from w2v_jax import files, folders
from w2v_jax.errors import UserError
from w2v_jax.runs import Run
from w2v_jax.training.devices import gather_from_hosts

MESSAGE_BYTES, FAILURE_CHARACTERS = 8192, 600
PATIENCE_SECONDS = 5.0
"""A network file system may show a new file to other hosts a little late."""


class Hosts:
    """A context in which a failure on one host, before `ready`, is raised on all of them.

    Every message has one size, so a failure answers whichever exchange the others wait in. Until
    `ready`, hosts must therefore talk through `gather` alone.
    """

    def __init__(self) -> None:
        self.leader = jax.process_index() == 0
        self._starting = True

    def __enter__(self) -> "Hosts":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None:
            self.ready()
        elif self._starting:
            _exchange({"failure": (str(error) or repr(error))[:FAILURE_CHARACTERS]})

    def gather(self, value: Any) -> list[Any]:
        """Each host's value, the leader's first."""
        messages = _exchange({"value": value})
        for host, message in enumerate(messages):
            if "failure" in message:
                self._starting = False
                raise UserError(f"host {host} stopped: {message['failure']}")
        return [message["value"] for message in messages]

    def ready(self) -> None:
        """Waits until every host has come this far."""
        if self._starting:
            self.gather(None)
            self._starting = False

    def require_same(self, value: Any, what: str, remedy: str) -> None:
        values = self.gather(value)
        for host, other in enumerate(values):
            if other != values[0]:
                difference = f"host 0 has {values[0]}, and host {host} has {other}"
                raise UserError(f"the hosts differ in {what}: {difference}; {remedy}")

    def require_same_devices(self, limit: int | None) -> None:
        count = len(jax.local_devices()[:limit])
        self.require_same(count, "their number of devices", "give the lowest as --devices")

    @contextlib.contextmanager
    def sharing(self, run: Run | None) -> Iterator[None]:
        """The leader claims the run's folder, and the others prove that they see it."""
        self.require_same("one" if run else "none", "--workdir", "give it to all of them")
        with run.claimed() if run and self.leader else contextlib.nullcontext():
            # A finished run is only read, and may be read-only.
            if run and jax.process_count() > 1 and not self.gather(run.finished)[0]:
                self._check_shared(run)
            yield

    def _check_shared(self, run: Run) -> None:
        probe = f".{folders.RECORD}.{uuid.uuid4().hex}{files.PARTIAL}"
        with contextlib.ExitStack() as stack:
            if self.leader:
                with run.store.writing(probe) as file:
                    file.write(b"\n")
                stack.callback(run.store.remove, probe)
            probe, deadline = self.gather(probe)[0], time.monotonic() + PATIENCE_SECONDS
            while not (seen := run.store.has(probe)) and time.monotonic() < deadline:
                time.sleep(0.2)
            sees = self.gather(seen)
        if not all(sees):
            raise UserError(
                f"host {sees.index(False)} does not see the folder that host 0 writes; give every "
                "host one --workdir on a shared disk, or a URL such as gs://bucket/run"
            )


def _exchange(message: dict[str, Any]) -> list[dict[str, Any]]:
    if jax.process_count() == 1:
        return [message]
    padded = np.frombuffer(json.dumps(message).encode().ljust(MESSAGE_BYTES), np.uint8)
    return [json.loads(row.tobytes()) for row in gather_from_hosts(padded)]
