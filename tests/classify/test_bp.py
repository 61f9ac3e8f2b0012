"""BPClassifier's derivatives, update rules and stopping rules, against slow, obvious twins."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.datasets import make_blobs

from ordomics.classify.networks import backpropagation
from ordomics.classify.networks.backpropagation import (
    Monitor,
    TrainingProblem,
    nguyen_widrow,
    with_bias,
)
from ordomics.classify.networks.bp import BPClassifier
from ordomics.errors import OptionError

X, Y = make_blobs(45, n_features=4, random_state=0)
NOISE = np.random.default_rng(0).normal(size=X.shape)


def small_problem(n_samples=6, n_outputs=2, decay=0.1):
    """Two inputs and three hidden units. One output is linear, several are sigmoid."""
    random = np.random.default_rng(1)
    n_weights = 3 * 3 + 4 * n_outputs
    problem = TrainingProblem(
        inputs=with_bias(random.uniform(-1, 1, (n_samples, 2))),
        targets=random.integers(0, 2, (n_samples, n_outputs)).astype(float),
        root_sample_weights=random.uniform(0.5, 1.5, (n_samples, 1)),
        n_hidden=3,
        sigmoid_output=n_outputs > 1,
        decay=decay * random.choice([0.0, 1.0], n_weights),
    )
    return problem, random.uniform(-1, 1, n_weights)


def naive_residuals(problem, weights):
    first, second = weights[:9].reshape(3, 3), weights[9:].reshape(4, -1)
    residuals = []
    for sample, inputs in enumerate(problem.inputs):
        hidden = [np.tanh(inputs @ unit) for unit in first.T]
        for unit, target in zip(second.T, problem.targets[sample], strict=True):
            total = unit @ [*hidden, 1]
            output = 1 / (1 + np.exp(-total)) if problem.sigmoid_output else total
            residuals.append(problem.root_sample_weights[sample, 0] * (output - target))
    return np.array(residuals)


def naive_objective(problem, weights):
    residuals = naive_residuals(problem, weights)
    return (sum(residuals**2) + sum(problem.decay * weights**2)) / len(residuals)


def differences(function, problem, weights):
    nudges = 1e-5 * np.eye(len(weights))
    rises = [function(problem, weights + by) - function(problem, weights - by) for by in nudges]
    return np.array(rises).T / 2e-5


def path(epochs, length):
    return [point.weights for point, _ in islice(epochs, 1, length + 1)]


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("decay", [0, 0.1])
def test_derivatives_match_finite_differences(n_outputs, decay):
    problem, weights = small_problem(n_outputs=n_outputs, decay=decay)
    point = problem.at(weights)
    assert point.error == pytest.approx(np.mean(naive_residuals(problem, weights) ** 2))
    assert point.objective == pytest.approx(naive_objective(problem, weights))
    gradient = differences(naive_objective, problem, weights)
    np.testing.assert_allclose(problem.gradient(point), gradient, atol=1e-8)
    jacobian = differences(naive_residuals, problem, weights)
    np.testing.assert_allclose(problem.jacobian(point), jacobian, atol=1e-8)


def test_cross_entropy_and_its_gradient():
    problem, weights = small_problem(n_outputs=3, decay=0)
    problem = replace(problem, entropy=True)

    def naive_entropy(problem, weights):
        roots = problem.root_sample_weights
        misses = abs(naive_residuals(problem, weights).reshape(-1, 3) / roots)
        return -2 * np.mean(roots**2 * np.log(1 - misses))

    point = problem.at(weights)
    assert point.error == pytest.approx(np.mean(naive_residuals(problem, weights) ** 2))
    assert point.objective == pytest.approx(naive_entropy(problem, weights))
    gradient = differences(naive_entropy, problem, weights)
    np.testing.assert_allclose(problem.gradient(point), gradient, atol=1e-8)


def test_momentum_rule():
    problem, weights = small_problem()
    step = 0
    for found in path(backpropagation.with_momentum(problem, weights, 0.3, 0.9), 10):
        step = 0.9 * step + 0.3 * 0.1 * -differences(naive_objective, problem, weights)
        weights = weights + step
        np.testing.assert_allclose(found, weights, atol=1e-8)


def test_adaptive_rule():
    problem, weights = small_problem()
    step, rate, seen = 0, 60, set()
    for found in path(backpropagation.with_adaptive_rate(problem, weights, rate, 0.7), 30):
        step = 0.7 * step + rate * 0.3 * -differences(naive_objective, problem, weights)
        growth = naive_objective(problem, weights + step) / naive_objective(problem, weights)
        if growth > 1.04:
            step, rate = 0, rate * 0.7
        elif growth < 1:
            rate *= 1.05
        weights = weights + step
        seen.add(int(np.digitize(growth, [1, 1.04])))
        np.testing.assert_allclose(found, weights, atol=1e-5)
    assert seen == {0, 1, 2}


@pytest.mark.parametrize("n_samples", [6, 20], ids=["fewer residuals", "fewer weights"])
@pytest.mark.parametrize("decay", [0, 0.1])
def test_levenberg_marquardt_rule(n_samples, decay, monkeypatch):
    monkeypatch.setattr(backpropagation, "JACOBIAN_CELLS", 250)
    problem, weights = small_problem(n_samples, decay=decay)
    mu = 0.001
    found = path(backpropagation.levenberg_marquardt(problem, weights), 5)
    assert len(found) == 5
    for each in found:
        jacobian = differences(naive_residuals, problem, weights)
        slope = jacobian.T @ naive_residuals(problem, weights) + problem.decay * weights
        while True:
            system = jacobian.T @ jacobian + np.diag(problem.decay + mu)
            trial = weights - np.linalg.solve(system, slope)
            if naive_objective(problem, trial) < naive_objective(problem, weights):
                break
            mu *= 10
        weights, mu = trial, mu * 0.1
        np.testing.assert_allclose(each, weights, atol=1e-4)


def test_lbfgs_records_the_epochs_of_scipy_and_not_its_line_searches():
    (problem, start), points = small_problem(), []
    backpropagation.limited_memory_bfgs(problem, start, monitor := Monitor(12, 0, 0, 1, None))
    minimize(
        lambda weights: naive_objective(problem, weights),
        start,
        method="L-BFGS-B",
        jac=lambda weights: differences(naive_objective, problem, weights),
        callback=points.append,
        options={"maxiter": 12},
    )
    np.testing.assert_allclose(monitor.weights, points[-1], atol=1e-5)
    errors = [np.mean(naive_residuals(problem, each) ** 2) for each in (start, *points)]
    np.testing.assert_allclose(monitor.errors, errors, atol=1e-6)


def test_nguyen_widrow_magnitude():
    layer = nguyen_widrow(3, 8, np.random.RandomState(0))
    np.testing.assert_allclose(np.linalg.norm(layer[:-1], axis=0), 0.7 * 2)
    np.testing.assert_allclose(abs(layer[-1]), abs(np.linspace(-1.4, 1.4, 8)))


@pytest.mark.parametrize("trainer", ["lm", "lbfgs", "adaptive", "momentum"])
class TestEachTrainer:
    def test_stops_at_the_epoch_limit(self, trainer):
        network = BPClassifier(trainer=trainer, epochs=3).fit(NOISE, Y)
        assert network.stop_reason_ == backpropagation.EPOCHS
        assert (network.n_iter_, len(network.loss_curve_), network.validation_curve_) == (3, 4, [])

    def test_stops_as_soon_as_the_goal_is_met(self, trainer):
        network = BPClassifier(trainer=trainer, goal=0.05, learning_rate=0.5).fit(X, Y)
        assert network.stop_reason_ == backpropagation.GOAL
        assert network.loss_curve_[-1] <= 0.05 < min(network.loss_curve_[:-1])
        error = np.mean((network.outputs(X) - np.eye(3)[Y]) ** 2)
        assert network.loss_curve_[-1] == pytest.approx(error)

    def test_stops_at_a_small_gradient(self, trainer):
        network = BPClassifier(trainer=trainer, min_gradient=0.02, learning_rate=0.5).fit(X, Y)
        assert network.stop_reason_ == backpropagation.GRADIENT
        assert network.n_iter_ > 0

    def test_validation_failures_bring_back_the_best_weights(self, trainer):
        settings = {"trainer": trainer, "validation_fraction": 0.3, "learning_rate": 0.5}
        network = BPClassifier(**settings).fit(NOISE, Y)
        assert network.stop_reason_ == backpropagation.VALIDATION
        assert network.kept_epoch_ == np.argmin(network.validation_curve_) == network.n_iter_ - 6
        best_error = network.loss_curve_[network.kept_epoch_]
        at_best = BPClassifier(**settings, goal=best_error).fit(NOISE, Y)
        np.testing.assert_array_equal(network.outputs(NOISE), at_best.outputs(NOISE))


@pytest.mark.parametrize("trainer", ["lm", "lbfgs"])
def test_stops_when_no_step_helps(trainer):
    network = BPClassifier(1, trainer=trainer, goal=0, min_gradient=0).fit(X, Y)
    assert network.stop_reason_ == backpropagation.STALLED


def test_a_rate_that_diverges_is_an_error():
    with pytest.raises(OptionError, match="learning_rate"):
        BPClassifier(trainer="momentum", output="coded", learning_rate=1e4).fit(X, Y)


def test_a_class_of_one_is_never_held_out():
    network = BPClassifier(validation_fraction=0.9, weight_decay=0)
    network.fit([[0], [0], [0], [9]], [0, 0, 0, 1])
    assert network.predict([[0], [9]]).tolist() == [0, 1]


def test_coded_output_counts_classes_from_one():
    network = BPClassifier(8, output="coded", init="uniform", weight_decay=0, goal=4e-5).fit(X, Y)
    np.testing.assert_allclose(network.outputs(X), Y[:, None] + 1, atol=0.05)
    np.testing.assert_array_equal(network.predict(X), Y)


def test_the_units_of_the_inputs_do_not_matter():
    moved = X * [1e-6, 1, 30, 1e6] + [0, -5, 100, 0]
    network = BPClassifier(epochs=10)
    np.testing.assert_allclose(network.fit(X, Y).outputs(X), network.fit(moved, Y).outputs(moved))


@pytest.mark.parametrize(
    ("hidden", "decay", "trainer"), [(12, 0, "lm"), (12, "auto", "lbfgs"), (5000, 0, "lbfgs")]
)
def test_auto_takes_levenberg_marquardt_only_for_small_coded_fits(hidden, decay, trainer):
    network = BPClassifier(hidden, weight_decay=decay, epochs=1, output="coded")
    assert network.fit(X, Y).trainer_ == trainer
    assert network.set_params(output="sigmoid").fit(X, Y).trainer_ == "lbfgs"


def test_the_default_decay_lets_many_small_classes_be_learnt():
    samples, labels = make_blobs(63, n_features=10, centers=21, random_state=0)
    assert BPClassifier().fit(samples, labels).score(samples, labels) == 1
