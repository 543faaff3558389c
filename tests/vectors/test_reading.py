import gzip
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from w2v_jax.errors import UserError
from w2v_jax.vectors import binary, reading, text
from w2v_jax.vectors.reading import read

GENSIM = Path(datapath(""))
CLEAN = "3 2\nking 0.5 -1\ncafé 2 3e-2\n7 0.25 4\n"
WORDS, MATRIX = ["king", "café", "7"], np.float32([[0.5, -1], [2, 3e-2], [0.25, 4]])


def packed(header=b"3 2\n", end=b"\n"):
    rows = (w.encode() + b" " + row.tobytes() + end for w, row in zip(WORDS, MATRIX, strict=True))
    return header + b"".join(rows)


@pytest.mark.parametrize(
    "pattern, options",
    [
        ("crime-and-punishment.vec", {}),
        ("lee_fasttext.vec", {}),
        ("toy-model.vec", {}),
        ("pang_lee_polarity_fasttext.vec", {"encoding": "latin-1"}),
        ("EN.1-10*", {}),
        ("IT.1-10*", {}),
        ("word2vec_pre_kv_c", {}),
        ("high_precision.kv.txt", {}),
        ("test_glove.txt", {"no_header": True}),
        ("high_precision.kv.bin", {"binary": True}),
        ("euclidean_vectors.bin", {"binary": True}),
        ("poincare_vectors.bin", {"binary": True}),
    ],
)
def test_gensims_files_load_as_in_gensim(pattern, options):
    (path,) = GENSIM.glob(pattern)
    ours = read(path, encoding=options.get("encoding", "utf-8"))
    theirs = KeyedVectors.load_word2vec_format(str(path), **options)
    assert ours.words == theirs.index_to_key
    np.testing.assert_array_equal(ours.matrix, theirs.vectors)
    word = ours.words[1]
    assert [w for w, _ in ours.most_similar(word, top=3)] == [
        w for w, _ in theirs.most_similar(word, topn=3)
    ]


@pytest.mark.parametrize(
    "name, fault",
    [
        ("pretrained.vec", "header says 3 words but line 2 holds word 1, the last"),
        ("pang_lee_polarity_fasttext.vec", r"line \d+ is not utf-8.*--encoding"),
        ("w2v_keyedvectors_load_test.modeldata", "line 2 is not utf-8.*cut inside a character"),
        ("pang_lee_polarity_fasttext.bin", "supervised fastText model"),
        ("word2vec_3.3", "pickle"),
        ("ft_kv_3.6.0.model.gz", "pickle"),
        ("word2vec_old_sep.syn1neg.npy", "numpy array"),
        ("lee_background.cor", "holds no vectors"),
        ("wordsim353.tsv", "its words may be in any of"),
    ],
)
def test_gensims_other_files_are_named_for_what_they_are(name, fault):
    with pytest.raises(UserError, match=fault):
        read(GENSIM / name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN[4:],
        CLEAN.strip(),
        "\ufeff" + CLEAN,
        "\ufeff" + CLEAN[4:],
        CLEAN.replace("\n", " \r\n"),
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "  "),
        packed(),
        gzip.compress(CLEAN.encode(), mtime=0),
        packed(end=b""),
    ],
)
def test_ordinary_variations_load_alike(saved, content):
    for limit in None, 2, 3, 99:
        vectors = read(saved(content), limit)
        assert vectors.words == WORDS[:limit]
        np.testing.assert_array_equal(vectors.matrix, MATRIX[:limit])


@pytest.mark.parametrize("header", ["10 2\n", ""])
def test_keys_may_hold_spaces(saved, header):
    keys = ["new york", ". . .", "windows 7", "\u00a0", "a\u2028b\x85", '"', "#", "nan", "3.5", " "]
    vectors = read(saved(header + "".join(f"{key} {i} 0.5\n" for i, key in enumerate(keys))))
    assert vectors.words == keys
    assert vectors.matrix[:, 0].tolist() == list(range(10))


@pytest.mark.parametrize("end", [b"", b"\n"])
@pytest.mark.parametrize("dim, scale", [(8, 1), (100, 1), (100, 1e-4)])
def test_binary_keys_may_hold_spaces(saved, end, dim, scale):
    keys = [f"{n}{' ' * (n % 3 == 1)}{'Paz de la Sierra'[: 1 + n % 6]}".strip() for n in range(999)]
    matrix = np.random.default_rng(0).normal(0, scale, (999, dim)).astype("<f4")
    rows = (
        b"%b %b%b" % (key.encode(), row.data, end) for key, row in zip(keys, matrix, strict=True)
    )
    vectors = read(saved(b"999 %d\n" % dim + b"".join(rows)))
    assert vectors.words == keys and vectors.matrix.tobytes() == matrix.tobytes()


@pytest.mark.parametrize("dim", [1, 2, 5])
def test_values_that_look_like_text_are_not_taken_for_more_of_a_key(tmp_path, dim):
    peer = KeyedVectors(dim)
    peer.add_vectors(list(map(str, range(5000))), np.random.default_rng(0).normal(size=(5000, dim)))
    peer.save_word2vec_format(str(tmp_path / "v"), binary=True)
    np.testing.assert_array_equal(read(tmp_path / "v").matrix, peer.vectors)


def test_a_version_number_ends_a_key_only_if_the_file_says_so(saved):
    assert read(saved("2 2\nWeb 2.0 0.123 1\nRome 1 2\n")).words == ["Web 2.0", "Rome"]
    with pytest.raises(UserError, match="line 2 has 3 values"):
        read(saved("2 2\nWeb 2.0 0.1 1\nRome 1 2\n"))


def test_words_cut_inside_a_character_can_be_kept(saved):
    assert read(saved(b"1 1\ncaf\xc3 1\n"), encoding="utf-8:backslashreplace").words == [r"caf\xc3"]


def test_of_repeated_keys_the_first_stays(saved, caplog):
    vectors = read(saved("3 1\na 1\nb 2\na 3\n"))
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "b"], [[1], [2]])
    assert "left out 1 repeated, such as 'a'" in caplog.text


@pytest.mark.parametrize(
    "content, fault",
    [
        ("", "no vectors"),
        ("3 2\n", "no vectors"),
        (CLEAN.replace(" -1", ""), "line 2 has 1 values where 2"),
        (CLEAN[4:].replace(" -1", ""), "line 1 has 1 values where 2"),
        (CLEAN[:-3], "line 4 has 1 values"),
        (CLEAN.replace("0.25", "0.1 0.25"), "line 4 has 3 values"),
        (CLEAN.replace("3 2", "3 1"), "line 2 has 2 values where 1"),
        ("2 1\na 1 2\nb 3 4\n", "more values than the header's 1"),
        (CLEAN.replace("3 2", "4 2"), "says 4 words but line 4 holds word 3"),
        (CLEAN.replace("3 2", "2 2"), "says 2 words but line 4 holds word 3"),
        (CLEAN.replace("0.25", "0,25"), "line 4 has '0,25'"),
        (CLEAN.replace("0.25", "nan"), "line 4 has a value that is not finite"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("cp1252"), "line 3 is not utf-8"),
        ("0.5\t0.25\n-0.5\t1.5\n", "numbers without words"),
        (packed()[:-3], "ends inside row 3"),
        (packed(b"3 1\n"), "header"),
        (packed(b"3 3\n"), "header"),
        (packed(b"999999999 2\n"), "row 3 holds word 3, the last"),
        (pickle.dumps({"king": [1.0]}), "pickle"),
    ],
)
def test_faults_are_placed(saved, content, fault):
    with pytest.raises(UserError, match=fault):
        read(saved(content))


@pytest.mark.parametrize("size", range(1, 40, 3))
def test_block_boundaries_do_not_matter(saved, monkeypatch, size):
    monkeypatch.setattr(reading, "HEAD_BYTES", 30)
    monkeypatch.setattr(text, "BLOCK_BYTES", size)
    monkeypatch.setattr(binary, "BLOCK_BYTES", size)
    lines = "50 2\n" + "".join(f"w{i} {i} 0.5\n\n" for i in range(50))
    rows = b"50 2\n" + b"".join(b"w%d %b\n" % (i, np.float32([i, 0.5]).data) for i in range(50))
    for content in lines, rows:
        assert read(saved(content)).matrix.tolist() == [[i, 0.5] for i in range(50)]
        assert read(saved(content), limit=37).words == [f"w{i}" for i in range(37)]
    with pytest.raises(UserError, match="line 82 has"):
        read(saved(lines.replace("w40 40", "w40")))


@pytest.mark.parametrize("name", ["v.gz", "v.bz2", "v.xz", "v.zst", "v.zip", "v.npz"])
def test_a_truncated_archive_is_refused(saved, tmp_path, name):
    read(saved(CLEAN)).save(tmp_path / name, None if name == "v.npz" else "glove")
    with pytest.raises(UserError, match="cut short"):
        read(saved((tmp_path / name).read_bytes()[:-5], name))


def test_a_zip_of_several_files_is_not_guessed_at(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("50d.txt", CLEAN)
        archive.writestr("100d.txt", CLEAN)
    with pytest.raises(UserError, match=r"2 files \(50d.txt, 100d.txt\)"):
        read(tmp_path / "glove.zip")


def test_npz_made_by_hand(tmp_path):
    path = tmp_path / "v.npz"
    np.savez_compressed(path, words=[5, 6, 7], vectors=MATRIX.astype(float), counts=[3, 2, 1])
    vectors = read(path, limit=2)
    assert (vectors.words, vectors.counts.tolist()) == (["5", "6"], [3, 2])
    np.testing.assert_array_equal(vectors.matrix, MATRIX[:2])
    for arrays, fault in [
        ({"words": np.array(WORDS, object), "vectors": MATRIX}, "pickled"),
        ({"vocab": WORDS, "table": MATRIX}, "archive of vocab, table"),
        ({"words": WORDS[:2], "vectors": MATRIX}, "2 words and a matrix"),
    ]:
        np.savez(path, **arrays)
        with pytest.raises(UserError, match=fault):
            read(path)
