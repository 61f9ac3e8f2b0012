import pytest

import ordomics
from tests.sensor.shooting import GRID, shoot, shoot_pair, write_sheet

HOSTILE = "</script><img src=x onerror=alert(1)>"


def test_the_numbers_are_drawn_on_their_spots(watched_page, tmp_path):
    centres = shoot(tmp_path / "a.png", degrees=20)
    (tmp_path / "layout.tsv").write_text(f"spot\tdye\tleave_out\n7\t{HOSTILE}\tyes\n")
    result = ordomics.locate_spots(tmp_path / "a.png", grid=GRID, layout=tmp_path / "layout.tsv")
    watched_page.goto((result.folder / "report.html").as_uri())
    assert watched_page.locator("#photo text").count() == 16
    assert watched_page.locator("#photo .flagged text").text_content() == "7"
    ring = watched_page.locator("#photo .flagged circle")
    place = [float(ring.get_attribute(name)) for name in ("cx", "cy")]
    assert place == pytest.approx(centres[6] + 0.5, abs=1)
    assert HOSTILE in watched_page.locator("#spots tbody tr").nth(6).inner_text()


def test_choosing_a_map_shows_its_photos_and_numbers(watched_page, tmp_path):
    lines = shoot_pair(tmp_path, "a", 0), shoot_pair(tmp_path, "b", label=HOSTILE), "c,x,y,gas"
    result = ordomics.read_sensor(write_sheet(tmp_path, *lines), grid=GRID)
    watched_page.goto((result.folder / "report.html").as_uri())
    assert "sample 'c'" in watched_page.inner_text("#failures")
    watched_page.locator("#maps button").nth(1).click()
    assert watched_page.inner_text("#sample") == f"b ({HOSTILE})"
    assert "b_after.png" in watched_page.inner_text("#after")
    cells = watched_page.locator("#spots tbody tr").nth(1).locator("td").all_inner_texts()
    assert float(cells[3]) == result.to_frame().loc["b", "s02_R"]
    assert "Read 2 of 3 pairs" in result._repr_html_()


def test_simulated_photos_are_called_so(watched_page):
    result = ordomics.simulate_sensor()
    watched_page.goto((result.folder / "report.html").as_uri())
    assert watched_page.title().startswith("Simulated")
    assert watched_page.evaluate("[...document.images].filter((i) => i.naturalWidth).length") == 6
