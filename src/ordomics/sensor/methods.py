"""The recognisers that ``sensor train`` chooses among, and the paper's three."""

from typing import Any, Literal, NamedTuple

from ordomics.sensor.recognisers import (
    AllSpotsNetwork,
    Clusters,
    Discriminant,
    Logistic,
    NearestSample,
    SensitiveSpotsNetworks,
)
from ordomics.sensor.responses import View

_MOST_SAMPLES_FOR_NETWORKS = 1000
_EPOCHS_FOR_MANY = 150
_PAPER = {
    "hidden": 8,
    "output": "coded",
    "trainer": "lm",
    "learning_rate": 0.01,
    "goal": 4e-5,
    "weight_decay": 0.0,
    "class_weight": None,
}


class Method(NamedTuple):
    name: str
    view: View
    recogniser: Any


def paper_methods(
    channels: int, preset: Literal["paper"] | None, seed: int, n_samples: int
) -> list[Method]:
    """Clustering, BP on all spots and BP on sensitive spots."""
    settings = (_PAPER if preset else {}) | {"random_state": seed % 2**32}
    if not preset and n_samples > _MOST_SAMPLES_FOR_NETWORKS:
        settings["epochs"] = _EPOCHS_FOR_MANY
    plain: View = "magnitudes" if preset else "as given"
    scaled: View = plain if preset or channels == 3 else "standard logs"
    spots = SensitiveSpotsNetworks(settings, 1 if preset else channels)
    return [
        Method("hierarchical clustering", scaled, Clusters()),
        Method("BP on all spots", scaled, AllSpotsNetwork(settings)),
        Method("BP on sensitive spots", plain, spots),
    ]


def candidates(
    channels: int, preset: Literal["paper"] | None, seed: int, n_samples: int
) -> list[Method]:
    """Networks join where they train in moments: each is fitted dozens of times."""
    networks = paper_methods(channels, preset, seed, n_samples)[1:]
    if preset:
        return networks[1:]
    others = [
        Method("nearest neighbour", "logs", NearestSample()),
        Method("linear discriminant analysis", "standard logs", Discriminant()),
        Method("logistic regression", "pattern", Logistic()),
    ]
    if channels == 3:
        others = [each._replace(view="as given") for each in others[:2]]
    return others + networks * (n_samples <= _MOST_SAMPLES_FOR_NETWORKS)
