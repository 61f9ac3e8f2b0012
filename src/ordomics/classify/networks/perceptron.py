"""A network with one hidden layer: its first weights, outputs, error and derivatives.

All weights travel as one vector: the hidden layer's matrix, then the output layer's. The last row
of each matrix holds the biases.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit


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


class Point(NamedTuple):
    """The network at one set of weights."""

    weights: np.ndarray
    hidden: np.ndarray
    slopes: np.ndarray  # of each residual, against its output unit's sum
    residuals: np.ndarray
    error: float  # the weighted mean squared error
    objective: float  # the error plus the penalty on the weights


@dataclass(frozen=True)
class Problem:
    """Minimise (sum of squared residuals + sum of decay x weight^2) / number of residuals."""

    inputs: np.ndarray  # ends in a bias column
    targets: np.ndarray
    root_sample_weights: np.ndarray  # one column
    n_hidden: int
    sigmoid_output: bool
    decay: np.ndarray  # one for each weight
    entropy: bool = False  # twice the cross-entropy takes the place of the squared residuals

    def layers(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cut = self.inputs.shape[1] * self.n_hidden
        return weights[:cut].reshape(-1, self.n_hidden), weights[cut:].reshape(
            self.n_hidden + 1, -1
        )

    def at(self, weights: np.ndarray) -> Point:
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
        return Point(weights, hidden, slopes, residuals, error, loss + penalty)

    def gradient(self, point: Point) -> np.ndarray:
        """The objective's gradient, by back-propagation."""
        output_weights = self.layers(point.weights)[1]
        at_output = point.residuals * point.slopes
        at_hidden = (at_output @ output_weights[:-1].T) * (1 - point.hidden**2)
        parts = self.inputs.T @ at_hidden, point.hidden.T @ at_output, at_output.sum(axis=0)
        half = np.concatenate(parts, axis=None) + self.decay * point.weights
        return half * (2 / self.targets.size)

    def jacobian(self, point: Point, samples: slice = slice(None)) -> np.ndarray:
        """A row for each residual of these samples, and a column for each weight."""
        slopes = point.slopes[samples]
        n_samples, n_outputs = slopes.shape
        # Built transposed, so that every product runs along the residuals, the longest axis.
        inputs = np.repeat(self.inputs[samples].T, n_outputs, axis=1)
        hidden = np.repeat(with_bias(point.hidden[samples]).T, n_outputs, axis=1)
        at_output = np.tile(np.eye(n_outputs), n_samples) * slopes.ravel()
        at_hidden = (self.layers(point.weights)[1][:-1] @ at_output) * (1 - hidden[:-1] ** 2)
        columns = np.empty((len(point.weights), slopes.size))
        first, second = np.split(columns, [len(inputs) * self.n_hidden])
        np.multiply(inputs[:, None], at_hidden, out=first.reshape(len(inputs), -1, slopes.size))
        np.multiply(hidden[:, None], at_output, out=second.reshape(len(hidden), -1, slopes.size))
        return columns.T
