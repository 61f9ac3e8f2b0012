from sklearn.utils.estimator_checks import parametrize_with_checks

from ordomics.classify.networks.som import SelfOrganizingMap, SOMClassifier


@parametrize_with_checks([SelfOrganizingMap(), SOMClassifier()])
def test_estimator_contract(estimator, check):
    check(estimator)
