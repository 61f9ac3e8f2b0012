"""The test of each gene for a difference between the groups, and why some genes have none."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Flags, Floats, Ints
from ordomics.errors import InputError
from ordomics.groups.absence import (
    Absences,
    are_marginal,
    at_limits,
    find_absences,
    q_beside_absences,
)
from ordomics.groups.contrasts import beyond_fold
from ordomics.groups.design import Design
from ordomics.groups.linear_model import (
    GroupTest,
    LinearFit,
    are_comparable,
    count_weights,
    discount_floor,
    fit_groups,
    moderated_test,
)
from ordomics.groups.scale import MAX_PANEL, Measurements, high_enough, refine_depths, scale_text
from ordomics.groups.variances import noisy_groups, unpooled_test
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.options import option

_MAX_DEPTH_ROUNDS = 10
_DEPTH_TOLERANCE = 0.01
_LOPSIDED = 0.8
_PANEL_LOPSIDED = 0.7
_UNCHANGED_Q = 0.3
_PANEL_UNCHANGED_Q = 0.1
"""A panel has too few genes to spare the doubtful ones: its factors would drift."""
_MIN_UNCHANGED = 1 / 3
_REACHES = 3
"""So many median distances are two standard deviations."""


class GeneModel(NamedTuple):
    """All that the test needs, for the genes that have one."""

    scale: Measurements
    weights: Floats
    """Each cell's precision. A missing one has 0."""
    is_floor: Flags
    absences: Absences
    design: Design
    noisy: list[int]
    """The groups with variances of their own."""
    min_fold: float = 1

    def fits(self) -> list[LinearFit]:
        logs, design = np.nan_to_num(self.scale.transformed()), self.design
        fits = (fit_groups(logs, self.weights, each) for each in design.strata)
        factors = (self.is_floor, self.weights > 0, design.groups, design.blocks)
        return [discount_floor(fit, *factors) for fit in fits]

    def test(self, fits: list[LinearFit] | None = None) -> GroupTest:
        design, test = self.design, None
        if self.noisy:
            cells = (self.scale.transformed(), self.weights, self.is_floor)
            test = unpooled_test(*cells, design.groups, design.strata[0], self.noisy)
        test = test or moderated_test(fits or self.fits())
        p = beyond_fold(test, self.min_fold) if self.min_fold > 1 else test.p
        p = np.maximum(p, self.absences.chance)
        q = q_beside_absences(p, self.absences.chance > 0)
        return test._replace(p=p, q=q, is_absent=self.absences.is_absent)

    def take(self, genes: Ints) -> "GeneModel":
        return self._replace(
            scale=self.scale._replace(values=self.scale.values[genes]),
            weights=self.weights[genes],
            is_floor=self.is_floor[genes],
            absences=self.absences.take(genes),
        )

    def without(self, is_left_out: Flags) -> tuple[Ints, GroupTest] | None:
        """The genes that can still be tested without these units, and their test."""
        model = self._replace(weights=self.weights * ~is_left_out)
        is_tested = _are_testable(fits := model.fits())
        if not all(fit.shows_noise[is_tested].any() for fit in fits):
            return None
        genes = np.flatnonzero(is_tested)
        return genes, model.test(fits) if is_tested.all() else model.take(genes).test()


class GeneTests(NamedTuple):
    """The model of the genes that could be tested, and the reason of each other gene."""

    rows: Ints
    model: GeneModel
    test: GroupTest
    reasons: dict[int, str]
    notes: list[Note]


def gene_tests(scale: Measurements, design: Design, min_fold: float, *, asks: bool) -> GeneTests:
    """With ``asks``, a panel that shifts as a whole is a question and is not evened out."""
    is_high, rule = high_enough(scale, design.groups)
    if not is_high.any():
        raise InputError(f"no gene can be tested: none varies and has {rule}. Check the matrix.")
    rows = np.flatnonzero(is_high)
    whole = _unweighted(scale._replace(values=scale.values[rows]), scale.is_floor()[rows], design)
    # Size factors come first, since detection limits are compared after normalising.
    kept, model = _testable(whole)
    measured = set(kept.tolist())
    if asks and scale.is_panel:
        _ask_about_shift(model)
    model, test = _levelled(model)
    scale = model.scale._replace(values=whole.scale.values)
    logs = scale.transformed()
    absences, is_marginal = find_absences(logs, design.groups), are_marginal(logs, design.groups)
    if absences.chance.any() or is_marginal.any():
        limits = at_limits(logs, design.groups, absences.is_absent)
        is_filled = absences.is_absent[:, design.groups] & scale.is_used
        values = np.where(is_filled, scale.given(limits[:, design.groups]), scale.values)
        filled = _unweighted(scale._replace(values=values), whole.is_floor | is_filled, design)
        weights = filled.weights * ~is_marginal[:, None]
        kept, model = _testable(filled._replace(weights=weights, absences=absences))
        model = _weighted(model)
    fits = model.fits()
    if len(design.strata) == 1 and design.strata[0].rows is None:
        logs = model.scale.transformed()
        model = model._replace(noisy=noisy_groups(logs, model.weights, fits[0], design.groups))
    model = model._replace(min_fold=min_fold)
    test = model.test(fits)
    model = model._replace(noisy=model.noisy * test.is_unpooled)

    reasons = dict.fromkeys(np.flatnonzero(~is_high).tolist(), "constant or too low")
    lacks = (whole.weights > 0) @ np.eye(len(design.names))[design.groups] == 0
    for at in np.setdiff1d(np.arange(len(rows)), kept).tolist():
        absent = listed(list(compress(design.names, lacks[at])))
        reason = f"no value in {absent}, which may be chance" if absent else "too few values"
        is_near = is_marginal[at] and (absent or at in measured)
        reasons[int(rows[at])] = "too near the detection limit" if is_near else reason
    notes = [*scale.notes, Note("scaling", scale_text(model.scale))]
    notes += _set_aside_notes(is_high, rule, len(kept)) + _model_notes(model, test)
    return GeneTests(rows[kept], model, test, reasons, notes)


def _unweighted(scale: Measurements, is_floor: Flags, design: Design) -> GeneModel:
    n_genes = len(scale.values)
    absences = Absences(np.zeros((n_genes, len(design.names)), bool), np.zeros(n_genes))
    return GeneModel(scale, 1.0 - np.isnan(scale.values), is_floor, absences, design, [])


def _weighted(model: GeneModel) -> GeneModel:
    scale, is_present = model.scale, model.weights > 0
    if not scale.is_counts:
        return model
    fit = model._replace(weights=is_present.astype(np.float64)).fits()[0]
    log_depths = 0 if scale.depths is None else np.log2(scale.depths)
    return model._replace(weights=count_weights(fit, log_depths) * is_present)


def _are_testable(fits: list[LinearFit]) -> Flags:
    return are_comparable(fits) & np.any([fit.df > 0 for fit in fits], axis=0)


def _testable(model: GeneModel) -> tuple[Ints, GeneModel]:
    if not (is_tested := _are_testable(fits := model.fits())).any():
        raise InputError(
            "no gene can be tested: none has a value in every group, and a replicate. Leave out "
            "the samples that are mostly missing."
        )
    if not all(fit.shows_noise[is_tested].any() for fit in fits):
        raise InputError(
            "the replicates are copies of each other, or the groups and blocks explain every value "
            "exactly, so nothing shows a gene's noise. Give each replicate's own values."
        )
    genes = np.flatnonzero(is_tested)
    return genes, model.take(genes)


def _levelled(model: GeneModel) -> tuple[GeneModel, GroupTest]:
    """Take the size factors again and again from the genes that do not differ."""

    def refitted(is_unchanged: Flags) -> tuple[GeneModel, GroupTest]:
        new = _weighted(model._replace(scale=refine_depths(model.scale, is_unchanged)))
        return new, new.test()

    model = _weighted(model)
    test, n_genes = model.test(), len(model.weights)
    if model.scale.depths is None:
        return model, test
    if model.scale.is_panel:
        model, test = refitted(_densest_half(test.means))
    elif _ends(test).max() >= _LOPSIDED:
        # Logs that were never normalised leave no unchanged genes to start from.
        model, test = refitted(np.ones(n_genes, bool))
    plain, least_q = (model, test), _PANEL_UNCHANGED_Q if model.scale.is_panel else _UNCHANGED_Q
    for _ in range(_MAX_DEPTH_ROUNDS):
        before = model.scale.depths
        model, test = refitted(test.q > least_q)
        if np.allclose(before, model.scale.depths, rtol=_DEPTH_TOLERANCE):  # type: ignore[arg-type]
            break
    # Where most genes change, those that seem not to are just those that the factors suit.
    return (model, test) if (test.q > least_q).mean() >= _MIN_UNCHANGED else plain


def _densest_half(means: Floats) -> Flags:
    """The half of the genes that change most alike, and those near them.

    This is Rousseeuw's least median of squares. A plain median would follow a third that rise.
    """
    distances = np.linalg.norm(means[:, None] - means, axis=2)
    reaches = np.median(distances, axis=1)
    return distances[reaches.argmin()] <= _REACHES * reaches.min()


def _ends(test: GroupTest) -> Floats:
    """The share of the genes that are lowest in each group, and then that are highest."""
    ends = (test.means.argmin(axis=1), test.means.argmax(axis=1))
    return np.array([np.bincount(end, minlength=test.means.shape[1]) / len(end) for end in ends])


def _ask_about_shift(model: GeneModel) -> None:
    """Stop if, as given, most of a panel's genes differ one way between two groups."""
    if model.scale.depths is None:
        return
    test = model._replace(scale=model.scale._replace(depths=None)).test()
    low, high = np.argsort(np.median(test.means, axis=0))[[0, -1]]
    rises = test.means[:, high] > test.means[:, low]
    if rises.mean() >= _PANEL_LOPSIDED and (rises & (test.q <= _UNCHANGED_Q)).mean() >= 1 / 3:
        names = model.design.names
        raise InputError(
            f"{rises.sum():,} of the {len(rises):,} genes are higher in {quoted(names[high])} than "
            f"in {quoted(names[low])}. In so small a panel, that may be depth or loading, or a "
            f"response that they share. To even the samples out, give "
            f"{option('normalize', 'counts')}. If they are on one scale already, give "
            f"{option('normalize', 'none')}."
        )


def _set_aside_notes(is_high: Flags, rule: str, n_tested: int) -> list[Note]:
    notes = []
    if n_low := int((~is_high).sum()):
        text = (
            f"Of {len(is_high):,} genes, {n_low:,} were set aside as constant or too low to tell: "
            f"a test needs {rule}."
        )
        notes.append(Note("low_genes", text))
    if n_gapped := int(is_high.sum()) - n_tested:
        text = (
            f"Missing cells left {n_gapped:,} of the genes with too little to go on. They were "
            "set aside, and tests.tsv says why."
        )
        notes.append(Note("genes_with_gaps", text))
    return notes


def _model_notes(model: GeneModel, test: GroupTest) -> list[Note]:
    notes, names, shares = [], model.design.names, _ends(test)
    if n_absent := np.count_nonzero(model.absences.chance):
        text = (
            f"Genes that a whole group lacks, though its samples seldom miss a gene of their "
            f"level: {n_absent:,}. There they were set to the group's detection limit."
        )
        notes.append(Note("on_off_genes", text))
    if model.noisy:
        noisy = listed([names[group] for group in model.noisy])
        text = f"These groups are noisier than the others, and got variances of their own: {noisy}."
        notes.append(Note("noisy_groups", text))
    # Size factors cannot tell this from a bias.
    if len(test.q) >= MAX_PANEL and shares.max() >= _LOPSIDED:
        is_highest, group = divmod(int(shares.argmax()), len(names))
        text = (
            f"{shares.max():.0%} of the genes are {'highest' if is_highest else 'lowest'} in "
            f"{quoted(names[group])}. Unless you expect that, the samples are not on one scale: "
            "give raw counts, or normalise them first."
        )
        notes.append(Note("lopsided_groups", text))
    if lone := list(compress(names, np.bincount(model.design.groups) == 1)):
        text = f"Groups of a single sample, which a typing error can make: {listed(lone)}."
        notes.append(Note("single_sample_groups", text))
    return notes
