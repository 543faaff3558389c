import lzma
import os
import signal

import pytest

os.environ |= {
    "JAX_PLATFORMS": "cpu",
    "JAX_NUM_CPU_DEVICES": "4",
    "OMP_NUM_THREADS": "1",  # idle threads would spin on the other worker's core
    "OPENBLAS_NUM_THREADS": "1",
    "JAX_NUMPY_RANK_PROMOTION": "raise",
    "XLA_FLAGS": "--xla_backend_optimization_level=0",  # the tests mostly wait for the compiler
}


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(tmp_path_factory):
    """Keeps the command's cache out of the user's own, and shares it among the tests."""
    import jax

    folder = str(tmp_path_factory.mktemp("xla"))
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)


@pytest.fixture(scope="session")
def lines():
    """6,000 tokens over 30 words, in which a word is mostly followed by one of the next three."""
    import numpy as np  # only now, since it reads the environment

    random = np.random.default_rng(0)
    walks = (random.integers(30) + random.integers(1, 4, n).cumsum() for n in [4, 9, 17] * 200)
    return [[f"w{word % 30}" for word in walk] for walk in walks]


@pytest.fixture(scope="session")
def text(lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "lines.txt"
    path.write_text("".join(" ".join(line) + "\n" for line in lines))
    return path


@pytest.fixture(scope="session")
def speeches(tmp_path_factory):
    """A tenth of the demo corpus."""
    from w2v_jax.data.sources import DEMO

    path = tmp_path_factory.mktemp("speeches") / "corpus.txt"
    path.write_bytes(b"\n".join(lzma.decompress(DEMO.read_bytes()).split(b"\n")[::10]))
    return path


@pytest.fixture
def saved(tmp_path):
    """saved(content) writes text or bytes to a file, and gives its path."""

    def save(content, name="saved"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def optimized_compilation(monkeypatch):
    """Restores XLA's optimizations, for tests that spend longer training than compiling."""
    from w2v_jax.training import devices

    get_options = devices.compiler_options
    level = {"xla_backend_optimization_level": 3}
    monkeypatch.setattr(devices, "compiler_options", lambda *args: get_options(*args) | level)


@pytest.fixture
def default_sigint_handler():
    """A process that a shell starts in the background inherits SIG_IGN for SIGINT."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.fixture
def interrupt(monkeypatch):
    """interrupt(n) makes the next launch die, without saving, as it starts its chunk n."""
    from w2v_jax.training.trainer import Trainer

    def arm(chunks):
        real, calls = Trainer.train, iter(range(chunks + 1))

        def train(*arguments):
            if next(calls) == chunks:
                monkeypatch.setattr(Trainer, "train", real)
                raise InterruptedError
            return real(*arguments)

        monkeypatch.setattr(Trainer, "train", train)
        return pytest.raises(InterruptedError)

    return arm
