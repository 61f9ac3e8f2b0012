import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import zscore

from ordomics.errors import InputError, OptionError
from ordomics.report.figures import bicluster_figure, counts_figure
from tests.report import examples
from tests.report.examples import awkward_values, every_role, following, labelled, noise, whole


def traces_on(figure, axis):
    return [trace for trace in figure.data if trace.xaxis == axis]


def genes_drawn(traces):
    return [trace.text[0].split("<br>")[0] for trace in traces]


def test_panels_hold_the_values_in_file_order_and_rising_order():
    matrix = noise(60, 6)
    bicluster = following(matrix, [4, 0, 2])
    cells = matrix.to_frame().loc[list(bicluster.rows)]
    figure = bicluster_figure(matrix, bicluster)
    for axis, layout, columns in [
        ("x", figure.layout.xaxis, ["c0", "c2", "c4"]),
        ("x2", figure.layout.xaxis2, ["c4", "c0", "c2"]),
    ]:
        assert list(layout.ticktext) == columns
        assert [list(line.y) for line in traces_on(figure, axis)] == cells[columns].values.tolist()


def test_a_sample_is_named_in_the_figure_and_keeps_every_role():
    matrix, bicluster = every_role()
    lines = traces_on(bicluster_figure(matrix, bicluster), "x")
    drawn = {line.legendgroup: [] for line in lines}
    for line, gene in zip(lines, genes_drawn(lines), strict=True):
        drawn[line.legendgroup].append(gene)
    assert (*drawn["group"], *drawn["group_mirrored"]) == bicluster.group
    assert set(drawn["rising"]) < set(bicluster.rows) - set(bicluster.mirrored)
    assert set(drawn["mirrored"]) < set(bicluster.mirrored)
    legend = {line.name: line.line.color for line in lines if line.showlegend}
    assert len(set(legend.values())) == 4
    size = len(bicluster.mirrored) - 1
    assert f"Mirrored, not in group: sample of {len(drawn['mirrored'])} from {size} genes" in legend


def test_a_bicluster_with_noise_is_standardised_and_has_its_core_marked():
    matrix, bicluster = examples.noisy()
    figure = bicluster_figure(matrix, bicluster)
    lines = traces_on(figure, "x2")
    cells = matrix.to_frame().loc[genes_drawn(lines), list(bicluster.conditions)]
    np.testing.assert_allclose(
        [line.y for line in lines], zscore(cells, axis=1, ddof=1), atol=1e-12
    )
    assert {line.name for line in lines} == {
        "Rising, exact core: 2 genes",
        "Mirrored, exact core: 1 gene",
        "Rising, up to noise: sample of 73 from 150 genes",
        "Mirrored, up to noise: sample of 24 from 50 genes",
    }
    marks = [shape for shape in figure.layout.shapes if shape.type == "path"]
    for shape, axis in zip(marks, ("xaxis", "xaxis2"), strict=True):
        places = [int(float(left) + 0.5) for left in re.findall(r"M(.*?),", shape.path)]
        assert tuple(figure.layout[axis].ticktext[place] for place in places) == bicluster.columns


def test_of_many_conditions_the_core_and_the_ends_are_drawn():
    matrix, bicluster = examples.noisy_and_wide()
    figure = bicluster_figure(matrix, bicluster)
    drawn = [text.split("<br>")[1] for text in traces_on(figure, "x2")[0].text]
    assert drawn == [name for name in bicluster.conditions if name in drawn]
    assert {*bicluster.columns, *bicluster.conditions[:10], *bicluster.conditions[-10:]} < {*drawn}
    assert 300 <= len(drawn) <= 328
    assert f"Sample of {len(drawn)} from 2,000 conditions" in figure.layout.xaxis2.title.text


def test_of_many_conditions_both_ends_are_named_whole_and_apart():
    matrix = noise(40, 173)
    matrix = replace(matrix, columns=tuple(f"{'heat ' * 6}{n}{' min' * 6}" for n in range(173)))
    bicluster = examples.with_noise(matrix, 6, 173)
    ends = (*bicluster.conditions[:16], *bicluster.conditions[-16:])
    layout = bicluster_figure(matrix, bicluster).layout
    leaders = [shape.path for shape in layout.shapes if shape.ysizemode == "pixel"]
    for axis, path, order in zip(
        (layout.xaxis, layout.xaxis2), leaders, (matrix.columns, bicluster.conditions), strict=True
    ):
        starts, tips = np.array(re.findall(r"M(\d+),0V-4L(.*?),", path), float).T
        assert axis.ticktext == tuple(name for name in order if name in ends)
        assert axis.ticktext == tuple(order[int(start)] for start in starts)
        assert axis.tickvals == tuple(tips)
        assert np.diff([-2.3, *tips, 174.3]).min() > 173 / 49


def test_a_long_title_is_kept_whole_on_several_lines():
    matrix, bicluster = examples.grouped()
    short = bicluster_figure(matrix, bicluster).layout
    long = bicluster_figure(matrix, replace(bicluster, id=int("9" * 200))).layout
    lines = long.title.text.split("<br>")
    assert "".join(lines).count("9") == 200
    assert max(map(len, lines)) * 7 < long.width + 100
    assert long.height - short.height == long.margin.t - short.margin.t > 0


def test_the_sample_ignores_values_and_spans_the_matrix():
    first, second = noise(1000, 3), labelled(np.ones((1000, 3)))
    samples = [genes_drawn(traces_on(bicluster_figure(m, whole(m)), "x")) for m in (first, second)]
    assert samples[0] == samples[1]
    assert {int(gene[1:]) // 100 for gene in samples[0]} == set(range(10))


def test_max_rows_can_draw_every_row():
    matrix = noise(130, 3)
    lines = traces_on(bicluster_figure(matrix, whole(matrix), max_rows=130), "x")
    assert tuple(genes_drawn(lines)) == matrix.rows
    assert lines[0].name == "Rising: 130 genes"


def test_infinite_missing_constant_and_close_values():
    figure = bicluster_figure(*awkward_values())
    infinite, close = traces_on(figure, "x2")
    assert infinite.y == (None, 1, 2, None)
    assert "2 missing or infinite values" in figure.layout.xaxis2.title.text
    assert len(set(close.y)) == len({text.split("<br>")[2] for text in close.text}) == 4


def test_z_scores_of_huge_and_tiny_values():
    matrix = labelled([[1e300, 2e300, 3e300], [1e-300, 2e-300, 3e-300]])
    lines = traces_on(bicluster_figure(matrix, whole(matrix), scale="z"), "x")
    np.testing.assert_allclose([line.y for line in lines], [[-1, 0, 1]] * 2, atol=1e-12)


def test_log_scale():
    matrix = labelled([[1, 10, 100], [2, 30, 4000]])
    assert bicluster_figure(matrix, whole(matrix), scale="log").layout.yaxis2.type == "log"


@pytest.mark.parametrize(
    ("option", "message"),
    [({"scale": "log"}, "zero or less"), ({"scale": "rank"}, "'rank'"), ({"max_rows": 0}, "not 0")],
)
def test_bad_options_are_refused(option, message):
    matrix = labelled([[0, 1], [2, 3]])
    with pytest.raises(OptionError, match=message):
        bicluster_figure(matrix, whole(matrix), **option)


def test_a_bicluster_from_another_matrix_is_refused():
    matrix = noise(3, 3)
    with pytest.raises(InputError, match="'ACT1'"):
        bicluster_figure(matrix, whole(matrix, ("ACT1",)))


def test_counts_have_a_line_for_each_number_of_rows_which_breaks_at_zero():
    figure = counts_figure({(2, 10): 500, (2, 11): 40, (2, 14): 1, (3, 10): 7, (4, 10): 0})
    assert [(line.name, line.x, line.y) for line in figure.data] == [
        ("2", (10, 11, 12, 14), (500, 40, None, 1)),
        ("3", (10,), (7,)),
    ]


@pytest.mark.parametrize(
    "heights", [range(2, 5000), range(2, 10), range(900, 909), [*range(2, 9), 60_000]]
)
def test_bands_of_rows_count_each_bicluster_once(heights):
    counts = {(rows, cols): rows % 7 + cols for rows in heights for cols in (3, 4)}
    lines = counts_figure(counts).data
    assert 1 < len(lines) <= 7
    assert sum(sum(line.y) for line in lines) == sum(counts.values())
    for line in lines:
        ends = [int(end.replace(",", "")) for end in line.name.split("\N{EN DASH}")]
        assert line.y[0] == sum(counts[rows, 3] for rows in heights if ends[0] <= rows <= ends[-1])


def test_no_counts_give_an_empty_figure():
    assert counts_figure({}).data == ()
