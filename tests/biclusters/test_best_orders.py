from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import ordomics
from benchmarks.reference import matrix_path
from benchmarks.simulated import plant
from ordomics.biclusters.exact import best_orders, order_search
from ordomics.biclusters.exact.beam import Beam
from ordomics.biclusters.null.noise import noises_like
from ordomics.engine.units import Cost
from tests import naive
from tests.biclusters.searching import best
from tests.cli.running import run
from tests.matrices import awkward, positions, step_options


def most_rows(biclusters):
    """By length, the numbers of rows, highest first."""
    sizes = defaultdict(list)
    for order, rows, _ in biclusters:
        sizes[len(order)].append(len(rows))
    return {length: sorted(each, reverse=True) for length, each in sizes.items()}


def listed(result):
    return [positions(each, "columns", "rows", "mirrored") for each in result]


@pytest.fixture(params=["guesses", order_search.AllRowsSearch, order_search.PairwiseSearch])
def each_route(request, monkeypatch):
    """Without guesses, each exact search has to find the answer, and not only confirm it."""
    if request.param == "guesses":
        return

    def choose(subset, goal, *_):
        search = order_search.PairwiseSearch if subset.has_required_gene else request.param
        return search(subset, goal), Cost()

    monkeypatch.setattr(best_orders, "choose_search", choose)
    for move in ("explore", "grow", "shrink"):
        monkeypatch.setattr(Beam, move, lambda *_: None)


@pytest.mark.parametrize("seed", range(24))
def test_equals_brute_force(seed, each_route, tiny_units):
    random = np.random.default_rng(seed)
    values, top = (
        awkward(random, random.integers(2, 25), random.integers(2, 8)),
        [1, 3, 40][seed % 3],
    )
    options = step_options(random) | {"min_cols": 2 + seed % 5 // 3}
    options["max_cols"] = 4 if seed % 7 == 0 else None
    gene = int(random.integers(len(values))) if seed % 4 == 3 else None
    if seed % 2:
        tiny_units()
    every = naive.mine(values, min_rows=2, kind="all", **options)
    every = [each for each in every if gene is None or gene in each[1]]
    found, lengths = best(values, top=top, gene=gene, **options)
    expected = most_rows(every)
    assert most_rows(found) == {length: sizes[:top] for length, sizes in expected.items()}
    assert len(set(found)) == len(found)
    assert set(found) <= set(every)
    bounds = {length: (True, sizes[0]) for length, sizes in expected.items()}
    assert {n.n_cols: (n.proven, n.upper_bound) for n in lengths if n.n_cols in bounds} == bounds
    if seed < 4:
        result = ordomics.mine(values, top=top, gene=gene, **options)
        assert listed(result) == found
        assert {(len(e.columns), (e.proven, e.upper_bound)) for e in result} == set(bounds.items())


NOISE = np.random.default_rng(0).normal(size=(400, 14))


@pytest.fixture(scope="module")
def truth():
    counts = ordomics.mine(NOISE, min_rows=2, min_cols=2, kind="all", count=True).counts
    sizes = defaultdict(list)
    for (n_rows, n_cols), count in sorted(counts.items(), reverse=True):
        sizes[n_cols] += [n_rows] * min(count, 5)
    return sizes


@pytest.mark.parametrize("effort", [1e-9, 1e-6, 1e-5])
def test_a_small_budget_claims_only_what_is_true(effort, truth, tiny_units):
    tiny_units(budget=20_000, results=1000)
    result = ordomics.mine(NOISE, top=5, effort=effort, threads=1)
    found, frontier = most_rows(listed(result)), result.frontier().set_index("n_cols")
    assert not frontier["proven"].all()
    for length, sizes in truth.items():
        known = frontier.loc[length]
        assert known["n_rows"] <= sizes[0] <= known["upper_bound"]
        assert not known["proven"] or found[length] == sizes[:5]
    for each in result:
        assert each.proven == frontier.loc[len(each.columns), "proven"]
    assert "Not proven for" in " ".join(result.run["summary"])
    assert "not proven optimal" in result.run["methods"]
    assert list(ordomics.mine(NOISE, top=5, effort=effort, threads=3)) == list(result)


def test_a_search_that_is_cut_short_is_the_same_on_any_threads(truth, tiny_units, monkeypatch):
    tiny_units(budget=5000, results=1000)
    choose = best_orders.choose_search
    monkeypatch.setattr(best_orders, "choose_search", lambda *given: (choose(*given)[0], Cost()))
    one, three = (ordomics.mine(NOISE, top=5, effort=1e-5, threads=count) for count in (1, 3))
    assert list(one) == list(three)
    frontier = one.frontier().set_index("n_cols")
    assert not frontier["proven"].all()
    assert all(sizes[0] <= frontier["upper_bound"][length] for length, sizes in truth.items())


def test_a_planted_block_stands_above_noise(tmp_path):
    random = np.random.default_rng(1)
    values = random.normal(size=(300, 12))
    plant(random, values, [(20, 9)])
    pd.DataFrame(values).add_prefix("c").add_prefix("g", axis=0).to_csv(tmp_path / "m.csv")
    done = run("mine", tmp_path / "m.csv", "--top", 2, "-o", tmp_path / "out")
    assert "Each length is proven" in done.stdout
    result = ordomics.load_result(tmp_path / "out")
    [at_nine] = result.frontier().query("n_cols == 9").itertuples()
    assert at_nine.n_rows >= 20 > 5 > at_nine.noise_rows
    assert result.to_frame()["proven"].dtype == bool
    assert pd.read_csv(tmp_path / "out" / "biclusters.tsv", sep="\t")["proven"].all()
    _, own, rings = result.figures()["frontier"].data
    assert own.y[7] == at_nine.n_rows
    firsts = result.to_frame().sort_values(["n_rows", "log10_p"], ascending=[False, True])
    log10_p = firsts.groupby("n_cols")["log10_p"].first()
    assert result.frontier()["log10_p"].tolist()[: len(log10_p)] == pytest.approx(log10_p.tolist())
    assert 9 in rings.x
    assert list(rings.x) == list(log10_p.index[log10_p <= np.log10(0.05)])


def test_noise_keeps_each_rows_values_holes_and_copies():
    values = awkward(np.random.default_rng(2), 60, 9)
    values[5] = values[6] = np.arange(9)
    values[7, 3] = np.nan
    for noise in noises_like(values):
        assert np.array_equal(np.sort(noise), np.sort(values), equal_nan=True)
        assert np.array_equal(np.isnan(noise), np.isnan(values))
        assert np.array_equal(noise[5], noise[6])
        assert (noise != values).mean() > 0.3


def test_noise_is_as_strong_as_the_p_value_takes_it_to_be(shared_data):
    """The weaker kind of noise has 32 genes in 8 conditions, and the p-value expects 46."""
    result = ordomics.mine(matrix_path(shared_data, "gal"), top=1)
    at_eight = result.frontier().set_index("n_cols").loc[8]
    assert (at_eight["n_rows"], at_eight["log10_p"]) == (57, 0)
    assert at_eight["noise_rows"] > 40
    assert "At no length" in result.record.summary[0]
    assert "No mark is significant" in result.figures()["frontier"].layout.legend.title.text


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_rows": 3},
        {"top": 0},
        {"top": 10**6},
        {"top": 2, "min_rows": 3},
        {"top": 2, "count": True},
        {"top": 2, "kind": "maximal"},
        {"top": 2, "effort": 0},
        {"min_rows": 2, "min_cols": 2, "effort": 2},
    ],
)
def test_options_at_odds_are_refused(options):
    with pytest.raises(ordomics.OptionError, match=r"`(top|effort)`"):
        ordomics.mine(NOISE, **options)


@pytest.mark.slow
def test_hedenfalk_has_its_known_maxima(shared_data):
    result = ordomics.mine(matrix_path(shared_data, "hedenfalk"), top=1, normalize="none")
    frontier = result.frontier().set_index("n_cols")
    assert frontier["proven"].all()
    assert frontier["n_rows"][[4, 6, 8, 10, 12]].tolist() == [772, 127, 18, 6, 3]


def test_a_tall_matrix_is_proven_without_a_scan_of_its_pairs(monkeypatch):
    monkeypatch.delattr(best_orders.PairScan, "statistics")
    result = ordomics.mine(np.random.default_rng(3).normal(size=(30_000, 5)), top=1)
    assert [each.proven for each in result] == [True] * 4
