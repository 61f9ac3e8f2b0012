"""How well and how fast spots are found and read: ``python -m benchmarks.photos [PART ...]``."""

import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import ordomics
from benchmarks import photo_scenes as scenes
from ordomics.sensor.images import encode, read_image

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


def speed(scratch):
    array = cv2.resize(read_image(PHOTOS / "csa_ammonia_before.jpg"), (3000, 3000))
    photo = cv2.copyMakeBorder(array, 0, 0, 500, 500, cv2.BORDER_REPLICATE)
    noise = 3 * np.random.default_rng(0).standard_normal(photo.shape, np.float32)
    (scratch / "large.jpg").write_bytes(encode(photo + noise, ".jpg"))
    command = [sys.executable, "-m", "ordomics", "sensor", "locate", scratch / "large.jpg"]
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([*command, "--grid=6x6", "-qo", scratch / "out", "--force"], check=True)
        seconds.append(time.perf_counter() - start)
    print(f"12 megapixels, the whole command, median of 3: {np.median(seconds):.2f} s")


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
    parts = {each.__name__: each for each in (real, ammonia, speed, simulated)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
