import pytest

from ordomics.opsm.search import anchors, group_search, miner, order_search, spool
from ordomics.opsm.search.units import Cost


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
            monkeypatch.setattr(module, "MOST_RESULTS", results)
        monkeypatch.setattr(group_search, "_BOUNDS_BUDGET", budget)
        monkeypatch.setattr(spool, "_BATCH_NAMES", 2000)

    return cut
