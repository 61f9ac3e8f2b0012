"""Exact, fast mining of order-preserving biclusters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ordomics.errors import ClusterError, InputError, LimitError, OptionError, OrdomicsError
from ordomics.version import __version__ as __version__

if TYPE_CHECKING:
    from ordomics.api.classification.predicting import predict
    from ordomics.api.classification.training import train
    from ordomics.api.clustering.run import cluster
    from ordomics.api.enrichment.run import enrich
    from ordomics.api.inspection import inspect
    from ordomics.api.loading import load_result
    from ordomics.api.mining.discovery import discover
    from ordomics.api.mining.estimator import OPSMBiclustering
    from ordomics.api.mining.exact import deep, estimate, mine
    from ordomics.api.mining.result import Biclusters
    from ordomics.api.sensor.photos import locate_spots, read_sensor
    from ordomics.api.sensor.predicting import predict_sensor
    from ordomics.api.sensor.simulating import simulate_sensor
    from ordomics.api.sensor.training import train_sensor
    from ordomics.classify.networks.bp import BPClassifier
    from ordomics.classify.networks.pnn import PNNClassifier
    from ordomics.classify.networks.som import SelfOrganizingMap, SOMClassifier
    from ordomics.classify.order_rules import OrderRuleClassifier
    from ordomics.io.matrix import Matrix
    from ordomics.io.read import read_matrix
    from ordomics.opsm.bicluster import Bicluster
    from ordomics.opsm.subsequences import (
        common_subsequences,
        count_common_subsequences,
        matching_matrix,
    )
    from ordomics.sensor.sensitive_spots import SensitiveSpots

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "estimate": "api.mining.exact",
    "predict_sensor": "api.sensor.predicting",
    "SensitiveSpots": "sensor.sensitive_spots",
    "train_sensor": "api.sensor.training",
    "OrderRuleClassifier": "classify.order_rules",
    "PNNClassifier": "classify.networks.pnn",
    "BPClassifier": "classify.networks.bp",
    "predict": "api.classification.predicting",
    "train": "api.classification.training",
    "Bicluster": "opsm.bicluster",
    "Biclusters": "api.mining.result",
    "Matrix": "io.matrix",
    "OPSMBiclustering": "api.mining.estimator",
    "SOMClassifier": "classify.networks.som",
    "SelfOrganizingMap": "classify.networks.som",
    "cluster": "api.clustering.run",
    "common_subsequences": "opsm.subsequences",
    "count_common_subsequences": "opsm.subsequences",
    "deep": "api.mining.exact",
    "discover": "api.mining.discovery",
    "enrich": "api.enrichment.run",
    "inspect": "api.inspection",
    "load_result": "api.loading",
    "matching_matrix": "opsm.subsequences",
    "mine": "api.mining.exact",
    "read_matrix": "io.read",
    "locate_spots": "api.sensor.photos",
    "read_sensor": "api.sensor.photos",
    "simulate_sensor": "api.sensor.simulating",
}

__all__ = [
    "BPClassifier",
    "Bicluster",
    "Biclusters",
    "ClusterError",
    "InputError",
    "LimitError",
    "Matrix",
    "OPSMBiclustering",
    "OptionError",
    "OrderRuleClassifier",
    "OrdomicsError",
    "PNNClassifier",
    "SOMClassifier",
    "SelfOrganizingMap",
    "SensitiveSpots",
    "cluster",
    "common_subsequences",
    "count_common_subsequences",
    "deep",
    "discover",
    "enrich",
    "estimate",
    "inspect",
    "load_result",
    "locate_spots",
    "matching_matrix",
    "mine",
    "predict",
    "predict_sensor",
    "read_matrix",
    "read_sensor",
    "simulate_sensor",
    "train",
    "train_sensor",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ordomics' has no attribute {name!r}")
    return getattr(import_module(f"ordomics.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
