"""``sensor train`` on real tables: ``uv run python -m benchmarks.recognition [PART]...``."""

import sys
from itertools import combinations

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, print_header, print_row
from benchmarks.reference import gases_left_out
from ordomics import predict_sensor, train_sensor

TABLES = DATA / "sensor" / "tables"
IDLH, PEL = (TABLES / f"suslick_tic_{name}.csv" for name in ("idlh", "pel"))
DRIFT, CURVES = TABLES / "uci_drift_8of10_batches.csv.gz", TABLES / "uma_curves.csv.gz"
RUNS = {
    "Suslick, IDLH": (IDLH, {}, 1),
    "Suslick, IDLH, `--preset paper`": (IDLH, {"preset": "paper"}, 1),
    "Suslick, IDLH, `--max-spots 3`": (IDLH, {"max_spots": 3}, 5),
    "Suslick, PEL": (PEL, {}, 2),
    "Breath": (TABLES / "breath_lung_cancer.csv", {}, 5),
    "UMA curves, `--time`": (CURVES, {"time": "time"}, 5),
    "Drift, batches held out": (DRIFT, {"groups": "batch"}, 1),
}


def noise() -> pd.DataFrame:
    columns = [f"s{spot:02d}_{channel}" for spot in range(1, 37) for channel in "RGB"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 108)), columns=columns)
    return table.assign(label=[*"abc"] * 50)


def trained(table: pd.DataFrame, **options):
    return train_sensor(table, folds=0, report=False, **options)


def called(model, table: pd.DataFrame) -> pd.DataFrame:
    calls = predict_sensor(model, table, report=False).to_frame()
    return calls.assign(accepted=calls["status"] == "accepted")


def shares(calls: pd.DataFrame) -> list[str]:
    """The share accepted, the share of those that are right, and the share right by best label."""
    is_right = calls["best_label"] == calls["label"]
    of_accepted = f"{is_right[calls['accepted']].mean():.1%}" if calls["accepted"].any() else "-"
    return [f"{calls['accepted'].mean():.1%}", of_accepted, f"{is_right.mean():.1%}"]


def accuracy() -> None:
    print_header("Accuracy", "Seeds", "Saved model", "Clustering", "BP, all", "BP, sensitive")
    for name, (table, options, seeds) in (
        RUNS | {"Simulated noise, 3 labels": (noise(), {}, 1)}
    ).items():
        found = [train_sensor(table, seed=n, report=False, **options).metrics for n in range(seeds)]
        scores = [[each["accuracy"], *(m["accuracy"] for m in each["methods"])] for each in found]
        print_row([name, seeds, *(f"{score:.1%}" for score in np.mean(scores, axis=0))])


def forward() -> None:
    table = pd.read_csv(DRIFT)
    print_header(
        "Trained on batches",
        *("Later: accepted", "Right of those", "Right of all"),
        *("8 and 9: accepted", "Right of those", "Right of all"),
    )
    for last, groups in [(1, None), *((n, g) for n in (2, 3, 5, 6) for g in (None, "batch"))]:
        later = table[table["meta_batch"] > last]
        calls = called(trained(table[table["meta_batch"] <= last], groups=groups), later)
        name = (f"1 to {last}" if last > 1 else "1") + (", `--groups batch`" if groups else "")
        print_row([name, *shares(calls), *shares(calls[later["meta_batch"].to_numpy() >= 8])])


def unknown() -> None:
    print_header("Each gas left out in turn", "Its samples not accepted", "Known ones accepted")
    print_row(["Suslick, IDLH", *(f"{share:.1%}" for share in gases_left_out(DATA))])
    table, refused, accepted = pd.read_csv(DRIFT).query("meta_batch <= 3"), [], []
    is_taught = np.arange(len(table)) % 3 == 0
    for gas in table["label"].unique():
        is_own = (table["label"] == gas).to_numpy()
        found = called(trained(table[is_taught & ~is_own]), table)["accepted"]
        refused.append(1 - found[is_own].mean())
        accepted.append(found[~is_own & ~is_taught].mean())
    print_row(["Drift, batches 1 to 3", f"{np.mean(refused):.1%}", f"{np.mean(accepted):.1%}"])


def mixtures() -> None:
    """Each replicate in turn is held out, and then halved, and added in pairs."""
    print_header(
        "Simulated from held-out samples",
        "Halves accepted as another gas",
        "Sums accepted",
        "Sums accepted as neither part",
        "Accepted where the weaker part is clear",
    )
    for name, path in (("Suslick, IDLH", IDLH), ("Suslick, PEL", PEL)):
        table, halves, sums, strays, clear = pd.read_csv(path, index_col="sample"), [], [], [], []
        sizes = np.linalg.norm(means := table.groupby("label").mean(), axis=1)
        sizes = pd.Series(sizes, means.index)
        scatters = np.sqrt(table.groupby("label").var().sum(axis=1))
        replicate = table.groupby("label").cumcount()
        for turn in range(7):
            model, held = trained(table[replicate != turn]), table[replicate == turn]
            held = held[held["label"] != "Control"]
            cells = held.drop(columns="label")
            calls = called(model, (cells / 2).assign(label=held["label"]))
            halves += list(calls["accepted"] & (calls["best_label"] != calls["label"]))
            added = [first + second for first, second in combinations(cells.to_numpy(), 2)]
            calls = called(model, pd.DataFrame(added, columns=cells.columns))
            for parts, call in zip(combinations(held["label"], 2), calls.itertuples(), strict=True):
                weaker, stronger = sorted(parts, key=sizes.get)
                sums.append(call.accepted)
                strays.append(call.accepted and call.best_label not in parts)
                clear += [call.accepted] * bool(sizes[weaker] > 2 * scatters[stronger])
        counts = (f"{sum(each):,} of {len(each):,}" for each in (halves, sums, strays, clear))
        print_row([name, *counts])


def resampled() -> None:
    """Each third of the runs in turn is held out, and read at other times than the model's."""
    table, random = pd.read_csv(CURVES), np.random.default_rng(0)
    third = table.groupby("sample", sort=False).ngroup() % 3
    models = [trained(table[third != turn], time="time") for turn in range(3)]
    print_header("Held-out UMA curves", "Accepted", "Right of those", "Right of all")
    for name, is_read in {
        "All 105 readings": table["time"] >= 0,
        "Every third reading": table["time"] % 30 == 0,
        "A random third": random.random(len(table)) < 1 / 3,
        "The first half": table["time"] <= 520,
    }.items():
        parts = [called(models[turn], table[(third == turn) & is_read]) for turn in range(3)]
        print_row([name, *shares(pd.concat(parts, ignore_index=True))])


PARTS = {part.__name__: part for part in (accuracy, forward, unknown, mixtures, resampled)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
