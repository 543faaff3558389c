"""Joins this process to the other hosts of a run."""

import os
import signal
from typing import Any

import jax

from w2v_jax.errors import UserError
from w2v_jax.training import devices


def join(coordinator: str | None, hosts: int | None, host: int | None) -> None:
    if coordinator == "auto":
        # Under Slurm, JAX gives each task one GPU unless it has a list; an empty one hides none.
        _initialize_distributed(local_device_ids=[] if _has_the_node() else None)
    elif coordinator and hosts and host is not None and 0 <= host < hosts:
        _initialize_distributed(
            coordinator,
            hosts,
            host,
            cluster_detection_method="deactivate",
            coordinator_bind_address=coordinator,
        )
    elif (coordinator, hosts, host) != (None, None, None):
        raise UserError("give --coordinator=ADDRESS:PORT, --hosts=N and --host=0..N-1 together")


def _initialize_distributed(*arguments: Any, **keywords: Any) -> None:
    """Calls `jax.distributed.initialize` with the GPU options set, and keeps SIGTERM's handler."""
    # One host passes these options as it compiles the step. Several take them from XLA_FLAGS.
    options = [f"--{name}={value}".lower() for name, value in devices.GPU_OPTIONS.items()]
    os.environ["XLA_FLAGS"] = " ".join([*options, os.environ.get("XLA_FLAGS", "")])
    jax.distributed.initialize(*arguments, **keywords)
    # JAX's preemption service, which cannot be disabled before 0.8.2, has installed a native
    # handler that swallows SIGTERM. `getsignal` still returns the previous one.
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))


def _has_the_node() -> bool:
    """Whether Slurm runs one task a node, and the user has not chosen its GPUs."""
    tasks, nodes = os.environ.get("SLURM_NTASKS"), os.environ.get("SLURM_STEP_NUM_NODES")
    return tasks is not None and tasks == nodes and "JAX_LOCAL_DEVICE_IDS" not in os.environ
