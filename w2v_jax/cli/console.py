"""The command's stdout and stderr: they may close early, and libraries do not flood them."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO


@contextlib.contextmanager
def opened() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a word may lie outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    out: Any = _Lasting(sys.stdout)
    err: Any = _Lasting(sys.stderr)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        _hush_orbax()
        yield
        sys.stdout.flush()


class _Lasting:
    """A stream that outlasts its reader, as in `w2v ... | head`: the rest is thrown away."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()  # None if it was closed from the start

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._send(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._send(self._stream.flush)

    def _send(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def show_input_specs(is_shown: bool) -> None:
    """Sets whether to print how each input file is read. A run of like files prints one line."""
    last_spec = None

    def is_new(record: logging.LogRecord) -> bool:
        nonlocal last_spec
        previous_spec, last_spec = last_spec, getattr(record, "spec", None)
        return last_spec is None or last_spec != previous_spec

    logger = logging.getLogger("w2v_jax.io.spec")
    logger.setLevel(logging.INFO if is_shown else logging.WARNING)
    logger.filters = [is_new]


def _hush_orbax() -> None:
    """When a read or a write fails, orbax raises it once, and each of its threads prints it too.

    Some print long after the call has returned, so this holds for the rest of the process.
    """
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: record.name not in ("absl", "asyncio"))
    logging.basicConfig(format="%(message)s", handlers=[handler])
    usual = sys.unraisablehook

    def report(failure: Any) -> None:
        if str(failure.exc_value) != "Event loop is closed":
            usual(failure)

    sys.unraisablehook = report
