import gc
import hashlib
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ordomics
from ordomics.biclusters import store
from ordomics.biclusters.exact import miner, writer

COLUMNS = ["id", "n_rows", "n_cols", "columns", "rows", "mirrored", "log10_p"]


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(40, 8))
    values[:15] += np.outer(random.choice([-3, 3], 15), np.arange(8))
    names = ["=1+1", "007", "NA", "10µM", *(f"g{n}" for n in range(36))]
    path = tmp_path / "table.tsv"
    pd.DataFrame(values, names, [*"abcdefg", "gene"]).to_csv(path, sep="\t")
    return path


@pytest.fixture
def result(table, tmp_path, monkeypatch):
    monkeypatch.setattr(miner, "_BATCH_NAMES", 1000)
    monkeypatch.setattr(writer, "MAX_LEADING", 50)
    return ordomics.mine(table, min_rows=4, min_cols=4, mirror=True, out=tmp_path / "out")


def test_pandas_reads_the_parts_as_one_table(result):
    assert len(list((result.folder / "biclusters.parquet").iterdir())) > 2
    frame = pd.read_parquet(result.folder / "biclusters.parquet")
    pd.testing.assert_frame_equal(frame, result.to_frame())
    assert list(frame.columns[:7]) == COLUMNS
    assert frame["id"].tolist() == list(range(1, len(result) + 1))
    assert frame["rows"].map(len).tolist() == frame["n_rows"].tolist()
    assert {"=1+1", "007", "NA", "10µM"} <= set(frame["rows"].explode())


def test_the_spreadsheet_holds_the_best_in_order(result):
    sheet = pd.read_csv(result.folder / "biclusters.tsv", sep="\t", dtype={"log10_p": str})
    best = result.best(50)
    assert sheet["id"].tolist() == [each.id for each in best]
    assert list(map(float, sheet["log10_p"])) == sorted(each.log10_p for each in result)[:50]
    assert sheet["rows"][0] == "'" + ", ".join(best[0].rows)
    assert result.get(best[3].id) == best[3]


def test_run_json_records_the_run(result, table):
    run = json.loads((result.folder / "run.json").read_text())
    assert run == result.run
    assert (run["command"], run["complete"], run["n_biclusters"]) == ("mine", True, len(result))
    assert run["inputs"][0]["sha256"] == hashlib.sha256(table.read_bytes()).hexdigest()
    assert run["options"].items() >= {"min_rows": 4, "mirror": True}.items()
    assert run["seconds"]["search"] > 0


def test_a_saved_copy_stands_on_its_own(result, table, tmp_path):
    values = ordomics.read_matrix(table).to_frame()
    table.unlink()
    copy = ordomics.load_result(result.save(tmp_path / "copy"))
    assert list(copy) == list(result)
    assert copy.counts == result.counts
    pd.testing.assert_frame_equal(copy.matrix.to_frame(), values)
    assert (copy.folder / "report.html").exists()
    assert copy.plot() == result.plot()
    assert copy.plot().layout.xaxis2.ticktext == result.best(1)[0].columns
    assert sum(sum(line.y) for line in copy.plot_counts().data) == len(result)
    assert "<table" in copy._repr_html_()


def test_the_heat_map_draws_the_best_bicluster_over_all_samples(result):
    [best], figure = result.best(1), result.plot_heat_map()
    assert [trace.meta for trace in figure.data if trace.meta] == [best.rising, best.falling]
    eigengene = result.eigengenes()[f"B{best.id}"]
    assert list(figure.layout.xaxis.ticktext) == list(eigengene.sort_values().index)


def test_a_result_can_be_saved_over_itself(result):
    expected = list(result)
    assert list(ordomics.load_result(result.save(result.folder, force=True))) == expected


def test_a_result_does_not_read_the_run_that_replaced_it(result, table, tmp_path):
    ordomics.deep(table, out=result.folder, force=True)
    for use in (result.to_frame, result.best, lambda: result.save(tmp_path / "copy")):
        with pytest.raises(ordomics.InputError, match="replaced"):
            use()


@pytest.mark.parametrize("name", ["counts.tsv", "matrix.parquet"])
def test_a_missing_file_is_noticed(result, name):
    (result.folder / name).unlink()
    with pytest.raises(ordomics.InputError, match="missing"):
        ordomics.load_result(result.folder)


def test_options_from_numpy_and_pandas_are_recorded(table):
    options = {"ignore_columns": pd.Index(["g1"]), "samples_in_rows": np.False_}
    run = ordomics.deep(table, top=np.int64(5000), **options).run
    assert json.loads(json.dumps(run["options"])).items() >= {"ignore_columns": ["g1"]}.items()
    assert run["methods"].startswith(f"The {run['n_biclusters']} groups")


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (2, 2), (30, 3)])
@pytest.mark.parametrize("value", [0, 7.5, np.inf])
def test_a_matrix_without_a_step_has_no_bicluster(shape, value):
    values = np.full(shape, value)
    assert len(ordomics.mine(values, min_rows=1, min_cols=2, mirror=True)) == 0
    assert len(ordomics.deep(values)) == len(ordomics.discover(values)) == 0


def test_a_missing_part_is_noticed(result):
    (result.folder / "biclusters.parquet" / "part-000001.parquet").unlink()
    with pytest.raises(ordomics.InputError, match="missing"):
        ordomics.load_result(result.folder)


def test_a_temporary_result_lasts_as_long_as_its_object(table):
    result = ordomics.deep(table)
    gc.collect()
    folder = result.folder
    assert len(result.to_frame()["group"]) == 100
    del result
    gc.collect()
    assert not folder.exists()


def test_a_count_stores_no_biclusters(table, tmp_path):
    ordomics.mine(table, min_rows=4, min_cols=4, count=True, max_results=1, out=tmp_path / "out")
    result = ordomics.load_result(tmp_path / "out")
    assert result.to_frame()["count"].sum() == len(result) > 1
    assert not list(result.folder.glob("biclusters.*"))
    with pytest.raises(ordomics.InputError, match="only counted"):
        result.best()


def test_an_empty_result_has_the_usual_columns(table, tmp_path):
    result = ordomics.mine(table, min_rows=41, min_cols=2, out=tmp_path / "out")
    assert list(pd.read_parquet(tmp_path / "out" / "biclusters.parquet").columns[:7]) == COLUMNS
    assert (len(result), result.best(), list(result)) == (0, [], [])


def test_max_results_is_a_limit_and_no_cut(table, tmp_path):
    size = len(ordomics.mine(table, min_rows=4, min_cols=4))
    assert len(ordomics.mine(table, min_rows=4, min_cols=4, max_results=size)) == size
    with pytest.raises(ordomics.LimitError, match="`max_results`"):
        ordomics.mine(table, min_rows=4, min_cols=4, max_results=size - 1, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(ordomics.LimitError, match="`max_results`"):
        ordomics.deep(table, top=100, max_results=99)


def test_a_list_too_long_for_a_cell_says_that_it_is_cut(tmp_path):
    values = np.tile([1.0, 2.0], (9000, 1))
    result = ordomics.mine(values, min_rows=2, min_cols=2, out=tmp_path, report=False)
    [cell] = pd.read_csv(tmp_path / "biclusters.tsv", sep="\t")["rows"]
    assert len(cell) < 32_767
    assert cell.endswith("biclusters.parquet has all 9000)")
    assert len(result.get(1).rows) == 9000


def test_a_complete_table_is_written_with_its_further_columns(tmp_path):
    table = pa.table(
        {
            "id": [1, 2],
            "n_rows": [2, 1],
            "n_cols": [2, 2],
            "columns": [["a", "b"], ["b", "c"]],
            "rows": [["g1", "g2"], ["=g3"]],
            "mirrored": [["g2"], []],
            "levels": [[0, 1], [0, 0]],
            "log10_p": [-2.0, -5.0],
            "log10_p_uniform": [-3.0, -6.0],
            "stability": [0.5, 1.0],
        }
    )
    assert store.write_table(tmp_path, table) == [
        ordomics.Bicluster(
            1, ("a", "b"), ("g1", "g2"), ("g2",), -2.0, stability=0.5, levels=(0, 1)
        ),
        ordomics.Bicluster(2, ("b", "c"), ("=g3",), (), -5.0, stability=1.0, levels=(0, 0)),
    ]
    assert pd.read_parquet(tmp_path / "biclusters.parquet").to_json() == table.to_pandas().to_json()
    assert (tmp_path / "biclusters.tsv").read_text().splitlines() == [
        "id\tn_rows\tn_cols\tlog10_p\tcolumns\trows\tmirrored\tlevels\tstability",
        "1\t2\t2\t-2.0\ta, b\tg1, g2\tg2\t0, 1\t0.5",
        "2\t1\t2\t-5.0\tb, c\t'=g3\t\t0, 0\t1.0",
    ]


def test_the_ids_of_discover_are_its_ranking(result):
    first = [1, 2, 3]
    assert [each.id for each in result.best(3)] != first
    (result.folder / "run.json").write_text(json.dumps(result.run | {"kind": "discovery"}))
    discovered = ordomics.load_result(result.folder)
    assert [each.id for each in discovered.best(3)] == first
    assert discovered.best(len(result) + 1) == list(discovered)
    assert discovered.best(0) == []


@pytest.mark.parametrize("count", [0, 1, 7, 60, 200, 500])
def test_the_best_are_those_of_a_full_sort_however_many_tie(count):
    random = np.random.default_rng(count)
    log10_p, ids = random.choice([-2.0, 0, 0, 0], 200), random.permutation(200)
    n_cols, n_rows = random.integers(2, 5, (2, 200), np.int32)
    ranked = sorted(range(200), key=lambda at: (log10_p[at], -n_cols[at], -n_rows[at], ids[at]))
    assert store.best_first(log10_p, n_cols, n_rows, ids, count).tolist() == ranked[:count]
