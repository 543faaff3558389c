import collections
import json
import re
import signal
import sqlite3
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.data import blocks, merging
from w2v_jax.data.corpus import END, prepare, read
from w2v_jax.data.tokenizer import TOKENIZERS, tokenize
from w2v_jax.errors import UserError
from w2v_jax.io import text as decoding
from w2v_jax.io.options import InputOptions

SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]
TEXTS = st.lists(
    st.sampled_from([*"abAΣéि語😀\u0301\u200b\x01\ufeff'_,", "ab"])
    | st.sampled_from([" ", "\n", "\r\n", "\r"])
    | st.sampled_from(SPACES),
    max_size=50,
).map("".join)


def assert_holds(corpus, lines):
    lines = [line for line in lines if line]
    counts = collections.Counter(token for line in lines for token in line)
    index = {word: i for i, word in enumerate(counts)}
    assert corpus.words.to_pylist() == list(counts)
    assert corpus.counts.tolist() == list(counts.values())
    assert corpus.ids.tolist() == [i for line in lines for i in [*map(index.get, line), END]]
    assert (corpus.lines, corpus.tokens) == (len(lines), counts.total())
    assert (corpus.ids.dtype, corpus.counts.dtype) == (np.int32, np.int64)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    text=TEXTS,
    tokenizer=st.sampled_from(TOKENIZERS),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
    sizes=st.tuples(st.integers(1, 9), st.integers(1, 30), st.integers(1, 3)),
)
def test_blocks_and_threads_change_nothing(tmp_path_factory, text, tokenizer, encoding, sizes):
    text += " z"
    path = tmp_path_factory.getbasetemp() / "blocks.txt"
    path.write_bytes(text.encode(encoding))
    lines = re.split("[\r\n]", text)
    lines = [[unicodedata.normalize("NFC", w) for w in tokenize(x, tokenizer)] for x in lines]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "READ_SIZE", sizes[0])
        patch.setattr(blocks, "BLOCK_CHARACTERS", sizes[1])
        patch.setattr(merging, "THREADS", sizes[2])
        corpus = read(path, tokenizer=tokenizer, encoding=encoding)
    assert_holds(corpus, lines)
    assert corpus.fingerprint == read(lines).fingerprint


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(st.lists(st.text("aB é,\n", max_size=3) | st.integers(0, 2**65), max_size=4)),
    st.sampled_from(TOKENIZERS),
    st.integers(1, 12),
)
def test_token_lists(rows, tokenizer, size):
    rows = [*rows, ["z"], []]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_TOKENS", size)
        corpus = read((iter(row) for row in rows), tokenizer=tokenizer)
    split = (lambda token: tokenize(token, "words")) if tokenizer == "words" else lambda t: [t]
    assert_holds(corpus, [[w for token in row for w in split(str(token)) if w] for row in rows])


@pytest.mark.parametrize("space", [" ", "\t", "\u3000"])
def test_one_long_line_stays_whole_but_is_read_in_blocks(tmp_path, monkeypatch, space):
    monkeypatch.setattr(decoding, "READ_SIZE", 1000)
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 5000)
    line = [f"é語{n}" for n in np.random.default_rng(0).zipf(1.2, 30_000)]
    path = tmp_path / "line.txt"
    path.write_bytes(space.join(line).encode())
    assert_holds(read(path), [line])
    assert max(len(job().ids) for job in blocks.make_jobs(path, InputOptions())) < 2000


def test_arrays_sets_and_reused_lists():
    walks = np.array([[7, 3, 7], [0, 7, 2]])
    for source in (walks, list(walks), [list(row) for row in walks], walks.astype(str)):
        assert_holds(read(source), [["7", "3", "7"], ["0", "7", "2"]])
    assert_holds(read([{"milk", "eggs", "tea"}]), [["eggs", "milk", "tea"]])

    def refilled(row):
        for row[0] in "ab":
            yield row

    assert_holds(read(refilled([None])), [["a"], ["b"]])


def test_a_generator_stays_on_the_calling_thread():
    database = sqlite3.connect(":memory:")
    assert_holds(read(database.execute("values ('a', 1), ('b', 2)")), [["a", "1"], ["b", "2"]])
    database.close()


def test_fingerprint_tells_corpora_apart():
    corpora = [[["a", "b"]], [["b", "a"]], [["a"], ["b"]], [["ab", "c"]], [["a", "bc"]]]
    assert len({read(rows).fingerprint for rows in corpora}) == len(corpora)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["the cat sat", "on the mat"], r"line\.split\(\)"),
        ([["fine"], "not fine"], "'not fine'"),
        (np.array(["the cat"]), "list of tokens"),
        ([1, 2, 3], "list of tokens"),
        ([{"text": "the cat"}], "list of tokens"),
        ([["a", None]], "token None"),
        ([[1, 2.5]], "token 2.5"),
        ([[1, True]], "token True"),
        ([["a", b"b"]], "token b'b'"),
        ([["\ud800"]], "neither text nor an integer"),
        ([], "empty"),
        ([[], [""]], "empty"),
        (None, "a path or an iterable"),
    ],
)
def test_bad_iterables(source, message):
    with pytest.raises(UserError, match=message):
        read(source)


def test_prepared_folder(tmp_path):
    prepare([["The", "cat."], ["the"]], tmp_path, tokenizer="words")
    corpus = read(tmp_path)
    assert_holds(corpus, [["the", "cat"], ["the"]])
    assert corpus.tokenizer == "words"
    assert corpus.fingerprint == read([["the", "cat"], ["the"]]).fingerprint
    assert read(corpus) is corpus
    with pytest.raises(UserError, match="prepared with --tokenizer=words"):
        read(tmp_path, tokenizer="whitespace")


def test_prepare_replaces_nothing(tmp_path):
    (tmp_path / "ids.int32").write_text("mine")
    for out in (tmp_path, tmp_path / "ids.int32"):
        with pytest.raises(UserError, match="holds other files"):
            prepare([["a"]], out)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

    out = tmp_path / "out"
    assert prepare([["a"]], out).fingerprint == prepare([["a"]], out).fingerprint
    with pytest.raises(UserError, match="holds another corpus"):
        prepare([["b"]], out)
    with pytest.raises(UserError, match="already prepared"):
        prepare(out, out)
    assert_holds(read(out), [["a"]])


def test_a_failed_prepare_leaves_the_folder_usable(tmp_path):
    with pytest.raises(UserError, match="empty"):
        prepare([], tmp_path)
    assert_holds(prepare([["a"]], tmp_path), [["a"]])


def test_a_killed_prepare_can_be_rerun(tmp_path):
    script = """if True:
        import os, signal, sys
        from w2v_jax.data import blocks, corpus
        def rows():
            yield from [["x", "y"]] * 3000
            os.kill(os.getpid(), signal.SIGKILL)
        blocks.BLOCK_TOKENS = 100
        corpus.prepare(rows(), sys.argv[1])"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    with pytest.raises(UserError, match="partly prepared"):
        read(tmp_path)
    assert_holds(prepare([["a"]], tmp_path), [["a"]])


def test_one_prepare_at_a_time(tmp_path):
    def rows():
        yield ["a"]
        with pytest.raises(UserError, match="another launch"):
            prepare([["b"]], tmp_path)

    assert_holds(prepare(rows(), tmp_path), [["a"]])


def test_a_folder_prepared_inside_its_source_is_not_read_as_text(tmp_path):
    (tmp_path / "a.txt").write_text("a b")
    for _ in range(2):
        assert_holds(prepare(tmp_path, tmp_path / "ids"), [["a", "b"]])


@pytest.mark.parametrize("name", ["ids.int32", "words.arrow", "w2v-corpus.json"])
def test_damaged_folder(tmp_path, name):
    prepare([["a", "b"]], tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-4])
    with pytest.raises(UserError, match="damaged"):
        read(tmp_path)


def test_newer_format(tmp_path):
    (tmp_path / "w2v-corpus.json").write_text(json.dumps({"format": 2}))
    for attempt in (lambda: read(tmp_path), lambda: prepare([["a"]], tmp_path)):
        with pytest.raises(UserError, match="corpus format 2"):
            attempt()


def test_corpus_iterates_as_token_lists(lines, monkeypatch):
    monkeypatch.setattr("w2v_jax.data.corpus.ITERATION_BLOCK_SIZE", 7)
    corpus = read(lines)
    assert list(corpus) == list(corpus) == lines
    assert list(corpus.head(7)) == [lines[0], lines[1][:2]]
