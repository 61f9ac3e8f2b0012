"""`sensor simulate`, as users call it."""

from typing import Unpack

import numpy as np

from ordomics.report.sensor.photos import write_simulation_report
from ordomics.results.result import REPORT
from ordomics.results.run import JobOptions, Run
from ordomics.sensor.images import encode
from ordomics.sensor.photo_results import Simulation
from ordomics.sensor.sheet import Pair, write_sheet
from ordomics.sensor.simulator import GASES, GRID, casual_shot, exposures, photograph
from ordomics.version import __version__


def simulate_sensor(**options: Unpack[JobOptions]) -> Simulation:
    """Write invented photos of a 6x6 array before and after three gases, with sample sheets.

    ``train.tsv`` lists 8 pairs of each gas, ``test.tsv`` 4, and ``samples.tsv`` all 36.

    Args:
        **options: ``out``, ``force``, ``seed`` and so on, as for `mine`.
    """
    job = Run("sensor simulate", **options)
    random = np.random.default_rng(job.seed)
    with job:
        folder = job.files / "photos"
        folder.mkdir()
        sheets: dict[str, list[Pair]] = {"samples": [], "train": [], "test": []}
        with job.stage("simulate"):
            for each in exposures(random):
                before, after = (folder / f"{each.sample}_{m}.jpg" for m in ("before", "after"))
                for path, colours in ((before, each.before), (after, each.after)):
                    photo, _ = photograph(colours, GRID, casual_shot(random), random)
                    path.write_bytes(encode(photo, ".jpg"))
                for name in ("samples", "train" if each.is_training else "test"):
                    sheets[name].append(Pair(each.sample, before, after, each.gas))
        for name, pairs in sheets.items():
            write_sheet(job.files / f"{name}.tsv", pairs, home=job.files)
        run = job.describe({"grid": str(GRID)}, []) | {
            "summary": [
                f"Simulated {len(sheets['samples'])} pairs of photos of a {GRID} array: "
                f"{', '.join(GASES)}.",
                f"samples.tsv lists them all, train.tsv {len(sheets['train'])} and test.tsv the "
                f"other {len(sheets['test'])}.",
            ],
            "notes": ["The dyes and their responses are invented. Rest no claim on them."],
            "methods": f"The photos were simulated with ordomics {__version__}, each with its own "
            "angle, perspective, light and noise. Nothing in them was measured.",
        }
        if job.wants_report:
            write_simulation_report(job.files / REPORT, sheets["samples"], run)
        return job.publish(Simulation, run)
