import pytest

from w2v_jax.data.corpus import read
from w2v_jax.errors import UserError


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("<!DOCTYPE html><p>a b", "HTML or XML"),
        ('<doc id="1" title="A">\nsome text\n</doc>', "HTML or XML"),
        ("a <b>bold</b> word", "HTML or XML"),
        ('[{"text": "a b"}]', "JSON"),
        ("['a', 'b']", "lists written out"),
        ("1,a fine film", "delimited by ','"),
        ("1|a fine film", r"delimited by '\|'"),
        ("1\ta fine film", "delimited by .\\\\t"),
    ],
)
def test_markup_is_refused_unless_it_is_called_plain(tmp_path, line, message):
    (path := tmp_path / "a.txt").write_text(f"{line}\n" * 5)
    with pytest.raises(UserError, match=f"{message}.*--separator=' '"):
        read(path)
    assert read(path, separator=" ").tokens == 5 * len(line.split())


@pytest.mark.parametrize(
    "line",
    ["<s> a <unk> b </s>", "[1] see {a}", "well, 1,000 men", "paid 1,000,000", "3\t1\t4", "a | b"],
)
def test_text_that_only_looks_like_markup(tmp_path, line, caplog):
    (path := tmp_path / "a.txt").write_text(f"{line}\n" * 5)
    assert read(path).tokens == 5 * len(line.split()) and not caplog.text


def test_a_few_tags_get_a_warning(tmp_path, caplog):
    (path := tmp_path / "a.txt").write_text(("a fine film " * 20 + "<br />\n") * 5)
    assert read(path).lines == 5 and "has tags such as '<br />'" in caplog.text
