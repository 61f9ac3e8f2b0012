"""How well and how fast spots are found and read: ``python -m benchmarks.photos [PART ...]``."""

import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd

import ordomics
from benchmarks import photo_scenes as scenes
from ordomics.sensor.photos.colour import measure_colours
from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import encode, read_image
from ordomics.sensor.photos.placement import place_grid
from ordomics.sensor.photos.tone import tone_shift

DATA = Path(os.environ.get("ORDOMICS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
PHOTOS = DATA / "sensor" / "images"
N_SCENES = 270


def real(scratch):
    n_by_peer = 0
    for path, grid, corners in scenes.real_photos(PHOTOS):
        image = read_image(path)
        print(f"{path.name}: {scenes.verdict(image, grid, corners, grid.corner_spots)}")
        n_by_peer += cv2.findCirclesGrid(image, grid[::-1])[0]
    print(f"OpenCV's findCirclesGrid finds {n_by_peer}")


def ammonia(scratch):
    before, after = PHOTOS / "csa_ammonia_before.jpg", scratch / "after.png"
    for way, image in scenes.altered(read_image(PHOTOS / "csa_ammonia_after.jpg")).items():
        after.write_bytes(encode(image, ".png"))
        result = ordomics.read_sensor(before=before, after=after, grid="6x6", report=False)
        are_lit_largest, r = scenes.ammonia_scores(result, PHOTOS)
        print(f"ammonia, {way}: the lit spots are the largest: {are_lit_largest}; r = {r:.4f}")


def tone(scratch):
    """The real array, unexposed, as cameras with other tone curves would store it."""
    before, after = PHOTOS / "csa_ammonia_before.jpg", scratch / "after.png"
    for name in scenes.TONES:
        after.write_bytes(encode(scenes.toned(read_image(before), name), ".png"))
        as_shot, corrected = (
            ordomics.read_sensor(
                before=before, after=after, grid="6x6", references=references, report=False
            )
            for references in (None, "1,5,28,32")
        )
        sizes = [np.linalg.norm(_changes(each)) for each in (as_shot, corrected)]
        print(
            f"{name}: noticed: {bool(as_shot.run['tone_shifted'])}; a false response of "
            f"{sizes[0]:.0f} levels, and {sizes[1]:.0f} with four references"
        )
    image = read_image(before)
    colours = measure_colours(image, place_grid(image, Grid(6, 6)))
    for level in ("idlh", "pel"):
        table = pd.read_csv(DATA / "sensor" / "tables" / f"suslick_tic_{level}.csv")
        responses = table.filter(regex=r"^s\d").to_numpy().reshape(-1, 36, 3)
        exposed = [
            colours._replace(spots=(colours.spots + each).clip(0, 255)) for each in responses
        ]
        shifts = [
            tone_shift(colours, each, each.spots - colours.spots, is_light_corrected=True)
            for each in exposed
        ]
        print(
            f"{level}: {sum(map(bool, shifts))} of {len(shifts)} responses taken for a tone curve"
        )


def _changes(result):
    return result.to_frame().filter(regex=r"^s\d").to_numpy()


def plates(scratch):
    photo = PHOTOS / "plate_purple_sparse.jpg"
    wells = photo.with_suffix(".wells.csv")
    table = ordomics.read_sensor(plate=photo, wells=wells, grid="8x12", report=False).to_frame()
    amounts, green = table["meta_concentration"].astype(float), table["absorbance_G"]
    limit = 3.3 * green[amounts == 0].std() / np.polyfit(amounts, green, 1)[0]
    print(f"purple, a line through green: R2 {green.corr(amounts) ** 2:.3f}, LOD {limit:.3f}")
    # Every well of this plate is empty, so each absorbance is an error.
    spread = [f"{row}{column}" for row in "ADH" for column in (1, 4, 8, 12)]
    for blanks in (["A1", "A2", "A3", "A4"], spread):
        lines = [f"{well},{'blank' * (well in blanks)}" for well in Grid(8, 12).well_names]
        (wells := scratch / "wells.csv").write_text("\n".join(["well,label", *lines]))
        photo = PHOTOS / "plate_blank_far.jpg"
        result = ordomics.read_sensor(plate=photo, wells=wells, grid="8x12", report=False)
        errors = result.to_frame().drop(blanks)["absorbance_G"]
        print(f"empty, {len(blanks)} blanks: RMS green absorbance {(errors**2).mean() ** 0.5:.3f}")


def simulated(scratch):
    tallies = {"right grid": Counter(), "wrong grid": Counter(), "outer line hidden": Counter()}
    for seed in range(1000, 1000 + N_SCENES):
        image, grid, centres = scenes.hard_scene(seed)
        tallies["right grid"][scenes.verdict(image, grid, centres)] += 1
        tallies["wrong grid"][scenes.verdict(image, scenes.wrong_grid(grid, seed), centres)] += 1
        tallies["outer line hidden"][scenes.verdict(*scenes.hard_scene(seed, True))] += 1
    for case, tally in tallies.items():
        print(f"simulated, {case}: {dict(tally)}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (real, ammonia, tone, plates, simulated)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
