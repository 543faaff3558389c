from pathlib import Path

import numpy as np
import pytest

from w2v_jax import runs
from w2v_jax.cli.main import main
from w2v_jax.vectors.vectors import Vectors

MATRIX = np.float32([[0.5, 1], [2, -3]])


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Vectors(["a", "b"], MATRIX, outputs=2 * MATRIX).save("model.npz")


@pytest.mark.parametrize(
    "flags, content",
    [
        ([], b"2 2\na 0.5 1\nb 2 -3\n"),
        (["--format=glove", "--outputs"], b"a 1 2\nb 4 -6\n"),
        (["--format=binary", "--limit=1"], b"1 2\na \0\0\0?\0\0\x80?\n"),
    ],
)
def test_what_is_written(flags, content):
    main(["export", "model.npz", "new/out", *flags])
    assert Path("new/out").read_bytes() == content


def test_another_encoding_becomes_utf8():
    Path("old.txt").write_text("café 1 2\n", "cp1252")
    main(["export", "old.txt", "new.txt", "--encoding=cp1252"])
    assert Path("new.txt").read_text("utf-8") == "1 2\ncafé 1 2\n"


def test_missing_output_vectors_are_named():
    main(["export", "model.npz", "model.txt"])
    with pytest.raises(SystemExit, match="no output vector"):
        main(["export", "model.txt", "out", "--outputs"])


@pytest.fixture
def run():
    run = runs.Run("run")
    settings = {"model": "cbow", "tokenizer": "words"}
    run.begin({"given": settings, "settings": settings}, ["a", "b"], np.array([2, 1]))
    run.finish({runs.VECTORS: MATRIX}, {})


def test_a_run_may_be_exported_into_its_own_folder(run):
    main(["export", "run", "run/vectors.txt"])
    assert Path("run/vectors.txt").read_text() == "2 2\na 0.5 1\nb 2 -3\n"


@pytest.mark.parametrize(
    "out",
    ["model.npz", "link", "run/../model.npz", "run", "run/vocabulary.json", "run/checkpoints/5"],
)
def test_the_input_and_a_runs_files_are_never_overwritten(run, out):
    Path("link").symlink_to("model.npz")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    with pytest.raises(SystemExit, match=r"give a.* name"):
        main(["export", "model.npz", out, "--limit=1"])
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("out", ["v.kv", "v.XLSX", "v.json.gz", "v.npy", "v.parquet.gz"])
def test_a_name_that_stands_for_another_format_is_refused_unless_one_is_given(out):
    with pytest.raises(SystemExit, match=r"give --format|compressed within"):
        main(["export", "model.npz", out])
    assert not Path(out).exists()
    main(["export", "model.npz", out, "--format=text"])
    assert Path(out).exists()
