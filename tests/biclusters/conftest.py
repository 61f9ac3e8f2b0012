from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import ordomics
from ordomics.biclusters.exact import anchors, group_search, miner, order_search
from ordomics.engine.units import Cost


@pytest.fixture(params=[order_search.AllRowsSearch, order_search.PairwiseSearch])
def each_search(request, monkeypatch):
    monkeypatch.setattr(miner, "choose_search", lambda *given: (request.param(*given), Cost()))


@pytest.fixture
def tiny_units(monkeypatch):
    """Cuts even a small search into many units and parts."""

    def cut(budget=300, results=7):
        for module in (anchors, group_search, order_search):
            monkeypatch.setattr(module, "BUDGET", budget)
        for module in (group_search, order_search):
            monkeypatch.setattr(module, "MAX_UNIT_RESULTS", results)
        monkeypatch.setattr(group_search, "_BOUNDS_BUDGET", budget)
        monkeypatch.setattr(miner, "_BATCH_NAMES", 2000)

    return cut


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
    seconds = sum(expected.run["seconds"][stage] for stage in ("read", "search", "write"))
    return SimpleNamespace(
        path=path, result=expected, command=command, check=check, seconds=seconds
    )
