"""The genes that differ between groups of replicates, gathered by their order of the groups."""

from dataclasses import dataclass, replace

import numpy as np

from ordomics.engine.kernels.ranks import Indices
from ordomics.errors import InputError
from ordomics.groups.contrasts import chosen_pairs, contrasts_of
from ordomics.groups.design import Design, Grouping, checked
from ordomics.groups.genes import GeneModel, gene_tests
from ordomics.groups.linear_model import GroupTest
from ordomics.groups.orders import STEP_P, Membership, estimates_of, gather, own_orders
from ordomics.groups.scale import choose_scale
from ordomics.io.matrix import Matrix
from ordomics.io.names import quoted
from ordomics.notes import Note
from ordomics.options import option
from ordomics.prepare.settings import Normalize
from ordomics.results.contrasts import Contrast
from ordomics.version import __version__

TESTS = "tests.tsv"

SIGNIFICANCE = (
    "The evidence is for each gene. Its q, in genes.tsv, is for the claim that it differs between "
    "the groups: of all genes with q up to 0.05, about 5% at most are expected not to. It does not "
    "say that every step of the order is right, nor that tied groups are equal. A bicluster's "
    "log10 p is that of the smallest q among its genes."
)

_N_FOLDS = 8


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
    contrasts: list[Contrast]
    set_aside: list[tuple[str, str, str]]
    """The id, the symbol and the reason of each gene that was not tested."""
    methods: list[str]


def analyse_groups(
    matrix: Matrix, design: Design, normalize: Normalize, grouping: Grouping, *, mirror: bool
) -> GroupAnalysis:
    """Test every gene, and gather those with q up to ``fdr`` by their order of the groups."""
    pairs, scale = chosen_pairs(design.names, grouping.contrast), choose_scale(matrix, normalize)
    design, fdr, min_fold = checked(design, scale.is_used), grouping.fdr, grouping.min_fold
    if min_fold > 1 and not scale.gives_folds:
        raise InputError(
            f"{option('min_fold')} needs counts, intensities or logs, and these values are none of "
            "them. Give their log2, or leave the option out."
        )
    rows, model, test, reasons, notes = gene_tests(
        scale, design, min_fold, asks=normalize == "auto"
    )
    own, found = _biclusters(test, fdr, mirror=mirror)
    contrasts = contrasts_of(test, model.absences, design.names, pairs, min_fold)
    names = {matrix.rows[row] for row in rows}
    tested = replace(
        matrix.with_rows(rows.tolist()).with_notes(*notes),
        data=model.scale.normalized(),
        original_ids={row: name for row, name in matrix.original_ids.items() if row in names},
    )
    return GroupAnalysis(
        tested,
        design,
        test,
        own,
        found,
        _stabilities(found, model, fdr, mirror=mirror),
        [each._replace(is_fold=scale.gives_folds) for each in contrasts],
        [(matrix.rows[row], matrix.symbols[row], reasons[row]) for row in sorted(reasons)],
        [*notes, _methods(model, test, fdr, mirror=mirror)],
    )


def _biclusters(test: GroupTest, fdr: float, *, mirror: bool) -> tuple[Indices, list[Membership]]:
    own = np.zeros(test.means.shape, np.intp)
    genes = np.flatnonzero(test.q <= fdr)
    if not len(genes):
        return own, []
    estimates = estimates_of(test, genes)
    own[genes] = own_orders(estimates)
    found = gather(estimates, own[genes], test.q[genes], mirror=mirror)
    return own, [each._replace(genes=genes[each.genes]) for each in found]


def _stabilities(
    found: list[Membership], model: GeneModel, fdr: float, *, mirror: bool
) -> list[float]:
    """Each bicluster's mean Jaccard index with its best match, when a fold of samples is left out.

    It is NaN if no sample can be spared.
    """
    if not found:
        return []
    shares, blocks, _, row_of = model.design.strata[0]
    folds = np.argsort(np.lexsort((blocks, shares.argmax(axis=1)))) % _N_FOLDS
    folds = folds if row_of is None else folds[row_of]
    matches = []
    for rows, test in filter(None, (model.without(folds == fold) for fold in np.unique(folds))):
        _, again = _biclusters(test, fdr, mirror=mirror)
        number_of = np.full(len(model.weights), len(again))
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
            [reason] = (reason for name, _, reason in analysis.set_aside if name == gene)
            raise InputError(f"{quoted(gene)} could not be tested: {reason}.")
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


def _methods(model: GeneModel, test: GroupTest, fdr: float, *, mirror: bool) -> str:
    design, scale = model.design, model.scale
    fold = (
        f" Tests were for a change of more than {model.min_fold:g}-fold, as in limma's treat, and "
        "a gene's own p was the smallest over all pairs of groups, times their number."
    ) * (model.min_fold > 1)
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
        "freedom). The p-values of the F-tests, and those of each contrast's t-tests, were "
        f"adjusted by Benjamini and Hochberg's method.{fold} For each gene with q up to {fdr:g}, "
        f"neighbouring groups were tied until every step was significant at {STEP_P}. Groups that "
        f"under {STEP_P:.0%} of these genes told apart were also tied, unless the gene's own q for "
        f"them was at most {STEP_P}. Genes with one order formed a bicluster, and "
        f"those of rare orders joined a commoner order that they fitted.{reverse}"
    )
