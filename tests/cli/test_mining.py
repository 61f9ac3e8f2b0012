import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ordomics
from ordomics.cli.mining import summary
from tests.cli.running import run
from tests.conftest import ROOT


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 7)).round(1))
    frame.add_prefix("c").add_prefix("g", axis=0).to_csv("table.csv")


MINE = ["mine", "table.csv", "--min-rows", 3, "--min-cols", 4, "-o", "out"]
DEEP = ["deep", "table.csv", "-o", "out"]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--kind", "maximal", "--mirror"], {"kind": "maximal", "mirror": True}),
        (["--max-cols", 4, "--min-gap", 0.1], {"max_cols": 4, "min_gap": 0.1}),
        (["--ties", "break", "--missing", "zero"], {"ties": "break", "missing": "zero"}),
        (["--ignore-column", "c1", "--ignore-column", "*2"], {"ignore_columns": ["c1", "c2"]}),
        (["--samples-in-rows", "--max-cols", 4], {"samples_in_rows": True, "max_cols": 4}),
    ],
)
def test_mine_does_what_python_does(flags, options):
    done = run(*MINE, *flags, "--no-report")
    expected = list(ordomics.mine("table.csv", min_rows=3, min_cols=4, **options))
    assert done.exit_code == 0
    assert list(ordomics.load_result("out")) == expected
    assert f"Found {len(expected):,} bicluster" in done.stdout
    assert "report.html" not in ordomics.load_result("out").run["files"]


def test_deep_does_what_python_does():
    done = run(*DEEP, "--rows", 3, "--top", 5, "--quiet")
    assert (done.exit_code, done.output) == (0, "")
    assert list(ordomics.load_result("out")) == list(ordomics.deep("table.csv", rows=3, top=5))


def test_discover_does_what_python_does():
    values = np.random.default_rng(0).normal(size=(100, 12))
    values[:20, :8] = np.sort(values[:20, :8])
    pd.DataFrame(values).add_prefix("c").add_prefix("g", axis=0).to_csv("table.csv")
    done = run("discover", "table.csv", "-o", "out", "--no-mirror", "--gene", "g3", "--seed", 1)
    assert "Found 1 bicluster of 20 genes and 8 conditions" in done.stdout
    expected = ordomics.discover("table.csv", mirror=False, gene="g3", seed=1)
    assert list(ordomics.load_result("out")) == list(expected)


def test_demo_tells_a_true_story_and_says_where_its_report_is(tmp_path):
    done = run("demo", "-o", "demo")
    assert done.exit_code == 0
    assert (tmp_path / done.stdout.rpartition("Report: ")[2].strip()).stat().st_size > 0
    found = ordomics.load_result("demo")
    genes = found.genes().query("direction == 'rising'").groupby("bicluster")["gene"].agg(set)
    traits = pd.read_csv("demo/traits.tsv", sep="\t").query("trait == 'subtype' and effect > 0.9")
    for subtype, markers in [
        ("T-cell", "CD3G, CD2, ZAP70"),
        ("B-cell", "CD79B, CD24, POU2AF1"),
        ("AML", "SPI1, MNDA, FCER1G"),
    ]:
        assert markers in done.stdout
        high = traits.loc[traits["level"] == subtype, "bicluster"]
        assert any(set(markers.split(", ")) <= genes[number] for number in high)
    page = (tmp_path / "demo" / "report.html").read_text(encoding="utf-8")
    assert "Look for the T-cell genes" in page
    others = [path.parent.name for path in (tmp_path / "demo").glob("*/report.html")]
    assert len(others) == 6
    assert all(f'<a href="./{name}/report.html">' in page for name in others)
    for name in others:
        assert (
            b'<a href="./../report.html">'
            in (tmp_path / "demo" / name / "report.html").read_bytes()
        )


@pytest.mark.parametrize(
    "arguments",
    [
        [*MINE, "--min-gap", -1],
        [*MINE, "--min-gap", "nan"],
        [*MINE, "--min-gap", 1, "--ties", "break"],
        [*MINE, "--max-cols", 3],
        [*MINE, "--min-cols", 1],
        [*MINE, "--min-rows", 0],
        [*MINE, "--threads", 0],
        [*MINE, "--kind", "open"],
        [*DEEP, "--top", 5, "--min-cols", 3],
        [*DEEP, "--rows", 1],
        [*DEEP, "--rows", 17],
    ],
)
def test_wrong_usage_is_status_2(arguments, tmp_path):
    done = run(*arguments)
    assert done.exit_code == 2
    assert arguments[-2] in done.stderr
    assert not (tmp_path / "out").exists()


def test_bad_input_is_status_1_with_one_message(tmp_path):
    (tmp_path / "table.csv").write_text("gene,a,b\ng1,1,2\ng2,3,oops\ng3,4,5\n")
    done = run(*MINE)
    assert done.exit_code == 1
    [message] = done.stderr.splitlines()
    assert all(part in message for part in ("table.csv", "line 3", "oops"))
    with pytest.raises(ordomics.InputError, match="oops"):
        run(*MINE, "--debug")


def test_a_limit_is_status_1_and_keeps_the_earlier_result():
    assert run(*DEEP).exit_code == 0
    done = run(*MINE, "--max-results", 2, "--force")
    assert done.exit_code == 1
    assert "--count" in done.stderr
    assert ordomics.load_result("out").run["command"] == "deep"


def test_help_imports_no_heavy_library():
    code = "import sys, ordomics.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pandas", "pyarrow"}.intersection(modules)


def test_the_exact_search_starts_without_scipys_functions():
    code = "import sys, ordomics.biclusters.exact.run; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy.special", "scipy.ndimage", "scipy.stats", "pandas"}.intersection(modules)


def test_clustering_and_calibration_start_without_scikit_learn():
    code = "import sys; from ordomics import calibrate_sensor, cluster; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "scipy.stats", "pandas"}.intersection(modules)


def test_the_summary_gives_all_genes_then_the_exact_core_and_any_advice():
    result = ordomics.load_result(ROOT / "tests" / "stored" / "format1" / "discover")
    found, core = summary(result)[-2:]
    assert found.startswith("Found 1 bicluster of 12 genes and 12 conditions.")
    assert core.endswith("exact core, of 11 genes and 12 conditions.")
    result.record.n_biclusters, result.record.advice = 0, ["Add samples."]
    nothing, advice = summary(result)[-2:]
    assert nothing.startswith("Found no significant bicluster.")
    assert advice == "Add samples."
