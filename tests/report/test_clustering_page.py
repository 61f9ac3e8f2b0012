from xml.etree import ElementTree

import ordomics
from tests.clustering.test_cluster import LABELS, noise, planted

MARKUP = "</script><b>$x$ &amp;"


def test_figures_are_drawn_and_names_stay_text(visit, tmp_path):
    labels = [MARKUP if label == "b" else label for label in LABELS]
    matrix = planted().rename(columns={"s0": "<i>s0</i>"})
    result = ordomics.cluster(matrix, labels=labels, out=tmp_path / "out")
    page = visit(tmp_path / "out" / "report.html")
    for figure in ("hit-map", "pca", "dendrogram"):
        assert page.locator(f"#{figure} .scatterlayer .point").count() == len(LABELS)
    assert page.locator("#u-matrix .scatterlayer .js-fill").count() == 25
    row = page.locator("#contingency tbody tr").nth(1).locator("th, td")
    assert row.all_inner_texts() == [MARKUP, "0", "8", "0", "8"]
    members = [line.split("\t") for line in page.evaluate("textOf(byId('members'))").split("\n")]
    table = result.to_frame().sort_values("cluster", kind="stable").astype(str)
    assert members[1:] == table[["cluster", "sample", "label"]].to_numpy().tolist()
    with page.expect_download() as download:
        page.click("[data-save=dendrogram]")
    text = "".join(ElementTree.parse(download.value.path()).getroot().itertext())
    assert "<i>s0</i>" in text
    assert MARKUP in text.replace("\u2060", "")


def test_noise_opens_with_the_lack_of_structure(visit, tmp_path):
    ordomics.cluster(noise(), out=tmp_path / "out")
    page = visit(tmp_path / "out" / "report.html")
    assert page.inner_text("#summary").startswith("No clear structure")
    assert "used" not in page.text_content("#silhouettes")
