"""The tables of a test between groups: its biclusters, their members, and every gene's test."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from ordomics.arrays import Floats
from ordomics.engine.kernels.ranks import Indices
from ordomics.groups.analysis import TESTS, GroupAnalysis
from ordomics.groups.design import Design
from ordomics.groups.orders import Membership, rising_groups
from ordomics.io.parquet import name_lists, number_array, text_array
from ordomics.io.tsv import Cell, write_tsv
from ordomics.results.bicluster import GENE_COLUMNS, GENES, order_text
from ordomics.results.contrasts import write_contrasts
from ordomics.stats import shortened


def _ranked(analysis: GroupAnalysis, each: Membership) -> tuple[Membership, Floats]:
    """The members, best fitting first, and their correlations with the members' mean profile."""
    profiles = analysis.test.means[each.genes] * np.where(each.falls, -1, 1)[:, None]
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True)
    shape = profiles.sum(axis=0)
    fits = (profiles @ shape / np.linalg.norm(shape)).round(5)
    ranking = np.lexsort((analysis.test.p[each.genes], -fits))
    return Membership(each.levels, each.genes[ranking], each.falls[ranking]), fits[ranking]


def group_table(analysis: GroupAnalysis) -> pa.Table:
    """The table of ``biclusters.parquet``."""
    design, found = analysis.design, [_ranked(analysis, each)[0] for each in analysis.found]
    genes, groups = text_array(analysis.matrix.rows), text_array(design.names)

    def names(axis: pa.Array, lists: list[Indices]) -> pa.Array:
        picks = np.concatenate([np.empty(0, np.int32), *lists], dtype=np.int32)
        return name_lists(axis, picks, [len(each) for each in lists])

    sizes = number_array(np.array([len(each.genes) for each in found], np.int64))
    rising = names(groups, [np.argsort(each.levels, kind="stable") for each in found])
    nobody = names(genes, [each.genes[:0] for each in found])
    levels = number_array(np.sort([each.levels for each in found]).astype(np.int64).ravel())
    edges = number_array(np.arange(len(found) + 1, dtype=np.int32) * len(design.names))
    log10_q = np.log10([analysis.test.q[each.genes].min() for each in found])
    table = {
        "id": number_array(np.arange(1, len(found) + 1, dtype=np.int64)),
        "n_genes": sizes,
        "n_rows": sizes,
        "n_cols": number_array(np.full(len(found), len(design.names), np.int64)),
        "order": text_array([_words(design, each.levels) for each in found]),
        "genes": names(genes, [each.genes for each in found]),
        "conditions": rising,
        "columns": rising,
        "levels": pa.ListArray.from_arrays(edges, levels),
        "rows": names(genes, [np.sort(each.genes) for each in found]),
        "mirrored": names(genes, [np.sort(each.genes[each.falls]) for each in found]),
        "near": nobody,
        "near_mirrored": nobody,
        "log10_p": number_array(np.ceil(1e4 * log10_q) / 1e4),
        "log10_p_uniform": number_array(np.full(len(found), np.nan)),
        "stability": number_array(np.round(np.array(analysis.stabilities, np.float64), 3)),
        "group_by": text_array([design.group_by] * len(found)),
        "natural_order": names(groups, [np.arange(len(design.names))] * len(found)),
    }
    return pa.Table.from_arrays(list(table.values()), names=list(table))


def _words(design: Design, levels: Indices) -> str:
    return order_text(*rising_groups(design.names, levels)) if levels.any() else ""


def write_gene_tables(folder: Path, analysis: GroupAnalysis) -> None:
    """Write the members to ``genes.tsv``, every gene to ``tests.tsv``, and the contrasts."""
    matrix, design, test = analysis.matrix, analysis.design, analysis.test
    orders, order_of = np.unique(analysis.own, axis=0, return_inverse=True)
    words = [_words(design, levels) for levels in orders]
    own_words, q = [words[order] for order in order_of.ravel()], test.q.tolist()
    bicluster_of: list[int | None] = [None] * len(q)

    def members() -> Iterator[list[Cell]]:
        for number, found in enumerate(analysis.found, 1):
            (levels, genes, falls), fits = _ranked(analysis, found)
            followed = np.where(falls[:, None], levels.max() - levels, levels)
            is_exact = (analysis.own[genes] == followed).all(axis=1)
            for row, mirrored, exact, fit in zip(genes, falls, is_exact, fits, strict=True):
                bicluster_of[row] = number
                direction = "mirrored" if mirrored else "rising"
                names = [matrix.rows[row], matrix.symbols[row]]
                yield [number, *names, direction, bool(exact), float(fit), q[row], own_words[row]]

    write_tsv(folder / GENES, [*GENE_COLUMNS, "q", "own_order"], members())
    header = ["gene", "symbol", "bicluster", "own_order", "f", "p", "q"]
    header += [f"{name} vs {design.names[0]}" for name in design.names[1:]]
    differences = (test.means[:, 1:] - test.means[:, :1]).T
    if test.is_absent is not None:
        differences[(test.is_absent[:, 1:] & test.is_absent[:, :1]).T] = np.nan
    columns: list[Sequence[Cell]] = [matrix.rows, matrix.symbols, bicluster_of, own_words]
    columns += [[*map(shortened, test.f.tolist())], test.p.tolist(), q]
    columns += [[*map(shortened, each)] for each in differences.tolist()]
    lines = list(zip(*columns, strict=True))
    tested = ([*lines[row], ""] for row in np.argsort(test.p, kind="stable"))
    blanks = [None] * (len(header) - 2)
    set_aside = ([gene, symbol, *blanks, reason] for gene, symbol, reason in analysis.set_aside)
    write_tsv(folder / TESTS, [*header, "reason"], chain(tested, set_aside))
    write_contrasts(folder, analysis.contrasts, matrix)
