import cv2
import numpy as np
import pytest

from benchmarks.photo_scenes import hard_scene, real_photos, verdict, wrong_grid
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import read_image
from ordomics.sensor.photos.placement import NumberingError, place_grid
from ordomics.sensor.photos.simulate import PAPER, Shot, dye_colours, photograph


def plain(grid, degrees=0, blank=()):
    random = np.random.default_rng(1)
    colours = dye_colours(grid.size, random)
    colours[list(blank)] = PAPER
    photo, centres = photograph(colours, grid, Shot(degrees), random)
    return photo.astype(np.uint8), grid, centres


def first_quick(seeds):
    return [*seeds[:6], *(pytest.param(seed, marks=pytest.mark.slow) for seed in seeds[6:])]


@pytest.mark.slow
def test_hard_photos_are_mostly_found_and_never_misnumbered():
    verdicts = [verdict(*hard_scene(seed)) for seed in range(36)]
    assert "misnumbered" not in verdicts
    assert verdicts.count("right") >= 30


@pytest.mark.parametrize("seed", first_quick(range(0, 72, 4)))
def test_a_wrong_grid_is_refused(seed):
    image, grid, centres = hard_scene(seed)
    assert verdict(image, wrong_grid(grid, seed), centres) == "refused"


@pytest.mark.parametrize("seed", first_quick(range(18)))
def test_an_outer_line_that_cannot_be_seen_is_refused(seed):
    assert verdict(*hard_scene(seed, hidden_line=True)) == "refused"


@pytest.mark.parametrize("shape", [(6, 6), (2, 2), (1, 8), (5, 1), (3, 7), (16, 24)])
@pytest.mark.parametrize("degrees", [-40, 0, 40])
def test_any_shape_is_found_at_any_allowed_angle(shape, degrees):
    assert verdict(*plain(Grid(*shape), degrees)) == "right"


def test_an_array_on_its_corner_is_refused():
    with pytest.raises(NumberingError, match=r"4[45] degrees"):
        place_grid(*plain(Grid(6, 6), 45)[:2])


def test_light_spots_on_a_dark_ground_are_found():
    image, grid, centres = plain(Grid(4, 5), 10)
    assert verdict(255 - image, grid, centres) == "right"


def test_an_empty_inner_row_keeps_its_numbers():
    image, grid, centres = plain(Grid(6, 6), 12, blank=range(12, 18))
    assert verdict(image, grid, centres) == "right"
    assert np.flatnonzero(~place_grid(image, grid).is_seen).tolist() == list(range(12, 18))


def test_a_chessboard_of_spots_is_not_read_along_its_diagonals():
    grid = Grid(6, 8)
    assert verdict(*plain(grid, 5, np.flatnonzero(grid.nodes.sum(axis=1) % 2))) == "right"


def test_two_arrays_in_one_photo_are_refused():
    image, grid, _ = plain(Grid(4, 4), 8)
    with pytest.raises(NumberingError, match="second array"):
        place_grid(np.hstack([image, image[::-1]]), grid)


@pytest.mark.parametrize("shape", [(1, 1), (5, 400), (300, 300)])
@pytest.mark.parametrize("spread", [0, 40])
def test_a_photo_of_nothing_is_refused(shape, spread):
    noise = np.random.default_rng(0).normal(128, spread, (*shape, 3)).clip(0, 255)
    with pytest.raises(NumberingError):
        place_grid(cv2.blur(noise.astype(np.uint8), (3, 3)), Grid(3, 3))


def test_corners_settle_what_the_photo_cannot():
    image, grid, centres = plain(Grid(6, 6), 20, blank=range(6))
    found = place_grid(image, grid, centres[grid.corner_spots] + 1)
    assert np.abs(found.centres - centres)[6:].max() < 1
    assert np.abs(found.centres - centres).max() < 4


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda corners: corners[[0, 1, 3, 2]], "clockwise"),
        (lambda corners: corners[::-1], "clockwise"),
        (lambda corners: corners * 9, "outside"),
        (lambda corners: corners + 12, "beside the spots"),
    ],
)
def test_bad_corners_are_refused(spoil, cause):
    image, grid, centres = plain(Grid(6, 6))
    with pytest.raises(NumberingError, match=cause):
        place_grid(image, grid, spoil(centres[grid.corner_spots]))


@pytest.mark.slow
def test_real_photos(shared_data):
    verdicts = [
        verdict(read_image(path), grid, corners, grid.corner_spots)
        for path, grid, corners in real_photos(shared_data / "sensor" / "images")
    ]
    assert "misnumbered" not in verdicts
    assert verdicts.count("right") >= 10


def test_a_grid_that_fits_with_rows_and_columns_swapped_is_named():
    random, grid = np.random.default_rng(0), Grid(4, 3)
    photo = photograph(dye_colours(grid.size, random), grid, Shot(), random)[0].astype(np.uint8)
    with pytest.raises(NumberingError, match="4x3 fits"):
        place_grid(photo, Grid(3, 4))
