import numpy as np
import pytest

from w2v_jax import Ensemble, UserError, Vectors


def circle(**degrees):
    angles = np.radians(list(degrees.values()))
    return Vectors(list(degrees), np.stack([np.cos(angles), np.sin(angles)], axis=1))


@pytest.fixture
def three():
    return Ensemble(
        [
            circle(war=0, peace=10, army=30, tax=90, rare=170),
            circle(war=100, peace=120, army=150, tax=140),
            circle(peace=30, war=0, army=20, tax=80, scarce=180),
        ]
    )


def test_a_similarity_has_students_interval_on_fishers_scale(three):
    cosines = np.cos(np.radians([10, 20, 30]))
    z = np.log((1 + cosines) / (1 - cosines)) / 2
    margin = 4.303 * z.std(ddof=1) * (4 / 3) ** 0.5  # t for 2 degrees of freedom, from a table
    expected = cosines.mean(), *np.tanh(np.arctanh(cosines.mean()) + margin * np.r_[-1, 1]), 3
    assert three.similarity("war", "peace") == pytest.approx(expected, abs=1e-3)
    assert three.similarity("war", "war") == pytest.approx((1, 1, 1, 3), abs=1e-3)


def test_the_whole_text_sets_the_words_and_the_cosine_and_the_members_its_spread(three):
    ensemble = Ensemble(three.members, whole=circle(war=0, peace=60, tax=90))
    found, plain = ensemble.similarity("war", "peace"), three.similarity("war", "peace")
    assert found.cosine == pytest.approx(0.5)
    assert np.ptp(np.arctanh(found[1:3])) == pytest.approx(np.ptp(np.arctanh(plain[1:3])))
    assert [near.word for near in ensemble.most_similar("war")] == ["peace", "tax"]


def test_the_interval_holds_95_of_100_further_members():
    random = np.random.default_rng(0)
    truth, words = random.normal(size=(800, 30)), list(map(str, range(800)))
    new, *members = (Vectors(words, truth + random.normal(size=truth.shape) / 2) for _ in range(6))
    ensemble, pairs = Ensemble(members), zip(words[::2], words[1::2], strict=True)
    found = [(ensemble.similarity(*pair), new.similarity(*pair)) for pair in pairs]
    assert 0.92 < np.mean([s.low <= cosine <= s.high for s, cosine in found]) < 0.98


def test_neighbours_come_with_how_often_they_are_among_the_nearest(three):
    found = three.most_similar("war", top=2)
    assert [(near.word, near.share) for near in found] == [("peace", 1), ("army", 2 / 3)]
    assert found[1].similarity == three.similarity("war", "army")


def test_a_word_of_one_member_claims_no_certainty(three):
    assert three.similarity("war", "rare")[1:] == (-1, 1, 1)


def test_members_may_be_files(three, tmp_path):
    for i, member in enumerate(three.members):
        member.save(tmp_path / f"{i}.npz")
    stored = Ensemble(sorted(tmp_path.iterdir()))
    assert stored.most_similar("war") == three.most_similar("war")
    with pytest.raises(UserError, match="2 members or more, and got 1"):
        Ensemble(str(tmp_path / "0.npz"))


@pytest.mark.parametrize(
    ("words", "message"),
    [(("war", "piece"), "did you mean 'peace'"), (("rare", "scarce"), "no member knows both")],
)
def test_unknown_words_are_named(three, words, message):
    with pytest.raises(UserError, match=message):
        three.similarity(*words)
