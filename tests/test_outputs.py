"""An output goes where it was told to go, or is refused, and replaces only its own kind."""

import functools
import gzip
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import w2v_jax as w2v
from w2v_jax.cli.main import main

SMALL = {"dim": 8, "epochs": 1, "devices": 1}
TEXT = "the cat sat on the mat\n" * 20


def vectors(seed=0):
    matrix = np.random.default_rng(seed).normal(size=(20, 4))
    return w2v.Vectors([f"w{i}" for i in range(20)], matrix)


def command(*arguments, **flags):
    """Raises what the Python functions raise."""
    try:
        main([*arguments, *(f"--{name}={value}" for name, value in flags.items())])
    except SystemExit as stop:
        assert "\n" not in stop.code
        raise w2v.UserError(stop.code) from None


FILES = {
    "export": lambda out, **options: command("export", "a.txt", str(out), **options),
    "save": lambda out, **options: vectors().save(out, **options),
    "phrases --out": lambda out, **options: command(
        "phrases", corpus="corpus.txt", out=out, **options
    ),
    "phrases": lambda out, **options: w2v.phrases([["a", "b"]], out, **options),
    "compare --html": lambda out, **options: command(
        "compare", "a.txt", "b.txt", html=out, **options
    ),
    "save_html": lambda out, **options: w2v.compare("a.txt", "b.txt").save_html(out, **options),
    "plot --out": lambda out, **options: command("plot", "a.txt", words="w1", out=out, **options),
}
FOLDERS = {
    "train --workdir": lambda out: command("train", "--corpus=corpus.txt", f"--workdir={out}"),
    "train": lambda out: w2v.train("corpus.txt", out, **SMALL),
    "prepare --out": lambda out: command("prepare", "--corpus=corpus.txt", f"--out={out}"),
    "prepare": lambda out: w2v.prepare("corpus.txt", out),
    "projector": lambda out: vectors().save(out, "projector"),
}
WRITERS = FILES | FOLDERS
ONE_OF_EACH_KIND = ["save", "phrases", "save_html", "plot --out"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text(TEXT)
    vectors(0).save("a.txt")
    vectors(1).save("b.txt")


@pytest.fixture(scope="module")
def run(text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    w2v.train(text, folder, **SMALL)
    return folder


@pytest.fixture
def enforce_permissions(monkeypatch):
    """Makes `os.access` honour the owner's write bit, which root ignores."""
    check_access = os.access

    def check_access_as_owner(path, mode, **options):
        is_allowed = check_access(path, mode, **options)
        return is_allowed and not (mode & os.W_OK and not Path(path).stat().st_mode & stat.S_IWUSR)

    monkeypatch.setattr(os, "access", check_access_as_owner)


def assert_refused(write, out, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = contents()
    with pytest.raises(w2v.UserError, match=message):
        write(out)
    assert contents() == before


@pytest.mark.parametrize("writer", WRITERS)
def test_a_url_is_refused(writer):
    message = "knows no nowhere://|not a plain URL" if "train" in writer else "is a URL"
    url = "nowhere://bucket/out.svg"
    for name in (url, Path(url), f"simplecache::{url}"):
        assert_refused(WRITERS[writer], name, message)


@pytest.mark.parametrize("writer", WRITERS)
def test_the_files_of_a_run_or_a_prepared_corpus_are_never_touched(run, writer):
    shutil.copytree(run, "run")
    w2v.prepare("corpus.txt", "ids")
    for own in ("run/vectors.npy", "run/ngrams.npz", "run/checkpoints/7", "ids/ids.int32"):
        Path("link.svg").symlink_to(own)
        assert_refused(WRITERS[writer], "link.svg", "belongs to the (run|prepared corpus)")
        Path("link.svg").unlink()
    assert_refused(WRITERS[writer], "run/checkpoints/new.svg", "belongs to the run")


def test_an_export_in_a_runs_folder_can_be_made_again(run):
    shutil.copytree(run, "run")
    for limit in (5, 3):
        command("export", "run", "run/vectors.txt", f"--limit={limit}")
    assert len(w2v.load("run/vectors.txt")) == 3


@pytest.mark.parametrize("first", ONE_OF_EACH_KIND)
def test_a_file_is_replaced_only_by_its_own_kind(first):
    FILES[first]("out.svg")
    for second in set(ONE_OF_EACH_KIND) - {first}:
        assert_refused(FILES[second], "out.svg", "exists.*--overwrite")
    if first != "phrases":  # plain text has no signature
        FILES[first]("out.svg")


@pytest.mark.parametrize("writer", FILES)
def test_unrecognised_file_is_replaced_only_with_overwrite(writer):
    Path("out.svg").write_text(TEXT)
    assert_refused(FILES[writer], "out.svg", "exists.*--overwrite")
    Path("out.svg").write_text("# Thesis\n")
    FILES[writer]("out.svg", overwrite=True)
    assert "Thesis" not in Path("out.svg").read_text("utf-8")


@pytest.mark.parametrize("writer", FILES)
def test_overwrite_keeps_read_only_files_and_run_files(run, writer, enforce_permissions):
    overwrite_file = functools.partial(FILES[writer], overwrite=True)
    shutil.copytree(run, "run")
    Path("link.svg").symlink_to("run/vectors.npy")
    assert_refused(overwrite_file, "link.svg", "belongs to the run")
    Path("out.svg").write_text(TEXT)
    Path("out.svg").chmod(0o444)
    assert_refused(overwrite_file, "out.svg", "read-only")


@pytest.mark.parametrize(
    "writer", ["export", "phrases --out", "compare --html", "save_html", "plot --out"]
)
def test_overwrite_keeps_inputs(writer):
    Path("link.svg").symlink_to("corpus.txt" if "phrases" in writer else "a.txt")
    assert_refused(
        functools.partial(FILES[writer], overwrite=True), "link.svg", "part of the input"
    )


def test_overwrite_keeps_secondary_inputs():
    Path("pairs.svg").write_text("w1 w2 9\nw1 w4 5\nw1 w15 1\n")
    for write in (
        functools.partial(FILES["compare --html"], similarity="pairs.svg", overwrite=True),
        functools.partial(FILES["compare --html"], control="pairs.svg", overwrite=True),
        lambda out: command(
            "changes", "corpus.txt", "*.svg", workdir="w", words="a", out=out, overwrite=True
        ),
    ):
        assert_refused(write, "pairs.svg", "part of the input")


@pytest.mark.parametrize("name", ["p.png", "p.pdf", "p.jpg", "p.svg"])
def test_plot_keeps_figures_of_other_programs(name):
    Figure(figsize=(1, 1)).savefig(name)
    assert_refused(FILES["plot --out"], name, "exists.*--overwrite")


def test_documents_that_contain_an_output_are_kept():
    for writer, name, prefix, suffix in (
        ("plot --out", "embedded.pdf", b"%PDF-1.5\n", b""),
        ("plot --out", "annotated.pdf", b"", b"99 0 obj\n<< /Type /Annot >>\nendobj\n%%EOF\n"),
        ("plot --out", "poster.svg", b"<svg>", b"</svg>"),
        ("save_html", "index.html", b"<!doctype html>\n<title>Blog</title>\n", b""),
    ):
        FILES[writer](name)
        Path(name).write_bytes(prefix + Path(name).read_bytes() + suffix)
        assert_refused(FILES[writer], name, "exists.*--overwrite")


def test_vectors_keep_unrelated_npz():
    np.savez("data.npz", words=["a"], labels=[1])
    assert_refused(FILES["save"], "data.npz", "exists.*--overwrite")


@pytest.mark.parametrize("writer", ["export", "save"])
@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "2019 10\n" + TEXT,
        "3 1 4\n1 5 9\n",  # graph walks
        "5 2\n3 1 4\n1 5 9\n",  # the row count differs from the header's
        "2 2\n0.5 1.5\n2.5 3.5\n",  # a matrix under its shape
        "monday 0.5 1.5\ntuesday 2.5 3.5\n",  # measurements, or GloVe
        "0.1 0.5 1.5\n0.2 2.5 3.5\n",
        "1 2 0.5\n2 3 0.25\n",  # weighted edges
        "the 1000\nof 500\n",
        "cat dog 7.35\ncar bus 5.5\n",
        "\0\1\2",
    ],
    ids=range(11),
)
def test_vectors_replace_no_corpus_or_table(writer, content):
    Path("mine.txt").write_text(content)
    Path("mine.gz").write_bytes(gzip.compress(content.encode()))
    for name in ("mine.txt", "mine.gz"):
        assert_refused(FILES[writer], name, "exists and is not a vector file")


@pytest.mark.parametrize("name", ["v", "v.gz", "v.zip", "v.zst"])
@pytest.mark.parametrize("format", ["text", "binary", "fasttext", "csv", "npz"])
def test_vectors_replace_empty_file_and_formats_with_header(name, format):
    Path(name).touch()
    vectors(0).save(name, format)
    vectors(1).save(name)
    np.testing.assert_array_equal(w2v.load(name).matrix, vectors(1).matrix)


@pytest.mark.parametrize("name", ["p.png", "p.pdf", "p.jpg"])
def test_a_plot_can_be_drawn_again(name):
    for _ in range(2):
        FILES["plot --out"](name)


def test_a_projector_export_replaces_only_its_own_files():
    for _ in range(2):
        FOLDERS["projector"]("map")
    Path("metadata.tsv").write_text("mine")
    assert_refused(FOLDERS["projector"], ".", "metadata.tsv exists")
    vectors().save(".", "projector", overwrite=True)
    assert Path("metadata.tsv").read_text().startswith("w0\n")
    assert_refused(FOLDERS["projector"], "corpus.txt", "not a folder")


@pytest.mark.parametrize("writer", ONE_OF_EACH_KIND)
def test_a_file_is_written_through_a_link_and_keeps_its_permissions(writer):
    link, real = Path("link.svg"), Path("elsewhere/real.svg")
    link.symlink_to(real)
    FILES[writer](link)
    real.write_bytes(b"")
    real.chmod(0o640)
    FILES[writer](link)
    assert link.is_symlink() and real.stat().st_size
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize("writer", ["train", "prepare", "projector"])
def test_a_folder_is_written_through_a_link(writer):
    Path("link").symlink_to("elsewhere/real")
    FOLDERS[writer]("link")
    assert Path("link").is_symlink() and list(Path("elsewhere/real").iterdir())


def test_what_cannot_be_written_is_named(monkeypatch):
    Path("loop").symlink_to("loop")
    assert_refused(FILES["save"], "loop", "leads back to itself")
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != "b.txt")  # even for root
    assert_refused(FILES["save"], "b.txt", "read-only")


@pytest.mark.parametrize("writer", ["train", "prepare"])
def test_a_folder_of_clutter_counts_as_empty(writer):
    for name in (".ipynb_checkpoints", "lost+found"):
        Path("out", name).mkdir(parents=True)
    Path("out/.DS_Store").write_text("mine")
    FOLDERS[writer]("out")
    assert Path("out/.DS_Store").read_text() == "mine"


def make_read_only(directory):
    for path in [Path(directory), *Path(directory).rglob("*")]:
        path.chmod(path.stat().st_mode & ~0o222)


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in [directory, *directory.rglob("*")]}


@pytest.mark.parametrize("function", ["train", "sweep", "ensemble"])
def test_finished_read_only_workdir_returns_stored_result(text, function, enforce_permissions):
    workdir = Path("workdir")
    compute_result = {
        "train": lambda: w2v.train(text, workdir, **SMALL).matrix,
        "sweep": lambda: (
            w2v.sweep(text, workdir, score=lambda v: {"x": v.matrix.sum()}, **SMALL).rows
        ),
        "ensemble": lambda: w2v.ensemble(
            text, workdir, members=2, bootstrap=False, **SMALL
        ).similarity("w1", "w2"),
    }[function]
    expected = compute_result()
    make_read_only(workdir)
    modification_times = get_modification_times(workdir)
    np.testing.assert_equal(compute_result(), expected)
    assert get_modification_times(workdir) == modification_times


@pytest.mark.parametrize("read_only_path", ["run", "run/metrics.jsonl"])
def test_unfinished_read_only_workdir_is_rejected(run, text, read_only_path, enforce_permissions):
    shutil.copytree(run, "run")
    Path("run/summary.json").unlink()
    make_read_only(read_only_path)
    assert_refused(lambda out: w2v.train(text, out, **SMALL), "run", "read-only.*no finished run")
