import json
import shutil
import tarfile
from pathlib import Path

import pytest

import w2v_jax as w2v


@pytest.fixture
def facts(request, tmp_path, monkeypatch):
    """Extracts the test module's ARCHIVE into the working directory, and returns its facts.json."""
    with tarfile.open(Path(__file__).with_name(request.module.ARCHIVE)) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("facts.json").read_text())


@pytest.fixture
def rewind_run():
    """rewind_run(name) resets a finished run of two epochs to the end of its first."""

    def rewind(name):
        Path(name, "summary.json").unlink()
        shutil.rmtree(w2v.Run(name).checkpoint(w2v.Run(name).steps()[-1]))

    return rewind
