import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from ordomics.io.matrix import Matrix
from ordomics.report.mining import MAX_SHOWN, summary_html
from ordomics.results.bicluster import Bicluster
from tests.conftest import ROOT
from tests.report import examples
from tests.report.examples import AWKWARD_NAMES, awkward_names, labelled, noise, run_record, whole

SIZE_LIMIT = 15_000_000


def words(markup):
    markup = markup.split('<script id="data"')[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def words_in(path):
    return words(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("n_leading", "run", "sentence"),
    [
        (0, {}, "No biclusters from 4 genes and 3 conditions. None meets the settings"),
        (0, {"options": {"count": True}}, "None meets the settings"),
        (0, {"options": {"count": True}, "n_biclusters": 9}, "They were counted, not stored."),
        (0, {"command": "discover", "advice": ["Add <more>.", "Or not."]}, "Add <more>. Or not."),
        (1, {"command": "discover"}, "Its exact core is the part that you can check"),
        (1, {}, "1 bicluster from 4 genes and 3 conditions. This page shows it."),
        (2, {}, "This page shows them all."),
        (2, {"n_biclusters": 10**6}, "This page shows the best 2; biclusters.parquet"),
        (MAX_SHOWN + 1, {}, f"This page shows the best {MAX_SHOWN};"),
        (1, {"options": {"min_gap": 0.25}}, "rises at every step by more than 0.25,"),
        (1, {"options": {"ties": "break"}}, "equal values count as rising"),
        (1, {"options": {"missing": "zero"}}, "missing values count as zero"),
        (1, {"options": {"novel": ["a", "b"]}}, "novela, b"),
        (1, {"command": "deep", "options": {"top": 1}}, "shortest length may be incomplete"),
        (1, {"inputs": []}, "Data in memory"),
        (1, {"inputs": [{"path": "caf\udce9.tsv", "sha256": "0"}]}, "in caf?.tsv"),
    ],
)
def test_the_page_says_what_the_run_did(write_report, n_leading, run, sentence):
    matrix = noise(4, 3)
    assert sentence in words_in(write_report(matrix, [whole(matrix)] * n_leading, **run))


def test_the_page_records_the_run_but_not_the_folder(write_report):
    path = write_report(noise(4, 3), [], notes=["Two ids were renamed."])
    recorded = ["levels.tsv", "ab" * 32, "1.2.3", "How it was done.", "What p means.", "Two ids"]
    assert [text for text in recorded if text not in words_in(path)] == []
    assert b"/private/study" not in path.read_bytes()


@pytest.mark.parametrize(("n_rows", "n_cols"), [(10_000, 5), (100, 200), (3, 2000)])
@pytest.mark.many_cases
@pytest.mark.slow
def test_a_huge_result_stays_under_the_limit_and_says_so(write_report, n_rows, n_cols):
    rows = tuple(f"ENSG{row:011}|a long description with <µ>" for row in range(60_000))
    columns = tuple(f"sample {column}" for column in range(2000))
    matrix = Matrix(np.broadcast_to(np.pi, (60_000, 2000)), rows, columns)
    leading = [
        Bicluster(id, columns[-n_cols:], rows[id * 100 : id * 100 + n_rows], (), -1.0)
        for id in range(MAX_SHOWN)
    ]
    counts = {(height, length): 10**9 for height in range(2, 40) for length in range(2, 2001)}
    path = write_report(matrix, leading, counts)
    assert path.stat().st_size < SIZE_LIMIT
    n_shown = int(re.search(r"shows the best (\d+), to stay small", words_in(path))[1])
    assert n_shown == path.read_bytes().count(b'"log10p":') >= 10


@pytest.mark.parametrize("n_cols", [278, 2000])
@pytest.mark.many_cases
def test_a_hundred_large_biclusters_with_noise_all_fit(write_report, n_cols):
    rows = tuple(f"ENSG{row:011}" for row in range(20_000))
    columns = tuple(f"sample {column}" for column in range(n_cols))
    matrix = Matrix(np.broadcast_to(np.pi, (20_000, n_cols)), rows, columns)
    leading = [examples.with_noise(matrix, 1500, n_cols, 60, id) for id in range(1, 101)]
    path = write_report(matrix, leading, command="discover")
    assert path.stat().st_size < SIZE_LIMIT
    assert "This page shows them all." in words_in(path)


def test_a_bicluster_that_cannot_fit_is_left_out_rather_than_cut(write_report):
    matrix = replace(labelled([[1, 2], [3, 4]]), rows=("a" * SIZE_LIMIT, "b"))
    path = write_report(matrix, [whole(matrix)])
    assert path.stat().st_size < SIZE_LIMIT
    assert "shows none of them" in words_in(path)


def test_writing_imports_no_heavy_library(tmp_path):
    program = """
import sys
from ordomics.report.mining import write_mining_report
from tests.report.examples import every_role, made_up_scores, run_record
matrix, bicluster = every_role()
run = run_record(n_biclusters=1)
given = dict(leading=[bicluster], samples=made_up_scores(matrix, [bicluster]), counts={(2, 3): 1})
write_mining_report(sys.argv[1], matrix=matrix, record=run, **given)
print(sorted({"pandas", "plotly", "scipy"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", program, tmp_path / "report.html"]
    assert subprocess.check_output(command, cwd=ROOT, text=True).strip() == "[]"


def test_the_summary_is_short_and_escaped():
    _, bicluster = awkward_names()
    run = run_record(n_biclusters=1234, notes=["<i>note</i>"])
    summary = summary_html(leading=[bicluster] * 50, record=run)
    assert summary.count("<tr>") == 1 + 10
    assert not re.search(r"<(img|b>|i>|/script)", summary)
    assert "1,234 biclusters from ordomics mine; the best 10 shown." in words(summary)
    assert f"{', '.join(AWKWARD_NAMES[:6])} and 1 more" in words(summary)


def test_the_summary_is_about_all_genes_and_conditions():
    _, bicluster = examples.noisy()
    run = run_record(command="discover", n_biclusters=1, advice=["Try this."])
    summary = summary_html(leading=[bicluster], record=run)
    cells = re.findall(r"<td>(.*?)</td>", summary)
    assert cells[:7] == ["1", "203", "51", "24", "0.87", "-9.00", "3 \N{MULTIPLICATION SIGN} 8"]
    assert cells[7] == f"{', '.join(bicluster.genes[:6])} and 197 more"
    assert "Try this." in words(summary)


def test_the_summary_of_a_count():
    summary = summary_html(leading=[], record=run_record(n_biclusters=5, options={"count": True}))
    assert words(summary) == "5 biclusters from ordomics mine, counted but not stored."
