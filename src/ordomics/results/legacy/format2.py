"""Turns the JSON of a format 2 model or evidence file into that of format 3.

Format 2 left out what a model of format 1 lacked. Format 3 has no such gaps, so each is filled here
with numbers that make the same calls.
"""

import re
from typing import Any

import numpy as np

Data = dict[str, Any]


def migrate(old: Data, arrays: Data) -> Data:
    if "summary" in old:
        is_of_genes = old.get("command", "train") == "train"
        noun = old.get("feature_noun", "gene" if is_of_genes else "feature")
        old["summary"] |= {"feature_noun": noun}
    if "command" not in old:
        return old
    if old["command"] == "sensor calibrate":
        for gas in old["gases"]:
            gas["pattern"] = gas["pattern"] | {"covariance": gas["pattern"]}
        for quantifier in (each for gas in old["gases"] for each in gas["quantifiers"]):
            quantifier["members"] = [
                _model(own, quantifier["range"]) for own in quantifier["members"]
            ]
            if (limits := quantifier.get("limits")) is not None:
                # A detection began at the threshold, which lay above the LOD if the blanks did.
                is_raised = limits["threshold"] > limits["lod"]
                source = {True: "blanks", False: "residuals"}[limits["from_blanks"]]
                limits |= {"lod": limits["threshold"], "sigma_from": source, "is_raised": is_raised}
        return old
    n_classes = len(old["summary"]["classes"])
    if old["command"] == "sensor train":
        return old | {"pipeline": _gases(old["pipeline"], arrays, old["features"], n_classes)}
    return old | {"pipeline": _samples(old["pipeline"], arrays, old["summary"]["class_sizes"])}


def _model(old: Data, span: Data) -> Data:
    fit = old | {"range": span, "form": old | {"asymmetry": 1.0}, "growth": 0.0}
    return {"method": old, "fit": fit, "share": old["share"]}


def _samples(old: Data, arrays: Data, sizes: list[int]) -> Data:
    if (classifier := old.get("classifier")) is not None:
        # BP now stores its classes, and a SOM's units have moved into its map.
        classifier |= {
            "classes": np.arange(len(sizes)),
            "map": {"weights": classifier.get("units")},
        }
    zeros = np.zeros(len(arrays[old["scaling"]["means"]]))
    old["scaling"] |= {
        "level_by_mean": False,
        "zero_is_gap": False,
        "gap_shifts": zeros,
        "gap_costs": zeros + 1,
    }
    orders, levels = old.get("stable_orders"), old.get("rank_profiles")
    if levels is not None:
        ranks, means = arrays[levels["means"]], arrays[old["scaling"]["raw_means"]]
        are_ratios = not old["scaling"]["log_offset"] and bool((means < 0).any())
        levels |= {
            "mean_ranks": ranks,
            "variances": 1 - (ranks**2).mean(axis=1),
            "n_samples": sum(sizes),
            "is_centred": bool(np.nanmedian(np.abs(means)) < 0.01 * old["scaling"]["spread"]),
            "share_negative": 0.5 if are_ratios else 0.25,
            "are_ratios": are_ratios,
        }
    return old | {
        "kind": "joined",
        "scorer": old | {"markers": None},
        "stable_orders": orders and orders | old["level_limits"],
        "levels": levels,
    }


def _gases(old: Data, arrays: Data, features: list[str], n_classes: int) -> Data:
    members = [_member(each, n_classes) for each in (old, *old.get("other_recognisers", []))]
    novelty = old["novelty"]
    is_measured = arrays[novelty["scaling"]["measured"]]
    fills = np.full((n_classes, len(is_measured)), np.nan)
    if old.get("class_fills") is not None:
        fills = np.asarray_chkfinite(arrays[old["class_fills"]])
        fills[:, ~is_measured] = np.nan
    pattern, rivals = old.get("pattern_novelty"), old.get("rivals")
    highest = [each["limit"] for each in (novelty, pattern) if each]
    checks = {
        "response": _gas_distance(novelty, arrays),
        "pattern": pattern and _gas_distance(pattern, arrays),
    }
    if rivals and novelty["scaling"]["kind"] == "as given":
        variances = np.append((1 - arrays[rivals["damping"]]) ** -2.0, 1)
        whitened = {"covariance": {"axes": rivals["axes"], "variances": variances}}
        checks["interference"] = rivals | {"distance": novelty | rivals | whitened}
        highest += list(arrays[rivals["limits"]])
    return old | {
        "members": members,
        "array": (old.get("array") or _array(features)) | {"channels": 1},
        "columns": old.get("columns", np.arange(len(features))),
        "class_fills": fills,
        "checks": checks,
        "limits": {"typical": np.zeros(len(highest)), "highest": np.array(highest, float)},
    }


def _gas_distance(old: Data, arrays: Data) -> Data:
    """It was Euclidean."""
    n_columns = arrays[old["class_centres"]].shape[1]
    covariance = {"axes": np.zeros((0, n_columns)), "variances": np.ones(1)}
    return old | {"distance": old | {"covariance": covariance}}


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
