"""The stopping rules that all trainers share."""

from typing import NamedTuple

import numpy as np

from ordomics.classify.networks.perceptron import Problem
from ordomics.classify.networks.trainers import Epochs

GOAL = "reached the error goal"
EPOCHS = "reached the epoch limit"
GRADIENT = "the gradient became small"
VALIDATION = "the validation error stopped falling"
STALLED = "no step lowered the error"
DIVERGED = "the error grew without bound"


class Limits(NamedTuple):
    epochs: int
    goal: float
    min_gradient: float
    max_fail: int


class Training(NamedTuple):
    weights: np.ndarray
    kept_epoch: int
    errors: list[float]
    validation_errors: list[float]
    reason: str


def train(epochs: Epochs, limits: Limits, held_out: Problem | None) -> Training:
    errors: list[float] = []
    checks: list[float] = []
    best_epoch, failures, reason = 0, 0, STALLED
    for epoch, (point, gradient) in enumerate(epochs):
        errors.append(point.error)
        if held_out is not None:
            checks.append(held_out.at(point.weights).error)
            if epoch == 0 or checks[-1] < checks[best_epoch]:
                best_epoch, best_weights, failures = epoch, point.weights, 0
            elif checks[-1] > checks[best_epoch]:
                failures += 1
            if failures >= limits.max_fail:
                return Training(best_weights, best_epoch, errors, checks, VALIDATION)
        if met := _limit_met(limits, epoch, point.error, gradient):
            reason = met
            break
    return Training(point.weights, epoch, errors, checks, reason)


def _limit_met(limits: Limits, epoch: int, error: float, gradient: np.ndarray) -> str | None:
    if not np.isfinite(error):
        return DIVERGED
    if error <= limits.goal:
        return GOAL
    if np.linalg.norm(gradient) <= limits.min_gradient:
        return GRADIENT
    return EPOCHS if epoch >= limits.epochs else None
