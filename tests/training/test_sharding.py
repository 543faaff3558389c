import re

import jax
import numpy as np
import pytest

import w2v_jax as w2v
from w2v_jax.training.devices import Devices

SMALL = {"dim": 10, "epochs": 2, "sample": 0, "batch_size": 768}


@pytest.fixture(scope="module")
def alone(text):
    return w2v.train(text, devices=1, **SMALL).matrix


@pytest.fixture
def compiled(monkeypatch):
    """What each compilation was given, and what it gave."""
    calls, real = [], Devices.compile

    def compile(self, function, arguments, **options):
        shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), arguments)
        mapped = jax.pmap(function, "devices", in_axes=(0, 0, 0, None, None), devices=self.all)
        calls.append((mapped, shapes, real(self, function, arguments, **options)))
        return calls[-1][2]

    monkeypatch.setattr(Devices, "compile", compile)
    return calls


@pytest.mark.parametrize(("devices", "tables"), [(3, "sharded"), (2, "copied"), (4, "copied")])
def test_devices_agree_with_one(text, alone, devices, tables):
    found = w2v.train(text, devices=devices, tables=tables, **SMALL).matrix
    np.testing.assert_allclose(found, alone, atol=1e-4)


def test_a_checkpoint_from_four_devices_resumes_on_one(text, alone, tmp_path, interrupt):
    with interrupt(1):
        w2v.train(text, tmp_path, devices=4, tables="sharded", **SMALL)
    assert len(w2v.Run(tmp_path).steps()) == 1
    np.testing.assert_allclose(
        w2v.train(text, tmp_path, devices=1, **SMALL).matrix, alone, atol=1e-4
    )


def test_each_device_holds_only_its_columns():
    devices, table = Devices(4), np.arange(50, dtype=np.float32).reshape(5, 10)
    live = devices.put(table, by_columns=True)
    assert [shard.data.size for shard in live.addressable_shards] == [5 * 3] * 4
    np.testing.assert_array_equal(devices.get(live, table, by_columns=True), table)


def test_a_run_compiles_its_step_once(text, tmp_path, caplog):
    with jax.log_compiles():
        w2v.train(text, tmp_path, dim=11, epochs=3)
    steps = [r for r in caplog.messages if r.startswith("Compiling") and "uint32[3]" in r]
    assert len(steps) == 1


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam"}, {"replicas": 2, "merges": 2}])
def test_no_step_or_merge_passes_over_a_whole_table(settings, compiled):
    w2v.train([range(5003)], min_count=1, dim=12, epochs=1, devices=1, **settings)
    rows, program = 5003 * settings.get("replicas", 1), compiled[0][2].as_text()
    whole = re.findall(rf"(?m)^.* = f32\[(?:1,)?{rows},12\]\S* ([\w-]+)\(", program)
    assert "scatter" in whole
    assert not {"copy", "add", "multiply", "broadcast", "select"} & set(whole)


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
def test_the_step_lowers_for_accelerators(text, compiled, platform):
    w2v.train(text, devices=4, tables="sharded", precision="bfloat16", group_size=4, **SMALL)
    mapped, shapes, _ = compiled[0]
    lowered = jax.jit(mapped).trace(*shapes).lower(lowering_platforms=(platform,)).as_text()
    assert "all_to_all" in lowered


def test_too_many_devices_are_refused(text):
    with pytest.raises(w2v.UserError, match="JAX sees 4"):
        w2v.train(text, devices=5)
