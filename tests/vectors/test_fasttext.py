import gzip
import tracemalloc

import numpy as np
import pytest
from gensim.models import FastText
from gensim.models.fasttext import ft_ngram_hashes, load_facebook_vectors, save_facebook_model
from gensim.test.utils import datapath

from w2v_jax.cli.main import main
from w2v_jax.errors import UserError
from w2v_jax.vectors import ngrams
from w2v_jax.vectors.ngrams import Hashing, Ngrams
from w2v_jax.vectors.reading import read
from w2v_jax.vectors.vectors import Vectors

WORDS = ["the", "</s>", "naïve", "город", "города", "東京", "مدينة", "नगर", "a", "🙂", "cities"]
TRAINING = {"bucket": 300, "verbose": 0, "thread": 12}  # fewer threads leave rows uninitialised
UNSEEN = ["naive", "городок", "東京都", "المدينة", "नगरी", "citys", "🙂🙂", "z"]


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


@pytest.fixture
def model():
    """As training leaves it: only the buckets of trained words have rows."""
    random, hashing = np.random.default_rng(0), Hashing(2, 4, 500)
    used = np.unique(hashing(WORDS)[0])
    matrix, outputs, rows = (random.normal(size=(n, 6)).astype("f4") for n in (11, 11, len(used)))
    counts = np.arange(20, 9, -1)
    return Vectors(
        WORDS, matrix, counts=counts, outputs=outputs, ngrams=Ngrams(hashing, used, rows)
    )


@pytest.fixture
def corpus(tmp_path):
    lines = np.random.default_rng(0).choice([w for w in WORDS if w != "</s>"], (200, 8))
    text = "".join(f"__label__{i % 2} {' '.join(line)}\n" for i, line in enumerate(lines))
    (tmp_path / "corpus").write_text(text, "utf-8")
    return str(tmp_path / "corpus")


def test_an_unseen_word_is_the_mean_of_its_ngrams(model):
    table = dict(zip(model.ngrams.used, model.ngrams.matrix, strict=True))
    for word in UNSEEN:
        rows = [table.get(bucket, np.zeros(6)) for bucket in ft_ngram_hashes(word, 2, 4, 500)]
        close(model[word], np.mean(rows, axis=0))
        assert word not in model
    close(model[["город", "городок"]], [model.matrix[3], model["городок"]])


def test_every_query_takes_unseen_words(model, tmp_path):
    model = model.take([0, *range(2, 11)])
    model.save(tmp_path / "m.bin")
    peer = load_facebook_vectors(str(tmp_path / "m.bin"))
    for ours, theirs in [
        (model.most_similar("городок", top=4), peer.most_similar("городок", topn=4)),
        (model.analogy("naive", "a", "citys", 4), peer.most_similar(["a", "citys"], "naive", 4)),
    ]:
        assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
    close(model.similarity("citys", "the"), peer.similarity("citys", "the"))
    close(model.mean("the citys"), peer.get_mean_vector(["the", "citys"]))
    words = ["городок", "naive", "citys", "the"]
    assert model.odd_one_out(words) == peer.doesnt_match(words)


def test_a_word_with_no_trained_ngram_has_no_neighbours():
    hashing = Hashing()
    used = np.unique(hashing(["cities"])[0])
    model = Vectors(["cities"], [[1.0]], ngrams=Ngrams(hashing, used, np.ones((len(used), 1))))
    assert model["город"].tolist() == [0]
    with pytest.raises(KeyError, match="none of their n-grams"):
        model.most_similar("город")


@pytest.mark.parametrize("name", ["m.npz", "m.bin", "m.bin.gz"])
def test_ngrams_are_kept(model, tmp_path, monkeypatch, name):
    monkeypatch.setattr(ngrams, "WORDS_AT_ONCE", 3)
    model.save(tmp_path / name)
    model.save(tmp_path / name)  # it may replace its own kind
    loaded = read(tmp_path / name)
    assert (loaded.words, loaded.counts.tolist()) == (WORDS, model.counts.tolist())
    close(loaded[WORDS + UNSEEN], model[WORDS + UNSEEN])
    close(loaded.matrix, model.matrix)
    close(loaded.outputs, model.outputs)
    close(read(tmp_path / name, limit=4)[WORDS[:4] + UNSEEN], model[WORDS[:4] + UNSEEN])


def test_gensim_gives_our_vectors(model, tmp_path):
    model.save(tmp_path / "m", "fasttext")
    words = [word for word in WORDS + UNSEEN if word != "</s>"]  # gensim alone gives it n-grams
    close(model[words], load_facebook_vectors(str(tmp_path / "m"))[words])


@pytest.mark.parametrize("with_ngrams", [True, False])
def test_fasttext_gives_our_vectors(model, tmp_path, with_ngrams):
    fasttext = pytest.importorskip("fasttext")
    model, words = (model, WORDS + UNSEEN) if with_ngrams else (Vectors(WORDS, model.matrix), WORDS)
    model.save(tmp_path / "m.npz")
    main(["export", str(tmp_path / "m.npz"), str(tmp_path / "m"), "--format=fasttext"])
    peer = fasttext.load_model(str(tmp_path / "m"))
    assert peer.words == WORDS
    close(model[words], [peer[word] for word in words])


@pytest.mark.parametrize(
    "settings", [{}, {"model": "cbow", "loss": "hs", "minn": 1, "maxn": 2}, {"maxn": 0}]
)
def test_we_give_fasttexts_vectors(corpus, tmp_path, settings):
    fasttext = pytest.importorskip("fasttext")
    peer = fasttext.train_unsupervised(corpus, dim=20, **TRAINING, **settings)
    peer.save_model(str(tmp_path / "m"))
    ours = read(tmp_path / "m")
    words = peer.words + (UNSEEN if ours.ngrams else [])
    assert ours.words == peer.words and bool(ours.ngrams) == (settings != {"maxn": 0})
    close(ours[words], [peer[word] for word in words])


def test_we_give_gensims_vectors(corpus, tmp_path):
    peer = FastText(corpus_file=corpus, vector_size=5, bucket=300, workers=1)
    save_facebook_model(peer, str(tmp_path / "m"))
    words = peer.wv.index_to_key + UNSEEN
    close(read(tmp_path / "m")[words], peer.wv[words])


@pytest.mark.parametrize(
    "name", ["lee_fasttext", "lee_fasttext_new", "crime-and-punishment", "non_ascii_fasttext"]
)
def test_published_files_load_as_in_gensim(name):
    ours, peer = read(datapath(f"{name}.bin")), load_facebook_vectors(datapath(f"{name}.bin"))
    assert ours.words == peer.index_to_key
    words = [word for word in ours.words + UNSEEN if word != "</s>"]
    close(ours[words], peer[words])


def test_words_in_another_encoding_keep_their_vectors(caplog):
    path = datapath("cp852_fasttext.bin")
    escaped, decoded = read(path), read(path, encoding="cp852")
    assert "který" in decoded and "--encoding" in caplog.text
    close(escaped.matrix, decoded.matrix)


def test_commands_say_when_ngrams_stand_in(model, tmp_path, capsys):
    model.save(path := str(tmp_path / "m.bin"))
    main(["similar", path, "городок", "the"])
    main(["export", path, str(tmp_path / "m.txt")])
    unseen, export = capsys.readouterr().err.splitlines()
    assert unseen.startswith("'городок' is not among") and "without the n-grams" in export


def test_classifiers_are_named(corpus, tmp_path):
    fasttext = pytest.importorskip("fasttext")
    peer = fasttext.train_supervised(corpus, dim=4, wordNgrams=2, **TRAINING)
    peer.save_model(str(tmp_path / "m.bin"))
    peer.quantize(cutoff=280)
    peer.save_model(str(tmp_path / "m.ftz"))
    for name, kind in ("m.bin", "a supervised"), ("m.ftz", "a quantised"):
        with pytest.raises(UserError, match=f"it is {kind}"):
            read(tmp_path / name)
    with pytest.raises(UserError):
        Vectors(["a"], [[1.0]]).save(tmp_path / "m.bin")


@pytest.mark.parametrize("size", [6, 70, 120, 400, -1])
def test_a_file_cut_short_is_refused(model, tmp_path, size):
    model.save(tmp_path / "m.bin")
    (tmp_path / "cut.gz").write_bytes(gzip.compress((tmp_path / "m.bin").read_bytes()[:size]))
    with pytest.raises(UserError, match="cut short"):
        read(tmp_path / "cut.gz")


@pytest.mark.parametrize("word", ["a", "ab", "abc", "abcd"])  # the matrix starts at every alignment
def test_the_buckets_stay_on_the_disk(tmp_path, word):
    table = Ngrams(Hashing(buckets=100_000), None, np.ones((100_000, 50), np.float32))
    model = Vectors([word], np.ones((1, 50)), ngrams=table)
    expected = model.most_similar("unseen")
    model.save(tmp_path / "m.bin")
    tracemalloc.start()
    found = read(tmp_path / "m.bin").most_similar("unseen")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == expected and peak < table.matrix.nbytes / 2
