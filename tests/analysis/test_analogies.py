import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st

from w2v_jax.analysis.evaluation import analogies
from w2v_jax.analysis.evaluation.analogies import Question, answer, read_questions, score
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

CLEAN = ": capitals\nAthens Greece Oslo Norway\n: gram-plural\ncat cats dog dogs\n"
QUESTIONS = [
    Question("capitals", "Athens", "Greece", "Oslo", "Norway"),
    Question("gram-plural", "cat", "cats", "dog", "dogs"),
]


def test_the_bundled_test_is_the_papers():
    result = score(Vectors(["unrelated"], [[1.0]]))
    assert (result["semantic"]["total"], result["syntactic"]["total"]) == (8869, 10675)
    assert len(result["sections"]) == 5 + 9
    assert (result["accuracy"], result["coverage"], result["restrict_vocab"]) == (None, 0, 1)


def test_every_section_scores_as_in_gensim(saved, monkeypatch):
    """On noisy planted relations, with rival spellings and words past the limit."""
    monkeypatch.setattr(analogies, "COSINES_AT_ONCE", 1)
    random = np.random.default_rng(0)
    questions = read_questions()[::11]
    planted = {}
    for section, a, b, c, d in questions:
        relation = planted.setdefault(section.upper(), random.normal(size=16))
        for first, second in (a, b), (c, d):
            base = planted.setdefault(first.lower(), random.normal(size=16))
            planted.setdefault(second.lower(), base + relation + random.normal(0, 0.6, 16))
    rivals = list(planted.items())[::3]
    planted |= {word.title(): vector + random.normal(0, 0.3, 16) for word, vector in rivals}
    planted |= {f"filler{i}": random.normal(size=16) for i in range(2000)}
    words = random.permutation(list(planted)).tolist()
    vectors = Vectors(words, [planted[word] for word in words])
    peer = KeyedVectors(16)
    peer.add_vectors(words, vectors.matrix)
    names = dict.fromkeys(question.section for question in questions)
    lines = {n: [" ".join(q[1:]) + "\n" for q in questions if q.section == n] for n in names}
    path = saved("".join(f": {name}\n{''.join(lines[name])}" for name in names))

    ours = score(vectors, path, restrict_vocab=2900)
    accuracy, sections = peer.evaluate_word_analogies(str(path), restrict_vocab=2900)
    assert 0.1 < ours["accuracy"] == accuracy < 0.9 and 0.1 < ours["coverage"] < 0.9
    assert [(tally["correct"], tally["covered"]) for tally in ours["sections"].values()] == [
        (len(s["correct"]), len(s["correct"]) + len(s["incorrect"])) for s in sections[:-1]
    ]


WORDS = ["a", "A", "b", "c", "C", "d", "e", "f"]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.sampled_from([*WORDS, "unknown"])] * 4), max_size=20),
    st.integers(1, 9),
    st.integers(0, 99),
)
def test_answers_match_a_naive_search(asked, limit, seed):
    vectors = Vectors(WORDS, np.random.default_rng(seed).normal(size=(8, 3)))
    known = [word.lower() for word in WORDS[:limit]]
    covered, correct = answer(vectors, [Question("s", *words) for words in asked], limit)
    for words, is_covered, is_correct in zip(asked, covered, correct, strict=True):
        *abc, d = words = [word.lower() for word in words]
        assert is_covered == (set(words) <= set(known))
        guess = None
        if is_covered:
            a, b, c = (vectors.unit[known.index(word)] for word in abc)
            ranked = np.argsort(-vectors.unit[:limit] @ (b - a + c))
            guess = next((known[row] for row in ranked if known[row] not in abc), None)
        assert is_correct == (guess == d)


def test_questions_are_spelled_as_in_training():
    vectors = Vectors(["i", "i'm", "he", "he's"], np.eye(4), tokenizer="words")
    assert answer(vectors, [Question("s", "I", "I’m", "He", "He’s")])[1].tolist() == [True]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff# made by hand, in 2020\r\n\r\n" + CLEAN.replace("\n", " \r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(": ", ":").replace(" ", ", "),
        'A;B;C;D\n: capitals;;;\n"Athens";Greece;Oslo;Norway\n;;;\n:gram-plural\ncat;cats;dog;dogs',
        "answer,C,B,A,type,note\n" + "\n".join(",".join([*q[::-1], "ok"]) for q in QUESTIONS),
        "Our test\nsection,word1,word2,word3,word4\n" + "\n".join(map(",".join, QUESTIONS)),
        ",section,a,b,c,d\n" + "\n".join(",".join(["0", *q]) for q in QUESTIONS),
        "note\ttype\ta\tb\tc\td\n" + "\n".join("\t".join(["", *q]) for q in QUESTIONS),
        "a;b;c;d;note\n:capitals;;;;\nAthens;Greece;Oslo;Norway;ok\n:gram-plural\ncat;cats;dog;dogs;",
    ],
)
def test_files_as_people_save_them(saved, content):
    assert read_questions(saved(content)) == QUESTIONS


@pytest.mark.parametrize(
    "content, fault",
    [
        ("", "no questions"),
        (CLEAN + "a few words\nb bs c cs\n", ":5: expected 4 fields, found 3"),
        (CLEAN.replace(" Norway", ""), ":2: expected 4 fields, found 3"),
        ("\n".join(map(",".join, QUESTIONS)), "no questions.*name its columns"),
        (CLEAN.replace(" ", ",") + 'b,"bs,c,cs', ":5: .* quote"),
        ("section,word2,word3,word4\ncapitals,Greece,Oslo,Norway", ":1: the header lacks"),
        ("a,b,c,d,note\ncat,,dog,dogs,ok", ":2: .* empty"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_faults_are_placed(saved, content, fault):
    with pytest.raises(UserError, match=fault):
        read_questions(saved(content))
