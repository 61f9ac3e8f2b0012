"""The tree of named biclusters, their box plots and networks, and the chosen gene."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scipy.sparse import csr_array
from scipy.stats import zscore

import ordomics
from benchmarks.replicated import simulate
from ordomics.errors import InputError, OptionError
from ordomics.prepare.scale import search_scale
from ordomics.report.box_plot import box_panel
from ordomics.report.drawn_matrix import DrawnMatrix
from ordomics.report.figures import box_figure, heat_map_figure, lines_figure, network_figure
from ordomics.report.mining import summary_html
from ordomics.report.network import central_network, network_panel
from ordomics.report.story import story_of
from ordomics.results.traits import ScoredSamples, TraitTest
from ordomics.study.columns import Column, Trait
from tests.report.examples import (
    AWKWARD_NAMES,
    awkward_names,
    noise,
    run_record,
    switched_counts,
    whole,
    with_noise,
)
from tests.report.reading import as_seen, saved_svg
from tests.studies import followed_cohort

EIGENGENE = zscore(np.arange(30) % 10 / 10 + 5 * (np.arange(30) >= 20), ddof=1)


def described(matrix, biclusters):
    annotations = matrix.sample_annotations.items()
    traits = [trait for each in annotations for trait in Column(*each).traits]
    tests = [
        TraitTest(each.id, *test)
        for each in biclusters
        for test in [("<b>type</b>", "T", 1, 1e-8, 1e-7), ("site", "Rome", 0.7, 1e-3, 0.01)]
        if each.kind != "outlier"
    ]
    return ScoredSamples({each.id: EIGENGENE for each in biclusters}, traits, tests)


def logged(matrix):
    return np.arcsinh(matrix.values / search_scale(matrix.values).unit)


def test_counts_are_drawn_on_the_scale_of_the_search_with_the_samples_that_are_on():
    matrix, bicluster = switched_counts()
    drawn, z = DrawnMatrix(matrix), zscore(logged(matrix), axis=1, ddof=1)
    figure = heat_map_figure(drawn, bicluster, described(matrix, [bicluster]))
    assert figure.layout.title.text == "Bicluster 1: SYM0, SYM1, SYM2"
    assert figure.layout.yaxis.ticktext[2] == "On"
    assert list(figure.data[2].z[0]) == [0] * 20 + [1] * 10
    np.testing.assert_allclose(figure.data[4].z[0], z[0, np.argsort(EIGENGENE, kind="stable")])
    lines = lines_figure(drawn, bicluster)
    first = next(line for line in lines.data if line.text[0].startswith("SYM0 "))
    np.testing.assert_allclose(first.y, z[0])
    assert first.text[0].endswith(f"<br>{matrix.values[0, 0]:g}")
    assert lines.layout.shapes[0].path.startswith("M19.5,0H20.5V1H19.5Z")
    assert lines.layout.shapes[0].path.count("M") == 10


def test_sparse_and_dense_cells_give_the_same_figures():
    counts = np.random.default_rng(0).poisson(0.4, (8, 1500)) * 1.0
    matrix = replace(noise(8, 1500), data=counts)
    samples = ScoredSamples({1: counts.sum(axis=0)})
    cells, correlations = [], []
    for data in (counts, csr_array(counts)):
        drawn = DrawnMatrix(replace(matrix, data=data))
        cells.append(heat_map_figure(drawn, whole(matrix), samples).data[0].z)
        correlations.append(central_network(drawn, whole(matrix)).correlations)
    np.testing.assert_allclose(*cells, atol=1e-10)
    np.testing.assert_allclose(correlations, [np.corrcoef(logged(matrix))] * 2, atol=1e-4)


@pytest.mark.parametrize("gene", ["g148", " sym148"])
def test_the_chosen_gene_is_in_every_figure(gene):
    matrix, bicluster = switched_counts()
    drawn = DrawnMatrix(matrix, gene)
    heat_map = heat_map_figure(drawn, bicluster, described(matrix, [bicluster]))
    [outline], axis = heat_map.layout.shapes, heat_map.layout.yaxis
    assert axis.ticktext[axis.tickvals.index((outline.y0 + outline.y1) / 2)] == "SYM148"
    bold = [line for line in lines_figure(drawn, bicluster, max_rows=5).data if line.line.width > 2]
    assert [line.name for line in bold] == ["SYM148 (g148)"] * 2
    assert "<b>SYM148 ◀</b>" in network_figure(drawn, bicluster).data[-2].text


def test_boxes_have_the_quartiles_of_the_known_samples():
    matrix = noise(2, 700)
    eigengene = np.random.default_rng(0).standard_t(2, 700)
    classes = np.arange(700) % 2 * 1.0
    eigengene[0] = classes[1] = np.nan
    trait = Trait("arm", classes, ("a", "b", "empty"))
    panel = box_panel(DrawnMatrix(matrix), whole(matrix), eigengene, trait)
    boxes, points = panel["data"]
    assert panel["layout"]["yaxis"]["ticktext"] == ["a (n = 349)", "b (n = 349)"]
    for place, own in enumerate((eigengene[2::2], eigengene[3::2])):
        q1, median, q3 = np.percentile(own, [25, 50, 75])
        inside = own[(own >= q1 - 1.5 * (q3 - q1)) & (own <= q3 + 1.5 * (q3 - q1))]
        drawn = [boxes[key][place] for key in ("lowerfence", "q1", "median", "q3", "upperfence")]
        assert drawn == pytest.approx([inside.min(), q1, median, q3, inside.max()], abs=1e-3)
        beyond = np.array(points["x"])[np.equal(points["y"], place)]
        assert [len(beyond), *beyond[[0, -1]]] == [15, own.min().round(2), own.max().round(2)]


def test_a_box_plot_takes_the_closest_trait_or_a_named_one():
    matrix, bicluster = switched_counts()
    drawn, samples = DrawnMatrix(matrix), described(matrix, [bicluster])
    assert box_figure(drawn, bicluster, samples).layout.yaxis.ticktext[1] == "T (n = 10)"
    points = box_figure(drawn, bicluster, samples, "site").data[1]
    assert points.x == pytest.approx(EIGENGENE, abs=1e-3)
    assert np.rint(points.y).tolist() == [0] * 16 + [1] * 14
    with pytest.raises(OptionError, match="site"):
        box_figure(drawn, bicluster, samples, "age")
    with pytest.raises(InputError, match="classes"):
        box_figure(drawn, bicluster, ScoredSamples(samples.scores))


def test_a_network_joins_closest_partners_over_the_conditions_that_have_both():
    matrix = noise(40, 30)
    bicluster = with_noise(matrix, 30, 20)
    matrix.values[::3, ::4] = np.nan
    table = matrix.to_frame().loc[list(bicluster.genes[:24]), list(bicluster.conditions)]
    expected = table.T.corr().to_numpy()
    network = central_network(DrawnMatrix(matrix), bicluster)
    np.testing.assert_allclose(network.correlations, expected, atol=1e-4)
    partners = np.argsort(-abs(expected))[:, 1:4]
    pairs = [(a, b) for a, b in combinations(range(24), 2) if b in partners[a] or a in partners[b]]
    assert network.edges == pairs
    *lines, rising, mirrored = network_panel(DrawnMatrix(matrix), bicluster)["data"]
    assert set(mirrored["text"]) == set(bicluster.falling) & set(table.index)
    gene_at = {
        (x, y): gene
        for nodes in (rising, mirrored)
        for x, y, gene in zip(nodes["x"], nodes["y"], nodes["text"], strict=True)
    }
    for line in lines:
        ends = [gene_at[point] for point in zip(line["x"], line["y"], strict=True) if point[0]]
        for a, b in zip(ends[::2], ends[1::2], strict=True):
            assert (table.loc[a].corr(table.loc[b]) < 0) == line["name"].startswith("negative")
    assert sum(len(line["x"]) for line in lines) == 3 * len(pairs)


@pytest.mark.parametrize(
    ("on", "brief", "sentence"),
    [
        ([], "↑ stage: c · graded", "It is graded"),
        (
            range(20, 30),
            "on in 10 (stage: c)",
            "10 of 30 samples: 10 of the 10 whose “stage” is c.",
        ),
        (
            range(9, 29),
            "on in 20 (stage: b, c)",
            "19 of the 20 whose “stage” is b or c, and 1 other",
        ),
        (range(14, 26), "↑ stage: c · on in 12", "It is on in 12 of 30 samples."),
        ([3, 4], "↑ stage: c · on in 2", "It is on in 2 of 30 samples: c3, c4."),
    ],
)
def test_classes_are_named_only_if_they_fit_where_it_is_on(on, brief, sentence):
    matrix = noise(3, 30)
    traits = [Trait("stage", np.arange(30) // 10 * 1.0, tuple("abc"))]
    bicluster = whole(matrix, on=tuple(f"c{column}" for column in on))
    story = story_of(DrawnMatrix(matrix), bicluster, traits, [TraitTest(1, "stage", "c", 1, 0, 0)])
    assert story["brief"] == brief
    assert sentence in story["where"]


def test_the_summary_names_the_biclusters():
    _, bicluster = switched_counts()
    summary = summary_html(leading=[bicluster], record=run_record(command="discover"))
    for cell in ("SYM0, SYM1, SYM2", "module", "45.6%", "10 samples"):
        assert f"<td>{cell}</td>" in summary


def test_a_result_has_the_figures_and_their_edge_list(tmp_path):
    matrix, _ = switched_counts()
    values = np.vstack([matrix.values[:40], np.random.default_rng(0).poisson(90, (400, 30))])
    frame = pd.DataFrame(values, columns=matrix.columns).add_prefix("g", axis=0)
    sheet = pd.DataFrame(dict(matrix.sample_annotations), matrix.columns)
    found = ordomics.discover(frame, samples=sheet, gene="g39", out=tmp_path, report=False)
    figures = found.figures([1])
    assert [*figures] == [f"bicluster-1-{n}" for n in ("heat-map", "lines", "box-plot", "network")]
    assert figures["bicluster-1-box-plot"] == found.plot_box(1)
    assert figures["bicluster-1-network"] == found.plot_network(1)
    edges = pd.read_csv(tmp_path / "network.tsv", sep="\t").query("bicluster == 1")
    assert [*edges][:5] == ["source", "target", "source_symbol", "target_symbol", "correlation"]
    assert "g39" in {*edges.source, *edges.target}
    lines = [trace for trace in found.plot_network(1).data if trace.mode == "lines"]
    assert sum(len(line.x) for line in lines) == 3 * len(edges)
    expected = pd.DataFrame(logged(found.matrix), found.matrix.rows).T.corr()
    for edge in edges.itertuples():
        assert edge.correlation == pytest.approx(expected.loc[edge.source, edge.target], abs=1e-4)


@pytest.fixture
def page(open_report):
    """Bicluster 35 holds 2 and 36, and 2 holds 4. Number 3 is an axis, and 37 an outlier."""
    matrix, first = switched_counts()
    parents, kinds = {2: 35, 36: 35, 4: 2}, {3: "axis", 37: "outlier"}
    leading = [first] + [
        replace(
            with_noise(matrix, 6, 30, id=id),
            name=f"<i>name {id}",
            kind=kinds.get(id, "module"),
            parent=parents.get(id),
            on=("c7",) * (id == 37),
            variance_explained=id / 100,
        )
        for id in range(2, 38)
    ]
    return open_report(matrix, leading, samples=described(matrix, leading), command="discover")


def expect_ids(page, *ids):
    expect(page.locator("#biclusters td.id")).to_have_text(list(map(str, ids)))


def test_the_list_is_a_tree_until_it_is_sorted_or_searched(page):
    expect_ids(page, 1, 35, 2, 4, 3, *range(5, 35))
    assert page.locator("#biclusters td").all_inner_texts()[:7] == [
        *("1", "SYM0, SYM1, SYM2", "150", "45.6%", "0.90", "-9.00"),
        "on in 10 (<b>type</b>: T)",
    ]
    lefts = [page.locator("td.name b").nth(line).bounding_box()["x"] for line in range(1, 5)]
    assert lefts[3] == lefts[0] < lefts[1] < lefts[2]
    page.click("text=+1 inside")
    expect_ids(page, 1, 35, 2, 4, 36, 3, *range(5, 35))
    page.click("th[data-key=variance]")
    expect_ids(page, 1, *range(36, 1, -1))
    page.fill("#search", "B37")
    expect_ids(page, 37)
    page.set_viewport_size({"width": 380, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 380")


@pytest.mark.slow
def test_links_reach_folded_children_axes_and_outliers(page):
    page.evaluate("location.hash = 'bicluster-36'")
    expect(page.locator("[aria-current=true] .name")).to_have_text("<i>name 36")
    page.click("#parent a")
    expect(page.locator("#chosen")).to_have_text("Bicluster 35: <i>name 35")
    expect(page.locator(".caution:visible")).to_have_count(0)
    page.click("td .tag.axis")
    expect(page.locator(".caution:visible")).to_contain_text("a batch would look the same")
    expect(page.locator("#outliers td")).to_have_text(["c7", "37 <i>name 37 (6 genes)"])
    page.click("#outliers a")
    expect(page.locator("#where")).to_have_text("It rests on one sample: c7.")
    for figure in ("#box-plot", "#network"):
        expect(page.locator(figure)).to_be_hidden()
    assert "<i>name 2  2" in as_seen(page.locator("#trait-map .xtick").all_text_contents())


def test_the_page_has_the_figures_of_python_and_adds_a_gene_that_is_sought(page):
    matrix, bicluster = switched_counts()
    drawn, samples = DrawnMatrix(matrix), described(matrix, [bicluster])
    in_page = page.evaluate("figureOf(pageData.figures[0].network)")
    assert page.input_value("#list-on").split() == list(bicluster.on)
    assert in_page == network_panel(drawn, bicluster)
    assert {"<i>B (n = 20)", "<b>type</b>"} < set(saved_svg(page, "box-plot")[1])
    page.select_option("#trait", "site")
    expect(page.locator("#box-plot .ytick text")).to_have_text(["Oslo (n = 16)", "Rome (n = 14)"])
    boxes = box_panel(drawn, bicluster, EIGENGENE, samples.traits[1])["data"][0]
    assert page.evaluate("byId('box-plot').data[0].median") == boxes["median"]
    page.fill("#search", "SYM148")
    expect(page.locator("#found")).to_contain_text("ranks 149 of 150. It is marked in the heat map")
    expect(page.locator("#heat-map .ytick text").last).to_have_text("SYM148")
    expected = zscore(logged(matrix)[148], ddof=1)[np.argsort(EIGENGENE, kind="stable")]
    assert page.evaluate("byId('heat-map').data.at(-1).z[0]") == pytest.approx(expected, abs=0.01)


def test_a_gene_that_is_sought_is_added_among_pooled_cells(open_report):
    matrix = noise(100, 1000)
    samples = ScoredSamples({1: -np.arange(1000.0)})
    page = open_report(matrix, [whole(matrix)], samples=samples)
    page.fill("#search", "g99")
    expect(page.locator("#heat-map .ytick text").last).to_have_text("g99")
    expected = zscore(matrix.values[99, ::-1], ddof=1).reshape(500, 2).mean(axis=1).clip(-2.5, 2.5)
    assert page.evaluate("byId('heat-map').data.at(-1).z[0]") == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("size", [2, 7, 24])
@pytest.mark.many_cases
def test_the_labels_of_a_network_neither_meet_nor_leave_it(open_report, size):
    names = tuple(f"{'WM' * 12}{row}" for row in range(size))
    matrix = replace(noise(size, 9), rows=names)
    page = open_report(matrix, [whole(matrix)], command="discover")
    frame = page.locator("#network").bounding_box()
    boxes = [label.bounding_box() for label in page.locator("#network .textpoint").all()]
    assert len(boxes) == size
    for box in boxes:
        assert frame["x"] <= box["x"] <= frame["x"] + frame["width"] - box["width"]
    for a, b in combinations(boxes, 2):
        assert abs(a["y"] - b["y"]) >= a["height"] or abs(a["x"] - b["x"]) >= a["width"]


def test_a_network_shows_names_as_typed(open_report):
    matrix, bicluster = awkward_names()
    page = open_report(matrix, [bicluster], command="discover")
    assert set(AWKWARD_NAMES[:7]) < set(saved_svg(page, "network")[1])


def test_survival_is_drawn_for_each_bicluster_and_for_all(visit, tmp_path):
    values, sheet = followed_cohort()
    found = ordomics.discover(values, samples=sheet, out=tmp_path / "found")
    first, second = found.survival().sort_values("p").bicluster
    page = visit(found.folder / "report.html")
    expect(page.locator("#forest .point")).to_have_count(2)
    for row, number, words in ((1, second, "not shown to"), (0, first, "survival is shorter")):
        page.locator("#forest .point").nth(row).click(force=True)
        expect(page.locator("#survival .gtitle")).to_contain_text(f"Bicluster {number}")
        expect(page.locator("#follows")).to_contain_text(words)
    expect(page.locator("#survival .xtitle")).to_have_text("<OS> months")
    scores = ordomics.score(found, values, samples=sheet, out=tmp_path / "scores")
    page = visit(scores.folder / "report.html")
    expect(page.locator(f"#bicluster-{first}-survival .legendtext")).to_have_count(2)


def test_a_page_of_groups_leads_with_its_contrasts(visit, tmp_path):
    made = simulate(0, [(0, 2, 0), (0, -1, 3)], (3, 3, 3), n_genes=600, n_planted=30)
    counts, sheet = made.counts.add_prefix("<b>", axis=0), made.samples.replace("2 h", "<i>")
    found = ordomics.discover(counts, samples=sheet, group_by="time", out=tmp_path / "found")
    page, table = visit(found.folder / "report.html"), found.contrasts().query("q <= 0.05")
    cells = page.locator("#changed tbody tr:first-child td")
    for row, (name, own) in enumerate(table.groupby("contrast", sort=False)):
        up, down = (own.log2_fold_change > 0).sum(), (own.log2_fold_change < 0).sum()
        expect(page.locator("#changes tbody tr").nth(row)).to_have_text(f"{name} {up} {down}")
        page.locator("#changes button").nth(row).click()
        expect(page.locator("#volcano .gtitle")).to_have_text(name)
        expect(page.locator("#changed tbody tr")).to_have_count(len(own))
        expect(cells.first).to_have_text(own.gene.iloc[0])
    for best in (own.log2_fold_change.idxmax(), own.log2_fold_change.idxmin()):
        page.click("#changed [data-key=change]")
        expect(cells.first).to_have_text(own.gene[best])
    assert "none of the traits" not in page.inner_text("main")
