"""What all pages share, in headless Chromium: labels, printing, swiping and narrow windows."""

import numpy as np
import pytest

from ordomics.report.recognition import write_recognition_report
from ordomics.report.style import short_labels, text_width
from ordomics.results.calls import Evidence
from ordomics.results.records import RecognitionRecord
from ordomics.sensor.recognition.array_tables import write_dendrogram
from tests.report.classified import classification_run, prediction
from tests.report.reading import saved_svg


def random_names(seed):
    random = np.random.default_rng(seed)
    letters = ["a", "\N{GRINNING FACE}", "…"]
    return ["".join(random.choice(letters, size, p=[0.9, 0.05, 0.05])) for size in range(40)] * 2


def test_shortening_never_merges_names():
    for seed in range(20):
        names = random_names(seed)
        labels = short_labels(names, 9)
        assert len(set(labels)) == len(set(names)) == len(set(zip(names, labels, strict=True)))
    assert short_labels(["a" * 30, "b" * 30], 5) == ["aa…aa", "bb…bb"]


@pytest.mark.slow
def test_a_crowded_page_hides_nothing(watched_page, tmp_path):
    long = [f"a long name of the gas number {n} in a very long list" for n in (1, 2)]
    classes = ("Acute lymphoblastic leukaem", *long, *(f"gas {n}" for n in range(22)))
    parts = prediction(classes, n_samples=83)
    samples = parts["model"].sample_map
    write_dendrogram(tmp_path, samples.points, samples.samples, samples.labels)
    record = classification_run("sensor train", RecognitionRecord, scaling="as given")
    record.links = {"Other": "a b/report.html"}
    write_recognition_report(tmp_path / "report.html", record, Evidence(**parts), tmp_path)
    page = watched_page
    page.goto((tmp_path / "report.html").as_uri())

    assert page.evaluate("links.children[0].href") == (tmp_path / "a b" / "report.html").as_uri()
    names = [*random_names(0), "Heat.Shock.1M", "µW É"]
    assert page.evaluate("names => names.map(textWidth)", names) == list(map(text_width, names))

    texts = saved_svg(page, "confusion")[1]
    assert all(texts.count(label) == 2 for label in short_labels(classes, 36))
    assert page.locator("#dendrogram .legendtext").count() == len(classes)
    scrollbars = "all => all.filter(bar => +bar.getAttribute('height')).length"
    assert page.locator(".legend .scrollbar").evaluate_all(scrollbars) == 0

    swipe = """area => {
      const touches = [new Touch({ identifier: 1, target: area, clientX: 9, clientY: 9 })];
      const settings = { touches, changedTouches: touches, bubbles: true, cancelable: true };
      area.dispatchEvent(new TouchEvent("touchstart", settings));
      return area.dispatchEvent(new TouchEvent("touchmove", settings));
    }"""
    assert page.locator("#map .nsewdrag").evaluate(swipe), "the figure kept the swipe"

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    cut = "all => all.filter(box => box.scrollHeight > box.clientHeight + 1).length"
    assert page.locator(".scroller:has(table)").evaluate_all(cut) == 0
    assert page.locator("#calls tbody tr").count() == 83
    assert page.locator("#calls th button").first.bounding_box() is None, "buttons do not repeat"
    assert page.locator("#dendrogram").bounding_box()["width"] <= 641

    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
