import numpy as np
import pytest

import ordomics
from ordomics.biclusters.exact import forecast
from ordomics.biclusters.exact.anchors import PairScan
from ordomics.biclusters.exact.miner import Miner
from ordomics.biclusters.settings import Steps

NOISE = np.random.default_rng(0).normal(size=(2000, 40))


@pytest.fixture(autouse=True)
def no_advice(monkeypatch):
    monkeypatch.setattr("ordomics.biclusters.exact.run.advise", lambda *_: "")


def interrupt(monkeypatch, method, **options):
    def stop(*given, **named):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Miner, method, stop)
        with pytest.raises(KeyboardInterrupt):
            ordomics.deep(NOISE, **options)


def test_a_run_that_stopped_before_its_forecast_is_still_refused(tmp_path, monkeypatch):
    options = {"min_cols": 5, "max_results": 10, "out": tmp_path}
    interrupt(monkeypatch, "plan_with_scan", **options)
    with pytest.raises(ordomics.LimitError, match="not started"):
        ordomics.deep(NOISE, resume=True, **options)


def test_a_run_that_passed_its_forecast_is_not_refused_later(tmp_path, monkeypatch):
    expected = list(ordomics.deep(NOISE, min_cols=16))
    interrupt(monkeypatch, "run", min_cols=16, out=tmp_path)
    monkeypatch.setattr(forecast, "_limits_passed", lambda *_: "the free disk space")
    assert list(ordomics.deep(NOISE, min_cols=16, out=tmp_path, resume=True)) == expected


@pytest.mark.parametrize("min_cols", [17, 30])
def test_an_estimate_includes_the_scan(min_cols):
    scan = PairScan(Miner(NOISE, Steps()).subset).cost()
    found = ordomics.estimate(NOISE, min_cols=min_cols, threads=1)
    assert found.seconds >= scan.work * forecast._SECONDS_PER_WORK


def test_a_scan_that_leaves_no_gene_is_an_exact_count(monkeypatch):
    monkeypatch.setattr(forecast, "_COUNTING_WORK_PER_THREAD", 0)
    assert str(ordomics.estimate(NOISE, min_cols=30)).startswith("biclusters: 0;")
