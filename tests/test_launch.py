import json

import jax
import numpy as np
import pytest

import w2v_jax as w2v

SMALL = {"dim": 8, "epochs": 2, "devices": 1}


@pytest.fixture(scope="module")
def run(text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    w2v.train(text, folder, **SMALL)
    return w2v.Run(folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_same_seed_gives_the_same_bytes_from_any_source(run, lines):
    stored = w2v.load(run.path)
    assert w2v.train(iter(lines), **SMALL).matrix.tobytes() == stored.matrix.tobytes()
    assert not np.allclose(w2v.train(lines, seed=1, **SMALL).matrix, stored.matrix)


def test_neighbours_are_the_words_that_share_contexts(lines):
    vectors = w2v.train(lines, window=2, dim=16, sample=0, devices=1)
    for word in range(30):
        nearest = int(vectors.most_similar(f"w{word}")[0][0][1:])
        assert (nearest - word) % 30 in (1, 2, 28, 29)


def test_center_and_add_outputs_only_reshape_the_result(run, text):
    plain, found = w2v.load(run.path), w2v.train(text, center=True, add_outputs=True, **SMALL)
    parts = [rows - rows.mean(0) for rows in (plain.matrix, plain.outputs)]
    expected = sum(rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in parts)
    np.testing.assert_allclose(found.matrix, expected, atol=1e-5)


def test_x64_mode_changes_nothing(run, text):
    jax.config.update("jax_enable_x64", True)
    try:
        assert w2v.train(text, **SMALL).matrix.tobytes() == w2v.load(run.path).matrix.tobytes()
    finally:
        jax.config.update("jax_enable_x64", False)


@pytest.mark.usefixtures("optimized_compilation")
def test_a_wide_window_pairs_words_that_are_far_apart():
    """Only a line's two ends tell its topic, and 130 other words lie between them."""
    random = np.random.default_rng(0)
    lines = [
        [*[f"{n % 4}a"] * 10, *map(str, random.integers(50, size=130)), *[f"{n % 4}z"] * 10]
        for n in range(600)
    ]
    vectors = w2v.train(lines, window=200, fixed_window=True, sample=0, dim=16, devices=1)
    ends = vectors.outputs[[vectors.row(f"{n}z") for n in range(4)]]
    assert np.argmax(vectors[[f"{n}a" for n in range(4)]] @ ends.T, 1).tolist() == [0, 1, 2, 3]


def test_every_token_is_accounted_for(tmp_path, capsys):
    line = ["a"] * 4000 + ["b", "c"] * 1500 + ["d"] * 20 + ["rare"] * 3
    w2v.train([line], tmp_path, max_vocab=3, sample=0, **SMALL)
    summary = w2v.Run(tmp_path).summary()
    figures = ("tokens_read", "under_min_count", "over_max_vocab", "subsampled", "tokens_trained")
    assert [summary[name] for name in figures] == [7023, 3, 20, 0, 2 * 7000]
    assert summary["parameters"] == 2 * 3 * 8
    assert "3 under --min_count, 20 past --max_vocab" in capsys.readouterr().err


def test_the_loss_means_the_same_at_any_batch_size(text, tmp_path):
    for size in (256, 2048):
        w2v.train(
            text, tmp_path / str(size), batch_size=size, learning_rate=1e-9, sample=0, **SMALL
        )
        row = w2v.Run(tmp_path / str(size)).metrics()[-1]
        assert row["loss"] == pytest.approx(6 * np.log(2), rel=0.02)
        assert row["words"] == 12000
        assert row["words_per_second"] == pytest.approx(12000 / row["seconds"])
        assert row["seconds_left"] == 0


@pytest.mark.parametrize("model", ["skipgram", "cbow"])
def test_a_corpus_of_twenty_tokens_trains(model, tmp_path):
    vectors = w2v.train([["a", "b"] * 5, ["c", "d"] * 5], tmp_path, model=model)
    rows = w2v.Run(tmp_path).metrics()
    assert rows[-1]["tokens_trained"] == 100
    assert np.log(2) * 2 < rows[-1]["loss"] < rows[0]["loss"]  # there were negatives
    assert vectors.outputs.any(1).all()


def test_held_out_loss_is_the_perplexity_and_leaves_training_alone(lines, tmp_path):
    settings = SMALL | {"model": "nnlm", "hidden": 8}
    watched = w2v.train(lines[:500], tmp_path, valid=lines[500:], **settings)
    losses = [row["valid_loss"] for row in w2v.Run(tmp_path).metrics() if "valid_loss" in row]
    perplexity = w2v.evaluate(tmp_path, perplexity=lines[500:])["perplexity"]["value"]
    assert len(losses) == 2
    assert np.exp(losses[-1]) == pytest.approx(perplexity, rel=1e-4)
    np.testing.assert_array_equal(watched.matrix, w2v.train(lines[:500], **settings).matrix)


@pytest.mark.parametrize("freeze", [False, True])
def test_init_from_keeps_old_words_and_adds_new(run, tmp_path, freeze):
    old = w2v.load(run.path)
    old.save(tmp_path / "old.bin")
    start = tmp_path / "old.bin" if freeze else run.path
    new = w2v.train(
        [["w1", "fresh", "w2", "w3"]] * 50 + [["w4", "w1"]],
        init_from=start,
        freeze=freeze,
        sample=0,
    )
    assert new.words == [*old.words, "fresh"]
    assert np.linalg.norm(new["fresh"]) > 0.1
    moved = {
        word
        for word in old
        if not np.allclose(new[word], old[word], rtol=0, atol=0 if freeze else 1e-6)
    }
    assert moved == (set() if freeze else {"w1", "w2", "w3", "w4"})


def test_a_finished_run_is_left_as_it_is(run, text):
    before = contents(run.path)
    again = w2v.train(text, run.path, batch_size=run.settings["batch_size"], **SMALL)
    assert len(again) == 30
    assert contents(run.path) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dim": 9}, "--dim was 8 and is now 9"),
        ({"dim": None}, "--dim was 8 and is now 100"),
        ({"model": "cbow", "seed": 3}, "--model was skipgram and is now cbow, --seed was 0"),
        ({"tokenizer": "words"}, "--tokenizer was whitespace"),
        ({"corpus": [["w1", "w2"]] * 9}, "6,000 tokens then, 18 now"),
        ({"init_from": w2v.Vectors(["a"], np.ones((1, 8)))}, "--init_from"),
    ],
)
def test_another_run_is_refused(run, text, change, message):
    before = contents(run.path)
    with pytest.raises(w2v.UserError, match=message):
        w2v.train(**{"corpus": text, "workdir": run.path} | SMALL | change)
    assert contents(run.path) == before


@pytest.mark.parametrize("name", ["notes.txt", "vectors.npy", "run.json"])
def test_a_folder_with_other_files_is_refused(text, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(w2v.UserError, match="other files"):
        w2v.train(text, tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "w2v-run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(w2v.UserError, match="upgrade"):
        w2v.load(tmp_path)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"corpus": "missing.txt"}, "no text file"),
        ({"corpus": []}, "empty"),
        ({"corpus": [["a", "b"]]}, "--min_count=5"),
        ({"corpus": [["a"], ["b"]] * 9}, "two words"),
        ({"valid": [["x", "y"]]}, "--valid"),
        ({"model": "glove"}, "one of skipgram"),
        ({"dim": 0}, "at least 1"),
        ({"dim": 1.5}, "type int"),
        ({"sample": float("nan")}, "finite"),
        ({"epoch": 3}, "did you mean epochs"),
        ({"model": "ngram", "loss": "hs"}, "no meaning"),
        ({"freeze": True}, "needs --init_from"),
        ({"run_length": 12, "spread": 2}, "a power of two"),
        ({"group_size": 1}, "at least 2"),
        ({"batch_size": 8, "group_size": 8, "run_length": 8}, "one group"),
        ({"dim": 4, "init_from": w2v.Vectors(["a"], np.ones((1, 8)))}, "8 dimensions"),
        ({"dim": 10**10}, r"need about [\d,.]+ GB"),
        ({"corpus": [range(400_000)], "min_count": 1, "model": "onehot"}, "800,008,400,022 param"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(text, tmp_path, mistake, message):
    with pytest.raises(w2v.UserError, match=message):
        w2v.train(**{"corpus": text, "workdir": tmp_path / "run"} | mistake)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("weight", [1, 0.5])
def test_added_outputs_are_weighted_and_not_trained_against_when_fine_tuning(run, text, weight):
    plain = w2v.load(run.path)
    summed = w2v.train(text, add_outputs=True, output_weight=weight, **SMALL)
    outputs = plain.outputs / np.linalg.norm(plain.outputs, axis=1, keepdims=True)
    np.testing.assert_allclose(summed.matrix, plain.unit + weight * outputs, atol=1e-5)
    still = {"progress": False, "epochs": 1, "learning_rate": 1e-9}
    assert not w2v.train(text, init_from=summed, **still).outputs.any()
    assert w2v.train(text, init_from=plain, **still).outputs.any()
