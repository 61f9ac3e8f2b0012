"""Writes photos of one array, with a known change, and sheets that list them."""

import numpy as np

from ordomics.sensor.photos.grid import Grid
from ordomics.sensor.photos.images import encode
from ordomics.sensor.photos.simulate import Shot, dye_colours, photograph

GRID = Grid(4, 4)
DYES = dye_colours(GRID.size, np.random.default_rng(5))
CHANGE = np.zeros_like(DYES)
CHANGE[1], CHANGE[11] = (30, -20, 0), (-10, 0, 25)


def shoot(path, colours=DYES, **shot):
    random = np.random.default_rng(list(path.name.encode()))
    photo, centres = photograph(colours, GRID, Shot(**shot), random)
    path.write_bytes(encode(photo, ".png"))
    return centres


def shoot_pair(folder, name, change=CHANGE, degrees=(0, 0), label="gas"):
    """Returns its line of a sheet."""
    shoot(folder / f"{name}_before.png", degrees=degrees[0])
    shoot(folder / f"{name}_after.png", DYES + change, degrees=degrees[1])
    return f"{name},{name}_before.png,{name}_after.png,{label}"


def write_sheet(folder, *lines, header="sample,before,after,label"):
    (folder / "sheet.csv").write_text("\n".join([header, *lines]) + "\n", encoding="utf-8")
    return folder / "sheet.csv"
