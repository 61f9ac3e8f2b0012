"""Accuracy of ``sensor train``: ``uv run python -m benchmarks.recognition``."""

import numpy as np
import pandas as pd

from benchmarks.measure import DATA, print_header, print_row
from benchmarks.reference import gases_left_out
from ordomics import train_sensor

TABLES = DATA / "sensor" / "tables"
RUNS = {
    "Suslick, IDLH": (TABLES / "suslick_tic_idlh.csv", {}, 1),
    "Suslick, IDLH, `--preset paper`": (TABLES / "suslick_tic_idlh.csv", {"preset": "paper"}, 1),
    "Suslick, PEL": (TABLES / "suslick_tic_pel.csv", {}, 2),
    "Breath": (TABLES / "breath_lung_cancer.csv", {}, 5),
    "Drift, batches held out": (TABLES / "uci_drift_8of10_batches.csv.gz", {"groups": "batch"}, 1),
}


def noise() -> pd.DataFrame:
    columns = [f"s{spot:02d}_{channel}" for spot in range(1, 37) for channel in "RGB"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 108)), columns=columns)
    return table.assign(label=[*"abc"] * 50)


def main() -> None:
    print_header("Accuracy", "Seeds", "Saved model", "Clustering", "BP, all", "BP, sensitive")
    for name, (table, options, seeds) in (
        RUNS | {"Simulated noise, 3 labels": (noise(), {}, 1)}
    ).items():
        found = [train_sensor(table, seed=n, report=False, **options).metrics for n in range(seeds)]
        scores = [[each["accuracy"], *(m["accuracy"] for m in each["methods"])] for each in found]
        print_row([name, seeds, *(f"{score:.1%}" for score in np.mean(scores, axis=0))])
    refused, accepted = gases_left_out(DATA)
    print_header(
        "Each IDLH gas left out in turn", "Its samples not accepted", "Known ones accepted"
    )
    print_row(["Pooled", f"{refused:.1%}", f"{accepted:.1%}"])


if __name__ == "__main__":
    main()
