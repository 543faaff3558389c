import os
import re
import shutil
import subprocess
import venv
import zipfile
from pathlib import Path

import nbformat
import pip
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALL = {
    "1": {"EVERY": 10, "EPOCHS": 1},
    "2": {"CORPUS": "demo:2010-", "EPOCHS": 1},
    "3": {"EARLY": "demo:1890-1893", "LATE": "demo:2010-2020", "WORDS": ["war"], "EPOCHS": 2},
    "4": {"CORPUS": "demo:2010-2015", "HELD_OUT": "demo:2016", "EPOCHS": 1},
}
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def tagged(notebook, tag):
    (cell,) = (cell for cell in notebook.cells if tag in cell.metadata.get("tags", []))
    return cell


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


@each_notebook
def test_a_notebook_runs_offline_and_draws_the_pictures_that_it_keeps(path, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = read(path)
    kept, settings = pictures(notebook), tagged(notebook, "parameters")
    for name, value in SMALL[path.name[0]].items():
        settings.source, found = re.subn(
            f"(?m)^{name} = .*", f"{name} = {value!r}", settings.source
        )
        assert found == 1
    notebook.cells.remove(tagged(notebook, "install"))
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert pictures(notebook) == kept > 0


@each_notebook
def test_a_notebook_opens_with_its_title_and_keeps_clean_outputs(path):
    notebook = read(path)
    title, install = notebook.cells[:2]
    assert title.cell_type == "markdown" and title.source.startswith("# ")
    assert install.source == INSTALL and not install.outputs
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1)), "run notebooks/refresh.py"
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        text = output.get("text") or output.data["text/plain"]
        assert not re.search(r"(?<!\w)/\w+/|words/s", text)
    assert path.stat().st_size < 250_000


INSTALL = tagged(read(NOTEBOOKS[0]), "install").source
WHEEL = "w2v_jax-1-py3-none-any.whl"
PYPROJECT = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
BACKEND = f"""
import shutil
def build_wheel(folder, *args, **kwargs):
    shutil.copy("dist/{WHEEL}", folder)
    return {WHEEL!r}
"""


@pytest.fixture
def clone(tmp_path):
    """A stand-in for the project, which pip builds and installs without a network."""
    clone = tmp_path / "elsewhere" / "w2v_jax"
    for name in "w2v_jax", "notebooks", "dist":
        (clone / name).mkdir(parents=True)
    (clone / "w2v_jax" / "__init__.py").write_text("train = 'found'")
    (clone / "pyproject.toml").write_text(PYPROJECT)
    (clone / "backend.py").write_text(BACKEND)
    facts = {
        "METADATA": "Metadata-Version: 2.1\nName: w2v_jax\nVersion: 1\nProvides-Extra: plot\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(clone / "dist" / WHEEL, "w") as wheel:
        wheel.write(clone / "w2v_jax" / "__init__.py", "w2v_jax/__init__.py")
        for name, text in facts.items():
            wheel.writestr(f"w2v_jax-1.dist-info/{name}", text)
    return clone


@pytest.fixture
def install(tmp_path):
    """install(folder) runs the cell there and then imports, in a Python that has only pip."""
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "pip").symlink_to(Path(pip.__file__).parent)
    python, code = tmp_path / "venv/bin/python", f"{INSTALL}\nfrom w2v_jax import train"
    env = os.environ | {"PYTHONPATH": "", "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}

    def run(folder):
        return subprocess.run(
            [python, "-c", code], cwd=folder, env=env, capture_output=True, text=True
        )

    return run


@pytest.fixture
def uploads(tmp_path):
    (folder := tmp_path / "my uploads").mkdir()
    return folder


@pytest.mark.parametrize("start", ["..", ".", "notebooks"])
def test_the_install_cell_finds_a_clone_named_as_the_package(clone, install, start):
    first, second = install(clone / start), install(clone / start)
    assert (first.returncode, first.stdout) == (0, f"Installing from {clone}\n"), first.stderr
    assert (second.returncode, second.stdout) == (0, "")


@pytest.mark.parametrize("name", [WHEEL, "w2v_jax-main.zip"])
def test_the_install_cell_finds_an_upload(clone, install, uploads, name):
    shutil.make_archive(clone.parent / "w2v_jax-main", "zip", clone.parent, clone.name)
    shutil.move(clone / "dist" / WHEEL, clone.parent)
    shutil.copy(clone.parent / name, uploads)
    done = install(uploads)
    assert (done.returncode, done.stdout) == (0, f"Installing from {uploads / name}\n"), done.stderr


def test_the_install_cell_says_what_is_wrong(install, uploads):
    (uploads / "w2v_jax").mkdir()
    assert "FileNotFoundError: put w2v_jax's wheel" in install(uploads).stderr
    (uploads / WHEEL).write_text("cut short")
    assert re.search("(?s)RuntimeError: .* is invalid", install(uploads).stderr)
