import os
from unittest import mock

import jax
import pytest

from w2v_jax.cli import train
from w2v_jax.training import devices


@pytest.fixture
def calls(monkeypatch):
    """What would start JAX, in order."""
    calls = mock.Mock()
    monkeypatch.setattr(jax.distributed, "initialize", calls.initialize)
    monkeypatch.setattr(jax.config, "update", calls.update)
    monkeypatch.setattr(devices, "make_cores_devices", calls.cores)
    with mock.patch.dict(os.environ):
        for name in [name for name in os.environ if name.startswith(("SLURM_", "JAX_LOCAL_"))]:
            del os.environ[name]
        yield calls


@pytest.mark.parametrize(
    ("environment", "ids"),
    [
        ({"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2"}, []),
        ({"SLURM_NTASKS": "8", "SLURM_STEP_NUM_NODES": "2"}, None),
        ({"SLURM_NTASKS": "2", "SLURM_STEP_NUM_NODES": "2", "JAX_LOCAL_DEVICE_IDS": "1"}, None),
        ({}, None),
    ],
)
def test_a_task_alone_on_its_node_keeps_every_gpu(calls, environment, ids):
    os.environ.update(environment)
    train.set_up_jax("auto", None, None)
    calls.initialize.assert_called_once_with(local_device_ids=ids)


def test_cpu_devices_are_configured_before_distributed_initialization(calls):
    train.set_up_jax("127.0.0.1:1234", 2, 0)
    assert [call[0] for call in calls.mock_calls] == ["cores", "initialize"]
