import pytest

import ordomics
from tests.sensor.shooting import GRID, shoot, shoot_pair, write_sheet

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_the_numbers_are_drawn_on_their_spots(visit, tmp_path):
    centres = shoot(tmp_path / "a.png", degrees=20)
    (tmp_path / "layout.tsv").write_text(f"spot\tdye\tleave_out\n7\t{HOSTILE}\tyes\n")
    result = ordomics.locate_spots(tmp_path / "a.png", grid=GRID, layout=tmp_path / "layout.tsv")
    page = visit(result.folder / "report.html")
    assert page.locator("#photo text").count() == 16
    assert page.locator("#photo .flagged text").text_content() == "7"
    ring = page.locator("#photo .flagged circle")
    place = [float(ring.get_attribute(name)) for name in ("cx", "cy")]
    assert place == pytest.approx(centres[6] + 0.5, abs=1)
    assert HOSTILE in page.locator("#spots tbody tr").nth(6).inner_text()


def test_choosing_a_map_shows_its_photos_and_numbers(visit, tmp_path):
    lines = shoot_pair(tmp_path, "a", 0), shoot_pair(tmp_path, "b", label=HOSTILE), "c,x,y,gas"
    result = ordomics.read_sensor(write_sheet(tmp_path, *lines), grid=GRID)
    page = visit(result.folder / "report.html")
    assert "sample 'c'" in page.inner_text("#failures")
    page.locator("#maps button").nth(1).click()
    assert page.inner_text("#sample") == f"b ({HOSTILE})"
    assert "b_after.png" in page.inner_text("#after")
    cells = page.locator("#spots tbody tr").nth(1).locator("td").all_inner_texts()
    assert float(cells[3]) == result.to_frame().loc["b", "s02_R"]
    assert "Read 2 of 3 pairs" in result._repr_html_()


def test_simulated_photos_are_called_so(visit):
    result = ordomics.simulate_sensor()
    page = visit(result.folder / "report.html")
    assert page.title().startswith("Simulated")
    assert page.evaluate("[...document.images].filter((i) => i.naturalWidth).length") == 6


def test_a_time_course_opens_at_its_end_with_its_dyes_named(visit, tmp_path):
    shoot_pair(tmp_path, "a")
    lines = "a,a_before.png,,0", "a,,a_after.png,30"
    sheet = write_sheet(tmp_path, *lines, header="sample,before,after,time")
    (tmp_path / "layout.tsv").write_text("spot\tdye\n2\t<b>red</b>\n")
    result = ordomics.read_sensor(sheet, grid=GRID, layout=tmp_path / "layout.tsv")
    page = visit(result.folder / "report.html")
    assert page.inner_text("#sample") == "a at 30"
    assert page.locator("#course .legendtext").first.text_content() == "2 <b>red</b>"


def test_a_plates_report_shows_where_a1_is_and_what_the_map_says(visit, tmp_path):
    centres = shoot(tmp_path / "a.png")
    (tmp_path / "map.tsv").write_text(f"well\tlabel\nA1\tblank\nB3\t{HOSTILE}\n")
    files = {"plate": tmp_path / "a.png", "wells": tmp_path / "map.tsv"}
    result = ordomics.read_sensor(**files, grid=GRID, a1="top-right")
    page = visit(result.folder / "report.html")
    ring = page.locator("#photo .first circle").first
    place = [float(ring.get_attribute(name)) for name in ("cx", "cy")]
    assert place == pytest.approx(centres[3] + 0.5, abs=1)
    cells = page.locator("#wells tbody tr").nth(1).locator("td").all_inner_texts()
    assert cells[:2] == ["B3", HOSTILE]
    assert float(cells[6]) == pytest.approx(result.to_frame().loc["B3", "absorbance_G"], abs=1e-4)
    page.select_option("#channel", "blue")
    assert "blue" in page.locator("#plate .cbtitle").text_content()
