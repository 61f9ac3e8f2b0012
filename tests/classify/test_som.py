import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

from ordomics import OptionError, SelfOrganizingMap, SOMClassifier


@parametrize_with_checks([SelfOrganizingMap(), SOMClassifier()])
def test_estimator_contract(estimator, check):
    check(estimator)


def naive_map(samples, n_rows, n_columns, radii):
    places = np.array(
        [(c + r % 2 / 2, r * 3**0.5 / 2) for r in range(n_rows) for c in range(n_columns)]
    )
    variances, axes = np.linalg.eigh(np.cov(samples.T))
    first, second = (
        axes[:, k] * np.sign(max(axes[:, k], key=abs)) * variances[k] ** 0.5 for k in (-1, -2)
    )
    sheet = (places - places.mean(axis=0)) / places.std(axis=0)
    weights = [samples.mean(axis=0) + x * first + y * second for x, y in sheet]
    for radius in radii:
        homes = [places[np.linalg.norm(weights - each, axis=1).argmin()] for each in samples]
        pulls = [
            [np.exp(-0.5 * (np.linalg.norm(home - place) / (radius / 2)) ** 2) for home in homes]
            for place in places
        ]
        weights = np.array([np.average(samples, axis=0, weights=pull) for pull in pulls])
    return weights


@pytest.mark.parametrize("seed", range(3))
def test_training_agrees_with_the_obvious_way(seed):
    samples, _ = make_blobs(40, 5, random_state=seed)
    som = SelfOrganizingMap((3, 5), epochs=5).fit(samples)
    np.testing.assert_allclose(som.weights_, naive_map(samples, 3, 5, [3, 2.5, 2, 1.5, 1]))
    assert som.hits_.tolist() == np.bincount(som.predict(samples), minlength=15).tolist()
    # Unit 6 is in a shifted row, and unit 0 in a corner.
    for unit, neighbours in {6: [1, 2, 5, 7, 11, 12], 0: [1, 5]}.items():
        gaps = np.linalg.norm(som.weights_[neighbours] - som.weights_[unit], axis=1)
        assert som.u_matrix_[unit] == pytest.approx(gaps.mean())


def test_units_and_origin_do_not_matter():
    samples, _ = make_blobs(60, 4, random_state=0)
    moved = samples * 1e-2 + 1e6
    units = [SelfOrganizingMap().fit(each).predict(each).tolist() for each in (samples, moved)]
    assert units[0] == units[1]


@pytest.mark.parametrize("samples", [np.ones((5, 3)), np.eye(2)])
def test_units_far_from_any_sample_stay_finite(samples):
    assert np.isfinite(SelfOrganizingMap((1, 90)).fit(samples).weights_).all()


def test_probabilities_are_never_zero_and_ignore_the_batch():
    samples, labels = make_blobs(60, 4, cluster_std=0.1, random_state=0)
    model = SOMClassifier().fit(samples, labels)
    new = np.vstack([samples, samples * 1e6])
    together = model.predict_proba(new)
    assert together.min() > 0
    np.testing.assert_array_equal(together, [model.predict_proba([each])[0] for each in new])


def test_a_rare_class_is_not_outvoted():
    samples, labels = make_blobs([400, 20], centers=[[0, 0], [2, 0]], random_state=0)
    rare, _ = make_blobs([200], centers=[[2, 0]], random_state=1)
    assert SOMClassifier().fit(samples, labels).predict(rare).mean() > 0.6


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("shape", each) for each in (4, (0, 3), (2.5, 2), (60, 60))),
        *(("epochs", each) for each in (0, "many")),
        *(("radius", each) for each in (2, (1, 3), (3, 0), (np.nan, 1))),
    ],
)
def test_invalid_settings_are_named(name, value):
    with pytest.raises(OptionError, match=name):
        SOMClassifier(**{name: value}).fit(np.eye(4), [0, 0, 1, 1])
