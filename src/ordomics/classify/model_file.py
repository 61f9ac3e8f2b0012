"""``model.ordomics``: JSON and plain arrays in a zip. Loading it runs no code.

``model.json`` is a tree. An object in it is one of the types listed here, by name, with its
fields, or for an estimator its parameters and fitted attributes. Arrays are ``.npy`` members.
"""

import io
import json
import zipfile
import zlib
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ordomics.errors import InputError, LimitError
from ordomics.io.files import reading
from ordomics.version import __version__

MODEL_FORMAT = 1
MOST_BYTES = 4 * 2**30

MALFORMED = (AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError)
"""What a file with wrong content gives rise to."""

_TREE = "model.json"
_MODULES = {
    "classify.ensemble": ["Ensemble"],
    "classify.linear": ["AllGenesModel"],
    "classify.model": ["SampleClassifier"],
    "classify.networks.bp": ["BPClassifier"],
    "classify.networks.pnn": ["PNNClassifier"],
    "classify.networks.som": ["SOMClassifier", "SelfOrganizingMap"],
    "classify.order_rules": ["OrderRuleClassifier"],
    "results.calls": ["Calls", "Curve", "Driver", "Insight", "Rule", "SampleMap", "Sweep"],
    "classify.recipe": ["Recipe"],
    "classify.reduction": ["Reducer"],
    "classify.scaling": ["SampleScaler"],
    "classify.trained": ["Trained"],
    "sensor.gas_model": ["GasClassifier"],
    "sensor.recognisers": [
        "AllSpotsNetwork",
        "Clusters",
        "Discriminant",
        "Logistic",
        "NearestSample",
        "SensitiveSpotsNetworks",
    ],
    "sensor.responses": ["Viewer"],
    "sensor.sensitive_spots": ["SensitiveSpots"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def write_model(path: Path, model: object) -> None:
    arrays: list[np.ndarray] = []
    tree = {"format": MODEL_FORMAT, "version": __version__, "model": _encode(model, arrays)}
    members = {_TREE: json.dumps(tree).encode()}
    for number, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{number}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so that one model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def read_model(path: Path) -> Any:
    with reading(path):
        try:
            with zipfile.ZipFile(path) as archive:
                return _read(archive, path)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, *MALFORMED) as error:
            raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is damaged, or is no ordomics model ({type(error).__name__}: {error}). Give the "
        "model.ordomics that train wrote, or train again."
    )


def _read(archive: zipfile.ZipFile, path: Path) -> Any:
    if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
        raise LimitError(
            f"{path} unpacks to over {MOST_BYTES // 2**30} GiB, the limit for a model."
        )
    tree = json.loads(archive.read(_TREE))
    if tree["format"] > MODEL_FORMAT:
        raise InputError(
            f"{path} has format {tree['format']}, from the newer ordomics {tree['version']}, and "
            f"this version reads up to format {MODEL_FORMAT}. Upgrade ordomics."
        )
    return _decode(tree["model"], archive)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if (name := type(value).__name__) in _HOMES:
        state = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return {"type": name, "state": {key: _encode(each, arrays) for key, each in state.items()}}
    if isinstance(value, dict):
        return {"dict": {key: _encode(each, arrays) for key, each in value.items()}}
    if isinstance(value, list | tuple):
        items = [_encode(each, arrays) for each in value]
        return items if isinstance(value, list) else {"tuple": items}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(node, list):
        return [_decode(each, archive) for each in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return np.load(io.BytesIO(archive.read(f"{node['array']}.npy")), allow_pickle=False)
    if "tuple" in node:
        return tuple(_decode(node["tuple"], archive))
    state = {
        key: _decode(each, archive)
        for key, each in node["dict" if "dict" in node else "state"].items()
    }
    if "dict" in node:
        return state
    kind = getattr(import_module(f"ordomics.{_HOMES[node['type']]}"), node["type"])
    if not issubclass(kind, BaseEstimator):
        return kind(**state)
    estimator = kind(**{key: each for key, each in state.items() if not key.endswith("_")})
    vars(estimator).update({key: each for key, each in state.items() if key.endswith("_")})
    return estimator
