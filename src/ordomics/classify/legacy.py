"""Calls samples by a model of format 1 or 2, which joined a network, a regression and rules.

It settled for each sample alone whether only the rules answer. Confidences depend on that, so it
is kept as it was.
"""

from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import softmax

from ordomics.arrays import Floats, Ints, finite_or_nan
from ordomics.classify.levels import FileKind, Levels
from ordomics.classify.linear import LinearScores
from ordomics.classify.model import BY_ORDER, ODD_VOTES, Caller
from ordomics.classify.order_rules import rule_outputs
from ordomics.learn.confidence import Assessment, as_scores, to_probabilities
from ordomics.learn.refusal import FAR, Check, CheckLimits
from ordomics.results.archive import Shape

_OFF_SCALE = "Its scale or its levels are not those of the training samples."


class _Route(NamedTuple):
    inverse_temperature: float
    limits: Annotated[Floats, Shape(None)]

    def assess(self, scores: Floats, checks: list[Check]) -> Assessment:
        """The limits of checks that are gone come last."""
        highest = self.limits[np.arange(len(checks))]
        probabilities = to_probabilities(scores, self.inverse_temperature)
        return CheckLimits(0 * highest, highest).assess(probabilities, checks)


class _StableOrders(NamedTuple):
    """Each of the ``low`` genes is usually below each of the ``high`` ones."""

    low: Annotated[Ints, Shape(None)]
    high: Annotated[Ints, Shape(None)]
    on_scale: float
    off_scale: float
    """The shares of those orders that a sample on scale, and one off it, must keep."""

    def shares_kept(self, X: Floats) -> Floats:
        """For each sample. Ties and missing genes abstain, and if all do, the share is half."""
        shares = np.full(len(X), 0.5)
        for sample, (low, high) in enumerate(zip(X[:, self.low], X[:, self.high], strict=True)):
            low, high = np.sort(low[np.isfinite(low)]), high[np.isfinite(high)]
            n_kept = low.searchsorted(high).sum()
            if n_cast := n_kept + (len(low) - low.searchsorted(high, "right")).sum():
                shares[sample] = n_kept / n_cast
        return shares


class JoinedClassifier(Caller):
    """Format 1 joined the members by a ``mixture``, and format 2 by a ``combination``."""

    _kind = "joined"
    class_centres: Annotated[Floats, Shape("classes", "kept")]
    mixture: dict[str, float] | None
    combination: LinearScores | None
    calibration: dict[str, _Route]
    stable_orders: _StableOrders | None
    levels: Levels | None
    """Only where the stable orders are too faint."""

    def gene_sets(self) -> list[np.ndarray]:
        sets, orders = super().gene_sets(), self.stable_orders
        if orders is not None and len(sets) == 1:
            sets.append(np.union1d(sets[0], np.append(orders.low, orders.high)))
        return sets

    def judge_file(self, X: Floats) -> FileKind:
        are_off = self._are_off_scale(X)
        if self.levels is not None:
            return self.levels.judge(X, is_off_scale=are_off.mean() > 0.5)
        are_lost, _, are_negated = self._levels(X, are_off)
        shares: dict[FileKind, float] = {
            "negated": are_negated.mean(),
            "no_levels": are_lost.mean(),
            "other_scale": are_off.mean(),
        }
        return next((kind for kind, share in shares.items() if share > 0.5), "usual")

    def _are_off_scale(self, X: Floats) -> np.ndarray:
        return self.scorer_.scaler_.is_off_scale(X) & self.scorer_.reads_values

    def _levels(self, X: Floats, are_off: np.ndarray) -> tuple[np.ndarray, ...]:
        """Which samples have lost their levels, plainly have them, and have them upside down."""
        if (orders := self.stable_orders) is None:
            return tuple(np.zeros((3, len(X)), bool))
        shares = orders.shares_kept(X)
        are_lost = shares < np.where(are_off, orders.off_scale, orders.on_scale)
        return are_lost, shares > orders.off_scale, are_lost & (1 - shares >= orders.off_scale)

    def _call(self, X: Floats, kind: FileKind, trust_centred: bool) -> Assessment:
        are_off, rules = self._are_off_scale(X), self.scorer_.rules_
        are_lost, are_clear, are_negated = self._levels(X, are_off)
        if rules is None:
            return self._joined(X).refusing(are_off | are_lost, _OFF_SCALE)
        scores, dissent = rule_outputs(rules, X)
        route = self.calibration["rules_off_scale" if self.scorer_.reads_values else "rules"]
        found = route.assess(scores, [Check(ODD_VOTES, dissent)])
        are_random = rules.randomness(finite_or_nan(X), strict=not trust_centred) > 1
        found = found.refusing(are_random & ~are_clear, ODD_VOTES)
        if self.scorer_.reads_values:
            by_order, found = found.remarking(True, BY_ORDER), self._joined(X)
            for whole, part in zip(found, by_order, strict=True):
                whole[are_off | are_lost] = part[are_off | are_lost]
        return found.refusing(are_negated if trust_centred else are_lost, _OFF_SCALE)

    def _joined(self, X: Floats) -> Assessment:
        scorer = self.scorer_
        assert scorer.classifier_ is not None
        scaled = scorer.scaler_.transform(X)
        members = {
            "classifier": scorer.classifier_.predict_proba(scorer.reducer_.transform(scaled))
        }
        if scorer.linear_ is not None:
            members["linear"] = scorer.linear_.scores(scaled)
        if scorer.rules_ is not None:
            members["rules"] = rule_outputs(scorer.rules_, X)[0]
        if self.combination is not None:
            scores = self.combination.scores(np.hstack(list(members.values())))
        else:
            shares = [s if name == "classifier" else softmax(s, 1) for name, s in members.items()]
            weights = [self.mixture[name] for name in members] if self.mixture else None
            scores = as_scores(np.average(shares, axis=0, weights=weights))
        cells, centres = scorer.reducer_.standardised(scaled), self.class_centres[scores.argmax(1)]
        checks = [Check(FAR, np.sqrt(((cells - centres) ** 2).mean(axis=1)))]
        return self.calibration["ensemble"].assess(scores, checks)
