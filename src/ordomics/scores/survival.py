"""Whether each bicluster's eigengene predicts survival."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from ordomics.arrays import Floats
from ordomics.io.names import listed, quoted
from ordomics.notes import Note
from ordomics.results.survival import FollowUp, HazardRatio, Survival
from ordomics.results.traits import MAX_Q
from ordomics.scores.cox import Cox
from ordomics.stats import SMALLEST_P, q_values, shortened
from ordomics.study.columns import combined, is_nested
from ordomics.study.covariates import (
    Covariate,
    are_known,
    basis_of,
    centred_basis,
    residuals,
    unit_basis,
    unit_means,
)
from ordomics.study.outcome import Endpoint
from ordomics.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

MIN_EVENTS = 5
"""For each term of the model. With fewer, Wald's test is not to be trusted (Vittinghoff 2007)."""
_EVENTS_FOR_TERMS = 10
"""With fewer for each term, the classes of a batch get no terms, and are strata instead."""

_Z_95 = 1.959964


def fit_survival(
    ids: Sequence[int], levels: Floats, study: Study, outcome: Endpoint, group_by: str = ""
) -> tuple[Survival | None, list[Note]]:
    """Fit a Cox model to each column of ``levels``, with the study's covariates."""
    from scipy.special import ndtr

    if group_by in (outcome.time_heading, outcome.event_heading):
        text = f"Survival was not tested, since the genes were chosen by {quoted(group_by)}."
        return None, [Note("survival_unread", text)]
    subject, covariates = study.allowance(outcome.event_heading, within=group_by)
    follow_up, notes = _follow_up(study, outcome, study.subject_codes(subject), covariates)
    _, subjects, times, events = follow_up
    used = np.flatnonzero(subjects >= 0)
    if events.sum() < MIN_EVENTS:
        text = f"Survival was not tested: it needs {MIN_EVENTS} events, and has {events.sum():.0f}."
        return None, [Note("few_events", text)]
    basis = unit_basis(basis_of(covariates, used), subjects[used])
    strata = np.zeros(len(times), np.int64)
    batches = [e for e in covariates if not e.is_slope and is_nested(subjects[used], e.codes[used])]
    largest = max(batches, key=lambda each: each.codes.max(), default=None)
    is_large = largest is not None and largest.codes.max() >= MIN_EVENTS
    if largest and is_large and events.sum() < _EVENTS_FOR_TERMS * (basis.shape[1] + 1):
        strata[subjects[used]] = largest.codes[used]
        covariates = [each for each in covariates if each is not largest]
        basis = unit_basis(basis_of(covariates, used), subjects[used])
        text = (
            f"The Cox models are stratified by {quoted(largest.heading)}, which has many classes."
        )
        notes.append(Note("stratified", text))
    if events.sum() < MIN_EVENTS * (n_terms := basis.shape[1] + 1):
        text = (
            f"With {listed([each.heading for each in covariates])}, the Cox models have {n_terms} "
            f"terms for {events.sum():.0f} events, so their ratios and p may be too strong."
        )
        notes.append(Note("few_events", text))

    @cache
    def model(known: bytes) -> tuple[Cox, Floats, Floats]:
        is_known = np.frombuffer(known, bool)
        cox, own = (
            Cox(times[is_known], events[is_known], strata[is_known]),
            centred_basis(basis[is_known]),
        )
        return cox, own, np.append(0, cox.fit(own)[0] if own.size else [])

    found = []
    for number, level in zip(ids, unit_means(levels[used], subjects[used]).T, strict=True):
        if events[is_known := ~np.isnan(level)].sum() >= MIN_EVENTS:
            cox, own, start = model(is_known.tobytes())
            if residuals(level[is_known], own).std() > 1e-4:
                beta, error = cox.fit(np.column_stack([level[is_known], own]), start)
                found += [(number, beta[0], error[0])] if _Z_95 * error[0] < 100 else []
    numbers, betas, errors = np.array(found).reshape(-1, 3).T
    p = np.maximum(2 * ndtr(-np.abs(betas / errors)), SMALLEST_P)
    columns = (*(np.exp(betas + z * errors) for z in (0, -_Z_95, _Z_95)), p, q_values(p))
    ratios = [
        HazardRatio(int(number), *map(shortened, row))
        for number, *row in zip(numbers, *columns, strict=True)
    ]
    scored = set(compress(ids, np.isfinite(levels).sum(axis=0)))
    if lost := sorted(scored.difference(each.bicluster for each in ratios)):
        text = (
            "These biclusters have no hazard ratio, as they hardly vary among the subjects, or "
            f"order the events perfectly: {listed([f'B{number}' for number in lost])}."
        )
        notes.append(Note("no_hazard_ratio", text))
    return Survival(ratios, follow_up), notes


def _follow_up(
    study: Study, outcome: Endpoint, codes: np.ndarray, covariates: Sequence[Covariate]
) -> tuple[FollowUp, list[Note]]:
    """Each subject counts once, with the follow-up of its first sample."""
    is_used = study.is_original & (codes >= 0) & are_known(covariates, len(codes))
    used = np.flatnonzero(is_used & ~np.isnan(outcome.times))
    own = combined(codes[used])
    firsts = used[np.unique(own, return_index=True)[1]]
    times, events = outcome.times[firsts], outcome.events[firsts]
    agrees = (outcome.times[used] == times[own]) & (outcome.events[used] == events[own])
    subjects = np.full(len(codes), -1)
    subjects[used[agrees]] = own[agrees]
    text = (
        f"Survival leaves out {(~agrees).sum():,} samples whose follow-up differs from that of "
        "their subject's first sample, since a subject counts once."
    )
    notes = [] if agrees.all() else [Note("follow_up_differs", text)]
    if n_unknown := int(np.isnan(outcome.times).sum()):
        text = f"Survival leaves out {n_unknown:,} samples that lack a time or an event."
        notes.append(Note("no_follow_up", text))
    return FollowUp(outcome.time_heading, subjects, times, events), notes


def methods(study: Study, outcome: Endpoint, group_by: str) -> str:
    subject, covariates = study.allowance(outcome.event_heading, within=group_by)
    allowed = f", allowing for {listed([each.heading for each in covariates])}" * bool(covariates)
    means = f" The samples of one {quoted(subject.heading)} were averaged." if subject else ""
    return (
        f"Each eigengene was fitted to {quoted(outcome.time_heading)} and "
        f"{quoted(outcome.event_heading)} by a Cox model with Efron's ties{allowed}.{means} Wald's "
        "p-values were corrected over the biclusters by Benjamini and Hochberg's method."
    )


def summary(survival: Survival, outcome: Endpoint) -> str:
    heading, _, times, events = survival.follow_up
    n_found = sum(each.q <= MAX_Q for each in survival.ratios)
    return (
        f"Biclusters that predict survival, with q up to {MAX_Q}: {n_found:,}. That is by "
        f"{quoted(heading)} in {len(times):,} subjects, of whom {events.sum():,.0f} had the event "
        f"({quoted(outcome.event_heading)} is {' or '.join(map(quoted, outcome.event_values))})."
    )


def survival_frame(survival: Survival | None) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(survival.ratios if survival else [], columns=HazardRatio._fields)
