"""A lock for stores that have none: an object that its holder keeps rewriting."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator

from w2v_jax.errors import UserError
from w2v_jax.stores.objects import Objects, Unreachable

RENEW_SECONDS, STALE_SECONDS = 4.0, 20.0


class Lease:
    """It compares no clocks: a holder counts as dead if the object stays the same for a while."""

    def __init__(self, url: str, name: str) -> None:
        # A multipart upload occupies every connection of its client for as long as it takes.
        self._objects, self._name = Objects(url, dedicated_client=True), name
        self._holder = uuid.uuid4().hex.encode()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._acquire()
        try:
            with run_periodically(self._renew):
                yield
        finally:
            with contextlib.suppress(Unreachable):  # it goes stale instead
                if self._is_mine():
                    self._objects.remove(self._name)

    def check(self) -> None:
        """Stops a holder that stalled for so long that another took its place."""
        if not self._is_mine():
            raise UserError(f"another launch has taken over {self._objects.url}; let it go on")

    def _is_mine(self) -> bool:
        return (self._objects.read(self._name) or b"").startswith(self._holder)

    def _renew(self) -> None:
        self.check()
        self._objects.write(self._name, b"%s %s" % (self._holder, uuid.uuid4().hex.encode()))

    def _acquire(self) -> None:
        """Ownership is decided by reading the object back, whatever the write's response was.

        A conditional write also fails if the store does not support it, or if the driver retries
        a request that had been stored, and each store and driver reports these differently.
        """
        is_stale = self._wait_until_stale()
        if not is_stale and self._objects.read(self._name) is None:
            with contextlib.suppress(Unreachable):
                self._objects.create(self._name, self._holder)
        if is_stale or self._objects.read(self._name) is None:
            self._objects.write(self._name, self._holder)
        if not self._is_mine():
            url = self._objects.url
            raise UserError(f"another launch is writing {url}; wait for it, or stop it")

    def _wait_until_stale(self) -> bool:
        """Returns True after STALE_SECONDS, or False once the object is absent or has changed."""
        initial_content = self._objects.read(self._name)
        deadline = time.monotonic() + STALE_SECONDS
        while initial_content is not None and self._objects.read(self._name) == initial_content:
            if time.monotonic() >= deadline:
                return True
            time.sleep(RENEW_SECONDS / 4)
        return False


@contextlib.contextmanager
def run_periodically(action: Callable[[], None]) -> Iterator[None]:
    """Calls `action` every RENEW_SECONDS in a thread of its own, until the block exits."""
    stop_event = threading.Event()

    def run_until_stopped() -> None:
        while not stop_event.wait(RENEW_SECONDS):
            with contextlib.suppress(UserError):  # the next write reports a persistent failure
                action()

    thread = threading.Thread(target=run_until_stopped, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
