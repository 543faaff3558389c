import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from w2v_jax.errors import UserError
from w2v_jax.vectors import binary, text
from w2v_jax.vectors.reading import read
from w2v_jax.vectors.vectors import Vectors

MATRIX = np.random.default_rng(0).normal(size=(50, 7)).astype(np.float32)
VECTORS = Vectors([f"wörd{i}" for i in range(50)], MATRIX)


@st.composite
def models(draw, keys):
    words = draw(st.lists(keys, min_size=1, max_size=6, unique=True))
    values = st.floats(width=32, allow_nan=False, allow_infinity=False)
    shape = len(words), draw(st.integers(2, 5))
    return Vectors(words, draw(arrays(np.float32, shape, elements=values)))


@pytest.mark.parametrize("format", ["text", "binary", "glove"])
@settings(derandomize=True, deadline=None, max_examples=60)
@given(models(st.text(st.characters(codec="utf-8", exclude_characters=" \t\n\r\f\v"), min_size=1)))
def test_what_is_written_loads_back_here_and_in_gensim(tmp_path_factory, format, vectors):
    path = tmp_path_factory.getbasetemp() / "round-trip"
    path.unlink(missing_ok=True)
    vectors.save(path, format)
    ours = read(path)
    theirs = KeyedVectors.load_word2vec_format(
        str(path), binary=format == "binary", no_header=format == "glove"
    )
    assert ours.words == theirs.index_to_key == vectors.words
    assert ours.matrix.tobytes() == theirs.vectors.tobytes() == vectors.matrix.tobytes()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(models(st.text() | st.sampled_from(["a b\n", "nul\0", "long" * 50])))
def test_npz_holds_any_key_and_all_that_a_run_knows(tmp_path_factory, vectors):
    path = tmp_path_factory.getbasetemp() / "round-trip.npz"
    counts, outputs = np.arange(len(vectors)), -vectors.matrix
    Vectors(vectors, vectors.matrix, counts=counts, outputs=outputs, tokenizer="words").save(path)
    loaded = read(path)
    assert (loaded.words, loaded.tokenizer) == (vectors.words, "words")
    np.testing.assert_array_equal(loaded.matrix, vectors.matrix)
    np.testing.assert_array_equal(loaded.outputs, outputs)
    np.testing.assert_array_equal(loaded.counts, counts)


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst", ".zip"])
@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.npz"])
def test_names_choose_format_and_compression(tmp_path, monkeypatch, name, compression):
    monkeypatch.setattr(text, "BLOCK_BYTES", 200)
    monkeypatch.setattr(binary, "BLOCK_BYTES", 200)
    path = tmp_path / f"{name}{compression}"
    VECTORS.save(path)
    assert read(path).words == VECTORS.words
    np.testing.assert_array_equal(read(path).matrix, MATRIX)
    if name != "v.npz" and compression != ".zip" and compression != ".zst":
        theirs = KeyedVectors.load_word2vec_format(str(path), binary=name == "v.bin")
        np.testing.assert_array_equal(theirs.vectors, MATRIX)


def test_projector_files(tmp_path):
    Vectors(["new york", "é"], MATRIX[:2]).save(tmp_path / "out", "projector")
    assert (tmp_path / "out/metadata.tsv").read_text("utf-8") == "new york\né\n"
    values = np.loadtxt(tmp_path / "out/vectors.tsv", np.float32, delimiter="\t")
    np.testing.assert_array_equal(values, MATRIX[:2])


@pytest.mark.parametrize(
    "words, matrix, format",
    [
        (["new york"], [[1, 2]], "text"),
        (["a\nb"], [[1, 2]], "binary"),
        ([""], [[1, 2]], "glove"),
        (["\ufeffa"], [[1, 2]], "glove"),
        (["1"], [[2]], "glove"),
        (["0.5"], [[1, 2]], "glove"),
        (["a\tb"], [[1, 2]], "projector"),
        (["a", "a"], [[1], [2]], "text"),
        (["a"], [[np.inf, -np.inf]], "npz"),
        (["a"], [[1]], "json"),
    ],
)
def test_what_would_not_load_back_is_refused(tmp_path, words, matrix, format):
    with pytest.raises(UserError):
        Vectors(words, matrix).save(tmp_path / "out", format)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(file, *_):
        file.write(b"half")
        raise OSError("No space left on device")

    path = tmp_path / "v.txt"
    path.write_text("old 0.5")
    monkeypatch.setattr(text, "write", fill_the_disk)
    with pytest.raises(OSError):
        VECTORS.save(path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old 0.5")


@pytest.mark.parametrize("words", [['"a"', '"b"'], ["a:0.5", "b:0.25"], ["1,", "b"]])
def test_glove_keys_that_would_read_back_as_a_table_are_rejected(tmp_path, words):
    with pytest.raises(UserError, match="would pass for a table"):
        Vectors(words, np.full((2, 2), 0.5)).save(tmp_path / "vectors", "glove")
