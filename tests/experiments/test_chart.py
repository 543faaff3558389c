from experiments.chart import chart


def test_each_trainer_is_a_labelled_point():
    keys = "model", "trainer", "process s", "analogies %", "typos %"
    rows = [("cbow", "gensim", 60, 30, None), ("skipgram", "fasttext", 500, 57, 70)]
    (axes,) = chart([dict(zip(keys, row, strict=True)) for row in rows]).axes
    assert {text.get_text(): text.xy for text in axes.texts} == {
        "gensim CBOW": (60, 30),
        "fastText skip-gram, subwords": (500, 57),
    }
