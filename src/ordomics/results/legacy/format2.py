"""Turns the JSON of a format 2 model or evidence file into that of format 3.

Format 2 left out what a model of format 1 lacked. Format 3 has no such gaps, so each is filled here
with numbers that make the same calls.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from ordomics.arrays import Floats

Data = dict[str, Any]

_NO_LIMIT = 1e300
_VOTE_TESTS = {True: {"chance": 0.002, "min_lead": 0.7}, False: {"chance": 0.05, "min_lead": 0.5}}


@dataclass(frozen=True)
class ProbabilityMean:
    """How format 1 joined a model's members: by a weighted mean of their probabilities."""

    _kind = "mixture"
    weights: dict[str, float]

    def joined(self, members: dict[str, Floats]) -> Floats:
        shares = [s if name == "classifier" else softmax(s, axis=1) for name, s in members.items()]
        weights = [self.weights[name] for name in members]
        return np.log(np.average(shares, axis=0, weights=weights) + 1e-6)


def migrate(old: Data, arrays: Data) -> Data:
    if "command" not in old:
        return old | {"feature_noun": old.get("feature_noun", "gene")}
    if old["command"] == "sensor calibrate":
        for quantifier in (each for gas in old["gases"] for each in gas["quantifiers"]):
            quantifier["members"] = [
                {"method": own, "fit": own | {"range": quantifier["range"]}, "share": own["share"]}
                for own in quantifier["members"]
            ]
        return old
    n_classes = len(old["summary"]["classes"])
    if old["command"] == "sensor train":
        return old | {"pipeline": _gases(old["pipeline"], arrays, old["features"], n_classes)}
    return old | {"pipeline": _samples(old["pipeline"], arrays, n_classes)}


def _samples(old: Data, arrays: Data, n_classes: int) -> Data:
    classifier, combination = old.get("classifier"), old.get("combination")
    if classifier is not None:
        # BP now stores its classes, and a SOM's units have moved into its map.
        classifier |= {"classes": np.arange(n_classes), "map": {"weights": classifier.get("units")}}
        route = old["calibration"]["ensemble"]
        if len(limits := arrays[route["limits"]]) == 2 + bool(old.get("rules")):
            route["limits"] = np.append(limits, _NO_LIMIT)  # Format 1 lacks the last measure.
    if combination is not None:
        combination |= {"kind": "linear"}
    elif old.get("linear"):
        combination = {"kind": "mixture", "weights": old["mixture"]}
    vote_test = _VOTE_TESTS[old.get("strict_votes", False)]
    return old | {"ensemble": old, "combination": combination, "vote_test": vote_test}


def _gases(old: Data, arrays: Data, features: list[str], n_classes: int) -> Data:
    members = [_member(each, n_classes) for each in (old, *old.get("other_recognisers", []))]
    novelty = old["novelty"]
    is_measured = arrays[novelty["scaling"]["measured"]]
    fills = np.full((n_classes, len(is_measured)), np.nan)
    if old.get("class_fills") is not None:
        fills = np.asarray_chkfinite(arrays[old["class_fills"]])
        fills[:, ~is_measured] = np.nan
    no_interference = novelty | {
        "units": np.ones(len(is_measured)),
        "axes": np.zeros((0, len(is_measured))),
        "damping": np.zeros(0),
        "limits": np.full(2, _NO_LIMIT),
    }
    return old | {
        "members": members,
        "array": (old.get("array") or _array(features)) | {"channels": 1},
        "columns": old.get("columns", np.arange(len(features))),
        "class_fills": fills,
        "interference": old.get("rivals") or no_interference,
    }


def _member(old: Data, n_classes: int) -> Data:
    recogniser = old["recogniser"]
    if recogniser["kind"] == "bp":
        recogniser["networks"] = [recogniser | {"classes": np.arange(n_classes)}]
    elif recogniser["kind"] == "bp_per_class":
        recogniser["networks"] = [own | {"classes": np.arange(2)} for own in recogniser["networks"]]
    return {"name": "", "may_dispute": False} | old


def _array(features: list[str]) -> Data:
    """Headings such as s01_R share a spot, if all spots have the same measures."""
    found = [each for name in features if (each := re.fullmatch(r"(.+)[\s_.]([^\s_.]+)", name))]
    stems, measures = ({each[part] for each in found} for part in (1, 2))
    is_whole = len(found) == len(features) == len(stems) * len(measures)
    has_spots = is_whole and (len(stems) > 1 or measures == set("RGB"))
    own = [each[1] for each in found] if has_spots else features
    places = {spot: place for place, spot in enumerate(dict.fromkeys(own))}
    spot_of = [places[spot] for spot in own]
    return {"spots": list(places), "dyes": [""] * len(places), "spot_of_feature": spot_of}
