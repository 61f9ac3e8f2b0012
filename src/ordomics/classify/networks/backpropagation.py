"""How a network with one hidden layer is trained: its derivatives, trainers and stopping rules.

All weights travel as one vector: the hidden layer's matrix, then the output layer's. The last row
of each matrix holds the biases.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import minimize
from scipy.special import expit

# These are the values of BPClassifier.stop_reason_.
GOAL = "reached the error goal"
EPOCHS = "reached the epoch limit"
GRADIENT = "the gradient became small"
VALIDATION = "the validation error stopped falling"
STALLED = "no step lowered the error"
DIVERGED = "the error grew without bound"

RATE_UP, RATE_DOWN, MAX_GROWTH = 1.05, 0.7, 1.04
MU_FIRST, MU_DOWN, MU_UP, MU_MAX = 1e-3, 0.1, 10, 1e10
MU_MIN = 1e-20  # A mu that underflowed to zero could never grow again.
JACOBIAN_CELLS = 2**21


def with_bias(values: np.ndarray) -> np.ndarray:
    extended = np.ones((len(values), values.shape[1] + 1))
    extended[:, :-1] = values
    return extended


def forward(
    inputs: np.ndarray, hidden_weights: np.ndarray, output_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The hidden units' values and the output units' sums, for inputs that end in a bias column."""
    hidden = np.tanh(inputs @ hidden_weights)
    return hidden, hidden @ output_weights[:-1] + output_weights[-1]


def nguyen_widrow(n_inputs: int, n_units: int, random: np.random.RandomState) -> np.ndarray:
    """A layer whose units' steep regions are spread over inputs in [-1, 1]."""
    magnitude = 0.7 * n_units ** (1 / n_inputs)
    directions = random.uniform(-1, 1, (n_inputs, n_units))
    directions /= np.linalg.norm(directions, axis=0)
    offsets = np.linspace(-1, 1, n_units) if n_units > 1 else np.zeros(1)
    return magnitude * np.vstack([directions, offsets * np.sign(directions[0])])


class NetworkState(NamedTuple):
    """The network at one set of weights."""

    weights: np.ndarray
    hidden: np.ndarray
    slopes: np.ndarray
    """The derivative of each residual by its output unit's sum."""
    residuals: np.ndarray
    error: float
    """The weighted mean squared error."""
    objective: float
    """The loss plus the penalty on the weights."""


@dataclass(frozen=True)
class TrainingProblem:
    """The samples that a network is fitted to, and the objective that training minimises.

    That is (sum of squared residuals + sum of decay x weight^2) / number of residuals.
    """

    inputs: np.ndarray  # The last column is the bias.
    targets: np.ndarray
    root_sample_weights: np.ndarray  # The roots form one column.
    n_hidden: int
    sigmoid_output: bool
    decay: np.ndarray  # Each weight has its own decay.
    entropy: bool = False  # If set, twice the cross-entropy replaces the squared residuals.

    def layers(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cut = self.inputs.shape[1] * self.n_hidden
        return weights[:cut].reshape(-1, self.n_hidden), weights[cut:].reshape(
            self.n_hidden + 1, -1
        )

    def at(self, weights: np.ndarray) -> NetworkState:
        hidden, sums = forward(self.inputs, *self.layers(weights))
        slopes, outputs = self.root_sample_weights, expit(sums) if self.sigmoid_output else sums
        residuals = self.root_sample_weights * (outputs - self.targets)
        loss = error = float(np.vdot(residuals, residuals)) / residuals.size
        if self.entropy:
            surprises = np.logaddexp(0, sums) - self.targets * sums
            loss = 2 * float((slopes**2 * surprises).sum()) / residuals.size
        elif self.sigmoid_output:
            slopes = slopes * outputs * (1 - outputs)
        penalty = float(weights @ (self.decay * weights)) / residuals.size
        return NetworkState(weights, hidden, slopes, residuals, error, loss + penalty)

    def gradient(self, state: NetworkState) -> np.ndarray:
        """The objective's gradient, by back-propagation."""
        output_weights = self.layers(state.weights)[1]
        at_output = state.residuals * state.slopes
        at_hidden = (at_output @ output_weights[:-1].T) * (1 - state.hidden**2)
        parts = self.inputs.T @ at_hidden, state.hidden.T @ at_output, at_output.sum(axis=0)
        half = np.concatenate(parts, axis=None) + self.decay * state.weights
        return half * (2 / self.targets.size)

    def jacobian(self, state: NetworkState, samples: slice = slice(None)) -> np.ndarray:
        """A row for each residual of these samples, and a column for each weight."""
        slopes = state.slopes[samples]
        n_samples, n_outputs = slopes.shape
        # It is built transposed, so that every product runs along the residuals, the longest axis.
        inputs = np.repeat(self.inputs[samples].T, n_outputs, axis=1)
        hidden = np.repeat(with_bias(state.hidden[samples]).T, n_outputs, axis=1)
        at_output = np.tile(np.eye(n_outputs), n_samples) * slopes.ravel()
        at_hidden = (self.layers(state.weights)[1][:-1] @ at_output) * (1 - hidden[:-1] ** 2)
        columns = np.empty((len(state.weights), slopes.size))
        first, second = np.split(columns, [len(inputs) * self.n_hidden])
        np.multiply(inputs[:, None], at_hidden, out=first.reshape(len(inputs), -1, slopes.size))
        np.multiply(hidden[:, None], at_output, out=second.reshape(len(hidden), -1, slopes.size))
        return columns.T


Epochs = Iterator[tuple[NetworkState, np.ndarray]]
"""A trainer yields the network and its gradient at epoch 0, and then after every epoch.

It ends when it can find no step that lowers the objective.
"""


@dataclass
class Monitor:
    """Records each epoch, and applies the stopping rules that are parameters of `BPClassifier`."""

    epochs: int
    goal: float
    min_gradient: float
    max_fail: int
    held_out: TrainingProblem | None

    def __post_init__(self) -> None:
        self.errors: list[float] = []
        self.validation_errors: list[float] = []
        self.reason, self._failures = STALLED, 0

    def follow(self, epochs: Epochs) -> None:
        for state, gradient in epochs:
            if self.should_stop(state, gradient):
                return

    def should_stop(self, state: NetworkState, gradient: np.ndarray) -> bool:
        self.kept_epoch, self.weights = len(self.errors), state.weights
        self.errors.append(state.error)
        if self.held_out is not None and self._is_overfitting(self.held_out.at(state.weights)):
            self.reason, (self.kept_epoch, self.weights) = VALIDATION, self._best
        elif not np.isfinite(state.error):
            self.reason = DIVERGED
        elif state.error <= self.goal:
            self.reason = GOAL
        elif np.linalg.norm(gradient) <= self.min_gradient:
            self.reason = GRADIENT
        elif self.kept_epoch >= self.epochs:
            self.reason = EPOCHS
        return self.reason != STALLED

    def _is_overfitting(self, held_out: NetworkState) -> bool:
        least = min(self.validation_errors, default=np.inf)
        self.validation_errors.append(held_out.error)
        if held_out.error < least:
            self._best, self._failures = (self.kept_epoch, self.weights), 0
        elif held_out.error > least:
            self._failures += 1
        return self._failures >= self.max_fail


def with_momentum(
    problem: TrainingProblem, start: np.ndarray, rate: float, momentum: float
) -> Epochs:
    state, step = problem.at(start), np.zeros_like(start)
    while True:
        gradient = problem.gradient(state)
        yield state, gradient
        step = momentum * step - rate * (1 - momentum) * gradient
        state = problem.at(state.weights + step)


def with_adaptive_rate(
    problem: TrainingProblem, start: np.ndarray, rate: float, momentum: float
) -> Epochs:
    state, step = problem.at(start), np.zeros_like(start)
    while True:
        gradient = problem.gradient(state)
        yield state, gradient
        step = momentum * step - rate * (1 - momentum) * gradient
        trial = problem.at(state.weights + step)
        if trial.objective <= MAX_GROWTH * state.objective:
            rate *= RATE_UP if trial.objective < state.objective else 1
            state = trial
        else:
            # Its momentum goes with the step, or the next epoch would overshoot the same way.
            rate, step = rate * RATE_DOWN, np.zeros_like(step)


def levenberg_marquardt(problem: TrainingProblem, start: np.ndarray) -> Epochs:
    state, mu = problem.at(start), MU_FIRST
    solver = _in_residual_space if problem.targets.size < len(start) else _in_weight_space
    while True:
        gradient = problem.gradient(state)
        yield state, gradient
        step_at = solver(problem, state, gradient)
        while (trial := _try_damping(problem, state, step_at, mu)) is None:
            mu *= MU_UP
            if mu > MU_MAX:
                return
        state, mu = trial, max(mu * MU_DOWN, MU_MIN)


def _try_damping(
    problem: TrainingProblem, state: NetworkState, step_at: Callable[[float], np.ndarray], mu: float
) -> NetworkState | None:
    try:
        trial = problem.at(state.weights + step_at(mu))
    except np.linalg.LinAlgError:  # The system is singular to rounding; a larger mu mends that.
        return None
    return trial if trial.objective < state.objective else None


def _in_weight_space(
    problem: TrainingProblem, state: NetworkState, gradient: np.ndarray
) -> Callable[[float], np.ndarray]:
    """Solve (J'J + decay + mu) step = -(J'r + decay x weights), never holding all of J."""
    n_samples, n_outputs = problem.targets.shape
    block = max(1, JACOBIAN_CELLS // (n_outputs * len(gradient)))
    curvature = np.diag(problem.decay)
    for first in range(0, n_samples, block):
        jacobian = problem.jacobian(state, slice(first, first + block))
        curvature += jacobian.T @ jacobian
    descent = gradient * (-problem.targets.size / 2)
    return lambda mu: _solve_damped(curvature.copy(), mu, descent)


def _in_residual_space(
    problem: TrainingProblem, state: NetworkState, gradient: np.ndarray
) -> Callable[[float], np.ndarray]:
    """Find the same step by Woodbury's identity, from a system with one row for each residual."""
    jacobian = problem.jacobian(state)

    def step_at(mu: float) -> np.ndarray:
        damping = problem.decay + mu
        shrinkage = problem.decay * state.weights / damping
        scaled = jacobian / np.sqrt(damping)
        left = state.residuals.ravel() - jacobian @ shrinkage
        return -shrinkage - _solve_damped(scaled @ scaled.T, 1, left) @ jacobian / damping

    return step_at


def _solve_damped(symmetric: np.ndarray, damping: float, right: np.ndarray) -> np.ndarray:
    """Solve by Cholesky, overwriting the matrix. LAPACK takes its transpose without a copy."""
    symmetric.flat[:: len(symmetric) + 1] += damping
    _, solution, failed = dposv(symmetric.T, right, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The system is not positive definite.")
    return solution


def limited_memory_bfgs(problem: TrainingProblem, start: np.ndarray, monitor: Monitor) -> None:
    """SciPy runs the loop, so this trainer is no generator. Only the monitor's rules stop it."""
    state = problem.at(start)
    gradient = problem.gradient(state)

    def objective(weights: np.ndarray) -> float:
        nonlocal state, gradient
        state = problem.at(weights)
        gradient = problem.gradient(state)
        return state.objective

    def after_epoch(intermediate_result: object) -> None:
        # A line search ends at the weights that it tried last.
        if monitor.should_stop(state, gradient):
            raise StopIteration

    if not monitor.should_stop(state, gradient):
        minimize(
            objective,
            start,
            method="L-BFGS-B",
            jac=lambda weights: gradient,  # SciPy asks for it after the objective.
            callback=after_epoch,
            options={"maxiter": np.inf, "maxfun": np.inf, "ftol": 0, "gtol": 0},
        )
