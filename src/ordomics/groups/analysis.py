"""The genes that differ between groups of replicates, as biclusters, tables and words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ordomics.arrays import Floats
from ordomics.engine.kernels.ranks import Indices
from ordomics.errors import InputError
from ordomics.groups.design import Design, checked
from ordomics.groups.linear_model import (
    GroupTest,
    LinearFit,
    are_comparable,
    count_weights,
    discount_floor,
    fit_groups,
    moderated_test,
    shows_noise,
)
from ordomics.groups.orders import (
    STEP_P,
    Estimates,
    Membership,
    gather,
    own_orders,
    rising_groups,
)
from ordomics.groups.scale import (
    MIN_GENES_TO_NORMALIZE,
    Measurements,
    choose_scale,
    high_enough,
    refine_depths,
    scale_text,
)
from ordomics.io.matrix import Matrix, picked_annotations
from ordomics.io.names import listed, quoted
from ordomics.io.parquet import name_lists, number_array, text_array
from ordomics.io.tsv import Cell, write_tsv
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.settings import Normalize
from ordomics.results.bicluster import GENE_COLUMNS, GENES, order_text
from ordomics.stats import shortened
from ordomics.version import __version__

TESTS = "tests.tsv"

SIGNIFICANCE = (
    "The evidence is for each gene. Its q, in genes.tsv, is for the claim that it differs between "
    "the groups: of all genes with q up to 0.05, about 5% at most are expected not to. It does not "
    "say that every step of the order is right, nor that tied groups are equal. A bicluster's "
    "log10 p is that of the smallest q among its genes."
)

_N_FOLDS = 8
_MAX_DEPTH_ROUNDS = 10
_DEPTH_TOLERANCE = 0.01
_LOPSIDED = 0.8
_WHOLE_GENOME = 1000
_UNCHANGED_Q = 0.3


@dataclass(frozen=True)
class GroupAnalysis:
    """The test of each gene that could be tested, and the biclusters of those that differ."""

    matrix: Matrix
    """The genes that were tested, after normalising."""
    design: Design
    test: GroupTest
    own: Indices
    """Each gene's own order. All its levels are 0 if it does not differ."""
    found: list[Membership]
    stabilities: list[float]
    methods: list[str]


def analyse_groups(
    matrix: Matrix, design: Design, normalize: Normalize, fdr: float, *, mirror: bool
) -> GroupAnalysis:
    """Test every gene, and gather those with q up to ``fdr`` by their order of the groups."""
    scale = choose_scale(matrix, normalize)
    design = checked(design, scale.is_used)
    rows, set_aside = _testable_rows(scale, design)
    is_floor = scale.is_floor()[rows]
    scale = scale._replace(values=scale.values[rows])
    test = moderated_test(_fit(scale, is_floor, design))
    if len(rows) >= _WHOLE_GENOME and _extreme_shares(test).max() >= _LOPSIDED:
        # Logs that were never normalised leave no unchanged genes to start from.
        scale = refine_depths(scale, np.ones(len(rows), bool))
        test = moderated_test(_fit(scale, is_floor, design))
    for _ in range(_MAX_DEPTH_ROUNDS):
        before, scale = scale.depths, refine_depths(scale, test.q > _UNCHANGED_Q)
        if before is None or scale.depths is None:
            break
        test = moderated_test(_fit(scale, is_floor, design))
        if np.allclose(before, scale.depths, rtol=_DEPTH_TOLERANCE):
            break
    own, found = _biclusters(test, fdr, mirror=mirror)
    stabilities = _stabilities(found, scale, is_floor, design, fdr, mirror=mirror)

    scaling = Note("scaling", scale_text(scale))
    notes = [*scale.notes, scaling, *set_aside, *_lopsided_notes(test, design)]
    if lone := list(compress(design.names, np.bincount(design.groups) == 1)):
        text = f"Groups of a single sample, which a typing error can make: {listed(lone)}."
        notes.append(Note("single_sample_groups", text))
    names = tuple(matrix.rows[row] for row in rows)
    tested = replace(
        matrix,
        data=scale.normalized(),
        rows=names,
        notes=(*matrix.notes, *notes),
        original_ids={row: matrix.original_ids[row] for row in names if row in matrix.original_ids},
        gene_annotations=picked_annotations(matrix.gene_annotations, rows.tolist()),
    )
    methods = [*notes, _methods(design, scale, test, fdr, mirror=mirror)]
    return GroupAnalysis(tested, design, test, own, found, stabilities, methods)


def _unweighted_fits(logs: Floats, design: Design) -> list[LinearFit]:
    return [fit_groups(np.nan_to_num(logs), 1.0 - np.isnan(logs), each) for each in design.strata]


def _are_testable(fits: Sequence[LinearFit]) -> NDArray[np.bool_]:
    return are_comparable(fits) & np.any([fit.df > 0 for fit in fits], axis=0)


def _show_noise(fits: Sequence[LinearFit], is_tested: NDArray[np.bool_]) -> bool:
    return all(shows_noise(fit)[is_tested].any() for fit in fits)


def _fit(scale: Measurements, is_floor: NDArray[np.bool_], design: Design) -> list[LinearFit]:
    logs, factors = scale.transformed(), (design.groups, design.blocks)
    is_present = ~np.isnan(logs)
    fits = [
        discount_floor(e, is_floor, is_present, *factors) for e in _unweighted_fits(logs, design)
    ]
    if not scale.is_counts:
        return fits
    log_depths = np.zeros(1) if scale.depths is None else np.log2(scale.depths)
    weights = count_weights(fits[0], log_depths) * is_present
    fits = [fit_groups(np.nan_to_num(logs), weights, each) for each in design.strata]
    return [discount_floor(fit, is_floor, is_present, *factors) for fit in fits]


def _testable_rows(scale: Measurements, design: Design) -> tuple[Indices, list[Note]]:
    """The rows to test, and notes that count the others."""
    is_high, rule = high_enough(scale, design.groups)
    if not is_high.any():
        raise InputError(f"no gene can be tested: none varies and has {rule}. Check the matrix.")
    fits = _unweighted_fits(scale.transformed()[is_high], design)
    rows = np.flatnonzero(is_high)[is_tested := _are_testable(fits)]
    if not len(rows):
        raise InputError(
            "no gene can be tested: none has a value in every group, and a replicate. Leave out "
            "the samples that are mostly missing."
        )
    if not _show_noise(fits, is_tested):
        raise InputError(
            "the replicates are copies of each other, or the groups and blocks explain every value "
            "exactly, so nothing shows a gene's noise. Give each replicate's own values."
        )
    notes = []
    if n_low := int((~is_high).sum()):
        text = (
            f"Of {len(is_high):,} genes, {n_low:,} were set aside as constant or too low to tell: "
            f"a test needs {rule}."
        )
        notes.append(Note("low_genes", text))
    if n_gapped := int(is_high.sum()) - len(rows):
        text = (
            f"Missing cells left {n_gapped:,} of the genes without a value in some group, or "
            "without a replicate. They were set aside."
        )
        notes.append(Note("genes_with_gaps", text))
    return rows, notes


def _extreme_shares(test: GroupTest) -> Floats:
    """The share of the genes that are lowest in each group, and then that are highest."""
    ends = (test.means.argmin(axis=1), test.means.argmax(axis=1))
    return np.array([np.bincount(end, minlength=test.means.shape[1]) / len(end) for end in ends])


def _lopsided_notes(test: GroupTest, design: Design) -> list[Note]:
    """Warn if nearly all genes differ one way, which size factors cannot tell from a bias."""
    shares = _extreme_shares(test)
    if len(test.q) < MIN_GENES_TO_NORMALIZE or shares.max() < _LOPSIDED:
        return []
    is_highest, group = divmod(int(shares.argmax()), len(design.names))
    end = "highest" if is_highest else "lowest"
    text = (
        f"{shares.max():.0%} of the genes are {end} in {quoted(design.names[group])}. Unless you "
        "expect that, the samples are not on one scale: give raw counts, or normalise them first."
    )
    return [Note("lopsided_groups", text)]


def _biclusters(test: GroupTest, fdr: float, *, mirror: bool) -> tuple[Indices, list[Membership]]:
    own = np.zeros(test.means.shape, np.intp)
    genes = np.flatnonzero(test.q <= fdr)
    if not len(genes):
        return own, []
    estimates = Estimates(test.means, test.covariance, test.df).take(genes)
    own[genes] = own_orders(estimates, max(fdr, STEP_P))
    found = gather(estimates, own[genes], test.q[genes], mirror=mirror)
    return own, [each._replace(genes=genes[each.genes]) for each in found]


def _stabilities(
    found: list[Membership],
    scale: Measurements,
    is_floor: NDArray[np.bool_],
    design: Design,
    fdr: float,
    *,
    mirror: bool,
) -> list[float]:
    """Each bicluster's mean Jaccard index with its best match, when a fold of samples is left out.

    It is NaN if no sample can be spared.
    """
    if not found:
        return []
    folds = np.argsort(np.lexsort((design.blocks, design.groups))) % _N_FOLDS
    matches = []
    for fold in np.unique(folds):
        logs = np.where(folds == fold, np.nan, scale.transformed())
        fits = _unweighted_fits(logs, design)
        rows = np.flatnonzero(is_tested := _are_testable(fits))
        if not _show_noise(fits, is_tested):
            continue
        part = scale._replace(values=np.where(folds == fold, np.nan, scale.values[rows]))
        test = moderated_test(_fit(part, is_floor[rows], design))
        _, again = _biclusters(test, fdr, mirror=mirror)
        number_of = np.full(len(logs), len(again))
        for number, each in enumerate(again):
            number_of[rows[each.genes]] = number
        sizes = np.bincount(number_of, minlength=len(again) + 1)[:-1]
        shared = (np.bincount(number_of[e.genes], minlength=len(again) + 1)[:-1] for e in found)
        matches.append(
            [
                (both / (sizes + len(each.genes) - both)).max(initial=0)
                for each, both in zip(found, shared, strict=True)
            ]
        )
    return np.mean(matches, axis=0).tolist() if matches else [np.nan] * len(found)


def select(
    analysis: GroupAnalysis, top: int | None, gene: str | None
) -> tuple[GroupAnalysis, list[Note]]:
    """Keep the first ``top`` biclusters, or the one with ``gene``. Say what that leaves out."""
    kept = list(range(len(analysis.found)))
    if gene is not None:
        if gene not in analysis.matrix.rows:
            raise InputError(f"{quoted(gene)} is too low, or has too few values, to be tested.")
        row = analysis.matrix.rows.index(gene)
        kept = [number for number in kept if row in analysis.found[number].genes]
    kept = kept[:top]
    found = [analysis.found[number] for number in kept]
    n_left_out = sum(len(each.genes) for each in analysis.found) - sum(len(e.genes) for e in found)
    note = Note(
        "genes_not_listed",
        f"{option('top' if gene is None else 'gene')} leaves out {n_left_out:,} of the genes that "
        f"differ, in {len(analysis.found) - len(found):,} of the biclusters. {TESTS} has them all.",
    )
    stabilities = [analysis.stabilities[number] for number in kept]
    return replace(analysis, found=found, stabilities=stabilities), [note] * bool(n_left_out)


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
    """Write the members to ``genes.tsv``, and every gene that was tested to ``tests.tsv``."""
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
    columns: list[Sequence[Cell]] = [matrix.rows, matrix.symbols, bicluster_of, own_words]
    columns += [[*map(shortened, test.f.tolist())], test.p.tolist(), q]
    columns += [[*map(shortened, each)] for each in differences.tolist()]
    lines = list(zip(*columns, strict=True))
    write_tsv(folder / TESTS, header, (lines[row] for row in np.argsort(test.p, kind="stable")))


def _methods(
    design: Design, scale: Measurements, test: GroupTest, fdr: float, *, mirror: bool
) -> str:
    strata = (
        " Estimates within and between subjects had a variance each, and were combined by their "
        "precision."
    ) * (len(design.strata) > 1)
    weights = ", with precision weights from the counts' mean-variance trend" * scale.is_counts
    reverse = " An order and its reverse formed one bicluster." * mirror
    return (
        f"With ordomics {__version__}, {len(test.q):,} genes were tested for a difference between "
        f"the {len(design.names)} groups of {quoted(design.group_by)} in {len(design.groups):,} "
        f"samples{design.allowance}. Each gene had a linear model{weights}.{strata} "
        "Its variance was moderated "
        f"towards a trend on the mean by empirical Bayes ({test.prior_df:.1f} prior degrees of "
        "freedom), and the p-values of the F-tests were adjusted by Benjamini and Hochberg's "
        f"method. For each gene with q up to {fdr:g}, neighbouring groups were tied until every "
        f"remaining step was significant at {STEP_P}. Genes with one order formed a bicluster, and "
        f"those of rare orders joined a commoner order that they fitted.{reverse}"
    )
