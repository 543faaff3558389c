import dataclasses
import itertools
import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.decomposition import PCA

from w2v_jax.analysis.comparison import atlas
from w2v_jax.analysis.comparison.compare import Comparison, compare
from w2v_jax.analysis.comparison.intervals import Contest, Score
from w2v_jax.analysis.drawing.history import ACCURACY, Curve
from w2v_jax.errors import UserError
from w2v_jax.vectors.vectors import Vectors

ODD = [
    "</script>",
    "<!--",
    '"><img/src=x>',
    "<b>bold</b>",
    "{{7*7}}",
    "__proto__",
    "a&amp;b",
    "東京",
]
NAMES = ["<i>old</i>", "</title>new"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    random = np.random.default_rng(0)
    words = ODD + [f"word{i}" for i in range(300)]
    before = random.normal(size=(len(words), 10))
    after = before + 0.1 * random.normal(size=before.shape)
    after[: len(ODD)] *= -1
    questions = tmp_path_factory.mktemp("tests") / "questions.txt"
    questions.write_text(": <u>relation</u>\nword1 word2 word3 word20\n")
    return compare(Vectors(words, before), Vectors(words, after), names=NAMES, analogies=questions)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        assert os.environ.get("CI") != "true", "CI must have chromium on its PATH"
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def report(comparison, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    comparison.save_html(path)
    return path


@pytest.fixture
def visit(browser):
    """Opens a report, which must raise no error and ask for no other file."""
    pages, faults = [], []

    def visit(path, **options):
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.goto(path.as_uri())
        page.click("#look-up")
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def boxes(page, selector):
    return np.array(
        page.eval_on_selector_all(
            selector,
            "all => all.map(n => n.getBoundingClientRect())"
            ".map(b => [b.left, b.top, b.right, b.bottom])",
        )
    )


def dots(page, kind=""):
    """The place on the screen of each dot in view."""
    selector = f"#map circle{kind}"
    words = page.eval_on_selector_all(selector, "all => all.map(n => n.dataset.word)")
    return dict(zip(words, boxes(page, selector).reshape(-1, 2, 2).mean(axis=1), strict=True))


def assert_moved(page, before, expected):
    now = dots(page)
    assert len(now) > 10
    places = np.array([before[word] for word in now])
    np.testing.assert_allclose(list(now.values()), expected(places), atol=1)


def middle(page):
    return boxes(page, "#map").reshape(2, 2).mean(axis=0).round()


def assert_labels_keep_apart(page):
    labels = boxes(page, "#map text")
    assert len(labels) >= 22
    assert (labels[:, 3] - labels[:, 1]).min() >= 13
    for a, b in itertools.combinations(labels, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.textContent")


def test_search_works_offline_and_words_stay_text(visit, report, comparison):
    page = visit(report)
    assert page.title() == " → ".join(NAMES)
    assert set(page.locator("td button").all_text_contents()[: len(ODD)]) == set(ODD)
    assert "<u>relation</u>" in page.inner_text("#relations")
    assert_labels_keep_apart(page)

    for word in ODD:
        page.fill("#search", word)
        assert page.locator("#map text.chosen").all_text_contents() == [word, word]
    for side, model in zip(("before", "after"), comparison.models.values(), strict=True):
        shown = page.locator(f"#map text.{side}:not(.chosen)").all_text_contents()
        assert shown == [other for other, _ in model.most_similar(word)]
    assert_labels_keep_apart(page)

    page.fill("#search", " Word7 ")
    assert page.inner_text("#answer b").startswith("word7: distance 0.0")
    page.fill("#search", "<img/src=y>")
    assert page.inner_text("#answer") == "Neither model has a vector for “<img/src=y>”."
    assert page.locator("img, u, td b, h1 i").count() == 0


def test_the_wheel_zooms_a_drag_pans_and_a_button_leads_back(visit, report):
    page = visit(report)
    whole, centre = dots(page), middle(page)
    at = centre + np.array([40, -20])
    page.mouse.move(*at)
    page.mouse.wheel(0, -300)
    page.wait_for_selector("#map.zoomed")
    assert_moved(page, whole, lambda p: at + 2 * (p - at))
    page.mouse.down()
    page.mouse.move(*(at + 50), steps=3)
    page.mouse.up()
    assert_moved(page, whole, lambda p: at + 2 * (p - at) + 50)
    assert page.input_value("#search") == ""  # a drag is no click
    assert_labels_keep_apart(page)
    page.click("#reset")
    assert dots(page).keys() == whole.keys()
    assert_moved(page, whole, lambda p: p)

    page.click("#zoom-in")
    page.focus("#map")
    page.keyboard.press("ArrowLeft")
    assert_moved(page, whole, lambda p: centre + 2 * (p - centre) + [60, 0])
    page.keyboard.press("0")
    assert_moved(page, whole, lambda p: p)

    top = page.evaluate("scrollY")
    page.mouse.move(*at)
    page.mouse.wheel(0, 100)  # with nothing to zoom out of, the page scrolls
    page.wait_for_function(f"scrollY > {top}")


def test_a_phone_can_read_pinch_pan_and_tap(visit, report):
    page = visit(report, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert_labels_keep_apart(page)
    whole, centre, screen = dots(page), middle(page), page.context.new_cdp_session(page)

    def touch(*moments):
        for number, fingers in enumerate([*moments, []]):
            kind = "touchStart" if not number else "touchMove" if fingers else "touchEnd"
            points = [{"x": centre[0] + x, "y": centre[1] + y} for x, y in fingers]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch(*([(0, -gap), (0, gap)] for gap in (30, 50, 70, 90)))
    assert_moved(page, whole, lambda p: centre + 3 * (p - centre))
    touch(*([(0, y)] for y in (0, 30, 60)))
    assert_moved(page, whole, lambda p: centre + 3 * (p - centre) + [0, 60])
    assert page.input_value("#search") == ""
    word, place = next(iter(dots(page, ".after").items()))
    page.touchscreen.tap(*place)
    expect(page.locator("#search")).to_have_value(word)
    assert_labels_keep_apart(page)


def test_a_click_opens_the_word_that_is_seen(visit, report):
    page = visit(report, viewport={"width": 500, "height": 800})
    kinds = page.eval_on_selector_all("#map circle", "all => all.map(n => n.classList.length)")
    assert kinds == sorted(kinds)  # the coloured dots are drawn last
    grey = np.array(list(dots(page, ":not(.after)").values()))
    coloured = dots(page, ".after")
    crowded = sorted(coloured, key=lambda w: np.linalg.norm(grey - coloured[w], axis=1).min())[:3]
    label = page.locator("#map text").last.text_content(), boxes(page, "#map text")[-1]
    for word, at in [*((w, coloured[w]) for w in crowded), (label[0], label[1][:2] + 7)]:
        page.mouse.click(*at)
        assert page.input_value("#search") == word
        page.click("#overview")
        assert dots(page, ".after").keys() == coloured.keys()


def test_the_keyboard_reaches_the_search_and_follows_a_row(visit, report, comparison):
    page = visit(report)
    page.reload()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert focused(page) == "search"
    page.keyboard.press("Shift+Tab")
    assert focused(page) == "look-up"

    change = comparison.most_changed[-1]
    page.locator("td button").last.press("Enter")
    assert (page.input_value("#search"), focused(page)) == (change.word, "answer")
    expect(page.locator("#map")).to_be_in_viewport(ratio=0.9)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert (page.input_value("#search"), focused(page)) == (change.before[0], "answer")
    page.press("#back", "Enter")
    assert focused(page) == change.word
    assert page.eval_on_selector_all(
        ".scroll", "a => a.every(n => n.scrollHeight <= n.clientHeight)"
    )


def test_frequent_words_answer_and_others_say_why_not(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(atlas, "WORDS", 60)
    monkeypatch.setattr(atlas, "OVERVIEW_WORDS", 5)
    words, random = [f"w{i}" for i in range(100)], np.random.default_rng(0)
    old = Vectors(["gone", *words], random.normal(size=(101, 6)))
    new = Vectors(words[30:] + words[:30], random.normal(size=(100, 4)))
    result = compare(old, new, names=["old", "new"], top=1)
    result.save_html(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    for word in "w3", "w50", "w89":  # frequent in the first, in both, and in the last
        page.fill("#search", word)
        for side, model in ("before", old), ("after", new):
            near = [w for w, _ in model.first(60).most_similar(model[word], top=11) if w != word]
            assert page.locator(f"#answer .{side} button").all_text_contents() == near[:10]
        distance = result.alignment.distances()[result.alignment.words.index(word)]
        assert page.inner_text("#answer b") == f"{word}: distance {distance:.3f}"
    page.fill("#search", "gone")
    assert page.inner_text("#answer .after") == "new: has no vector for this word."
    assert len(dots(page)) == 11
    rare = next(word for word in words[90:] if word != result.most_changed[0].word)
    page.fill("#search", rare)
    assert "not among the 60 most frequent words" in page.inner_text("#answer")


def test_a_word_has_the_pca_of_its_neighbourhoods(visit, report, comparison):
    page = visit(report)
    page.fill("#search", (change := comparison.most_changed[0]).word)
    pair = comparison.alignment
    points = [
        side.place(np.array([side.vectors.row(word) for word in [change.word, *near]]))
        for side, near in ((pair.before, change.before), (pair.after, change.after))
    ]
    before, after = dots(page, ".before"), dots(page, ".after")
    drawn = [before[w] for w in [change.word, *change.before]]
    drawn += [after[w] for w in [change.word, *change.after]]
    agreement = np.corrcoef(PCA(2).fit_transform(np.vstack(points)), drawn, rowvar=False)
    assert np.abs(agreement.diagonal(2)) == pytest.approx(1, abs=1e-3)


def test_scores_and_curves_say_what_they_show(visit, comparison, tmp_path, monkeypatch):
    scores = {
        "a": Score(0.1, 0.05, 0.3, True),
        "b": Score(0.4, 0.2, 0.5, False),
        "c": Score(0.2, 0.1, 0.3, True),
    }
    won = Contest(420, 506, scores, "b")
    few = Contest(6, 9, dict.fromkeys("abc", Score(0.5, None, None, False)), None)
    curves = {NAMES[0]: {ACCURACY: Curve([1, 2, 3], [29.1, 23.3, 21.7])}}
    monkeypatch.setattr(Comparison, "histories", lambda _: curves)
    dataclasses.replace(
        comparison,
        models=dict.fromkeys("abc"),
        scores={"analogies": won},
        relations={"family": won, "plural": dataclasses.replace(won, winner=None), "city": few},
        runs=list(curves),
    ).save_html(tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.inner_text("h1") == "a → b → c"
    assert page.locator("td strong").all_text_contents() == ["40.0% [20.0%, 50.0%]"]
    assert "behind though the intervals overlap" in page.inner_text("body")
    assert "Asked 420 of its 506 questions" in page.inner_text("#relations")
    verdicts = ["Winner: b", "Too close to call", "Too few word pairs to call"]
    assert page.locator(".verdict").all_text_contents() == verdicts
    assert page.locator(".value").all_inner_texts()[:3] == ["10.0% behind", "40.0%", "20.0% behind"]

    assert page.locator("#curves .y").all_text_contents() == ["20", "22", "24", "26", "28", "30"]
    assert page.inner_text(".values") == f"{NAMES[0]}: 21.70 at epoch 3"
    page.hover("#curves svg")
    assert page.inner_text(".values") == f"{NAMES[0]}: 23.30 at epoch 2"
    page.press("#curves svg", "ArrowLeft")
    assert page.inner_text(".values") == f"{NAMES[0]}: 29.10 at epoch 1"


def test_a_notebook_shows_the_same_report(browser, comparison):
    page = browser.new_page(offline=True)
    page.set_content(comparison._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator("#map text").first).to_be_attached(timeout=30_000)  # the scripts have run
    frame.locator("#search").fill("</script>")
    expect(frame.locator("#map text.chosen")).to_have_text(["</script>"] * 2)


def test_a_report_never_replaces_another_kind_of_file(comparison, tmp_path):
    (tmp_path / "model.vec").write_text("precious")
    with pytest.raises(UserError, match="not an HTML report"):
        comparison.save_html(tmp_path / "model.vec")
    assert (tmp_path / "model.vec").read_text() == "precious"
