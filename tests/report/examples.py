"""Small results for the report's tests."""

from dataclasses import replace

import numpy as np

from ordomics.io.matrix import Matrix, Source
from ordomics.results.bicluster import Bicluster
from ordomics.results.records import DiscoveryRecord, MiningRecord
from ordomics.results.traits import ScoredSamples

AWKWARD_NAMES = (
    "<img src=x>",
    "</script><!--",
    "<b>x</b>",
    "%{y}",
    "007",
    "2020-01-01",
    "R&D; &lt; $x$",
    "10µM \"a\" 'b'",
)


def run_record(kind=None, **changes):
    kind = kind or (DiscoveryRecord if changes.get("command") == "discover" else MiningRecord)
    common = {
        "command": "mine",
        "version": "1.2.3",
        "options": {"min_rows": 2, "max_cols": None, "count": False},
        "inputs": [Source("/private/study/levels.tsv", "ab" * 32)],
        "seconds": {"search": 1.5},
        "methods": "How it was done.",
    }
    if issubclass(kind, MiningRecord):
        common |= {"shape": (1, 1), "n_biclusters": 0, "significance": "What p means."}
    return kind(**common | changes)


def labelled(values):
    values = np.asarray(values, dtype=float)
    n_rows, n_cols = values.shape
    rows, columns = (f"g{row}" for row in range(n_rows)), (f"c{col}" for col in range(n_cols))
    return Matrix(values, tuple(rows), tuple(columns))


def noise(n_rows, n_cols):
    return labelled(np.random.default_rng(0).normal(size=(n_rows, n_cols)).round(2))


def made_up_scores(matrix, biclusters):
    """The report only sorts by the scores, so any will do."""
    scores = np.random.default_rng(0).uniform(-1, 1, matrix.shape[1])
    return ScoredSamples({each.id: scores for each in biclusters})


def following(matrix, order, *, id=1, log10_p=-3.0, mirror=False):
    steps = np.diff(matrix.values[:, order], axis=1)
    rising, falling = (steps > 0).all(axis=1), (steps < 0).all(axis=1) & mirror
    return Bicluster(
        id=id,
        columns=tuple(matrix.columns[column] for column in order),
        rows=tuple(matrix.rows[row] for row in np.flatnonzero(rising | falling)),
        mirrored=tuple(matrix.rows[row] for row in np.flatnonzero(falling)),
        log10_p=log10_p,
    )


def whole(matrix, rows=None, **fields):
    return replace(Bicluster(1, matrix.columns, rows or matrix.rows, (), -3.0), **fields)


def every_role():
    matrix = noise(900, 5)
    exact = following(matrix, [3, 0, 2], mirror=True)
    rising = [row for row in exact.rows if row not in exact.mirrored]
    return matrix, replace(exact, group=(rising[-1], exact.mirrored[-1]))


def with_noise(matrix, n_genes, n_conditions, n_core=8, id=1):
    """A bicluster as `discover` shapes them, of rows and columns that are picked at random."""
    random = np.random.default_rng(id)
    genes = tuple(matrix.rows[row] for row in random.permutation(len(matrix.rows))[:n_genes])
    columns = random.permutation(len(matrix.columns))[:n_conditions]
    conditions = tuple(matrix.columns[column] for column in columns)
    return Bicluster(
        id=id,
        genes=genes,
        conditions=conditions,
        columns=conditions[:: n_conditions // n_core][:n_core],
        rows=genes[:3],
        mirrored=genes[2:3],
        near=genes[3:],
        near_mirrored=genes[3::4],
        log10_p=-9.0,
        stability=0.875,
    )


def noisy():
    matrix = noise(400, 30)
    return matrix, with_noise(matrix, 203, 24)


def noisy_and_wide():
    matrix = noise(40, 2000)
    return matrix, with_noise(matrix, 6, 2000)


def awkward_names():
    size = len(AWKWARD_NAMES)
    values = np.arange(1.0, size * size + 1).reshape(size, size)
    matrix = Matrix(values, AWKWARD_NAMES, AWKWARD_NAMES)
    return matrix, whole(matrix, AWKWARD_NAMES[:7])


def awkward_values():
    matrix = labelled(
        [
            [-np.inf, 1, 2, np.inf],
            [5000.000000001, 5000.000000002, 5000.000000003, 5000.000000004],
            [7, 7, 7, 7],
            [np.nan, 3, np.nan, 1],
            [np.nan] * 4,
        ]
    )
    return matrix, whole(matrix, ("g0", "g1"))


def wide():
    matrix = labelled(np.sort(noise(12, 300).values))
    names = tuple(f"{'heat shock 🔥 ' * 5}{column}" for column in matrix.columns)
    matrix = replace(matrix, columns=names)
    return matrix, whole(matrix, ("g3", "g4"), group=("g3", "g4"))


def grouped():
    """Unequal groups whose samples are mixed in the file, with a missing cell."""
    labels = ("6 h", "<b>0</b>", "24 h", "6 h", "<b>0</b>", "24 h", "6 h")
    matrix = replace(noise(30, 7), sample_annotations={"time": labels})
    matrix.values[1, 3] = np.nan
    rising, natural = ("24 h", "<b>0</b>", "6 h"), ("<b>0</b>", "6 h", "24 h")
    design = {"levels": (0, 0, 1), "group_by": "time", "natural_order": natural}
    return matrix, Bicluster(1, rising, ("g0", "g1", "g2"), ("g2",), -3.0, **design)


def switched_counts():
    """Counts of 200 genes, of which 150 are switched, up or down, in the last 10 of 30 samples."""
    random = np.random.default_rng(0)
    is_on = np.arange(30) >= 20
    falls = np.arange(200) % 5 == 4
    means = np.where(is_on != falls[:, None], 800, 20) * random.lognormal(0, 0.3, (200, 30))
    annotations = {
        "<b>type</b>": tuple("T" if on else "<i>B" for on in is_on),
        "site": tuple("Rome" if column >= 16 else "Oslo" for column in range(30)),
    }
    matrix = replace(
        labelled(random.poisson(means)),
        sample_annotations=annotations,
        gene_annotations={"symbol": tuple(f"SYM{row}" for row in range(200))},
    )
    genes = matrix.rows[:150]
    return matrix, Bicluster(
        id=1,
        genes=genes,
        conditions=matrix.columns,
        columns=("c0", "c29"),
        rows=genes[:2],
        mirrored=(),
        near=genes[2:],
        near_mirrored=genes[4::5],
        log10_p=-9.0,
        stability=0.9,
        name="SYM0, SYM1, SYM2",
        kind="module",
        on=matrix.columns[20:],
        variance_explained=0.4567,
    )
