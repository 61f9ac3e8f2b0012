"""A back-propagation network with one hidden layer, as a scikit-learn classifier."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.special import expit, log_expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ordomics.arrays import Floats, Ints
from ordomics.classify.networks import backpropagation
from ordomics.classify.networks.backpropagation import (
    DIVERGED,
    Monitor,
    TrainingProblem,
    forward,
    nguyen_widrow,
    with_bias,
)
from ordomics.classify.networks.fitting import (
    ClassWeight,
    check_number,
    is_auto,
    number_classes,
    weigh_classes,
)
from ordomics.errors import OptionError
from ordomics.learn.recipe import Init, Trainer
from ordomics.options import check_choice, option, whole_number
from ordomics.results.archive import Key, Shape

Output = Literal["sigmoid", "coded"]

# "auto" spends at most this many multiplications on building one Levenberg-Marquardt system.
MAX_LM_MULTIPLICATIONS = 2e7
# Each code has a Gaussian of this standard deviation, so the next class's border is two away.
CODE_WIDTH = 0.25


def rule_of_thumb(n_inputs: int, n_outputs: int) -> tuple[int, int]:
    """The usual range of hidden sizes: the rounded root of inputs + outputs, plus 1 to 10.

    Parameters
    ----------
    n_inputs, n_outputs : int
        The numbers of input and output units.

    Returns
    -------
    (int, int)
        The least and the greatest number of hidden units to try.

    Examples
    --------
    >>> rule_of_thumb(10, 3)
    (5, 14)
    """
    units = whole_number("n_inputs", n_inputs, 1) + whole_number("n_outputs", n_outputs, 1)
    root = round(math.sqrt(units))
    return root + 1, root + 10


class BPClassifier(ClassifierMixin, BaseEstimator):
    """A back-propagation (BP) network with one hidden layer of tanh units.

    Each input's training range is mapped to [-1, 1], and a constant input is ignored. Training
    minimises the class-weighted squared error plus a penalty on the squared weights, over all
    samples at once. The network selects no genes, and its probabilities are not calibrated.

    Parameters
    ----------
    hidden : int
        The number of hidden units. `rule_of_thumb` in this module gives the usual range.
    trainer : {'auto', 'lm', 'lbfgs', 'adaptive', 'momentum'}
        Levenberg-Marquardt, L-BFGS, or gradient descent with momentum at an adaptive or a fixed
        rate. 'auto' takes 'lm' for a small network with a coded output and no decay, and otherwise
        'lbfgs'. With sigmoid outputs and no decay, 'lbfgs' minimises cross-entropy.
    epochs : int
        Stop after this many passes over the samples.
    goal : float
        Stop when the mean squared error is at most this.
    min_gradient : float
        Stop when the gradient's length is at most this.
    learning_rate : float
        The rate of 'momentum', and the first rate of 'adaptive'.
    momentum : float
        The share of the previous step that those two trainers carry on, from 0 to below 1.
    validation_fraction : float
        The share of each class that is held out, to stop training when its error rises.
    max_fail : int
        Stop when the validation error has been above its best in this many epochs since that best.
        The best epoch's weights are kept.
    weight_decay : float or 'auto'
        The penalty on the squared weights. 'auto' is 0.3 x (2 / classes)^2, and 0 gives plain
        back-propagation.
    class_weight : 'balanced', dict or None
        With 'balanced' every class counts alike, and with None every sample does. A dictionary
        gives positive weights by label.
    init : {'nguyen-widrow', 'uniform'}
        The first weights either spread the hidden units over the inputs' range, or are all drawn
        from [-1, 1].
    output : {'sigmoid', 'coded'}
        'sigmoid' gives each class a logistic output. 'coded' trains one linear output to 1, 2, 3
        and so on, and therefore calls a blend of classes 1 and 3 class 2.
    random_state : int, RandomState or None
        The seed of the first weights and of the choice of held-out samples.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of the columns of `predict_proba`.
    n_features_in_ : int
        The number of features.
    input_centre_, input_gain_ : ndarray of shape (features,)
        The network's inputs are ``(X - input_centre_) * input_gain_``.
    hidden_weights_ : ndarray of shape (features + 1, hidden)
        The hidden layer's weights. The last row holds the biases.
    output_weights_ : ndarray of shape (hidden + 1, outputs)
        The output layer's weights. The last row holds the biases.
    trainer_ : str
        The trainer that was used.
    weight_decay_ : float
        The decay that was used.
    loss_curve_ : list of float
        The class-weighted mean squared error from epoch 0 on, without the decay term.
    validation_curve_ : list of float
        The same error on the held-out samples. It is empty if there are none.
    n_iter_ : int
        The number of epochs that were run.
    kept_epoch_ : int
        The epoch whose weights predict.
    stop_reason_ : str
        Why training stopped, in words.

    Examples
    --------
    >>> network = BPClassifier().fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
    >>> network.predict([[2], [7]]).tolist()
    ['low', 'high']
    """

    _kind = "bp"
    classes_: Annotated[Ints, Shape(None)]
    input_centre_: Annotated[Floats, Key("input_centres"), Shape("inputs")]
    input_gain_: Annotated[Floats, Key("input_gains"), Shape("inputs")]
    hidden_weights_: Annotated[Floats, Shape(None, None)]
    output_weights_: Annotated[Floats, Shape(None, None)]

    def __init__(
        self,
        hidden: int = 12,
        *,
        trainer: Trainer = "auto",
        epochs: int = 1000,
        goal: float = 1e-6,
        min_gradient: float = 1e-5,
        learning_rate: float = 0.01,
        momentum: float = 0.9,
        validation_fraction: float = 0.0,
        max_fail: int = 6,
        weight_decay: float | Literal["auto"] = "auto",
        class_weight: ClassWeight = "balanced",
        init: Init = "nguyen-widrow",
        output: Output = "sigmoid",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.hidden = hidden
        self.trainer = trainer
        self.epochs = epochs
        self.goal = goal
        self.min_gradient = min_gradient
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.validation_fraction = validation_fraction
        self.max_fail = max_fail
        self.weight_decay = weight_decay
        self.class_weight = class_weight
        self.init = init
        self.output = output
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (samples, features)
            The training samples, with no missing values.
        y : array-like of shape (samples,)
            Their labels.

        Returns
        -------
        self
            The fitted network.
        """
        self._check_parameters()
        random = self._random()
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = number_classes(y)
        self._fit_input_range(X)
        decay = (
            _usual_decay(len(self.classes_)) if is_auto(self.weight_decay) else self.weight_decay
        )
        self.weight_decay_ = float(decay)
        held = _hold_out(codes, self.validation_fraction, random)
        problem = self._problem(X[~held], codes[~held])
        held_out = self._problem(X[held], codes[held]) if held.any() else None
        self.trainer_ = _quickest_trainer(problem) if self.trainer == "auto" else self.trainer
        if self.trainer_ == "lbfgs" and problem.sigmoid_output and not decay:
            # With no decay to pull it back, squared error stalls on a saturated, wrong output.
            problem = replace(problem, entropy=True)
        monitor = Monitor(self.epochs, self.goal, self.min_gradient, self.max_fail, held_out)
        self._train(problem, self._first_weights(problem, random), monitor)
        self.hidden_weights_, self.output_weights_ = problem.layers(monitor.weights)
        self.loss_curve_, self.validation_curve_ = monitor.errors, monitor.validation_errors
        self.n_iter_, self.kept_epoch_ = len(monitor.errors) - 1, monitor.kept_epoch
        self.stop_reason_ = monitor.reason
        return self

    def outputs(self, X: Any) -> np.ndarray:
        """Give the raw outputs: a column in [0, 1] for each class, or one column of codes."""
        sums = self._output_sums(X)
        return sums if self._coded() else expit(sums)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the outputs as shares that add up to 1. They are not calibrated."""
        return softmax(self._scores(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Give each sample's most probable class."""
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> np.ndarray:
        sums = self._output_sums(X)
        if self._coded():
            return -0.5 * ((sums - np.arange(1, len(self.classes_) + 1)) / CODE_WIDTH) ** 2
        return log_expit(sums)

    def _coded(self) -> bool:
        return self.output_weights_.shape[1] == 1

    def _output_sums(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "output_weights_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return forward(self._inputs(X), self.hidden_weights_, self.output_weights_)[1]

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return with_bias((X - self.input_centre_) * self.input_gain_)

    def _fit_input_range(self, X: np.ndarray) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        # Stretched to [-1, 1], an input that varies only by rounding would be loud noise.
        varies = high - low > 1e-12 * np.maximum(abs(low), abs(high))
        self.input_centre_ = (low + high) / 2
        self.input_gain_ = np.divide(2, high - low, out=np.zeros_like(low), where=varies)

    def _problem(self, X: np.ndarray, codes: np.ndarray) -> TrainingProblem:
        sigmoid = self.output == "sigmoid"
        targets = np.eye(len(self.classes_))[codes] if sigmoid else codes[:, None] + 1.0
        weights = weigh_classes(self.class_weight, self.classes_, codes)[codes]
        decay = self._decay(targets.shape[1])
        roots = np.sqrt(weights)[:, None]
        return TrainingProblem(self._inputs(X), targets, roots, self.hidden, sigmoid, decay)

    def _decay(self, n_outputs: int) -> np.ndarray:
        hidden = np.ones((self.n_features_in_ + 1, self.hidden))
        output = np.ones((self.hidden + 1, n_outputs))
        output[-1] = 0  # The output biases are free to follow the classes' shares.
        return self.weight_decay_ * np.concatenate([hidden, output], axis=None)

    def _first_weights(self, problem: TrainingProblem, random: np.random.RandomState) -> np.ndarray:
        if self.init == "uniform":
            return random.uniform(-1, 1, len(problem.decay))
        hidden = nguyen_widrow(self.n_features_in_, self.hidden, random)
        output = random.uniform(-1, 1, (self.hidden, problem.targets.shape[1])) / self.hidden**0.5
        # Outputs that start at their means are not all driven flat by the first steps.
        means = problem.targets.mean(axis=0)
        biases = logit(means) if problem.sigmoid_output else means
        return np.concatenate([hidden, output, biases], axis=None)

    def _train(self, problem: TrainingProblem, start: np.ndarray, monitor: Monitor) -> None:
        steps = self.learning_rate, self.momentum
        # A trial step may overflow. The trainers discard it, or else training ends as diverged.
        with np.errstate(over="ignore", invalid="ignore"):
            match self.trainer_:
                case "lbfgs":
                    backpropagation.limited_memory_bfgs(problem, start, monitor)
                case "lm":
                    monitor.follow(backpropagation.levenberg_marquardt(problem, start))
                case "adaptive":
                    monitor.follow(backpropagation.with_adaptive_rate(problem, start, *steps))
                case "momentum":
                    monitor.follow(backpropagation.with_momentum(problem, start, *steps))
        if monitor.reason == DIVERGED:
            raise OptionError(
                f"Training failed: {monitor.reason}. Lower {option('learning_rate')} from "
                f"{self.learning_rate}, or choose another trainer."
            )

    def _random(self) -> np.random.RandomState:
        try:
            return check_random_state(self.random_state)
        except ValueError:
            raise OptionError(
                "random_state must be a whole number from 0 to 2**32 - 1, a RandomState or None, "
                f"not {self.random_state!r}."
            ) from None

    def _check_parameters(self) -> None:
        for name in ("hidden", "epochs", "max_fail"):
            whole_number(name, getattr(self, name), 1)
        for name in ("goal", "min_gradient"):
            check_number(option(name), getattr(self, name), zero=True)
        for name in ("momentum", "validation_fraction"):
            check_number(option(name), getattr(self, name), zero=True, below=1)
        check_number(option("learning_rate"), self.learning_rate, zero=False)
        if not is_auto(self.weight_decay):
            check_number(f"{option('weight_decay')}, unless 'auto',", self.weight_decay, zero=True)
        check_choice("trainer", self.trainer, Trainer)
        check_choice("init", self.init, Init)
        check_choice("output", self.output, Output)


def _hold_out(codes: np.ndarray, fraction: float, random: np.random.RandomState) -> np.ndarray:
    """Mark that share of each class, always leaving it a sample to train on."""
    held = np.zeros(len(codes), dtype=bool)
    for code in range(codes.max() + 1):
        members = np.flatnonzero(codes == code)
        count = min(round(fraction * len(members)), len(members) - 1)
        held[random.permutation(members)[:count]] = True
    return held


def _usual_decay(n_classes: int) -> float:
    """An output's slope falls as 1 / classes, and the error's curvature as the square of that."""
    return 0.3 * (2 / n_classes) ** 2


def _quickest_trainer(problem: TrainingProblem) -> Trainer:
    """Levenberg-Marquardt wins only on a coded output whose residuals can vanish: without decay."""
    smaller, larger = sorted([problem.targets.size, len(problem.decay)])
    is_plain_fit = not (problem.sigmoid_output or problem.decay.any())
    return "lm" if is_plain_fit and smaller**2 * larger <= MAX_LM_MULTIPLICATIONS else "lbfgs"
