"""Trains a model on a corpus. The same command again resumes its run."""

import dataclasses
import gc
import os
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from absl import flags

from w2v_jax import config
from w2v_jax.errors import UserError

ARGUMENTS = ""
CORPUS = "a file, folder, glob or URL; a prepared folder; demo or demo:1790-1900; or text8"
FIELDS = dataclasses.fields(config.Config)
FOREIGN_FLAGS = config.GENSIM_NAMES
DEFINE = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
}


def define(values: flags.FlagValues) -> None:
    for name, help in (
        ("corpus", CORPUS),
        ("workdir", "the run's folder: a path, or a URL such as gs://bucket/run"),
        ("valid", "a held-out corpus, whose loss is reported each epoch"),
    ):
        flags.DEFINE_string(name, None, help, values)
    define_settings(values)
    flags.DEFINE_string(
        "coordinator", None, "several hosts: host 0's ADDRESS:PORT, or auto", values
    )
    flags.DEFINE_integer("hosts", None, "several hosts: how many", flag_values=values)
    flags.DEFINE_integer("host", None, "several hosts: this one's number", flag_values=values)


def define_settings(values: flags.FlagValues, names: Collection[str] = config.DEFAULTS) -> None:
    """A flag for each of these fields of Config."""
    for field in (field for field in FIELDS if field.name in names):
        kind, help = config.kind(field), field.metadata["help"]
        if isinstance(kind, tuple):
            flags.DEFINE_enum(field.name, field.default, kind, help, values)  # type: ignore
        else:
            DEFINE[kind](field.name, field.default, help, flag_values=values)  # type: ignore


def settings_of(
    values: flags.FlagValues, names: Collection[str] = config.DEFAULTS
) -> dict[str, Any]:
    """Those that were given."""
    return {name: values[name].value for name in names if values[name].present}


def run(values: flags.FlagValues) -> None:
    if not (values.corpus and values.workdir):
        raise UserError("train needs --corpus and --workdir; try --corpus=demo --workdir=runs/demo")
    settings = settings_of(values)
    config.Config(**settings)  # a mistake is reported before JAX is imported
    gc.disable()  # the imports make many objects, none of them garbage
    try:
        set_up_jax(values.coordinator, values.hosts, values.host)
        from w2v_jax.launch import train
    finally:
        gc.freeze()
        gc.enable()
    train(values.corpus, values.workdir, valid=values.valid, **settings)


def set_up_jax(coordinator: str | None, hosts: int | None, host: int | None) -> None:
    """The process-wide choices, which the library leaves to its caller."""
    sys.path.append("")  # for --model=MODULE:CLASS, as `python -m` would have it
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # it takes a second
    import jax
    import platformdirs

    from w2v_jax.cli import cluster
    from w2v_jax.training import devices

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = Path(platformdirs.user_cache_dir("w2v_jax"), "xla")
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    devices.make_cores_devices()
    cluster.join(coordinator, hosts, host)
    ThreadPoolExecutor(1).submit(jax.local_devices)  # a GPU starts while the rest is imported
