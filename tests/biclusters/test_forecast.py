import itertools
import re
from types import SimpleNamespace

import numpy as np
import pytest

import ordomics
from benchmarks.reference import matrix_path
from ordomics.biclusters.exact import forecast, order_search
from ordomics.biclusters.exact.advice import advise
from ordomics.biclusters.exact.anchors import PairScan
from ordomics.biclusters.exact.miner import Miner, Tally
from ordomics.biclusters.settings import Groups, Steps, Thresholds
from ordomics.engine import executor
from ordomics.engine.deadline import check_time, time_limit
from ordomics.engine.executor import Executor
from tests.cli.running import run


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize(
    ("shape", "query"),
    [
        ((200, 14), Thresholds(3, 4)),
        ((200, 14), Thresholds(2, 2, kind="all")),
        ((1500, 40), Thresholds(2, 15)),
        ((300, 20), Groups(3, min_cols=6)),
    ],
)
@pytest.mark.many_cases
def test_a_sample_comes_within_a_factor_of_three(shape, query):
    values = noise(*shape)
    sampled = Miner(values, Steps()).plan(query, stored=False).cost.results
    counted = ordomics.estimate(values, **vars(query))
    assert counted.is_counted
    assert counted.results / 3 < sampled < counted.results * 3


def test_estimate_stores_nothing_and_tells_the_disk(job, tmp_path):
    done = run(*job.command, "--estimate", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    size = sum(part.stat().st_size for part in (job.result.folder / "biclusters.parquet").iterdir())
    megabytes = int(re.search(r"disk: about (\d+) MB", done.stdout)[1])
    assert size / 3 < megabytes * 1e6 < size * 3


def follow_the_advice(data, message):
    options = re.findall(r"`min_rows=(\d+)` `min_cols=(\d+)` \(biclusters: ([\d,]+)\)", message)
    assert options
    for rows, cols, size in options:
        result = ordomics.mine(data, min_rows=int(rows), min_cols=int(cols), count=True)
        assert len(result) == int(size.replace(",", "")) > 0


@pytest.mark.parametrize(
    ("n_cols", "scale"), [(60, 10**5), pytest.param(200, 1, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(("count", "limit"), [(False, "`max_results`"), (True, "`max_hours`")])
def test_a_hopeless_search_is_refused_with_thresholds_that_finish(
    count, limit, n_cols, scale, tmp_path, monkeypatch
):
    """A small search is hopeless too, with less room or on a slower machine."""
    values, limits = noise(12, n_cols), {"max_hours": 0.025, "max_results": 10**7 // scale}
    slowness = scale if count else 1
    with monkeypatch.context() as patch:
        patch.setattr(forecast, "_SECONDS_PER_WORK", forecast._SECONDS_PER_WORK * slowness)
        with pytest.raises(ordomics.LimitError, match=f"{limit}.*not started") as caught:
            ordomics.mine(
                values,
                min_rows=2,
                min_cols=5,
                count=count,
                threads=1,
                out=tmp_path / "out",
                **limits,
            )
    assert not (tmp_path / "out").exists()
    follow_the_advice(values, str(caught.value))


@pytest.mark.parametrize("query", [Thresholds(2, 4), Groups(3, min_cols=4)])
def test_the_advice_depends_on_neither_threads_nor_the_clock(query, monkeypatch):
    miner = Miner(noise(150, 24), Steps())
    advice = advise(miner, query, 1000, threads=1)
    assert advice.startswith("These finish")
    hours = itertools.count(step=3600)
    monkeypatch.setattr(executor, "time", SimpleNamespace(monotonic=lambda: next(hours)))
    assert advise(miner, query, 1000, threads=3) == advice


def test_the_shortest_orders_are_the_last_resort(monkeypatch):
    monkeypatch.setattr("ordomics.biclusters.exact.advice._TRIAL_WORK", 1)
    values = noise(60, 12)
    with pytest.raises(ordomics.LimitError) as caught:
        ordomics.mine(values, min_rows=2, min_cols=3, max_results=100)
    follow_the_advice(values, str(caught.value))


@pytest.mark.parametrize(
    "options",
    [{"min_rows": 2}, {"min_rows": 2, "min_cols": 3, "top": 5}, {"min_cols": 3, "kind": "all"}],
)
def test_an_estimate_is_of_mine_or_of_deep(options):
    with pytest.raises(ordomics.OptionError, match="to forecast mine"):
        ordomics.estimate(noise(5, 4), **options)


def test_a_search_that_outgrows_its_forecast_stops_at_the_limits(job, tmp_path, monkeypatch):
    monkeypatch.setattr(forecast, "_limits_passed", lambda *_: "")
    with pytest.raises(ordomics.LimitError, match=r"1,000.*`max_results`"):
        ordomics.mine(noise(50, 12), min_rows=2, min_cols=3, max_results=1000)
    done = run(*job.command, "-o", tmp_path, "--max-hours", 1e-5)
    assert (done.exit_code, "--max-hours" in done.stderr) == (1, True)
    assert run(*job.command, "-o", tmp_path, "--resume").exit_code == 0
    job.check(tmp_path)


@pytest.mark.slow
def test_gasch_is_refused(shared_data):
    matrix = ordomics.read_matrix(matrix_path(shared_data, "gasch"))
    with pytest.raises(ordomics.LimitError, match="not started") as caught:
        ordomics.mine(matrix, min_rows=2, min_cols=5)
    follow_the_advice(matrix, str(caught.value))


@pytest.mark.parametrize(("n_rows", "n_cols"), [(3, 1500), (300, 500)])
@pytest.mark.many_cases
def test_one_very_long_order_takes_little_work(n_rows, n_cols, monkeypatch):
    probe, retraced = order_search.probe_children, []
    monkeypatch.setattr(
        order_search, "probe_children", lambda *given: retraced.append(probe(*given)) or 0
    )
    order = np.random.default_rng(0).permutation(n_cols)
    miner = Miner(np.outer(np.arange(1.0, n_rows + 1), order), Steps())
    executor, tally = Executor(1), Tally()
    miner.run(miner.plan(Thresholds(2, 2 * n_cols // 3), stored=False), executor, tally.take)
    assert tally.counts == {(n_rows, n_cols): 1}
    assert sum(retraced) + executor.work_done < 4e8


def test_the_time_limit_holds_while_planning_and_advising():
    miner, query = Miner(noise(150, 24), Steps()), Thresholds(2, 4)
    with time_limit(-1):
        with pytest.raises(ordomics.LimitError, match="time limit"):
            miner.plan(query, stored=True)
        assert advise(miner, query, 1000, threads=1).startswith("`top=10` alone")


def test_writing_stops_at_the_time_limit_and_gets_further_each_time(tiny_units, tmp_path):
    tiny_units(budget=10**8, results=10**5)
    values, size, n_stops = noise(30, 8), {"min_rows": 2, "min_cols": 3, "report": False}, 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ordomics.biclusters.exact.writer.check_time", late)
        while not (tmp_path / "run.json").exists():
            try:
                ordomics.mine(values, **size, out=tmp_path, resume=True, threads=1)
            except ordomics.LimitError:
                n_stops += 1
    assert n_stops > 1
    assert list(ordomics.load_result(tmp_path)) == list(ordomics.mine(values, **size))


def late():
    with time_limit(-1):
        check_time()


def test_a_refused_count_is_not_told_to_count():
    with pytest.raises(ordomics.LimitError, match="not started") as caught:
        ordomics.mine(
            noise(100, 40), min_rows=1, min_cols=2, kind="all", count=True, max_hours=0.01
        )
    assert "`count" not in str(caught.value)


def test_the_advice_screens_no_pair_again(monkeypatch):
    scans, statistics = [], PairScan.statistics
    monkeypatch.setattr(
        PairScan, "statistics", lambda *given: scans.append(1) or statistics(*given)
    )
    with pytest.raises(ordomics.LimitError, match="These finish"):
        ordomics.deep(noise(300, 30), min_cols=5, max_results=100)
    assert len(scans) == 1


@pytest.mark.slow
def test_groups_that_are_too_many_at_any_length_get_smaller_ones():
    values = noise(300, 20)
    with pytest.raises(ordomics.LimitError) as caught:
        ordomics.deep(values, rows=8, min_cols=3, max_results=1000)
    rows, cols = re.search(r"`rows=(\d+)` `min_cols=(\d+)`", str(caught.value)).groups()
    assert len(ordomics.deep(values, rows=int(rows), min_cols=int(cols), max_results=1000)) > 0


def test_the_advised_top_keeps_within_the_limit():
    values = noise(300, 20)
    with pytest.raises(ordomics.LimitError) as caught:
        ordomics.mine(values, min_rows=2, min_cols=3, max_results=50)
    top = int(re.search(r"`top=(\d+)`", str(caught.value))[1])
    assert len(ordomics.mine(values, top=top, max_results=50)) > 0
    with pytest.raises(ordomics.LimitError, match="lower `top`"):
        ordomics.mine(values, top=10, max_results=50)
