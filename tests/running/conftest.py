from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import ordomics


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    """A search of a few seconds, its command, and a check against its undisturbed result."""
    path = tmp_path_factory.mktemp("job") / "simulated.csv"
    values = np.random.default_rng(0).normal(size=(700, 42))
    pd.DataFrame(values).add_prefix("c").add_prefix("g", axis=0).to_csv(path)
    expected = ordomics.mine(path, min_rows=13, min_cols=5)
    table = pq.read_table(expected.folder / "biclusters.parquet")

    def check(folder):
        assert ordomics.load_result(folder).counts == expected.counts
        assert pq.read_table(folder / "biclusters.parquet").equals(table)
        assert (folder / "biclusters.tsv").read_bytes() == expected_sheet

    expected_sheet = (expected.folder / "biclusters.tsv").read_bytes()
    command = ["mine", path, "--min-rows", 13, "--min-cols", 5, "--no-report"]
    return SimpleNamespace(path=path, command=command, check=check)
