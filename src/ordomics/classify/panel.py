"""Chooses the few genes that a model may read."""

import numpy as np

from ordomics.arrays import Floats
from ordomics.classify.linear import WeightedRidge, balanced_shares
from ordomics.errors import InputError
from ordomics.learn.recipe import MAX_MISSING
from ordomics.learn.reduction import in_turns, marker_scores
from ordomics.learn.scaling import GENES_OF_ONE_UNIT, SampleScaler
from ordomics.options import option

_MIN_CANDIDATES = 2000
_RIDGE = 1.5
"""The penalty, as a share of a typical candidate's sum of squares."""
_GENES_A_REFERENCE = 5
_MIN_GENES_TO_LEVEL = 8


def choose_panel(
    X: Floats, y: np.ndarray, scaler: SampleScaler, count: int
) -> tuple[np.ndarray, SampleScaler]:
    """The columns of a panel, and its own scaler. ``scaler`` is that of all genes.

    Markers that rise and fall can show a sample's level themselves. If most move one way, that
    would erase them, and so some places go to steady reference genes.
    """
    if count == 1 and scaler.is_counts_:
        raise InputError(
            f"one gene's count cannot be told from its sample's depth. Give {option('panel', 2)} "
            f"or more, or {option('normalize', 'none')} if all samples are equally deep."
        )
    measured, nothing = scaler.measured(), np.arange(0)
    scaled, count = scaler.transform(X)[:, measured], min(count, len(measured))
    markers = np.arange(count)
    if count < len(measured):
        markers = forward_selection(scaled, y, count, one_unit=X.shape[1] >= GENES_OF_ONE_UNIT)
    n_markers = max(count - max(count // _GENES_A_REFERENCE, 1), 1)
    steady = _steadiest(scaled, (~np.isfinite(X)).sum(axis=0)[measured], markers[:n_markers])
    with_references = np.append(markers[:n_markers], steady[: count - n_markers])
    designs = [(markers, nothing), (with_references, nothing)]
    if (scaler.centres_ or scaler.is_counts_) and count > 1:
        # Levelling by very few genes adds noise, but counts cannot do without.
        designs = designs[:1] * (count < _MIN_GENES_TO_LEVEL and not scaler.is_counts_)
        designs += [(markers, np.arange(count)), (with_references, np.arange(n_markers, count))]
    panels = [(measured[own], scaler.narrowed(X, measured[own], refs)) for own, refs in designs]
    return min(panels, key=lambda panel: _faults(X[:, panel[0]], y, panel[1]))


def forward_selection(X: Floats, y: np.ndarray, count: int, *, one_unit: bool) -> np.ndarray:
    """Each next gene is the one that most lowers the loss of a ridge regression of the classes.

    So a gene that only repeats the chosen ones loses to one that tells other classes apart. With
    ``one_unit`` the genes' spreads compare, and those that hardly vary count less.
    """
    candidates = in_turns(np.abs(marker_scores(X, y)))[: max(_MIN_CANDIDATES, count)]
    cells, shares, spreads = X[:, candidates], balanced_shares(y), X.std(axis=0)
    units = spreads[candidates] + one_unit * np.median(spreads)
    roots = np.sqrt(shares)[:, None]
    cells = roots * (cells - shares @ cells) / np.where(units > 0, units, 1)
    residuals = roots * (np.eye(y.max() + 1)[y] - 1 / (y.max() + 1))
    penalty = _RIDGE * np.median((cells**2).sum(axis=0)) or 1.0
    unexplained, chosen = cells.copy(), list[int]()
    for _ in range(min(count, len(candidates))):
        sizes = penalty + (cells * unexplained).sum(axis=0)
        gains = ((cells.T @ residuals) ** 2).sum(axis=1) / sizes
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        step = unexplained[:, best] / sizes[best]
        residuals -= np.outer(step, cells[:, best] @ residuals)
        unexplained -= np.outer(step, cells[:, best] @ unexplained)
    return candidates[chosen]


def _steadiest(X: Floats, n_gaps: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The other genes. Complete and high ones come first, as low ones may be steady at a floor."""
    means = X.mean(axis=0)
    ranking = np.lexsort((X.std(axis=0), means < np.quantile(means, 0.75), n_gaps))
    return ranking[~np.isin(ranking, taken)]


def _faults(X: Floats, y: np.ndarray, scaler: SampleScaler) -> tuple[int, float]:
    """The samples that a panel cannot call, as where all its markers are absent, and its loss."""
    genes = scaler.measured() if scaler.references_ is None else scaler.references_
    scaled = scaler.transform(X)
    scores = WeightedRidge().fit(scaled, y, one_unit=False).scores(scaled)
    loss = balanced_shares(y) @ ((scores - np.eye(y.max() + 1)[y]) ** 2).sum(axis=1)
    return int((scaler.shares_missing(X, genes) > MAX_MISSING).sum()), float(loss)
