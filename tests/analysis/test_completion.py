from w2v_jax.analysis.evaluation.completion import Question, read


def test_an_answer_is_found_however_its_accents_are_encoded(tmp_path):
    (tmp_path / "questions").write_text("café shouts\ncafé opens\n", "utf-8")
    (tmp_path / "answers").write_text("cafe\u0301 opens\n", "utf-8")
    expected = Question([["café", "shouts"], ["café", "opens"]], gap=1, answer=1)
    assert read(tmp_path / "questions", tmp_path / "answers") == [expected]
