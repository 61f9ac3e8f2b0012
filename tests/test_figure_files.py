"""`figures`: every result's figures, as files."""

import asyncio
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ordomics
from ordomics.figure_files import _file_names
from ordomics.report.recognition import DENDROGRAM, array_figures
from ordomics.results.calls import Evidence
from ordomics.sensor.recognition.array_tables import write_dendrogram
from tests.cli.running import run
from tests.report.classified import prediction

STORED = Path(__file__).parent / "stored" / "format1"

needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


def has_content(figure):
    """Whether it shows a picture, or a trace that has points."""
    parts = [trace[name] for trace in figure.data for name in "xyz" if name in trace]
    return bool(figure.layout.images) or any(each is not None and len(each) for each in parts)


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_every_stored_result_has_figures(folder):
    drawn = ordomics.load_result(folder).figures()
    assert drawn
    assert [name for name, figure in drawn.items() if not has_content(figure)] == []


def test_the_tree_of_many_samples_names_their_classes_and_fits_a_page(tmp_path):
    labels = [f"gas {n // 7}" for n in range(147)]
    points = np.arange(147)[:, None] // 7 + np.random.default_rng(0).normal(0, 0.01, (147, 2))
    write_dendrogram(tmp_path, points, list(map(str, range(147))), labels)
    evidence = Evidence(**prediction(tuple(dict.fromkeys(labels))))
    layout = array_figures(evidence, {DENDROGRAM: tmp_path / DENDROGRAM})["dendrogram"].layout
    assert set(layout.xaxis.ticktext) == {f"{label} (7)" for label in labels}
    assert layout.width / 96 * 2.54 < 22


def test_a_sensor_model_keeps_its_tree_and_spots():
    table = pd.DataFrame({"co": [9.1, 8.2, 8.7, 1.2, 2.1, 1.4], "h2": [1, 2, 1.5, 7, 9, 8]})
    table = table.assign(label=list("aaabbb")).add_prefix("run", axis=0)
    result = ordomics.train_sensor(table, folds=0, report=False)
    drawn = ordomics.load_result(result.folder).figures()
    assert set(drawn["dendrogram"].layout.xaxis.ticktext) == set(table.index)
    scores = pd.read_csv(result.folder / "sensitive_spots.tsv", sep="\t").query("label == 'b'")
    assert drawn["spots-b"].data[0].y == pytest.approx(scores["score"].tolist(), rel=1e-4)


@needs_browser
def test_the_command_saves_pdf_without_bitmaps_and_replaces_only_by_force(tmp_path):
    options = ["--bicluster", 1, "-o", tmp_path / "out"]
    assert run("figures", STORED / "mine", *options).exit_code == 0
    heat_map = (tmp_path / "out" / "bicluster-1-heat-map.pdf").read_bytes()
    assert heat_map.startswith(b"%PDF")
    assert b"/Subtype /Image" not in heat_map
    words = ["figures", STORED / "enrich", *options]
    assert "--force" in run(*words).stderr
    assert run(*words, "--force", "--format", "png").exit_code == 0
    (path,) = ordomics.load_result(tmp_path / "out").paths
    assert not list(path.parent.glob("*.pdf"))
    with Image.open(path) as image:
        assert image.width == 4 * 720


@needs_browser
@pytest.mark.slow
def test_svg_is_saved_from_within_a_notebooks_event_loop():
    async def cell():
        return ordomics.figures(ordomics.load_result(STORED / "enrich"), format="svg")

    saved = asyncio.run(cell())
    assert [path.name for path in saved.paths] == ["terms-overview.svg", "bicluster-1-terms.svg"]
    assert "Bicluster 1, rising" in ElementTree.parse(saved.paths[1]).getroot().itertext()


def test_file_names_are_safe_and_distinct():
    names = _file_names(["map-../a", "map-a", "map-A", "map-a-2", "é" * 300], "pdf")
    expected = ["map-_a", "map-a", "map-A-2", "map-a-2-2", "é" * 50]
    assert list(names.values()) == [f"{stem}.pdf" for stem in expected]


def test_the_result_is_never_replaced_by_its_figures(tmp_path):
    folder = shutil.copytree(STORED / "cluster", tmp_path / "result")
    with pytest.raises(ordomics.InputError, match="Choose another folder"):
        ordomics.figures(folder, out=folder, force=True)
    assert len(ordomics.load_result(folder)) == 10


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cluster", {"bicluster": 1}, "has no biclusters"),
        ("cluster", {"format": "gif"}, "format"),
        ("enrich", {"bicluster": [99]}, "99 has no enriched term"),
        ("mine", {"bicluster": [99]}, "99"),
    ],
)
def test_a_wrong_request_names_its_cause(name, options, message):
    with pytest.raises(ordomics.OrdomicsError, match=message):
        ordomics.figures(STORED / name, **options)


def test_a_missing_browser_or_library_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("choreographer.browsers.Chromium.find_browser", lambda **_: None)
    with pytest.raises(ordomics.OrdomicsError, match="kaleido_get_chrome"):
        ordomics.figures(STORED / "enrich")
    monkeypatch.setitem(sys.modules, "kaleido", None)
    with pytest.raises(ordomics.OrdomicsError, match=r"\[figures\]"):
        ordomics.figures(STORED / "enrich")
