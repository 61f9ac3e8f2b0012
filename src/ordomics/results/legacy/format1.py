"""Turns the JSON of a format 1 model or evidence file into that of format 2.

Format 1 recorded the classes and attributes of ordomics 0.1.0 by name. Those names are data here,
and never follow a change in the code. The arrays stay where they are in the zip, and the summary
and the calls keep their keys.
"""

from typing import Any

Data = dict[str, Any]

_CALIBRATIONS = {"values": "ensemble", "order": "rules", "elsewhere": "rules_off_scale"}


def migrate(content: Data, arrays: Data) -> Data:
    old = _plain(content["model"])
    return _model(old) if "estimator" in old else _evidence(old)


def _plain(node: Any) -> Any:
    """Objects become dictionaries with a "type", and arrays the names of their members."""
    if isinstance(node, list):
        return [_plain(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return f"{node['array']}.npy"
    if "tuple" in node:
        return _plain(node["tuple"])
    fields = node["dict"] if "dict" in node else node["state"] | {"type": node["type"]}
    return {key: _plain(each) for key, each in fields.items()}


def _pick(old: Data, **keys: str) -> Data:
    """Each keyword is a key of format 2, and its value the key of format 1."""
    return {new: old[key] for new, key in keys.items()}


def _model(old: Data) -> Data:
    convert = {"train": _sample_classifier, "sensor train": _gas_classifier}[old["command"]]
    return _pick(old, command="command", features="genes", threshold="threshold") | {
        "label_column": old["label_column"],
        "photo_settings": old["photo_settings"],
        "summary": old["insight"],
        "pipeline": convert(old["estimator"]),
    }


def _evidence(old: Data) -> Data:
    return _pick(old, calls="calls", truth="truth", metrics="metrics") | {
        "summary": old["insight"],
        "points": old.get("points"),
        "firings": old.get("firings"),
    }


def _sample_classifier(old: Data) -> Data:
    parts = old["ensemble_"]
    network, linear, rules = parts["network_"], parts["linear_"], parts["rules_"]
    return {
        "scaling": _pick(
            parts["scaler_"],
            normalize_depth="is_counts_",
            raw_means="raw_means_",
            log_offset="offset_",
            centre_samples="centres_",
            means="means_",
            spread="spread_",
            usual_range="usual_",
        ),
        "projection": _projection(parts["reducer_"]),
        "class_centres": parts["centroids_"],
        "classifier": network and _network(network),
        "linear": linear and _pick(linear, weights="weights_", offsets="offsets_"),
        "rules": rules and _rules(rules),
        "mixture": {"classifier": 1.0, "linear": 0.5, "rules": 1.0},
        "calibration": {
            _CALIBRATIONS[name]: {"inverse_temperature": value, "limits": old["limits_"][name]}
            for name, value in old["sharpness_"].items()
        },
    }


def _projection(old: Data) -> Data:
    return _pick(
        old,
        features="kept_",
        means="means_",
        spreads="spreads_",
        axes="axes_",
        variance_shares="shares_",
    )


def _rules(old: Data) -> Data:
    return _pick(
        old,
        orders="rules_",
        classes="rule_classes_",
        mean_votes="votes_",
        followed="followed_",
        inverse_temperature="sharpness_",
    )


def _network(old: Data) -> Data:
    match old["type"]:
        case "BPClassifier":
            return {"kind": "bp"} | _bp(old)
        case "PNNClassifier":
            return {"kind": "pnn"} | _pick(
                old,
                samples="samples_",
                class_sizes="class_counts_",
                class_weights="class_weights_",
                spread="spread_",
            )
        case "SOMClassifier":
            units = {"kind": "som", "units": old["map_"]["weights_"]}
            return units | _pick(old, votes="votes_", spread="spread_")
    raise ValueError(f"format 1 has no network {old['type']!r}")


def _bp(old: Data) -> Data:
    return _pick(
        old,
        input_centres="input_centre_",
        input_gains="input_gain_",
        hidden_weights="hidden_weights_",
        output_weights="output_weights_",
    )


def _gas_classifier(old: Data) -> Data:
    return {
        "scaling": _response_scaling(old["viewer_"]),
        "recogniser": _recogniser(old["recogniser_"]),
        "inverse_temperature": old["sharpness_"],
        "novelty": {"scaling": _response_scaling(old["ruler_"])}
        | _pick(old, class_centres="centres_", radii="radii_", limit="limit_"),
        "projection": _projection(old["reducer_"]),
    }


def _response_scaling(old: Data) -> Data:
    return _pick(
        old,
        kind="view",
        channels="channels",
        measured="is_measured_",
        fill="fill_",
        units="units_",
        positive="is_positive_",
        centres="centre_",
        spreads="spread_",
    )


def _recogniser(old: Data) -> Data:
    match old["type"]:
        case "NearestSample":
            return {"kind": "nearest"} | _pick(old, samples="samples_", classes="labels_")
        case "Discriminant" | "Logistic":
            return {"kind": "linear"} | _pick(old, weights="weights_", offsets="offsets_")
        case "AllSpotsNetwork":
            return {"kind": "bp"} | _bp(old["networks_"][0])
        case "SensitiveSpotsNetworks":
            networks = {"kind": "bp_per_class", "networks": list(map(_bp, old["networks_"]))}
            return networks | _pick(old["spots_"], spots="templates_", channels="channels_")
    raise ValueError(f"format 1 has no recogniser {old['type']!r}")
