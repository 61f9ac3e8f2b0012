"""The enrichment report: its figures, its limits, and the page in headless Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from ordomics.errors import OptionError
from ordomics.report.enrichment import (
    dot_figure,
    overview_figure,
    summary_html,
    write_enrichment_report,
)
from ordomics.results.bicluster import Bicluster
from ordomics.results.finding import Finding
from ordomics.results.records import EnrichmentRecord
from tests.report.examples import AWKWARD_NAMES, noise, run_record
from tests.report.reading import as_seen, copied_link, saved_svg


def finding(bicluster, term, name, q, genes, direction="rising", **changes):
    counts = len(genes), 4, 6, 40
    made = Finding(
        bicluster, direction, term, name, "biological_process", *counts, 2.999, q / 10, q, genes
    )
    return replace(made, **changes)


MATRIX = replace(noise(40, 4), gene_annotations={"symbol": ("", "ACT1", "ACT10", *[""] * 37)})
BICLUSTERS = [
    Bicluster(7, ("c2", "c0"), ("g0", "g1", "g3", "g4", "g5"), ("g5",), -9.0),
    Bicluster(3, ("c1", "c0", "c3"), ("g2", "g6"), (), -8.0),
    Bicluster(9, ("c1", "c2"), ("g7", "g8"), (), -3.0),
]
FINDINGS = [
    finding(7, "GO:1", "translation", 1.01e-20, ("g0", "g1", "g3", "g4")),
    finding(7, "GO:2", "biosynthesis", 1e-10, ("g0", "g1", "g3", "g4"), folded_into="GO:1"),
    finding(7, "GO:3", "splicing", 0.01, ("g3",)),
    finding(7, "GO:4", "glycolysis", 0.001, ("g5",), "mirrored"),
    finding(3, "GO:2", "biosynthesis", 0.0001, ("g2", "g6")),
]


def record(findings, fdr=0.05, n_lists=4, summary=("The background is 40 genes.",)):
    return run_record(
        EnrichmentRecord,
        command="enrich",
        n_biclusters=0,
        n_terms=100,
        releases={},
        options={"fdr": fdr},
        n_findings=len(findings),
        n_lists=n_lists,
        summary=list(summary),
    )


@pytest.fixture
def write(tmp_path):
    def write_(findings, biclusters=(), matrix=None, **run):
        path = tmp_path / "report.html"
        write_enrichment_report(
            path,
            findings=findings,
            biclusters=biclusters,
            matrix=matrix,
            record=record(findings, **run),
        )
        return path

    return write_


@pytest.fixture
def show(visit, write):
    def show_(*arguments, **run):
        return visit(write(*arguments, **run))

    return show_


@pytest.fixture
def page(show):
    return show(FINDINGS, BICLUSTERS, MATRIX)


def test_the_dot_plot_draws_unfolded_terms_by_q_and_hits():
    figure = dot_figure(FINDINGS[:4])
    rising, mirrored, _ = figure.data
    assert (rising.x, mirrored.x) == ((19.995, 2), (3,))
    assert rising.marker.size == (19, 9.5)
    assert rising.marker.color != mirrored.marker.color
    assert figure.layout.yaxis.tickvals == rising.y + mirrored.y
    assert figure.layout.yaxis.ticktext == ("translation (BP)", "splicing (BP)", "glycolysis (BP)")
    assert figure.layout.yaxis2.ticktext[0] == "4/4, 2.99\N{MULTIPLICATION SIGN}"
    assert figure.layout.annotations[0].text == "<b>Bicluster 7, rising</b>: 2 of 3 terms"


def test_a_term_stands_alone_once_its_better_term_is_filtered_out():
    assert dot_figure(FINDINGS[1:2]).layout.yaxis.ticktext == ("biosynthesis (BP)",)


def test_the_overview_marks_a_term_even_where_it_is_folded():
    figure = overview_figure(FINDINGS)
    columns, rows, squares = (
        figure.layout.xaxis.ticktext,
        figure.layout.yaxis.ticktext,
        figure.data[0],
    )
    cells = zip(squares.x, squares.y, squares.marker.color, strict=True)
    assert {(columns[x], rows[y]): strength for x, y, strength in cells} == {
        ("7 rising", "translation (BP)"): 19.995,
        ("7 rising", "biosynthesis (BP)"): 10,
        ("7 rising", "splicing (BP)"): 2,
        ("7 mirrored", "glycolysis (BP)"): 3,
        ("3 rising", "biosynthesis (BP)"): 4,
    }


@pytest.mark.parametrize(("draw", "n_drawn"), [(dot_figure, 6), (overview_figure, 40)])
def test_figures_say_what_they_leave_out(draw, n_drawn):
    many = [finding(id, f"GO:{id}", "x" * 300, 0.0, ("g0",)) for id in range(50)]
    layout = draw(many, plain_lists=True).layout
    assert f"The first {n_drawn} of 50 gene lists" in layout.xaxis.title.text
    assert len(layout.yaxis.ticktext[0]) < 100
    assert draw([]).layout.annotations[0].text == "No terms to show"


def test_max_terms():
    assert len(dot_figure(FINDINGS[:3], max_terms=1).data[0].x) == 1
    with pytest.raises(OptionError, match="at least 1"):
        dot_figure(FINDINGS, max_terms=0)


def test_the_notebook_summary():
    findings = [replace(FINDINGS[0], name="<b>x</b>"), *FINDINGS[1:]]
    html = summary_html(findings, record(findings))
    for text in ("5 findings", "4 shown", "&lt;b&gt;x", "1.1e-20", "The background is 40 genes."):
        assert text in html
    assert "<table>" not in summary_html([], record([]))


def test_a_gene_list_after_an_untested_one_is_on_the_page(write):
    path = write([finding(2, "GO:1", "translation", 0.01, ("only_hit",))], n_lists=1)
    assert "only_hit" in path.read_text(encoding="utf-8")


def test_a_bicluster_is_shown_beside_its_terms(page):
    expect(page.locator("#basis")).to_have_text("The background is 40 genes.")
    first = ["7", "4", "translation", "1.1e-20", "glycolysis", "0.001"]
    expect(page.locator("#biclusters tbody tr").first.locator("td")).to_have_text(first)
    expect(page.locator("#rising-order .scatterlayer .trace")).to_have_count(5)
    numbers = page.locator("#terms-rising td").all_inner_texts()[1:6]
    assert numbers == ["4 of 4", "6 of 40", "2.99", "1.1e-21", "1.1e-20"]
    expect(page.locator("#terms-mirrored td.name")).to_have_text(["glycolysisGO:4 BP"])
    page.click("#biclusters tbody tr:nth-child(3)")
    expect(page.locator("#rising-order .xtick text")).to_have_text(["c1", "c2"])
    expect(page.locator("#dots")).to_be_hidden()
    expect(page.locator("#terms")).to_contain_text("None reported.")


def test_the_page_opens_on_the_first_bicluster_with_a_term(show):
    page = show(FINDINGS[4:], BICLUSTERS, MATRIX)
    expect(page.locator("#chosen")).to_have_text("Bicluster 3: biosynthesis")


def test_folded_terms_and_hits_open_and_close(page):
    rows = page.locator("#terms-rising tbody tr")
    page.click("text=1 similar")
    expect(rows).to_contain_text(["translation", "biosynthesis", "splicing"])
    rows.nth(1).get_by_role("button").click()
    expect(rows.nth(2)).to_have_text("g0, ACT1 (g1), g3, g4")
    page.click("text=1 similar")
    expect(rows).to_have_count(2)


def test_search_by_term_or_gene(page):
    ids = page.locator("#biclusters tbody td:first-child")
    for query, found in [("act1", ["7"]), ("G6", ["3"]), ("go:4", ["7"]), ("synth", ["7", "3"])]:
        page.fill("#search", query)
        expect(page.locator("#matches")).to_contain_text(query)
        expect(ids).to_have_text(found)
    expect(page.locator("#terms td.name")).to_have_text(["biosynthesisGO:2 BP"])
    first = page.locator("#biclusters tbody tr").first.locator("td")
    expect(first).to_have_text(["7", "1 of 4", "translation", "1.1e-20", "glycolysis", "0.001"])
    page.fill("#search", ".*")
    expect(page.locator("#detail")).to_be_hidden()
    page.evaluate("location.hash = '#bicluster-9'")
    expect(page.locator("#chosen")).to_have_text("Bicluster 9")
    expect(ids).to_have_count(3)


def test_a_square_of_the_overview_opens_its_bicluster(page):
    square = page.locator("#overview .point").last
    square.scroll_into_view_if_needed()
    square.click(force=True)
    expect(page.locator("#chosen")).to_have_text("Bicluster 3: biosynthesis")
    assert copied_link(page) == page.url
    assert page.url.endswith("#bicluster-3")


def test_every_figure_saves_as_svg(page):
    for figure, name, text in [
        ("rising-order", "bicluster-7-rising-order.svg", "Conditions in rising order"),
        ("dots", "bicluster-7-terms.svg", "glycolysis (BP)"),
        ("overview", "terms-overview.svg", "7 mirrored"),
    ]:
        saved_name, texts = saved_svg(page, figure)
        assert saved_name == name
        assert text in texts


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_users_text_is_shown_as_typed(show):
    findings = [finding(1, name, name, 0.01, AWKWARD_NAMES, namespace="") for name in AWKWARD_NAMES]
    page = show(findings, n_lists=1, summary=AWKWARD_NAMES)
    page.locator("#terms tbody button").first.click()
    assert page.locator("img").count() == 0
    assert page.inner_text("#terms .hits") == ", ".join(AWKWARD_NAMES)
    assert tuple(page.locator("#basis li").all_inner_texts()) == AWKWARD_NAMES
    for figure in ("dots", "overview"):
        labels = page.locator(f"#{figure} .ytick text").all_text_contents()
        assert set(as_seen(labels)) == set(AWKWARD_NAMES) <= set(saved_svg(page, figure)[1])


def test_a_loose_fdr_does_not_pass_for_significance(show):
    weak = [finding(1, "GO:5", "weak", 0.0501, ("g0",)), finding(1, "GO:6", "absent", 1.0, ())]
    page = show(weak, fdr=1.0, n_lists=2)
    expect(page.locator("#chosen")).to_have_text("List 1")
    expect(page.locator("#summary")).to_contain_text("It leaves out the 1 with no hit.")
    expect(page.locator("#summary")).to_contain_text("does not make a term significant")
    expect(page.locator("#terms tbody tr.weak")).to_contain_text(["0.051"])
    assert overview_figure(weak).data[0].marker.symbol == ("square-open",)


@pytest.mark.parametrize(("biclusters", "n_lists"), [(BICLUSTERS, 4), ([], 1), ([], 0)])
def test_a_page_without_findings(show, biclusters, n_lists):
    page = show([], biclusters, MATRIX, n_lists=n_lists)
    expect(page.locator("#summary")).to_contain_text("No term reaches q ≤ 0.05")
    expect(page.locator(".js-plotly-plot")).to_have_count(1 if biclusters else 0)


def test_a_line_chart_that_does_not_fit_is_said_to_be_left_out(show, monkeypatch):
    monkeypatch.setattr("ordomics.report.enrichment.page._MAX_CHART_BYTES", 0)
    page = show(FINDINGS, BICLUSTERS, MATRIX)
    expect(page.locator("#no-chart")).to_be_visible()
    expect(page.locator("#dots")).to_be_visible()


@pytest.mark.slow
def test_a_huge_result_stays_under_15_mb_and_says_what_is_left_out(write, visit):
    matrix = noise(6000, 4)
    biclusters = [
        Bicluster(id, matrix.columns, matrix.rows[id * 10 :][:60], (), -3.0) for id in range(500)
    ]
    findings = [
        finding(each.id, f"GO:{term}", f"term {term}", 1e-9 * (term + 1), each.rows, direction)
        for each in biclusters
        for direction in ("rising", "mirrored")
        for term in range(200)
    ]
    path = write(findings, biclusters, matrix, n_lists=1000)
    assert path.stat().st_size < 15_000_000
    page = visit(path)
    expect(page.locator("#biclusters tbody tr")).to_have_count(500)
    n_listed = page.locator("#terms-rising tbody tr").count()
    expect(page.locator("#summary")).to_contain_text(f"lists {n_listed * 1000:,} of them")
    expect(page.locator("#terms-rising")).to_contain_text(f"Listed here: {n_listed} of")


def test_terms_are_found_by_words_symbols_and_ids_and_are_sorted_and_copied(show):
    heat = finding(3, "GO:7", "response to Heat.Shock", 0.02, ("g6",), symbols=("HSP26",))
    page = show([*FINDINGS, heat], BICLUSTERS, MATRIX)
    names = page.locator("#terms-rising td.name")
    page.click("#terms-rising th >> text=Term")
    expect(names).to_contain_text(["splicing", "translation"])
    page.click("#terms-rising th >> text=Term")
    expect(names).to_contain_text(["translation", "splicing"])
    page.evaluate("navigator.clipboard.writeText = async (text) => (window.copied = text); 0")
    page.click("#terms-rising .copy")
    lines = [line.split("\t") for line in page.evaluate("window.copied").split("\n")]
    assert [cells[1] for cells in lines] == ["name", "translation", "splicing", "biosynthesis"]
    assert lines[2] == ["GO:3", "splicing", "1", "4", "6", "40", "2.99", "0.001", "0.01", "g3"]
    for query, found in [
        ("hsp26", ["3"]),
        ("shock heat", ["3"]),
        ("ACT1, g5", ["7"]),
        ("ACT1 HSP26", []),
        ("3", ["3"]),
        ("B7", ["7"]),
        ("bicluster 9", ["9"]),
    ]:
        page.fill("#search", query)
        expect(page.locator("#matches")).to_contain_text(f"“{query}”")
        assert page.locator("#biclusters tbody td:first-child").all_inner_texts() == found
    expect(page.locator("#chosen")).to_have_text("Bicluster 9")


def test_resetting_the_axes_keeps_the_best_term_in_view(show):
    page = show([replace(FINDINGS[0], q=0.01), replace(FINDINGS[4], q=1e-40)], BICLUSTERS)
    page.click("#biclusters tbody tr:nth-child(2)")
    page.locator("#dots .modebar-btn").last.dispatch_event("click")
    assert page.evaluate("byId('dots').layout.xaxis.range[1]") == pytest.approx(44)
    page.locator("#dots .nsewdrag").first.dblclick(force=True)
    assert page.evaluate("byId('dots').layout.xaxis.range[1]") == pytest.approx(44)


@pytest.mark.parametrize("draw", [dot_figure, overview_figure])
def test_no_two_terms_share_a_label(draw):
    names = [f"{'long ' * 12}{word}{' name' * 12}" for word in ("up", "down")] + ["same"] * 2
    findings = [finding(1, f"GO:{at}", name, 0.01, ("g0",)) for at, name in enumerate(names)]
    assert len(set(draw(findings).layout.yaxis.ticktext)) == 4
