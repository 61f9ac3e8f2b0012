"""Errors and coverage of ``sensor calibrate``: ``uv run python -m benchmarks.calibration``.

Name some of ``elisa``, ``real``, ``drift`` and ``simulated`` to run only those.
"""

import sys

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

from benchmarks.measure import DATA, print_header, print_row
from ordomics import calibrate_sensor, predict_sensor, read_sensor

TABLES, IMAGES = DATA / "sensor" / "tables", DATA / "sensor" / "images"
HEADINGS = ("Data", "R²", "Median relative error", "Coverage", "LOD")

_LEVELS = np.array([0, 1, 2, 4, 6, 8, 10.0])
_DESIGNS = {
    "A line, 7 levels x 3": {},
    "A line, 7 levels x 1": {"replicates": 1},
    "Noise that grows with the level": {"growth": 0.06},
    "A saturating array of 12 features": {"half": 4, "n_features": 12},
    "5 batches that differ in gain, with `--groups`": {"n_batches": 5, "replicates": 1},
}


def responses(levels, random, half=None, n_features=1, noise=0.1, growth=0.0, kind=0):
    """Simulated features, whose strongest rises from 0 to 10 as the level does."""
    gains = np.random.default_rng(kind).uniform(-1, 1, n_features)
    levels = np.asarray(levels, float)
    shape = levels if half is None else (half + 10) * levels / (half + levels)
    clean = np.outer(shape, gains / gains[np.abs(gains).argmax()])
    values = clean + random.normal(size=clean.shape) * np.hypot(noise, growth * clean)
    names = [f"f{n + 1}" for n in range(n_features)]
    return pd.DataFrame(values, columns=names).assign(ppm=levels)


def _print_scores(name, runs):
    def mean(key, form):
        values = [each.get(key) for each in runs]
        return "" if None in values else format(np.mean(values), form)

    keys = {"r2": ".3f", "median_relative_error": ".1%", "coverage": ".1%", "lod": ".3g"}
    spread = [each["r2"] for each in runs]
    cells = [mean(*each) for each in keys.items()]
    cells[0] += f" ({min(spread):.3f} to {max(spread):.3f})" * (len(runs) > 1)
    print_row([name, *cells])


def _scores(table, target, seeds=1, **options):
    runs = [
        calibrate_sensor(table, target=target, seed=n, report=False, **options)
        for n in range(seeds)
    ]
    return [each.metrics["targets"] for each in runs]


def real():
    print_header(*HEADINGS)
    model = calibrate_sensor(TABLES / "paper_assay_dye_train.csv", target="level", report=False)
    tested = predict_sensor(model, TABLES / "paper_assay_dye_test.csv", report=False)
    _print_scores("Paper assay, on its test file", [tested.metrics["targets"]["level"]])
    mixtures, targets = TABLES / "h2s_so2_mixtures.csv", ["h2s_ppm", "so2_ppm"]
    runs = _scores(mixtures, targets, 5, groups="mixture")
    for target in targets:
        _print_scores(f"Mixtures, `{target}`, 5 seeds", [each[target] for each in runs])
    [alone] = _scores(mixtures, targets, groups="mixture", folds=18)
    for target in targets:
        _print_scores(f"Mixtures, `{target}`, each held out in turn", [alone[target]])
    wells = read_sensor(
        plate=IMAGES / "plate_purple_sparse.jpg",
        wells=IMAGES / "plate_purple_sparse.wells.csv",
        grid="8x12",
        report=False,
    )
    _print_scores(
        "Plate, 3 seeds", [each["concentration"] for each in _scores(wells, "concentration", 3)]
    )
    table, runs = pd.read_csv(mixtures, index_col=0), []
    for seed in range(5):
        shuffled = table.assign(h2s_ppm=np.random.default_rng(seed).permutation(table["h2s_ppm"]))
        runs.append(_scores(shuffled, "h2s_ppm", groups="mixture")[0]["h2s_ppm"])
    _print_scores(f"Mixtures, 5 shuffles ({sum(each['useless'] for each in runs)} useless)", runs)


def weighted_4pl(standards, signals):
    """The usual fit of an ELISA, with weights of 1 / signal squared, solved for the level."""
    levels, seen = standards["Concentration"], standards["Signal"]

    def curve(level, bottom, top, half, power):
        return top + (bottom - top) / (1 + (level / half) ** power)

    start = seen.min(), 2 * seen.max(), levels.max(), 1
    bottom, top, half, power = curve_fit(curve, levels, seen, start, seen, maxfev=10**5)[0]
    return half * ((bottom - top) / (signals - top) - 1) ** (1 / power)


def elisa():
    print_header(
        "Median error of the controls", "Curve", "ordomics", "Weighted 4PL", "Ratio", "LOD"
    )
    for plate in (1, 3):
        standards, controls = (
            pd.read_csv(TABLES / f"elisa{plate}_{part}.csv") for part in ("standards", "controls")
        )
        model = calibrate_sensor(standards, target="Concentration", report=False)
        tested = predict_sensor(model, controls.set_index("sample"), report=False)
        own, ours = (each.metrics["targets"]["Concentration"] for each in (model, tested))
        error = ours["median_relative_error"]
        peer = (
            (weighted_4pl(standards, controls["Signal"]) / controls["Concentration"] - 1)
            .abs()
            .median()
        )
        cells = f"{error:.1%}", f"{peer:.1%}", f"{error / peer:.2f}", f"{own['lod']:.1f}"
        print_row([f"Plate {plate}", own["model"], *cells])


def drift():
    table = TABLES / "uci_drift_8of10_batches.csv.gz"
    metrics = calibrate_sensor(table, target="ppm", groups="batch", folds=8, report=False).metrics
    print_header(*HEADINGS)
    _print_scores("Drift, all gases", [metrics["targets"]["ppm"]])
    for gas, own in metrics["targets"]["ppm"]["gases"].items():
        _print_scores(f"Drift, {gas}" + " (useless)" * own["useless"], [own])
    print(f"\nWithout labels: {metrics['recognition']}")


def _batches(levels, random, n_batches=1, **settings):
    tables = [responses(levels, random, **settings).assign(batch=n) for n in range(n_batches)]
    for table in tables if n_batches > 1 else ():
        table["f1"] *= random.normal(1, 0.08)
    return pd.concat(tables, ignore_index=True)


def simulated(repeats=12):
    """New samples lie between the levels, and come from new batches where there are any."""
    print_header("Simulated", "Reported coverage", "True", "Lowest third", "Top third", "Accepted")
    for name, design in _DESIGNS.items():
        settings, rows = {key: each for key, each in design.items() if key != "replicates"}, []
        n_batches = settings.pop("n_batches", 1)
        for seed in range(repeats):
            random = np.random.default_rng(seed)
            levels = _LEVELS.repeat(design.get("replicates", 3))
            table = _batches(levels, random, n_batches, **settings)
            groups = "batch" if n_batches > 1 else None
            model = calibrate_sensor(table, target="ppm", groups=groups, report=False)
            levels = random.uniform(1, 10, 300 // n_batches**2)
            new = _batches(levels, random, n_batches**2, **settings)
            found = predict_sensor(model, new, report=False).to_frame()
            covers = new["ppm"].between(found["ppm_low"], found["ppm_high"])
            rows.append(
                [
                    model.metrics["targets"]["ppm"]["coverage"],
                    covers.mean(),
                    covers[new["ppm"] < 4].mean(),
                    covers[new["ppm"] > 7].mean(),
                    (found["status"] == "accepted").mean(),
                ]
            )
        print_row([name, *(f"{share:.1%}" for share in np.nanmean(rows, axis=0))])


if __name__ == "__main__":
    for part in (elisa, real, drift, simulated):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
