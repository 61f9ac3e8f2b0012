"""Update rules. Each yields the point and its gradient at epoch 0, then after every epoch.

A trainer ends when it can find no step that lowers the objective.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg.lapack import dposv

from ordomics.classify.networks.perceptron import Point, Problem

Epochs = Iterator[tuple[Point, np.ndarray]]

RATE_UP, RATE_DOWN, MAX_GROWTH = 1.05, 0.7, 1.04
MU_FIRST, MU_DOWN, MU_UP, MU_MAX = 1e-3, 0.1, 10, 1e10
MU_MIN = 1e-20  # a mu that underflowed to zero could never grow again
JACOBIAN_CELLS = 2**21
REMEMBERED_STEPS = 10


def with_momentum(problem: Problem, start: np.ndarray, rate: float, momentum: float) -> Epochs:
    point, step = problem.at(start), np.zeros_like(start)
    while True:
        gradient = problem.gradient(point)
        yield point, gradient
        step = momentum * step - rate * (1 - momentum) * gradient
        point = problem.at(point.weights + step)


def with_adaptive_rate(problem: Problem, start: np.ndarray, rate: float, momentum: float) -> Epochs:
    point, step = problem.at(start), np.zeros_like(start)
    while True:
        gradient = problem.gradient(point)
        yield point, gradient
        step = momentum * step - rate * (1 - momentum) * gradient
        trial = problem.at(point.weights + step)
        if trial.objective <= MAX_GROWTH * point.objective:
            rate *= RATE_UP if trial.objective < point.objective else 1
            point = trial
        else:
            # Its momentum goes with the step, or the next epoch would overshoot the same way.
            rate, step = rate * RATE_DOWN, np.zeros_like(step)


def levenberg_marquardt(problem: Problem, start: np.ndarray) -> Epochs:
    point, mu = problem.at(start), MU_FIRST
    solver = _in_residual_space if problem.targets.size < len(start) else _in_weight_space
    while True:
        gradient = problem.gradient(point)
        yield point, gradient
        step_at = solver(problem, point, gradient)
        while (trial := _try_damping(problem, point, step_at, mu)) is None:
            mu *= MU_UP
            if mu > MU_MAX:
                return
        point, mu = trial, max(mu * MU_DOWN, MU_MIN)


def _try_damping(
    problem: Problem, point: Point, step_at: Callable[[float], np.ndarray], mu: float
) -> Point | None:
    try:
        trial = problem.at(point.weights + step_at(mu))
    except np.linalg.LinAlgError:  # singular to rounding, which a larger mu mends
        return None
    return trial if trial.objective < point.objective else None


def _in_weight_space(
    problem: Problem, point: Point, gradient: np.ndarray
) -> Callable[[float], np.ndarray]:
    """Solve (J'J + decay + mu) step = -(J'r + decay x weights), never holding all of J."""
    n_samples, n_outputs = problem.targets.shape
    block = max(1, JACOBIAN_CELLS // (n_outputs * len(gradient)))
    curvature = np.diag(problem.decay)
    for first in range(0, n_samples, block):
        jacobian = problem.jacobian(point, slice(first, first + block))
        curvature += jacobian.T @ jacobian
    descent = gradient * (-problem.targets.size / 2)
    return lambda mu: _solve_damped(curvature.copy(), mu, descent)


def _in_residual_space(
    problem: Problem, point: Point, gradient: np.ndarray
) -> Callable[[float], np.ndarray]:
    """The same step by Woodbury's identity, from a system with one row for each residual."""
    jacobian = problem.jacobian(point)

    def step_at(mu: float) -> np.ndarray:
        damping = problem.decay + mu
        shrinkage = problem.decay * point.weights / damping
        scaled = jacobian / np.sqrt(damping)
        left = point.residuals.ravel() - jacobian @ shrinkage
        return -shrinkage - _solve_damped(scaled @ scaled.T, 1, left) @ jacobian / damping

    return step_at


def _solve_damped(symmetric: np.ndarray, damping: float, right: np.ndarray) -> np.ndarray:
    """Overwrites the matrix. Its transpose is the layout that LAPACK takes without a copy."""
    symmetric.flat[:: len(symmetric) + 1] += damping
    _, solution, failed = dposv(symmetric.T, right, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The system is not positive definite.")
    return solution


def limited_memory_bfgs(problem: Problem, start: np.ndarray) -> Epochs:
    """SciPy's L-BFGS owns its loop, so it could not share the other trainers' stopping rules."""
    point = problem.at(start)
    gradient = problem.gradient(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=REMEMBERED_STEPS)
    while True:
        yield point, gradient
        trial = _backtrack(problem, point, gradient, _bfgs_direction(gradient, history))
        if trial is None:
            return
        new_gradient = problem.gradient(trial)
        step, change = trial.weights - point.weights, new_gradient - gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        else:
            history.clear()
        point, gradient = trial, new_gradient


def _bfgs_direction(
    gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray, float]]
) -> np.ndarray:
    if not history:
        return -gradient / np.linalg.norm(gradient)
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / (change @ change)
    for step, change, curvature in history:
        direction += (shares.pop() - change @ direction / curvature) * step
    return direction


def _backtrack(
    problem: Problem, point: Point, gradient: np.ndarray, step: np.ndarray
) -> Point | None:
    """Halve the step until the objective falls by a share of what its slope promises."""
    for _ in range(40):
        trial = problem.at(point.weights + step)
        if trial.objective < point.objective + 1e-4 * min(gradient @ step, 0):
            return trial
        step = step / 2
    return None
