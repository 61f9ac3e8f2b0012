"""The page in headless Chromium. ``open_report`` also fails on script errors and requests."""

import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import ordomics
from ordomics.report.bicluster_panels import Sampler, line_panel, view_of
from ordomics.report.drawn_matrix import DrawnMatrix
from ordomics.report.heat_map import HeatMaps, with_hovers
from ordomics.results.bicluster import Bicluster
from ordomics.results.traits import ScoredSamples
from ordomics.scores.traits import associate
from tests.report import examples
from tests.report.examples import AWKWARD_NAMES, following, labelled, noise, whole
from tests.report.reading import as_seen, copied_link, cut_off, saved_drawing, saved_svg
from tests.studies import study_of


@pytest.fixture
def page(open_report):
    leading = [
        Bicluster(7, ("c2", "c0"), ("g1", "g2", "g3"), (), -100.0),
        Bicluster(8, ("c1", "c0", "c3"), ("g10", "g2"), (), -20.0),
        Bicluster(9, ("c1", "c2"), tuple(f"g{row}" for row in range(20, 32)), (), -3.0),
    ]
    return open_report(noise(40, 4), leading)


def expect_ids(page, *ids):
    expect(page.locator("#biclusters tbody td:nth-child(2)")).to_have_text(list(map(str, ids)))


def listed(page, name):
    return tuple(page.input_value(f"#list-{name}").split("\n"))


def test_selection_by_mouse_and_keyboard(page):
    expect(page.locator("#chosen")).to_have_text("Bicluster 7")
    page.click("#biclusters tbody tr:nth-child(2)")
    expect(page.locator("#facts")).to_have_text("2 genes in 3 conditions; log₁₀ p = -20.00")
    expect(page.locator("#rising-order .xtick text")).to_have_text(["c1", "c0", "c3"])
    expect(page.locator("#file-order .xtick text")).to_have_text(["c0", "c1", "c3"])
    assert listed(page, "genes") == ("g2", "g10")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#chosen")).to_have_text("Bicluster 9")
    assert copied_link(page) == page.url
    expect(page.locator("#rising-order .scatterlayer .trace")).to_have_count(12)
    page.emulate_media(media="print")
    assert "g20, g21" in page.inner_text("#names")
    assert "g31" in page.inner_text("#names")


def test_sorting_is_numeric(page):
    page.click("th[data-key=nGenes]")
    expect_ids(page, 9, 7, 8)
    page.click("th[data-key=nGenes]")
    expect_ids(page, 8, 7, 9)
    page.click("th[data-key=log10p]")
    expect_ids(page, 7, 8, 9)


def test_search(page):
    for query, ids in [("G1", [7]), ("g2", [7, 8]), ("0", [7, 8, 9]), (" c3 ", [8])]:
        page.fill("#search", query)
        expect_ids(page, *ids)
    expect(page.locator("#matches")).to_have_text("1 of the 3 biclusters on this page holds c3.")
    expect(page.locator("#chosen")).to_have_text("Bicluster 8")
    page.fill("#search", ".*")
    expect(page.locator("#matches")).to_contain_text("matches nothing in the 3 biclusters")
    expect(page.locator("#detail")).to_be_hidden()
    page.fill("#search", "")
    expect_ids(page, 7, 8, 9)
    expect(page.locator("#heat-map")).to_be_visible()


def test_gene_symbols_are_found_and_shown(open_report):
    matrix = replace(noise(4, 3), gene_annotations={"symbol": ("ACT1", "ACT10", "", "TP53")})
    leading = [
        Bicluster(1, ("c0", "c1"), ("g1", "g3"), (), -9.0),
        Bicluster(2, ("c1", "c2"), ("g0", "g2"), (), -8.0),
    ]
    page = open_report(matrix, leading)
    page.fill("#search", "act1")
    expect_ids(page, 2)
    expect(page.locator("#matches")).to_contain_text("holds ACT1.")
    expect(page.locator("#file-order .legendtext")).to_have_text(["ACT1 (g0)", "g2"])
    expect(page.locator("#heat-map .ytick text")).to_contain_text(["ACT1", "g2"])
    assert (listed(page, "genes"), listed(page, "symbols")) == (("g0", "g2"), ("ACT1", "g2"))


def test_every_figure_saves_as_svg(page):
    for figure, name, text in [
        ("file-order", "bicluster-7-file-order.svg", "Conditions in file order"),
        ("rising-order", "bicluster-7-rising-order.svg", "Conditions in rising order"),
        ("heat-map", "bicluster-7-heat-map.svg", "Rising: 3 genes"),
        ("counts", "biclusters-by-size.svg", "Number of biclusters"),
    ]:
        saved_name, texts = saved_svg(page, figure)
        assert saved_name == name
        assert text in texts
    drawing = saved_drawing(page, "heat-map")[1]
    assert drawing.find(".//{*}image") is None
    cells = drawing.findall(".//{*}g[@class='hm']")[-1].findall(".//{*}rect")
    assert len(cells) == 3 * 4


def test_the_page_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 700})
    expect(page.locator("#file-order .main-svg").first).to_have_attribute(
        "width", str(page.evaluate("byId('file-order').clientWidth"))
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_no_button_sends_a_chart_anywhere(page):
    buttons = page.locator("#counts .modebar-btn")
    titles = buttons.evaluate_all("buttons => buttons.map(button => button.dataset.title)")
    assert titles == ["Zoom", "Pan", "Reset axes"]


def test_the_log_scale_is_offered_only_for_positive_values(open_report):
    matrix = labelled([[1, 10, 100], [2, 30, 4000], [-1, 1, 2]])
    positive = whole(matrix, ("g0", "g1"), id=2)
    page = open_report(matrix, [positive, whole(matrix)])
    page.select_option("#scale", "log")
    expect(page.locator("#file-order .ytitle")).to_have_text("Value (log scale)")
    page.click("#biclusters tbody tr:nth-child(2)")
    expect(page.locator("#file-order .ytitle")).to_have_text("Value")
    expect(page.locator("#scale [value=log]")).to_be_disabled()


@pytest.mark.slow
def test_a_tall_bicluster_is_sampled_but_listed_searched_and_copied_whole(open_report):
    matrix = noise(70_000, 3)
    bicluster = following(matrix, [2, 0, 1])
    page = open_report(matrix, [bicluster])
    expect(page.locator("#sampling")).to_contain_text(f"100 of these {len(bicluster.rows):,} genes")
    assert listed(page, "genes") == bicluster.rows
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("[data-copy=list-genes]")
    expect(page.locator("[data-copy=list-genes]")).to_have_text("Copied")
    assert tuple(page.evaluate("navigator.clipboard.readText()").split()) == bicluster.rows
    page.fill("#search", bicluster.rows[-1])
    expect(page.locator("#matches")).to_contain_text(f"holds {bicluster.rows[-1]}.")


def test_mirrored_and_group_genes_are_listed_apart(open_report):
    matrix, bicluster = examples.every_role()
    page = open_report(matrix, [bicluster])
    assert listed(page, "genes") == bicluster.rows
    assert listed(page, "mirrored") == bicluster.mirrored
    assert set(listed(page, "rising")) == set(bicluster.rows) - set(bicluster.mirrored)
    assert set(listed(page, "group")) == set(bicluster.group)
    sizes = [len(bicluster.rows), len(bicluster.mirrored), 3]
    assert page.locator("#biclusters td").all_inner_texts()[3:6] == list(map(str, sizes))


def test_a_bicluster_with_noise_is_shown_whole_with_its_core_marked(open_report):
    matrix = noise(400, 1000)
    first = examples.with_noise(matrix, 203, 1000)
    second = replace(examples.with_noise(matrix, 5, 20, id=2), stability=1.0, log10_p=-20.0)
    page = open_report(matrix, [first, second], command="discover")
    cells = page.locator("#biclusters td").all_inner_texts()
    assert cells[:6] == ["1", "203", "51", "1,000", "0.87", "-9.00"]
    expect(page.locator("#core")).to_contain_text("exact core is 3 genes in 8 conditions")
    expect(page.locator("#sampling")).to_contain_text("Of the 1,000 conditions, 3")
    expect(page.locator("#scale")).to_have_value("z")
    expect(page.locator("#counts")).to_have_count(0)
    names = ["genes", "rising", "mirrored", "conditions", "core-genes", "core-conditions"]
    lists = [first.genes, first.rising, first.falling, first.conditions, first.rows, first.columns]
    assert [listed(page, name) for name in names] == lists
    assert "Conditions of the exact core" in saved_svg(page, "rising-order")[1]
    for width in (420, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        assert cut_off(page) == []
    page.click("th[data-key=stability]")
    expect(page.locator("#biclusters tbody td:first-child")).to_have_text(["2", "1"])
    for name in (
        set(first.near) - set(second.genes),
        set(first.conditions) - set(second.conditions),
    ):
        page.fill("#search", min(name))
        expect(page.locator("#matches")).to_have_text(
            f"1 of the 2 biclusters on this page holds {min(name)}."
        )


def test_overlapping_biclusters_draw_their_own_values(open_report):
    matrix = noise(30, 20)
    leading = [examples.with_noise(matrix, 12, 16, id=id) for id in (1, 2, 3)]
    page = open_report(matrix, leading, command="discover")
    table = matrix.to_frame()
    for view in page.evaluate("biclusters.map(viewOf)"):
        for section in view["members"]:
            for gene in section["genes"]:
                assert gene["values"] == table.loc[gene["name"], view["conditions"]].tolist()


def test_users_text_is_shown_as_typed(open_report):
    matrix, bicluster = examples.awkward_names()
    text = " ".join(AWKWARD_NAMES)
    page = open_report(matrix, [bicluster], notes=[text], methods=text, options={text: text})
    assert page.locator("img").count() == 0
    assert page.inner_text("#notes") == page.inner_text("#methods") == text
    assert listed(page, "conditions") == AWKWARD_NAMES
    for labels, names in [
        ("#file-order .xtick text", AWKWARD_NAMES),
        ("#file-order .legendtext", bicluster.rows),
        ("#heat-map .ytick text", bicluster.rows),
    ]:
        assert tuple(as_seen(page.locator(labels).all_text_contents())) == names
    for figure in ("file-order", "heat-map"):
        assert set(saved_svg(page, figure)[1]) >= set(AWKWARD_NAMES)
    for index, name in enumerate(bicluster.rows):
        point = {"curveNumber": index, "pointNumber": index}
        page.evaluate("point => Plotly.Fx.hover('file-order', [point])", point)
        hover = page.locator("#file-order .hovertext tspan.line")
        expect(hover.last).to_have_text(f"{matrix.values[index, index]:g}")
        assert as_seen(hover.all_text_contents())[:2] == [name, name]


@pytest.mark.parametrize(("counts", "n_figures"), [({}, 0), ({(2, 3): 10**12, (900, 2): 1}, 1)])
def test_a_page_without_biclusters(open_report, counts, n_figures):
    page = open_report(noise(4, 3), [], counts, options={"count": True})
    expect(page.locator(".js-plotly-plot")).to_have_count(n_figures)
    expect(page.locator("#explorer")).to_have_count(0)


def test_groups_are_drawn_in_their_natural_order_with_replicates_as_points(open_report):
    matrix, bicluster = examples.grouped()
    page = open_report(matrix, [bicluster], command="discover")
    expect(page.locator("#chosen")).to_have_text("Bicluster 1: 24 h = <b>0</b> < 6 h")
    expect(page.locator("#biclusters td.order")).to_have_text("24 h = <b>0</b> < 6 h")
    expect(page.locator("#rising-order .xtick text")).to_have_text(["<b>0</b>", "6 h", "24 h"])
    expect(page.locator("#rising-order .scatterlayer .point")).to_have_count(3 * 7 - 1)
    page.fill("#search", "24 h")
    expect(page.locator("#matches")).to_contain_text("holds 24 h.")
    page.select_option("#scale", "linear")
    means = [matrix.values[0, columns].mean() for columns in ([1, 4], [0, 3, 6], [2, 5])]
    assert page.evaluate("byId('rising-order').data[0].y") == pytest.approx(means)


@pytest.mark.slow
def test_a_wide_bicluster_keeps_its_ranges_and_labels(open_report):
    names = tuple(f"{'long name ' * 3}{number}{' of a sample' * 3}" for number in range(50))
    matrix = replace(noise(70, 50), columns=names)
    narrow = Bicluster(1, names[:3], ("g0", "g1"), (), -9.0)
    page = open_report(matrix, [narrow, whole(matrix, matrix.rows[:60], id=2)])
    page.click("#biclusters tbody tr:nth-child(2)")
    for figure in ("heat-map", "rising-order"):
        page.evaluate("id => void Plotly.relayout(id, {'xaxis.range': [3, 5]})", figure)
        page.locator(f"#{figure} [data-title='Reset axes']").dispatch_event("click")
        expect(page.locator(f"#{figure} .xtick text")).to_have_count(50)
        assert page.evaluate("id => byId(id).layout.xaxis.range", figure) == [-0.5, 49.5]
    assert {*names, *matrix.rows[:60]} <= set(saved_svg(page, "heat-map")[1])
    assert len({text for text in saved_svg(page, "rising-order")[1] if "long name" in text}) == 50


@pytest.mark.slow
def test_search_says_what_it_found_and_stays_in_view(open_report):
    matrix = replace(noise(400, 30), columns=("Heat.Shock.05", *(f"c{n}" for n in range(29))))
    first = examples.with_noise(matrix, 203, 30)
    mirrored, hidden, shared = first.near_mirrored[0], first.near_mirrored[-1], first.rows[0]
    outsider = min(set(matrix.rows) - set(first.genes))
    second = Bicluster(777, ("c1", "c2"), (shared, outsider), (), -2.0)
    page = open_report(matrix, [first, second], command="discover")
    ids = page.locator("#biclusters tbody td:first-child")
    for query, found in [
        ("heat shock", ["1"]),
        ("B777", ["777"]),
        (f"{shared}, {mirrored}", ["1"]),
        ("777", ["777"]),
        (f"{outsider} {mirrored}", ["1", "777"]),
    ]:
        page.fill("#search", query)
        expect(ids).to_have_text(found)
    expect(page.locator("#matches")).to_contain_text("None holds them all.")
    page.fill("#search", mirrored)
    expect(page.locator("#found")).to_contain_text(f"{mirrored} is mirrored: it falls")
    expect(page.locator("#found")).to_contain_text("near member")
    outline = page.evaluate("byId('heat-map').layout.shapes.at(-1)")
    axis = page.evaluate("byId('heat-map').layout.yaxis")
    assert axis["ticktext"][axis["tickvals"].index((outline["y0"] + outline["y1"]) / 2)] == mirrored
    page.fill("#search", hidden)
    expect(page.locator("#found")).to_contain_text(f"{hidden} is mirrored")
    page.evaluate("scrollBy(0, 600)")
    place = page.locator("#search").bounding_box()["y"]
    page.keyboard.type("typo")
    expect(page.locator("#detail")).to_be_hidden()
    assert page.locator("#search").bounding_box()["y"] == pytest.approx(place, abs=1)


def test_the_address_names_the_bicluster_and_a_sort_says_what_it_covers(open_report):
    matrix = noise(4, 3)
    page = open_report(matrix, [whole(matrix, id=5), whole(matrix, id=9)], n_biclusters=81_651)
    page.click("th[data-key=nGenes]")
    expect(page.locator("#sorted")).to_contain_text("only the best 2 of 81,651 biclusters")
    page.click("#biclusters tbody tr:nth-child(2)")
    assert page.url.endswith("#bicluster-9")
    page.reload()
    expect(page.locator("#chosen")).to_have_text("Bicluster 9")
    page.evaluate("location.hash = 'bicluster-6'")
    expect(page.locator("#matches")).to_contain_text("bicluster 6, which is not on this page")


def test_the_page_shows_the_traits_and_unpacks_the_heat_map(open_report):
    annotations = {"<b>batch</b>": ("a", "<i>b") * 10, "age": tuple(map(str, range(20, 40)))}
    matrix = replace(noise(40, 20), sample_annotations=annotations)
    leading = [examples.with_noise(matrix, 12, 16, id=id) for id in (1, 2)]
    matrix.values[matrix.rows.index(leading[1].genes[0]), 3] = np.nan
    scores = np.column_stack([-np.arange(20) / 20, np.arange(20) % 2 - np.arange(20) / 100])
    traits = study_of(annotations).traits
    tests = associate([1, 2], scores, study_of(annotations, block_by="none"))[0]
    samples = ScoredSamples(dict(enumerate(scores.T, 1)), traits, tests)
    page = open_report(matrix, leading, samples=samples, command="discover")
    expect(page.locator("#followers li")).to_have_text(
        ["1 bicluster follows age most: 1", "1 bicluster follows <b>batch</b> most: 2"]
    )
    expect(page.locator("#trait-map .point")).to_have_count(sum(each.q <= 0.05 for each in tests))
    page.locator("#trait-map").scroll_into_view_if_needed()
    box = page.locator("#trait-map .nsewdrag").bounding_box()
    page.mouse.click(box["x"] + 0.75 * box["width"], box["y"] + 0.25 * box["height"])
    expect(page.locator("#chosen")).to_have_text("Bicluster 2")
    expect(page.locator("#follows")).to_contain_text(
        "It follows “<b>batch</b>” most: it is lower in a (AUC 1.00"
    )
    in_python = with_hovers(HeatMaps(DrawnMatrix(matrix), samples).draw(leading[1]), matrix)
    in_page = page.evaluate("heatMapOf(pageData.figures[1])")
    assert in_page["layout"] == in_python["layout"]
    for ours, theirs in zip(in_page["data"], in_python["data"], strict=True):
        assert (ours["y"], ours.get("text")) == (list(theirs["y"]), theirs.get("text"))
        if "z" in theirs:
            shades = theirs["z"].clip(theirs["zmin"], theirs["zmax"])
            np.testing.assert_allclose(np.array(ours["z"], float), shades, atol=0.01)
    assert any("<b>batch</b>" in text and "<i>b" in text for text in saved_svg(page, "heat-map")[1])


def rounded(figures):
    """Python from 3.12 on sums floats more exactly than JavaScript does."""
    return json.loads(figures, parse_float=lambda text: round(float(text), 10))


@pytest.mark.parametrize(
    "example",
    [
        "every_role",
        "awkward_names",
        "awkward_values",
        "wide",
        "noisy",
        "noisy_and_wide",
        "grouped",
        "switched_counts",
    ],
)
@pytest.mark.many_cases
def test_the_page_and_python_draw_the_same(open_report, example):
    matrix, bicluster = getattr(examples, example)()
    drawn = DrawnMatrix(matrix, gene := bicluster.genes[-1])
    view = view_of(drawn, Sampler(drawn).excerpt(bicluster))
    in_python = [
        line_panel(view, rising=False, scale="linear"),
        line_panel(view, rising=True, scale="z"),
    ]
    in_page = open_report(matrix, [bicluster], options={"gene": gene}).evaluate(
        """() => {
            const view = viewOf(biclusters[0]);
            return JSON.stringify([
                linePanel(view, { rising: false, scale: "linear" }),
                linePanel(view, { rising: true, scale: "z" }),
            ]);
        }"""
    )
    assert rounded(in_page) == rounded(json.dumps(in_python))


def test_a_mark_of_the_frontier_opens_its_bicluster(visit, tmp_path):
    values = np.random.default_rng(0).normal(size=(60, 7))
    result = ordomics.mine(values, top=2, out=tmp_path)
    page = visit(tmp_path / "report.html")
    assert "proven" in page.inner_text("#tested")
    assert "biclusters.tsv, counts.tsv, frontier.tsv" in page.inner_text("#tables")
    lead = result.frontier().set_index("n_cols").eval("n_rows**0.5 - noise_rows**0.5")
    assert f" in {lead.idxmax()} conditions" in page.inner_text("#facts")
    assert lead.idxmax() != len(result.best(1)[0].columns)
    assert page.locator("#biclusters td:text-is('yes')").count() == len(result)
    mark = page.locator("#frontier .trace").nth(1).locator(".point").nth(2).bounding_box()
    page.mouse.click(mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2)
    best = next(each for each in result if len(each.columns) == 4)
    page.locator(f"#chosen:text-is('Bicluster {best.id}')").wait_for(timeout=5000)
