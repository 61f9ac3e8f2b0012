"""A classifier that looks only at the order of genes within each sample."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ordomics.arrays import Floats, Ints, class_means, finite_or_nan
from ordomics.errors import InputError
from ordomics.learn.confidence import as_scores, fit_inverse_temperature, to_probabilities
from ordomics.learn.folds import inner_folds
from ordomics.options import whole_number
from ordomics.results.archive import Key, Shape

_PLAIN_INVERSE_TEMPERATURE = 6.0
_NO_GENE = -1


class OrderRuleClassifier(ClassifierMixin, BaseEstimator):
    """Votes by short orders of genes, such as A < B, found among all pairs of genes.

    A sample's prediction is unchanged by any increasing transform of its values. A rule abstains
    on a tie or a missing (NaN) gene.

    Parameters
    ----------
    rules : int
        The number of rules. Three or more classes share them, but get at least 8 each.
    rule_length : int
        The most genes in a rule. A pair grows only if that separates the classes more.
    calibrate : bool
        Calibrate the probabilities by cross-validation, at six times the cost.
    random_state : int, RandomState or None
        Decides those folds.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    rules_ : ndarray of shape (n_rules, rule_length)
        The columns of each rule's genes, from lowest to highest, padded with -1.
    rule_classes_ : ndarray of shape (n_rules,)
        The position in `classes_` of the class that each rule speaks for.
    votes_ : ndarray of shape (n_classes, n_rules)
        The mean vote (+1, 0 or -1) of each class's training samples.
    followed_ : ndarray of shape (n_classes, n_rules)
        The share of them that follow the rule.
    inverse_temperature_ : float
        The factor by which the classes' scores are multiplied before their softmax.

    Examples
    --------
    >>> X = [[1, 2, 9], [10, 30, 5], [2, 1, 0], [50, 7, 60]]
    >>> model = OrderRuleClassifier(rules=1).fit(X, ["a", "a", "b", "b"])
    >>> model.rules_.tolist(), model.predict([[0.2, 0.1, np.nan]]).tolist()
    ([[0, 1]], ['b'])
    """

    rules_: Annotated[Ints, Key("orders"), Shape("rules", None)]
    rule_classes_: Annotated[Ints, Key("classes"), Shape("rules")]
    votes_: Annotated[Floats, Key("mean_votes"), Shape("classes", "rules")]
    followed_: Annotated[Floats, Shape("classes", "rules")]
    inverse_temperature_: float

    def __init__(
        self,
        rules: int = 25,
        *,
        rule_length: int = 2,
        calibrate: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rules = rules
        self.rule_length = rule_length
        self.calibrate = calibrate
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Find the rules in `X`, which has samples in rows, and return the estimator."""
        whole_number("rules", self.rules, 1)
        whole_number("rule_length", self.rule_length, 2)
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_features=2
        )
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("rules need two classes to tell apart, but y has one class.")
        self.inverse_temperature_ = _PLAIN_INVERSE_TEMPERATURE
        seed = self.random_state or 0
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31 - 1))
        if self.calibrate and (folds := inner_folds(codes, None, seed)):
            scores = np.empty((len(X), len(self.classes_)))
            for train, held in folds:
                self._find_rules(X[train], codes[train])
                scores[held] = self._scores(self._votes(X[held]))
            self.inverse_temperature_ = fit_inverse_temperature(scores, codes, len(X))
        self._find_rules(X, codes)
        return self

    def firings(self, X: Any) -> NDArray[np.int8]:
        """Samples x rules: 1 if followed, -1 if a step goes the other way, and otherwise 0."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return self._votes(X)

    def predict_proba(self, X: Any) -> Floats:
        """Samples x classes: the probabilities, as if all classes were equally common."""
        return to_probabilities(self._scores(self.firings(X)), self.inverse_temperature_)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label of each sample."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def dissent(self, X: Any) -> Floats:
        """How far a sample's votes are from the nearest class's; 1 is as far as abstaining."""
        return self._misses(self.firings(X)).min(axis=1)

    def genes(self) -> np.ndarray:
        """The columns that the rules read, from the first rule to the last."""
        return self.rules_[self.rules_ != _NO_GENE]

    def randomness(self, X: Any, *, strict: bool = False) -> Floats:
        """Above 1, a sample's votes agree with no class more than tossed coins would.

        Coins pass once in 20 times, or if `strict` once in 500. Without agreement it is infinite.
        """
        votes, (chance, min_lead) = self.firings(X), (0.002, 0.7) if strict else (0.05, 0.5)
        n_cast = np.maximum(np.abs(votes).sum(axis=1), 1)
        sides = np.sign(self.votes_ - self.votes_.mean(axis=0))
        agreement = (votes @ sides.T).max(axis=1) / np.sqrt(n_cast)
        # A handful of rules cannot beat chance even when unanimous, so a clear lead is enough.
        needed = min(ndtri(1 - chance / len(sides)), min_lead * np.sqrt(votes.shape[1]))
        return np.divide(needed, agreement, np.full(len(votes), np.inf), where=agreement > 0.1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        # The checks' two features make a single rule, which cannot tell three classes apart.
        tags.classifier_tags.poor_score = True
        return tags

    def _find_rules(self, X: Floats, y: np.ndarray) -> None:
        from ordomics.classify.rule_search import RuleSearch  # Predicting needs no Numba.

        n_classes = len(self.classes_)
        count = (
            self.rules if n_classes == 2 else max(-(-self.rules // n_classes), min(self.rules, 8))
        )
        found = RuleSearch(X, y).rules(count, self.rule_length)
        self.rule_classes_ = np.array([label for label, _ in found], np.int64)
        self.rules_ = np.full((len(found), self.rule_length), _NO_GENE)
        for padded, (_, genes) in zip(self.rules_, found, strict=True):
            padded[: len(genes)] = genes
        votes = self._votes(X)
        self.votes_, self.followed_ = class_means(votes, y), class_means(votes > 0, y)

    def _votes(self, X: Floats) -> NDArray[np.int8]:
        cells, is_step = X[:, self.rules_], self.rules_[:, 1:] != _NO_GENE
        low, high = cells[..., :-1], cells[..., 1:]
        follows = ((high > low) | ~is_step).all(axis=2)
        return follows.astype(np.int8) - ((high < low) & is_step).any(axis=2)

    def _scores(self, votes: NDArray[np.int8]) -> Floats:
        """For each class, the mean vote of its rules. Of two, one's rules speak for both."""
        is_own = self.rule_classes_[:, None] == np.arange(len(self.votes_))
        means = votes @ (is_own / np.maximum(is_own.sum(axis=0), 1))
        if len(self.votes_) == 2:
            means[:, 1] = -means[:, 0]
        # Draws go to the class whose usual votes are nearer.
        return means / 2 - 1e-6 * self._misses(votes)

    def _misses(self, votes: NDArray[np.int8]) -> Floats:
        misses = ((votes[:, None] - self.votes_) ** 2).sum(axis=2)
        return misses / max((self.votes_**2).sum(axis=1).mean(), 1e-9)


def rule_outputs(model: OrderRuleClassifier, X: Floats) -> tuple[Floats, Floats]:
    """The logs of the probabilities, and the dissent. Infinite cells count as missing."""
    votes = model._votes(finite_or_nan(X))
    probabilities = to_probabilities(model._scores(votes), model.inverse_temperature_)
    return as_scores(probabilities), model._misses(votes).min(axis=1)
