"""The page in headless Chromium. ``open_report`` also fails on script errors and requests."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from ordomics.report.bicluster_panels import Sampler, heat_panel, line_panel, view_of
from ordomics.results.bicluster import Bicluster
from tests.report import examples
from tests.report.examples import AWKWARD_NAMES, following, labelled, noise, whole
from tests.report.reading import as_seen, saved_svg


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
    expect(page.locator("#rising-order .scatterlayer .trace")).to_have_count(12)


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
    expect(page.locator("#heat-map .ytick text").first).to_have_text("ACT1 (g0)")
    assert (listed(page, "genes"), listed(page, "symbols")) == (("g0", "g2"), ("ACT1",))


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
        for section in (*view["members"], view["others"]):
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
        ("#heat-map .ytick text", AWKWARD_NAMES),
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


def rounded(figures):
    """Python from 3.12 on sums floats more exactly than JavaScript does."""
    return json.loads(figures, parse_float=lambda text: round(float(text), 10))


@pytest.mark.parametrize(
    "example",
    ["every_role", "awkward_names", "awkward_values", "wide", "noisy", "noisy_and_wide", "grouped"],
)
def test_the_page_and_python_draw_the_same(open_report, example):
    matrix, bicluster = getattr(examples, example)()
    view = view_of(matrix, Sampler(matrix).excerpt(bicluster))
    in_python = [
        line_panel(view, rising=False, scale="linear"),
        line_panel(view, rising=True, scale="z"),
        heat_panel(view),
    ]
    in_page = open_report(matrix, [bicluster]).evaluate(
        """() => {
            const view = viewOf(biclusters[0]);
            return JSON.stringify([
                linePanel(view, { rising: false, scale: "linear" }),
                linePanel(view, { rising: true, scale: "z" }),
                heatPanel(view),
            ]);
        }"""
    )
    assert rounded(in_page) == rounded(json.dumps(in_python))
